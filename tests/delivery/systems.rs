//! What other systems get from the hub: JSON, CSV, FHIR and metrics.

use std::collections::HashMap;

use gaitd::assessment::Side;
use gaitd::assessment::evgs::Item;
use gaitd::hub::care::{Conditions, Scores};
use gaitd::hub::store::{Details, FormOf, Signature};
use gaitd::wire::Record;
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::hub::test_record;
use crate::rig::{Answer, Hub, Spy, ask};
use crate::samples::record;
use crate::support::mosquitto::Mosquitto;

/// A spreadsheet would run it.
const NUMBER: &str = "=1+1";

struct Clinic {
    hub: Hub,
    token: String,
    patient: i64,
    _broker: Mosquitto,
}

impl Clinic {
    /// Each record's `seq` is its place among them, from 1.
    fn with(records: &[Record]) -> Self {
        let broker = Mosquitto::running();
        let (hub, spy) = (Hub::start(&broker), Spy::start(&broker));
        records.iter().for_each(|record| spy.publish("assessment", record.encode()));
        hub.wait_for_records(records.len());
        let details =
            Details { number: NUMBER.into(), name: "Ada Example".into(), ..Details::default() };
        let patient = hub.store().save_patient(None, &details).unwrap();
        let token = format!("Bearer {}", hub.ask("token records-system --role clinician"));
        Self { hub, token, patient, _broker: broker }
    }

    fn get(&self, address: &str) -> Answer {
        let path = address.trim_start_matches(&self.hub.origin);
        ask("GET", &format!("{}{path}", self.hub.origin), &[("authorization", &self.token)], "")
    }

    /// Follows the links from `address`. Returns the Observations, and where to ask next time.
    fn pull(&self, address: &str) -> (Vec<Value>, String) {
        let (mut address, mut found) = (address.to_owned(), Vec::new());
        loop {
            let bundle = self.get(&address).json();
            let Some(entries) = bundle["entry"].as_array() else { return (found, address) };
            found.extend(entries.iter().map(|entry| entry["resource"].clone()));
            address = bundle["link"][1]["url"].as_str().unwrap().into();
        }
    }
}

fn signature() -> Signature {
    Signature { by: "physio".into(), at: Timestamp::now() }
}

fn component<'a>(observation: &'a Value, code: &str) -> Option<&'a Value> {
    observation["component"].as_array()?.iter().find(|it| it["code"]["coding"][0]["code"] == code)
}

#[test]
fn exports_hold_the_same_numbers_in_each_format() {
    let clinic = Clinic::with(&[record(1), test_record(2), record(3)]);
    let (hub, store) = (&clinic.hub, clinic.hub.store());
    [1, 2].into_iter().for_each(|seq| store.confirm(seq, clinic.patient, &signature()).unwrap());
    let lines = hub.export();
    let cadence = &lines[0]["measures"]["cadence_per_min"];
    assert_eq!([&lines[0]["patient"], &lines[2]["patient"]], [&json!(NUMBER), &Value::Null]);

    let csv = hub.ask("export --format csv");
    assert_eq!(clinic.get("/api/v1/assessments?format=csv").body.trim_end(), csv);
    let rows: Vec<HashMap<String, String>> =
        csv::Reader::from_reader(csv.as_bytes()).deserialize().map(Result::unwrap).collect();
    assert_eq!(rows[0]["cadence_per_min"].parse().ok(), cadence.as_f64());
    assert_eq!(
        [&rows[0]["speed_m_s"], &rows[0]["withheld"], &rows[0]["patient"]],
        ["", "speed_m_s: the camera has moved", "'=1+1"]
    );
    assert_eq!(
        [&rows[1]["kind"], &rows[1]["duration_s"], &rows[1]["stopped_by"]],
        ["tug", "11.234", "sitting down again"]
    );

    let bundle: Value = serde_json::from_str(&hub.ask("export --format fhir")).unwrap();
    let [walk, test, unconfirmed] = [0, 1, 2].map(|index| &bundle["entry"][index]["resource"]);
    assert_eq!(component(walk, "cadence_per_min").unwrap()["valueQuantity"]["value"], *cadence);
    assert_eq!(test["code"]["coding"][0], json!({"system": "http://loinc.org", "code": "89423-8"}));
    assert_eq!(test["valueQuantity"]["value"], 11.234);
    assert!(unconfirmed.is_null());
}

#[test]
fn a_token_pages_through_every_record_until_it_is_revoked() {
    let clinic = Clinic::with(&[1, 2, 3, 4, 5].map(record));
    let (mut after, mut records) = (json!(0), Vec::new());
    for _ in 0..4 {
        let page = clinic.get(&format!("/api/v1/assessments?limit=2&after={after}")).json();
        records.extend(page["assessments"].as_array().unwrap().clone());
        after = page["after"].clone();
    }
    assert_eq!(records, clinic.hub.export());
    assert!(clinic.hub.ask("audit").contains("records-system,fetched records 3 to 4"));

    assert_eq!(clinic.get("/api/v1/assessments?site=ward-3").status, 400);
    assert_eq!(
        clinic.get("/fhir/Observation?date=gt2027").json()["resourceType"],
        "OperationOutcome"
    );
    clinic.hub.ask("revoke records-system");
    assert_eq!(clinic.get("/api/v1/assessments").status, 401);
}

