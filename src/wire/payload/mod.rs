//! The CBOR payload of the `assessment` topic.
//!
//! Every version keeps the keys of [`Header`], so that any hub can store and receipt any payload.
//! A release may add keys and codes within a version; a change of meaning takes a new one.

mod evgs;
mod pattern;
mod signature;
mod timed;
mod walk;

use ciborium::Value;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

pub use self::signature::{by_topic, with_signature, without_signature};
use self::timed::Test;
use self::walk::Walk;
use super::UnitName;

use crate::assessment::{Assessment, TimedTest, WalkId};
use crate::clock::{BootId, Uptime};
use crate::config::Name;

pub const VERSION: u32 = 1;
/// Far above the longest walk. Anything larger is set aside unread.
pub const MAX_BYTES: usize = 8192;

/// Something a unit measured, with where and when. It serialises to a line of `gaitd hub export`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Record {
    #[serde(flatten)]
    pub subject: Subject,
    #[serde(flatten)]
    pub unit: UnitName,
    #[serde(flatten)]
    pub stamp: Stamp,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Subject {
    Walk(Box<Assessment>),
    Test(Box<TimedTest>),
}

impl Subject {
    /// Its key in a payload.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Walk(_) => "walk",
            Self::Test(_) => "test",
        }
    }

    pub fn id(&self) -> WalkId {
        match self {
            Self::Walk(walk) => walk.id,
            Self::Test(test) => test.id,
        }
    }
}

/// When something began.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Stamp {
    #[serde(skip)]
    pub boot: BootId,
    #[serde(skip)]
    pub uptime: Uptime,
    pub at: Timestamp,
    /// No trusted time is known for that boot, so `at` is a guess.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub at_uncertain: bool,
}

/// The part of a payload that every version has.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Header {
    #[serde(rename = "v")]
    version: u32,
    pub id: WalkId,
    site: Name,
    device: Name,
    pub boot: BootId,
    pub uptime: Uptime,
    #[serde(with = "jiff::fmt::serde::timestamp::millisecond::required")]
    at: Timestamp,
    pub dated: bool,
}

