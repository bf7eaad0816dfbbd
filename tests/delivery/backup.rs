//! Backing up a running hub, and going back to the copy.

use gaitd::hub::access::Role;

use crate::clips::NOBODY;
use crate::rig::{Hub, Unit, ask, assert_same_ids};
use crate::support::mosquitto::Mosquitto;
use crate::support::process::{Process, output_of, refusal_of};

#[test]
fn after_a_restore_the_walks_since_the_backup_come_back_from_the_units() {
    let broker = Mosquitto::running();
    let (mut hub, unit) = (Hub::start(&broker), Unit::new(&broker.url()));
    let backup = unit.dir.path().join("monday.db");
    let [back_up, restore] =
        ["backup", "restore"].map(|task| format!("{task} {}", backup.display()));
    let token = format!("Bearer {}", hub.ask("token records --role clinician"));
    let cookie = hub.cookie("physio", Role::Clinician);
    let mut ids = unit.fill(3);
    output_of(&mut unit.play(&NOBODY));
    hub.ask(&back_up);
    assert!(refusal_of(&mut hub.task(&back_up)).contains("is there already"));
    ids.extend(unit.fill(4));
    output_of(&mut unit.play(&NOBODY));
    assert!(refusal_of(&mut hub.task(&restore)).contains("stop it first"));

    hub.process.kill();
    for file in hub.state.path().read_dir().unwrap() {
        std::fs::write(file.unwrap().path(), "the disk has failed").unwrap();
    }
    let told = hub.ask(&restore);
    assert!(
        told.contains("Restored 3 records") && told.contains("Repeat any revocation"),
        "{told}"
    );
    hub.restart();
    let _run = Process::start(&mut unit.run("/dev/gaitd-no-camera"));

    assert_same_ids(&hub.wait_for_records(ids.len()), &ids);
    // A program that had read all seven is given the four again, and so misses nothing later.
    let url = format!("{}/api/v1/assessments?after=7", hub.origin);
    let page = ask("GET", &url, &[("authorization", &token)], "").json();
    assert_same_ids(page["assessments"].as_array().unwrap(), &ids[3..]);
    assert_eq!(ask("GET", &url, &[("cookie", &cookie)], "").status, 401);
}
