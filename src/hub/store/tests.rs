use jiff::Timestamp;
use uuid::Uuid;

use super::*;
use crate::clock::Uptime;
use crate::wire::samples::record;
use crate::wire::{Health, Moment, Sight, Stamp};

const NOW: Timestamp = Timestamp::constant(1_900_000_000, 0);

fn store() -> (Store, tempfile::TempDir) {
    let dir = tempfile::tempdir().unwrap();
    (Store::create(dir.path()).unwrap(), dir)
}

fn commit<T>(store: &Store, write: impl FnOnce(&Batch) -> Result<T>) -> T {
    let batch = store.batch(NOW).unwrap();
    let outcome = write(&batch).unwrap();
    batch.commit().unwrap();
    outcome
}

fn deliver(store: &Store, sender: &str, payload: &[u8]) -> Option<Uuid> {
    commit(store, |batch| batch.assessment(&sender.parse().unwrap(), payload))
}

fn report(store: &Store, boot: u128, boot_started_at: Option<Timestamp>) {
    let sent = Moment { boot: Uuid::from_u128(boot), uptime_ms: Uptime(0) };
    let health = Health { sent, boot_started_at, ..Health::default() };
    store.take_health(&record(0).unit, &health, NOW).unwrap();
}

fn records(store: &Store) -> Vec<Record> {
    store.records_after(0, 100).unwrap().into_iter().map(|stored| stored.record).collect()
}

fn causes(store: &Store) -> Vec<(Cause, i64)> {
    store.set_aside().unwrap().iter().map(|aside| (aside.cause, aside.count)).collect()
}

#[test]
fn a_record_is_stored_once_and_receipted_every_time() {
    let (store, _dir) = store();
    for seed in [1, 2, 1, 1] {
        let receipted = deliver(&store, "ward-3/corridor", &record(seed).encode());
        assert_eq!(receipted, Some(record(seed).subject.id()));
    }
    assert_eq!(records(&store), [record(1), record(2)]);
    report(&store, 1, None);
    assert_eq!(store.units(NOW).unwrap()[0].records, 2);
}

#[test]
fn a_newer_payload_is_kept_whole_and_stored_by_the_release_that_reads_it() {
    let (store, _dir) = store();
    let mut newer = record(1).encode();
    assert_eq!(newer[1..4], *b"av\x01");
    newer[3] = 2;

    assert_eq!(deliver(&store, "ward-3/corridor", &newer), Some(record(1).subject.id()));
    assert_eq!(commit(&store, |batch| batch.readmit(None)), 0);
    assert_eq!((records(&store), causes(&store)), (vec![], vec![(Cause::Newer, 1)]));

    // An upgrade makes the kept bytes readable; here the bytes are changed instead.
    let sql = "UPDATE set_aside SET payload = ? WHERE payload = ?";
    assert_eq!(store.connection.execute(sql, (record(1).encode(), newer)), Ok(1));
    assert_eq!(commit(&store, |batch| batch.readmit(None)), 1);
    assert_eq!((records(&store), causes(&store)), (vec![record(1)], vec![]));
}

#[test]
fn rubbish_is_kept_only_up_to_a_limit() {
    let (store, _dir) = store();
    commit(&store, |batch| {
        (0..1100u32).try_for_each(|n| batch.assessment(&record(0).unit, &n.to_be_bytes()).map(drop))
    });
    assert_eq!(causes(&store), [(Cause::Unidentified, 1000)]);
}

#[test]
fn a_clone_under_a_new_name_neither_doubles_nor_takes_over_walks() {
    let (store, _dir) = store();
    deliver(&store, "ward-3/corridor", &record(1).encode());
    for seed in [1, 2, 3] {
        assert!(deliver(&store, "ward-3/clone", &record(seed).encode()).is_some());
    }
    deliver(&store, "ward-3/corridor", &record(2).encode());
    assert_eq!(commit(&store, |batch| batch.readmit(None)), 0);
    assert_eq!(records(&store), [record(1), record(2)]);
    assert_eq!(causes(&store), [(Cause::OtherUnit, 1)]);

    commit(&store, |batch| batch.readmit("ward-3/clone".parse().ok().as_ref()));
    assert_eq!((records(&store), causes(&store)), ((1..=3).map(record).collect(), vec![]));
}

