//! Holds records until the hub's receipt, and for some days after.
//!
//! 1. Once [`Outbox::push`] returns, the record survives a power cut, unless the disk is full or
//!    failing. It then waits in memory, is still sent, and [`Outbox::report`] says so.
//! 2. Only a receipt lets a record go. It may be sent many times; the hub keeps one for each id.
//! 3. A damaged file is searched for whole records, which are all sent again.
//! 4. Once it is open, no failure of the disk stops the unit.

mod seal;
mod table;

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use jiff::Timestamp;
use rusqlite::ErrorCode;
use tracing::{error, info};

use self::table::Table;
use crate::assessment::WalkId;
use crate::clock::BootId;
use crate::db::{self, Damaged};
use crate::wire::payload;

const FILE: &str = "outbox.db";
/// A damaged file has this name until its records are safe in a new one, and then the next.
const DAMAGED: &str = "outbox.damaged";
const SALVAGED: &str = "outbox.salvaged";
/// SQLite's log, which may hold the newest records, goes wherever its database goes.
const SUFFIXES: [&str; 2] = ["-wal", ""];

/// Days of a busy corridor, in a few megabytes.
const MAX_UNSAVED: usize = 5000;
const WARN_FROM_PCT: f64 = 50.0;
const WARN_BELOW_FREE_MB: u64 = 100;

#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub id: WalkId,
    pub payload: Vec<u8>,
}

impl Entry {
    fn of(payload: &[u8]) -> Option<Self> {
        Some(Self { id: payload::id_of(payload)?, payload: payload.into() })
    }
}

#[derive(Debug, Default)]
pub struct Report {
    pub waiting: u64,
    pub used_pct: f64,
    pub lost: u64,
    pub warnings: Vec<String>,
}

pub struct Outbox {
    dir: PathBuf,
    limit_bytes: u64,
    /// `None` while the disk will not let it be opened.
    table: Option<Table>,
    /// Rows up to this one have been given out by [`Outbox::top_up`].
    cursor: i64,
    /// What the disk has refused so far: records, and receipts.
    unsaved: Vec<Entry>,
    unmarked: Vec<WalkId>,
    /// Why it last refused.
    fault: Option<String>,
    lost: u64,
}

impl Outbox {
    /// Fails for what a person must mend first, and not for a full disk or a damaged file.
    pub fn open(dir: &Path, limit_mb: u32) -> Result<Self> {
        let mut outbox = Self {
            dir: dir.into(),
            limit_bytes: u64::from(limit_mb) << 20,
            table: None,
            cursor: 0,
            unsaved: Vec::new(),
            unmarked: Vec::new(),
            fault: None,
            lost: 0,
        };
        match outbox.attempt(&mut |_| Ok(())) {
            Ok(()) => {}
            Err(error) if is_disk_failure(&error) => outbox.note_fault(&error),
            Err(error) if db::error_code(&error) == Some(ErrorCode::DatabaseBusy) => {
                bail!(
                    "another gaitd is using {}; stop it, or choose another --state",
                    dir.display()
                )
            }
            Err(error) => {
                return Err(error).context(format!("cannot use the outbox in {}", dir.display()));
            }
        }
        Ok(outbox)
    }

    pub fn push(&mut self, entry: Entry) {
        if self.unsaved.len() >= MAX_UNSAVED {
            self.save();
        }
        if self.unsaved.len() >= MAX_UNSAVED {
            self.lost += 1;
            return error!("lost record {}: the outbox and memory are both full", entry.id);
        }
        self.unsaved.push(entry);
        self.save();
    }

