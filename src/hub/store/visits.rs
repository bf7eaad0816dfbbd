//! Visits, what is measured during them, and signed EVGS forms.

use anyhow::{Context, Result};
use jiff::{SignedDuration, Timestamp};
use rusqlite::Params;

use super::{Assignment, Signature, State, Store, Stored};
use crate::assessment::WalkId;
use crate::assessment::evgs::Form;
use crate::clinical::evgs;
use crate::clock::Uptime;
use crate::db::Millis;
use crate::hub::care::{Conditions, Scores, refuse};
use crate::wire::{Record, Stamp, Subject, UnitName};

/// The unit whose records are the walks of uploaded videos, and tests entered by hand.
pub const VISITS: &str = "hub/visits";
/// Of one visit. More are refused, which bounds its pages.
const MOST_RESULTS: usize = 100;
/// A unit's clock may be a little behind the hub's, and a patient a little ahead of "go".
const EARLY_START: SignedDuration = SignedDuration::from_secs(2);

pub fn visits_unit() -> UnitName {
    VISITS.parse().expect("it is a unit's name")
}

/// One patient under one set of conditions.
#[derive(Clone, Debug)]
pub struct Visit {
    pub id: i64,
    pub patient: i64,
    pub at: Timestamp,
    pub conditions: Conditions,
    pub clinician: String,
    /// For other systems: no other visit of any hub has it.
    pub form_id: String,
}

/// One press of Go.
pub struct Attempt {
    pub unit: UnitName,
    pub go_at: Timestamp,
    /// No walk that begins later belongs to it, and no test's result is waited for any longer.
    pub until: Timestamp,
    /// The id that a timed test's result will have.
    pub test: Option<WalkId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FormOf {
    /// By its record's `seq`.
    Walk(i64),
    Visit(i64),
}

impl FormOf {
    fn column(self) -> (&'static str, i64) {
        match self {
            Self::Walk(record) => ("record", record),
            Self::Visit(visit) => ("visit", visit),
        }
    }
}

pub struct SignedForm {
    pub of: FormOf,
    /// Both of the walk or the visit.
    pub at: Timestamp,
    pub conditions: Conditions,
    pub scores: Scores,
    /// What gaitd had found when it was signed.
    pub found: Scores,
    pub signature: Signature,
}

impl Store {
    pub fn start_visit(&self, patient: i64, how: Conditions, signature: &Signature) -> Result<i64> {
        self.write(
            "INSERT INTO visits (patient, at, conditions, clinician) VALUES (?, ?, ?, ?)",
            (patient, Millis(signature.at), how, &signature.by),
        )?;
        Ok(self.connection.last_insert_rowid())
    }

    pub fn visit(&self, id: i64) -> Result<Option<Visit>> {
        Ok(self.visits_where("id = ?", [id])?.pop())
    }

    /// Newest first.
    pub fn visits(&self, patient: i64, limit: u32) -> Result<Vec<Visit>> {
        self.visits_where("patient = ? ORDER BY at DESC LIMIT ?", (patient, limit))
    }

    fn visits_where(&self, filter: &str, params: impl Params) -> Result<Vec<Visit>> {
        let sql = format!(
            "SELECT id, patient, at, conditions, clinician, form_id FROM visits WHERE {filter}"
        );
        self.rows(&sql, params, |row| {
            let (id, patient, Millis(at), conditions, clinician, form_id) = row.try_into()?;
            Ok(Visit { id, patient, at, conditions, clinician, form_id })
        })
    }

    /// With its forms. Units' records become nobody's, and those made for the visit are erased.
    pub fn delete_visit(&self, id: i64) -> Result<()> {
        self.atomically(|| {
            self.withdraw_visit(id)?;
            self.write("DELETE FROM forms WHERE visit = ?", [id])?;
            for (Assignment { record: seq, .. }, record) in self.results(id)? {
                match record.unit.to_string() == VISITS {
                    true => self.erase_records(&[seq])?,
                    false => self.unassign(seq)?,
                }
            }
            self.write("DELETE FROM visits WHERE id = ?", [id]).map(drop)
        })
    }

