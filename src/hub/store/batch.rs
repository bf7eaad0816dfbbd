//! Writes what units send, many messages to a commit.

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::{OptionalExtension, Transaction};
use sha2::{Digest, Sha256};

use super::Store;
use crate::assessment::{GaitSignature, WalkId};
use crate::clock::is_plausible;
use crate::db::Millis;
use crate::wire::payload::{self, Unreadable};
use crate::wire::{Record, Subject, UnitName};

/// Of payloads without even an id, which no unit of ours sends and none is told were kept.
const MAX_UNIDENTIFIED: u32 = 1000;

/// Why a payload was set aside.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Cause {
    Newer,
    /// It came on one unit's topic and names another, as from a cloned card or a renamed unit.
    OtherUnit,
    Malformed,
    Unidentified,
}

/// A payload that has been read. That needs no database, so another thread can do it.
pub struct Parcel {
    /// Without the signature.
    payload: Vec<u8>,
    signature: Option<GaitSignature>,
    record: Result<Record, Unreadable>,
}

impl Parcel {
    pub fn open(payload: &[u8]) -> Self {
        let (payload, signature) = payload::without_signature(payload);
        let mut record = Record::decode(&payload);
        // Thousands wait at once, and storing one reads neither its curves nor its form.
        if let Ok(Record { subject: Subject::Walk(walk), .. }) = &mut record {
            (walk.curves_deg, walk.evgs) = Default::default();
        }
        Self { record, payload: payload.into(), signature }
    }
}

/// Nothing in it is kept, and nothing may be receipted, until [`Batch::commit`] has returned.
pub struct Batch<'a> {
    store: &'a Store,
    transaction: Transaction<'a>,
    now: Timestamp,
}

impl Store {
    /// Until the batch ends, whatever else is written through this store is part of it.
    pub fn batch(&self, now: Timestamp) -> Result<Batch<'_>> {
        Ok(Batch { store: self, transaction: self.connection.unchecked_transaction()?, now })
    }
}

