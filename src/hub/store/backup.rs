//! Copies of the database, and going back to one.
//!
//! A restore brings back what was measured and noted. It must not bring back an account that was
//! revoked or data that was erased, nor shorten the audit log, so those come from the database
//! that it replaces, if that can still be read.

use std::fs::{self, File};
use std::os::unix::fs::{MetadataExt, chown};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use rusqlite::{Connection, OpenFlags};
use tempfile::NamedTempFile;

use super::{FILE, Store, lock};
use crate::assessment::WalkId;
use crate::db::{self, Millis};
use crate::wire::UnitName;

const RESTORED_AT: &str = "restored_at";
/// Where the replaced database goes, in the state directory.
const REPLACED: &str = "replaced-";
/// Time to notice that the wrong backup was restored. No erasure reaches it meanwhile.
pub const REPLACED_KEPT_DAYS: u32 = 14;
/// More than a hub stores in a millisecond.
const SEQS_PER_MS: i64 = 100;

const CARRY_OVER: &str = "
    DELETE FROM accounts;
    INSERT INTO accounts SELECT * FROM replaced.accounts;
    INSERT INTO keys SELECT * FROM replaced.keys;
    INSERT OR IGNORE INTO audit SELECT * FROM replaced.audit;
    INSERT OR IGNORE INTO erased SELECT * FROM replaced.erased;
    INSERT OR IGNORE INTO erased_patients SELECT * FROM replaced.erased_patients;
    REPLACE INTO settings SELECT * FROM replaced.settings WHERE name = 'keep_unassigned';
    DELETE FROM consents WHERE patient NOT IN (SELECT patient FROM replaced.consents);
    DELETE FROM sqlite_sequence WHERE seq < (SELECT seq FROM replaced.sqlite_sequence later
        WHERE later.name = sqlite_sequence.name);
    INSERT INTO sqlite_sequence SELECT * FROM replaced.sqlite_sequence
        WHERE name NOT IN (SELECT name FROM main.sqlite_sequence);";

pub struct Restored {
    pub records: i64,
    /// Why accounts, erasures and the audit log are as they were at the backup.
    pub not_carried_over: Option<anyhow::Error>,
    /// Where the database that was there before has gone.
    pub replaced: Option<std::path::PathBuf>,
}

impl Store {
    /// Writes the database as it is at one moment. The hub may go on storing meanwhile.
    pub fn back_up(&self, to: &Path) -> Result<()> {
        ensure!(!to.exists(), "{} is there already; give a new name", to.display());
        let write = || -> Result<()> {
            let dir = std::path::absolute(to)?.with_file_name("");
            ensure!(dir.is_dir(), "there is no folder {}; make it first", dir.display());
            let copy = NamedTempFile::new_in(&dir)?;
            self.connection.execute("VACUUM INTO ?", [text_of(copy.path())?])?;
            copy.as_file().sync_all()?;
            copy.persist_noclobber(to)?;
            Ok(File::open(dir)?.sync_all()?)
        };
        write().with_context(|| format!("cannot write the backup {}", to.display()))
    }

    /// Nothing in `dir` changes unless the backup is sound.
    pub fn restore(backup: &Path, dir: &Path, now: Timestamp) -> Result<Restored> {
        db::create_state_dir(dir)?;
        let _stopped = lock(dir)?;
        let (copy, live) = (NamedTempFile::new_in(dir)?.into_temp_path(), dir.join(FILE));
        let store = Self::checked_copy(backup, &copy)
            .with_context(|| format!("cannot restore from {}", backup.display()))?;
        let not_carried_over = store.carry_over(dir).err();
        store.begin_again(now)?;
        let records = store.number("SELECT coalesce(sum(records), 0) FROM units")?;
        store.connection.close().map_err(|(_, error)| error)?;

        give_to_owner_of(dir, &copy)?;
        let replaced = live.exists().then(|| put_aside(dir, now)).transpose()?;
        copy.persist(&live)?;
        File::open(dir)?.sync_all()?;
        Ok(Restored { records, not_carried_over, replaced })
    }

    fn checked_copy(backup: &Path, copy: &Path) -> Result<Self> {
        std::io::copy(&mut File::open(backup)?, &mut File::create(copy)?)?;
        let check = "SELECT (SELECT count(*) FROM erased) >= 0 AND quick_check = 'ok' FROM pragma_quick_check";
        let is_sound = Connection::open_with_flags(copy, OpenFlags::SQLITE_OPEN_READ_WRITE)?
            .query_row(check, [], |row| row.get(0));
        ensure!(is_sound == Ok(true), "it is damaged, or no file from `gaitd hub backup`");
        Self::connect(copy)
    }

