//! The pose features: bones in the picture, and how far the body reaches out from them.
//!
//! All are free of place and size. The pose network swaps the legs when they cross, so they are
//! given as the one ahead and the one behind; the arms are the near one and the far one.

use nalgebra::{Point2, Vector2};

use crate::pose::{Joint, NOSE, Pose, Side};

/// Of [`in_picture`] and [`in_metres`].
pub const IN_PICTURE: usize = 88;
pub const IN_METRES: usize = 56;

/// Places from the hips (0) to the shoulders (1), and along a leg's bones, where the outline is read.
const TRUNK_LEVELS: [f32; 8] = [-0.2, 0.0, 0.2, 0.4, 0.6, 0.8, 1.0, 1.18];
const LEG_LEVELS: [f32; 2] = [0.45, 0.85];
/// In eighths of a turn from ahead. Straight down is all neck.
const HEAD_BEARINGS: [f32; 7] = [1.0, 0.0, -1.0, -2.0, -3.0, -4.0, -5.0];
/// How far out the outline is sought, in lengths of a leg and the trunk together.
const TRUNK_REACH: f32 = 0.22;
const HEAD_REACH: f32 = 0.16;
const LEG_REACH: f32 = 0.08;
const SAMPLES_A_REACH: usize = 24;

/// One pose, turned to face right and measured from the hips.
struct Profile<'a> {
    pose: &'a Pose,
    hips: Point2<f32>,
    /// Pixels to one unit ahead, and to one down.
    scale: Vector2<f32>,
}

impl Profile<'_> {
    fn of(&self, pixel: Point2<f32>) -> Vector2<f32> {
        (pixel - self.hips).component_div(&self.scale)
    }

    /// How much of that line is on the person. Unlike the first edge met, a hole barely moves it.
    fn covered(&self, from: Vector2<f32>, way: Vector2<f32>) -> f32 {
        let is_covered = |&sample: &usize| {
            let at = from + way * ((sample as f32 + 0.5) / SAMPLES_A_REACH as f32);
            self.pose.silhouette.covers(self.hips + at.component_mul(&self.scale))
        };
        way.norm() * (0..SAMPLES_A_REACH).filter(is_covered).count() as f32 / SAMPLES_A_REACH as f32
    }

    /// To both sides of a bone.
    fn across(&self, [from, to]: [Vector2<f32>; 2], level: f32, reach: f32) -> [f32; 2] {
        let along = (to - from).try_normalize(1e-6).unwrap_or_default();
        let way = Vector2::new(-along.y, along.x) * reach;
        [way, -way].map(|way| self.covered(from.lerp(&to, level), way))
    }
}

/// Of someone who walks to the right, and of the mirror image of someone who does not.
fn near_and_far(mirrored: bool) -> [Side; 2] {
    let near = if mirrored { Side::Left } else { Side::Right };
    [near, near.other()]
}

/// The first is how far the feet are apart, which tells the workshop the phase of the step.
pub fn in_picture(pose: &Pose, size_px: f32, mirrored: bool) -> Vec<f32> {
    use Joint::*;
    let scale = Vector2::new(if mirrored { -size_px } else { size_px }, size_px);
    let profile = Profile { pose, hips: pose.middle(Hip), scale };
    let at = |joint, side| profile.of(pose.joint(joint, side).pixel);
    let [ears, shoulders] = [Ear, Shoulder].map(|joint| profile.of(pose.middle(joint)));
    let [near, far] = near_and_far(mirrored);
    let lead = at(Ankle, near) - at(Ankle, far);
    let legs = if lead.x > 0.0 { [near, far] } else { [far, near] };

    let nose = profile.of(pose.landmarks[NOSE].pixel);
    let mut vectors = vec![nose - ears, ears - shoulders, shoulders];
    vectors.extend([Shoulder, Hip].map(|joint| at(joint, near) - at(joint, far)));
    let mut numbers = vec![lead.norm(), lead.x, (ears - shoulders).norm(), shoulders.norm()];
    let mut add_limb = |[root, middle, end]: [Vector2<f32>; 3]| {
        let (upper, lower) = (middle - root, end - middle);
        vectors.extend([upper, lower]);
        numbers.extend([upper.norm(), lower.norm(), upper.perp(&lower).atan2(upper.dot(&lower))]);
    };
    [near, far]
        .into_iter()
        .for_each(|side| add_limb([Shoulder, Elbow, Wrist].map(|it| at(it, side))));
    legs.into_iter().for_each(|side| add_limb([Hip, Knee, Ankle].map(|it| at(it, side))));
    for side in legs {
        let foot = at(Toe, side) - at(Heel, side);
        vectors.extend([foot, at(Heel, side) - at(Ankle, side), at(Ankle, side)]);
        numbers.push(foot.norm());
        for (bone, level) in
            [[Hip, Knee], [Knee, Ankle]].iter().flat_map(|it| LEG_LEVELS.map(|at| (it, at)))
        {
            numbers
                .push(profile.across(bone.map(|it| at(it, side)), level, LEG_REACH).iter().sum());
        }
    }
    numbers.push(at(Ankle, near).y.max(at(Ankle, far).y));
    for level in TRUNK_LEVELS {
        numbers.extend(profile.across([Vector2::zeros(), shoulders], level, TRUNK_REACH));
    }
    numbers.extend(HEAD_BEARINGS.map(|eighths| {
        let (down, ahead) = (eighths * std::f32::consts::FRAC_PI_4).sin_cos();
        profile.covered(ears, Vector2::new(ahead, down) * HEAD_REACH)
    }));
    numbers.extend(vectors.iter().flatten());
    numbers
}

/// Joints and bones in space. Only played recordings have true ones.
pub fn in_metres(pose: &Pose, mirrored: bool) -> Vec<f32> {
    use Joint::*;
    let at = |joint, side| pose.joint(joint, side).guess_m;
    let middle = |joint| (at(joint, Side::Left) + at(joint, Side::Right)) / 2.0;
    let [near, far] = near_and_far(mirrored);
    let joints = [Ear, Shoulder, Elbow, Wrist, Hip, Knee, Ankle, Toe];
    let places = joints.into_iter().flat_map(|joint| [at(joint, near), at(joint, far)]);
    let places = places.flat_map(|it| [if mirrored { -it.x } else { it.x }, it.y, it.z]);
    let limbs = [[Shoulder, Elbow], [Elbow, Wrist], [Hip, Knee], [Knee, Ankle]];
    let bones = limbs.map(|[a, b]| at(a, near) - at(b, near)).into_iter().chain([
        middle(Ear) - middle(Shoulder),
        middle(Shoulder),
        at(Shoulder, near) - at(Shoulder, far),
        at(Hip, near) - at(Hip, far),
    ]);
    places.chain(bones.map(|bone| bone.norm())).collect()
}
