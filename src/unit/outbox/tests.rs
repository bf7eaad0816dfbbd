use std::collections::BTreeSet;
use std::time::Duration;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::table::PAGE_BYTES;
use super::*;
use crate::wire::samples::record;

const NOW: Timestamp = Timestamp::constant(1_900_000_000, 0);

fn entry(seed: u64) -> Entry {
    Entry::of(&record(seed).encode()).unwrap()
}

fn filled(dir: &Path, limit_mb: u32, count: u64) -> Outbox {
    let mut outbox = Outbox::open(dir, limit_mb).unwrap();
    outbox.table().unwrap().insert(&(0..count).map(entry).collect::<Vec<_>>()).unwrap();
    outbox
}

/// Everything that waits, receipted a window at a time.
fn drain(outbox: &mut Outbox) -> Vec<Entry> {
    let mut delivered = Vec::new();
    loop {
        let mut window = Vec::new();
        outbox.top_up(&mut window, 64);
        if window.is_empty() {
            return delivered;
        }
        outbox.mark_receipted(&window.iter().map(|entry| entry.id).collect::<Vec<_>>(), NOW);
        delivered.extend(window);
    }
}

fn warns_of(outbox: &mut Outbox, text: &str) -> bool {
    outbox.report().warnings.iter().any(|warning| warning.contains(text))
}

#[test]
fn only_unreceipted_records_wait_after_a_restart() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let mut outbox = Outbox::open(dir.path(), 8)?;
    [1, 2, 3, 2].into_iter().for_each(|seed| outbox.push(entry(seed)));
    outbox.top_up(&mut Vec::new(), 10);
    outbox.mark_receipted(&[entry(2).id], NOW);
    drop(outbox);

    assert_eq!(drain(&mut Outbox::open(dir.path(), 8)?), [entry(1), entry(3)]);
    Ok(())
}

#[test]
fn receipted_records_can_be_sent_again_until_their_time_is_up() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let mut outbox = filled(dir.path(), 8, 3);
    drain(&mut outbox);

    outbox.tidy(NOW, Some(NOW - Duration::from_secs(1)));
    assert_eq!(outbox.forget_receipts(), Some(3));
    assert_eq!(drain(&mut outbox).len(), 3);

    outbox.push(entry(9));
    outbox.tidy(NOW, Some(NOW));
    assert_eq!(outbox.forget_receipts(), Some(0));
    assert_eq!(drain(&mut outbox), [entry(9)]);
    Ok(())
}

#[test]
fn a_hundred_thousand_of_the_largest_walks_fit_before_the_warning() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let mut outbox = Outbox::open(dir.path(), crate::config::Unit::default().outbox_mb)?;
    for _ in 0..100 {
        let large = |_| Entry { id: WalkId::new_v4(), payload: vec![0; 2048] };
        outbox.table()?.insert(&(0..1000).map(large).collect::<Vec<_>>())?;
    }
    assert_eq!(outbox.report().waiting, 100_000);
    assert!(!warns_of(&mut outbox, "% full"));
    drop(outbox);
    assert!(fs::metadata(dir.path().join(FILE))?.len() < 240 << 20);
    Ok(())
}

#[test]
fn a_filling_outbox_warns_early_and_a_full_one_still_delivers_everything() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let mut outbox = filled(dir.path(), 1, 200);
    assert!(!warns_of(&mut outbox, "% full"));
    let mut outbox = {
        drop(outbox);
        filled(dir.path(), 1, 400)
    };
    assert!(warns_of(&mut outbox, "% full") && !warns_of(&mut outbox, "in memory"));

    (400..1100).for_each(|seed| outbox.push(entry(seed)));

    assert!(outbox.unsaved() > 0 && warns_of(&mut outbox, "in memory"));
    assert_eq!(outbox.report().waiting, 1100);
    assert_eq!(drain(&mut outbox), (0..1100).map(entry).collect::<Vec<_>>());
    outbox.push(entry(2000));
    assert!(outbox.unsaved() == 0 && !warns_of(&mut outbox, "outbox"));
    assert!(fs::metadata(dir.path().join(FILE))?.len() <= 1 << 20);
    Ok(())
}

#[test]
fn damage_anywhere_costs_only_the_records_that_it_touches() -> Result<()> {
    let original = tempfile::tempdir()?;
    drop(filled(original.path(), 8, 100));
    let file = fs::read(original.path().join(FILE))?;
    let mut random = StdRng::seed_from_u64(3);
    let pages = (0..file.len()).step_by(PAGE_BYTES as usize);
    let headers: Vec<_> = pages.map(|start| start..start + 120).collect();
    let scattered = (0..30).map(|_| random.random_range(0..file.len())).map(|at| at..at + 1);
    // The file's own header, field by field.
    let fields = (0..100).step_by(4).map(|at| at..at + 4);
    for damage in headers.into_iter().chain(scattered).chain(fields) {
        let dir = tempfile::tempdir()?;
        let mut damaged = file.clone();
        damaged[damage.clone()].iter_mut().for_each(|byte| *byte ^= 0x55);
        fs::write(dir.path().join(FILE), &damaged)?;
        let mut whole = BTreeSet::new();
        for payload in (0..100).map(|seed| entry(seed).payload) {
            let sealed = seal::seal(&payload);
            whole.extend(
                damaged
                    .windows(sealed.len())
                    .any(|bytes| bytes[..14] == sealed[..14] && bytes == sealed)
                    .then_some(payload),
            );
        }

        let mut outbox = Outbox::open(dir.path(), 8).with_context(|| format!("{damage:?}"))?;
        let delivered: BTreeSet<_> = drain(&mut outbox).into_iter().map(|e| e.payload).collect();

        assert!(whole.len() >= 98 && delivered == whole, "{damage:?}: {}", delivered.len());
        assert!(whole.len() == 100 || warns_of(&mut outbox, "was damaged"), "{damage:?}");
        outbox.push(entry(500));
        assert_eq!((outbox.unsaved(), drain(&mut outbox)), (0, vec![entry(500)]), "{damage:?}");
    }
    Ok(())
}

#[test]
fn records_only_in_the_log_of_a_ruined_file_are_recovered() -> Result<()> {
    let (running, cut) = (tempfile::tempdir()?, tempfile::tempdir()?);
    let _outbox = filled(running.path(), 8, 5);
    let log = fs::read(running.path().join("outbox.db-wal"))?;
    for ruin in [&b"not a database"[..], &[0xff; 40_000], b""] {
        let dir = tempfile::tempdir_in(&cut)?;
        fs::write(dir.path().join(FILE), ruin)?;
        fs::write(dir.path().join("outbox.db-wal"), &log)?;

        assert_eq!(drain(&mut Outbox::open(dir.path(), 8)?).len(), 5, "{} bytes", ruin.len());
    }
    Ok(())
}
