//! Gait signatures: consent, enrolment, matching and erasure.
//!
//! They have a file of their own, so no copy of the hub's database holds one. That file names a
//! signature by its walk's random id alone. Whose walk that is, and whether they consent, is asked
//! of the database every time, so a correction or a restored backup cannot leave a wrong enrolment.

use std::fs::OpenOptions;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use rusqlite::Row;
use rusqlite_migration::M;

use super::{Signature, Store, assignments};
use crate::assessment::{GaitSignature, SIGNATURE_LIFETIME};
use crate::config;
use crate::db::{self, Millis};
use crate::hub::care::refuse;
use crate::wire::Record;

/// A model's threshold is set for patients of this many walks, in a ward with that many enrolled.
pub const ENROLLED_WALKS: usize = 3;
const MOST_ENROLLED: usize = 30;

const FILE: &str = "signatures.db";
const MIGRATIONS: &[M] = &[M::up(
    "CREATE TABLE signatures (
         walk BLOB PRIMARY KEY,
         site TEXT NOT NULL,
         at INTEGER NOT NULL,
         bytes BLOB NOT NULL,
         -- Set while a patient is enrolled with it: who, and the ward that they were on.
         enrols INTEGER,
         enrolled_on TEXT
     ) STRICT;
     CREATE INDEX signatures_by_age ON signatures (at) WHERE enrols IS NULL;
     CREATE INDEX signatures_enrolled ON signatures (site, enrols) WHERE enrols IS NOT NULL;
     -- How many have been deleted since the file was last cleared of their copies.
     CREATE TABLE unscrubbed AS SELECT 0 AS count;
     CREATE TRIGGER count_deletions AFTER DELETE ON signatures BEGIN
         UPDATE unscrubbed SET count = count + 1;
     END;",
)];
/// What follows `FROM` for the signatures of the enrolments that still hold.
const ENROLLED: &str = "signatures INDEXED BY signatures_enrolled
    CROSS JOIN records ON records.id = walk
    CROSS JOIN assignments ON record = seq AND assignments.patient = enrols AND state = 'confirmed'
    CROSS JOIN consents ON consents.patient = enrols
    CROSS JOIN patients ON patients.id = enrols AND discharged_at IS NULL AND ward = enrolled_on
    WHERE enrols IS NOT NULL";
/// Follows "Suggested: ".
const REASON: &str = "walks like them";

pub struct Consent {
    pub evidence: String,
    pub recorded: Signature,
}

pub struct Enrolment {
    pub site: String,
    /// The site's latest signature is of another model, and cannot be compared with theirs.
    pub is_outdated: bool,
}

fn read(row: &Row, column: &str) -> Result<GaitSignature> {
    GaitSignature::from_bytes(row.get_ref(column)?.as_blob()?).context("a signature is damaged")
}

fn oldest_kept(now: Timestamp) -> Result<Millis> {
    Ok(Millis(now.checked_sub(SIGNATURE_LIFETIME)?))
}

impl Store {
    /// Without this, a store drops each signature that arrives, and has nobody enrolled.
    pub fn with_signatures(mut self, settings: &config::Hub) -> Result<Self> {
        if !settings.signatures {
            return Ok(self);
        }
        let path = settings.state.join(FILE);
        let attach = || {
            db::open(&path, "", MIGRATIONS)?;
            let name = path.as_os_str().as_encoded_bytes();
            self.connection.execute("ATTACH CAST(? AS TEXT) AS gait", [name])?;
            anyhow::Ok(self.connection.execute_batch("PRAGMA gait.secure_delete = ON")?)
        };
        attach().with_context(|| {
            format!(
                "cannot open {}; if it is damaged, delete it and enrol patients again",
                path.display()
            )
        })?;
        self.has_signatures = true;
        Ok(self)
    }

    /// For a hub that starts with signatures off.
    pub fn erase_signatures(dir: &Path) -> Result<()> {
        for path in ["-wal", "-shm", ""].map(|suffix| dir.join([FILE, suffix].concat())) {
            let erase = || {
                let mut file = OpenOptions::new().write(true).open(&path)?;
                io::copy(&mut io::repeat(0).take(file.metadata()?.len()), &mut file)?;
                file.sync_all()?;
                std::fs::remove_file(&path)
            };
            if path.exists() {
                erase().with_context(|| format!("cannot erase {}", path.display()))?;
            }
        }
        Ok(())
    }

