//! A unit in this process, whose camera and clock the test provides. Broker and hub are real.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::thread::JoinHandle;
use std::time::Duration;

use gaitd::calibration::CameraFile;
use gaitd::camera::{Capture, Control, Source};
use gaitd::clock::{BootId, Clock, System, Uptime};
use gaitd::frame::Frame;
use gaitd::model::pose::PoseNetwork;
use gaitd::nets::pattern::PatternNetwork;
use gaitd::sim::{Renderer, Scenario, Scene};
use gaitd::unit::{self, Parts};
use gaitd::wire::Endpoint;
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::clips::small;
use crate::rig::{Hub, Spy, Unit};
use crate::support::mosquitto::Mosquitto;
use crate::support::{wait_for, wait_until};

struct Running {
    thread: JoinHandle<()>,
    stop: Arc<AtomicBool>,
}

impl Running {
    fn start(
        unit: &Unit,
        frames: impl Iterator<Item = Frame> + Send + 'static,
        camera_file: Option<CameraFile>,
        clock: impl Clock + 'static,
    ) -> Self {
        Self::watching(unit, Capture::replay(frames, false), camera_file, clock)
    }

    fn watching(
        unit: &Unit,
        capture: Capture,
        camera_file: Option<CameraFile>,
        clock: impl Clock + 'static,
    ) -> Self {
        let (config, stop) = (unit.config(), Arc::new(AtomicBool::new(false)));
        let stopped = stop.clone();
        let thread = std::thread::spawn(move || {
            let parts = Parts {
                source: Source::Auto,
                capture,
                network: PoseNetwork::load(&Default::default()).unwrap(),
                signatures: None,
                evgs: None,
                patterns: PatternNetwork::load(&Default::default()).unwrap(),
                broker: Endpoint::new(&config.broker).unwrap(),
                clock: Arc::new(clock),
                camera_file,
            };
            unit::run(&config, parts, stopped).unwrap();
        });
        Self { thread, stop }
    }

    fn wait(self) {
        wait_until("the unit to end", || self.thread.is_finished());
        self.thread.join().unwrap();
    }
}

/// The scene, after `empty_s` of its room alone.
fn film(scene: &Scene, empty_s: f64) -> impl Iterator<Item = Frame> + Send + use<> {
    let (scene, mut renderer) = (scene.clone(), Renderer::new(scene.camera, 0.0, scene.seed));
    let before = (0..(10.0 * empty_s) as u32).map(move |tick| f64::from(tick) / 10.0 - empty_s);
    before.chain(scene.frame_times()).map(move |time_s| {
        let mut frame = renderer.draw(if time_s < 0.0 { &[] } else { &scene.actors }, time_s);
        frame.time_s += empty_s;
        frame
    })
}

fn command(spy: &Spy, mut command: Value) -> Value {
    command["id"] = json!(uuid::Uuid::new_v4());
    command["expires_at"] = json!(Timestamp::now() + Duration::from_secs(120));
    spy.publish("command", command.to_string());
    spy.expect("reply", |reply| reply["id"] == command["id"])
}

#[test]
fn a_commanded_test_wakes_the_camera_and_is_timed_from_its_go() {
    let broker = Mosquitto::running();
    let (unit, hub, spy) = (Unit::new(&broker.url()), Hub::start(&broker), Spy::start(&broker));
    unit.configure("mode = 'on_request'");
    // The film stands still until the command wakes the camera. The person rises at 20.5 s.
    let scene = small(Scenario::Tug);
    let seated_s = 19.0 + scene.duration_s - 1.5;
    let frames = film(&Scene { duration_s: scene.duration_s + 3.0, ..scene }, 19.0);
    let running = Running::start(&unit, frames, None, System);
    spy.expect("health", |health| health["camera"] == "asleep");
    let test = |test: &str, go_at: Option<Timestamp>| {
        command(&spy, json!({"command": "timed_test", "test": test, "go_at": go_at}))
    };
    let now = Timestamp::now();
    for (reply, reason) in [
        (test("walk4", None), "needs floor marks"),
        (test("tug", None), "the camera is asleep"),
        (test("tug", Some(now - Duration::from_secs(1))), "`go_at`"),
    ] {
        assert!(reply["ok"] == false && reply["message"].as_str().unwrap().contains(reason));
    }

    let (reply, earliest_s) = wait_for("the unit to know the time", || {
        let asked = Timestamp::now();
        let reply = test("tug", Some(asked + Duration::from_secs(20)));
        let earliest_s = 20.0 - asked.duration_until(Timestamp::now()).as_secs_f64();
        (reply["ok"] == true).then_some((reply, earliest_s))
    });

    let is_result = |record: &Value| record["id"] == reply["record"];
    let result = wait_for("the result", || hub.export().into_iter().find(is_result));
    let seconds = |key: &str| result[key].as_f64().unwrap_or_else(|| panic!("{result}"));
    assert_eq!([&result["started_by"], &result["stopped_by"]], ["go", "seated"], "{result}");
    assert!((earliest_s - 0.2..20.2).contains(&seconds("start_s")), "{result}");
    assert!((seconds("start_s") + seconds("duration_s") - seated_s).abs() < 0.6, "{result}");
    running.stop.store(true, Relaxed);
    running.wait();
}