    fn carry_over(&self, dir: &Path) -> Result<()> {
        ensure!(Self::exists(dir)?, "there was no database here");
        // Opening it also brings it to the same version.
        let identity = Self::open(dir)?.setting("identity")?;
        ensure!(identity == self.setting("identity")?, "the database here was another hub's");
        self.connection.execute("ATTACH ? AS replaced", [text_of(&dir.join(FILE))?])?;
        let outcome = self.atomically(|| {
            let lost = self.lost_decisions()?;
            self.connection.execute_batch(CARRY_OVER)?;
            lost.iter().try_for_each(|id| self.tell_again(id))?;
            let ids = |sql| self.rows(sql, [], |row| Ok(row.get(0)?));
            for patient in ids("SELECT id FROM erased_patients JOIN patients USING (id)")? {
                self.erase_patient(patient)?;
            }
            self.erase_records(&ids("SELECT seq FROM erased CROSS JOIN records USING (id)")?)
        });
        self.connection.execute("DETACH replaced", [])?;
        outcome
    }

    /// The ids of what was decided after the backup, which other systems may have fetched.
    fn lost_decisions(&self) -> Result<Vec<String>> {
        let sql = "SELECT records.id, ifnull(form_id, withdrawn) FROM replaced.decisions
            LEFT JOIN replaced.records ON records.seq = record
            LEFT JOIN replaced.visits ON visits.id = visit
            WHERE decisions.seq > (SELECT ifnull(max(seq), 0) FROM main.decisions) ORDER BY decisions.seq";
        self.rows(sql, [], |row| match row.get(0)? {
            Some(record) => Ok(WalkId::from_bytes(record).to_string()),
            None => Ok(row.get(1)?),
        })
    }

    fn begin_again(&self, now: Timestamp) -> Result<()> {
        self.atomically(|| {
            self.write("DELETE FROM keys WHERE kind != 'token'", [])?;
            // Programs keep their place by `seq`, so none that they have seen may be used again.
            let floor = now.as_millisecond() * SEQS_PER_MS;
            for table in ["records", "decisions"] {
                let sql = "DELETE FROM sqlite_sequence WHERE name = ? RETURNING seq";
                let last = self.rows(sql, [table], |row| Ok(row.get(0)?))?.pop();
                self.write(
                    "INSERT INTO sqlite_sequence VALUES (?, ?)",
                    (table, floor.max(last.unwrap_or(0))),
                )?;
            }
            self.write("UPDATE fleet SET resent_at = NULL, online = 0", [])?;
            self.set(RESTORED_AT, &now.to_string())
        })
    }

    /// The databases that restores have put aside, once they have been kept long enough.
    pub fn delete_replaced(dir: &Path, now: Timestamp) -> Result<()> {
        let limit = now - Duration::from_hours(24) * REPLACED_KEPT_DAYS;
        for entry in dir.read_dir()? {
            let entry = entry?;
            let name = entry.file_name();
            let made = name.to_str().and_then(|it| it.strip_prefix(REPLACED)?.parse().ok());
            if made.is_some_and(|at: Timestamp| at < limit) {
                fs::remove_dir_all(entry.path())?;
            }
        }
        Ok(())
    }

    pub fn restored_at(&self) -> Result<Option<Timestamp>> {
        Ok(self.setting(RESTORED_AT)?.map(|text| text.parse()).transpose()?)
    }

    /// Whether the unit may hold records that a restore has taken from the hub.
    pub fn owes_records(&self, unit: &UnitName) -> Result<bool> {
        let sql = "SELECT 1 FROM fleet, settings WHERE unit = ? AND resent_at ISNULL AND name = ?";
        Ok(self.connection.prepare_cached(sql)?.exists((self.unit_id(unit)?, RESTORED_AT))?)
    }

    pub fn mark_resent(&self, unit: &UnitName, reply: &str, now: Timestamp) -> Result<()> {
        let sql = "UPDATE fleet SET resent_at = ? WHERE unit = ?";
        self.write(sql, (Millis(now), self.add_unit(unit)?))?;
        self.note_event(unit, &format!("After a restore: {reply}"), now)
    }
}

/// Root restores, and the hub's own user must be able to open and delete what that leaves.
fn give_to_owner_of(dir: &Path, path: &Path) -> Result<()> {
    let owner = dir.metadata()?;
    Ok(chown(path, Some(owner.uid()), Some(owner.gid()))?)
}

/// With its log, which SQLite would otherwise apply to the restored file.
fn put_aside(dir: &Path, now: Timestamp) -> Result<std::path::PathBuf> {
    let aside = dir.join(format!("{REPLACED}{}", now.strftime("%Y%m%dT%H%M%S%.3fZ")));
    db::create_state_dir(&aside)?;
    give_to_owner_of(dir, &aside)?;
    for name in ["-shm", "-wal", ""].map(|suffix| format!("{FILE}{suffix}")) {
        if dir.join(&name).exists() {
            fs::rename(dir.join(&name), aside.join(&name))?;
        }
    }
    Ok(aside)
}

fn text_of(path: &Path) -> Result<&str> {
    path.to_str().context("SQLite takes only paths in UTF-8")
}
