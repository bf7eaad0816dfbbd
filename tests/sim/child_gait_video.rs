//! The EVGS network: its clips, its datasets, and the shipped model.

use std::fs;
use std::path::Path;

use anyhow::Result;
use gaitd::assessment::evgs::{Form, Item};
use gaitd::assessment::{Assessment, Doubt, Event, Finding, Measure, Reason, Verdict, View};
use gaitd::gait::{Setting, findings};
use gaitd::model::{Kernels, Options};
use gaitd::nets::evgs::{FILE, Format, Landings, Sight};
use gaitd::nets::{pattern, signature};
use gaitd::pose::{Joint, Pose, Side};
use gaitd::sim::{Child, Person, Scenario, Scene, SeenFrom, Viewpoint};
use serde_json::{Value, json};

use crate::datasets::{fails, json_lines, succeeds};

const LEG: [Joint; 5] = [Joint::Hip, Joint::Knee, Joint::Ankle, Joint::Heel, Joint::Toe];

/// As a perfect pose network would see the first actor.
fn watch(scene: &Scene) -> (Vec<Event>, Vec<Pose>) {
    let poses = scene.frame_times().filter_map(|time_s| scene.pose(&scene.actors[0], time_s));
    (scene.truth().longest.unwrap().events, poses.collect())
}

fn clips(view: View, (events, poses): &(Vec<Event>, Vec<Pose>)) -> [Landings; 2] {
    Format::SMALL.clips(view, events, poses).unwrap()
}

fn lines(dataset: &Path) -> Vec<Value> {
    json_lines(&fs::read_to_string(dataset.join("walks.jsonl")).unwrap())
}

#[test]
fn rust_gives_the_outputs_that_pytorch_gave_on_every_kernel() {
    let numbers = |list: &Value| -> Vec<f64> { serde_json::from_value(list[0].clone()).unwrap() };
    for kernels in Kernels::available() {
        let words =
            format!("models rate models/evgs-reference --models models --kernels {kernels}");
        let lines = json_lines(&succeeds(Path::new(env!("CARGO_MANIFEST_DIR")), &words));
        assert_eq!(lines.len(), 3);
        for line in &lines {
            for (reference, tolerance) in [("pytorch_int8", 0.1), ("pytorch_float32", 0.3)] {
                let (ours, theirs) = (numbers(&line["log_odds"]), numbers(&line[reference]));
                assert_eq!([ours.len(), theirs.len()], [34; 2]);
                let is_near = ours.iter().zip(&theirs).all(|(a, b)| (a - b).abs() < tolerance);
                assert!(is_near, "{kernels}: {ours:?}, {reference}: {theirs:?}");
            }
        }
    }
}

#[test]
fn only_the_walkers_patches_reach_the_network() -> Result<()> {
    let network = FILE.load(&Options::default())?;
    let [Landings { mut clips, .. }, _] =
        clips(View::Side, &watch(&Child::random(1).scene(SeenFrom::Left)));
    let mut clip = clips.remove(0);
    let (before, size) = (network.log_odds(&clip)?, clip.patches.len() / clip.foreground.len());
    let kept = clip.foreground.iter().filter(|&&it| it == 1).count();
    assert!((40..clip.foreground.len() / 2).contains(&kept), "{kept}");

    for (painted, changes) in [(0, false), (1, true)] {
        let patches = clip.patches.chunks_mut(size).zip(&clip.foreground);
        patches.filter(|it| *it.1 == painted).for_each(|(patch, _)| patch.fill(255));
        assert_eq!(network.log_odds(&clip)? != before, changes);
    }
    Ok(())
}

