//! The hub's database. This file opens and reads it; [`Batch`] writes what units send.
//!
//! A record is kept as the payload that arrived and decoded on the way out, so whatever a newer
//! unit added to it shows once the hub is upgraded.

mod alerts;
pub(super) mod assignments;
mod backup;
mod batch;
mod decisions;
mod erase;
pub mod history;
mod patients;
mod reports;
mod retention;
mod signatures;
mod units;
mod visits;

use std::fs::File;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rusqlite::config::DbConfig;
use rusqlite::{Connection, OptionalExtension, Params, TransactionBehavior};
use rusqlite_migration::M;

pub use self::alerts::{Alert, Listed, MOST_SUGGESTIONS, MOST_WALKS};
pub use self::assignments::{Assignment, Signature, State};
pub use self::backup::{REPLACED_KEPT_DAYS, Restored};
pub use self::batch::{Batch, Cause, Parcel};
pub use self::decisions::{Confirmed, Decision, Exported, Matter};
pub use self::patients::{Details, Note, Patient, Stay};
pub use self::retention::Retention;
pub use self::signatures::{Consent, ENROLLED_WALKS, Enrolment};
pub use self::units::{Presence, Unit};
pub use self::visits::{Attempt, FormOf, SignedForm, VISITS, Visit, visits_unit};
use crate::db::{self, Millis};
use crate::wire::Record;

const FILE: &str = "hub.db";
/// Dates are milliseconds since 1970, UTC.
const FIRST_SCHEMA: &str = concat!(
    include_str!("schema/settings.sql"),
    include_str!("schema/access.sql"),
    include_str!("schema/units.sql"),
    include_str!("schema/records.sql"),
    include_str!("schema/patients.sql"),
    include_str!("schema/decisions.sql"),
    include_str!("schema/consents.sql"),
    include_str!("schema/announcements.sql"),
);
const MIGRATIONS: &[M] = &[M::up(FIRST_SCHEMA)];
/// How long a write waits for another connection's.
const LOCK_PATIENCE_MS: i32 = 10_000;

pub struct Store {
    pub(super) connection: Connection,
    /// Their file is attached.
    has_signatures: bool,
}

/// A record, and its place in the order of arrival.
pub struct Stored {
    pub seq: i64,
    pub record: Record,
}

pub struct SetAside {
    pub cause: Cause,
    pub sender: String,
    pub count: i64,
}

/// Held by a running hub, and by a restore.
pub fn lock(dir: &Path) -> Result<File> {
    let file = File::open(dir)?;
    ensure!(file.try_lock().is_ok(), "a hub is running on {}; stop it first", dir.display());
    Ok(file)
}

impl Store {
    /// Opens the hub's database in `dir`, making both if need be.
    pub fn create(dir: &Path) -> Result<Self> {
        db::create_state_dir(dir)?;
        Self::connect(&dir.join(FILE))
    }

    /// Opens the database of a hub that has run before, and may be running now.
    pub fn open(dir: &Path) -> Result<Self> {
        ensure!(
            Self::exists(dir)?,
            "{} holds no hub database; start `gaitd hub` once, or give its own --state",
            dir.display()
        );
        Self::connect(&dir.join(FILE))
    }

    pub fn exists(dir: &Path) -> Result<bool> {
        let exists = dir.join(FILE).try_exists();
        exists.with_context(|| format!("cannot read {}; use sudo", dir.display()))
    }

