//! The walker as seen from the side: the slant of each bone over time, from which angles follow.

use nalgebra::Point2;

use super::ground::Ground;
use super::moment::Moment;
use super::signal::{Series, Shape, tolerant_weight};
use super::walk::Walk;
use crate::assessment::Reason;
use crate::pose::{Joint, Side};
use crate::statistics::median;

/// The line of sight is within 45 degrees of square to the walk, from the side or from above.
const MIN_SQUARENESS: f64 = 0.7;
/// Below this, a foot is a handful of pixels.
pub const MIN_SIZE_PX: f64 = 110.0;
/// As shares of the stride. With a parabola, this passes the first six harmonics of gait.
const SMOOTHING: f64 = 0.04;
/// Bones keep their length, so a frame in which one changes by this share is doubted.
const LENGTH_TOLERANCE: f64 = 0.15;
const STRAY_RAD: f64 = 0.12;
/// A value needs this many fully trusted frames within the smoothing's reach.
const MIN_SUPPORT: f64 = 0.15;

pub struct Profile<'a> {
    ground: &'a Ground,
    moments: Vec<&'a Moment>,
    width_s: f64,
}

/// One quantity over time, smoothed on reading.
pub struct Course {
    series: Series,
    width_s: f64,
}

impl Course {
    pub fn new(series: Series, width_s: f64) -> Self {
        Self { series, width_s }
    }

    /// `None` where the limb was not seen on both sides of that time.
    pub fn at(&self, time_s: f64) -> Option<f64> {
        let reach_s = 3.0 * self.width_s;
        let sides = [
            self.series.between(time_s - reach_s, time_s),
            self.series.between(time_s, time_s + reach_s),
        ];
        let is_supported = sides
            .iter()
            .all(|side| side.iter().map(|reading| reading.weight).sum::<f64>() >= MIN_SUPPORT);
        self.series.smooth_at(time_s, self.width_s, Shape::Curve).filter(|_| is_supported)
    }
}

impl<'a> Profile<'a> {
    pub fn of(walk: &'a Walk, ground: &'a Ground, stride_s: f64) -> Result<Self, Reason> {
        let is_square =
            |moment: &&Moment| ground.sight_along(moment, &ground.left) >= MIN_SQUARENESS;
        let moments = walk.moments();
        if ground.view != crate::assessment::View::Side
            || 2 * moments.iter().filter(is_square).count() < moments.len()
        {
            return Err(Reason::NeedsSideView);
        }
        if median(moments.iter().map(|moment| moment.size_px)) < Some(MIN_SIZE_PX) {
            return Err(Reason::TooSmall);
        }
        let frame_s =
            median(moments.windows(2).map(|pair| pair[1].time_s - pair[0].time_s)).unwrap_or(0.0);
        let width_s = (SMOOTHING * stride_s.min(1.5)).max(0.8 * frame_s);
        Ok(Self {
            ground,
            moments: walk.pass.moments.iter().filter(is_square).filter(|it| it.is_whole).collect(),
            width_s,
        })
    }

    /// The angle from straight down to the bone, positive when its lower end is ahead.
    pub fn slant_rad(&self, upper: Joint, lower: Joint, side: Side) -> Course {
        let bone = |moment: &Moment| {
            self.ground.in_profile(moment, lower, side)
                - self.ground.in_profile(moment, upper, side)
        };
        let length_m =
            median(self.moments.iter().map(|moment| bone(moment).norm())).unwrap_or(f64::NAN);
        let reading = |moment: &&Moment| {
            let bone = bone(moment);
            let trust = moment.mark(upper, side).trust.min(moment.mark(lower, side).trust);
            let weight =
                trust * tolerant_weight((bone.norm() / length_m - 1.0) / LENGTH_TOLERANCE).powi(2);
            (moment.time_s, bone.x.atan2(-bone.y), weight)
        };
        self.course(self.moments.iter().map(reading).collect(), STRAY_RAD)
    }

    /// The joint's height in metres, from an arbitrary level.
    pub fn height_m(&self, joint: Joint, side: Side) -> Course {
        let place =
            |moment: &Moment| -> Point2<f64> { self.ground.in_profile(moment, joint, side) };
        let readings = self
            .moments
            .iter()
            .map(|moment| (moment.time_s, place(moment).y, moment.mark(joint, side).trust));
        self.course(readings.collect(), 0.02)
    }

    fn course(&self, series: Series, stray: f64) -> Course {
        Course::new(series.doubting_strays(1.3 * self.width_s, Shape::Curve, stray), self.width_s)
    }
}
