//! What `gaitd run` costs: an empty corridor, two hours of video, and 100,000 waiting walks.
//!
//! Name any of `idle`, `memory` and `backlog`, or none for all. It needs Linux, ffmpeg and
//! Mosquitto, and fails if a figure misses its target.

// It borrows the tests' rig, and needs only a part.
#![allow(dead_code)]

#[path = "../tests/delivery/clips.rs"]
mod clips;
#[path = "../tests/delivery/rig.rs"]
mod rig;
#[path = "../src/wire/samples.rs"]
mod samples;
#[path = "../tests/support/mod.rs"]
mod support;

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use gaitd::sim::{Scenario, Scene, Viewpoint};
// For `samples`.
use gaitd::{assessment, clock, wire};

use self::clips::{Clip, NOBODY};
use self::rig::{Hub, Unit, assert_same_ids, measured};
use self::support::mosquitto::Mosquitto;
use self::support::process::{Process, about, megabytes, output_of};

const EMPTY_S: f64 = 6.0;

fn main() {
    let named: Vec<_> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    for (name, run) in [("idle", idle as fn()), ("memory", memory), ("backlog", backlog)] {
        if named.is_empty() || named.iter().any(|word| word == name) {
            run();
        }
    }
}

/// A pass and its empty room, at 720p and 30 frames a second.
fn corridor(noise: f64) -> [Scene; 2] {
    let pass = Scene { noise, ..Scenario::Normal.scene(Viewpoint::Side, 1) };
    [pass.clone(), Scene { actors: Vec::new(), duration_s: EMPTY_S, ..pass }]
}

/// Plays `rounds` rounds, each of which shows each scene its number of times.
fn play(unit: &Unit, round: &[(&Scene, usize)], rounds: usize) -> Process {
    let file = |name: &str| -> PathBuf { unit.dir.path().join(name) };
    let mut list = String::new();
    for (index, &(scene, times)) in round.iter().enumerate() {
        let clip = Clip::of(scene.clone()).write(unit.dir.path(), 0);
        fs::rename(clip, file(&format!("{index}.mp4"))).unwrap();
        list += &format!("file {index}.mp4\n").repeat(times);
    }
    fs::write(file("list"), list.repeat(rounds)).unwrap();
    let mut join = Command::new("ffmpeg");
    output_of(join.current_dir(&unit.dir).args("-f concat -i list -c copy all.mp4".split(' ')));
    fs::write(file("marks.toml"), toml::to_string(&round[0].0.camera_file()).unwrap()).unwrap();
    let mut run = Process::start(unit.run(file("all.mp4")).arg("--camera").arg(file("marks.toml")));
    run.wait_for_log("measures from");
    run
}

fn idle() {
    const ROUNDS: usize = 30;
    let unit = Unit::new(&Mosquitto::stopped().url());
    // With a record to deliver, the unit is still there to be asked when the video is over.
    unit.fill(1);
    let mut run = play(&unit, &[(&corridor(2.0)[1], 1)], ROUNDS);
    let before = run.processor_times_s();
    while run.is_running() && !run.log().contains("the recording is over") {
        std::thread::sleep(Duration::from_millis(200));
    }
    let (after, video_s) = (run.processor_times_s(), EMPTY_S * ROUNDS as f64);
    let [user, kernel] = [0, 1].map(|at| 100.0 * (after[at] - before[at]) / video_s);
    println!(
        "idle: {:.2}% of a core over {video_s} s of video, ffmpeg aside; {kernel:.2}% is in the \
         kernel, which copies each frame from ffmpeg",
        user + kernel
    );
    assert!(run.is_running() && measured(&run).is_empty() && user + kernel < 3.0);
}

fn memory() {
    const WALKS: usize = 121;
    let broker = Mosquitto::running();
    let (unit, hub, [pass, empty]) = (Unit::new(&broker.url()), Hub::start(&broker), corridor(0.0));
    let mut run = play(&unit, &[(&pass, 1), (&empty, 9)], WALKS);
    let pid = run.pid().to_string();
    let decoder = about(&pid, &format!("task/{pid}/children"));
    let (mut own, mut peak, mut decoder_own, mut decoder_peak) = ([0.0; WALKS + 1], 0.0, 0.0, 0.0);
    while run.is_running() {
        // Growth is judged without the pages of code, which a busy machine takes back.
        let most = &mut own[measured(&run).len()];
        *most = megabytes(&pid, "RssAnon:").map_or(*most, |now| now.max(*most));
        peak = megabytes(&pid, "VmHWM:").unwrap_or(peak);
        decoder_own = megabytes(decoder.trim(), "RssAnon:").unwrap_or(0.0).max(decoder_own);
        decoder_peak = megabytes(decoder.trim(), "VmHWM:").unwrap_or(decoder_peak);
        std::thread::sleep(Duration::from_millis(200));
    }
    assert!(run.wait().success());
    let hours = WALKS as f64 * (pass.duration_s + 9.0 * EMPTY_S) / 3600.0;
    let quarters: Vec<_> =
        own.chunks(WALKS / 4 + 1).map(|it| it.iter().copied().fold(0.0, f64::max)).collect();
    let walks = hub.export().len();
    println!(
        "memory: {hours:.2} h and {walks} walks; peak {peak:.1} MB, with at most \
         {quarters:.1?} MB of data in each quarter; ffmpeg's peak {decoder_peak:.1} MB, with \
         {decoder_own:.1} MB of data"
    );
    assert!(walks == WALKS && peak < 100.0 && quarters[3] < quarters[0] + 1.0);
}

fn backlog() {
    const WALKS: usize = 100_000;
    let broker = Mosquitto::running();
    let (unit, hub) = (Unit::new(&broker.url()), Hub::start(&broker));
    let ids = unit.fill(WALKS);
    let size_mb = fs::metadata(unit.state().join("outbox.db")).unwrap().len() as f64 / 1e6;
    let mut command = unit.play(&NOBODY);
    let (began, mut run, mut peak) = (Instant::now(), Process::start(&mut command), 0.0);
    while run.is_running() {
        peak = megabytes(run.pid(), "VmHWM:").unwrap_or(peak);
        std::thread::sleep(Duration::from_millis(100));
    }
    println!(
        "backlog: {WALKS} walks took {size_mb:.0} MB on disk, and reached the hub in {:.0?}; the \
         unit's peak was {peak:.1} MB",
        began.elapsed()
    );
    assert!(run.wait().success() && !run.log().contains("% full"));
    assert_same_ids(&hub.export(), &ids);
}
