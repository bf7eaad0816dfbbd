//! A site's own certificate authority, which signs for its broker and everything that connects.

use anyhow::Result;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};
use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
    KeyUsagePurpose,
};

/// Long, since an expiry stops a ward, and the access list withdraws a certificate at once.
const CERTIFICATE_YEARS: i32 = 10;
const AUTHORITY_YEARS: i32 = 30;

/// In PEM.
pub struct Credentials {
    pub certificate: String,
    pub key: String,
    pub until: Timestamp,
}

pub struct Authority(Issuer<'static, KeyPair>);

impl Authority {
    pub fn found(now: Timestamp) -> Result<Credentials> {
        let key = KeyPair::generate()?;
        let (params, until) = own_params(now)?;
        Ok(Credentials {
            certificate: params.self_signed(&key)?.pem(),
            key: key.serialize_pem(),
            until,
        })
    }

    pub fn with_key(pem: &str, now: Timestamp) -> Result<Self> {
        Ok(Self(Issuer::new(own_params(now)?.0, KeyPair::from_pem(pem)?)))
    }

    /// Only with `hosts` can it be a server's, so no unit can pass for the broker.
    pub fn certify(&self, name: &str, hosts: &[String], now: Timestamp) -> Result<Credentials> {
        let (mut params, until) = params(name, hosts, CERTIFICATE_YEARS, now)?;
        params.use_authority_key_identifier_extension = true;
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        params.extended_key_usages = vec![match hosts {
            [] => ExtendedKeyUsagePurpose::ClientAuth,
            _ => ExtendedKeyUsagePurpose::ServerAuth,
        }];
        let key = KeyPair::generate()?;
        let certificate = params.signed_by(&key, &self.0)?.pem();
        Ok(Credentials { certificate, key: key.serialize_pem(), until })
    }
}

fn own_params(now: Timestamp) -> Result<(CertificateParams, Timestamp)> {
    let (mut params, until) = params("gaitd authority", &[], AUTHORITY_YEARS, now)?;
    params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
    Ok((params, until))
}

fn params(
    name: &str,
    hosts: &[String],
    years: i32,
    now: Timestamp,
) -> Result<(CertificateParams, Timestamp)> {
    let today = TimeZone::UTC.to_datetime(now).date();
    let last = today.checked_add(years.years())?;
    let midnight =
        |day: Date| rcgen::date_time_ymd(day.year().into(), day.month() as u8, day.day() as u8);
    let mut params = CertificateParams::new(hosts)?;
    params.distinguished_name.push(DnType::CommonName, name);
    // From yesterday, for a broker whose clock is a little behind.
    (params.not_before, params.not_after) = (midnight(today.yesterday()?), midnight(last));
    Ok((params, TimeZone::UTC.to_timestamp(last.at(0, 0, 0, 0))?))
}
