//! The rules for suggestions, visits, erasure and alerts, without a browser.

use std::ops::RangeInclusive;

use gaitd::assessment::Finding;
use gaitd::calibration::Bed;
use gaitd::clock::{Clock, System};
use gaitd::gait::{self, Camera, Setting};
use gaitd::hub::access::Role;
use gaitd::hub::care::{Conditions, Scores};
use gaitd::hub::store::{Attempt, FormOf, Signature, State, Store};
use gaitd::sim::{Body, Gait, Person, Scene, Viewpoint};
use gaitd::wire::{Record, Stamp, Subject};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use rusqlite::Connection;

use crate::patients::{admit, count, on, put_to_bed, walk_from_bed};
use crate::rig::{Hub, Spy, UNIT, ask};
use crate::samples::{record, walk};
use crate::support::mosquitto::Mosquitto;
use crate::support::wait_until;

#[test]
fn of_those_who_pass_a_bed_only_its_patient_and_their_lookalike_are_suggested() {
    let dir = tempfile::tempdir().unwrap();
    let store = Store::create(dir.path()).unwrap();
    // Bed 4 is at one end of what the camera sees, and the door at the other.
    let pass = |height_m: f64, speed_m_s: f64, heading_deg: f64, at: Timestamp| {
        let body = Body::new(height_m, 1.0);
        let person = Person { gait: Gait::normal(&body, speed_m_s), body, ..Person::adult(1) };
        let scene = Scene::pass(person, Viewpoint::Side, heading_deg, 1);
        let mut file = scene.camera_file();
        let floor_m = vec![[-5.0, -1.0], [-1.0, -1.0], [-1.0, 1.0], [-5.0, 1.0]];
        file.beds.push(Bed { name: "4".parse().unwrap(), floor_m });
        let setting = Setting {
            image_size: scene.camera.image_size,
            camera: Camera::from_marks(&file).ok(),
            camera_moved: false,
            height_m: None,
            traces: false,
        };
        let poses: Vec<_> =
            scene.frame_times().filter_map(|at| scene.bare_pose(&scene.actors[0], at)).collect();
        let Some(Finding::Walk(walk)) = gait::findings(&poses, &setting).pop() else {
            panic!("no walk")
        };
        let record = Record {
            subject: Subject::Walk(walk),
            stamp: Stamp { at, ..record(0).stamp },
            ..record(0)
        };
        let batch = store.batch(System.wall()).unwrap();
        batch.assessment(&record.unit, &record.encode()).unwrap();
        batch.commit().unwrap();
        let seq = store.records_before(i64::MAX, None, 1).unwrap()[0].seq;
        store.assignment(seq).unwrap().map(|it| (it.patient, it.state))
    };
    assert_eq!(pass(1.62, 0.7, 0.0, on(2, 9)), None, "the bed is empty");
    let [patient, neighbour] = [("Ann", 1.62), ("Bob", 1.80)].map(|it| admit(&store, it.0, it.1));
    put_to_bed(&store, patient, "4");
    put_to_bed(&store, neighbour, "5");

    let suggested = Some((patient, State::Suggested));
    for (who, height_m, speed_m_s, heading_deg, at, expected) in [
        ("the patient", 1.62, 0.7, 0.0, on(1, 9), suggested),
        ("a tall nurse who leaves the bed", 1.80, 1.4, 0.0, on(1, 10), None),
        ("a child who visits", 1.30, 1.1, 0.0, on(1, 11), None),
        ("a visitor from the door", 1.62, 1.2, 180.0, on(1, 12), None),
        ("whoever had the bed before", 1.62, 0.7, 0.0, on(31, 9), None),
        ("a nurse of the patient's height", 1.62, 1.4, 0.0, on(1, 13), suggested),
    ] {
        assert_eq!(pass(height_m, speed_m_s, heading_deg, at), expected, "{who}");
    }
    assert_eq!(count(&store, patient, State::Confirmed), 0);
}