/// The keys that follow the header's. Exactly one is present.
#[derive(Default, Serialize, Deserialize)]
struct Body {
    #[serde(skip_serializing_if = "Option::is_none")]
    walk: Option<Walk>,
    #[serde(skip_serializing_if = "Option::is_none")]
    test: Option<Test>,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Unreadable {
    /// Sound as far as can be told, and readable after an upgrade.
    #[error("it was written by a newer gaitd; upgrade this one")]
    Newer,
    #[error("it is not an assessment: {0}")]
    Malformed(String),
}

impl Unreadable {
    /// A library's message may quote the payload, so it is cut.
    fn malformed(cause: &str) -> Self {
        Self::Malformed(cause.chars().take(200).collect())
    }
}

impl<E: std::fmt::Debug> From<ciborium::de::Error<E>> for Unreadable {
    fn from(error: ciborium::de::Error<E>) -> Self {
        use ciborium::de::Error;
        Self::malformed(&match error {
            Error::Io(_) => "it is cut short".into(),
            Error::Syntax(offset) => format!("byte {offset} is not CBOR"),
            Error::Semantic(_, message) => message,
            Error::RecursionLimitExceeded => "it is nested too deeply".into(),
        })
    }
}

/// Some 4,000 years in milliseconds. Far beyond it, seconds in an `f64` lose their milliseconds.
const TIMES_MS: std::ops::Range<i64> = -(1 << 47)..1 << 47;

fn to_whole(value: f64, decimals: u8) -> i64 {
    (value * 10f64.powi(decimals.into())).round() as i64
}

fn from_whole(value: impl Into<i64>, decimals: u8) -> f64 {
    value.into() as f64 / 10f64.powi(decimals.into())
}

fn within_limit(payload: &[u8]) -> Result<&[u8], Unreadable> {
    let too_large = || Unreadable::Malformed(format!("it is larger than {MAX_BYTES} bytes"));
    (payload.len() <= MAX_BYTES).then_some(payload).ok_or_else(too_large)
}

/// A hub reads thousands a second, on which ciborium would spend a third of its time.
fn read<T: serde::de::DeserializeOwned>(payload: &[u8]) -> Result<T, Unreadable> {
    use cbor4ii::core::error::DecodeError::Eof;
    use cbor4ii::serde::DecodeError::{Core, Custom};
    cbor4ii::serde::from_slice(within_limit(payload)?).map_err(|error| match error {
        Core(Eof { .. }) => Unreadable::malformed("it is cut short"),
        Core(_) => Unreadable::malformed("a part of it is not the CBOR that belongs there"),
        Custom(message) => Unreadable::malformed(&message),
    })
}

/// With whatever a later release has added.
fn read_entries(payload: &[u8]) -> Result<Vec<(Value, Value)>, Unreadable> {
    let whole: Value = ciborium::from_reader(within_limit(payload)?)?;
    whole.into_map().map_err(|_| Unreadable::malformed("it is not a map"))
}

fn entries(part: &impl Serialize) -> Vec<(Value, Value)> {
    Value::serialized(part).ok().and_then(|map| map.into_map().ok()).expect("a struct is a map")
}

fn write(entries: Vec<(Value, Value)>) -> Vec<u8> {
    let mut payload = Vec::new();
    ciborium::into_writer(&Value::Map(entries), &mut payload).expect("memory takes any write");
    payload
}

impl Header {
    pub fn decode(payload: &[u8]) -> Result<Self, Unreadable> {
        read(payload)
    }
}

/// The id of a payload that may be faulty in every other way, so that it can be receipted.
pub fn id_of(payload: &[u8]) -> Option<WalkId> {
    #[derive(Deserialize)]
    struct Identified {
        id: Uuid,
    }
    ciborium::from_reader(payload).ok().map(|Identified { id }| id)
}

/// The same payload, of whatever version, with a trusted date.
pub fn dated(payload: &[u8], at: Timestamp) -> Result<Vec<u8>, Unreadable> {
    let mut merged = entries(&Header { at, dated: true, ..Header::decode(payload)? });
    for (key, value) in read_entries(payload)? {
        if merged.iter().all(|(known, _)| *known != key) {
            merged.push((key, value));
        }
    }
    Ok(write(merged))
}

impl Record {
    pub fn encode(&self) -> Vec<u8> {
        let header = Header {
            version: VERSION,
            id: self.subject.id(),
            site: self.unit.site.clone(),
            device: self.unit.device.clone(),
            boot: self.stamp.boot,
            uptime: self.stamp.uptime,
            at: self.stamp.at,
            dated: !self.stamp.at_uncertain,
        };
        let mut body = Body::default();
        match &self.subject {
            Subject::Walk(walk) => body.walk = Some(Walk::pack(walk)),
            Subject::Test(test) => body.test = Some(Test::pack(test)),
        }
        write([entries(&header), entries(&body)].concat())
    }

    pub fn decode(payload: &[u8]) -> Result<Self, Unreadable> {
        let Header { version, id, site, device, boot, uptime, at, dated } = read(payload)?;
        if version > VERSION {
            return Err(Unreadable::Newer);
        }
        let subject = match read(payload)? {
            Body { walk: Some(walk), .. } => {
                Subject::Walk(walk.unpack(id).map_err(Unreadable::malformed)?.into())
            }
            Body { test: Some(test), .. } => Subject::Test(test.unpack(id)?.into()),
            // A kind of record that this release has not heard of.
            _ => return Err(Unreadable::Newer),
        };
        let stamp = Stamp { boot, uptime, at, at_uncertain: !dated };
        Ok(Self { subject, unit: UnitName { site, device }, stamp })
    }
}

#[cfg(test)]
mod tests;
