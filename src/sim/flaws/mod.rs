//! Spoils perfect poses as the pose network would, at a fraction of the cost of running it.
//!
//! The size of each landmark's error is measured. Real people are harder than rendered ones, so
//! each walk scales it at random, and adds gross faults whose rates are design values.

mod mask;
mod measure;

use nalgebra::{Point2, Rotation2, Vector2};

pub use self::measure::{PoseErrors, Residuals};
use super::dice::Dice;
use crate::pose::{Joint, LANDMARKS, NOSE, Pose, Side};

const JOINTS: [Joint; 9] = {
    use Joint::*;
    [Ear, Shoulder, Elbow, Wrist, Hip, Knee, Ankle, Heel, Toe]
};
const LEG: [Joint; 4] = [Joint::Knee, Joint::Ankle, Joint::Heel, Joint::Toe];
const ARM: [Joint; 3] = [Joint::Shoulder, Joint::Elbow, Joint::Wrist];
/// How long an error lasts before it has mostly changed.
const WANDER_S: f64 = 0.12;

/// How a perfect pose lies before the camera.
struct Aspect {
    /// Pixels to the length of a leg and the trunk together.
    size_px: f32,
    /// The part of the way ahead that points right in the picture, from -1 to 1.
    rightward: f32,
    /// The side that is well behind the other.
    far: Option<Side>,
}

impl Aspect {
    fn of(pose: &Pose) -> Self {
        let chain = [Joint::Shoulder, Joint::Hip, Joint::Knee, Joint::Ankle];
        let length = |side| {
            let points = chain.map(|joint| pose.joint(joint, side).pixel);
            points.array_windows().map(|[a, b]| (a - b).norm()).sum::<f32>()
        };
        let [left, right] = Side::BOTH.map(|side| pose.joint(Joint::Shoulder, side).guess_m);
        let rightward = (left - right).normalize().z;
        let far = if rightward > 0.0 { Side::Left } else { Side::Right };
        Self {
            size_px: length(Side::Left).max(length(Side::Right)),
            rightward,
            far: (rightward.abs() > 0.6).then_some(far),
        }
    }
}

impl PoseErrors {
    /// `poses` are one person's, in order of time.
    pub fn spoil(&self, poses: &mut [Pose], seed: u64) {
        let dice = &mut Dice::new(seed, 4);
        self.spoil_in_place(poses, 1.0, dice);
        distort(poses, dice);
    }

    /// For poses that must still lie on their rendered frames.
    pub fn spoil_over_picture(&self, poses: &mut [Pose], seed: u64) {
        self.spoil_in_place(poses, 0.625, &mut Dice::new(seed, 4));
    }

    /// Landmarks and mask still lie on each other. `roughness` scales the mask's faults.
    pub(super) fn spoil_in_place(&self, poses: &mut [Pose], roughness: f64, dice: &mut Dice) {
        let Some(aspect) = poses.get(poses.len() / 2).map(Aspect::of) else { return };
        let level = 0.65 * dice.factor(0.45);
        mask::spoil(poses, roughness, dice);
        flatten(poses, &aspect, dice);
        self.displace(poses, &aspect, level, dice);
        confuse(poses, &aspect, level, dice);
    }

    fn displace(&self, poses: &mut [Pose], aspect: &Aspect, level: f64, dice: &mut Dice) {
        let sizes_px: Vec<f32> = poses.iter().map(|pose| Aspect::of(pose).size_px).collect();
        let bias_share = dice.between(-0.2, 1.3) as f32;
        let mut draw =
            |sd: [f32; 2]| Vector2::from(sd.map(|sd| dice.around(0.0, sd.into()) as f32));
        let mut shifts = vec![[Vector2::zeros(); LANDMARKS]; poses.len()];
        for joint in JOINTS {
            // Clothes and build move both sides' landmarks alike.
            let build = draw([0.009; 2]);
            for side in Side::BOTH {
                let error = self.of(joint, aspect.far == Some(side));
                let bias = Vector2::new(error.ahead * aspect.rightward, error.down);
                let steady = bias * bias_share + build + draw(error.between_walks) * 0.4;
                let (mut wander, mut last_s) = (Vector2::zeros(), f64::MIN);
                for (pose, shift) in poses.iter().zip(&mut shifts) {
                    let kept = (-(pose.time_s - last_s) / WANDER_S).exp() as f32;
                    wander = wander * kept + draw(error.wander) * (1.0 - kept * kept).sqrt();
                    shift[joint.index(side)] =
                        steady + (wander + draw(error.jitter)) * level as f32;
                    last_s = pose.time_s;
                }
            }
        }
        let nose = draw([0.012; 2]);
        for ((pose, mut shift), size_px) in poses.iter_mut().zip(shifts).zip(sizes_px) {
            shift[NOSE] = shift[Joint::Ear.index(Side::Left)] + nose + draw([0.005; 2]);
            for (landmark, shift) in pose.landmarks.iter_mut().zip(shift) {
                landmark.pixel += shift * size_px;
            }
        }
    }
}

