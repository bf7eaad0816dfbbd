//! Deleting for good.
//!
//! SQLite overwrites a deleted row with zeros, but two kinds of copy outlive that: old pages in its
//! log, and what a row left behind when it was moved between pages, as about one in 500 has been.

use std::time::Duration;

use anyhow::{Context, Result};
use rusqlite::config::DbConfig;

use super::Store;

/// Set while the log may hold something that was erased.
const SCRUB_DUE: &str = "scrub_due";
/// How many patients had been erased when the file was last rid of them.
const PATIENTS_PURGED: &str = "patients_purged";
/// Some 120,000 walks, which are written anew in seconds. Nothing else can write meanwhile.
const LARGEST_REBUILT_BYTES: i64 = 256 << 20;
/// Of a larger database, only the tables that can name a patient are.
const IDENTIFYING_TABLES: [&str; 2] = ["patients", "notes"];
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

    /// Clears the files of what has been erased. Call it outside any transaction. While a backup is
    /// reading, the log is left to a later call.
    pub fn scrub(&self) -> Result<()> {
        self.scrub_signatures()?;
        self.scrub_rebuilding(LARGEST_REBUILT_BYTES)
    }

    pub(super) fn scrub_rebuilding(&self, largest_bytes: i64) -> Result<()> {
        let Some(erasure) = self.setting(SCRUB_DUE)? else { return Ok(()) };
        // A connection of its own, since its settings are changed.
        let path = self.connection.path().context("the database has no file")?;
        let own = Self::connect(path.as_ref())?;
        let erased = own.number("SELECT count(*) FROM erased_patients")?.to_string();
        if own.setting(PATIENTS_PURGED)?.as_deref().unwrap_or("0") != erased {
            let bytes = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size";
            match own.number(bytes)? <= largest_bytes {
                true => own.connection.execute_batch("VACUUM")?,
                false => own.rewrite_identifying_tables()?,
            }
            own.set(PATIENTS_PURGED, &erased)?;
        }
        own.connection.busy_timeout(SCRUB_PATIENCE)?;
        let is_busy = own.number("PRAGMA wal_checkpoint(TRUNCATE)")? != 0;
        if !is_busy {
            // Unless there has been another erasure meanwhile.
            self.write("DELETE FROM settings WHERE name = ? AND value = ?", [SCRUB_DUE, &erasure])?;
        }
        Ok(())
    }

    /// Emptying a table frees its pages, which are then zeroed whole.
    fn rewrite_identifying_tables(&self) -> Result<()> {
        self.connection.execute_batch("PRAGMA foreign_keys = OFF; PRAGMA temp_store = MEMORY")?;
        self.connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_TRIGGER, false)?;
        let steps = IDENTIFYING_TABLES.map(|table| {
            format!(
                "CREATE TEMP TABLE kept AS SELECT * FROM {table}; DELETE FROM {table};
                 INSERT INTO {table} SELECT * FROM kept; DROP TABLE kept;"
            )
        });
        self.atomically(|| Ok(self.connection.execute_batch(&steps.concat())?))
    }

    pub(super) fn number(&self, sql: &str) -> Result<i64> {
        Ok(self.connection.query_row(sql, [], |row| row.get(0))?)
    }
}
