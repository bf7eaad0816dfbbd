//! The shipped signature network, and the datasets that it can be retrained on.

use std::fs;
use std::path::Path;

use anyhow::Result;
use gaitd::assessment::GaitSignature;
use gaitd::model::Options;
use gaitd::nets::Stride;
use gaitd::nets::signature;
use gaitd::sim::{Person, Regular, Scene, Viewpoint};
use jpeg_encoder::{ColorType, Encoder};
use serde_json::Value;

use crate::datasets::{fails, json_lines, succeeds};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn numbers(list: &Value) -> Vec<f64> {
    serde_json::from_value(list.clone()).unwrap()
}

#[test]
fn rust_gives_the_signature_that_pytorch_gave() {
    let signed =
        succeeds(Path::new(ROOT), "models sign models/signature-reference --models models");
    let [walk] = &json_lines(&signed)[..] else { panic!("there is one walk") };
    let ours = numbers(&walk["signature"]);
    for (reference, levels) in [("pytorch_int8", 0.6), ("pytorch_float32", 4.0)] {
        let theirs = numbers(&walk[reference][0]);
        let scale = 127.0 / theirs.iter().fold(0.0, |largest, it| it.abs().max(largest));
        assert_eq!((ours.len(), theirs.len()), (128, 128));
        assert!(
            ours.iter().zip(theirs).all(|(a, b)| (a - b * scale).abs() < levels),
            "{reference}"
        );
    }
}

#[test]
fn new_people_are_told_apart_in_other_clothes_at_other_speeds() -> Result<()> {
    let network = signature::FILE.load(&Options::default())?;
    let sign = |person: u64, walk| {
        let outing = Regular::new(77 << 32 | person).outing(walk, 2);
        let ([start_s, end_s], poses) = outing.stride(&Default::default()).unwrap();
        let stride = Stride { side: gaitd::pose::Side::Left, start_s, end_s };
        network.sign(&poses, &[stride]).unwrap().unwrap()
    };
    let enrol = |person| GaitSignature::mean(&[0, 1, 2].map(|walk| sign(person, walk))).unwrap();
    let enrolled: Vec<_> = (0..20).map(enrol).collect();

    let is_found = |&person: &usize| {
        let walk = sign(person as u64, 3);
        enrolled.iter().all(|other| other.similarity(&walk) <= enrolled[person].similarity(&walk))
    };
    let found = (0..20).filter(is_found).count();
    assert!(found >= 14, "{found} of 20");
    Ok(())
}

#[test]
fn a_walker_whose_feet_are_never_seen_gets_no_signature() -> Result<()> {
    let scene = Scene::pass(Person::adult(1), Viewpoint::Side, 0.0, 0);
    let strides = Stride::all_in(&scene.truth().longest.unwrap().events);
    let mut poses = scene.tracks().remove(0).poses;
    let network = signature::FILE.load(&Options::default())?;
    assert!(network.sign(&poses, &strides)?.is_some());

    poses
        .iter_mut()
        .for_each(|it| it.landmarks[25..].iter_mut().for_each(|it| it.visibility = 0.0));
    assert!(network.sign(&poses, &strides)?.is_none());
    Ok(())
}

#[test]
fn analyze_gives_signatures_only_when_asked_and_names_the_installed_model() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let dir = dir.path();
    succeeds(dir, "simulate walk.mp4 --lines 240");
    assert!(!succeeds(dir, "analyze walk.mp4 --json").contains("signature"));

    let walk = &json_lines(&succeeds(dir, "analyze walk.mp4 --json --signature"))[0];
    assert_eq!(numbers(&walk["signature"]).len(), 128);

    fs::copy(Path::new(ROOT).join("models/signature.onnx"), dir.join("new.onnx"))?;
    let listed = succeeds(dir, "models install new.onnx --models site");
    let tag = walk["signature_model"].as_str().unwrap();
    assert!(listed.contains(&format!("site/signature.onnx  sha256:{tag}")), "{listed}");
    Ok(())
}

