use std::io::Write;
use std::process::Stdio;

use gaitd::wire::{Record, Subject};
use serde_json::{Value, json};

use crate::rig::{Hub, Spy};
use crate::samples::{record, timed_test, walk};
use crate::support::http;
use crate::support::mosquitto::Mosquitto;
use crate::support::process::{gaitd, refusal_of};

pub fn test_record(seed: u64) -> Record {
    Record { subject: Subject::Test(timed_test(seed).into()), ..record(seed) }
}

fn lists(record: &Record) -> impl Fn(&Value) -> bool {
    let id = json!(record.subject.id());
    move |receipt| receipt["ids"].as_array().unwrap().contains(&id)
}

fn hub_with(records: &[Record]) -> (Hub, Mosquitto) {
    let broker = Mosquitto::running();
    let (hub, spy) = (Hub::start(&broker), Spy::start(&broker));
    records.iter().for_each(|record| spy.publish("assessment", record.encode()));
    hub.wait_for_records(records.len());
    (hub, broker)
}

fn get(url: &str, token: &str) -> (u16, String) {
    let request = http().get(url).header("Authorization", format!("Bearer {token}"));
    let mut response = request.call().unwrap();
    (response.status().into(), response.body_mut().read_to_string().unwrap())
}

#[test]
fn a_receipted_walk_survives_a_kill_and_bad_payloads_hold_nothing_up() {
    let broker = Mosquitto::running();
    let (mut hub, spy) = (Hub::start(&broker), Spy::start(&broker));
    let mut newer = record(2).encode();
    newer[3] = 9;
    for payload in [b"hello".to_vec(), vec![0x81; 5000], vec![0xa1; 3 << 20], newer] {
        spy.publish("assessment", payload);
    }
    spy.publish("health", "{");
    spy.link.publish("gait/v1/no such/unit/assessment".into(), record(3).encode());
    spy.expect("receipt", lists(&record(2)));
    for _ in 0..2 {
        spy.publish("assessment", record(1).encode());
        assert!(spy.expect("receipt", lists(&record(1)))["time"].is_string());
    }
    assert!(!hub.process.log().contains("lost the broker"));
    hub.restart();

    let mut expected = json!(walk(1, 12));
    let added = json!({"site": "ward-3", "device": "corridor", "at": "2027-01-15T08:00:01Z"});
    expected.as_object_mut().unwrap().extend(added.as_object().unwrap().clone());
    assert_eq!(hub.export(), [expected]);
    hub.process.wait_for_log("serving");
    let (_, metrics) = get(&format!("{}/metrics", hub.origin), &hub.ask("token prometheus"));
    for line in [
        r#"gaitd_set_aside_payloads{sender="ward-3/corridor",cause="newer"} 1"#,
        r#"gaitd_set_aside_payloads{sender="ward-3/corridor",cause="unidentified"} 3"#,
        r#"gaitd_records_total{site="ward-3",device="corridor"} 1"#,
    ] {
        assert!(metrics.lines().any(|had| had == line), "{metrics}");
    }
}

#[test]
fn exports_hold_the_same_numbers_in_each_format() {
    let (hub, _broker) = hub_with(&[record(1), test_record(2)]);
    let cadence = &hub.export()[0]["measures"]["cadence_per_min"];

    let csv = hub.ask("export --format csv");
    let rows: Vec<std::collections::HashMap<String, String>> =
        csv::Reader::from_reader(csv.as_bytes()).deserialize().map(Result::unwrap).collect();
    assert_eq!(rows[0]["cadence_per_min"].parse().ok(), cadence.as_f64());
    assert_eq!(
        [&rows[0]["speed_m_s"], &rows[0]["withheld"]],
        ["", "speed_m_s: the camera has moved"]
    );
    assert_eq!(
        [&rows[1]["kind"], &rows[1]["duration_s"], &rows[1]["stopped_by"]],
        ["tug", "11.234", "sitting down again"]
    );

    let bundle: Value = serde_json::from_str(&hub.ask("export --format fhir")).unwrap();
    let [walk, test] = [0, 1].map(|index| &bundle["entry"][index]["resource"]);
    let mut components = walk["component"].as_array().unwrap().iter();
    let component =
        components.find(|c| c["code"]["coding"][0]["code"] == "cadence_per_min").unwrap();
    assert_eq!(component["valueQuantity"]["value"], *cadence);
    assert_eq!(test["code"]["coding"][0], json!({"system": "http://loinc.org", "code": "89423-8"}));
    assert_eq!(test["valueQuantity"]["value"], 11.234);
}

