//! The shipped pattern network, from its inputs to what the user reads.

use std::fs;
use std::path::Path;

use anyhow::Result;
use gaitd::assessment::{Doubt, Label, Pattern, Side, Verdict};
use gaitd::model::{Kernels, Options};
use gaitd::nets::Stride;
use gaitd::nets::pattern::{Clips, Format, PatternNetwork, Sampling};
use gaitd::pose::{Joint, Pose};
use gaitd::sim::{Case, Condition, Scene, Viewpoint};
use serde_json::Value;

use crate::datasets::{fails, json_lines, succeeds};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn shipped() -> Vec<u8> {
    fs::read(Path::new(ROOT).join("models/pattern.onnx")).unwrap()
}

/// Four steps as a perfect pose network would see them.
fn watch(case: &Case, heading_deg: f64) -> (Vec<Pose>, Vec<Stride>) {
    let scene = Scene::pass(case.person.clone(), Viewpoint::Side, heading_deg, 0);
    let strides = Stride::all_in(&scene.truth().longest.unwrap().events);
    let strides = strides[strides.len() / 2 - 1..][..3].to_vec();
    let times = scene
        .frame_times()
        .filter(|at| (strides[0].start_s - 0.1..strides[2].end_s + 0.1).contains(at));
    (times.filter_map(|time_s| scene.pose(&scene.actors[0], time_s)).collect(), strides)
}

fn clips(poses: &[Pose], strides: &[Stride]) -> Result<Clips, Doubt> {
    Format::new(Sampling::Strides, 32).clips(poses, strides)
}

#[test]
fn rust_gives_the_outputs_that_pytorch_gave_on_every_kernel() {
    let numbers = |list: &Value| -> Vec<f64> { serde_json::from_value(list.clone()).unwrap() };
    for kernels in Kernels::available() {
        let words = format!(
            "models score models/pattern-reference --models models --json --kernels {kernels}"
        );
        let walks = json_lines(&succeeds(Path::new(ROOT), &words));
        assert_eq!(walks.len(), 4);
        for walk in &walks {
            for (index, output) in ["class", "severity", "side", "attention"].iter().enumerate() {
                let ours = numbers(&walk["scores"][0][output]);
                let scale = if *output == "attention" { 0.1 } else { 1.0 };
                for (reference, tolerance) in [("pytorch_int8", 0.02), ("pytorch_float32", 0.15)] {
                    let theirs = numbers(&walk[reference][index]);
                    assert_eq!(ours.len(), theirs.len());
                    let is_near =
                        ours.iter().zip(&theirs).all(|(a, b)| (a - b).abs() < tolerance * scale);
                    assert!(is_near, "{kernels} {output}: {ours:?}, {reference}: {theirs:?}");
                }
            }
        }
    }
}

#[test]
fn clear_cases_get_their_pattern_and_side_in_either_direction_and_never_another() -> Result<()> {
    let network = PatternNetwork::from_onnx(&shipped(), &Options::default())?;
    let conditions = [
        Condition::Normal,
        Condition::Diplegic,
        Condition::Hemiplegic,
        Condition::Neuropathic,
        Condition::Parkinsonian,
        Condition::Lurching,
    ];
    for condition in conditions {
        let expected = condition.to_string().parse::<Label>().ok();
        let mut named = 0;
        for seed in 0..6 {
            let case = Case::new(condition, 0.8, u64::MAX - seed);
            let (poses, strides) = watch(&case, 180.0 * (seed % 2) as f64);
            let walk = clips(&poses, &strides).unwrap();
            if let Verdict::Named(Pattern { label, side, attention, .. }) =
                network.verdict(&walk, &network.scores(&walk.clips)?)
            {
                assert_eq!(Some(label), expected, "{condition} {seed}");
                assert!(
                    side == case.side || side.is_none() && label != Label::Hemiplegic,
                    "{condition} {seed}"
                );
                assert!((attention.iter().sum::<f64>() - 1.0).abs() < 0.01);
                named += 1;
            }
        }
        assert!(expected.is_none() || named >= 4, "{condition}: {named} of 6");
    }
    Ok(())
}