fn pixel(pose: &mut Pose, joint: Joint, side: Side) -> &mut Point2<f32> {
    &mut pose.landmarks[joint.index(side)].pixel
}

/// Moves `joint` that share of the way to `target`.
fn pull(pose: &mut Pose, joint: Joint, side: Side, target: Point2<f32>, share: f32) {
    let at = pixel(pose, joint, side);
    *at = at.lerp(&target, share);
}

/// The network leans to the usual pose: straighter knees, square or level feet, and a hidden arm that
/// hangs or does as the other.
fn flatten(poses: &mut [Pose], aspect: &Aspect, dice: &mut Dice) {
    let knee_share = dice.around(0.1, 0.1) as f32;
    let ankle_share = dice.between(0.0, 0.7) as f32 * aspect.rightward.abs();
    let levels_feet = dice.chance(0.25);
    let arm_share = dice.between(-0.6, 1.0).max(0.0) as f32;
    let copies_near_arm = dice.chance(0.5);
    for pose in poses {
        for side in Side::BOTH {
            let [hip, knee, ankle, heel, toe] =
                [Joint::Hip, Joint::Knee, Joint::Ankle, Joint::Heel, Joint::Toe]
                    .map(|joint| pose.joint(joint, side).pixel);
            pull(pose, Joint::Knee, side, nalgebra::center(&hip, &ankle), knee_share);
            let shank = if levels_feet { Vector2::y() } else { (ankle - knee).normalize() };
            let square = Vector2::new(shank.y, -shank.x) * aspect.rightward.signum();
            pull(pose, Joint::Toe, side, heel + square * (toe - heel).norm(), ankle_share);
        }
        let Some(far) = aspect.far else { continue };
        let shoulder = pose.joint(Joint::Shoulder, far).pixel;
        let trunk = pose.middle(Joint::Hip) - pose.middle(Joint::Shoulder);
        for (joint, hanging) in [(Joint::Elbow, 0.58), (Joint::Wrist, 1.05)] {
            let [near, near_shoulder] =
                [joint, Joint::Shoulder].map(|it| pose.joint(it, far.other()).pixel);
            let guess = if copies_near_arm { near - near_shoulder } else { trunk * hanging };
            pull(pose, joint, far, shoulder + guess, arm_share);
        }
    }
}

#[derive(Clone, Copy)]
enum Confusion {
    Swapped(&'static [Joint]),
    /// Both legs are put at this share of the way from the left one to the right.
    Merged(f32),
}

/// Spells in which left and right are mixed up. They begin mostly while the legs overlap.
fn confuse(poses: &mut [Pose], aspect: &Aspect, level: f64, dice: &mut Dice) {
    let spells_per_s =
        level * dice.between(0.0, 1.5).powi(2) * (0.2 + f64::from(aspect.rightward.abs()));
    let (mut spell, mut last_s) = (None, poses[0].time_s - 0.3);
    for pose in poses {
        let [left, right] = Side::BOTH.map(|side| pose.joint(Joint::Ankle, side).pixel);
        let overlap = if (left - right).norm() < 0.2 * aspect.size_px { 2.0 } else { 0.6 };
        spell = spell.filter(|&(_, until_s)| pose.time_s < until_s);
        if spell.is_none() && dice.chance(spells_per_s * overlap * (pose.time_s - last_s)) {
            let kinds = [
                ((Confusion::Swapped(&LEG), 0.7), 4.0),
                ((Confusion::Swapped(&LEG[1..]), 0.15), 1.0),
                ((Confusion::Swapped(&LEG[..1]), 0.15), 1.5),
                ((Confusion::Swapped(&LEG[3..]), 0.15), 1.0),
                ((Confusion::Swapped(&ARM), 0.4), 0.6),
                ((Confusion::Merged(dice.between(-0.3, 1.3).clamp(0.0, 1.0) as f32), 0.14), 3.0),
            ];
            let (kind, longest_s) = dice.weighted(&kinds);
            spell = Some((kind, pose.time_s + dice.between(0.02, longest_s)));
        }
        last_s = pose.time_s;
        match spell {
            Some((Confusion::Swapped(joints), _)) => joints.iter().for_each(|joint| {
                pose.landmarks.swap(joint.index(Side::Left), joint.index(Side::Right));
            }),
            Some((Confusion::Merged(place), _)) => LEG.into_iter().for_each(|joint| {
                let [left, right] = Side::BOTH.map(|side| pose.joint(joint, side).pixel);
                for side in Side::BOTH {
                    pull(pose, joint, side, left.lerp(&right, place), 0.8);
                }
            }),
            None => {}
        }
    }
}

/// Cameras hang a little askew, and some pixels are not square.
fn distort(poses: &mut [Pose], dice: &mut Dice) {
    let (roll, stretch) = (dice.around(0.0, 2.0).to_radians() as f32, dice.factor(0.05) as f32);
    for pose in poses {
        let hips = pose.middle(Joint::Hip);
        for landmark in &mut pose.landmarks {
            let turned = Rotation2::new(roll) * (landmark.pixel - hips);
            landmark.pixel = hips + Vector2::new(turned.x * stretch, turned.y);
        }
    }
}
