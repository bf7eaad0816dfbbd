//! A walker's size and direction over a stride, by which every network's inputs are framed.

use crate::pose::{Joint, Pose, Side};

/// One person over one stride.
pub struct Figure<'a> {
    /// At least two.
    poses: &'a [Pose],
    size_px: Trend,
    pub hips_down_px: Trend,
    /// The size in the units of the pose network's guesses.
    pub guessed_size: f32,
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
}