#[test]
fn an_erased_patient_leaves_nothing_on_the_disk_and_a_stale_form_confirms_nothing() {
    let broker = Mosquitto::running();
    let (hub, signature) =
        (Hub::start(&broker), Signature { by: "physio".into(), at: System.wall() });
    let (store, cookie) = (hub.store(), hub.cookie("chief", Role::Administrator));
    let post = |path: &str, form: &str| {
        ask("POST", &format!("{}{path}", hub.origin), &[("cookie", &cookie)], form)
    };
    let batch = store.batch(System.wall()).unwrap();
    batch.assessment(&record(1).unit, &record(1).encode()).unwrap();
    batch.commit().unwrap();
    let [gone, other] = ["Quillfeather", "Other"].map(|name| admit(&store, name, 1.7));
    store.confirm(1, gone, &signature).unwrap();

    assert_eq!(post("/review", &format!("shown=1:{other}&yes=1")).status, 303);
    assert_eq!(post("/walks/1", &format!("do=confirm&patient={other}")).status, 400);
    assert_eq!(store.assignment(1).unwrap().unwrap().patient, gone);

    assert_eq!(post("/patients/1/notes", "text=Quillfeather+fell").status, 303);
    assert_eq!(post("/admin/patients/1/erase", "number=OTHER").status, 400);
    assert_eq!(post("/admin/patients/1/erase", "number=QUILLFEATHER").status, 303);
    assert!(store.record(1).unwrap().is_none() && store.patient(other).unwrap().is_some());
    for file in ["hub.db", "hub.db-wal"] {
        let bytes = std::fs::read(hub.state.path().join(file)).unwrap_or_default();
        assert!(!String::from_utf8_lossy(&bytes).to_lowercase().contains("quillfeather"), "{file}");
    }
}

#[test]
fn a_walk_keeps_the_conditions_of_its_day_and_belongs_to_one_visit_and_its_form() {
    let dir = tempfile::tempdir().unwrap();
    let store = Store::create(dir.path()).unwrap();
    let by = Signature { by: "physio".into(), at: on(1, 9) };
    let batch = store.batch(System.wall()).unwrap();
    for (at, at_uncertain) in [(on(5, 9), false), (on(1, 10), false), (on(1, 11), true)] {
        let stamp = Stamp { at, at_uncertain, ..record(0).stamp };
        let record = Record { subject: walk_from_bed(0.8), stamp, ..record(0) };
        batch.assessment(&record.unit, &record.encode()).unwrap();
    }
    batch.commit().unwrap();
    let [ann, bob] = ["Ann", "Bob"].map(|name| admit(&store, name, 1.6));
    let [frame, stick] = ["frame", "stick"].map(|aid| Conditions::named([aid]));
    store.set_conditions(ann, frame, on(9, 0)).unwrap();
    store.set_conditions(ann, stick, on(3, 0)).unwrap();
    [1, 3].into_iter().for_each(|seq| store.confirm(seq, ann, &by).unwrap());
    let [dated] = store.walks(ann, State::Confirmed, 9).unwrap().try_into().unwrap();
    assert_eq!((dated.at, dated.conditions), (on(5, 9), frame));

    let visits = [(ann, 40), (bob, 1)].map(|(patient, seconds_before)| {
        let visit = store.start_visit(patient, stick, &by).unwrap();
        let go_at = on(1, 10) - SignedDuration::from_secs(seconds_before);
        let until = go_at + SignedDuration::from_secs(90);
        store
            .add_attempt(visit, &Attempt { unit: UNIT.parse().unwrap(), go_at, until, test: None })
            .unwrap();
        store.visit(visit).unwrap().unwrap()
    });
    let offered = |id| store.arrivals(&store.attempts(id).unwrap()[0]).unwrap().len();
    assert_eq!(visits.each_ref().map(|visit| offered(visit.id)), [0, 1]);

    let (visit, scores) = (&visits[1], Scores::from(&walk(1, 12).evgs));
    store.accept(2, visit, false, &by).unwrap();
    store.sign_form(bob, FormOf::Visit(visit.id), &scores, &by).unwrap();
    assert!(store.unassign(2).unwrap_err().to_string().contains("signed EVGS form"));
    store.exclude(2, "tripped", &by).unwrap();
    assert_eq!(store.signed_form(FormOf::Visit(visit.id)).unwrap().unwrap().found, scores);
    store.delete_visit(visit.id).unwrap();
    assert!(
        store.assignment(2).unwrap().is_none() && store.signed_forms(bob, 9).unwrap().is_empty()
    );
}

