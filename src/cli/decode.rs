//! `gaitd decode`: CBOR payloads on standard input to JSON lines.

use std::io::{BufRead, Read, Write};

use anyhow::{Context, Result, ensure};

use crate::wire::Record;
use crate::wire::payload::{MAX_BYTES, Unreadable};

pub fn run() -> Result<()> {
    let (mut input, mut output) = (std::io::stdin().lock(), std::io::stdout().lock());
    let (mut count, mut skipped) = (0, 0);
    while let Some(&byte) = input.fill_buf()?.first() {
        // `mosquitto_sub` ends each payload with a newline, and no payload starts with one.
        if byte == b'\n' {
            input.consume(1);
            continue;
        }
        count += 1;
        let payload = next_item(&mut input).with_context(|| {
            format!("cannot decode payload {count} (expected raw CBOR from the `assessment` topic)")
        })?;
        match Record::decode(&payload) {
            Ok(record) => writeln!(output, "{}", serde_json::to_string(&record)?)?,
            Err(cause) => {
                tracing::warn!("skipped payload {count}: {cause}");
                skipped += 1;
            }
        }
    }
    ensure!(skipped == 0, "{skipped} of {count} payloads could not be decoded");
    Ok(())
}

/// Reads no further than the end of one CBOR map, so that a live stream is answered at once.
fn next_item(input: impl Read) -> Result<Vec<u8>> {
    let item: ciborium::Value =
        ciborium::from_reader(input.take(MAX_BYTES as u64)).map_err(Unreadable::from)?;
    ensure!(item.is_map(), Unreadable::Malformed("it is no CBOR map".into()));
    let mut payload = Vec::new();
    ciborium::into_writer(&item, &mut payload)?;
    Ok(payload)
}