#[test]
fn fhir_states_only_what_a_clinician_has_confirmed_and_takes_back_what_is_undone() {
    let clinic = Clinic::with(&[1, 2, 4].map(record));
    let (store, patient, by) = (clinic.hub.store(), clinic.patient, signature());
    let (nothing, next) = clinic.pull("/fhir/Observation?_count=1");
    assert!(nothing.is_empty());

    [1, 2, 3].into_iter().for_each(|seq| store.confirm(seq, patient, &by).unwrap());
    let (first, next) = clinic.pull(&next);
    assert_eq!(first.len(), 3);
    assert_eq!(
        (&first[0]["status"], &first[0]["subject"]["identifier"]["value"]),
        (&json!("final"), &json!(NUMBER))
    );
    assert!(!["pattern", "evgs", "Ada"].iter().any(|word| first[0].to_string().contains(word)));

    let scores = Scores::from_iter([(Side::Left, Item::HeelLift, 2)]);
    store.accept_pattern(1, Some("physio")).unwrap();
    store.sign_form(patient, FormOf::Walk(1), &scores, &by).unwrap();
    store.exclude(2, "a nurse", &by).unwrap();
    store.unassign(3).unwrap();
    let visit = store.start_visit(patient, Conditions::named(["frame"]), &by).unwrap();
    store.sign_form(patient, FormOf::Visit(visit), &scores, &by).unwrap();
    let (changed, next) = clinic.pull(&next);
    let [signed, excluded, undone, form] = &changed[..] else { panic!("{changed:?}") };
    assert_eq!(
        component(signed, "pattern").unwrap()["valueCodeableConcept"]["text"],
        "neuropathic, severe, right side"
    );
    assert_eq!(
        [signed, form]
            .map(|it| component(it, "evgs_left_heel_lift").unwrap()["valueInteger"].as_u64()),
        [Some(2); 2]
    );
    assert_eq!(component(form, "aid").unwrap()["valueString"], "frame");
    for (taken_back, before) in [(excluded, &first[1]), (undone, &first[2])] {
        assert_eq!(
            (&taken_back["id"], &taken_back["status"]),
            (&before["id"], &json!("entered-in-error"))
        );
        assert!(taken_back["subject"].is_null() && taken_back["component"].is_null());
    }
    assert_eq!(
        clinic.pull("/fhir/Observation?patient:identifier=%3D1%2B1").0,
        [signed.clone(), form.clone()]
    );
    assert!(clinic.pull("/fhir/Observation?patient:identifier=other").0.is_empty());
    // Each means something in FHIR, and an empty list would be the wrong answer.
    for query in ["patient:identifier=other,%3D1%2B1", "patient:identifier=", "_count=0"] {
        assert_eq!(clinic.get(&format!("/fhir/Observation?{query}")).status, 400, "{query}");
    }
    for observation in [signed, form] {
        let answer =
            clinic.get(&format!("/fhir/Observation/{}", observation["id"].as_str().unwrap()));
        assert_eq!(answer.json(), *observation);
        assert_eq!(answer.header("content-type"), Some("application/fhir+json; charset=utf-8"));
    }

    let details =
        Details { number: "H-2".into(), ..store.patient(patient).unwrap().unwrap().details };
    store.save_patient(Some(patient), &details).unwrap();
    store.delete_visit(visit).unwrap();
    let last = clinic.pull(&next).0;
    assert_eq!((last.len(), &last[0]["subject"]["identifier"]["value"]), (2, &json!("H-2")));
    assert_eq!((&last[1]["id"], &last[1]["status"]), (&form["id"], &json!("entered-in-error")));
    assert_eq!(
        clinic.get("/api/v1/decisions?patient=h-2").json()["assessments"][0]["pattern_accepted"],
        true
    );
}

#[test]
fn the_alert_rules_use_only_metrics_that_exist() {
    let hub = Hub::without_waiting(&Mosquitto::stopped().url(), "/dev/null");
    let token = format!("Bearer {}", hub.ask("token prometheus --role technician"));
    let metrics =
        ask("GET", &format!("{}/metrics", hub.origin), &[("authorization", &token)], "").body;
    assert!(metrics.contains("\ngaitd_hub_broker_up 0\n"));

    let words = include_str!("../../integrations/alerts.yml")
        .split(|c: char| !c.is_alphanumeric() && c != '_');
    let names: Vec<_> = words.filter(|word| word.starts_with("gaitd_")).collect();
    assert!(names.len() > 8);
    for name in names {
        assert!(metrics.contains(&format!("# TYPE {name} ")), "{name}");
    }
}