/// Three a day, from bed 4.
fn store_walks(store: &Store, days_ago: RangeInclusive<i32>, speed_m_s: f64) {
    let batch = store.batch(System.wall()).unwrap();
    for at in days_ago.flat_map(|day| [9, 12, 15].map(|hour| on(day, hour))) {
        let stamp = Stamp { at, ..record(0).stamp };
        let record = Record { subject: walk_from_bed(speed_m_s), stamp, ..record(0) };
        batch.assessment(&record.unit, &record.encode()).unwrap();
    }
    batch.commit().unwrap();
}

#[test]
fn an_acknowledged_alert_is_raised_anew_by_a_second_fall_and_not_by_a_wobble() {
    let dir = tempfile::tempdir().unwrap();
    let store = Store::create(dir.path()).unwrap();
    let by = Signature { by: "physio".into(), at: System.wall() };
    let patient = admit(&store, "Ann", 1.6);
    let after = |days_ago, speed_m_s| {
        store_walks(&store, days_ago, speed_m_s);
        for stored in store.records_after(0, 999).unwrap() {
            store.confirm(stored.seq, patient, &by).unwrap();
        }
        store.review(patient, &TimeZone::system(), by.at).unwrap();
        let shown = store.shown_alerts(patient).unwrap();
        Vec::from_iter(shown.iter().map(|it| (it.id, it.acknowledged.is_some())))
    };
    assert_eq!(after(13..=22, 1.0), []);
    assert_eq!(after(10..=12, 0.85), [(1, false)]);
    assert_eq!(after(7..=9, 0.74), [(1, false)]);
    store.acknowledge(1, &by).unwrap();
    assert_eq!(after(4..=6, 0.68), [(1, true)]);
    assert_eq!(after(1..=3, 0.62), [(2, false)]);
}

#[test]
fn an_alert_that_the_broker_drops_is_sent_again_until_it_is_passed_on() {
    let rules = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&rules, "topic readwrite #\ntopic deny gait/v1/+/+/alert").unwrap();
    let settings = format!("allow_anonymous true\nacl_file {}", rules.path().display());
    let mut broker = Mosquitto::configured(&settings);
    broker.start();
    let (mut hub, spy) = (Hub::start(&broker), Spy::start(&broker));
    let database = Connection::open(hub.state.path().join("hub.db")).unwrap();
    let sent = || -> i64 {
        let sql = "SELECT count(*) FROM announcements WHERE sent_at > 0";
        database.query_row(sql, [], |row| row.get(0)).unwrap()
    };
    let patient = admit(&hub.store(), "Ann", 1.6);
    let raise = "INSERT INTO alerts (patient, kind, found, raised_at, ended_at) VALUES (?, 'slower', '', 0, 0)";
    database.execute(raise, [patient]).unwrap();
    spy.publish("assessment", record(1).encode());
    wait_until("the alert to be sent", || sent() == 1);
    hub.process.kill();
    assert!(!spy.topics().contains(&"visits/alert".into()));

    std::fs::write(&rules, "topic readwrite #").unwrap();
    broker.reload();
    hub.restart();

    spy.expect("alert", |alert| alert["kind"] == "slower");
    wait_until("the alert to come back", || sent() == 0);
}

#[test]
fn walks_from_before_a_restore_come_unticked_since_the_bed_may_have_changed_hands() {
    let broker = Mosquitto::running();
    let mut hub = Hub::start(&broker);
    let ticked = |hub: &Hub| {
        let cookie = hub.cookie("physio", Role::Clinician);
        let page = ask("GET", &format!("{}/review", hub.origin), &[("cookie", &cookie)], "").body;
        [" checked>", "still their bed?"].map(|text| page.matches(text).count())
    };
    hub.store().take_status(&record(0).unit, true, System.wall()).unwrap();
    put_to_bed(&hub.store(), admit(&hub.store(), "Ann", 1.6), "4");
    let backup = hub.state.path().join("backup.db");
    hub.store().back_up(&backup).unwrap();
    store_walks(&hub.store(), 1..=1, 0.8);
    assert_eq!(ticked(&hub), [3, 0]);

    hub.process.kill();
    Store::restore(&backup, hub.state.path(), System.wall()).unwrap();
    hub.restart();
    hub.process.wait_for_log("serving");
    store_walks(&hub.store(), 1..=1, 0.8);

    assert_eq!(ticked(&hub), [0, 3]);
}
