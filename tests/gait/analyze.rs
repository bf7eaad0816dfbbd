//! `gaitd analyze`, as people and scripts use it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use crate::support::process::{Process, dated, gaitd, output_of, refusal_of};

/// A simulated walk, with its camera file and truth.
struct Clip(TempDir);

impl Clip {
    fn new() -> Self {
        let clip = Self(tempfile::tempdir().unwrap());
        output_of(gaitd().args(["simulate", "--lines", "480", "--seed", "4"]).arg(clip.video()));
        clip
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn video(&self) -> PathBuf {
        self.path("walk.mp4")
    }

    fn filtered(&self, filter: &str) -> PathBuf {
        let mut ffmpeg = Command::new("ffmpeg");
        ffmpeg.args(["-y", "-i"]).arg(self.video()).args(["-vf", filter, "-preset", "ultrafast"]);
        output_of(ffmpeg.arg(self.path("filtered.mp4")));
        self.path("filtered.mp4")
    }

    fn analyze(&self, video: &Path) -> Command {
        let mut command = gaitd();
        command.arg("analyze").arg(video).arg("--camera").arg(self.path("walk.camera.toml"));
        command
    }

    #[track_caller]
    fn assert_is_the_true_walk(&self, line: &str) {
        let walk: Value = serde_json::from_str(line).unwrap();
        let truth = std::fs::read_to_string(self.path("walk.truth.json")).unwrap();
        let truth: Value = serde_json::from_str(&truth).unwrap();
        let is_near =
            |a: &Value, b: &Value| (a.as_f64().unwrap() - b.as_f64().unwrap()).abs() < 0.04;

        assert!(is_near(&walk["measures"]["speed_m_s"], &truth["speed_m_s"]), "{line}");
        assert_eq!(walk["withheld"]["step_width_m"], "needs a view along the walk");
        let step = &truth["steps"][2];
        let is_that_step = |it: &Value| {
            it["side"] == step["side"]
                && ["end_s", "time_s", "length_m"].iter().all(|key| is_near(&it[key], &step[key]))
        };
        assert!(walk["steps"].as_array().unwrap().iter().any(is_that_step), "{line}");
    }
}

#[test]
fn turned_and_mirrored_pictures_give_the_true_walk_when_told() {
    let clip = Clip::new();
    for (filter, flags) in [("transpose=cclock", &["--rotate", "90"][..]), ("hflip", &["--mirror"])]
    {
        let mut command = clip.analyze(&clip.filtered(filter));
        clip.assert_is_the_true_walk(&output_of(command.arg("--json").args(flags)));
    }
}

#[test]
fn a_bad_file_costs_none_of_the_others_their_results() {
    let clip = Clip::new();
    let mut command = clip.analyze(&clip.path("missing.mp4"));
    let mut process = Process::start(command.arg(clip.video()).arg("--json"));

    assert_eq!(process.wait().code(), Some(1));
    assert!(process.log().contains("missing.mp4") && process.log().contains("1 of 2 videos"));
    clip.assert_is_the_true_walk(&process.output());
}

#[test]
fn a_video_without_a_walk_says_so_and_succeeds() {
    let clip = Clip::new();
    let glimpse = clip.filtered("trim=2:2.6");
    assert!(output_of(&mut clip.analyze(&glimpse)).contains("no walk found"));
    assert_eq!(output_of(clip.analyze(&glimpse).arg("--json")), "");
}

#[test]
fn table_report_and_overlay_come_from_one_run_and_overwrite_no_video() {
    let clip = Clip::new();
    let video = clip.path("<b>walk.mp4");
    std::fs::copy(clip.video(), &video).unwrap();
    let (report, overlay) = (clip.path("report.html"), clip.path("overlay.mp4"));
    let mut command = clip.analyze(&video);
    command.args(["--age", "70", "--report"]).arg(&report).arg("--overlay").arg(&overlay);

    let table = output_of(&mut command);
    assert!(table.contains("side view") && table.contains("Cadence") && table.contains("Withheld"));
    let page = std::fs::read_to_string(report).unwrap();
    assert!(page.contains("&lt;b&gt;walk.mp4") && page.contains("usual range"));
    assert!(page.matches("<svg").count() > 4 && !page.contains("src=") && !page.contains("<link"));
    let frames = |video: &Path| {
        let flags = "-v error -count_packets -show_entries stream=nb_read_packets -of csv";
        output_of(Command::new("ffprobe").args(flags.split(' ')).arg(video))
    };
    assert_eq!(frames(&overlay), frames(&video));
    assert!(refusal_of(&mut command).contains("already exists"));
}

#[test]
fn a_folder_of_two_people_gives_each_their_own_height_and_date() {
    let clip = Clip::new();
    let film = dated(&clip.video(), "2026-06-15T12:00:00Z");
    for (folder, video) in [("Ann", film), ("Bob", clip.video())] {
        let folder = clip.path("clinic").join(folder);
        std::fs::create_dir_all(&folder).unwrap();
        std::fs::rename(video, folder.join("IMG_1.MOV")).unwrap();
        std::fs::write(folder.join("notes.txt"), "no video").unwrap();
    }
    std::fs::write(clip.path("people.csv"), "Video,Height,Age\nAnn,150,70\nBob,180,").unwrap();
    let analyze = |csv: &str| {
        let mut command = gaitd();
        let flags = "analyze clinic --people people.csv --report all.html --csv".split(' ');
        command.current_dir(clip.path("")).env("TZ", "UTC").args(flags).arg(csv);
        command
    };
    assert!(refusal_of(&mut analyze("people.csv")).contains("would overwrite the list"));

    output_of(&mut analyze("walks.csv"));

    let mut sheet = csv::Reader::from_path(clip.path("walks.csv")).unwrap();
    let rows: Vec<BTreeMap<String, String>> = sheet.deserialize().map(Result::unwrap).collect();
    let [ann, bob] = &rows[..] else { panic!("{rows:?}") };
    let cells = |column: &str| [ann, bob].map(|row| row[column].as_str());
    assert_eq!([cells("dated"), cells("height_m")], [["2026-06-15", ""], ["1.5", "1.8"]]);
    let [slow, fast] = cells("speed_m_s").map(|speed| speed.parse::<f64>().unwrap());
    assert!((fast / slow - 1.2).abs() < 0.03, "{slow} and {fast} m/s");
    let page = std::fs::read_to_string(clip.path("all.html")).unwrap();
    assert!(page.contains("Overview") && page.contains("dated 15 Jun 2026 · height 1.50 m"));
    assert!(page.contains("No age was given") && page.contains("aged 70"));
}
