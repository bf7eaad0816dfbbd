//! Whose each record is: suggested by the hub, and confirmed or excluded by a clinician.

use anyhow::{Context, Result};
use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, Params, Row, params};

use super::{FormOf, Store, Stored};
use crate::db::Millis;
use crate::hub::care::figures::{Figures, Walked};
use crate::hub::care::{Conditions, refuse};
use crate::wire::{Record, Subject};

/// How much shorter and how much taller than their recorded height a patient may measure. People
/// stoop as they walk, the frail ones most.
const HEIGHT_FITS_M: std::ops::RangeInclusive<f64> = -0.125..=0.065;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum State {
    Suggested,
    /// The only state that enters trends, printouts and FHIR.
    Confirmed,
    /// The patient's, but not to be counted.
    Excluded,
}

#[derive(Clone, Debug)]
pub struct Assignment {
    /// The record's `seq`.
    pub record: i64,
    pub patient: i64,
    pub state: State,
    pub walked: Walked,
    /// Why it was suggested, or why excluded.
    pub reason: String,
    pub decided: Option<Signature>,
    pub pattern_accepted_by: Option<String>,
    pub visit: Option<i64>,
    /// In a chair test, which then is not the standard one.
    pub used_arms: bool,
}

impl Assignment {
    /// Norms are for the usual pace, and for a chair test without arms.
    pub fn is_standard(&self) -> bool {
        self.walked.conditions.is_at_usual_pace() && !self.used_arms
    }
}

/// Who, and when.
#[derive(Clone, Debug)]
pub struct Signature {
    pub by: String,
    pub at: Timestamp,
}

impl Signature {
    pub(super) fn read(row: &Row, by: &str, at: &str) -> Result<Option<Self>> {
        let both = row.get::<_, Option<String>>(by)?.zip(row.get::<_, Option<Millis>>(at)?);
        Ok(both.map(|(by, at)| Self { by, at: at.0 }))
    }
}

/// What [`read_walked`] reads, in its order.
const WALKED: &str = "at, conditions, speed_m_s, step_length_m, cadence_per_min,
    step_time_symmetry_pct, step_length_symmetry_pct, strides, stride_squares";

fn read_walked(row: &Row) -> Result<Walked> {
    let values = [row.get(2)?, row.get(3)?, row.get(4)?, row.get(5)?, row.get(6)?];
    let figures = Figures { values, strides: row.get(7)?, stride_squares: row.get(8)? };
    Ok(Walked { at: row.get::<_, Millis>(0)?.0, conditions: row.get(1)?, figures })
}

/// Suggests a walk for the patient whose bed it began at, if it fits their height. A walk whose
/// date is a guess is left alone: somebody else may have had the bed.
pub(super) fn suggest_by_bed(
    connection: &Connection,
    (seq, unit): (i64, i64),
    date: Option<Timestamp>,
    record: &Record,
) -> Result<()> {
    let (Subject::Walk(walk), Some(at)) = (&record.subject, date) else { return Ok(()) };
    let Some(walker) = &walk.walker else { return Ok(()) };
    let bed = walker.bed.as_ref().map(|bed| bed.as_str());
    let occupant: Option<(i64, Option<f64>, String)> = connection
        .prepare_cached(
            "SELECT patient, height_m, bed FROM stays JOIN patients ON id = patient
             WHERE unit = ?1 AND until > ?2 AND since <= ?2 AND bed IN ('', ?3)",
        )?
        .query_row((unit, Millis(at), bed), |row| row.try_into())
        .optional()?;
    match occupant {
        Some((patient, Some(height_m), bed))
            if HEIGHT_FITS_M.contains(&(walker.height_m - height_m)) =>
        {
            let place =
                if bed.is_empty() { "in their room".into() } else { format!("from bed {bed}") };
            let reason = format!("{place}, {:.2} m tall", walker.height_m);
            suggest(connection, seq, &record.subject, patient, &reason)
        }
        _ => Ok(()),
    }
}

