//! Measures how far the pose network's landmarks are from the simulator's.

use std::collections::BTreeMap;

use nalgebra::Vector2;
use serde::{Deserialize, Serialize};

use super::{ARM, Aspect, JOINTS, LEG};
use crate::pose::{Joint, Pose, Side};
use crate::sim::Scene;

/// Larger errors are gross faults, which are made apart.
const LARGEST_ERROR: f32 = 0.1;

/// In lengths of a leg and the trunk together. Pairs are standard deviations, across and down.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct JointError {
    /// The mean, in the direction of travel and downward.
    pub ahead: f32,
    pub down: f32,
    pub between_walks: [f32; 2],
    /// Within a walk: what lasts for some frames, and what is new in each.
    pub wander: [f32; 2],
    pub jitter: [f32; 2],
}

/// By joint, for the camera's side of the body and for the far one.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct PoseErrors(BTreeMap<String, JointError>);

impl PoseErrors {
    pub fn of(&self, joint: Joint, is_far: bool) -> JointError {
        self.0.get(&name(joint, is_far)).copied().unwrap_or_default()
    }
}

fn name(joint: Joint, is_far: bool) -> String {
    format!("{} {joint:?}", if is_far { "far" } else { "near" }).to_lowercase()
}

/// One landmark's errors in one walk.
struct Run {
    rightward: f32,
    mean: Vector2<f32>,
    variance: Vector2<f32>,
    jitter_variance: Vector2<f32>,
}

#[derive(Default)]
pub struct Residuals(BTreeMap<String, Vec<Run>>);

impl Residuals {
    /// `seen` is what the pose network made of the scene's first actor.
    pub fn add(&mut self, scene: &Scene, seen: &[Pose]) {
        let with_truth = |seen: &Pose| {
            let truth = scene.bare_pose(&scene.actors[0], seen.time_s)?;
            Some((unswapped(seen, &truth), truth))
        };
        let pairs: Vec<(Pose, Pose)> = seen.iter().filter_map(with_truth).collect();
        if pairs.len() < 10 {
            return;
        }
        let aspect = Aspect::of(&pairs[pairs.len() / 2].1);
        for (joint, side) in
            JOINTS.into_iter().flat_map(|joint| Side::BOTH.map(|side| (joint, side)))
        {
            let error = |(seen, truth): &(Pose, Pose)| {
                let miss_px = seen.joint(joint, side).pixel - truth.joint(joint, side).pixel;
                (miss_px / Aspect::of(truth).size_px).cap_magnitude(LARGEST_ERROR)
            };
            let errors: Vec<_> = pairs.iter().map(error).collect();
            let centre = mean(errors.iter().copied());
            // The second difference of white noise has six times its variance.
            let bends = errors.array_windows().map(|[a, b, c]| squared(a + c - 2.0 * b) / 6.0);
            self.0.entry(name(joint, aspect.far == Some(side))).or_default().push(Run {
                rightward: aspect.rightward,
                mean: centre,
                variance: mean(errors.iter().map(|error| squared(error - centre))),
                jitter_variance: mean(bends),
            });
        }
    }

    pub fn errors(&self) -> PoseErrors {
        let summary = |runs: &[Run]| {
            let sd = |of: &dyn Fn(&Run) -> Vector2<f32>| {
                mean(runs.iter().map(of)).map(|it| it.max(0.0).sqrt()).into()
            };
            let facing = mean(
                runs.iter().map(|run| Vector2::new(run.mean.x, run.rightward) * run.rightward),
            );
            let (ahead, down) =
                (facing.x / facing.y.max(0.1), mean(runs.iter().map(|run| run.mean)).y);
            JointError {
                ahead,
                down,
                between_walks: sd(&|run| {
                    squared(run.mean - Vector2::new(ahead * run.rightward, down))
                }),
                wander: sd(&|run| run.variance - run.jitter_variance),
                jitter: sd(&|run| run.jitter_variance),
            }
        };
        PoseErrors(self.0.iter().map(|(name, runs)| (name.clone(), summary(runs))).collect())
    }
}

/// With each pair of limbs the way round that lies nearer to the truth.
fn unswapped(seen: &Pose, truth: &Pose) -> Pose {
    let mut pose = seen.clone();
    for limb in [&LEG[..], &ARM] {
        let apart = |pose: &Pose, joint| {
            pose.joint(joint, Side::Left).pixel - pose.joint(joint, Side::Right).pixel
        };
        if limb.iter().map(|&joint| apart(seen, joint).dot(&apart(truth, joint))).sum::<f32>() < 0.0
        {
            limb.iter()
                .for_each(|it| pose.landmarks.swap(it.index(Side::Left), it.index(Side::Right)));
        }
    }
    pose
}

fn mean(values: impl ExactSizeIterator<Item = Vector2<f32>>) -> Vector2<f32> {
    let count = values.len() as f32;
    values.sum::<Vector2<f32>>() / count
}

fn squared(value: Vector2<f32>) -> Vector2<f32> {
    value.component_mul(&value)
}
