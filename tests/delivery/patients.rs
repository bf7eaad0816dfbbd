//! Patients, their beds and their walks, for the tests of the clinicians' side.

use gaitd::assessment::{Measure, WalkId, Walker};
use gaitd::hub::store::{Details, State, Stay, Store};
use gaitd::wire::Subject;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp, ToSpan};

use crate::rig::UNIT;
use crate::samples::walk;

pub fn on(days_ago: i32, hour: i8) -> Timestamp {
    let zone = TimeZone::system();
    let date = zone.to_datetime(Timestamp::now()).date() - days_ago.days();
    zone.to_timestamp(date.into()).unwrap() + SignedDuration::from_hours(hour.into())
}

pub fn walk_from_bed(speed_m_s: f64) -> Subject {
    let mut walk = walk(1, 12);
    walk.id = WalkId::new_v4();
    walk.withheld.clear();
    walk.measures =
        [(Measure::Speed, speed_m_s), (Measure::Cadence, 60.0 + 40.0 * speed_m_s)].into();
    walk.walker = Some(Walker { height_m: 1.58, bed: "4".parse().ok() });
    Subject::Walk(walk.into())
}

pub fn put_to_bed(store: &Store, patient: i64, bed: &str) {
    let stay = Stay { unit: UNIT.parse().unwrap(), bed: bed.into(), since: on(30, 12) };
    store.assign_bed(patient, &stay).unwrap();
}

pub fn admit(store: &Store, name: &str, height_m: f64) -> i64 {
    let details = Details {
        number: name.to_uppercase(),
        name: name.into(),
        height_m: Some(height_m),
        ..Details::default()
    };
    store.save_patient(None, &details).unwrap()
}

pub fn count(store: &Store, patient: i64, state: State) -> usize {
    store.walks(patient, state, 1000).unwrap().len()
}