#[test]
fn a_camera_that_breaks_off_ends_a_test_only_after_its_go() {
    let broker = Mosquitto::running();
    let (unit, hub, spy) = (Unit::new(&broker.url()), Hub::start(&broker), Spy::start(&broker));
    unit.configure("mode = 'on_request'");
    let control = Arc::new(OnceLock::<Control>::new());
    let switch = control.clone();
    let frames = (0..400).map(move |tick| {
        if [10, 300].contains(&tick) {
            [true, false].into_iter().for_each(|closed| switch.wait().set_private(closed));
        }
        let mut frame = Frame::black(64, 48);
        frame.time_s = f64::from(tick) / 10.0;
        frame
    });
    let capture = Capture::replay(frames, false);
    control.get_or_init(|| capture.control());
    let running = Running::watching(&unit, capture, None, System);
    spy.expect("health", |health| health["camera"] == "asleep");

    wait_until("the unit to know the time", || {
        let go_at = Timestamp::now() + Duration::from_secs(20);
        command(&spy, json!({"command": "timed_test", "test": "tug", "go_at": go_at}))["ok"] == true
    });

    assert_eq!(hub.wait_for_records(1)[0]["end_s"], 30.0);
    running.stop.store(true, Relaxed);
    running.wait();
}

#[test]
fn a_camera_knocked_while_the_unit_was_off_withholds_metres_and_says_so() {
    let broker = Mosquitto::running();
    let (unit, hub, spy) = (Unit::new(&broker.url()), Hub::start(&broker), Spy::start(&broker));
    let scene = small(Scenario::Normal);
    let marks = CameraFile { scene: None, ..scene.camera_file() };
    Running::start(&unit, film(&scene, 2.0).take(20), Some(marks.clone()), System).wait();

    let knock = |mut frame: Frame| {
        let planes = frame.planes_mut().into_iter();
        planes.zip([12, 6, 6]).for_each(|(plane, pixels)| plane.rotate_left(pixels));
        frame
    };
    Running::start(&unit, film(&scene, 2.0).map(knock), Some(marks), System).wait();

    let walk = &hub.export()[0];
    assert_eq!(walk["withheld"]["speed_m_s"], "the camera has moved");
    assert!(walk["measures"]["cadence_per_min"].is_number());
    let health = spy.expect("health", |health| health["camera_moved"] == true);
    assert!(health["warnings"].to_string().contains("gaitd calibrate"), "{health}");
}

/// Starts at 1970, and leaps by twenty years, to and fro, whenever it is read.
#[derive(Default)]
struct WildClock(AtomicU64);

impl Clock for WildClock {
    fn boot(&self) -> BootId {
        System.boot()
    }
    fn uptime(&self) -> Uptime {
        System.uptime()
    }
    fn wall(&self) -> Timestamp {
        let leaps = self.0.fetch_add(1, Relaxed) % 5;
        Timestamp::UNIX_EPOCH + Duration::from_hours(leaps * 20 * 365 * 24)
    }
    fn is_synchronised(&self) -> bool {
        false
    }
}

#[test]
fn a_walk_gets_its_true_date_whatever_the_wall_clock_says() {
    let broker = Mosquitto::running();
    let (unit, mut hub, spy) = (Unit::new(&broker.url()), Hub::start(&broker), Spy::start(&broker));
    hub.process.kill();
    let scene = small(Scenario::Normal);
    // The film plays faster than life, so the walk seems to have begun before the unit did.
    let earliest = Timestamp::now() - Duration::from_secs_f64(scene.duration_s + 1.0);
    let running = Running::start(&unit, film(&scene, 0.0), None, WildClock::default());
    spy.expect("assessment", |_| true);
    let latest = Timestamp::now();

    hub.restart();
    running.wait();

    let walk = wait_for("a date", || hub.export().pop().filter(|it| it["at_uncertain"].is_null()));
    assert!((earliest..latest).contains(&walk["at"].as_str().unwrap().parse().unwrap()), "{walk}");
}
