//! The skeleton stream: bones and joint angles in the picture, free of place and size.
//!
//! The pose network swaps the legs when they cross. So the legs are given as the one ahead and the
//! one behind, and its opinion of which is which is given apart, to be weighed by training.

use nalgebra::{Vector2, Vector3};

use crate::nets::Stride;
use crate::nets::figure::Figure;
use crate::pose::{Joint, LANDMARKS, NOSE, Pose, Side};

/// Each is across and down in the picture, then the pose network's guess in depth. They come first.
const VECTORS: usize = 19;
const ANGLES: usize = 6;
const OTHERS: usize = 9;
pub const FEATURES: usize = 3 * VECTORS + ANGLES + OTHERS;

type Points = [Vector3<f32>; LANDMARKS];

impl Figure<'_> {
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
