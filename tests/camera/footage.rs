//! One simulated walk, saved as phones and CCTV recorders would, through the whole of `analyze`.

use std::fs;
use std::path::Path;
use std::process::Command;

use gaitd::sim::{Person, Scene, Viewpoint};
use serde_json::Value;
use tempfile::tempdir;

use crate::clips::{clip, ffmpeg};
use crate::room::{SIZE, film};
use crate::support::process::{gaitd, output_of, refusal_of};

/// Cadence and both speeds of the one walk in the video.
fn measures(video: &Path, camera: &Path) -> [f64; 3] {
    let output = output_of(gaitd().args(["analyze", "--json", "--camera"]).args([camera, video]));
    let lines = output.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let walks: Vec<_> = lines.filter(|line| line["measures"].is_object()).collect();
    assert_eq!(walks.len(), 1, "{video:?}: {output}");
    ["cadence_per_min", "speed_m_s", "steady_speed_m_s"].map(|name| {
        walks[0]["measures"][name].as_f64().unwrap_or_else(|| panic!("{video:?}: {output}"))
    })
}

#[test]
fn each_kind_of_footage_gives_the_clean_files_result() {
    let dir = tempdir().unwrap();
    let path = |name: &str| dir.path().join(name);
    let mut scene = Scene::pass(Person::adult(1), Viewpoint::Side, 0.0, 1);
    scene.camera.image_size = SIZE;
    fs::write(path("camera.toml"), scene.camera_file().to_text().unwrap()).unwrap();
    let clean = film(&scene, dir.path(), "clean.mp4");
    let made = |from: &Path, name, options: &str| {
        let options = format!("-preset ultrafast -crf 20 {options}");
        ffmpeg(&["-i", from.to_str().unwrap()], &options, &path(name));
        path(name)
    };
    let hevc = "-vf transpose=clock -c:v libx265 -x265-params log-level=0 -pix_fmt yuv420p10le";
    let videos = [
        made(&made(&clean, "sideways.mov", hevc), "phone.MOV", "-c copy -metadata:s:v rotate=90"),
        made(&clean, "variable.mp4", r"-vf select='gte(t\,3)+not(mod(n\,2))' -fps_mode vfr"),
        made(&clean, "10-fps.mp4", r"-vf select='not(mod(n\,3))' -fps_mode vfr"),
        made(&clean, "repeated-to-240-fps.mkv", "-vf fps=240"),
        made(&clean, "odd-and-anamorphic.mkv", "-vf scale=481:359,setdar=16/9 -pix_fmt yuv444p"),
        made(&clean, "night.mp4", "-vf hue=s=0,lutyuv=y=val/3+8,noise=c0s=5:c0f=t"),
    ];

    let expected = measures(&clean, &path("camera.toml"));
    for video in videos {
        let found = measures(&video, &path("camera.toml"));
        let agrees =
            found.iter().zip(expected).all(|(found, clean)| (found / clean - 1.0).abs() < 0.02);
        assert!(agrees, "{video:?} gives {found:?}, and the clean file {expected:?}");
    }
}

#[test]
fn each_fault_of_a_file_or_the_machine_gives_one_line() {
    let dir = tempdir().unwrap();
    let whole = fs::read(clip(dir.path(), "whole.mp4", "")).unwrap();
    for (name, bytes) in
        [("empty.mp4", &[][..]), ("cut.mp4", &whole[..900]), ("notes.mp4", b"well")]
    {
        fs::write(dir.path().join(name), bytes).unwrap();
    }
    // Fetching needs the path that is taken away below, and would add a line.
    output_of(gaitd().args(["models", "fetch"]));
    let assert_says = |command: &mut Command, name, cause| {
        let log = refusal_of(command.current_dir(&dir).args(["analyze", name]));
        assert!(log.lines().count() == 1 && log.contains(name) && log.contains(cause), "{log}");
    };
    assert_says(&mut gaitd(), "absent.mp4", "No such file");
    assert_says(&mut gaitd(), "empty.mp4", "is empty; copy");
    assert_says(&mut gaitd(), "cut.mp4", "is cut off");
    assert_says(&mut gaitd(), "notes.mp4", "not a video");
    assert_says(gaitd().env("PATH", dir.path()), "whole.mp4", "sudo apt install ffmpeg");
}
