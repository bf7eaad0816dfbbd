//! A year of a large hospital, written through the hub's own store.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use gaitd::hub::care::Conditions;
use gaitd::hub::store::{Details, Signature, Stay, Store};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use uuid::Uuid;

use crate::fleet::{self, PATIENT_HEIGHT_M, PATIENTS_SHARE, UNITS, Walks};

const YEAR: Duration = Duration::from_hours(365 * 24);
const DISCHARGED: usize = 20_000;
/// In each, every unit sends one walk.
const ROUNDS_TO_A_COMMIT: usize = 20;
/// Of the latest rounds, whose walks nobody has confirmed yet.
const UNREVIEWED_ROUNDS: usize = 20;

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
    let (is_new, store, now) = (!Store::exists(state)?, Store::create(state)?, Timestamp::now());
    if is_new {
        store.atomically(|| admit(&store, now))?;
        walk(&store, records / UNITS, now)?;
        store.atomically(|| {
            (1..=UNITS as i64).try_for_each(|id| store.review(id, &TimeZone::system(), now))
        })?;
    }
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

fn walk(store: &Store, rounds: usize, now: Timestamp) -> Result<()> {
    let units: Vec<_> = (0..UNITS).map(|unit| (fleet::name(unit), Walks::of(unit))).collect();
    // Evenly spread like random ids, but in order, which fills the index much faster.
    let spacing = u128::MAX / (rounds * UNITS + 1) as u128;
    let mut seq = 0;
    for group in Vec::from_iter(0..rounds).chunks(ROUNDS_TO_A_COMMIT) {
        let date = |round: usize| now - YEAR.mul_f64(1.0 - round as f64 / rounds as f64);
        let batch = store.batch(date(group[0]))?;
        for &round in group {
            let by = Signature { by: "physio".into(), at: date(round) };
            for (unit, (name, walks)) in units.iter().enumerate() {
                seq += 1;
                let (patient, is_patients) =
                    (unit as i64 + 1, unit == 0 || round.is_multiple_of(PATIENTS_SHARE));
                let id = Uuid::from_u128(spacing * seq as u128);
                batch.assessment(name, &walks.payload(id, date(round), is_patients))?;
                if unit == 0 && round < 20 {
                    let visit =
                        store.visit(store.start_visit(patient, Conditions::default(), &by)?)?;
                    store.accept(seq, &visit.unwrap(), false, &by)?;
                } else if is_patients && round + UNREVIEWED_ROUNDS < rounds {
                    store.confirm(seq, patient, &by)?;
                    store.audit("physio", "confirmed a walk", Some(patient))?;
                }
            }
        }
        batch.commit()?;
    }
    Ok(())
}
