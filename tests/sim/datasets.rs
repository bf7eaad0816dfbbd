//! `gaitd dataset` on small folders and lists in each layout that it reads.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Command, Output};

use anyhow::Result;
use gaitd::pose::{Joint, Side};
use gaitd::sim::{Scenario, Viewpoint};
use serde_json::{Value, json};

pub fn gaitd(folder: &Path, words: &str) -> Output {
    Command::new(env!("CARGO_BIN_EXE_gaitd"))
        .current_dir(folder)
        .args(words.split(' '))
        .output()
        .unwrap()
}

#[track_caller]
pub fn succeeds(folder: &Path, words: &str) -> String {
    let output = gaitd(folder, words);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[track_caller]
pub fn fails(folder: &Path, words: &str, cause: &str) {
    let output = gaitd(folder, words);
    let complaint = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.code() == Some(1) && complaint.contains(cause), "{complaint}");
}

pub fn json_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn walks(dataset: &Path) -> Vec<Value> {
    json_lines(&fs::read_to_string(dataset.join("walks.jsonl")).unwrap())
}

#[test]
fn simulated_datasets_follow_their_seed_and_never_replace_a_folder() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let dir = dir.path();
    succeeds(dir, "dataset pixels filmed --walks 2 --seed 9");
    let errors: Value = serde_json::from_slice(&fs::read(dir.join("pixels/pose-errors.json"))?)?;
    let jitter = errors["near knee"]["jitter"][0].as_f64().unwrap();
    assert!((0.001..0.05).contains(&jitter), "{jitter}");

    let simulated = |name, seed| {
        format!(
            "dataset {name} simulated --walks 30 --seed {seed} --errors pixels/pose-errors.json"
        )
    };
    let skeletons = [("a", 1), ("b", 1), ("c", 2)].map(|(name, seed)| {
        succeeds(dir, &simulated(name, seed));
        fs::read(dir.join(name).join("skeleton.bin")).unwrap()
    });
    assert!(skeletons[0] == skeletons[1] && skeletons[0] != skeletons[2]);
    assert!(skeletons[0].as_chunks().0.iter().all(|&bytes| f32::from_le_bytes(bytes).abs() < 10.0));
    let clips: u64 = walks(&dir.join("a")).iter().filter_map(|walk| walk["clips"].as_u64()).sum();
    assert!(clips >= 27);
    assert_eq!(fs::metadata(dir.join("a/silhouettes.bin"))?.len(), clips * 32 * 32 * 32);

    succeeds(dir, "dataset shipped simulated --walks 30 --seed 1");
    assert!(fs::read(dir.join("shipped/skeleton.bin"))? != skeletons[0]);

    assert_eq!(fs::metadata(dir.join("a"))?.permissions().mode() & 0o777, 0o700);
    fails(dir, &simulated("a", 2), "is not empty");
    assert!(fs::read(dir.join("a/skeleton.bin"))? == skeletons[0]);
    Ok(())
}

#[test]
fn a_simulation_never_replaces_a_recording() -> Result<()> {
    let dir = tempfile::tempdir()?;
    fs::write(dir.path().join("walk.mp4"), "a patient's walk")?;
    fails(dir.path(), "simulate walk.mp4", "walk.mp4 already exists");
    assert_eq!(fs::read_to_string(dir.path().join("walk.mp4"))?, "a patient's walk");
    Ok(())
}

fn skeleton_csv(scale: f64) -> String {
    use Joint::*;
    let scene = Scenario::Normal.scene(Viewpoint::Side, 0);
    let joints =
        [Shoulder, Elbow, Wrist, Hip, Knee, Ankle, Toe].map(|it| Side::BOTH.map(|side| (it, side)));
    let joints = joints.as_flattened();
    let names = joints
        .iter()
        .map(|(joint, side)| format!(",{side}_{joint:?}_x,{side}_{joint:?}_y,{side}_{joint:?}_z"));
    let row = |time_s: f64| {
        let skeleton = scene.actors[0].skeleton(time_s);
        let points = joints.iter().map(|&(joint, side)| skeleton.joint(joint, side) * scale);
        format!(
            "{time_s}{}\n",
            points.map(|it| format!(",{},{},{}", it.x, it.y, it.z)).collect::<String>()
        )
    };
    format!(
        "time_s{}\n{}",
        names.collect::<String>(),
        scene.frame_times().take(75).map(row).collect::<String>()
    )
}

