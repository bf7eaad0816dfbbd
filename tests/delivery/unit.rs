//! `gaitd run` and `gaitd demo`, as their users see them.

use std::os::unix::net::UnixDatagram;
use std::process::Command;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use crate::clips::{NOBODY, ONE_WALK, TWO_WALKS};
use crate::rig::{Hub, Spy, UNIT, Unit, assert_same_ids, measured};
use crate::support::browser::Browser;
use crate::support::mosquitto::Mosquitto;
use crate::support::process::{Process, gaitd, output_of, refusal_of};
use crate::support::{wait_for, wait_until};

#[test]
fn a_recording_leaves_its_two_walks_once_though_the_broker_is_down_and_the_unit_is_killed() {
    let mut broker = Mosquitto::stopped();
    let (unit, hub) = (Unit::new(&broker.url()), Hub::without_waiting(&broker.url(), "/dev/null"));
    let mut first = Process::start(&mut unit.play(&TWO_WALKS));
    first.wait_for_log("waiting for the hub's receipts");
    assert!(first.is_running());
    first.kill();
    let log = first.log();
    let warnings: Vec<_> = log.lines().filter(|line| line.contains("WARN")).collect();
    assert!(matches!(warnings[..], [only] if only.contains("start the broker")), "{log}");

    broker.start();
    output_of(&mut unit.play(&TWO_WALKS));

    let walks = hub.export();
    assert_same_ids(&walks, &measured(&first));
    let truths = TWO_WALKS.scene.truth().walks;
    assert_eq!((walks.len(), truths.len()), (2, 2));
    for (walk, truth) in walks.iter().zip(truths) {
        let cadence = walk["measures"]["cadence_per_min"].as_f64().unwrap();
        assert!((cadence / truth.cadence_per_min - 1.0).abs() < 0.1, "{walk}");
        assert_eq!([&walk["site"], &walk["device"]], ["ward-3", "corridor"]);
    }
}

#[test]
fn a_healthy_run_announces_itself_and_logs_no_warning() {
    let broker = Mosquitto::running();
    let (unit, hub, spy) = (Unit::new(&broker.url()), Hub::start(&broker), Spy::start(&broker));
    unit.configure("home_assistant = true");
    let marks = toml::to_string(&ONE_WALK.scene.camera_file()).unwrap();
    let camera = unit.dir.path().join("marks.toml");
    std::fs::write(&camera, marks).unwrap();

    let mut run = Process::start(unit.play(&ONE_WALK).arg("--camera").arg(camera));
    assert!(run.wait().success());

    assert!(!run.log().contains("WARN") && run.output().is_empty(), "{}", run.log());
    let [walk] = &hub.export()[..] else { panic!("not one walk") };
    let true_m_s = ONE_WALK.scene.truth().walks[0].speed_m_s;
    assert!((walk["measures"]["speed_m_s"].as_f64().unwrap() - true_m_s).abs() < 0.1, "{walk}");
    assert!(walk["at_uncertain"].is_null(), "{walk}");
    spy.expect("status", |status| status == "online");
    spy.expect("status", |status| status == "offline");
    let info = spy.expect("info", |_| true);
    assert_eq!([&info["engine"], &info["source"]], ["tract", "recording"]);
    assert_eq!(info["calibration"]["image_size"], json!([640, 360]));

    let health = spy.expect("health", |health| health["boot_started_at"].is_string());
    let discovery = spy.expect("homeassistant/device/gaitd-ward-3_-corridor/config", |_| true);
    assert_eq!(discovery["state_topic"], format!("gait/v1/{UNIT}/health"));
    for (key, sensor) in discovery["components"].as_object().unwrap() {
        assert!(sensor["value_template"].as_str().unwrap().contains(&format!("value_json.{key} ")));
        assert!(health.get(key).is_some(), "health has no {key}");
    }
}

