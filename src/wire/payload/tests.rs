use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_cbor::Value as Peer;
use strum::IntoEnumIterator;

use super::*;
use crate::assessment::{
    Doubt, Label, MAX_STEPS, Measure, NotTimed, Outcome, Reason, TestKind, Trigger,
};
use crate::fuzz::{self, Fuzz};
use crate::wire::samples::{record, signature, timed_test, walk};

/// Reads and writes the payload again with another library, changing it in between.
fn edited(payload: &[u8], path: &[Peer], value: Peer) -> Vec<u8> {
    let mut root: Peer = serde_cbor::from_slice(payload).unwrap();
    let place = path.iter().fold(&mut root, |parent, key| {
        let Peer::Map(map) = parent else { panic!("{key:?} is not in a map") };
        map.entry(key.clone()).or_insert(Peer::Null)
    });
    *place = value;
    serde_cbor::to_vec(&root).unwrap()
}

fn key(name: &str) -> Peer {
    Peer::Text(name.into())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn a_walk_comes_back_exactly(seed: u64, steps in 2..=MAX_STEPS) {
        let record = Record { subject: Subject::Walk(walk(seed, steps).into()), ..record(seed) };
        let payload = record.encode();
        prop_assert!(payload.len() < MAX_BYTES / 2);
        prop_assert_eq!(Record::decode(&payload), Ok(record));
    }

    /// Of the 2,048 bytes, a signature needs the rest.
    #[test]
    fn twelve_steps_fit_with_a_signature(seed: u64) {
        let unit = format!("{0}/{0}", "n".repeat(Name::MAX_LEN)).parse().unwrap();
        let payload = Record { unit, ..record(seed) }.encode();
        let size = with_signature(&payload, &signature(seed)).unwrap().len();
        prop_assert!(size <= 2048, "{size} bytes");
    }

    #[test]
    fn a_signature_comes_out_as_it_went_in_and_out_of_a_cut_payload_too(seed: u64, cut in 1..138usize) {
        let plain = record(seed).encode();
        let signed = with_signature(&plain, &signature(seed)).unwrap();
        prop_assert_eq!(without_signature(&signed), ((&plain).into(), Some(signature(seed))));
        prop_assert_eq!(Record::decode(&signed), Ok(record(seed)));
        let (rest, none) = without_signature(&signed[..signed.len() - cut]);
        prop_assert_eq!((rest.len(), none), (plain.len(), None));
    }

    #[test]
    fn a_cut_payload_is_refused(cut in 0..record(1).encode().len()) {
        let outcome = Record::decode(&record(1).encode()[..cut]);
        prop_assert!(matches!(outcome, Err(Unreadable::Malformed(_))));
    }
}

fn damaged(fuzz: &mut Fuzz, payload: &[u8]) -> Vec<u8> {
    if fuzz.one_in(3) { fuzz.bytes(payload) } else { fuzz.cbor(payload) }
}

fn test_record() -> Record {
    Record { subject: Subject::Test(timed_test(1).into()), ..record(1) }
}

#[test]
fn fuzzed_payloads_are_refused_or_mean_one_thing() {
    let (walk, test) = (record(1).encode(), test_record().encode());
    fuzz::run(400, |fuzz| {
        let clean = fuzz.pick(&[&walk, &test]);
        let payload = damaged(fuzz, clean);
        let redated = dated(&payload, Timestamp::UNIX_EPOCH);
        let Ok(record) = Record::decode(&payload) else { return false };
        assert!(id_of(&payload).is_none_or(|id| id == record.subject.id()));
        if let Ok(redated) = redated {
            assert_eq!(Record::decode(&redated).unwrap().subject, record.subject);
        }
        let (start_s, end_s) = match &record.subject {
            Subject::Walk(walk) => (walk.start_s, walk.end_s),
            Subject::Test(test) => (test.start_s, test.end_s),
        };
        assert!(start_s <= end_s);
        assert_eq!(Record::decode(&record.encode()), Ok(record));
        true
    });
}

#[test]
fn fuzzed_payloads_keep_no_signature() {
    let signed = with_signature(&test_record().encode(), &signature(1)).unwrap();
    fuzz::run(1000, |fuzz| {
        let payload = damaged(fuzz, &signed);
        let (rest, taken) = without_signature(&payload);
        let entries = read_entries(&rest).ok();
        assert!(entries.iter().flatten().all(|(key, _)| key.as_text() != Some("signature")));
        taken.is_some()
    });
}

#[test]
fn impossible_times_are_refused() {
    for (record, path, value) in [
        (test_record(), &["test", "end"][..], 3),
        (test_record(), &["test", "timed", "duration"], -1),
        (test_record(), &["test", "timed", "speed"], i64::MAX),
        (record(1), &["walk", "start"], i64::MIN),
    ] {
        let path: Vec<_> = path.iter().copied().map(key).collect();
        let outcome = Record::decode(&edited(&record.encode(), &path, value.into()));
        assert!(outcome.unwrap_err().to_string().contains("times are impossible"), "{path:?}");
    }
}

#[test]
fn a_signature_that_another_library_wrote_is_taken_out_too() {
    let plain = record(1).encode();
    let as_numbers = Peer::Array(signature(1).to_bytes().into_iter().map(Peer::from).collect());
    for value in [as_numbers, Peer::Bytes(vec![7; 300])] {
        let signed = edited(&plain, &[key("signature")], value);
        assert_eq!(without_signature(&signed).0.len(), plain.len());
    }
}

