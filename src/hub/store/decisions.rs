//! Records together with what clinicians have decided about them, for other systems.

use anyhow::{Context, Result};
use jiff::Timestamp;
use rusqlite::Params;
use serde::{Serialize, Serializer};

use super::{Assignment, FormOf, SignedForm, State, Store, Stored, VISITS};
use crate::assessment::WalkId;
use crate::db::Millis;
use crate::hub::care::Conditions;
use crate::wire::Record;

/// It serialises to a line of `gaitd hub export`.
#[derive(Serialize)]
pub struct Exported {
    #[serde(skip)]
    pub seq: i64,
    #[serde(flatten)]
    pub record: Record,
    #[serde(flatten)]
    pub confirmed: Option<Confirmed>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub excluded: bool,
}

#[derive(Serialize)]
pub struct Confirmed {
    /// The hospital's number.
    pub patient: String,
    #[serde(serialize_with = "in_words")]
    pub conditions: Conditions,
    pub pattern_accepted: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub used_arms: bool,
}

fn in_words<S: Serializer>(conditions: &Conditions, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(conditions)
}

pub struct Decision {
    pub seq: i64,
    pub at: Timestamp,
    /// Of the record, or of the visit's form.
    pub id: String,
    pub matter: Matter,
}

pub enum Matter {
    /// With the form that was signed for it.
    Record(Box<Exported>, Option<SignedForm>),
    /// With the hospital's number.
    VisitForm(SignedForm, String),
    Deleted,
}

impl Store {
    /// Up to `limit` records that arrived after `seq`, oldest first.
    pub fn exported_after(&self, seq: i64, limit: u32) -> Result<Vec<Exported>> {
        self.records_after(seq, limit)?.into_iter().map(|stored| self.exported(stored)).collect()
    }

    fn exported(&self, Stored { seq, record }: Stored) -> Result<Exported> {
        let assignment = self.assignment(seq)?;
        let excluded = assignment.as_ref().is_some_and(|it| it.state == State::Excluded);
        let confirm = |assignment: Assignment| -> Result<_> {
            Ok(Confirmed {
                patient: self.number_of(assignment.patient)?,
                conditions: assignment.walked.conditions,
                pattern_accepted: assignment.pattern_accepted_by.is_some(),
                used_arms: assignment.used_arms,
            })
        };
        let confirmed = assignment.filter(|it| it.state == State::Confirmed).map(confirm);
        Ok(Exported { seq, record, confirmed: confirmed.transpose()?, excluded })
    }

    fn number_of(&self, patient: i64) -> Result<String> {
        let mut query =
            self.connection.prepare_cached("SELECT number FROM patients WHERE id = ?")?;
        Ok(query.query_row([patient], |row| row.get(0))?)
    }

    /// Oldest first. For one patient, only what is theirs now.
    pub fn decisions_after(
        &self,
        seq: i64,
        patient: Option<i64>,
        limit: u32,
    ) -> Result<Vec<Decision>> {
        match patient {
            None => self.decisions("seq > ? ORDER BY seq LIMIT ?", (seq, limit)),
            Some(patient) => self.decisions(
                // The indexes alone give the order, so only one page's rows are read.
                "seq IN (SELECT seq FROM assignments CROSS JOIN decisions USING (record)
                         WHERE patient = ?3 AND state = 'confirmed' AND +seq > ?1
                     UNION ALL SELECT seq FROM visits CROSS JOIN decisions ON visit = id
                         WHERE patient = ?3 AND +seq > ?1
                     ORDER BY 1 LIMIT ?2) ORDER BY seq",
                (seq, limit, patient),
            ),
        }
    }

    pub fn decision(&self, id: &str) -> Result<Option<Decision>> {
        let record = id.parse().ok().map(WalkId::into_bytes);
        let filter = "record = (SELECT seq FROM records WHERE id = ?1)
            OR visit = (SELECT id FROM visits WHERE form_id = ?2) OR withdrawn = ?2";
        Ok(self.decisions(filter, (record, id))?.pop())
    }

    fn decisions(&self, filter: &str, params: impl Params) -> Result<Vec<Decision>> {
        let sql = format!("SELECT seq, at, record, visit, withdrawn FROM decisions WHERE {filter}");
        // The open query holds one snapshot for all that is read inside it.
        self.rows(&sql, params, |row| {
            let (seq, Millis(at), record, visit, withdrawn) = row.try_into()?;
            let (id, matter) = match (record, visit) {
                (Some(seq), _) => {
                    let record = self.record(seq)?.context("a decision has no record")?;
                    let (id, form) = (record.subject.id(), self.signed_form(FormOf::Walk(seq))?);
                    (
                        id.to_string(),
                        Matter::Record(self.exported(Stored { seq, record })?.into(), form),
                    )
                }
                (_, Some(id)) => {
                    let (visit, form) = self
                        .visit(id)?
                        .zip(self.signed_form(FormOf::Visit(id))?)
                        .context("a decision has no form")?;
                    (visit.form_id, Matter::VisitForm(form, self.number_of(visit.patient)?))
                }
                _ => (Option::unwrap_or_default(withdrawn), Matter::Deleted),
            };
            Ok(Decision { seq, at, id, matter })
        })
    }

    /// Puts a record or a form at the end as it stands now, or else as deleted.
    pub(super) fn tell_again(&self, id: &str) -> Result<()> {
        let record = id.parse().ok().map(WalkId::into_bytes);
        let stands = self.write(
            "REPLACE INTO decisions (record, visit) SELECT seq, NULL FROM records WHERE id = ?
             UNION SELECT NULL, visit FROM forms JOIN visits ON visits.id = visit WHERE form_id = ?",
            (record, id),
        )?;
        if !stands {
            self.write("REPLACE INTO decisions (withdrawn) VALUES (?)", [id])?;
        }
        Ok(())
    }

    /// Before a visit is deleted, so that other systems learn what goes with it.
    pub(super) fn withdraw_visit(&self, visit: i64) -> Result<()> {
        let results = self.results(visit)?.into_iter().map(|(_, record)| record);
        let own = results.filter(|record| record.unit.to_string() == VISITS);
        let form =
            self.signed_form(FormOf::Visit(visit))?.and(self.visit(visit)?).map(|it| it.form_id);
        for id in own.map(|record| record.subject.id().to_string()).chain(form) {
            self.write("REPLACE INTO decisions (withdrawn) VALUES (?)", [id])?;
        }
        Ok(())
    }
}