#[test]
fn commands_open_and_close_the_camera_and_each_is_answered() {
    let broker = Mosquitto::running();
    let (unit, hub, spy) = (Unit::new(&broker.url()), Hub::start(&broker), Spy::start(&broker));
    let kept = unit.fill(3);
    let mut run = Process::start(&mut unit.run("simulated"));
    let camera_is = |state: &str| spy.expect("health", |health| health["camera"] == state);
    let ask = |words: &str| hub.ask(&format!("command {UNIT} {words}"));
    let refusal = |words: &str| refusal_of(&mut hub.task(&format!("command {UNIT} {words}")));
    camera_is("live");

    assert_eq!(ask("mode on_request"), "the unit now measures only on request");
    camera_is("asleep");
    assert!(refusal("measure --seconds 3601").contains("at most 3600"));
    let late = json!({"id": "x", "expires_at": "2026-01-01T00:00:00Z", "command": "restart"});
    spy.publish("command", late.to_string());
    let reply = spy.expect("reply", |reply| reply["id"] == "x");
    assert!(reply["ok"] == false && reply["message"].as_str().unwrap().contains("expired"));
    hub.wait_for_records(kept.len());
    wait_until("the receipts", || ask("resend") != "kept records to send again: 0");

    let countdown = wait_for("the unit to know the time", || {
        let mut test =
            Process::start(&mut hub.task(&format!("command {UNIT} test tug --countdown 60")));
        wait_until("a reply", || !test.output().is_empty() || !test.is_running());
        test.is_running().then_some(test)
    });
    assert!(refusal("test sts5 --countdown 60").contains("a test is under way"));

    assert_eq!(ask("restart"), "restarting");
    let result = wait_for("a result", || hub.export().into_iter().find(|it| it["test"] == "tug"));
    assert_eq!(result["not_timed"], "the camera stopped during the test");
    assert!(countdown.output().contains(result["id"].as_str().unwrap()));
    spy.expect("status", |status| status == "offline");
    spy.expect("status", |status| status == "online");
    run.wait_for_log("an earlier command's mode is in force");
    assert_eq!(ask("measure --seconds 600"), "measuring for 600 s");
    camera_is("live");
    assert_eq!(ask("measure --seconds 1"), "measuring for 1 s");
    camera_is("asleep");

    run.kill();
    spy.expect("status", |status| status == "offline");
}

/// What a service manager has been told.
struct Systemd(Receiver<String>);

impl Systemd {
    fn watch(unit: &Unit, run: &mut Command) -> (Self, Process) {
        let path = unit.dir.path().join("notify");
        let (socket, (sender, heard)) = (UnixDatagram::bind(&path).unwrap(), mpsc::channel());
        // A socket that is not read would soon block the unit.
        std::thread::spawn(move || {
            let mut bytes = [0; 64];
            while let Ok(length) = socket.recv(&mut bytes) {
                let _ = sender.send(String::from_utf8_lossy(&bytes[..length]).trim().into());
            }
        });
        let run = Process::start(run.env("NOTIFY_SOCKET", path).env("WATCHDOG_USEC", "400000"));
        let systemd = Self(heard);
        systemd.expect("READY=1");
        (systemd, run)
    }

    #[track_caller]
    fn expect(&self, wanted: &str) {
        wait_until(wanted, || self.0.try_iter().any(|heard| heard == wanted));
    }
}

#[test]
fn a_unit_with_neither_camera_nor_broker_is_ready_alive_and_stops_cleanly() {
    let unit = Unit::new(&Mosquitto::stopped().url());
    let (systemd, mut run) = Systemd::watch(&unit, &mut unit.run("/dev/gaitd-no-such-camera"));
    run.wait_for_log("camera unplugged");
    (0..3).for_each(|_| systemd.expect("WATCHDOG=1"));
    assert!(refusal_of(&mut unit.play(&NOBODY)).contains("another gaitd is using"));

    assert!(run.terminate().success());
    systemd.expect("STOPPING=1");
}