#[test]
fn the_landing_leg_is_red_and_leads_to_the_right_from_every_side_whatever_the_legs_are_called() {
    let child = Child::random(2);
    for (seen_from, view, sights) in [
        (SeenFrom::Left, View::Side, [Sight::Near, Sight::Far]),
        (SeenFrom::Right, View::Side, [Sight::Far, Sight::Near]),
        (SeenFrom::Front, View::Front, [Sight::Along; 2]),
        (SeenFrom::Back, View::Back, [Sight::Along; 2]),
    ] {
        let mut seen = watch(&child.scene(seen_from));
        let legs = clips(view, &seen);
        assert_eq!(legs.each_ref().map(|leg| leg.sight), sights);
        for clip in legs.iter().flat_map(|leg| &leg.clips) {
            // The first frames' patches, of 6 across and 8 down, each with 256 pixels of a colour.
            let mean_column = |colour: usize| {
                let ink = |(at, patch): (usize, &[u8])| {
                    let is_ink = |pixel: &usize| {
                        patch[256 * colour + pixel] > 200 && patch[256 + pixel] < 60
                    };
                    vec![
                        (at % 6) as f64;
                        if at >= 24 { (0..256).filter(is_ink).count() } else { 0 }
                    ]
                };
                let columns: Vec<_> =
                    clip.patches.chunks(768).take(48).enumerate().flat_map(ink).collect();
                columns.iter().sum::<f64>() / columns.len() as f64
            };
            assert!(mean_column(0) > mean_column(2), "from {seen_from}");
        }

        for pose in seen.1.iter_mut().step_by(3) {
            for joint in LEG.into_iter().chain([Joint::Shoulder]) {
                pose.landmarks.swap(joint.index(Side::Left), joint.index(Side::Right));
            }
        }
        let levels = |legs: [Landings; 2]| {
            legs.into_iter().flat_map(|leg| leg.clips).flat_map(|clip| clip.patches)
        };
        assert!(
            levels(clips(view, &seen)).zip(levels(legs)).all(|(a, b)| a.abs_diff(b) < 2),
            "from {seen_from}"
        );
    }
}

#[test]
fn a_walk_that_is_oblique_or_has_gaps_gives_no_clips() {
    let (events, mut poses) = watch(&Child::random(3).scene(SeenFrom::Left));
    assert_eq!(Format::SMALL.clips(View::Oblique, &events, &poses), None);
    poses.retain(|pose| pose.time_s % 0.5 > 0.25);
    assert_eq!(Format::SMALL.clips(View::Side, &events, &poses), None);
    assert_eq!(Format::SMALL.clips(View::Side, &[], &[]), None);
}

#[test]
fn the_shipped_model_answers_only_what_its_view_shows_and_its_gate_allows() -> Result<()> {
    let network = FILE.load(&Options::default())?;
    let mut form = Form::default();
    let legs = clips(View::Side, &watch(&Child::random(4).scene(SeenFrom::Right)));
    network.add_scores(&legs, &mut form)?;
    assert!(form.get(Side::Right, Item::TrunkSagittal).is_some());
    assert_eq!(form.get(Side::Right, Item::FootClearance), None);
    for (_, item, rating) in form.iter() {
        assert_eq!(item.rule().plane, Sight::Near.plane());
        assert!(rating.score <= 1 && rating.is_proposal(item));
    }
    Ok(())
}

#[test]
fn a_deviation_of_one_leg_is_put_on_that_leg() -> Result<()> {
    let network = FILE.load(&Options::default())?;
    let item = Item::KneeTerminalSwing;
    for (side, seen_from) in
        Side::BOTH.into_iter().flat_map(|side| [(side, SeenFrom::Left), (side, SeenFrom::Right)])
    {
        let scores =
            |child: &Child| [side, side.other()].map(|it| child.form().get(it, item).score);
        let child = (0..).map(Child::random).find(|child| scores(child) == [2, 0]).unwrap();
        let mut form = Form::default();

        network.add_scores(&clips(View::Side, &watch(&child.scene(seen_from))), &mut form)?;

        let found = [side, side.other()].map(|it| form.get(it, item).map(|rating| rating.score));
        assert_eq!(found, [Some(1), Some(0)], "{side}, from {seen_from}");
    }
    Ok(())
}

#[test]
fn no_network_judges_a_walk_whose_clock_is_wrong_nor_scores_legs_that_it_cannot_see() -> Result<()>
{
    let options = Options::default();
    let (patterns, signatures) = (pattern::FILE.load(&options)?, signature::FILE.load(&options)?);
    let evgs = FILE.load(&options)?;
    let scene = Child::random(4).scene(SeenFrom::Right);
    let (poses, image_size) = (watch(&scene).1, scene.camera.image_size);
    let setting =
        Setting { image_size, camera: None, camera_moved: false, height_m: None, traces: false };
    let [Finding::Walk(walk)] = &findings(&poses, &setting)[..] else {
        panic!("there is one walk")
    };

    for (reason, is_scored, doubt, is_signed) in [
        (Reason::NoScale, true, None, true),
        (Reason::WrongClock, false, Some(Doubt::WrongClock), false),
        (Reason::FeetHidden, false, Some(Doubt::NoClearStride), true),
        (Reason::TooSmall, false, None, true),
    ] {
        let withheld = [(Measure::Speed, reason)].into();
        let mut walk = Assessment { withheld, evgs: Form::default(), ..*walk.clone() };

        evgs.read(&mut walk, &poses);
        patterns.read(&mut walk, &poses, false);
        signatures.read(&mut walk, &poses);

        let is_refused = |doubt: &Doubt| walk.pattern == Some(Verdict::Withheld(*doubt));
        let found = [Doubt::WrongClock, Doubt::NoClearStride].into_iter().find(is_refused);
        let found = (!walk.evgs.is_empty(), found, walk.signature.is_some());
        assert_eq!(found, (is_scored, doubt, is_signed), "{reason}");
    }
    Ok(())
}