#[test]
fn swapped_legs_change_only_the_opinion_of_which_is_which() {
    let (mut poses, strides) = watch(&Case::new(Condition::Hemiplegic, 0.5, 1), 0.0);
    let before = clips(&poses, &strides).unwrap().clips.remove(0);
    for pose in &mut poses {
        for joint in [Joint::Knee, Joint::Ankle, Joint::Heel, Joint::Toe] {
            pose.landmarks.swap(joint.index(Side::Left), joint.index(Side::Right));
        }
        // The size is measured down one side of the body.
        for joint in [Joint::Shoulder, Joint::Hip] {
            pose.landmarks.swap(joint.index(Side::Left), joint.index(Side::Right));
        }
    }
    let after = clips(&poses, &strides).unwrap().clips.remove(0);

    assert_eq!(before.silhouettes, after.silhouettes);
    let legs = |skeleton: &[f32]| -> Vec<f32> {
        skeleton.chunks(skeleton.len() / 32).flat_map(|frame| frame[33..57].to_vec()).collect()
    };
    assert_eq!(legs(&before.skeleton), legs(&after.skeleton));
    assert_ne!(before.skeleton, after.skeleton);
}

#[test]
fn a_walker_who_is_hidden_cut_off_or_tiny_is_not_judged() {
    let (poses, strides) = watch(&Case::new(Condition::Normal, 0.0, 1), 0.0);
    let changed = |change: fn(&mut Pose)| {
        let mut poses = poses.clone();
        poses.iter_mut().for_each(change);
        clips(&poses, &strides).err()
    };
    assert_eq!(changed(|_| {}), None);
    let no_foot = |pose: &mut Pose| pose.landmarks[Joint::Ankle.index(Side::Left)].visibility = 0.0;
    assert_eq!(changed(no_foot), Some(Doubt::NoClearStride));
    assert_eq!(
        changed(|pose| pose.landmarks.iter_mut().for_each(|it| it.pixel /= 12.0)),
        Some(Doubt::TooSmall)
    );
    let glimpses: Vec<_> = poses.iter().step_by(15).cloned().collect();
    assert_eq!(clips(&glimpses, &strides).err(), Some(Doubt::NoClearStride));
    assert_eq!(clips(&[], &strides).err(), Some(Doubt::NoClearStride));
}

#[test]
fn analyze_names_a_filmed_pattern_with_its_signs_and_on_request_its_attention() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let dir = dir.path();
    succeeds(dir, "simulate walk.mp4 --scenario asymmetric --lines 270 --fps 15");

    let walks =
        json_lines(&succeeds(dir, "analyze walk.mp4 --json --attention --report walk.html"));

    let pattern = &walks[0]["pattern"];
    assert!(pattern["label"] == "hemiplegic" && pattern["side"] == "right", "{}", walks[0]);
    assert_eq!(pattern["attention"].as_array().map(Vec::len), Some(32));
    let page = fs::read_to_string(dir.join("walk.html"))?;
    let (_, agreeing) = page.split_once("<dt>Agrees</dt>").unwrap();
    assert!(agreeing.starts_with("<dd>Right knee, most flexion in swing"));
    assert!(page.contains("attention over the gait cycle"));
    Ok(())
}

#[test]
fn only_a_model_that_fits_is_installed_and_a_damaged_one_is_never_passed_over() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let (dir, model) = (dir.path(), shipped());
    let edited = |from: &str, to: &str| {
        let at = model.windows(from.len()).rposition(|it| it == from.as_bytes()).unwrap();
        [&model[..at], to.as_bytes(), &model[at + from.len()..]].concat()
    };
    for (onnx, cause) in [
        (model[..model.len() / 2].to_vec(), "not a whole ONNX file"),
        (edited("gaitd.pattern", "gaitd.another"), "not a pattern model"),
        (edited("\"side_px\": 32", "\"side_px\": 64"), "its inputs have the shapes"),
        (edited("\"version\": 1", "\"version\": 7"), "another release"),
        (edited("\"diplegic\"", "\"antalgic\""), "neither one of the five"),
    ] {
        fs::write(dir.join("new.onnx"), onnx)?;
        fails(dir, "models install new.onnx --models site", cause);
        assert!(!dir.join("site").exists());
    }

    fs::write(dir.join("new.onnx"), &model)?;
    fs::write(dir.join("unit.toml"), "[models]\ndir = 'site'")?;
    succeeds(dir, "models install new.onnx --config unit.toml");
    assert!(succeeds(dir, "models list --models site").contains("site/pattern.onnx"));

    fs::write(dir.join("site/pattern.onnx"), &model[..1000])?;
    let options = Options { models: Some(dir.join("site")), ..Options::default() };
    let error = PatternNetwork::load(&options).err().unwrap();
    assert!(format!("{error:#}").contains("remove it to use gaitd's own"));
    Ok(())
}