    /// It ends the visit's last attempt, and the unit's, so that no walk belongs to two.
    pub fn add_attempt(&self, visit: i64, attempt: &Attempt) -> Result<()> {
        let Attempt { unit, go_at, until, test } = attempt;
        self.atomically(|| {
            let unit = self.unit_id(unit)?;
            self.write(
                "UPDATE attempts SET until = ?1 WHERE (visit = ?2 OR unit = ?3) AND until > ?1",
                (Millis(*go_at - EARLY_START), visit, unit),
            )?;
            let row = (visit, unit, Millis(*go_at), Millis(*until), test.map(WalkId::into_bytes));
            self.write("INSERT INTO attempts VALUES (?, ?, ?, ?, ?)", row).map(drop)
        })
    }

    /// The visit is offered it no more, and it is no longer suggested for the visit's patient.
    pub fn discard(&self, record: i64, visit: &Visit) -> Result<()> {
        self.atomically(|| {
            let is_suggested =
                |it: Assignment| (it.state, it.patient) == (State::Suggested, visit.patient);
            if self.assignment(record)?.is_some_and(is_suggested) {
                self.unassign(record)?;
            }
            self.write("INSERT OR IGNORE INTO discards VALUES (?, ?)", [record, visit.id]).map(drop)
        })
    }

    pub fn discards(&self, visit: i64) -> Result<Vec<i64>> {
        self.rows("SELECT record FROM discards WHERE visit = ?", [visit], |row| Ok(row.get(0)?))
    }

    /// Newest first.
    pub fn attempts(&self, visit: i64) -> Result<Vec<Attempt>> {
        let sql = "SELECT name, go_at, until, test FROM attempts JOIN units ON id = unit
            WHERE visit = ? ORDER BY go_at DESC LIMIT 20";
        self.rows(sql, [visit], |row| {
            let (unit, Millis(go_at), Millis(until), test): (String, _, _, Option<_>) =
                row.try_into()?;
            let unit = unit.parse().map_err(anyhow::Error::msg)?;
            Ok(Attempt { unit, go_at, until, test: test.map(WalkId::from_bytes) })
        })
    }

    /// What the unit has sent for it so far.
    pub fn arrivals(&self, Attempt { unit, go_at, until, test }: &Attempt) -> Result<Vec<Stored>> {
        match test {
            Some(id) => self.records("WHERE id = ?", [id.into_bytes()]),
            None => self.records(
                "WHERE unit = ? AND kind = 'walk' AND at >= ? AND at < ? ORDER BY at LIMIT 20",
                (self.unit_id(unit)?, Millis(*go_at - EARLY_START), Millis(*until)),
            ),
        }
    }

    /// Accepted, and perhaps excluded since. Oldest first.
    pub fn results(&self, visit: i64) -> Result<Vec<(Assignment, Record)>> {
        self.with_records(self.assignments("visit = ? ORDER BY at, record", [visit])?)
    }

    pub fn with_records(&self, assigned: Vec<Assignment>) -> Result<Vec<(Assignment, Record)>> {
        let with_record = |assignment: Assignment| {
            let record = self.record(assignment.record).transpose()?;
            Some(record.map(|record| (assignment, record)))
        };
        assigned.into_iter().filter_map(with_record).collect()
    }

    /// Confirms the record for the visit's patient, under the visit's conditions.
    pub fn accept(
        &self,
        record: i64,
        visit: &Visit,
        used_arms: bool,
        by: &Signature,
    ) -> Result<()> {
        self.atomically(|| {
            if self.assignments("visit = ?", [visit.id])?.len() >= MOST_RESULTS {
                refuse!("A visit holds {MOST_RESULTS} results at most. Start another.");
            }
            if self.assignment(record)?.is_some_and(|it| it.state != State::Suggested) {
                refuse!("Somebody has already decided on that result. Open it to change that.");
            }
            self.confirm(record, visit.patient, by)?;
            let params = (record, visit.id, visit.conditions, used_arms);
            self.amend(record, "visit = ?2, conditions = ?3, used_arms = ?4", params)
        })
    }

