//! The doctor's checks of the way to the broker.

use std::path::Path;
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Result, ensure};
use jiff::{SignedDuration, Timestamp};
use rustls::client::verify_server_cert_signed_by_trust_anchor;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, RootCertStore};

use super::{Chart, Verdict};
use crate::config::{self, Config};
use crate::wire::{Endpoint, Link, LinkEvent, Session, Topic, UnitName};

const RENEW_WITHIN: SignedDuration = SignedDuration::from_hours(30 * 24);

const HUB_PATIENCE: Duration = Duration::from_secs(3);

pub fn examine(Config { broker, unit, .. }: &Config, chart: &mut Chart) -> Result<()> {
    let endpoint = match Endpoint::new(broker) {
        Err(error) if broker.url.tls => {
            chart.note("certificates", Err(error))?;
            return chart.note("broker", super::needs("certificates"));
        }
        endpoint => endpoint,
    };
    chart.note("certificates", certificates(broker))?;
    let answer = endpoint.and_then(|endpoint| endpoint.probe().map(|()| endpoint));
    let endpoint = chart.keep("broker", answer, |_| format!("{} lets us in", broker.url))?;
    let unit = UnitName { site: unit.site.clone(), device: unit.device.clone() };
    chart.note("hub", endpoint.map_or_else(|| super::needs("broker"), |it| Ok(hub(it, &unit))))
}

/// A broker lets in a certificate that is revoked or another unit's, and drops what it sends.
fn hub(broker: Endpoint, unit: &UnitName) -> Verdict {
    let session = Session {
        role: "doctor",
        subscriptions: vec![Topic::Receipt.of(unit)],
        status_topic: None,
    };
    let (sender, events) = mpsc::channel();
    let link = Link::open(broker, session, move |event| drop(sender.send(event)));
    loop {
        match events.recv_timeout(HUB_PATIENCE) {
            Ok(LinkEvent::Up) => link.publish(Topic::Ping.of(unit), "?"),
            Ok(LinkEvent::Message(_)) => return Verdict::Good(format!("it answers {unit}")),
            Ok(LinkEvent::Down(cause)) => return Verdict::Warning(cause),
            Err(_) => {
                return Verdict::Warning(format!(
                    "no answer. If the hub is running, this certificate is revoked or is not {unit}'s, \
                     or Mosquitto has not been reloaded since `gaitd hub enrol`"
                ));
            }
        }
    }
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
