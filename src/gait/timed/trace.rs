//! What the tests need of one person's poses, cleaned of the network's glitches.

use nalgebra::{Point2, Vector2};

use super::Mark;
use crate::assessment::{NotTimed, Trigger};
use crate::gait::Camera;
use crate::pose::{Joint, Pose, Side};
use crate::statistics::median;

/// The heel and toe landmarks of a foot that is down lie about this far above the floor.
const SOLE_M: f64 = 0.025;
/// Each value is the median of those this near in time, which keeps a steady change where it is.
const SMOOTHING_S: f64 = 0.09;
/// Shoulders and feet that move less than this many leg lengths over `STILL_S` are still.
const STILL_LEGS: f64 = 0.015;
const STILL_S: f64 = 0.2;
/// A start is looked for no further back than this.
const LONGEST_WIND_UP_S: f64 = 2.0;

#[derive(Clone, Copy)]
pub struct Sample {
    pub time_s: f64,
    /// The straighter knee's flexion, from the network's 3-D guess, so from any view.
    pub knee_deg: f64,
    /// The way the body faces, as a vector in the camera's level plane.
    pub facing: Vector2<f64>,
    pub leg_px: f64,
    /// How far the hips are above the ankles in the picture.
    pub hip_height_px: f64,
    pub shoulders: Point2<f64>,
    pub ankles: Point2<f64>,
    /// Both heels, then both toes, in metres; true only of a foot that is near the floor.
    pub feet: Option<[Point2<f64>; 4]>,
}

impl Sample {
    /// `None` when no leg can be seen.
    pub fn new(pose: &Pose, camera: Option<&Camera>) -> Option<Self> {
        use Joint::*;
        let is_seen =
            |joint| Side::BOTH.iter().any(|&side| pose.joint(joint, side).visibility > 0.5);
        if ![Hip, Knee, Ankle].into_iter().all(is_seen) {
            return None;
        }
        let pixel = |joint, side| pose.joint(joint, side).pixel.cast::<f64>();
        let guess = |joint, side| pose.joint(joint, side).guess_m.cast::<f64>();
        let middle = |joint| (pose.middle(joint) - pose.scene_shift_px).cast::<f64>();
        let [left_deg, right_deg] = Side::BOTH.map(|side| {
            let thigh = guess(Knee, side) - guess(Hip, side);
            thigh.angle(&(guess(Ankle, side) - guess(Knee, side))).to_degrees()
        });
        let leg_px = |side| {
            (pixel(Hip, side) - pixel(Knee, side)).norm()
                + (pixel(Knee, side) - pixel(Ankle, side)).norm()
        };
        let across = |joint| (guess(joint, Side::Left) - guess(joint, Side::Right)).xz();
        let feet = camera.and_then(|camera| {
            let on_floor =
                |joint, side| Some(camera.point_at_height(pixel(joint, side), SOLE_M)?.xy());
            let [[a, b], [c, d]] =
                [Heel, Toe].map(|joint| Side::BOTH.map(|side| on_floor(joint, side)));
            Some([a?, b?, c?, d?])
        });
        Some(Self {
            time_s: pose.time_s,
            knee_deg: left_deg.min(right_deg),
            facing: across(Shoulder) + across(Hip),
            leg_px: (leg_px(Side::Left) + leg_px(Side::Right)) / 2.0,
            hip_height_px: middle(Ankle).y - middle(Hip).y,
            shoulders: middle(Shoulder),
            ankles: middle(Ankle),
            feet,
        })
    }

    /// The middle of the feet on the floor.
    pub fn place_m(&self) -> Option<Point2<f64>> {
        self.feet.map(|feet| (feet.iter().map(|at| at.coords).sum::<Vector2<f64>>() / 4.0).into())
    }
}

/// Never empty.
pub struct Trace {
    pub samples: Vec<Sample>,
    pub go_s: Option<f64>,
    first_seen_s: f64,
}

impl Trace {
    pub fn new(raw: &[Sample], first_seen_s: f64, go_s: Option<f64>) -> Result<Self, NotTimed> {
        let smooth = |sample: &Sample| {
            let near = during(raw, sample.time_s - SMOOTHING_S, sample.time_s + SMOOTHING_S);
            let of =
                |value: fn(&Sample) -> f64| median(near.iter().map(value)).unwrap_or(value(sample));
            Sample {
                knee_deg: of(|it| it.knee_deg),
                facing: [of(|it| it.facing.x), of(|it| it.facing.y)].into(),
                hip_height_px: of(|it| it.hip_height_px),
                shoulders: [of(|it| it.shoulders.x), of(|it| it.shoulders.y)].into(),
                ankles: [of(|it| it.ankles.x), of(|it| it.ankles.y)].into(),
                ..*sample
            }
        };
        let samples: Vec<_> = raw.iter().map(smooth).collect();
        if samples.is_empty() {
            Err(NotTimed::NobodySeen)
        } else {
            Ok(Self { samples, go_s, first_seen_s })
        }
    }

    pub fn end_s(&self) -> f64 {
        self.samples[self.samples.len() - 1].time_s
    }

    pub fn ends_still(&self) -> bool {
        self.was_still_until(self.samples.len() - 1)
    }

    /// The index of the first sample at or after that time, or of the last.
    pub fn index_at(&self, time_s: f64) -> usize {
        self.samples.partition_point(|sample| sample.time_s < time_s).min(self.samples.len() - 1)
    }

    /// When `value` first reaches `level` along `indices`, which may run backwards; between frames.
    pub fn reaches(
        &self,
        indices: impl IntoIterator<Item = usize>,
        value: impl Fn(usize) -> f64,
        level: f64,
    ) -> Option<f64> {
        let mut before = None;
        for index in indices {
            let (time_s, now) = (self.samples[index].time_s, value(index));
            if now >= level {
                let between =
                    |(then_s, then)| time_s + (then_s - time_s) * (now - level) / (now - then);
                return Some(before.map_or(time_s, between));
            }
            before = Some((time_s, now));
        }
        None
    }

    /// The start of the clock for someone who is clearly under way at `under_way_s`.
    pub fn start(&self, under_way_s: f64) -> Result<Mark, NotTimed> {
        if let Some(go_s) = self.go_s {
            return if under_way_s < go_s {
                Err(NotTimed::FalseStart)
            } else {
                Ok((go_s, Trigger::Go))
            };
        }
        let earliest = self.index_at(under_way_s - LONGEST_WIND_UP_S);
        let still =
            (earliest..=self.index_at(under_way_s)).rfind(|&index| self.was_still_until(index));
        Ok(match still {
            // A movement has been going for a moment before it shows.
            Some(index) => (self.samples[index].time_s - STILL_S / 4.0, Trigger::FirstMovement),
            None if earliest == 0 => (self.first_seen_s, Trigger::FirstSight),
            // Someone who fidgets has no first movement but the rise or the step itself.
            None => (under_way_s, Trigger::FirstMovement),
        })
    }

    fn was_still_until(&self, index: usize) -> bool {
        let now = &self.samples[index];
        let Some(then) = self.samples[..index].iter().rfind(|it| it.time_s <= now.time_s - STILL_S)
        else {
            return false;
        };
        let moved_px =
            (now.shoulders - then.shoulders).norm().max((now.ankles - then.ankles).norm());
        moved_px < STILL_LEGS * now.leg_px
    }
}

pub fn during(samples: &[Sample], from_s: f64, to_s: f64) -> &[Sample] {
    let rest = &samples[samples.partition_point(|sample| sample.time_s < from_s)..];
    &rest[..rest.partition_point(|sample| sample.time_s <= to_s)]
}
