//! What is deleted, what that leaves on the disk, and what a restore brings back.

use std::time::Duration;

use jiff::Timestamp;

use super::*;
use crate::hub::access::{KeyKind, Role};
use crate::wire::samples::record;

const DAY: Duration = Duration::from_hours(24);

fn deliver(store: &Store, seeds: impl IntoIterator<Item = u64>, at: Timestamp) -> Result<()> {
    let batch = store.batch(at)?;
    for record in seeds.into_iter().map(record) {
        batch.assessment(&record.unit, &record.encode())?;
    }
    batch.commit()
}

fn seqs(store: &Store) -> Result<Vec<i64>> {
    store.rows("SELECT seq FROM records", [], |row| Ok(row.get(0)?)).map(|mut seqs: Vec<_>| {
        seqs.sort();
        seqs
    })
}

fn admit(store: &Store, index: u64) -> Result<i64> {
    // In no order, so that the indexes' pages are split and merged.
    let tag = index.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 24;
    let (number, name) = (format!("NUMBER{tag:010x}"), format!("NAME{tag:010x}"));
    store.save_patient(None, &Details { number, name, ..Details::default() })
}

fn by() -> Signature {
    Signature { by: "physio".into(), at: Timestamp::now() }
}

#[test]
fn only_walks_that_are_nobodys_are_deleted_and_only_once_a_time_is_chosen() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let (store, now) = (Store::create(dir.path())?, Timestamp::now());
    deliver(&store, 1..=450, now - DAY * 40)?;
    deliver(&store, [451], now - DAY * 29)?;
    let batch = store.batch(now - DAY * 40)?;
    batch.assessment(&"ward-3/clone".parse().unwrap(), &record(999).encode())?;
    batch.commit()?;
    let patient = admit(&store, 1)?;
    [1, 2, 3].into_iter().try_for_each(|seq| store.confirm(seq, patient, &by()))?;
    store.exclude(2, "stumbled", &by())?;
    assignments::suggest(&store.connection, 4, &record(4).subject, patient, "from bed 1")?;
    store.delete_unclaimed(now)?;
    assert_eq!((seqs(&store)?.len(), store.set_aside()?.len()), (451, 1));

    store.set_retention(Retention::Days(30))?;
    store.delete_unclaimed(now)?;
    store.unassign(3)?;
    deliver(&store, [5], now)?;
    store.delete_unclaimed(now)?;
    assert_eq!(seqs(&store)?, [1, 2, 3, 451]);
    assert!(store.set_aside()?.is_empty());

    store.delete_unclaimed(now + DAY * 31)?;
    assert_eq!(seqs(&store)?, [1, 2]);
    Ok(())
}

#[test]
fn an_erased_patient_leaves_no_trace_in_a_small_database_or_a_large_one() -> Result<()> {
    [u64::MAX, 0].into_iter().try_for_each(erase_most_patients)
}

fn erase_most_patients(largest_rebuilt_bytes: u64) -> Result<()> {
    let dir = tempfile::tempdir()?;
    let store = Store::create(dir.path())?;
    deliver(&store, 1..=60, Timestamp::now())?;
    let mut traces = Vec::new();
    store.atomically(|| {
        for index in 1..=1500 {
            let id = admit(&store, index)?;
            let Details { name, number, .. } = store.patient(id)?.unwrap().details;
            let text = format!("NOTE{}", &name[4..]);
            store.add_note(
                id,
                &Note {
                    at: Timestamp::now(),
                    author: "physio".into(),
                    text: text.repeat(1 + index as usize % 9),
                },
            )?;
            traces.push([name, number, text]);
            if index <= 60 {
                store.confirm(id, id, &by())?;
            }
        }
        Ok(())
    })?;
    let is_erased = |id: usize| !id.is_multiple_of(4);

    store.atomically(|| {
        (1..=1500).filter(|&id| is_erased(id)).try_for_each(|id| store.erase_patient(id as i64))
    })?;
    store.scrub_rebuilding(largest_rebuilt_bytes)?;

    let files = dir.path().read_dir()?.map(|file| std::fs::read(file?.path()));
    let disk = files.collect::<Result<Vec<_>, _>>()?.concat();
    let starts = disk.windows(16).filter(|it| it[0] == b'N').flat_map(|it| [&it[..14], it]);
    let on_disk: std::collections::HashSet<_> = starts.collect();
    for (index, words) in traces.iter().enumerate() {
        for word in words {
            assert_eq!(on_disk.contains(word.as_bytes()), !is_erased(index + 1), "{word}");
        }
    }
    let ends: Vec<_> = (1..=60).map(|seed| record(seed).encode()[300..316].to_vec()).collect();
    let kept = |end: &[u8]| disk.windows(16).any(|it| it[0] == end[0] && it == end);
    assert_eq!(
        [0, 1, 2, 3, 58, 59].map(|index| kept(&ends[index])),
        [false, false, false, true, false, true]
    );
    deliver(&store, [1], Timestamp::now())?;
    assert_eq!(seqs(&store)?.len(), 15);
    assert!(store.assignment(4)?.is_some() && store.notes(4, 9)?.len() == 1);
    Ok(())
}

