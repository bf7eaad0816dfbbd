//! Reviews of patients, the alerts that they raise, and who comes first on the ward's page.

use anyhow::Result;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use rusqlite::Params;

use super::{Patient, Signature, State, Stay, Store};
use crate::config::Mode;
use crate::db::Millis;
use crate::hub::care::standing::{AlertKind, Call, Glance, Standing, Watch};

/// A patient's trends and baseline rest on their latest walks, up to this many.
pub const MOST_WALKS: u32 = 5000;
/// More suggestions than this are neither counted nor judged until some have been dealt with.
pub const MOST_SUGGESTIONS: u32 = 500;
/// Even without news, since time alone tells that somebody has stopped walking.
const REVIEW_EVERY: SignedDuration = SignedDuration::from_mins(30);
/// As the index `alerts_shown` has it.
const SHOWN: &str = "(ended_at IS NULL OR acknowledged_at IS NULL)";

#[derive(Clone, Debug)]
pub struct Alert {
    pub id: i64,
    pub patient: i64,
    pub kind: AlertKind,
    pub found: String,
    pub raised_at: Timestamp,
    pub ended_at: Option<Timestamp>,
    pub acknowledged: Option<Signature>,
}

/// What was made of a patient's walks, without holding up anyone who writes.
pub struct Review {
    patient: Patient,
    glance: Glance,
    calls: [(AlertKind, Call); 4],
    at: Timestamp,
}

/// A patient's place on the ward's page.
pub struct Listed {
    pub patient: i64,
    pub has_new_alert: bool,
    pub has_suggestions: bool,
}

impl Store {
    /// After a clinician has changed something about the patient.
    pub fn review(&self, patient: i64, zone: &TimeZone, now: Timestamp) -> Result<()> {
        self.atomically(|| self.examine(patient, zone, now)?.map_or(Ok(()), |it| self.keep(&it)))
    }

    /// Those who have waited longest first.
    pub fn due_for_review(&self, now: Timestamp, limit: u32) -> Result<Vec<i64>> {
        let sql = "SELECT id FROM patients WHERE due_at <= ? ORDER BY due_at LIMIT ?";
        self.rows(sql, (Millis(now), limit), |row| Ok(row.get(0)?))
    }

    pub fn examine(&self, id: i64, zone: &TimeZone, now: Timestamp) -> Result<Option<Review>> {
        let Some(patient) = self.patient(id)? else { return Ok(None) };
        let standing = Standing {
            confirmed: &self.walks(id, State::Confirmed, MOST_WALKS)?,
            suggested: &self.walks(id, State::Suggested, MOST_SUGGESTIONS)?,
            baseline_from: patient.baseline_from,
            watch: self.watch(&patient, now)?,
            outage: patient.glance.outage,
            zone,
            now,
        };
        let is_here = patient.discharged_at.is_none();
        let calls = standing.calls().map(|(kind, it)| (kind, if is_here { it } else { Call::End }));
        Ok(Some(Review { glance: standing.glance(), calls, patient, at: now }))
    }

    /// Unless the patient has changed meanwhile.
    pub fn keep(&self, Review { patient, glance, calls, at }: &Review) -> Result<()> {
        let due_at = patient.discharged_at.is_none().then_some(Millis(*at + REVIEW_EVERY));
        let is_fresh = self.write(
            "UPDATE patients SET glance = ?, due_at = ?, revision = revision + 1
             WHERE id = ? AND revision = ?",
            (serde_json::to_string(glance)?, due_at, patient.id, patient.revision),
        )?;
        let holding = "patient = ?1 AND kind = ?2 AND ended_at IS NULL";
        for (kind, call) in calls.iter().filter(|_| is_fresh) {
            let (id, name) = (patient.id, kind.to_string());
            match call {
                Call::Leave => {}
                // Doing the review is all the answer that it asks for.
                Call::End if *kind == AlertKind::Review => {
                    self.write(&format!("DELETE FROM alerts WHERE {holding}"), (id, name))?;
                }
                Call::End => {
                    let sql = format!("UPDATE alerts SET ended_at = ?3 WHERE {holding}");
                    self.write(&sql, (id, name, Millis(*at)))?;
                }
                Call::Raise(found, depth) => {
                    // Whoever acknowledged it has not seen a second change of the same size.
                    let sql = format!(
                        "UPDATE alerts SET ended_at = ?3
                         WHERE {holding} AND acknowledged_at NOTNULL AND ?4 >= depth + 1"
                    );
                    self.write(&sql, (id, &name, Millis(*at), depth))?;
                    let sql = format!(
                        "UPDATE alerts SET found = ?3, depth = iif(acknowledged_at ISNULL, ?4, depth)
                         WHERE {holding}"
                    );
                    if !self.write(&sql, (id, &name, found, depth))? {
                        self.write(
                            "INSERT INTO alerts (patient, kind, found, depth, raised_at) VALUES (?, ?, ?, ?, ?)",
                            (id, name, found, depth, Millis(*at)),
                        )?;
                    }
                }
            }
        }
        Ok(())
    }