    /// Fills `window` up to `size` with the oldest records that wait and have not been in it.
    pub fn top_up(&mut self, window: &mut Vec<Entry>, size: usize) {
        let add = |window: &mut Vec<Entry>, entry: &Entry| {
            if window.len() < size && window.iter().all(|held| held.id != entry.id) {
                window.push(entry.clone());
            }
        };
        while window.len() < size && self.table.is_some() {
            let (cursor, room) = (self.cursor, size - window.len());
            let rows = self.with_table(|table| table.waiting_after(cursor, room));
            // A rebuilt file numbers its rows afresh.
            if self.cursor != cursor {
                continue;
            }
            let Some(rows) = rows.filter(|rows| !rows.is_empty()) else { break };
            for (seq, entry) in rows {
                self.cursor = seq;
                add(window, &entry);
            }
        }
        self.unsaved.iter().for_each(|entry| add(window, entry));
    }

    pub fn mark_receipted(&mut self, ids: &[WalkId], now: Timestamp) {
        let is_saved = |id: &&WalkId| self.unsaved.iter().all(|entry| entry.id != **id);
        self.unmarked.extend(ids.iter().filter(is_saved));
        self.unsaved.retain(|entry| !ids.contains(&entry.id));
        self.save_marks(now);
    }

    /// Makes the receipted records wait again, and counts them. `None` if the disk refuses.
    pub fn forget_receipts(&mut self) -> Option<usize> {
        let count = self.with_table(|table| table.forget_receipts())?;
        self.cursor = 0;
        Some(count + std::mem::take(&mut self.unmarked).len())
    }

    /// Tries again what the disk refused, and deletes the records receipted up to `until`.
    pub fn tidy(&mut self, now: Timestamp, until: Option<Timestamp>) {
        self.save_marks(now);
        if let Some(until) = until {
            self.with_table(|table| table.delete_receipted_until(until));
        }
        self.save();
    }

    pub fn boot_start(&mut self, boot: BootId) -> Option<Timestamp> {
        self.with_table(|table| table.boot_start(boot))?
    }

    pub fn set_boot_start(&mut self, boot: BootId, start: Timestamp) {
        self.with_table(|table| table.set_boot_start(boot, start));
    }

    /// Records that the end of this process would lose.
    pub fn unsaved(&self) -> usize {
        self.unsaved.len()
    }

    pub fn report(&mut self) -> Report {
        let (stored, bytes) = self.with_table(|table| table.waiting()).unwrap_or_default();
        let waiting = stored.saturating_sub(self.unmarked.len() as u64) + self.unsaved.len() as u64;
        let used_pct = (1000.0 * bytes as f64 / self.limit_bytes as f64).round() / 10.0;
        let free_mb = rustix::fs::statvfs(&self.dir).map(|fs| (fs.f_bavail * fs.f_frsize) >> 20);
        let (dir, salvaged) = (self.dir.display(), self.dir.join(SALVAGED));
        let warnings = [
            (self.lost > 0).then(|| format!("{} records were lost for lack of room", self.lost)),
            self.fault.as_ref().map(|fault| {
                format!(
                    "cannot write to the outbox in {dir} ({fault}), so new walks wait in memory, \
                     where a power cut would lose them; make room on the disk, or replace the card"
                )
            }),
            (used_pct >= WARN_FROM_PCT).then(|| {
                format!(
                    "the outbox is {used_pct:.0}% full, and walks will be lost once it is full; \
                     restore the link to the hub, or raise `outbox_mb`"
                )
            }),
            free_mb.is_ok_and(|free| free < WARN_BELOW_FREE_MB).then(|| {
                format!("the disk of {dir} has under {WARN_BELOW_FREE_MB} MB free; make room")
            }),
            salvaged.exists().then(|| {
                format!(
                    "the outbox was damaged, and only its whole records were recovered; check the \
                     card and the power supply, then delete {}*",
                    salvaged.display()
                )
            }),
        ];
        let warnings = warnings.into_iter().flatten().collect();
        Report { waiting, used_pct, lost: self.lost, warnings }
    }