/// `reason` follows "Suggested: ". A second reason for the same patient is added to the first; one
/// for another patient cancels it. What a clinician has decided is never touched.
pub(in crate::hub) fn suggest(
    connection: &Connection,
    seq: i64,
    subject: &Subject,
    patient: i64,
    reason: &str,
) -> Result<()> {
    if !insert(connection, seq, subject, patient, reason)? {
        let earlier = "record = ?1 AND state = 'suggested' AND patient";
        let add =
            format!("UPDATE assignments SET reason = reason || '; ' || ?3 WHERE {earlier} = ?2");
        connection.execute(&add, (seq, patient, reason))?;
        connection
            .execute(&format!("DELETE FROM assignments WHERE {earlier} <> ?2"), [seq, patient])?;
    }
    // The review that is now due counts them. Until then, the ward's page knows that there are some.
    connection
        .prepare_cached(
            "UPDATE patients SET due_at = min(ifnull(due_at, ?1), ?1), revision = revision + 1,
                 glance = iif(glance ->> 'suggested' > 0, glance, json_set(glance, '$.suggested', 1))
             WHERE id = ?2",
        )?
        .execute((Millis(Timestamp::now()), patient))?;
    Ok(())
}

/// As a suggestion, unless the record is assigned already.
fn insert(
    connection: &Connection,
    seq: i64,
    subject: &Subject,
    patient: i64,
    reason: &str,
) -> Result<bool> {
    let Figures { values: [a, b, c, d, e], strides, stride_squares } = match subject {
        Subject::Walk(walk) => Figures::of(walk),
        Subject::Test(_) => Figures::default(),
    };
    let mut insert = connection.prepare_cached(&format!(
        "INSERT OR IGNORE INTO assignments ({WALKED}, reason, state, patient, kind, record, is_undated)
         SELECT at, ifnull(iif(at < conditions_since, earlier_conditions, NULL), conditions),
             ?, ?, ?, ?, ?, ?, ?, ?, 'suggested', patients.id, kind, seq, undated_boot NOTNULL
         FROM records, patients WHERE seq = ? AND patients.id = ?"
    ))?;
    Ok(insert.execute(params![a, b, c, d, e, strides, stride_squares, reason, seq, patient])? > 0)
}

impl Store {
    pub fn record(&self, seq: i64) -> Result<Option<Record>> {
        Ok(self.records("WHERE seq = ?", [seq])?.pop().map(|stored| stored.record))
    }

    /// The latest to arrive before `seq` from any unit, or the latest of one unit's walks.
    pub fn records_before(&self, seq: i64, unit: Option<&str>, limit: u32) -> Result<Vec<Stored>> {
        let Some(unit) = unit else {
            return self.records("WHERE seq < ? ORDER BY seq DESC LIMIT ?", (seq, limit));
        };
        self.records(
            "WHERE unit = (SELECT id FROM units WHERE name = ?1) AND kind = 'walk'
                 AND at < ifnull((SELECT at FROM records WHERE seq = ?2), ?2)
             ORDER BY at DESC LIMIT ?3",
            (unit, seq, limit),
        )
    }

    pub fn assignment(&self, record: i64) -> Result<Option<Assignment>> {
        Ok(self.assignments("record = ?", [record])?.pop())
    }

    /// A patient's latest walks or tests from before a time, newest first.
    pub fn assigned(
        &self,
        patient: i64,
        (state, kind): (State, &str),
        before: Timestamp,
        limit: u32,
    ) -> Result<Vec<Assignment>> {
        let filter = "patient = ? AND state = ? AND kind = ? AND at < ? ORDER BY at DESC LIMIT ?";
        self.assignments(filter, (patient, state.to_string(), kind, Millis(before), limit))
    }