    /// Stores something that no unit sent, dated as the visit is, and accepts it. Gives its `seq`.
    /// It cannot be part of another transaction.
    pub fn enter(
        &self,
        subject: Subject,
        visit: &Visit,
        used_arms: bool,
        by: &Signature,
    ) -> Result<i64> {
        // A moment of its own, since lists are paged by time.
        let earlier = self.assignments("visit = ?", [visit.id])?.len() as i64;
        let at = visit.at + SignedDuration::from_millis(earlier);
        let stamp = Stamp { boot: WalkId::nil(), uptime: Uptime(0), at, at_uncertain: false };
        let record = Record { subject, unit: visits_unit(), stamp };
        let batch = self.batch(by.at)?;
        batch.assessment(&record.unit, &record.encode())?;
        let stored = self.records("WHERE id = ?", [record.subject.id().into_bytes()])?.pop();
        let seq = stored.context("it has been erased")?.seq;
        self.accept(seq, visit, used_arms, by)?;
        batch.commit().map(|()| seq)
    }

    pub fn sign_form(
        &self,
        patient: i64,
        of: FormOf,
        scores: &Scores,
        by: &Signature,
    ) -> Result<()> {
        let (column, id) = of.column();
        self.atomically(|| {
            let found = serde_json::to_string(&Scores::from(&self.found_form(of)?))?;
            self.write(
                &format!(
                    "INSERT INTO forms (patient, {column}, scores, found, signed_by, signed_at)
                     VALUES (?, ?, ?, ?, ?, ?)"
                ),
                (patient, id, serde_json::to_string(scores)?, found, &by.by, Millis(by.at)),
            )?;
            if let FormOf::Walk(record) = of { self.note_decision(record) } else { Ok(()) }
        })
    }

    /// What gaitd makes of the walk, or of the visit's accepted walks together.
    pub fn found_form(&self, of: FormOf) -> Result<Form> {
        let filter = match of {
            FormOf::Walk(_) => "WHERE seq = ?",
            FormOf::Visit(_) => {
                "WHERE seq IN (SELECT record FROM assignments WHERE visit = ? AND state = 'confirmed')"
            }
        };
        let stored = self.records(filter, [of.column().1])?;
        Ok(evgs::join(stored.iter().filter_map(|stored| match &stored.record.subject {
            Subject::Walk(walk) => Some(&**walk),
            Subject::Test(_) => None,
        })))
    }

    /// The one that holds.
    pub fn signed_form(&self, of: FormOf) -> Result<Option<SignedForm>> {
        let (column, id) = of.column();
        Ok(self.forms(&format!("forms.{column} = ? ORDER BY forms.id DESC LIMIT 1"), [id])?.pop())
    }

    /// Those that hold, of visits and of confirmed walks, newest first. An empty one is left out.
    pub fn signed_forms(&self, patient: i64, limit: u32) -> Result<Vec<SignedForm>> {
        let mut forms = self.forms(
            "forms.id IN (SELECT max(id) FROM forms WHERE patient = ? GROUP BY record, visit)
                 AND ifnull(state, 'confirmed') = 'confirmed' ORDER BY 1 DESC LIMIT ?",
            (patient, limit),
        )?;
        forms.retain(|form| !form.scores.is_empty());
        Ok(forms)
    }

    fn forms(&self, filter: &str, params: impl Params) -> Result<Vec<SignedForm>> {
        let sql = format!(
            "SELECT ifnull(visits.at, assignments.at), ifnull(visits.conditions, assignments.conditions),
                 forms.record, forms.visit, scores, signed_by, signed_at, found
             FROM forms LEFT JOIN visits ON visits.id = forms.visit
             LEFT JOIN assignments ON assignments.record = forms.record WHERE {filter}"
        );
        self.rows(&sql, params, |row| {
            Ok(SignedForm {
                at: row.get::<_, Millis>(0)?.0,
                conditions: row.get(1)?,
                of: match row.get(2)? {
                    Some(record) => FormOf::Walk(record),
                    None => FormOf::Visit(row.get(3)?),
                },
                scores: serde_json::from_str(row.get_ref(4)?.as_str()?)?,
                found: serde_json::from_str(row.get_ref(7)?.as_str()?)?,
                signature: Signature { by: row.get(5)?, at: row.get::<_, Millis>(6)?.0 },
            })
        })
    }
}
