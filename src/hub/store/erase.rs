//! Deleting for good. SQLite overwrites what is deleted with zeros, but its log keeps old pages.

use std::time::Duration;

use anyhow::{Context, Result};
use rusqlite::Connection;

use super::Store;

/// Set while the log may hold something that was erased.
const SCRUB_DUE: &str = "scrub_due";
/// Ingest waits as long as a scrub does, and a backup may read for minutes.
const SCRUB_PATIENCE: Duration = Duration::from_millis(500);

impl Store {
    /// Deletes these records, and whatever cascades from them. None is ever stored again.
    pub fn erase_records(&self, seqs: &[i64]) -> Result<()> {
        let steps = [
            "INSERT OR IGNORE INTO erased SELECT id FROM records WHERE seq = ?",
            "UPDATE units SET records = records - 1 WHERE id = (SELECT unit FROM records WHERE seq = ?)",
            "DELETE FROM set_aside WHERE key = (SELECT id FROM records WHERE seq = ?)",
            "DELETE FROM records WHERE seq = ?",
        ];
        self.atomically(|| {
            for seq in seqs {
                steps.iter().try_for_each(|sql| self.write(sql, [seq]).map(drop))?;
            }
            self.set(SCRUB_DUE, &rand::random::<u64>().to_string())
        })
    }

    /// Empties the log after [`Self::erase_records`], outside any transaction. While a backup is
    /// reading, that is left to a later call.
    pub fn scrub(&self) -> Result<()> {
        let Some(erasure) = self.setting(SCRUB_DUE)? else { return Ok(()) };
        let impatient =
            Connection::open(self.connection.path().context("the database has no file")?)?;
        impatient.busy_timeout(SCRUB_PATIENCE)?;
        let is_busy: bool =
            impatient.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))?;
        if !is_busy {
            // Unless there has been another erasure meanwhile.
            self.write("DELETE FROM settings WHERE name = ? AND value = ?", [SCRUB_DUE, &erasure])?;
        }
        Ok(())
    }
}
