//! A marker, a length and a checksum in front of each stored payload.
//!
//! SQLite checksums no data, and a worn card flips bits: the checksum keeps a changed number from
//! reaching a clinician. The marker finds the payloads in a file that SQLite can no longer read.

use std::io::Read;

use crate::wire::payload::MAX_BYTES;

const MARKER: &[u8; 6] = b"\xf0gait1";
const PREFIX_BYTES: usize = MARKER.len() + 4 + 4;
const CHUNK_BYTES: u64 = 1 << 20;

fn checksum(payload: &[u8]) -> [u8; 4] {
    let mut crc = flate2::Crc::new();
    crc.update(payload);
    crc.sum().to_le_bytes()
}

pub fn seal(payload: &[u8]) -> Vec<u8> {
    [MARKER, &(payload.len() as u32).to_le_bytes()[..], &checksum(payload), payload].concat()
}

/// The payload that `bytes` start with, if it is whole.
pub fn open(bytes: &[u8]) -> Option<&[u8]> {
    let (length, rest) = bytes.strip_prefix(MARKER)?.split_first_chunk()?;
    let (sum, rest) = rest.split_first_chunk()?;
    // Zeros, as a blank sector gives, are the right checksum of nothing.
    let is_whole = |payload: &&[u8]| !payload.is_empty() && checksum(payload) == *sum;
    rest.get(..u32::from_le_bytes(*length) as usize).filter(is_whole)
}

/// Hands over the whole payloads in `file`, some at a time and some of them twice.
pub fn carve(
    mut file: impl Read,
    mut found: impl FnMut(Vec<&[u8]>) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let mut bytes = Vec::new();
    // What was read before an unreadable sector still counts.
    let mut is_readable = true;
    while is_readable {
        is_readable = file.by_ref().take(CHUNK_BYTES).read_to_end(&mut bytes).is_ok_and(|n| n > 0);
        found((0..bytes.len()).filter_map(|start| open(&bytes[start..])).collect())?;
        bytes.drain(..bytes.len().saturating_sub(PREFIX_BYTES + MAX_BYTES));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn zeros_after_a_marker_are_no_payload() {
        assert_eq!(open(&[&MARKER[..], &[0; 20]].concat()), None);
    }

    #[test]
    fn fuzzed_files_give_back_only_what_was_sealed() {
        let payloads = [&b"the first walk"[..], b"and the second"];
        let file = payloads.map(seal).concat();
        crate::fuzz::run(1000, |fuzz| {
            let mut found = std::collections::BTreeSet::new();
            let keep = |some: Vec<&[u8]>| {
                found.extend(some.into_iter().map(Vec::from));
                Ok(())
            };
            carve(&fuzz.bytes(&file)[..], keep).unwrap();
            assert!(found.iter().all(|payload| payloads.contains(&&payload[..])), "{found:?}");
            found.len() == payloads.len()
        });
    }
}