#[test]
fn a_scored_video_gives_the_childs_walk_and_not_the_adults() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let dir = dir.path();
    succeeds(dir, "simulate a.mp4 --child front --seed 1 --lines 360");
    for (list, cause) in [
        ("file,subject,left_heel_lift\na.mp4,7,3\n", "`left_heel_lift` is \"3\""),
        ("file,subject,heel_lift\na.mp4,7,1\n", "with left_heel_lift or right_heel_lift"),
        ("file,subject,left_heel_lift,left_heel\na.mp4,7,1,1\n", "`left_heel` names no item"),
    ] {
        fs::write(dir.join("list.csv"), list)?;
        fails(dir, "dataset out evgs videos list.csv", cause);
    }
    fs::write(
        dir.join("list.csv"),
        "file,subject,Right_Foot_Rotation,left_heel_lift\na.mp4,7,2,1\n",
    )?;

    succeeds(dir, "dataset out evgs videos list.csv");

    let [left, right] = &lines(&dir.join("out"))[..] else { panic!("one walk makes two lines") };
    assert_eq!(left["items"]["foot_rotation"]["scores"], json!([null, 2]));
    assert_eq!(right["items"]["foot_rotation"]["scores"], json!([2, null]));
    assert_eq!([&left["items"]["heel_lift"], &left["subject"]], [&Value::Null, &json!("7")]);
    Ok(())
}

#[test]
fn cgv_poses_become_clips_with_each_legs_labels() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let dir = dir.path();
    let front = Scene::pass(Person::adult(1), Viewpoint::Front, 0.0, 1);
    for (pass, scene) in [
        ("007/007-1_forward_0-99_filtered_pose", &front),
        ("007/007-1_left_0-99_filtered_pose", &Scenario::Returning.scene(Viewpoint::Side, 1)),
        ("8/8-1_forward_0-99_filtered_pose", &front),
    ] {
        let folder = dir.join("cgv/dataset").join(pass);
        fs::create_dir_all(&folder)?;
        for (index, time_s) in scene.frame_times().enumerate() {
            // BlazePose's landmark for each of COCO-WholeBody's first 23.
            let order = [
                0, 2, 5, 7, 8, 11, 12, 13, 14, 15, 16, 23, 24, 25, 26, 27, 28, 31, 31, 29, 32, 32,
                30,
            ];
            let instance = scene.bare_pose(&scene.actors[0], time_s).map(|pose| {
                let marks = order.map(|at| pose.landmarks[at]);
                json!({"keypoints": marks.map(|it| [it.pixel.x, it.pixel.y]), "keypoint_scores": marks.map(|it| it.visibility)})
            });
            let video = json!({"width": 1280, "height": 720, "fps": 30});
            let frame = json!({"frame_index": index, "video_info": video, "instance_info": instance.as_slice()});
            fs::write(folder.join(format!("frame_{index}.json")), frame.to_string())?;
        }
    }
    fails(dir, "dataset out evgs cgv cgv", "track1_train.json");
    let labels = json!([{"patient_id": 7, "left": {"4": 1, "11": 1, "Total": 2}, "right": {"4": 0, "11": 0}}]);
    fs::write(dir.join("cgv/track1_train.json"), labels.to_string())?;

    succeeds(dir, "dataset out evgs cgv cgv");

    let lines = lines(&dir.join("out"));
    assert_eq!(
        Vec::from_iter(lines.iter().map(|it| &it["label"])),
        ["along", "along", "near", "far"]
    );
    assert_eq!(lines[0]["items"]["hindfoot_valgus"]["scores"], json!([1, 0]));
    assert_eq!(lines[3]["items"]["knee_flexion_swing"]["scores"], json!([0, 1]));
    Ok(())
}