#[test]
fn a_token_pages_through_every_record_until_it_is_revoked() {
    let (hub, _broker) = hub_with(&[1, 2, 3, 4, 5].map(record));
    let token = hub.ask("token records-system");
    let json = |url: &str| serde_json::from_str::<Value>(&get(url, &token).1).unwrap();

    let (mut after, mut records) = (json!(0), Vec::new());
    for _ in 0..4 {
        let page = json(&format!("{}/api/v1/assessments?limit=2&after={after}", hub.origin));
        records.extend(page["assessments"].as_array().unwrap().clone());
        after = page["after"].clone();
    }
    assert_eq!(records, hub.export());

    let first = json(&format!("{}/fhir/Observation?_count=3", hub.origin));
    let second = json(first["link"][1]["url"].as_str().unwrap());
    assert_eq!(second["entry"][1]["resource"]["id"], records[4]["id"]);
    assert!(second["link"][1].is_null());
    assert_eq!(get(&format!("{}/fhir/Observation?patient=7", hub.origin), &token).0, 400);

    assert_eq!(get(&hub.origin, &token).0, 303, "a token is not for pages");
    hub.ask("revoke records-system");
    assert_eq!(get(&format!("{}/metrics", hub.origin), &token).0, 401);
}

#[test]
fn without_a_broker_it_serves_and_asks_everyone_who_they_are() {
    let mut hub = Hub::without_waiting(&Mosquitto::stopped().url(), "/dev/null");
    hub.process.wait_for_log("nothing listens there; start the broker");
    let url = |path: &str| format!("{}{path}", hub.origin);
    let invitation = hub.ask("invite physio");
    let key = invitation.rsplit('/').next().unwrap();
    for (path, status) in [
        ("/", 303),
        ("/api/v1/assessments", 401),
        ("/fhir/Observation", 401),
        ("/metrics", 401),
        (&format!("/open/{key}"), 404),
        ("/login", 200),
    ] {
        assert_eq!(http().get(url(path)).call().unwrap().status(), status, "{path}");
        assert_eq!(get(&url(path), key).0, status, "{path}");
    }
    assert!(get(&url("/metrics"), &hub.ask("token p")).1.contains("\ngaitd_hub_broker_up 0\n"));

    const PASSWORD: &str = "a long enough password";
    let choose = |password| {
        http().post(&invitation).send_form([("password", password), ("again", password)])
    };
    assert_eq!(["short", PASSWORD, PASSWORD].map(|p| choose(p).unwrap().status()), [400, 303, 404]);
    let sign_in = |origin: &str, name, password| {
        let request = http().post(url("/login")).header("Origin", origin);
        request.send_form([("name", name), ("password", password)]).unwrap().status()
    };
    assert_eq!(sign_in(&hub.origin, "admin", "admin"), 401);
    assert_eq!(sign_in("http://elsewhere.example", "physio", PASSWORD), 403);
    assert_eq!(sign_in(&hub.origin, " Physio", PASSWORD), 303);
    assert_eq!([(); 10].map(|()| sign_in(&hub.origin, "physio", "wrong")), [401; 10]);
    assert_eq!(sign_in(&hub.origin, "physio", PASSWORD), 429);

    assert!(hub.process.terminate().success());
    let told = hub.process.log() + &hub.process.output();
    assert!(!told.contains(PASSWORD) && !told.contains("/invitation/"), "{told}");
}

#[test]
fn what_would_be_unsafe_or_is_mistaken_is_refused_with_the_remedy() {
    let dir = tempfile::tempdir().unwrap();
    for (words, remedy) in [
        ("hub --listen 0.0.0.0:0", "allow_plain_http = true"),
        ("hub --broker mqtt://me:hunter2@broker.invalid", "use mqtts://"),
        ("hub --broker mqtts://me:hunter2@localhost:1", "needs `ca_file`"),
        ("hub --broker me:hunter2@localhost", "looks like mqtts://"),
        ("hub --config nowhere.toml", "nowhere.toml"),
        ("hub export", "holds no hub database"),
    ] {
        let refusal = refusal_of(gaitd().args(words.split(' ')).arg("--state").arg(dir.path()));
        assert!(refusal.contains(remedy) && !refusal.contains("hunter2"), "{refusal}");
    }
}

#[test]
fn decode_reads_payloads_end_to_end_or_a_line_each() {
    let decode = |input: &[u8]| {
        let mut command = gaitd();
        command.arg("decode").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        child.stdin.take().unwrap().write_all(input).unwrap();
        let output = child.wait_with_output().unwrap();
        let lines = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>();
        (output.status.code(), lines.map(Result::unwrap).collect::<Vec<_>>())
    };
    let records = [record(1), test_record(2)];
    let payloads = records.each_ref().map(Record::encode);
    let expected = records.map(|record| json!(record));

    assert_eq!(decode(&payloads.concat()), (Some(0), expected.to_vec()));
    assert_eq!(decode(&payloads.join(&b'\n')), (Some(0), expected.to_vec()));
    assert_eq!(
        decode(payloads.concat().split_last().unwrap().1),
        (Some(1), expected[..1].to_vec())
    );
    assert_eq!(decode(b"not CBOR at all"), (Some(1), vec![]));
    assert_eq!(decode(b""), (Some(0), vec![]));
}
