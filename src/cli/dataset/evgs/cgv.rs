//! Reads the pose-only release of the Children Gait Video dataset. It has no pictures, so its
//! clips are skeletons on grey.
//!
//! The layout is `dataset/CHILD/CHILD-VISIT_VIEW_FROM-TO_filtered_pose/frame_N.json`. It comes from
//! public code that reads this release, not from the archive itself.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use indicatif::ProgressIterator;
use nalgebra::{Point2, Vector2, Vector3};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::{Dataset, Labels};
use crate::assessment::Finding;
use crate::assessment::evgs::Form;
use crate::cli::dataset::pictures::{entries, name};
use crate::gait::{self, Setting};
use crate::pose::{Joint, LANDMARKS, Landmark, NOSE, Pose, Side, Silhouette};

/// Each joint's left and right keypoint in COCO-WholeBody.
const KEYPOINTS: [(Joint, [usize; 2]); 9] = [
    (Joint::Ear, [3, 4]),
    (Joint::Shoulder, [5, 6]),
    (Joint::Elbow, [7, 8]),
    (Joint::Wrist, [9, 10]),
    (Joint::Hip, [11, 12]),
    (Joint::Knee, [13, 14]),
    (Joint::Ankle, [15, 16]),
    (Joint::Toe, [17, 20]),
    (Joint::Heel, [19, 22]),
];
const BODY_AND_FEET: usize = 23;
/// The guessed distance between a left and a right joint.
const BREADTH_M: f32 = 0.25;

#[derive(Deserialize)]
struct Scored {
    patient_id: u32,
    /// By the items' numbers, beside a total.
    left: BTreeMap<String, u8>,
    right: BTreeMap<String, u8>,
}

#[derive(Deserialize)]
struct Frame {
    frame_index: u32,
    video_info: Video,
    instance_info: Vec<Instance>,
}

#[derive(Deserialize)]
struct Video {
    width: usize,
    height: usize,
    fps: f64,
}

#[derive(Deserialize)]
struct Instance {
    keypoints: Vec<[f32; 2]>,
    keypoint_scores: Vec<f32>,
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let read = || anyhow::Ok(serde_json::from_slice(&std::fs::read(path)?)?);
    read().with_context(|| format!("cannot read {}", path.display()))
}

/// Each pass's folder. Children without labels, who are the challenge's test set, are left out.
pub fn find(root: &Path) -> Result<Vec<(PathBuf, Labels)>> {
    let children: Vec<Scored> = read_json(&root.join("track1_train.json"))?;
    let mut passes = Vec::new();
    for folder in entries(&root.join("dataset"))? {
        let is_theirs = |child: &&Scored| name(&folder).parse() == Ok(child.patient_id);
        let Some(child) = children.iter().find(is_theirs) else { continue };
        let scores: BTreeMap<_, _> = Form::places()
            .filter_map(|(side, item)| {
                let leg = [&child.left, &child.right][side as usize];
                Some(((side, item), *leg.get(&(item as u8).to_string())?))
            })
            .collect();
        for pass in entries(&folder)?.into_iter().filter(|it| it.is_dir()) {
            let (source, subject) = (name(&pass), format!("cgv-{}", child.patient_id));
            passes.push((
                pass,
                Labels { source, subject, scores: scores.clone(), values: BTreeMap::new() },
            ));
        }
    }
    ensure!(
        !passes.is_empty(),
        "{} holds no pass of a child that track1_train.json names",
        root.join("dataset").display()
    );
    Ok(passes)
}

pub fn read(passes: Vec<(PathBuf, Labels)>, mut dataset: Dataset) -> Result<Dataset> {
    for (folder, labels) in passes.iter().progress() {
        let files = entries(folder)?.into_iter().filter(|it| name(it).ends_with(".json"));
        let frames: Vec<Frame> = files.map(|path| read_json(&path)).collect::<Result<_>>()?;
        let Some(Frame { video_info: Video { width, height, .. }, .. }) = frames.first() else {
            continue;
        };
        let poses = poses(&frames, &labels.source)
            .with_context(|| format!("cannot read {}", folder.display()))?;
        let setting = Setting {
            image_size: [*width, *height],
            camera: None,
            camera_moved: false,
            height_m: None,
            traces: false,
        };
        let walks =
            gait::findings(&poses, &setting).into_iter().filter_map(|finding| match finding {
                Finding::Walk(walk) => Some((*walk, poses.clone())),
                _ => None,
            });
        let walks: Vec<_> = walks.collect();
        if walks.is_empty() {
            tracing::warn!("no walk was found in {}", folder.display());
        }
        dataset.add_seen(labels, &walks)?;
    }
    Ok(dataset)
}

/// The release is filtered to the child, so a frame's first instance is theirs.
fn poses(frames: &[Frame], pass: &str) -> Result<Vec<Pose>> {
    let mut poses = Vec::new();
    for frame in frames {
        let Some(Instance { keypoints, keypoint_scores }) = frame.instance_info.first() else {
            continue;
        };
        let time_s = f64::from(frame.frame_index) / frame.video_info.fps;
        ensure!(
            keypoints.len().min(keypoint_scores.len()) >= BODY_AND_FEET && time_s.is_finite(),
            "frame {} lacks the frame rate, or the keypoints of body and feet",
            frame.frame_index
        );
        let landmark = |index: usize| Landmark {
            pixel: keypoints[index].into(),
            guess_m: Vector3::zeros(),
            visibility: keypoint_scores[index].clamp(0.0, 1.0),
        };
        let mut landmarks = [landmark(NOSE); LANDMARKS];
        for (joint, indices) in KEYPOINTS {
            Side::BOTH
                .into_iter()
                .for_each(|side| landmarks[joint.index(side)] = landmark(indices[side as usize]));
        }
        let silhouette = Silhouette {
            origin: Point2::origin(),
            cell_px: 1.0,
            rows: Box::new([0; Silhouette::SIDE]),
        };
        poses.push(Pose {
            is_silhouette_carried: false,
            time_s,
            landmarks,
            silhouette,
            greys: None,
            scene_shift_px: Vector2::zeros(),
        });
    }
    // Keypoints have no depth, so the way that the child faces comes from the view's name.
    let hips_x = |pose: Option<&Pose>| pose.map_or(0.0, |it| it.middle(Joint::Hip).x);
    let to_left = match pass.split('_').nth(1) {
        Some("forward") => Vector3::x(),
        Some("backward") => -Vector3::x(),
        _ => Vector3::z() * (hips_x(poses.last()) - hips_x(poses.first())).signum(),
    };
    for pose in &mut poses {
        for joint in [Joint::Shoulder, Joint::Hip] {
            pose.landmarks[joint.index(Side::Left)].guess_m = to_left * BREADTH_M;
        }
    }
    Ok(poses)
}
