//! Patients, their beds, and notes about them.

use anyhow::Result;
use jiff::Timestamp;
use jiff::civil::Date;
use rusqlite::{OptionalExtension, Params, Row};

use super::Store;
use crate::db::Millis;
use crate::hub::care::standing::Glance;
use crate::hub::care::{Conditions, refuse};
use crate::wire::UnitName;

/// The `until` of a stay that lasts.
pub(super) const LASTING: i64 = i64::MAX;

/// What a form or a spreadsheet says of a patient.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Details {
    /// The hospital's own.
    pub number: String,
    pub name: String,
    pub born: Option<Date>,
    pub height_m: Option<f64>,
    pub ward: String,
}

#[derive(Clone, Debug)]
pub struct Patient {
    pub id: i64,
    pub details: Details,
    /// How they usually walk.
    pub conditions: Conditions,
    pub stay: Option<Stay>,
    pub discharged_at: Option<Timestamp>,
    /// The start of 1970 unless the baseline has been reset.
    pub baseline_from: Timestamp,
    pub glance: Glance,
    pub(super) revision: i64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Stay {
    pub unit: UnitName,
    /// Empty for all that the unit sees.
    pub bed: String,
    pub since: Timestamp,
}

pub struct Note {
    pub at: Timestamp,
    pub author: String,
    pub text: String,
}

impl Patient {
    pub fn age_years(&self, on: Date) -> Option<u8> {
        let born = self.details.born?;
        let is_before_birthday = (on.month(), on.day()) < (born.month(), born.day());
        (on.year() - born.year() - i16::from(is_before_birthday)).try_into().ok()
    }

    fn read(row: &Row) -> Result<Self> {
        let stay = |unit: String| -> Result<Stay> {
            let unit = unit.parse().map_err(anyhow::Error::msg)?;
            Ok(Stay { unit, bed: row.get("bed")?, since: row.get::<_, Millis>("since")?.0 })
        };
        Ok(Self {
            id: row.get("id")?,
            details: Details {
                number: row.get("number")?,
                name: row.get("name")?,
                born: row.get::<_, Option<String>>("born")?.map(|it| it.parse()).transpose()?,
                height_m: row.get("height_m")?,
                ward: row.get("ward")?,
            },
            conditions: row.get("conditions")?,
            stay: row.get::<_, Option<String>>("unit_name")?.map(stay).transpose()?,
            discharged_at: row.get::<_, Option<Millis>>("discharged_at")?.map(|at| at.0),
            baseline_from: row.get::<_, Millis>("baseline_from")?.0,
            glance: serde_json::from_str(row.get_ref("glance")?.as_str()?)?,
            revision: row.get("revision")?,
        })
    }
}

impl Store {
    pub fn patient(&self, id: i64) -> Result<Option<Patient>> {
        Ok(self.patients("WHERE patients.id = ?", [id])?.pop())
    }

    pub fn patient_numbered(&self, number: &str) -> Result<Option<Patient>> {
        Ok(self.patients("WHERE number = ?", [number])?.pop())
    }

    /// A known hospital number that is this one but for its leading zeros.
    pub fn number_but_for_zeros(&self, number: &str) -> Result<Option<String>> {
        let sql = "SELECT number FROM patients WHERE ltrim(number, '0') = ltrim(?, '0')";
        Ok(self.rows(sql, [number], |row| Ok(row.get(0)?))?.pop())
    }

    /// The hospital number of a patient with this very name and date of birth.
    pub fn number_of_namesake(&self, name: &str, born: Date) -> Result<Option<String>> {
        let sql = "SELECT number FROM patients WHERE name = ? AND born = ?";
        Ok(self.rows(sql, (name, born.to_string()), |row| Ok(row.get(0)?))?.pop())
    }

