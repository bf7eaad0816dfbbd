//! The doctor's checks of the way to the broker.

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};
use jiff::{SignedDuration, Timestamp};
use rustls::client::verify_server_cert_signed_by_trust_anchor;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, RootCertStore};

use super::{Chart, Verdict};
use crate::config;
use crate::wire::Endpoint;

const RENEW_WITHIN: SignedDuration = SignedDuration::from_hours(30 * 24);

pub fn examine(broker: &config::Broker, chart: &mut Chart) -> Result<()> {
    let endpoint = match Endpoint::new(broker) {
        Err(error) if broker.url.tls => {
            chart.note("certificates", Err(error))?;
            return chart.note("broker", super::needs("certificates"));
        }
        endpoint => endpoint,
    };
    chart.note("certificates", certificates(broker))?;
    let answer = endpoint.and_then(|endpoint| endpoint.probe());
    chart.note("broker", answer.map(|()| Verdict::Good(format!("{} lets us in", broker.url))))
}

fn certificates(broker: &config::Broker) -> Result<Verdict> {
    if !broker.url.tls {
        return Ok(Verdict::Skipped("mqtt:// uses none".into()));
    }
    // One authority in a bundle is enough, but a chain needs every link.
    let authority = broker.ca_file.iter().flat_map(|path| expiries(path)).max();
    let own = broker.cert_file.iter().flat_map(|path| expiries(path)).min();
    let first = [authority.zip(Some("ca_file")), own.zip(Some("cert_file"))].into_iter().flatten();
    let Some((expiry, key)) = first.min() else { return Ok(Verdict::Good("readable".into())) };
    let (date, now) = (expiry.strftime("%Y-%m-%d"), Timestamp::now());
    ensure!(expiry > now, "`{key}` expired on {date}; renew it, or correct this machine's clock");
    Ok(if expiry.duration_since(now) < RENEW_WITHIN {
        Verdict::Warning(format!("`{key}` expires on {date}; renew it before then"))
    } else {
        Verdict::Good(format!("valid until {date}"))
    })
}

/// rustls tells a certificate's last day only when asked to accept it after that day.
fn expiries(path: &Path) -> impl Iterator<Item = Timestamp> {
    let never = UnixTime::since_unix_epoch(Duration::from_secs(u64::MAX));
    let expiry = move |der: CertificateDer| {
        let (parsed, roots) = (ParsedCertificate::try_from(&der).ok()?, RootCertStore::empty());
        match verify_server_cert_signed_by_trust_anchor(&parsed, &roots, &[], never, &[]) {
            Err(rustls::Error::InvalidCertificate(CertificateError::ExpiredContext {
                not_after,
                ..
            })) => {
                Some(Timestamp::from_second(not_after.as_secs() as i64).unwrap_or(Timestamp::MAX))
            }
            _ => None,
        }
    };
    CertificateDer::pem_file_iter(path).into_iter().flatten().flatten().filter_map(expiry)
}
