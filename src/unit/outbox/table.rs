//! The outbox on disk. Every failure is passed up; [`super::Outbox`] decides how to go on.

use std::path::Path;

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::{Connection, ErrorCode, OptionalExtension};
use rusqlite_migration::M;

use super::{Entry, seal};
use crate::assessment::WalkId;
use crate::clock::BootId;
use crate::db::{self, Damaged, Millis};

/// Holds seven of the largest payloads with little waste, and never splits one, so that
/// [`seal::carve`] finds each in one piece.
pub const PAGE_BYTES: u64 = 16384;

const MIGRATIONS: &[M] = &[M::up(
    "CREATE TABLE records (
         -- The order of sending. The wall clock can step backwards; this cannot.
         seq INTEGER PRIMARY KEY AUTOINCREMENT,
         id BLOB NOT NULL UNIQUE,
         receipted_at INTEGER,
         size INTEGER NOT NULL,
         sealed BLOB NOT NULL
     ) STRICT;
     CREATE INDEX records_by_receipt ON records (receipted_at, seq, size);
     CREATE TABLE boots (id BLOB PRIMARY KEY, started_at INTEGER NOT NULL) STRICT;",
)];

pub struct Table(Connection);

impl Table {
    /// The file stays locked, which keeps a second daemon out and needs no further file.
    pub fn open(path: &Path, limit_bytes: u64) -> Result<Self> {
        let pragmas = format!(
            "PRAGMA locking_mode = EXCLUSIVE; PRAGMA page_size = {PAGE_BYTES};
             PRAGMA wal_autocheckpoint = 64; PRAGMA cell_size_check = ON;"
        );
        let connection = db::open(path, &pragmas, MIGRATIONS)?;
        connection.pragma_update(None, "max_page_count", (limit_bytes / PAGE_BYTES) as i64)?;
        let verdict: String =
            connection.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
        anyhow::ensure!(verdict == "ok", Damaged);
        Ok(Self(connection))
    }

    /// Stores all or none. One that is there already waits anew. Receipted records make room.
    pub fn insert(&mut self, entries: &[Entry]) -> Result<()> {
        loop {
            let outcome = self.try_insert(entries);
            let make_room = "DELETE FROM records WHERE seq IN (SELECT seq FROM records
                             WHERE receipted_at NOTNULL ORDER BY receipted_at LIMIT 64)";
            if !is_full(&outcome) || self.0.execute(make_room, [])? == 0 {
                return outcome;
            }
        }
    }

    fn try_insert(&mut self, entries: &[Entry]) -> Result<()> {
        let transaction = self.0.transaction()?;
        for Entry { id, payload } in entries {
            let sealed = seal::seal(payload);
            transaction
                .prepare_cached("REPLACE INTO records (id, size, sealed) VALUES (?, ?, ?)")?
                .execute((id.into_bytes(), sealed.len() as i64, sealed))?;
        }
        Ok(transaction.commit()?)
    }

    /// The oldest records past `seq` that have no receipt.
    pub fn waiting_after(&self, seq: i64, limit: usize) -> Result<Vec<(i64, Entry)>> {
        let mut query = self.0.prepare_cached(
            "SELECT seq, sealed FROM records WHERE receipted_at ISNULL AND seq > ?
             ORDER BY seq LIMIT ?",
        )?;
        let entries = query.query_and_then((seq, limit as i64), |row| {
            let payload = row.get_ref(1)?.as_blob().ok().and_then(seal::open);
            Ok((row.get(0)?, payload.and_then(Entry::of).ok_or(Damaged)?))
        })?;
        entries.collect()
    }

    /// How many records have no receipt, and their bytes.
    pub fn waiting(&self) -> Result<(u64, u64)> {
        let sql = "SELECT count(*), coalesce(sum(size), 0) FROM records WHERE receipted_at ISNULL";
        let (count, bytes) = self.0.query_row(sql, [], |row| <(i64, i64)>::try_from(row))?;
        Ok((count as u64, bytes as u64))
    }

    /// Where there is no room even to note the receipts, the records go at once.
    pub fn mark_receipted(&mut self, ids: &[WalkId], at: Timestamp) -> Result<()> {
        let mark =
            format!("UPDATE records SET receipted_at = {} WHERE id = ?", at.as_millisecond());
        let outcome = self.for_each(&mark, ids);
        if is_full(&outcome) {
            self.for_each("DELETE FROM records WHERE id = ?", ids)
        } else {
            outcome
        }
    }

    fn for_each(&mut self, sql: &str, ids: &[WalkId]) -> Result<()> {
        let transaction = self.0.transaction()?;
        let mut statement = transaction.prepare(sql)?;
        ids.iter().try_for_each(|id| statement.execute([id.into_bytes()]).map(drop))?;
        drop(statement);
        Ok(transaction.commit()?)
    }

    pub fn forget_receipts(&self) -> Result<usize> {
        Ok(self
            .0
            .execute("UPDATE records SET receipted_at = NULL WHERE receipted_at NOTNULL", [])?)
    }

    pub fn delete_receipted_until(&self, time: Timestamp) -> Result<()> {
        self.0.execute("DELETE FROM records WHERE receipted_at <= ?", [Millis(time)])?;
        Ok(())
    }

    pub fn boot_start(&self, boot: BootId) -> Result<Option<Timestamp>> {
        let mut query = self.0.prepare_cached("SELECT started_at FROM boots WHERE id = ?")?;
        let start = query.query_row([boot.into_bytes()], |row| row.get(0)).optional()?;
        Ok(start.map(|Millis(start)| start))
    }

    pub fn set_boot_start(&self, boot: BootId, start: Timestamp) -> Result<()> {
        self.0.execute("REPLACE INTO boots VALUES (?, ?)", (boot.into_bytes(), Millis(start)))?;
        Ok(())
    }
}

fn is_full(outcome: &Result<()>) -> bool {
    outcome.as_ref().is_err_and(|error| db::error_code(error) == Some(ErrorCode::DiskFull))
}