    /// Those whose name or number holds `text`, discharged or not, by name.
    pub fn find_patients(&self, text: &str, limit: u32) -> Result<Vec<Patient>> {
        let filter = "WHERE patients.id IN (SELECT id FROM patients INDEXED BY patients_by_name
                WHERE lower(name || ' ' || number) GLOB ? ORDER BY name LIMIT ?)
            ORDER BY patients.name";
        // SQLite knows the capitals of ASCII alone.
        let in_either_case = |letter: char| match letter {
            '*' | '?' | '[' => format!("[{letter}]"),
            _ if letter.is_ascii() => letter.to_ascii_lowercase().into(),
            _ => format!("[{letter}{}{}]", letter.to_lowercase(), letter.to_uppercase())
                .to_ascii_lowercase(),
        };
        let pattern: String = text.chars().map(in_either_case).collect();
        self.patients(filter, (format!("*{pattern}*"), limit))
    }

    /// The id, name and number of everyone who is not discharged, by name.
    pub fn current_patients(&self) -> Result<Vec<(i64, String, String)>> {
        let sql = "SELECT id, name, number FROM patients WHERE discharged_at IS NULL ORDER BY name";
        self.rows(sql, [], |row| Ok(row.try_into()?))
    }

    /// Those that have a patient now.
    pub fn wards(&self) -> Result<Vec<String>> {
        let sql = "SELECT DISTINCT ward FROM patients WHERE discharged_at IS NULL AND ward <> ''
            ORDER BY ward";
        self.rows(sql, [], |row| Ok(row.get(0)?))
    }

    fn patients(&self, filter: &str, params: impl Params) -> Result<Vec<Patient>> {
        let sql = format!(
            "SELECT patients.*, units.name AS unit_name, bed, since FROM patients
             LEFT JOIN stays ON patient = patients.id AND until = {LASTING}
             LEFT JOIN units ON units.id = unit {filter}"
        );
        self.rows(&sql, params, Patient::read)
    }