#[test]
fn a_timed_test_comes_back_exactly_or_waits_for_an_upgrade() {
    let failures = NotTimed::iter().map(|not_timed| Outcome::NotTimed { not_timed });
    for outcome in failures.chain([timed_test(1).outcome]) {
        let subject = Subject::Test(TimedTest { outcome, ..timed_test(1) }.into());
        let record = Record { subject, ..record(1) };
        let unknown = edited(&record.encode(), &[key("test"), key("kind")], 99.into());
        assert_eq!(Record::decode(&unknown), Err(Unreadable::Newer));
        assert_eq!(Record::decode(&record.encode()), Ok(record));
    }
}

#[test]
fn serde_cbor_reads_it() {
    #[derive(Deserialize)]
    struct Outer {
        v: u32,
        id: serde_bytes::ByteBuf,
        site: String,
        walk: Inner,
    }
    #[derive(Deserialize)]
    struct Inner {
        measures: std::collections::BTreeMap<u8, i64>,
    }

    let read: Outer = serde_cbor::from_slice(&record(1).encode()).unwrap();

    assert_eq!((read.v, read.site.as_str()), (1, "ward-3"));
    assert_eq!(read.id.as_slice(), walk(1, 12).id.as_bytes());
    assert_eq!(read.walk.measures[&3] as f64 / 10.0, walk(1, 12).measures[&Measure::Cadence]);
}

/// Hubs store payloads as they came, so this must hold in every later release.
#[test]
fn a_version_1_payload_keeps_its_meaning() {
    let payload = hex::decode(concat!(
        "a9 617601 62696450000000000000000000000000000000ab 6473697465 6177 66646576696365 6164",
        "64626f6f7450000000000000000000000000000000cd 66757074696d65 1903e8",
        "626174 1b000001a3185c5000 656461746564 f4 6477616c6b a8 657374617274 1904b0",
        "63656e64 190ed8 6476696577 6473696465 666576656e7473 81 8203 18e9",
        "657374657073 81 8401 1902ff 190216 190282 686d65617375726573 a1 00 1904ba",
        "687769746868656c64 a1 08 03 66637572766573 a0",
    ).replace(' ', ""))
    .unwrap();

    assert_eq!(
        serde_json::to_value(Record::decode(&payload).unwrap()).unwrap(),
        serde_json::json!({
            "id": "00000000-0000-0000-0000-0000000000ab", "start_s": 1.2, "end_s": 5.0,
            "view": "side", "events": [{"kind": "toe_off", "side": "right", "time_s": 1.433}],
            "steps": [{"side": "right", "end_s": 1.967, "time_s": 0.534, "length_m": 0.642}],
            "measures": {"speed_m_s": 1.21},
            "withheld": {"step_width_m": Reason::NeedsViewAlong.to_string()},
            "site": "w", "device": "d", "at": "2027-01-15T08:00:00Z", "at_uncertain": true,
        })
    );
}

#[test]
fn keys_and_codes_from_a_later_release_are_passed_over() {
    let payload = edited(&record(1).encode(), &[key("walk"), key("later")], Peer::Bool(true));
    let payload = edited(&payload, &[key("walk"), key("measures"), 250.into()], 5.into());
    assert_eq!(Record::decode(&payload), Ok(record(1)));
}

#[test]
fn a_later_version_is_told_from_a_fault_and_can_still_be_dated() {
    let payload = edited(&record(1).encode(), &[key("v")], 2.into());
    let payload = edited(&payload, &[key("walk")], key("another form"));
    assert_eq!(Record::decode(&payload), Err(Unreadable::Newer));
    assert_eq!(id_of(&payload), Some(record(1).subject.id()));

    let redated = dated(&payload, Timestamp::from_second(5).unwrap()).unwrap();
    assert_eq!(
        edited(&redated, &[key("dated")], true.into()),
        edited(&payload, &[key("at")], 5000.into())
    );
}

#[test]
fn more_steps_than_a_walk_can_hold_are_refused() {
    let steps = Peer::Array(vec![Peer::Array(vec![0.into(); 4]); MAX_STEPS + 1]);
    let payload = edited(&record(1).encode(), &[key("walk"), key("steps")], steps);
    assert!(matches!(Record::decode(&payload), Err(Unreadable::Malformed(_))));
}

#[test]
fn the_schema_lists_every_code() {
    let schema = include_str!("../../../docs/assessment.cddl");
    let measures = Measure::iter().map(|m| {
        format!("  ? {} => int, ; {} x {}", m as u8, m.name(), 10u32.pow(m.decimals().into()))
    });
    let reasons = Reason::iter().map(|reason| format!("reason /= {} ; {reason}", reason as u8));
    let lines = measures
        .chain(reasons)
        .chain(Label::iter().map(|label| format!("label /= {} ; {label}", label as u8)))
        .chain(Doubt::iter().map(|why| format!("doubt /= {} ; {why}", why as u8)))
        .chain(TestKind::iter().map(|kind| format!("test-kind /= {} ; {kind}", kind as u8)))
        .chain(Trigger::iter().map(|by| format!("trigger /= {} ; {}", by as u8, by.label())))
        .chain(NotTimed::iter().map(|why| format!("not-timed /= {} ; {why}", why as u8)));
    let missing: Vec<_> = lines.filter(|line| !schema.lines().any(|had| had == line)).collect();
    assert!(missing.is_empty(), "add to docs/assessment.cddl:\n{}", missing.join("\n"));
}