    pub fn watch(&self, patient: &Patient, now: Timestamp) -> Result<Watch> {
        let Some(Stay { unit, since, .. }) = &patient.stay else { return Ok(Watch::NoBed) };
        let unit = self.unit(unit, now)?;
        let health = unit.as_ref().and_then(|unit| unit.current_health());
        let info = unit.as_ref().and_then(|unit| unit.info.as_ref());
        Ok(match health.map(|health| &health.sight) {
            _ if patient.details.height_m.is_none() => Watch::Blind("their height is not recorded"),
            None => Watch::Blind("the unit is offline"),
            _ if info.is_some_and(|info| info.calibration.is_none()) => {
                Watch::Blind("the unit has no floor marks")
            }
            _ if health.is_some_and(|health| health.mode == Some(Mode::OnRequest)) => {
                Watch::Blind("the unit measures only on request")
            }
            Some(sight) if sight.camera_moved => Watch::Blind("the camera has been moved"),
            Some(sight) if matches!(&*sight.camera, "live" | "asleep") => Watch::Since(*since),
            Some(_) => Watch::Blind("the camera cannot see"),
        })
    }

    /// The patients of one ward or of all, those who need attention first. It goes by their last
    /// reviews: a look at each one's walks would read a page of the disk for each.
    pub fn ward_order(&self, ward: Option<&str>) -> Result<Vec<Listed>> {
        let sql = format!(
            "SELECT id,
                 (SELECT min(CASE WHEN acknowledged_at NOTNULL THEN 3 WHEN ended_at NOTNULL THEN 2
                         ELSE kind = 'review' END)
                     FROM alerts WHERE patient = patients.id AND {SHOWN}) AS urgency,
                 ifnull(glance ->> 'suggested', 0) > 0
             FROM patients WHERE discharged_at IS NULL AND (?1 IS NULL OR ward = ?1)
             ORDER BY urgency NULLS LAST, name"
        );
        self.rows(&sql, [ward], |row| {
            let has_new_alert = row.get::<_, Option<u8>>(1)?.is_some_and(|urgency| urgency < 3);
            Ok(Listed { patient: row.get(0)?, has_new_alert, has_suggestions: row.get(2)? })
        })
    }

    pub fn alert(&self, id: i64) -> Result<Option<Alert>> {
        Ok(self.alerts("id = ?", [id])?.pop())
    }

    /// Those that hold, and those that nobody has acknowledged.
    pub fn shown_alerts(&self, patient: i64) -> Result<Vec<Alert>> {
        self.alerts(
            &format!("patient = ? AND {SHOWN} ORDER BY acknowledged_at NOTNULL, id"),
            [patient],
        )
    }

    /// The others, newest first.
    pub fn past_alerts(&self, patient: i64, limit: u32) -> Result<Vec<Alert>> {
        self.alerts(
            &format!("patient = ? AND NOT {SHOWN} ORDER BY id DESC LIMIT ?"),
            (patient, limit),
        )
    }

    pub fn unpublished_alerts(&self) -> Result<Vec<Alert>> {
        self.alerts("NOT is_published ORDER BY id", [])
    }

    pub fn mark_published(&self, alert: i64) -> Result<()> {
        self.write("UPDATE alerts SET is_published = 1 WHERE id = ?", [alert]).map(drop)
    }

    /// The first name stays.
    pub fn acknowledge(&self, alert: i64, Signature { by, at }: &Signature) -> Result<()> {
        let sql = "UPDATE alerts SET acknowledged_by = ?, acknowledged_at = ?
            WHERE id = ? AND acknowledged_at IS NULL";
        self.write(sql, (by, Millis(*at), alert)).map(drop)
    }

    fn alerts(&self, filter: &str, params: impl Params) -> Result<Vec<Alert>> {
        self.rows(&format!("SELECT * FROM alerts WHERE {filter}"), params, |row| {
            Ok(Alert {
                id: row.get("id")?,
                patient: row.get("patient")?,
                kind: row.get_ref("kind")?.as_str()?.parse()?,
                found: row.get("found")?,
                raised_at: row.get::<_, Millis>("raised_at")?.0,
                ended_at: row.get::<_, Option<Millis>>("ended_at")?.map(|at| at.0),
                acknowledged: Signature::read(row, "acknowledged_by", "acknowledged_at")?,
            })
        })
    }
}