    /// Writes the records that are only in memory, oldest first, for as long as there is room.
    fn save(&mut self) {
        let mut unsaved = std::mem::take(&mut self.unsaved);
        let mut insert = |entry| self.with_table(|table| table.insert(entry)).is_some();
        let saved = unsaved.chunks(1).take_while(|entry| insert(entry)).count();
        unsaved.drain(..saved);
        self.unsaved = unsaved;
        let is_all_written = self.unsaved.is_empty() && self.unmarked.is_empty();
        if saved > 0 && is_all_written && self.fault.take().is_some() {
            info!("the outbox can be written again");
        }
    }

    fn save_marks(&mut self, now: Timestamp) {
        let ids = std::mem::take(&mut self.unmarked);
        if !ids.is_empty() && self.with_table(|table| table.mark_receipted(&ids, now)).is_none() {
            self.unmarked = ids;
        }
    }

    /// `None` if the disk fails, which is noted.
    fn with_table<T>(&mut self, mut work: impl FnMut(&mut Table) -> Result<T>) -> Option<T> {
        self.attempt(&mut work).map_err(|error| self.note_fault(&error)).ok()
    }

    fn note_fault(&mut self, error: &anyhow::Error) {
        self.fault = Some(error.root_cause().to_string());
    }

    /// Opens the table if need be, and rebuilds it once if it proves damaged.
    fn attempt<T>(&mut self, work: &mut impl FnMut(&mut Table) -> Result<T>) -> Result<T> {
        match self.table().and_then(&mut *work) {
            Err(error) if is_damage(&error) => {
                error!("the outbox is damaged ({error:#}); recovering its records");
                self.set_file_aside()?;
                self.table().and_then(work)
            }
            outcome => outcome,
        }
    }

    fn table(&mut self) -> Result<&mut Table> {
        let table = match self.table.take() {
            Some(table) => table,
            None => {
                db::create_state_dir(&self.dir)?;
                let mut table = Table::open(&self.dir.join(FILE), self.limit_bytes)?;
                self.salvage(&mut table)?;
                table
            }
        };
        Ok(self.table.insert(table))
    }

    /// Renames before closing, because closing deletes the log.
    fn set_file_aside(&mut self) -> Result<()> {
        self.rename(FILE, DAMAGED)?;
        (self.table, self.cursor) = (None, 0);
        self.unmarked.clear();
        Ok(())
    }

    /// Does nothing unless a damaged file is waiting. After a power cut it simply starts again.
    fn salvage(&self, table: &mut Table) -> Result<()> {
        for suffix in SUFFIXES {
            let Ok(file) = File::open(self.dir.join([DAMAGED, suffix].concat())) else { continue };
            seal::carve(file, |payloads| {
                table.insert(&payloads.into_iter().filter_map(Entry::of).collect::<Vec<_>>())
            })?;
        }
        self.rename(DAMAGED, SALVAGED)
    }

    fn rename(&self, from: &str, to: &str) -> Result<()> {
        for suffix in SUFFIXES {
            let [from, to] = [from, to].map(|name| self.dir.join([name, suffix].concat()));
            if from.exists() {
                fs::rename(from, to)?;
                File::open(&self.dir)?.sync_all()?;
            }
        }
        Ok(())
    }
}

/// Damage shows in many ways, so this is whatever the machine around the file cannot explain.
fn is_damage(error: &anyhow::Error) -> bool {
    use ErrorCode::*;
    let is_the_machine = matches!(
        db::error_code(error),
        Some(DiskFull | SystemIoFailure | CannotOpen | PermissionDenied | ReadOnly | OutOfMemory)
            | Some(DatabaseBusy | DatabaseLocked | FileLockingProtocolFailed)
    );
    error.is::<Damaged>() || error.is::<rusqlite::Error>() && !is_the_machine
}

fn is_disk_failure(error: &anyhow::Error) -> bool {
    let kind = error.downcast_ref::<std::io::Error>().map(std::io::Error::kind);
    matches!(kind, Some(ErrorKind::StorageFull | ErrorKind::QuotaExceeded))
        || matches!(db::error_code(error), Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure))
}

#[cfg(test)]
mod tests;