    /// Keeps the signature of a walk that was just stored, and suggests the patient it matches.
    /// If it matches two, it suggests neither.
    pub(super) fn take_signature(
        &self,
        (seq, record): (i64, &Record),
        signature: &GaitSignature,
        now: Timestamp,
    ) -> Result<()> {
        if !self.has_signatures {
            return Ok(());
        }
        let site = record.unit.site.as_str();
        self.write(
            "REPLACE INTO signatures (walk, site, at, bytes)
             SELECT id, ?2, min(at, ?3), ?4 FROM records WHERE seq = ?1 AND at > ?5",
            (seq, site, Millis(now), signature.to_bytes(), oldest_kept(now)?),
        )?;
        let mut enrolled = self.enrolled_at(site)?;
        enrolled.retain(|(_, theirs)| theirs.matches(signature));
        match enrolled[..] {
            [(patient, _)] => {
                assignments::suggest(&self.connection, seq, &record.subject, patient, REASON)
            }
            _ => Ok(()),
        }
    }

    fn enrolled_at(&self, site: &str) -> Result<Vec<(i64, GaitSignature)>> {
        let sql = format!("SELECT enrols, bytes FROM {ENROLLED} AND site = ? ORDER BY enrols");
        // A damaged signature must not keep walks from being stored.
        let walks = self.rows(&sql, [site], |row| Ok((row.get(0)?, read(row, "bytes").ok())))?;
        let mean = |walks: &[(i64, Option<GaitSignature>)]| {
            let signatures: Vec<_> = walks.iter().filter_map(|walk| walk.1.clone()).collect();
            let is_whole = signatures.len() == ENROLLED_WALKS;
            Some((walks[0].0, GaitSignature::mean(&signatures).filter(|_| is_whole)?))
        };
        Ok(walks.chunk_by(|a, b| a.0 == b.0).filter_map(mean).collect())
    }

    pub fn consent(&self, patient: i64) -> Result<Option<Consent>> {
        let read = |row: &Row| {
            let recorded = Signature { by: row.get(1)?, at: row.get::<_, Millis>(2)?.0 };
            Ok(Consent { evidence: row.get(0)?, recorded })
        };
        let sql = "SELECT evidence, recorded_by, recorded_at FROM consents WHERE patient = ?";
        Ok(self.rows(sql, [patient], read)?.pop())
    }

    pub fn record_consent(&self, patient: i64, consent: &Consent) -> Result<()> {
        let Consent { evidence, recorded: Signature { by, at } } = consent;
        if evidence.trim().is_empty() {
            refuse!("Say who gave consent, and where that is written down.");
        }
        let params = (patient, evidence.trim(), by, Millis(*at));
        self.write("REPLACE INTO consents VALUES (?, ?, ?, ?)", params).map(drop)
    }

    pub fn enrolment(&self, patient: i64) -> Result<Option<Enrolment>> {
        let sql = format!("SELECT site FROM {ENROLLED} AND enrols = ? LIMIT 1");
        let site: Option<String> = self.rows(&sql, [patient], |row| Ok(row.get(0)?))?.pop();
        let Some(site) = site else { return Ok(None) };
        let sql = "SELECT bytes FROM signatures WHERE site = ? AND enrols IS NULL ORDER BY at DESC LIMIT 1";
        let latest = self.rows(sql, [&site], |row| read(row, "bytes"))?.pop();
        let theirs = self.enrolled_at(&site)?.into_iter().find(|it| it.0 == patient);
        Ok(theirs.map(|(_, theirs)| Enrolment {
            site,
            is_outdated: latest.is_some_and(|latest| latest.model != theirs.model),
        }))
    }

