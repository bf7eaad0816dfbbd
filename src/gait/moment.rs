//! A pose made ready for measuring: the camera's pan taken out, and each landmark given a trust.

use nalgebra::{Point2, Vector2};

use super::signal::{Series, Shape};
use crate::pose::{Joint, LANDMARKS, Pose, Side};

/// Shank, thigh and trunk as a share of standing height, as the network places the joints.
const CHAIN_SHARE: f64 = 0.74;
/// Longer than a step, so that the size does not pulse with the legs.
const SIZE_SMOOTHING_S: f64 = 0.5;
/// A landmark further than this share of the height from the silhouette was not seen there.
const SILHOUETTE_SLACK: f32 = 0.012;
const OFF_SILHOUETTE_TRUST: f64 = 0.02;
/// At the picture's edge the network squeezes a foot that is partly outside.
const EDGE_MARGIN: f32 = 0.02;

/// In heights, from the hips to the picture's side.
const LEGROOM: f64 = 0.2;

pub const FOOT: [Joint; 3] = [Joint::Ankle, Joint::Heel, Joint::Toe];
pub const LEG: [Joint; 4] = [Joint::Knee, Joint::Ankle, Joint::Heel, Joint::Toe];

#[derive(Clone, Copy, Debug)]
pub struct Mark {
    pub pixel: Point2<f64>,
    /// From 0 to 1.
    pub trust: f64,
    /// The network's guess at how much further from the camera this is than the hips.
    pub depth_guess_m: f64,
}

#[derive(Clone, Debug)]
pub struct Moment {
    pub time_s: f64,
    marks: [Mark; LANDMARKS],
    /// About the person's standing height in pixels here, smoothed. Lengths "in heights" use it.
    pub size_px: f64,
    /// The way the trunk faces: x to the right of the line of sight, y along it.
    pub facing: Vector2<f64>,
    pub scene_shift_px: Vector2<f64>,
    /// Whether both legs have room in the picture. If not, the network may cross them up.
    pub is_whole: bool,
}

impl Moment {
    pub fn mark(&self, joint: Joint, side: Side) -> &Mark {
        &self.marks[joint.index(side)]
    }

    /// Where the joint would be had the camera not panned.
    pub fn steady(&self, joint: Joint, side: Side) -> Point2<f64> {
        self.mark(joint, side).pixel - self.scene_shift_px
    }

    /// In the picture as it was taken.
    pub fn middle(&self, joint: Joint) -> Point2<f64> {
        nalgebra::center(&self.mark(joint, Side::Left).pixel, &self.mark(joint, Side::Right).pixel)
    }

    /// From the right joint to the left, in heights.
    pub fn separation(&self, joint: Joint) -> Vector2<f64> {
        (self.mark(joint, Side::Left).pixel - self.mark(joint, Side::Right).pixel) / self.size_px
    }

    /// The trust in the less trusted of a pair.
    pub fn pair_trust(&self, joint: Joint) -> f64 {
        self.mark(joint, Side::Left).trust.min(self.mark(joint, Side::Right).trust)
    }

    pub fn swap_sides(&mut self, joints: &[Joint]) {
        for joint in joints {
            self.marks.swap(joint.index(Side::Left), joint.index(Side::Right));
        }
    }

    /// On their feet, as against sitting, lying or in a wheelchair.
    pub fn is_upright(&self) -> bool {
        let drop = |upper: Joint, lower: Joint, side: Side| {
            (self.mark(lower, side).pixel - self.mark(upper, side).pixel).normalize().y
        };
        let on_a_leg = Side::BOTH.iter().any(|&side| {
            drop(Joint::Hip, Joint::Knee, side) > 0.6 && drop(Joint::Knee, Joint::Ankle, side) > 0.3
        });
        on_a_leg && (self.middle(Joint::Hip) - self.middle(Joint::Shoulder)).normalize().y > 0.4
    }
}