#[test]
fn the_watchdog_starves_while_the_pipeline_hangs() {
    let unit = Unit::new(&Mosquitto::stopped().url());
    let long = unit.dir.path().join("long.mp4");
    let mut repeat = Command::new("ffmpeg");
    repeat.args(["-stream_loop", "3000", "-i"]).arg(NOBODY.write(unit.dir.path(), 0));
    output_of(repeat.args(["-c", "copy"]).arg(&long));
    let (systemd, mut run) = Systemd::watch(&unit, &mut unit.run(long));
    let pid = run.pid().as_raw_nonzero();
    let decoder = std::fs::read_to_string(format!("/proc/{pid}/task/{pid}/children")).unwrap();
    let decoder = Pid::from_raw(decoder.trim().parse().unwrap()).unwrap();
    systemd.expect("WATCHDOG=1");

    kill_process(decoder, Signal::STOP).unwrap();
    let has_starved = (0..30).any(|_| systemd.0.recv_timeout(Duration::from_secs(1)).is_err());
    kill_process(decoder, Signal::CONT).unwrap();

    assert!(has_starved);
    systemd.expect("WATCHDOG=1");
    assert!(run.terminate().success());
}

#[test]
fn bad_input_is_refused_with_one_message() {
    let unit = Unit::new(&Mosquitto::stopped().url());
    let mut wide = NOBODY.scene.camera_file();
    wide.image_size[0] *= 2;
    wide.floor_points.iter_mut().for_each(|mark| mark.pixel[0] += 320.0);
    std::fs::write(unit.dir.path().join("wide.toml"), toml::to_string(&wide).unwrap()).unwrap();
    for (settings, expected) in [
        ("outbox_mb = 0", "line 5, `outbox_mb`: expected a whole number from 1"),
        ("[camera]\nfile = 'absent.toml'", "cannot read the camera file"),
        ("[camera]\nfile = 'wide.toml'", "cannot use the camera file"),
        ("[models]\ndir = 'absent'", "gaitd models fetch"),
    ] {
        unit.configure(settings);
        let log = refusal_of(&mut unit.play(&NOBODY));
        let errors: Vec<_> = log.lines().filter(|line| line.starts_with("gaitd: ")).collect();
        assert!(matches!(errors[..], [only] if only.contains(expected)), "{log}");
    }
    unit.configure("");
    assert!(refusal_of(&mut unit.run("absent.mp4")).contains("cannot read the video absent.mp4"));
}

#[test]
fn the_demo_measures_its_walker_and_its_link_opens_the_dashboard() {
    let mut counted = Process::start(gaitd().args(["demo", "--walks", "1"]));
    let mut demo = Process::start(gaitd().arg("demo"));
    let after = |demo: &Process, start: &str| {
        let line = |line: &str| line.strip_prefix(start).map(String::from);
        wait_for(start, || demo.output().lines().find_map(line))
    };
    let browser = Browser::start();
    browser.open(&after(&demo, "Dashboard: "));
    browser.wait_for_text("Simulated ward");

    let walk = after(&demo, "walk 1: speed ");
    let number = |word: &str| word.trim_matches(['(', ')']).parse::<f64>().ok();
    let [measured, truth, ..] = walk.split(' ').filter_map(number).collect::<Vec<_>>()[..] else {
        panic!("{walk}")
    };
    assert!(truth > 1.0 && (measured - truth).abs() < 0.05, "{walk}");
    browser.wait_for_text("demo-ward/corridor");
    for alert in
        ["Slower", "New asymmetry", "Stopped walking", "Review walks", "4 needing attention"]
    {
        assert!(browser.text().contains(alert), "no {alert:?} in {}", browser.text());
    }
    assert_eq!(browser.errors(), [""; 0]);
    browser.screenshot("demo");
    browser.click(".person button");
    browser.wait_for_text("Sign in");
    browser.open(&after(&demo, "Dashboard: "));
    browser.wait_for_text("Needs attention");

    assert!(demo.terminate().success() && counted.wait().success());
    assert_eq!(counted.output().lines().filter(|line| line.starts_with("walk ")).count(), 1);
    assert_eq!([demo.log(), counted.log()].map(|log| log.contains("WARN")), [false; 2]);
}