#[test]
fn walks_from_1970_are_dated_once_their_boot_is() {
    let (store, _dir) = store();
    let undated = |seed, boot| {
        let (boot, at) = (Uuid::from_u128(boot), Timestamp::UNIX_EPOCH);
        let stamp = Stamp { boot, at, at_uncertain: true, ..record(seed).stamp };
        Record { stamp, ..record(seed) }.encode()
    };
    let dates = |store: &Store| -> Vec<_> {
        records(store).iter().map(|r| (r.stamp.at.as_second(), r.stamp.at_uncertain)).collect()
    };
    deliver(&store, "ward-3/corridor", &undated(1, 7));
    deliver(&store, "ward-3/corridor", &undated(2, 8));
    assert_eq!(dates(&store), [(NOW.as_second(), true); 2]);

    report(&store, 7, Timestamp::from_second(1_850_000_000).ok());
    deliver(&store, "ward-3/corridor", &undated(3, 7));

    assert_eq!(
        dates(&store),
        [(1_850_000_001, false), (NOW.as_second(), true), (1_850_000_003, false)]
    );
}

#[test]
fn a_reboot_is_told_from_two_machines_with_one_name() {
    let (store, _dir) = store();
    for (boot, has_twin) in [(1, false), (1, false), (2, false), (2, false), (1, true)] {
        report(&store, boot, None);
        assert_eq!(store.units(NOW).unwrap()[0].has_twin, has_twin);
    }
    let later = &store.units(NOW + std::time::Duration::from_secs(300)).unwrap()[0];
    assert_eq!((later.presence, later.has_twin), (Presence::Quiet, false));
}

#[test]
fn a_unit_that_goes_quiet_is_missed_once_and_welcomed_back_once() -> Result<()> {
    let (store, _dir) = store();
    let (unit, after) = (record(0).unit, |seconds| NOW + Duration::from_secs(seconds));
    store.expect(&"ward-3/never-heard".parse().unwrap(), "its name", after(9999), NOW)?;
    report(&store, 1, None);

    assert_eq!(store.roll_call(after(90))?, [vec![], vec![]]);
    assert_eq!(store.roll_call(after(110))?, [vec![unit.clone()], vec![]]);
    assert_eq!(store.roll_call(after(170))?, [vec![], vec![]]);
    store.take_health(&unit, &Health::default(), after(200))?;
    assert_eq!(store.roll_call(after(230))?, [vec![], vec![unit.clone()]]);

    assert!(store.retire(&unit, after(240))?);
    assert_eq!(store.roll_call(after(999))?, [vec![], vec![]]);
    Ok(())
}

#[test]
fn a_units_history_keeps_the_worst_of_each_period_and_stays_bounded() -> Result<()> {
    let (store, _dir) = store();
    let (name, hour) = (record(0).unit, Timestamp::constant(1_800_000_000, 0));
    let tell = |seconds, camera: &str, frames_per_s, temperature_c| {
        let sight = Sight { camera: camera.into(), frames_per_s, ..Sight::default() };
        let health = Health { sight, temperature_c, ..Health::default() };
        store.take_health(&name, &health, hour + Duration::from_secs(seconds))
    };
    tell(0, "asleep", 0.0, None)?;
    tell(30, "live", 30.0, Some(70.0))?;
    tell(60, "live", 12.0, Some(60.0))?;
    tell(90, "unplugged", 0.0, None)?;
    let unit = store.unit(&name, NOW)?.unwrap();
    let worst = history::Sample {
        at: hour,
        frames_per_s: 12.0,
        temperature_c: Some(70.0),
        outbox_depth: 0,
    };
    assert_eq!(store.samples(&unit, hour)?, [worst]);
    let events: Vec<_> = store.events(&unit)?.into_iter().map(|event| event.what).collect();
    assert_eq!(events, ["Camera unplugged", "Connected"]);

    store.atomically(|| {
        (1..=400).try_for_each(|hours| {
            tell(hours * 3600, ["live", "dark"][hours as usize % 2], 30.0, None)
        })
    })?;
    assert_eq!((store.samples(&unit, hour)?.len(), store.events(&unit)?.len()), (14 * 24 + 1, 100));
    Ok(())
}

#[test]
fn a_patient_is_found_in_either_case_of_any_alphabet() -> Result<()> {
    let (store, _dir) = store();
    for (number, name) in [("H1", "Émile Şahin"), ("H2", "Иван Петров"), ("H[3]*", "Ada Weiß")]
    {
        store.save_patient(
            None,
            &Details { number: number.into(), name: name.into(), ..Details::default() },
        )?;
    }
    for (text, number) in [
        ("éMILE şa", "H1"),
        ("петров", "H2"),
        ("ПЕТРОВ", "H2"),
        ("WEIß", "H[3]*"),
        ("h[3]", "H[3]*"),
        ("*", "H[3]*"),
    ] {
        let found: Vec<_> =
            store.find_patients(text, 9)?.into_iter().map(|it| it.details.number).collect();
        assert_eq!(found, [number], "{text}");
    }
    Ok(())
}
