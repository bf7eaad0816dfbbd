//! A signature joins a payload only for the journey: neither end stores the two together.
//!
//! Its key is the same in every version, so that any hub can take it out of any payload.

use std::borrow::Cow;

use super::{read_entries, write};
use crate::assessment::GaitSignature;
use crate::wire::Topic;

const KEY: &str = "signature";
/// The key in CBOR. Another library may write its value in any of several forms.
const MARK: &[u8] = b"\x69signature";

pub fn with_signature(payload: &[u8], signature: &GaitSignature) -> Option<Vec<u8>> {
    let mut entries = read_entries(payload).ok()?;
    entries.push((KEY.into(), signature.to_bytes().into()));
    Some(write(entries))
}

/// What a unit publishes for one payload. Subscribers read `assessment`, so no signature goes there.
/// The copy with it goes first, since the hub keeps the first.
pub fn by_topic(payload: &[u8]) -> impl Iterator<Item = (Topic, Cow<'_, [u8]>)> {
    let (bare, signature) = without_signature(payload);
    let signed = signature.map(|_| (Topic::Signature, payload.into()));
    signed.into_iter().chain([(Topic::Assessment, bare)])
}

/// A payload that is too damaged to take apart is cut off where its signature begins.
pub fn without_signature(payload: &[u8]) -> (Cow<'_, [u8]>, Option<GaitSignature>) {
    let Some(start) = payload.windows(MARK.len()).position(|bytes| bytes == MARK) else {
        return (payload.into(), None);
    };
    let Ok(mut entries) = read_entries(payload) else { return (payload[..start].into(), None) };
    let taken = entries.extract_if(.., |(key, _)| key.as_text() == Some(KEY)).last();
    let signature = taken.and_then(|(_, value)| GaitSignature::from_bytes(value.as_bytes()?));
    (write(entries).into(), signature)
}