impl Batch<'_> {
    pub fn commit(self) -> Result<()> {
        Ok(self.transaction.commit()?)
    }

    pub fn assessment(&self, sender: &UnitName, payload: &[u8]) -> Result<Option<WalkId>> {
        self.parcel(sender, Parcel::open(payload))
    }

    /// Stores the payload unless it is known, or else sets it aside. Returns the id to receipt.
    pub fn parcel(&self, sender: &UnitName, parcel: Parcel) -> Result<Option<WalkId>> {
        let (payload, signature) = (&parcel.payload[..], parcel.signature);
        let (id, cause, detail) = match parcel.record {
            Ok(record) if record.unit == *sender || self.has(record.subject.id())? => {
                self.insert(&record, payload, signature)?;
                return Ok(Some(record.subject.id()));
            }
            Ok(record) => {
                let detail = format!("it was measured by {}", record.unit);
                (Some(record.subject.id()), Cause::OtherUnit, detail)
            }
            Err(error) => {
                let id = payload::id_of(payload);
                if id.map_or(Ok(false), |id| self.has(id))? {
                    return Ok(id);
                }
                let cause = match (&error, id) {
                    (Unreadable::Newer, _) => Cause::Newer,
                    (_, Some(_)) => Cause::Malformed,
                    (_, None) => Cause::Unidentified,
                };
                (id, cause, error.to_string())
            }
        };
        let key = id.map_or_else(|| Sha256::digest(payload).to_vec(), |id| id.as_bytes().into());
        let is_new = self.store.write(
            "INSERT OR IGNORE INTO set_aside (sender, cause, key, received_at, payload)
             VALUES (?, ?, ?, ?, ?)",
            (self.store.add_unit(sender)?, <&str>::from(cause), key, Millis(self.now), payload),
        )?;
        if is_new {
            tracing::warn!("set aside a payload from {sender}: {}", detail.escape_debug());
        }
        if cause == Cause::Unidentified {
            self.store.write(
                "DELETE FROM set_aside WHERE seq IN (SELECT seq FROM set_aside
                 WHERE cause = 'unidentified' ORDER BY seq DESC LIMIT -1 OFFSET ?)",
                [MAX_UNIDENTIFIED],
            )?;
        }
        Ok(id)
    }

    /// Stores the payloads set aside that this release can read, and counts them. One that names
    /// another unit than its sender is stored, under that name, only if the sender is `trusted`.
    pub fn readmit(&self, trusted: Option<&UnitName>) -> Result<usize> {
        let mut query = self.transaction.prepare(
            "SELECT seq, name, payload FROM set_aside JOIN units ON id = sender
             WHERE seq > ? ORDER BY seq LIMIT 1",
        )?;
        let (mut last, mut count) = (0, 0);
        while let Some((seq, sender, payload)) =
            query.query_row([last], |row| <(i64, String, Vec<u8>)>::try_from(row)).optional()?
        {
            last = seq;
            let Ok(record) = Record::decode(&payload) else { continue };
            if [Some(&record.unit), trusted].contains(&sender.parse().ok().as_ref()) {
                self.store.write("DELETE FROM set_aside WHERE seq = ?", [seq])?;
                self.insert(&record, &payload, None)?;
                count += 1;
            } else {
                self.store.write(
                    "UPDATE OR REPLACE set_aside SET cause = 'other_unit' WHERE seq = ?",
                    [seq],
                )?;
            }
        }
        Ok(count)
    }

    /// Or had, and erased.
    fn has(&self, id: WalkId) -> Result<bool> {
        let mut query = self.transaction.prepare_cached(
            "SELECT 1 FROM records WHERE id = ?1 UNION ALL SELECT 1 FROM erased WHERE id = ?1",
        )?;
        Ok(query.exists([id.into_bytes()])?)
    }

    fn insert(
        &self,
        record: &Record,
        payload: &[u8],
        signature: Option<GaitSignature>,
    ) -> Result<()> {
        let id = record.subject.id();
        if self.has(id)? {
            return Ok(());
        }
        let unit = self.store.add_unit(&record.unit)?;
        let date = self.trusted_date(unit, record)?;
        // The unit's own clock is the better guess, unless it is plainly wrong.
        let guess = Some(record.stamp.at).filter(|&at| is_plausible(at) && at <= self.now);
        self.store.write(
            "INSERT INTO records (id, unit, kind, at, undated_boot, uptime_ms, received_at, payload)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            (
                id.into_bytes(),
                unit,
                record.subject.kind(),
                Millis(date.or(guess).unwrap_or(self.now)),
                date.is_none().then_some(record.stamp.boot.into_bytes()),
                i64::try_from(record.stamp.uptime.0).unwrap_or(i64::MAX),
                Millis(self.now),
                payload,
            ),
        )?;
        let seq = self.transaction.last_insert_rowid();
        super::assignments::suggest_by_bed(&self.transaction, (seq, unit), date, record)?;
        if let Some(signature) = signature {
            self.store.take_signature((seq, record), &signature, self.now)?;
        }
        // Other systems were told that a restore had lost it.
        if self.store.write("DELETE FROM decisions WHERE withdrawn = ?", [id.to_string()])? {
            self.store.note_decision(seq)?;
        }
        self.store.write("UPDATE units SET records = records + 1 WHERE id = ?", [unit])?;
        // A clone may have delivered it first.
        self.store.write(
            "DELETE FROM set_aside WHERE key = ? AND cause = 'other_unit'",
            [id.into_bytes()],
        )?;
        Ok(())
    }

    fn trusted_date(&self, unit: i64, Record { stamp, .. }: &Record) -> Result<Option<Timestamp>> {
        if !stamp.at_uncertain {
            return Ok(Some(stamp.at));
        }
        let start: Option<Millis> = self
            .transaction
            .prepare_cached("SELECT started_at FROM boots WHERE unit = ? AND id = ?")?
            .query_row((unit, stamp.boot.into_bytes()), |row| row.get(0))
            .optional()?;
        Ok(start.and_then(|start| stamp.uptime.date(start.0)))
    }
}
