use std::fs;
use std::path::Path;

use gaitd::sim::Viewpoint;
use gaitd::vision::scene_edges;
use jiff::{Timestamp, ToSpan, tz::TimeZone};
use tempfile::tempdir;

use crate::clips::clip;
use crate::room::{film, scene};
use crate::support::free_port;
use crate::support::mosquitto::Mosquitto;
use crate::support::process::{Process, gaitd, output_of};

pub struct Chart(String);

impl Chart {
    /// Of a unit with that configuration file in `dir`. Its broker is away unless it names one.
    /// Programs in `dir` stand in for the machine's.
    pub fn of(dir: &Path, settings: &str) -> Self {
        let mut text = format!("unit.state = 'state'\n{settings}\n");
        if !settings.contains("broker.url") {
            text += &format!("broker.url = 'mqtt://127.0.0.1:{}'", free_port());
        }
        fs::write(dir.join("gaitd.toml"), text).unwrap();
        let mut command = gaitd();
        command.env("PATH", format!("{}:{}", dir.display(), std::env::var("PATH").unwrap()));
        let mut doctor =
            Process::start(command.current_dir(dir).args(["doctor", "--config", "gaitd.toml"]));
        let (status, chart) = (doctor.wait(), doctor.output());
        assert_eq!(status.code(), Some(chart.contains("FAIL").into()), "{chart}");
        Self(chart)
    }

    #[track_caller]
    pub fn assert(&self, mark: &str, check: &str, words: &str) -> &Self {
        let start = format!("{mark:6}{check}");
        let says = |line: &str| line.starts_with(&start) && line.contains(words);
        assert!(self.0.lines().any(says), "no `{start} … {words}` in\n{}", self.0);
        self
    }
}

#[test]
fn a_sound_unit_passes_until_its_camera_is_knocked_or_changed() {
    let (dir, broker) = (tempdir().unwrap(), Mosquitto::running());
    let (dir, mut room) = (dir.path(), scene(Viewpoint::Corridor, Vec::new(), 30.0));
    let mut file = room.camera_file();
    file.scene = Some(scene_edges(&room.frames().next().unwrap()));
    fs::write(dir.join("camera.toml"), file.to_text().unwrap()).unwrap();
    film(&room, dir, "room.mp4");

    Chart::of(dir, &format!("camera.source = 'room.mp4'\nbroker.url = '{}'", broker.url()))
        .assert("ok", "configuration", "clinic/")
        .assert("ok", "models", "tract")
        .assert("ok", "camera", "640 x 360")
        .assert("ok", "frame rate", "30 frames a second")
        .assert("ok", "light", "%")
        .assert("ok", "calibration", "2.20 m above the floor; it has not moved")
        .assert("ok", "broker", &broker.url());
    assert!(!dir.join("state").exists());

    room.camera.target.y += 0.3;
    film(&room, dir, "knocked.mp4");
    Chart::of(dir, "camera.source = 'knocked.mp4'").assert("FAIL", "calibration", "has moved");
    Chart::of(dir, "camera.source = 'room.mp4'\ncamera.rotate = 90")
        .assert("ok", "camera", "360 x 640")
        .assert("FAIL", "calibration", "another shape");
}

#[test]
fn one_run_names_every_fault_with_its_remedy() {
    let dir = tempdir().unwrap();
    let dir = dir.path();
    clip(dir, "night.mp4", "-vf lutyuv=y=val/8 -r 15");
    fs::write(dir.join("state"), "a file in the directory's place").unwrap();
    Chart::of(dir, "camera.source = 'night.mp4'\nmodels.dir = 'nowhere'")
        .assert("FAIL", "models", "run `gaitd models fetch")
        .assert("skip", "speed", "needs the models")
        .assert("warn", "frame rate", "15 frames a second")
        .assert("FAIL", "light", "uncover the lens")
        .assert("warn", "calibration", "run `gaitd calibrate`")
        .assert("FAIL", "disk", "choose another `state`")
        .assert("FAIL", "broker", "start the broker");

    Chart::of(dir, "camera.source = 'picamera'\ncamera.width = 700\nmodels.dir = 'nowhere'")
        .assert("FAIL", "camera", "use 640, 1280 or 1920")
        .assert("skip", "light", "needs the camera");
    Chart::of(dir, "camera.sauce = 'auto'").assert("FAIL", "configuration", "line 2");
}

#[test]
fn certificates_warn_a_month_before_they_expire() {
    let dir = tempdir().unwrap();
    let write = |name: &str, days_left: i32| {
        let last = Timestamp::now().to_zoned_datetime(TimeZone::UTC).date() + days_left.days();
        let mut wanted = rcgen::CertificateParams::default();
        wanted.not_after =
            rcgen::date_time_ymd(last.year().into(), last.month() as u8, last.day() as u8);
        if name == "ca" {
            wanted.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
        }
        let (key, path) = (rcgen::KeyPair::generate().unwrap(), dir.path().join(name));
        fs::write(path.with_extension("pem"), wanted.self_signed(&key).unwrap().pem()).unwrap();
        fs::write(path.with_extension("key"), key.serialize_pem()).unwrap();
        last
    };
    let chart = |key_file: &str| {
        let settings = format!(
            "camera.source = 'none.mp4'\nmodels.dir = 'nowhere'\n\
             broker.url = 'mqtts://127.0.0.1:{}'\nbroker.ca_file = 'ca.pem'\n\
             broker.cert_file = 'unit.pem'\nbroker.key_file = '{key_file}'",
            free_port()
        );
        Chart::of(dir.path(), &settings)
    };
    for (authority_days, own_days, mark, words) in [
        (900, 400, "ok", "valid until"),
        (900, 10, "warn", "`cert_file` expires on"),
        (-3, 400, "FAIL", "`ca_file` expired on"),
    ] {
        let first = write("ca", authority_days).min(write("unit", own_days));
        chart("unit.key").assert(mark, "certificates", &format!("{words} {first}"));
    }
    chart("ca.key").assert("FAIL", "certificates", "its own key").assert("skip", "broker", "");
}

#[test]
fn every_command_has_completions_and_a_man_page() {
    let dir = tempdir().unwrap();
    output_of(gaitd().arg("manual").arg(dir.path()));
    let page = |name: &str| fs::read_to_string(dir.path().join(name)).unwrap();
    assert!(page("gaitd.1").contains(r"gaitd\-doctor"));
    assert!(page("gaitd-hub-export.1").contains(r"\-\-format"));
    for shell in ["bash", "zsh", "fish"] {
        assert!(output_of(gaitd().args(["completions", shell])).contains("doctor"));
    }
}