#[test]
fn a_large_database_is_rid_of_every_stray_copy_by_night() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let store = Store::create(dir.path())?;
    // Without secure deletion, the row stays in its page as a stray copy would.
    let leave_stray = || {
        store.connection.execute_batch(
            "PRAGMA secure_delete = OFF; INSERT INTO unit_events VALUES (9, 1, 0, 'STRAY' || 'COPY');
             DELETE FROM unit_events; PRAGMA secure_delete = ON",
        )
    };
    let has_stray_after = |local: &str| {
        store.rebuild_by_night(local.parse()?)?;
        store.scrub_rebuilding(0)?;
        let files = dir.path().read_dir()?.map(|file| std::fs::read(file?.path()));
        let disk = files.collect::<Result<Vec<_>, _>>()?.concat();
        anyhow::Ok(disk.windows(9).any(|it| it == b"STRAYCOPY"))
    };
    deliver(&store, 1..=2, Timestamp::now())?;
    leave_stray()?;
    assert!(has_stray_after("2027-01-04T03:00")?, "nothing has been erased");

    store.erase_patient(admit(&store, 1)?)?;
    assert!(has_stray_after("2027-01-04T14:00")? && has_stray_after("2027-01-05T02:59")?);
    assert!(!has_stray_after("2027-01-05T03:00")?);

    leave_stray()?;
    store.erase_records(&[1])?;
    assert!(has_stray_after("2027-01-09T03:00")? && !has_stray_after("2027-01-10T03:00")?);
    assert_eq!(seqs(&store)?, [2]);
    Ok(())
}

#[test]
fn the_database_that_a_restore_replaced_is_deleted_in_time() -> Result<()> {
    let (dir, now) = (tempfile::tempdir()?, Timestamp::now());
    let backup = dir.path().join("backup.db");
    Store::create(dir.path())?.back_up(&backup)?;
    let replaced = Store::restore(&backup, dir.path(), now)?.replaced.unwrap();
    for (days, is_kept) in [(REPLACED_KEPT_DAYS - 1, true), (REPLACED_KEPT_DAYS + 1, false)] {
        Store::delete_replaced(dir.path(), now + DAY * days)?;
        assert_eq!((replaced.exists(), backup.exists()), (is_kept, true));
    }
    Ok(())
}

#[test]
fn a_restore_brings_back_neither_an_erased_patient_nor_a_revoked_account() -> Result<()> {
    let (dir, now) = (tempfile::tempdir()?, Timestamp::now());
    let (state, backup) = (dir.path().join("state"), dir.path().join("backup.db"));
    let store = Store::create(&state)?;
    deliver(&store, [1, 2], now)?;
    let [erased, kept] = [admit(&store, 1)?, admit(&store, 2)?];
    store.confirm(1, erased, &by())?;
    store.set_role("leaver", Role::Clinician)?;
    let token = store.issue(KeyKind::Token, "leaver", now)?;
    store.back_up(&backup)?;
    store.erase_patient(erased)?;
    store.revoke("leaver")?;
    let later = admit(&store, 3)?;
    store.audit("physio", "saw the patient", Some(later))?;
    drop(store);

    assert!(Store::restore(&backup, &state, now)?.not_carried_over.is_none());

    let store = Store::open(&state)?;
    assert_eq!(
        [erased, kept, later].map(|id| store.patient(id).unwrap().is_some()),
        [false, true, false]
    );
    assert_eq!((seqs(&store)?, store.holder(KeyKind::Token, &token, now)?), (vec![2], None));
    assert_eq!(store.audit_before(i64::MAX, None, Some(later), 9)?.len(), 1);
    assert!(admit(&store, 4)? > later);

    // A hub that has started on a new disk has no say.
    let new = dir.path().join("new");
    drop(Store::create(&new)?);
    assert!(Store::restore(&backup, &new, now)?.not_carried_over.is_some());
    assert_eq!(Store::open(&new)?.role("leaver")?, Some(Role::Clinician));
    Ok(())
}

