//! A year of a large hospital.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use gaitd::assessment::walk_id_at;
use gaitd::hub::care::Conditions;
use gaitd::hub::store::{Details, Signature, Stay, Store};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use uuid::Uuid;

use crate::fleet::{self, PATIENT_HEIGHT_M, PATIENTS_SHARE, UNITS, Walks};

const YEAR: Duration = Duration::from_hours(365 * 24);
const DISCHARGED: usize = 20_000;
/// In each round, every unit sends one walk. Nobody has confirmed those of the latest.
const UNREVIEWED_ROUNDS: usize = 20;
const VISITS: usize = 20;

/// Pages that take more than their path.
pub const QUERIES: [&str; 8] = [
    "/patients?find=okafor",
    "/compare?a=1&b=2",
    "/visits/new?patient=1",
    "/fleet/ward-0/room-0?fortnight=true",
    "/admin/audit?who=physio&patient=1",
    "/admin/audit?who=nobody",
    "/api/v1/decisions?patient=H0",
    "/fhir/Observation?patient:identifier=H0",
];

/// Each room has a patient, whose confirmed walks are a tenth of its unit's. The first has them all.
/// A database that is there already is left as it is. Returns the number of records.
pub fn up_to(state: &Path, records: usize) -> Result<i64> {
    let now = Timestamp::now();
    if !Store::exists(state)? {
        let store = Store::create(state)?;
        store.atomically(|| admit(&store, now))?;
        drop(store);
        let year =
            Year { rounds: records / UNITS, end: now, walks: (0..UNITS).map(Walks::of).collect() };
        year.insert_earlier_rounds(state)?;
        year.decide(&Store::open(state)?)?;
    }
    let store = Store::open(state)?;
    store.atomically(|| {
        (0..UNITS).try_for_each(|it| {
            store.take_health(&fleet::name(it), &fleet::health(), Timestamp::now())
        })
    })?;
    Ok(store.units(now)?.iter().map(|unit| unit.records).sum())
}

fn admit(store: &Store, now: Timestamp) -> Result<()> {
    for index in 0..UNITS + DISCHARGED {
        let (unit, born) = (fleet::name(index % UNITS), jiff::civil::date(1950, 1, 1).into());
        let (number, name) =
            (format!("H{index}"), format!("Patient {:08x}", rand::random::<u32>()));
        let details = Details {
            number,
            name,
            born,
            height_m: Some(PATIENT_HEIGHT_M),
            ward: unit.site.to_string(),
        };
        let id = store.save_patient(None, &details)?;
        if index < UNITS {
            store.take_health(&unit, &fleet::health(), now - YEAR)?;
            store.assign_bed(id, &Stay { unit, bed: String::new(), since: now - YEAR })?;
        } else {
            store.discharge(id, now - YEAR)?;
        }
    }
    let mut fortnight = (0..14 * 144).rev().map(|period| now - Duration::from_mins(10) * period);
    fortnight.try_for_each(|at| store.take_health(&fleet::name(0), &fleet::health(), at))
}

struct Year {
    rounds: usize,
    end: Timestamp,
    walks: Vec<Walks>,
}

fn is_patients(round: usize, unit: usize) -> bool {
    unit == 0 || round.is_multiple_of(PATIENTS_SHARE)
}

fn seq(round: usize, unit: usize) -> i64 {
    (round * UNITS + unit + 1) as i64
}

impl Year {
    fn date(&self, round: usize) -> Timestamp {
        self.end - YEAR.mul_f64(1.0 - round as f64 / self.rounds as f64)
    }

    fn walk(&self, round: usize, unit: usize) -> (Uuid, Vec<u8>) {
        let id = walk_id_at(self.date(round));
        (id, self.walks[unit].payload(id, self.date(round), is_patients(round, unit)))
    }

    /// Straight into the table and with no journal, which takes a tenth of the time.
    fn insert_earlier_rounds(&self, state: &Path) -> Result<()> {
        let database = rusqlite::Connection::open(state.join("hub.db"))?;
        database.execute_batch("PRAGMA journal_mode = OFF; PRAGMA cache_size = -65536; BEGIN")?;
        let mut insert = database.prepare(
            "INSERT INTO records (id, unit, kind, at, uptime_ms, received_at, payload)
             VALUES (?1, ?2, 'walk', ?3, 0, ?3, ?4)",
        )?;
        let rounds = self.rounds - UNREVIEWED_ROUNDS;
        for (round, unit) in (0..rounds).flat_map(|round| (0..UNITS).map(move |it| (round, it))) {
            let (id, payload) = self.walk(round, unit);
            insert.execute((
                id.into_bytes(),
                unit as i64 + 1,
                self.date(round).as_millisecond(),
                payload,
            ))?;
        }
        Ok(database.execute_batch(&format!("UPDATE units SET records = {rounds}; COMMIT"))?)
    }

    fn decide(&self, store: &Store) -> Result<()> {
        let batch = store.batch(self.end)?;
        for (round, unit) in
            (0..self.rounds).flat_map(|round| (0..UNITS).map(move |it| (round, it)))
        {
            let (patient, by) =
                (unit as i64 + 1, || Signature { by: "physio".into(), at: self.date(round) });
            if round + UNREVIEWED_ROUNDS >= self.rounds {
                batch.assessment(&fleet::name(unit), &self.walk(round, unit).1)?;
            } else if unit == 0 && round < VISITS {
                let visit =
                    store.visit(store.start_visit(patient, Conditions::default(), &by())?)?;
                store.accept(seq(round, unit), &visit.unwrap(), false, &by())?;
            } else if is_patients(round, unit) {
                store.confirm(seq(round, unit), patient, &by())?;
                store.audit("physio", "confirmed a walk", Some(patient))?;
            }
        }
        (1..=UNITS as i64).try_for_each(|id| store.review(id, &TimeZone::system(), self.end))?;
        batch.commit()
    }
}
