//! Deleting for good.
//!
//! SQLite overwrites a deleted row with zeros, but two kinds of copy outlive that: old pages in its
//! log, and what a row left behind when it was moved between pages, as about one in 500 has been.
//! Only writing the file anew clears the second kind, and nothing else can write meanwhile.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use jiff::civil::{DateTime, Weekday};
use rusqlite::config::DbConfig;

use super::Store;

/// Set while the log may hold something that was erased.
const SCRUB_DUE: &str = "scrub_due";
/// How many patients had been erased when the tables that name them were last written anew.
const PATIENTS_PURGED: &str = "patients_purged";
/// Some 120,000 walks, which are written anew in seconds. A larger file waits for the night.
const LARGEST_REBUILT_BYTES: u64 = 256 << 20;
/// Until then, only the tables that can name a patient are.
const IDENTIFYING_TABLES: [&str; 3] = ["patients", "notes", "consents"];
const QUIET_HOUR: i8 = 3;
/// The day on which a rebuild was last considered.
const LAST_NIGHT: &str = "rebuild_considered_on";
/// Of ids. The setting of each one's name holds its length at the last rebuild.
const TOMBSTONES: [&str; 2] = ["erased_patients", "erased"];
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
            self.ask_for_scrub()
        })
    }

    fn ask_for_scrub(&self) -> Result<()> {
        self.set(SCRUB_DUE, &rand::random::<u64>().to_string())
    }

    /// Clears the files of what has been erased. Call it outside any transaction. While a backup is
    /// reading, the log is left to a later call.
    pub fn scrub(&self) -> Result<()> {
        self.scrub_signatures()?;
        self.scrub_rebuilding(LARGEST_REBUILT_BYTES)
    }

    pub(super) fn scrub_rebuilding(&self, largest_bytes: u64) -> Result<()> {
        let Some(erasure) = self.setting(SCRUB_DUE)? else { return Ok(()) };
        // A connection of its own, since its settings are changed.
        let own = Self::connect(self.path()?)?;
        let erased = own.length_of("erased_patients")?;
        if own.setting(PATIENTS_PURGED)?.as_deref().unwrap_or("0") != erased {
            match own.bytes()? <= largest_bytes {
                true => own.rebuild()?,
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

    /// Rebuilds the file in the night after a patient's erasure, and each Sunday for other deleted
    /// walks, of which there are some every minute. A hub that was off does it when it starts.
    pub fn rebuild_by_night(&self, now: DateTime) -> Result<()> {
        let today = now.date().to_string();
        if now.hour() < QUIET_HOUR || self.setting(LAST_NIGHT)?.as_ref() == Some(&today) {
            return Ok(());
        }
        self.set(LAST_NIGHT, &today)?;
        for table in &TOMBSTONES[..if now.weekday() == Weekday::Sunday { 2 } else { 1 }] {
            if self.setting(table)?.as_deref().unwrap_or("0") != self.length_of(table)? {
                // One copy in a temporary file, and one in the log.
                let (disk, needed) = (rustix::fs::statvfs(self.path()?)?, 2 * self.bytes()?);
                ensure!(
                    disk.f_bavail * disk.f_frsize > needed,
                    "writing the database anew takes {} MB of free disk; make room before tonight",
                    needed >> 20
                );
                tracing::info!(
                    "writing the database anew; walks and pages wait until that is done"
                );
                self.rebuild()?;
                return self.ask_for_scrub();
            }
        }
        Ok(())
    }

    fn rebuild(&self) -> Result<()> {
        let lengths = TOMBSTONES.map(|table| self.length_of(table));
        self.connection.execute_batch("VACUUM")?;
        TOMBSTONES.into_iter().zip(lengths).try_for_each(|(table, it)| self.set(table, &it?))
    }

    fn length_of(&self, table: &str) -> Result<String> {
        Ok(self.number(&format!("SELECT count(*) FROM {table}"))?.to_string())
    }

    fn bytes(&self) -> Result<u64> {
        let sql = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size";
        Ok(self.number(sql)?.try_into()?)
    }

    fn path(&self) -> Result<&Path> {
        Ok(self.connection.path().context("the database has no file")?.as_ref())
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