#[test]
fn other_systems_learn_which_decisions_a_restore_has_lost() -> Result<()> {
    let (dir, now) = (tempfile::tempdir()?, Timestamp::now());
    let (state, backup) = (dir.path().join("state"), dir.path().join("backup.db"));
    let store = Store::create(&state)?;
    deliver(&store, 1..=3, now)?;
    let patient = admit(&store, 1)?;
    [1, 2].into_iter().try_for_each(|seq| store.confirm(seq, patient, &by()))?;
    store.back_up(&backup)?;
    deliver(&store, [4], now)?;
    store.unassign(2)?;
    [3, 4].into_iter().try_for_each(|seq| store.confirm(seq, patient, &by()))?;
    let place = store.decisions_after(0, None, 9)?.pop().unwrap().seq;
    drop(store);

    Store::restore(&backup, &state, now)?;

    let (store, id) = (Store::open(&state)?, |seed| record(seed).subject.id().to_string());
    let stands = crate::hub::fhir::stands;
    let news = store.decisions_after(place, None, 9)?;
    let news: Vec<_> = news.iter().map(|it| (it.id.clone(), stands(it))).collect();
    assert_eq!(news, [(id(2), true), (id(3), false), (id(4), false)]);

    deliver(&store, [4], now)?;
    store.confirm(*seqs(&store)?.last().unwrap(), patient, &by())?;
    let news = store.decisions_after(place, None, 9)?;
    assert_eq!(Vec::from_iter(news.iter().filter(|it| it.id == id(4)).map(stands)), [true]);
    Ok(())
}

#[test]
fn a_form_that_a_restore_lost_stands_once_it_is_signed_again() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let (state, backup) = (dir.path().join("state"), dir.path().join("backup.db"));
    let store = Store::create(&state)?;
    let patient = admit(&store, 1)?;
    let visit = store.start_visit(patient, Default::default(), &by())?;
    let sign =
        |store: &Store| store.sign_form(patient, FormOf::Visit(visit), &Default::default(), &by());
    store.back_up(&backup)?;
    sign(&store)?;
    let id = store.visit(visit)?.unwrap().form_id;
    drop(store);

    Store::restore(&backup, &state, Timestamp::now())?;

    let store = Store::open(&state)?;
    assert!(matches!(store.decision(&id)?.unwrap().matter, Matter::Deleted));
    sign(&store)?;
    assert!(matches!(store.decision(&id)?.unwrap().matter, Matter::VisitForm(..)));
    assert_eq!(store.decisions_after(0, None, 9)?.len(), 1);
    Ok(())
}

#[test]
fn a_hub_on_a_new_disk_gives_no_form_the_id_of_one_that_was_lost() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let [old, new, backup] = ["old", "new", "backup.db"].map(|name| dir.path().join(name));
    let next_form_id = |store: Store| -> Result<String> {
        let (patient, scores) = (admit(&store, 1)?, Default::default());
        let visit = store.start_visit(patient, Default::default(), &by())?;
        store.sign_form(patient, FormOf::Visit(visit), &scores, &by())?;
        Ok(store.decisions_after(0, None, 1)?.remove(0).id)
    };
    let store = Store::create(&old)?;
    store.back_up(&backup)?;
    let lost = next_form_id(store)?;

    Store::restore(&backup, &new, Timestamp::now())?;

    assert_ne!(next_form_id(Store::open(&new)?)?, lost);
    Ok(())
}

#[test]
fn what_is_no_sound_backup_is_refused_and_changes_nothing() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let (state, file) = (dir.path().join("state"), dir.path().join("backup.db"));
    let store = Store::create(&state)?;
    deliver(&store, 1..=20, Timestamp::now())?;
    store.back_up(&file)?;
    let sound = std::fs::read(&file)?;
    let mut newer = sound.clone();
    newer[63] = 200;
    for (bytes, cause) in [
        (&b""[..], "damaged"),
        (b"name,number\n", "damaged"),
        (&sound[..sound.len() - 8192], "damaged"),
        (&newer, "newer gaitd"),
    ] {
        std::fs::write(&file, bytes)?;
        let refusal = Store::restore(&file, &state, Timestamp::now()).err().unwrap();
        assert!(format!("{refusal:#}").contains(cause), "{refusal:#}");
        assert_eq!(seqs(&Store::open(&state)?)?.len(), 20);
    }
    Ok(())
}

#[test]
fn a_migration_keeps_every_record_and_one_that_fails_changes_nothing() -> Result<()> {
    let dir = tempfile::tempdir()?;
    deliver(&Store::create(dir.path())?, 1..=3, Timestamp::now())?;
    let upgrade = |sql| db::open(&dir.path().join(FILE), "", &[MIGRATIONS, &[M::up(sql)]].concat());

    assert!(upgrade("DELETE FROM records; ALTER TABLE nothing ADD x").is_err());
    assert_eq!(seqs(&Store::open(dir.path())?)?, [1, 2, 3]);

    let upgraded =
        Store { connection: upgrade("ALTER TABLE records ADD x INTEGER")?, has_signatures: false };
    assert_eq!(upgraded.record(2)?, Some(record(2)));
    assert!(format!("{:#}", Store::open(dir.path()).err().unwrap()).contains("upgrade gaitd"));
    Ok(())
}