    /// Adds a patient, or changes the one with that `id`. Returns the id.
    pub fn save_patient(&self, id: Option<i64>, details: &Details) -> Result<i64> {
        let Details { number, name, born, height_m, ward } = details;
        self.atomically(|| {
            if let Some(other) = self.patient_numbered(number)?.filter(|it| Some(it.id) != id) {
                refuse!("{} already has the hospital number {number}.", other.details.name);
            }
            let born = born.map(|born| born.to_string());
            let id = self.connection.query_row(
                "INSERT INTO patients (id, number, name, born, height_m, ward, conditions)
                 VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)
                 ON CONFLICT (id) DO UPDATE
                 SET number = ?2, name = ?3, born = ?4, height_m = ?5, ward = ?6 RETURNING id",
                (id, number, name, born, height_m, ward, Conditions::default()),
                |row| row.get(0),
            )?;
            Ok(id)
        })
    }

    /// Also for their walks from `since` on, other than those of visits.
    pub fn set_conditions(&self, id: i64, conditions: Conditions, since: Timestamp) -> Result<()> {
        self.atomically(|| {
            let params = (conditions, id, Millis(since));
            self.write(
                "UPDATE patients SET conditions = ?1, conditions_since = ?3,
                     earlier_conditions = iif(?3 > conditions_since, conditions, earlier_conditions)
                 WHERE id = ?2",
                params,
            )?;
            let changed = "WHERE patient = ?2 AND at >= ?3 AND visit IS NULL AND conditions <> ?1";
            self.write(
                &format!(
                    "REPLACE INTO decisions (record)
                     SELECT record FROM assignments {changed} AND state = 'confirmed'"
                ),
                params,
            )?;
            self.write(&format!("UPDATE assignments SET conditions = ?1 {changed}"), params)?;
            Ok(())
        })
    }

    /// Ends their present stay, unless it is in that very bed.
    pub fn assign_bed(&self, id: i64, stay: &Stay) -> Result<()> {
        let Stay { unit, bed, since } = stay;
        self.atomically(|| {
            let Some(unit_id) = self.unit_id(unit)? else {
                refuse!("No unit named {unit} has reported to this hub. Check its name.");
            };
            let filter = "WHERE patients.id IN (SELECT patient FROM stays
                WHERE unit = ?1 AND until = ?2 AND (bed = ?3 OR bed = '' OR ?3 = ''))";
            let there = self.patients(filter, (unit_id, LASTING, bed))?;
            if let Some(other) = there.iter().find(|other| other.id != id) {
                refuse!(
                    "{} has that bed at {unit}. Move or discharge them first, or give each a bed zone.",
                    other.details.name
                );
            }
            if there.iter().filter_map(|it| it.stay.as_ref()).all(|had| had.bed != *bed) {
                self.leave_bed(id, *since)?;
                self.write(
                    "INSERT INTO stays (patient, unit, bed, since) VALUES (?, ?, ?, ?)",
                    (id, unit_id, bed, Millis(*since)),
                )?;
            }
            self.readmit_patient(id, *since)
        })
    }

    pub fn leave_bed(&self, id: i64, now: Timestamp) -> Result<()> {
        let sql = "UPDATE stays SET until = ? WHERE patient = ? AND until = ?";
        self.write(sql, (Millis(now), id, LASTING)).map(drop)
    }

    pub fn discharge(&self, id: i64, now: Timestamp) -> Result<()> {
        self.atomically(|| {
            self.leave_bed(id, now)?;
            let sql =
                "UPDATE patients SET discharged_at = ? WHERE id = ? AND discharged_at IS NULL";
            self.write(sql, (Millis(now), id)).map(drop)
        })
    }

    /// If they were discharged. A new stay has a new baseline.
    pub fn readmit_patient(&self, id: i64, now: Timestamp) -> Result<()> {
        let sql = "UPDATE patients SET discharged_at = NULL, baseline_from = ?1, due_at = ?1
            WHERE id = ?2 AND discharged_at NOTNULL";
        self.write(sql, (Millis(now), id)).map(drop)
    }

    pub fn reset_baseline(&self, id: i64, from: Timestamp) -> Result<()> {
        let sql = "UPDATE patients SET baseline_from = ? WHERE id = ?";
        self.write(sql, (Millis(from), id)).map(drop)
    }

    /// With all that is known of them, and the records that are theirs. One that was only suggested
    /// becomes nobody's. Call [`Store::scrub`] once the transaction is over.
    pub fn erase_patient(&self, id: i64) -> Result<()> {
        self.atomically(|| {
            self.withdraw_consent(id)?;
            let sql = "SELECT record FROM assignments WHERE patient = ? AND state <> 'suggested'";
            self.erase_records(&self.rows(sql, [id], |row| Ok(row.get(0)?))?)?;
            self.write("DELETE FROM patients WHERE id = ?", [id]).map(drop)
        })
    }

    pub fn add_note(&self, id: i64, Note { at, author, text }: &Note) -> Result<()> {
        let sql = "INSERT INTO notes (patient, at, author, text) VALUES (?, ?, ?, ?)";
        self.write(sql, (id, Millis(*at), author, text)).map(drop)
    }

    /// Newest first.
    pub fn notes(&self, id: i64, limit: u32) -> Result<Vec<Note>> {
        let sql = "SELECT at, author, text FROM notes WHERE patient = ? ORDER BY id DESC LIMIT ?";
        self.rows(sql, (id, limit), |row| {
            Ok(Note { at: row.get::<_, Millis>(0)?.0, author: row.get(1)?, text: row.get(2)? })
        })
    }

    /// Of the units in service.
    pub fn unit_names(&self) -> Result<Vec<String>> {
        let sql =
            "SELECT name FROM units JOIN fleet ON unit = id WHERE retired_at IS NULL ORDER BY name";
        self.rows(sql, [], |row| Ok(row.get(0)?))
    }

    pub(super) fn unit_id(&self, name: &UnitName) -> Result<Option<i64>> {
        let mut query = self.connection.prepare_cached("SELECT id FROM units WHERE name = ?")?;
        Ok(query.query_row([name.to_string()], |row| row.get(0)).optional()?)
    }
}
