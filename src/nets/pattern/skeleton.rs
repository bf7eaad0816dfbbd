//! The skeleton stream: bones and joint angles in the picture, free of place and size.
//!
//! The pose network swaps the legs when they cross. So the legs are given as the one ahead and the
//! one behind, and its opinion of which is which is given apart, to be weighed by training.

use nalgebra::{Vector2, Vector3};

use super::input::Stride;
use crate::pose::{Joint, LANDMARKS, NOSE, Pose, Side};

/// Each is across and down in the picture, then the pose network's guess in depth. They come first.
const VECTORS: usize = 19;
const ANGLES: usize = 6;
const OTHERS: usize = 9;
pub const FEATURES: usize = 3 * VECTORS + ANGLES + OTHERS;

type Points = [Vector3<f32>; LANDMARKS];

/// One person over one stride.
pub struct Figure<'a> {
    /// At least two.
    poses: &'a [Pose],
    size_px: Trend,
    hips_down_px: Trend,
    /// The size in the units of the pose network's guesses.
    guessed_size: f32,
}

/// A straight line over time.
pub struct Trend {
    middle_s: f64,
    mean: f32,
    per_s: f32,
}

impl Trend {
    pub fn of(poses: &[Pose], value: impl Fn(&Pose) -> f32) -> Self {
        let count = poses.len() as f64;
        let middle_s = poses.iter().map(|pose| pose.time_s).sum::<f64>() / count;
        let sum = |of: &dyn Fn(f32, f32) -> f32| -> f32 {
            poses.iter().map(|pose| of((pose.time_s - middle_s) as f32, value(pose))).sum()
        };
        let mean = sum(&|_, value| value) / count as f32;
        let per_s = sum(&|time, value| time * (value - mean)) / sum(&|time, _| time * time);
        Self { middle_s, mean, per_s }
    }

    pub fn at(&self, time_s: f64) -> f32 {
        self.mean + self.per_s * (time_s - self.middle_s) as f32
    }
}

impl<'a> Figure<'a> {
    pub fn new(poses: &'a [Pose]) -> Self {
        let size = |pose: &Pose, in_picture: bool| {
            let length = |upper, lower, side| {
                let [a, b] = [upper, lower].map(|joint| pose.joint(joint, side));
                if in_picture { (a.pixel - b.pixel).norm() } else { (a.guess_m - b.guess_m).norm() }
            };
            let chain = [Joint::Shoulder, Joint::Hip, Joint::Knee, Joint::Ankle];
            let of_side =
                |side| chain.array_windows().map(|&[a, b]| length(a, b, side)).sum::<f32>();
            // The longer side is the less foreshortened.
            of_side(Side::Left).max(of_side(Side::Right))
        };
        Self {
            poses,
            size_px: Trend::of(poses, |pose| size(pose, true)),
            hips_down_px: Trend::of(poses, |pose| {
                pose.middle(Joint::Hip).y - pose.scene_shift_px.y
            }),
            guessed_size: Trend::of(poses, |pose| size(pose, false)).mean.max(0.1),
        }
    }

    pub fn mean_size_px(&self) -> f32 {
        self.size_px.mean
    }

    pub fn size_px(&self, time_s: f64) -> f32 {
        self.size_px.at(time_s).max(self.size_px.mean / 2.0)
    }

    /// Positive if they walk to the right. The feet still tell it when the camera follows them.
    pub fn rightward(&self) -> f32 {
        let across = |of: fn(&Pose) -> f32| Trend::of(self.poses, of);
        let travel = across(|pose| pose.middle(Joint::Hip).x - pose.scene_shift_px.x).per_s;
        let feet = across(|pose| pose.middle(Joint::Toe).x - pose.middle(Joint::Heel).x).mean;
        (travel + 3.0 * feet) / self.size_px.mean
    }

