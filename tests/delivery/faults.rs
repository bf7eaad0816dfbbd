//! Every walk reaches the hub exactly once, whatever breaks.

use std::process::Command;
use std::time::Duration;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::clips::{NOBODY, ONE_WALK};
use crate::rig::{Hub, Spy, Unit, assert_same_ids, measured};
use crate::support::mosquitto::Mosquitto;
use crate::support::process::{Process, output_of};

fn setting(name: &str, usual: u64) -> u64 {
    std::env::var(name).map_or(usual, |text| text.parse().expect(name))
}

/// `GAITD_TEST_KILLS=200` is the full test, and `GAITD_TEST_SEED` gives other moments.
#[test]
fn kills_of_unit_broker_and_hub_at_random_moments_lose_and_double_nothing() {
    let mut random = StdRng::seed_from_u64(setting("GAITD_TEST_SEED", 1));
    let mut broker = Mosquitto::running();
    let (unit, mut hub) = (Unit::new(&broker.url()), Hub::start(&broker));
    // A recording is played again until its walk is in the outbox, and never after: from then
    // on the outbox alone must deliver it. The backlog keeps messages in flight at each kill.
    let (mut ids, mut takes) = (Vec::new(), 0);
    let start = |ids: &mut Vec<String>, take| {
        ids.extend(unit.fill(150));
        Process::start(&mut unit.run(ONE_WALK.write(unit.dir.path(), take)))
    };
    let mut run = start(&mut ids, takes);
    let mut kills = [0; 3];
    while kills.iter().sum::<u64>() < setting("GAITD_TEST_KILLS", 15) {
        // Half are soon after a start, where recovery itself can be cut short.
        let longest_ms = if random.random() { 60 } else { 900 };
        std::thread::sleep(Duration::from_millis(random.random_range(0..longest_ms)));
        let (victim, had_ended) = (random.random_range(0..3), !run.is_running());
        assert!(!had_ended || run.wait().success());
        kills[victim] += u64::from(victim != 0 || !had_ended);
        match victim {
            0 => run.kill(),
            1 => broker.restart(),
            _ => hub.restart(),
        }
        if victim == 0 || had_ended {
            takes += measured(&run).len() as u32;
            ids.extend(measured(&run));
            run = start(&mut ids, takes);
        }
    }
    assert!(run.wait().success());
    ids.extend(measured(&run));

    assert_same_ids(&hub.export(), &ids);
    println!("kills of unit, broker and hub: {kills:?}; {} walks, {} filmed", ids.len(), takes + 1);
}

#[test]
fn on_a_full_disk_walks_are_still_delivered_and_the_hub_is_told() {
    let broker = Mosquitto::running();
    let (unit, hub, spy) = (Unit::new(&broker.url()), Hub::start(&broker), Spy::start(&broker));
    let earlier = unit.fill(5);
    // No file can grow past 8 kB, which is less than one page of the outbox.
    let play = unit.play(&ONE_WALK);
    let mut cramped = Command::new("prlimit");
    cramped.arg("--fsize=8192").arg(play.get_program()).args(play.get_args());

    let mut run = Process::start(&mut cramped);

    assert!(run.wait().success());
    assert!(run.log().contains("make room on the disk"));
    spy.expect("health", |health| health["warnings"].to_string().contains("wait in memory"));
    let ids = [earlier, measured(&run)].concat();
    assert_eq!(ids.len(), 6);
    assert_same_ids(&hub.export(), &ids);
    output_of(&mut unit.play(&NOBODY));
    assert_same_ids(&hub.export(), &ids);
}

#[test]
fn a_hub_with_a_full_disk_receipts_nothing_until_it_has_room() {
    let broker = Mosquitto::running();
    let (unit, mut hub) = (Unit::new(&broker.url()), Hub::start(&broker));
    let pid = hub.process.pid().as_raw_nonzero().to_string();
    let limit = |size| output_of(Command::new("prlimit").args(["--pid", &pid, size]));
    let ids = unit.fill(5);
    limit("--fsize=8192:");

    let mut run = Process::start(&mut unit.play(&NOBODY));
    hub.process.wait_for_log("cannot store walks");
    assert!(run.is_running() && hub.export().is_empty());
    limit("--fsize=unlimited:");

    assert!(run.wait().success());
    assert_same_ids(&hub.export(), &ids);
}

#[test]
fn a_corrupt_outbox_gives_up_its_walks_and_is_reported() {
    let broker = Mosquitto::running();
    let (unit, hub, spy) = (Unit::new(&broker.url()), Hub::start(&broker), Spy::start(&broker));
    let (ids, path) = (unit.fill(40), unit.state().join("outbox.db"));
    let mut bytes = std::fs::read(&path).unwrap();
    bytes[..4096].fill(0xff);
    std::fs::write(path, bytes).unwrap();

    let mut run = Process::start(&mut unit.play(&NOBODY));

    assert!(run.wait().success() && run.log().contains("check the card"));
    spy.expect("health", |health| health["warnings"].to_string().contains("was damaged"));
    assert_same_ids(&hub.export(), &ids);
}

#[test]
fn a_cloned_card_doubles_nothing_and_its_own_walks_all_count() {
    let broker = Mosquitto::running();
    let (hub, [unit, twin, renamed]) =
        (Hub::start(&broker), [(); 3].map(|()| Unit::new(&broker.url())));
    let mut ids = unit.fill(70);
    for clone in [&twin, &renamed] {
        output_of(Command::new("cp").arg("-a").args([unit.state(), clone.state()]));
    }
    ids.extend([unit.fill(10), twin.fill(10)].concat());

    let mut runs = [
        Process::start(renamed.play(&ONE_WALK).args(["--device", "bed-4"])),
        Process::start(&mut twin.play(&NOBODY)),
        Process::start(&mut unit.play(&NOBODY)),
    ];

    for run in &mut runs {
        assert!(run.wait().success() && !run.log().contains("lost the broker"));
        ids.extend(measured(run));
    }
    let records = hub.export();
    assert_same_ids(&records, &ids);
    assert_eq!(records.iter().filter(|record| record["device"] == "bed-4").count(), 1);
}

#[test]
fn a_broker_without_a_hub_takes_nothing_out_of_the_outbox_which_warns_at_half() {
    let broker = Mosquitto::running();
    let (unit, spy) = (Unit::new(&broker.url()), Spy::start(&broker));
    unit.configure("outbox_mb = 1");
    let ids = unit.fill(400);
    let mut run = Process::start(&mut unit.play(&NOBODY));
    run.wait_for_log("% full, and walks will be lost once it is full");
    spy.expect("assessment", |_| true);
    assert!(run.terminate().success() && run.log().contains("400 records wait"));

    let mut run = Process::start(&mut unit.play(&NOBODY));
    run.wait_for_log("connected to the broker");
    let hub = Hub::start(&broker);

    assert!(run.wait().success());
    assert_same_ids(&hub.export(), &ids);
}