    fn connect(path: &Path) -> Result<Self> {
        let mut connection = db::open(path, "PRAGMA cache_size = -4096", MIGRATIONS)
            .with_context(|| format!("cannot open the hub's database {}", path.display()))?;
        // A log of 64 MB, not 4: in a flood, each index page is then copied out of it once for many commits.
        connection.execute_batch(
            "PRAGMA wal_autocheckpoint = 16000; PRAGMA journal_size_limit = 80000000",
        )?;
        connection.set_prepared_statement_cache_capacity(128);
        // Otherwise SQLite plans some statements anew for each value that is bound to them.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
        // A transaction that began by reading could not write once another had committed.
        connection.set_transaction_behavior(TransactionBehavior::Immediate);
        // SQLite's own pauses grow to 100 ms, and would miss the gaps between ingest's commits.
        connection.busy_handler(Some(|attempts| {
            std::thread::sleep(Duration::from_millis(1));
            attempts < LOCK_PATIENCE_MS
        }))?;
        Ok(Self { connection, has_signatures: false })
    }

    /// Room for all the pages that one of ingest's commits changes.
    pub(super) fn with_large_cache(self) -> Result<Self> {
        self.connection.execute_batch("PRAGMA cache_size = -20480")?;
        Ok(self)
    }

    /// All of `work` is kept, or none. Inside another such call, it is part of that one.
    pub fn atomically<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        if !self.connection.is_autocommit() {
            return work();
        }
        let transaction = self.connection.unchecked_transaction()?;
        let outcome = work()?;
        transaction.commit()?;
        Ok(outcome)
    }

    pub(super) fn rows<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&rusqlite::Row) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.connection.prepare_cached(sql)?.query_and_then(params, read)?.collect()
    }

    /// Returns whether any row changed.
    pub(super) fn write(&self, sql: &str, params: impl Params) -> Result<bool> {
        Ok(self.connection.prepare_cached(sql)?.execute(params)? > 0)
    }

    pub fn setting(&self, name: &str) -> Result<Option<String>> {
        let mut query =
            self.connection.prepare_cached("SELECT value FROM settings WHERE name = ?")?;
        Ok(query.query_row([name], |row| row.get(0)).optional()?)
    }

    /// Writes only a change, so that a hub whose disk is full still starts.
    pub fn set(&self, name: &str, value: &str) -> Result<()> {
        if self.setting(name)?.as_deref() != Some(value) {
            self.connection.execute("REPLACE INTO settings VALUES (?, ?)", [name, value])?;
        }
        Ok(())
    }

    /// The start of links to the hub, as it last ran.
    pub fn origin(&self) -> Result<String> {
        self.setting("origin")?.context("this hub has never run; start `gaitd hub` first")
    }

    /// Up to `limit` records that arrived after `seq`, oldest first.
    pub fn records_after(&self, seq: i64, limit: u32) -> Result<Vec<Stored>> {
        self.records("WHERE seq > ? ORDER BY seq LIMIT ?", (seq, limit))
    }

    /// `filter` is the SQL that follows `FROM records`.
    pub(super) fn records(&self, filter: &str, params: impl Params) -> Result<Vec<Stored>> {
        let sql = format!("SELECT seq, at, undated_boot NOTNULL, payload FROM records {filter}");
        let mut query = self.connection.prepare_cached(&sql)?;
        let stored = query.query_and_then(params, |row| {
            let seq = row.get(0)?;
            let mut record = Record::decode(row.get_ref(3)?.as_blob()?)
                .with_context(|| format!("cannot read stored record {seq}"))?;
            record.stamp.at = row.get::<_, Millis>(1)?.0;
            record.stamp.at_uncertain = row.get(2)?;
            Ok(Stored { seq, record })
        })?;
        stored.collect()
    }

    pub fn set_aside(&self) -> Result<Vec<SetAside>> {
        let mut query = self.connection.prepare_cached(
            "SELECT cause, name, count(*) FROM set_aside JOIN units ON id = sender
             GROUP BY cause, sender",
        )?;
        let counts = query.query_and_then([], |row| {
            let cause = row.get::<_, String>(0)?.parse()?;
            Ok(SetAside { cause, sender: row.get(1)?, count: row.get(2)? })
        })?;
        counts.collect()
    }
}

#[cfg(test)]
mod custody_tests;
#[cfg(test)]
mod tests;
