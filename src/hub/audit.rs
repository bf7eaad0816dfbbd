//! Who saw or changed what. Entries name no patient, so they outlast an erasure.

use std::io::Write;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;

use super::export::pages;
use super::store::Store;
use crate::db::Millis;
use crate::report::spreadsheet::as_text;

/// Whoever ran `gaitd hub` on its machine. No account can have this name.
pub const COMMAND_LINE: &str = "command line";
/// A page that keeps itself up to date is one look, not one every few seconds.
const ONE_LOOK: Duration = Duration::from_mins(5);
/// How many of a person's last entries are searched for the same look.
const RECENT_ENTRIES: u32 = 20;

pub struct Entry {
    pub seq: i64,
    pub at: Timestamp,
    pub who: String,
    pub what: String,
    pub patient: Option<i64>,
}

impl Store {
    /// Newest first. A filter that is `None` lets everything through.
    pub fn audit_before(
        &self,
        seq: i64,
        who: Option<&str>,
        patient: Option<i64>,
        limit: u32,
    ) -> Result<Vec<Entry>> {
        // Each in its plain form, so that its index is used.
        let of_who = if who.is_some() { "who = ?2" } else { "?2 ISNULL" };
        let of_patient = if patient.is_some() { "patient = ?3" } else { "?3 ISNULL" };
        let filter = format!("seq < ?1 AND {of_who} AND {of_patient} ORDER BY seq DESC LIMIT ?4");
        self.audit_entries(&filter, (seq, who, patient, limit))
    }

    /// All of it, as CSV.
    pub fn write_audit(&self, output: impl Write) -> Result<()> {
        let mut writer = csv::Writer::from_writer(output);
        writer.write_record(["at", "who", "what", "patient"])?;
        let read = |after| self.audit_entries("seq > ? ORDER BY seq LIMIT 1000", [after]);
        for page in pages(read, |entry| entry.seq) {
            for Entry { at, who, what, patient, .. } in page? {
                writer.serialize((at, as_text(&who), as_text(&what), patient))?;
            }
        }
        Ok(writer.flush()?)
    }

    fn audit_entries(&self, filter: &str, params: impl rusqlite::Params) -> Result<Vec<Entry>> {
        let sql = format!("SELECT seq, at, who, what, patient FROM audit WHERE {filter}");
        self.rows(&sql, params, |row| {
            let (seq, Millis(at), who, what, patient) = row.try_into()?;
            Ok(Entry { seq, at, who, what, patient })
        })
    }

    /// `patient` is a row id. `what` must hold no patient's name, number or notes.
    pub fn audit(&self, who: &str, what: &str, patient: Option<i64>) -> Result<()> {
        let sql = "INSERT INTO audit (at, who, what, patient) VALUES (?, ?, ?, ?)";
        let row = (Millis(Timestamp::now()), who, what, patient);
        self.connection.prepare_cached(sql)?.execute(row)?;
        Ok(())
    }

    /// Like [`Self::audit`], unless the same has just been recorded.
    pub fn audit_once(&self, who: &str, what: &str, patient: Option<i64>) -> Result<()> {
        let mut query = self.connection.prepare_cached(
            "SELECT 1 FROM (SELECT * FROM audit WHERE who = ? ORDER BY seq DESC LIMIT ?)
             WHERE what = ? AND patient IS ? AND at > ?",
        )?;
        match query.exists((
            who,
            RECENT_ENTRIES,
            what,
            patient,
            Millis(Timestamp::now() - ONE_LOOK),
        ))? {
            true => Ok(()),
            false => self.audit(who, what, patient),
        }
    }
}