/// A trunk, and below it a foot that moves a pixel to the right in each frame.
fn film(folder: &Path, frames: usize) -> Result<()> {
    fs::create_dir_all(folder)?;
    for frame in 0..frames {
        let is_person = |x: usize, y: usize| match y {
            8..48 => (24..40).contains(&x),
            48..56 => (22 + frame..28 + frame).contains(&x),
            _ => false,
        };
        let pixels: Vec<_> =
            (0..64 * 64).map(|at| 255 * u8::from(is_person(at % 64, at / 64))).collect();
        let encoder = Encoder::new_file(folder.join(format!("f{frame}.jpg")), 95)?;
        encoder.encode(&pixels, 64, 64, ColorType::Luma)?;
    }
    Ok(fs::write(folder.join("Thumbs.db"), "stray")?)
}

/// Each sequence's subject, label, view, role and number of clips.
fn read(dir: &Path, set: &str, folders: &[&str]) -> Result<Vec<String>> {
    folders.iter().try_for_each(|folder| film(&dir.join(set).join(folder), 14))?;
    succeeds(dir, &format!("dataset {set}.out signature {set} {set}"));
    let walks = json_lines(&fs::read_to_string(dir.join(format!("{set}.out/walks.jsonl")))?);
    let words =
        |walk: &Value| ["subject", "label", "view", "role", "clips"].map(|it| walk[it].to_string());
    Ok(walks.iter().map(|walk| words(walk).join(" ").replace('"', "")).collect())
}

#[test]
fn casia_b_is_split_as_its_protocol_says_and_its_frames_are_in_order() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let dir = dir.path();
    fs::create_dir_all(dir.join("casia-b/075/nm-06/180"))?;
    let folders =
        ["074/nm-05/000", "075/cl-01/090", "075/nm-04/018", "075/nm-05/090", "075/bkgrd/090"];
    let expected =
        ["074 nm 000 train 1", "075 cl 090 probe 1", "075 nm 018 gallery 1", "075 nm 090 probe 1"];
    assert_eq!(read(dir, "casia-b", &folders)?, [&expected[..], &["075 nm 180 probe 0"]].concat());

    // Out of order, the foot would move left from frame 10 to frame 2.
    let pictures = fs::read(dir.join("casia-b.out/pictures.bin"))?;
    for picture in pictures.chunks(4 * 48 * 32) {
        let rightward = &picture[(2 * 48 + 44) * 32..][..32];
        assert!(
            rightward.iter().all(|&it| it > 120) && rightward.iter().any(|&it| it > 138),
            "{rightward:?}"
        );
    }
    fails(dir, "dataset none signature casia-b casia-b/075", "folders like 001/nm-01/090");
    assert!(!dir.join("none").exists());
    Ok(())
}

#[test]
fn casia_c_is_read_with_its_subject_folders_single_or_doubled() -> Result<()> {
    let expected = [
        "100 fn side train 1",
        "101 fq side probe 1",
        "101 fn side gallery 1",
        "101 fn side probe 1",
    ];
    for folders in [
        ["100/fn00", "101/fq00", "101/fn01", "101/fn02"],
        ["100/100/fn00", "101/101/fq00", "101/101/fn01", "101/101/fn02"],
    ] {
        assert_eq!(read(tempfile::tempdir()?.path(), "casia-c", &folders)?, expected);
    }
    Ok(())
}

#[test]
fn gait3d_is_split_by_its_own_file() -> Result<()> {
    let dir = tempfile::tempdir()?;
    let dir = dir.path();
    fails(dir, "dataset none signature gait3d gait3d", "Gait3D.json");
    fs::create_dir(dir.join("gait3d"))?;
    let split = r#"{"TRAIN_SET": ["0000"], "TEST_SET": ["0002"], "PROBE_SET": ["0002-camid3_videoid2-seq1"]}"#;
    fs::write(dir.join("gait3d/Gait3D.json"), split)?;
    let folders = [("0000", 0), ("0001", 0), ("0002", 0), ("0002", 1)]
        .map(|(subject, take)| format!("2D_Silhouettes/{subject}/camid3_videoid2/seq{take}"));

    let expected = [("0000", "train"), ("0002", "gallery"), ("0002", "probe")]
        .map(|(subject, role)| format!("{subject} wild camid3_videoid2 {role} 1"));
    assert_eq!(read(dir, "gait3d", &folders.each_ref().map(String::as_str))?, expected);
    Ok(())
}
