use std::io::Write;
use std::process::Stdio;

use gaitd::wire::{Record, Subject};
use serde_json::{Value, json};

use crate::rig::{Hub, Spy, ask};
use crate::samples::{record, timed_test, walk};
use crate::support::mosquitto::Mosquitto;
use crate::support::process::{gaitd, refusal_of};

pub fn test_record(seed: u64) -> Record {
    Record { subject: Subject::Test(timed_test(seed).into()), ..record(seed) }
}

fn lists(record: &Record) -> impl Fn(&Value) -> bool {
    let id = json!(record.subject.id());
    move |receipt| receipt["ids"].as_array().unwrap().contains(&id)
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
    spy.publish("status", "online");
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
    let token = format!("Bearer {}", hub.ask("token prometheus --role technician"));
    let metrics =
        ask("GET", &format!("{}/metrics", hub.origin), &[("authorization", &token)], "").body;
    for line in [
        r#"gaitd_set_aside_payloads{sender="ward-3/corridor",cause="newer"} 1"#,
        r#"gaitd_set_aside_payloads{sender="ward-3/corridor",cause="unidentified"} 3"#,
        r#"gaitd_unit_records{site="ward-3",device="corridor"} 1"#,
    ] {
        assert!(metrics.lines().any(|had| had == line), "{metrics}");
    }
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
        ("hub enrol ward-3/corridor", "run `gaitd hub keys` first"),
        ("hub enrol corridor", "SITE/DEVICE"),
        ("hub revoke nobody", "no person, program or unit"),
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