    /// With the latest confirmed walks that still have a signature, in place of any earlier ones.
    pub fn enrol(&self, patient: i64, now: Timestamp) -> Result<()> {
        self.atomically(|| {
            let found = self.patient(patient)?.filter(|it| it.discharged_at.is_none());
            let (Some(found), Some(_)) = (found, self.consent(patient)?) else {
                refuse!("Only a patient who is on a ward and has given consent can be enrolled.");
            };
            let mut walks = self.rows(
                "SELECT walk, site, bytes FROM assignments
                 JOIN records ON seq = record JOIN signatures ON walk = records.id
                 WHERE patient = ? AND state = 'confirmed' AND signatures.at > ?
                 ORDER BY signatures.at DESC",
                (patient, oldest_kept(now)?),
                |row| Ok((row.get::<_, Vec<u8>>(0)?, row.get::<_, String>(1)?, read(row, "bytes")?)),
            )?;
            let latest = walks.first().map(|(_, site, it)| (site.clone(), it.model.clone()));
            walks.retain(|(_, site, it)| Some((site.clone(), it.model.clone())) == latest);
            let Some(walks @ [(_, site, _), ..]) = walks.get(..ENROLLED_WALKS) else {
                refuse!(
                    "Enrolling needs {ENROLLED_WALKS} confirmed walks with signatures, from one site \
                     and the last {} hours; there are {}. Confirm more of their walks first.",
                    SIGNATURE_LIFETIME.as_secs() / 3600,
                    walks.len()
                );
            };
            if self.enrolled_at(site)?.iter().filter(|it| it.0 != patient).count() >= MOST_ENROLLED {
                refuse!(
                    "{site} has {MOST_ENROLLED} patients enrolled, and with more, strangers would \
                     match too often. Withdraw one first."
                );
            }
            self.write("UPDATE signatures SET enrols = NULL WHERE enrols = ?", [patient])?;
            let sql = "UPDATE signatures SET enrols = ?, enrolled_on = ? WHERE walk = ?";
            let enrol = |walk| self.write(sql, (patient, &found.details.ward, walk)).map(drop);
            walks.iter().map(|(walk, ..)| walk).try_for_each(enrol)
        })
    }

    /// Erases the consent, the signatures of all walks that are or may be theirs, and the suggestions
    /// that rest on those alone. Call [`Store::scrub`] once the transaction is over.
    pub fn withdraw_consent(&self, patient: i64) -> Result<()> {
        self.atomically(|| {
            if self.has_signatures {
                self.write(
                    "DELETE FROM signatures WHERE enrols = ?1 OR walk IN
                     (SELECT id FROM assignments JOIN records ON seq = record WHERE patient = ?1)",
                    [patient],
                )?;
            }
            let sql =
                "DELETE FROM assignments WHERE patient = ? AND state = 'suggested' AND reason = ?";
            self.write(sql, (patient, REASON))?;
            self.write("DELETE FROM consents WHERE patient = ?", [patient]).map(drop)
        })
    }

    /// Writes the file anew, which takes milliseconds: it holds only a day of walks.
    pub(super) fn scrub_signatures(&self) -> Result<()> {
        let deleted =
            if self.has_signatures { self.number("SELECT count FROM unscrubbed")? } else { 0 };
        if deleted != 0 {
            self.connection.execute_batch("VACUUM gait")?;
            let is_busy = self.number("PRAGMA gait.wal_checkpoint(TRUNCATE)")? != 0;
            ensure!(!is_busy, "another program is reading {FILE}, so its log cannot be emptied");
            self.write("UPDATE unscrubbed SET count = max(count - ?, 0)", [deleted])?;
        }
        Ok(())
    }

    /// Deletes the signatures that are too old, that enrol nobody any more, or whose walk is erased.
    /// One from the future goes too: a clock that was wrong must not lengthen its life.
    pub fn expire_signatures(&self, now: Timestamp) -> Result<()> {
        if !self.has_signatures {
            return Ok(());
        }
        let lapsed = format!(
            "DELETE FROM signatures WHERE enrols IS NOT NULL AND enrols NOT IN
             (SELECT enrols FROM {ENROLLED} GROUP BY enrols HAVING count(*) = {ENROLLED_WALKS})"
        );
        self.write(&lapsed, [])?;
        self.write(
            "DELETE FROM signatures WHERE enrols IS NULL AND at NOT BETWEEN ? + 1 AND ?
                 OR NOT EXISTS (SELECT 1 FROM records WHERE id = walk)",
            (oldest_kept(now)?, Millis(now.checked_add(jiff::SignedDuration::from_hours(1))?)),
        )
        .map(drop)
    }
}

#[cfg(test)]
mod tests;