pub fn moments(poses: &[Pose], image_size: [usize; 2]) -> Vec<Moment> {
    // Distance changes evenly as someone walks, and the size is its inverse.
    let distances: Series = poses
        .iter()
        .map(|pose| (pose.time_s, -raw_size_px(pose).ln(), leg_visibility(pose)))
        .collect();
    let distances = distances.doubting_strays(SIZE_SMOOTHING_S, Shape::Slope, 0.05);
    let moment = |pose: &Pose| {
        let size_px = (-distances.smooth_at(pose.time_s, SIZE_SMOOTHING_S, Shape::Slope)?).exp();
        let across = |joint: Joint| {
            pose.joint(joint, Side::Left).guess_m - pose.joint(joint, Side::Right).guess_m
        };
        let to_left = (across(Joint::Hip) + across(Joint::Shoulder)).cast::<f64>();
        let marks = marks(pose, image_size, size_px as f32);
        let hips_x = f64::from(pose.middle(Joint::Hip).x);
        let is_whole = hips_x.min(image_size[0] as f64 - hips_x) > LEGROOM * size_px
            && Side::BOTH.iter().all(|&side| marks[Joint::Ankle.index(side)].trust > 0.0);
        Some(Moment {
            time_s: pose.time_s,
            marks,
            is_whole,
            size_px,
            facing: Vector2::new(to_left.z, -to_left.x).try_normalize(1e-6)?,
            scene_shift_px: pose.scene_shift_px.cast(),
        })
    };
    poses.iter().filter_map(moment).collect()
}

fn leg_visibility(pose: &Pose) -> f64 {
    0.01 + f64::from(
        Side::BOTH
            .map(|side| pose.joint(Joint::Ankle, side).visibility)
            .into_iter()
            .fold(0.0, f32::max),
    )
}

fn raw_size_px(pose: &Pose) -> f64 {
    let bone = |upper: Joint, lower: Joint, side: Side| {
        (pose.joint(upper, side).pixel - pose.joint(lower, side).pixel).norm()
    };
    // The longer leg is the less foreshortened.
    let [left, right] = Side::BOTH
        .map(|side| bone(Joint::Hip, Joint::Knee, side) + bone(Joint::Knee, Joint::Ankle, side));
    f64::from(left.max(right) + (pose.middle(Joint::Shoulder) - pose.middle(Joint::Hip)).norm())
        / CHAIN_SHARE
}

fn marks(pose: &Pose, image_size: [usize; 2], size_px: f32) -> [Mark; LANDMARKS] {
    let mut marks = pose.landmarks.map(|landmark| {
        let margin_px = EDGE_MARGIN * size_px;
        let inside = (0..2).all(|axis| {
            (margin_px..image_size[axis] as f32 - margin_px).contains(&landmark.pixel[axis])
        });
        let trust = if inside { landmark.visibility.into() } else { 0.0 };
        Mark { pixel: landmark.pixel.cast(), trust, depth_guess_m: landmark.guess_m.z.into() }
    });
    if pose.is_silhouette_carried {
        return marks;
    }
    // Unsure which leg is which, the network puts both halfway between them, on empty floor.
    let slack_px = (SILHOUETTE_SLACK * size_px).max(pose.silhouette.cell_px);
    let is_on_body = |pixel: Point2<f32>| {
        [[0.0, 0.0], [1.0, 0.0], [-1.0, 0.0], [0.0, -1.0]]
            .iter()
            .any(|&step| pose.silhouette.covers(pixel + Vector2::from(step) * slack_px))
    };
    for side in Side::BOTH {
        if is_on_body(pose.middle(Joint::Hip)) && !is_on_body(pose.joint(Joint::Ankle, side).pixel)
        {
            FOOT.iter().for_each(|joint| marks[joint.index(side)].trust *= OFF_SILHOUETTE_TRUST);
        }
    }
    marks
}
