//! Gait signatures through a real hub: its pages, what it gives out, and the demo.

use gaitd::hub::access::Role;
use gaitd::hub::store::{Consent, Details, Signature};
use gaitd::wire::payload::{by_topic, with_signature};
use jiff::Timestamp;

use crate::patients::admit;
use crate::rig::{Hub, Spy, ask};
use crate::samples;
use crate::support::mosquitto::Mosquitto;
use crate::support::process::{Process, gaitd};

#[test]
fn a_clinician_enrols_with_consent_and_withdrawing_erases() {
    let broker = Mosquitto::running();
    let config = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&config, "[hub]\nsignatures = true").unwrap();
    let mut hub = Hub::without_waiting(&broker.url(), config.path().to_str().unwrap());
    hub.process.wait_for_log("connected to the broker");
    let (spy, store) = (Spy::start(&broker), hub.store());
    let signature = samples::signature(1);
    let send = |count| {
        let mut record = samples::record(count);
        record.stamp.at = Timestamp::now();
        let payload = with_signature(&record.encode(), &signature).unwrap();
        by_topic(&payload).for_each(|(topic, it)| spy.publish(&topic.to_string(), it));
        hub.wait_for_records(count as usize);
        store.records_after(0, 9).unwrap().pop().unwrap().seq
    };
    let id =
        store.save_patient(None, &Details { number: "1".into(), ..Default::default() }).unwrap();
    let nurse = Signature { by: "nurse".into(), at: Timestamp::now() };
    (1..=3).for_each(|count| store.confirm(send(count), id, &nurse).unwrap());
    let cookie = hub.cookie("ada", Role::Administrator);
    let request = |method, path: &str, form| {
        ask(method, &format!("{}{path}", hub.origin), &[("Cookie", &cookie)], form)
    };
    let post = |verb, form| request("POST", &format!("/patients/{id}/{verb}"), form);

    assert!(post("enrol", "").body.contains("has given consent"));
    assert_eq!(post("consent", "evidence=%3Cb%3Eform+12").status, 303);
    assert_eq!(post("enrol", "").status, 303);
    let page = request("GET", &format!("/patients/{id}"), "").body;
    assert!(page.contains("Enrolled.") && page.contains("&lt;b&gt;form 12"));
    let suggested = send(4);
    assert_eq!(store.assignment(suggested).unwrap().unwrap().patient, id);

    let walk_page = format!("/walks/{suggested}");
    let mut given_out = vec![hub.ask("export"), hub.ask("export --format csv"), hub.process.log()];
    for path in ["/api/v1/assessments", "/fhir/Observation", "/metrics", &walk_page] {
        let answer = request("GET", path, "");
        assert_eq!(answer.status, 200, "{path}");
        given_out.push(answer.body);
    }
    let values = serde_json::to_value(&signature).unwrap()["signature"].to_string();
    for text in given_out.iter().map(|text| text.replace(' ', "")) {
        assert!(!text.contains("\"signature") && !text.contains(&values[1..30]), "{text}");
    }

    let is_on_disk = || {
        let files =
            hub.state.path().read_dir().unwrap().flat_map(|it| std::fs::read(it.unwrap().path()));
        let values = &signature.to_bytes()[9..];
        files.into_iter().any(|bytes| bytes.windows(values.len()).any(|it| it == values))
    };
    assert!(is_on_disk());
    assert_eq!(post("withdraw", "").status, 303);
    assert!(!is_on_disk());
    assert!(request("GET", "/admin/audit", "").body.contains("withdrew consent"));
}

#[test]
fn consent_can_be_withdrawn_and_not_given_while_signatures_are_off() {
    let broker = Mosquitto::running();
    let hub = Hub::start(&broker);
    let (store, cookie) = (hub.store(), hub.cookie("physio", Role::Clinician));
    let request = |method, path: &str, form| {
        ask(method, &format!("{}/patients/1{path}", hub.origin), &[("Cookie", &cookie)], form)
    };
    let recorded = Signature { by: "nurse".into(), at: Timestamp::now() };
    let id = admit(&store, "Ann", 1.6);
    store.record_consent(id, &Consent { evidence: "form 12".into(), recorded }).unwrap();

    assert!(request("GET", "", "").body.contains("Withdraw consent"));
    assert_eq!(request("POST", "/withdraw", "").status, 303);
    assert_eq!(request("POST", "/consent", "evidence=form+13").status, 404);
    assert!(store.consent(id).unwrap().is_none());
}

#[test]
fn the_demo_suggests_its_patient_and_leaves_a_stranger_unassigned() {
    let mut demo = Process::start(gaitd().args(["demo", "--signatures", "--walks", "2"]));
    assert!(demo.wait().success());
    let output = demo.output();
    let walks: Vec<_> = output.lines().filter(|line| line.starts_with("walk ")).collect();
    let expected = [
        "walk 1: the hub suggests Corridor patient A (Corridor patient A)",
        "walk 2: the hub suggests nobody (a stranger)",
    ];
    assert_eq!(walks, expected);
}
