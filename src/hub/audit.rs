//! Who saw or changed what. Entries name no patient, so they outlast an erasure.

use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;

use super::store::Store;
use crate::db::Millis;

/// A page that keeps itself up to date is one look, not one every few seconds.
const ONE_LOOK: Duration = Duration::from_mins(5);
/// How many of a person's last entries are searched for the same look.
const RECENT_ENTRIES: u32 = 20;

impl Store {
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