#[test]
fn a_spreadsheets_list_is_read_and_its_faults_are_named() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let dir = dir.path();
    fs::create_dir(dir.join("clinic"))?;
    for (name, scale) in [("a, é.csv", 1.0), ("b.csv", 1.0), ("mm.csv", 1000.0)] {
        fs::write(dir.join("clinic").join(name), skeleton_csv(scale))?;
    }
    let list = "\u{feff}Subject,File,Label,Side,Severity\r\n007,\"a, é.csv\",Hemiplegic ,Left,severe\r\n,,,,\r\n8,b.csv,hemiplegic,left\r\n";
    fs::write(dir.join("clinic/list.csv"), list)?;

    succeeds(dir, "dataset out recorded clinic/list.csv --bearing 270,90");

    let walks = walks(&dir.join("out"));
    let labels = |walk: &Value| {
        json!([walk["subject"], walk["label"], walk["severity"], walk["side"], walk["view"]])
    };
    assert_eq!(labels(&walks[0]), json!(["007", "hemiplegic", "severe", "left", "side"]));
    // Seen from their left they walk to the left, so picture and label are both mirrored.
    assert_eq!(labels(&walks[1]), json!(["8", "hemiplegic", null, "right", "side"]));
    assert!(walks[0]["clips"].as_u64() >= Some(2));

    for (list, cause) in [
        ("file,subject,label\nc.csv,1,normal\n", "line 2: there is no file"),
        ("file,subject,label\nb.csv,1,normal\nb.csv,2,normal\n", "listed twice"),
        ("file,subject,label\nb.csv,,normal\n", "`subject` is empty"),
        ("file,subject,label,side\nb.csv,1,other,L\n", "give left, right or both"),
        ("file,subject,label\nmm.csv,1,normal\n", "give positions in metres"),
    ] {
        fs::write(dir.join("clinic/list.csv"), list)?;
        fails(dir, "dataset refused recorded clinic/list.csv", cause);
        assert!(!dir.join("refused").exists());
    }
    Ok(())
}

#[test]
fn labelled_videos_give_a_clip_for_each_stride() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let dir = dir.path();
    fs::write(dir.join("walk.csv"), skeleton_csv(1.0))?;
    succeeds(dir, "simulate walk.mp4 --skeleton walk.csv --lines 270");
    fs::write(dir.join("list.csv"), "file,subject,label\nwalk.mp4,1,normal\n")?;

    succeeds(dir, "dataset out videos list.csv");

    let [walk] = &walks(&dir.join("out"))[..] else { panic!("there is one walk") };
    assert!(walk["view"] == "side" && walk["clips"].as_u64() >= Some(1), "{walk}");
    Ok(())
}

#[test]
fn gait_it_and_gait_ist_are_sampled_in_the_order_of_their_frame_numbers() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let dir = dir.path();
    // A bar 128 px tall that is 8 px wider in each frame, up to 12 frames.
    let film = |folder: &str, name: &str, frames: usize| {
        fs::create_dir_all(dir.join(folder))?;
        let bar = "color=black:s=160x160,format=gray,geq=lum='255*between(Y,16,143)*between(X,16,23+8*min(N,11))'";
        let mut ffmpeg = Command::new("ffmpeg");
        ffmpeg.args(["-v", "error", "-f", "lavfi", "-i", bar, "-frames:v", &frames.to_string()]);
        assert!(ffmpeg.arg(dir.join(folder).join(name)).status()?.success());
        fs::write(dir.join(folder).join("Thumbs.db"), "stray")
    };
    film("it/Parkinson/s5/silhouettes/side_view/s5pat4lvl2-1_front", "frame%d.jpg", 12)?;
    film("it/Parkinson/s5/silhouettes/front_view/s5pat4lvl2-1_front", "frame%d.jpg", 2)?;
    film("it/Normal/s13/silhouettes/side_view/s13normal-1_back", "frame%d.jpg", 2)?;
    fs::create_dir_all(dir.join("it/Normal/s1/silhouettes/side_view/s1normal-1_back"))?;
    film("ist/normal/sub1/silhouettes/sub1normal-1_back", "%d.png", 64)?;

    succeeds(dir, "dataset short gait-it it --size 16");
    succeeds(dir, "dataset long gait-ist ist --size 16");

    let widths = |name: &str| -> Vec<usize> {
        let pixels = fs::read(dir.join(name).join("silhouettes.bin")).unwrap();
        let width =
            |frame: &[u8]| frame.iter().map(|&it| f64::from(it)).sum::<f64>() / 255.0 / 16.0;
        pixels.chunks(16 * 16).map(|frame| width(frame).round() as usize).collect()
    };
    assert_eq!(widths("short"), (0..32).map(|frame| frame % 12 + 1).collect::<Vec<_>>());
    assert_eq!(widths("long"), (0..32).map(|frame| (2 * frame + 2).min(12)).collect::<Vec<_>>());
    let walk = &walks(&dir.join("short"))[0];
    assert_eq!(
        json!([walk["subject"], walk["label"], walk["severity"]]),
        json!(["s5", "parkinsonian", "severe"])
    );
    fails(dir, "dataset none gait-it it/Normal", "holds no sequences");
    Ok(())
}