    /// Of confirmed walks, newest first.
    pub fn accepted_patterns(&self, patient: i64, limit: u32) -> Result<Vec<Assignment>> {
        self.assignments(
            "record IN (SELECT record FROM assignments INDEXED BY accepted_patterns
                 WHERE patient = ? AND pattern_accepted_by IS NOT NULL AND state = 'confirmed'
                 ORDER BY at DESC LIMIT ?) ORDER BY at DESC",
            (patient, limit),
        )
    }

    pub(super) fn assignments(&self, filter: &str, params: impl Params) -> Result<Vec<Assignment>> {
        self.rows(&format!("SELECT {WALKED}, * FROM assignments WHERE {filter}"), params, |row| {
            Ok(Assignment {
                record: row.get("record")?,
                patient: row.get("patient")?,
                state: row.get_ref("state")?.as_str()?.parse()?,
                walked: read_walked(row)?,
                reason: row.get("reason")?,
                decided: Signature::read(row, "decided_by", "decided_at")?,
                pattern_accepted_by: row.get("pattern_accepted_by")?,
                visit: row.get("visit")?,
                used_arms: row.get("used_arms")?,
            })
        })
    }

    /// The figures of a patient's latest walks, oldest first.
    pub fn walks(&self, patient: i64, state: State, limit: u32) -> Result<Vec<Walked>> {
        let sql = format!(
            "SELECT {WALKED} FROM assignments WHERE patient = ? AND state = ? AND kind = 'walk'
                 AND NOT (is_undated AND state = 'confirmed') ORDER BY at DESC LIMIT ?"
        );
        let mut walks = self.rows(&sql, (patient, state.to_string(), limit), read_walked)?;
        walks.reverse();
        Ok(walks)
    }

    /// Makes the record that patient's, whoever's it was. Review both afterwards.
    pub fn confirm(&self, record: i64, patient: i64, signature: &Signature) -> Result<()> {
        self.atomically(|| {
            if self.assignment(record)?.is_none_or(|had| had.patient != patient) {
                self.unassign(record)?;
                let subject = self.record(record)?.context("no such record")?.subject;
                insert(&self.connection, record, &subject, patient, "")?;
            }
            self.decide(record, State::Confirmed, "", signature)
        })
    }

    pub fn exclude(&self, record: i64, reason: &str, signature: &Signature) -> Result<()> {
        self.decide(record, State::Excluded, reason, signature)
    }

    fn decide(&self, record: i64, state: State, reason: &str, signature: &Signature) -> Result<()> {
        let set = "state = ?2, reason = ?3, decided_by = ?4, decided_at = ?5";
        let params = (record, state.to_string(), reason, &signature.by, Millis(signature.at));
        self.amend(record, set, params)
    }

    /// `None` takes the acceptance back.
    pub fn accept_pattern(&self, record: i64, by: Option<&str>) -> Result<()> {
        self.amend(record, "pattern_accepted_by = ?2", (record, by))
    }

    pub fn set_walk_conditions(&self, record: i64, conditions: Conditions) -> Result<()> {
        self.amend(record, "conditions = ?2", (record, conditions))
    }

    /// The first of `params` is the record.
    pub(super) fn amend(&self, record: i64, set: &str, params: impl Params) -> Result<()> {
        self.atomically(|| {
            self.write(&format!("UPDATE assignments SET {set} WHERE record = ?1"), params)?;
            self.note_decision(record)
        })
    }

    /// Makes the record nobody's. The forms signed for it go too.
    pub fn unassign(&self, record: i64) -> Result<()> {
        self.atomically(|| {
            let Some(had) = self.assignment(record)? else { return Ok(()) };
            if let Some(visit) = had.visit
                && self.record(record)?.is_some_and(|it| matches!(it.subject, Subject::Walk(_)))
                && self.signed_form(FormOf::Visit(visit))?.is_some_and(|it| !it.scores.is_empty())
            {
                refuse!(
                    "Its visit has a signed EVGS form, which may rest on it. Delete the visit, or first sign its form again with every item unscored."
                );
            }
            if had.state != State::Suggested {
                self.note_decision(record)?;
            }
            self.write("DELETE FROM forms WHERE record = ?", [record])?;
            self.write("DELETE FROM assignments WHERE record = ?", [record]).map(drop)
        })
    }

    pub(super) fn note_decision(&self, record: i64) -> Result<()> {
        self.write("REPLACE INTO decisions (record) VALUES (?)", [record]).map(drop)
    }
}