    /// The poses before and after, and how far between them that moment is.
    pub fn around(&self, time_s: f64) -> ([&'a Pose; 2], f32) {
        let next =
            self.poses.partition_point(|pose| pose.time_s < time_s).clamp(1, self.poses.len() - 1);
        let [from, to] = [&self.poses[next - 1], &self.poses[next]];
        ([from, to], ((time_s - from.time_s) / (to.time_s - from.time_s)).clamp(0.0, 1.0) as f32)
    }

    pub fn nearest(&self, time_s: f64) -> &'a Pose {
        let (poses, share) = self.around(time_s);
        poses[usize::from(share > 0.5)]
    }

    pub fn features(&self, stride: &Stride, time_s: f64, mirrored: bool) -> [f32; FEATURES] {
        let (poses, share) = self.around(time_s);
        let [from, to] = poses.map(|pose| self.features_of(pose, stride, mirrored));
        std::array::from_fn(|index| from[index] + share * (to[index] - from[index]))
    }

    fn features_of(&self, pose: &Pose, stride: &Stride, mirrored: bool) -> Vec<f32> {
        use Joint::*;
        let (size_px, hips) = (self.size_px(pose.time_s), pose.middle(Hip));
        let points: Points = pose.landmarks.map(|landmark| {
            let at = (landmark.pixel - hips) / size_px;
            Vector3::new(
                if mirrored { -at.x } else { at.x },
                at.y,
                landmark.guess_m.z / self.guessed_size,
            )
        });
        let at = |joint: Joint, side| points[joint.index(side)];
        let middle = |joint| (at(joint, Side::Left) + at(joint, Side::Right)) / 2.0;
        let left = if mirrored { Side::Right } else { Side::Left };
        let left_lead = at(Ankle, left).x - at(Ankle, left.other()).x;
        let ahead = if left_lead > 0.0 { left } else { left.other() };

        let mut vectors = vec![
            points[NOSE] - middle(Ear),
            middle(Ear) - middle(Shoulder),
            middle(Shoulder),
            at(Shoulder, left) - at(Shoulder, left.other()),
            at(Hip, left) - at(Hip, left.other()),
        ];
        let knee = |side| turn(at(Knee, side).xy(), (at(Ankle, side) - at(Knee, side)).xy());
        let mut angles = Vec::new();
        for side in [left, left.other()] {
            let (upper, fore) =
                (at(Elbow, side) - at(Shoulder, side), at(Wrist, side) - at(Elbow, side));
            vectors.extend([upper, fore, at(Wrist, side)]);
            angles.push(turn(upper.xy(), fore.xy()));
        }
        for side in [ahead, ahead.other()] {
            let (thigh, shank) = (at(Knee, side), at(Ankle, side) - at(Knee, side));
            let foot = at(Toe, side) - at(Heel, side);
            vectors.extend([thigh, shank, foot, at(Ankle, side)]);
            angles.extend([knee(side), turn(Vector2::new(shank.y, -shank.x), foot.xy())]);
        }
        let stride_s = stride.end_s - stride.start_s;
        let (sin, cos) =
            (std::f64::consts::TAU * (pose.time_s - stride.start_s) / stride_s).sin_cos();
        let left_first = if stride.side == left { 1.0 } else { -1.0 };
        let others: [f32; OTHERS] = [
            (hips.y - pose.scene_shift_px.y - self.hips_down_px.at(pose.time_s)) / size_px,
            left_lead,
            at(Ankle, left).y - at(Ankle, left.other()).y,
            knee(left) - knee(left.other()),
            left_first * sin as f32,
            left_first * cos as f32,
            stride_s.ln() as f32,
            sin as f32,
            cos as f32,
        ];
        vectors.iter().flatten().copied().chain(angles).chain(others).collect()
    }
}

/// In radians, clockwise in the picture.
fn turn(from: Vector2<f32>, to: Vector2<f32>) -> f32 {
    from.perp(&to).atan2(from.dot(&to))
}
