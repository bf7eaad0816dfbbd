//! Cuts a track at turns and gaps into passes, in each of which the person faces one way.
//!
//! The trunk's axis shows a turn even on the spot, where travel would not. Which end of the axis
//! is the front comes from travel, since the network mistakes the front of far people for their back.

use std::f64::consts::PI;
use std::ops::Range;

use nalgebra::{Point2, Rotation2, Vector2};

use super::moment::Moment;
use super::signal::{Series, Shape};
use crate::assessment::View;
use crate::pose::Joint;
use crate::statistics::{median, weighted_mean};

/// A longer gap could hide a whole step.
const MAX_GAP_S: f64 = 0.45;
const MIN_PASS_S: f64 = 0.9;
/// Long enough to even out the trunk's twist within a stride.
const AXIS_SMOOTHING_S: f64 = 0.3;
/// From this pace on, the line of travel shows that axis this much better than the network does.
const BRISK_HEIGHTS_PER_S: f64 = 0.6;
const TRAVEL_WEIGHT: f64 = 2.0;
/// The range of directions within one pass, and how far its ends may point from its middle.
const MAX_BEND_RAD: f64 = 55.0 * PI / 180.0;
const MAX_END_BEND_RAD: f64 = 32.0 * PI / 180.0;
/// The sine of the angle between the walk and the line of sight: 60 and 35 degrees.
const SIDE_VIEW_FROM: f64 = 0.866;
const ALONG_VIEW_UP_TO: f64 = 0.574;

/// Someone who faces against their travel for this share of a pass walks backwards. The network
/// tells front from back in people who are this tall.
const BACKWARDS_SHARE: f64 = 0.8;
const MIN_FACING_PX: f64 = 150.0;

/// What is known of the lens even without floor marks.
#[derive(Clone, Copy)]
pub struct Lens {
    pub centre: Point2<f64>,
    pub focal_px: f64,
}

impl Lens {
    /// Turns a direction from the line of sight to a person into one from the camera's axis.
    fn sight_to_axis(&self, moment: &Moment) -> Rotation2<f64> {
        Rotation2::new(-(moment.middle(Joint::Hip).x - self.centre.x).atan2(self.focal_px))
    }

    /// A rough move over the floor, in heights: to the right of the line of sight, and along it.
    /// From a high camera, going away shows more as rising in the picture than as shrinking.
    pub fn travel(&self, from: (Point2<f64>, f64), to: (Point2<f64>, f64)) -> Vector2<f64> {
        let ((from_pixel, from_size_px), (to_pixel, to_size_px)) = (from, to);
        let shift = (to_pixel - from_pixel) * (2.0 / (from_size_px + to_size_px));
        Vector2::new(shift.x, self.focal_px * (1.0 / to_size_px - 1.0 / from_size_px) - shift.y)
    }
}

pub struct Pass {
    pub moments: Vec<Moment>,
    pub lens: Lens,
    /// The direction of travel from the camera's axis: x right, y ahead.
    heading: Vector2<f64>,
}

impl Pass {
    /// The direction of travel from the line of sight: x right, y away.
    pub fn heading_at(&self, moment: &Moment) -> Vector2<f64> {
        self.lens.sight_to_axis(moment).inverse() * self.heading
    }

    /// Of the hips along the heading, in heights.
    pub fn travel(&self) -> f64 {
        let progress = |pair: &[Moment]| {
            self.lens.travel(place(&pair[0]), place(&pair[1])).dot(&self.heading_at(&pair[0]))
        };
        self.moments.windows(2).map(progress).sum()
    }

    /// From the side the feet show it; along the walk, the trunk of someone who is near enough.
    pub fn is_backwards(&self) -> bool {
        let vote = |moment: &Moment| {
            let heading = self.heading_at(moment);
            let feet = moment.middle(Joint::Toe) - moment.middle(Joint::Heel);
            let (ahead, trust) = if heading.x.abs() > ALONG_VIEW_UP_TO {
                (feet.x * heading.x, moment.pair_trust(Joint::Toe))
            } else {
                (moment.facing.dot(&heading), f64::from(moment.size_px > MIN_FACING_PX))
            };
            (f64::from(ahead < 0.0), trust)
        };
        weighted_mean(self.moments.iter().map(vote)) > Some(BACKWARDS_SHARE)
    }

    pub fn between(&self, from_s: f64, to_s: f64) -> &[Moment] {
        let later = &self.moments[self.moments.partition_point(|moment| moment.time_s < from_s)..];
        &later[..later.partition_point(|moment| moment.time_s <= to_s)]
    }

    pub fn nearest(&self, time_s: f64) -> &Moment {
        nearest(&self.moments, time_s)
    }

    /// The view, as far as the trunk's axis tells it.
    pub fn view_at(&self, time_s: f64) -> View {
        view_of(self.heading_at(self.nearest(time_s)))
    }
}

/// From the direction of travel against the line of sight: x across it, y away.
pub fn view_of(heading: Vector2<f64>) -> View {
    match heading.x.abs() {
        SIDE_VIEW_FROM.. => View::Side,
        ALONG_VIEW_UP_TO.. => View::Oblique,
        _ if heading.y < 0.0 => View::Front,
        _ => View::Back,
    }
}

pub fn passes(mut moments: Vec<Moment>, lens: Lens) -> Vec<Pass> {
    moments.retain(|moment| moment.is_upright() && moment.pair_trust(Joint::Hip) > 0.5);
    let mut passes = Vec::new();
    for unbroken in moments.chunk_by(|a, b| b.time_s - a.time_s <= MAX_GAP_S) {
        let axes_rad = trunk_axes_rad(unbroken, &lens);
        let mut unsorted = Vec::from([0..unbroken.len(); 1]);
        while let Some(range) = unsorted.pop() {
            let straight = straightest(&axes_rad, range.clone());
            let moments = &unbroken[straight.clone()];
            if moments.len() < 2
                || moments[moments.len() - 1].time_s - moments[0].time_s < MIN_PASS_S
            {
                continue;
            }
            unsorted.extend([range.start..straight.start, straight.end..range.end]);
            let axis_rad = median(axes_rad[straight].iter().copied()).expect("there are moments");
            let mut pass = Pass {
                moments: moments.to_vec(),
                lens,
                heading: Vector2::new(axis_rad.cos(), axis_rad.sin()),
            };
            pass.heading *= pass.travel().signum();
            passes.push(pass);
        }
    }
    passes
}

fn place(moment: &Moment) -> (Point2<f64>, f64) {
    (moment.middle(Joint::Hip) - moment.scene_shift_px, moment.size_px)
}

/// Of the hips around a time, in heights a second: to the right of the line of sight, and along it.
pub fn velocity(moments: &[Moment], time_s: f64, lens: &Lens) -> Vector2<f64> {
    let [from, to] =
        [-AXIS_SMOOTHING_S, AXIS_SMOOTHING_S].map(|by_s| nearest(moments, time_s + by_s));
    lens.travel(place(from), place(to)) / (to.time_s - from.time_s).max(AXIS_SMOOTHING_S)
}

fn nearest(moments: &[Moment], time_s: f64) -> &Moment {
    &moments[moments.partition_point(|moment| moment.time_s < time_s).min(moments.len() - 1)]
}

/// The direction of the trunk's front-to-back axis, without jumps. Half a turn looks like none.
fn trunk_axes_rad(moments: &[Moment], lens: &Lens) -> Vec<f64> {
    let readings = |moment: &Moment| {
        let velocity = velocity(moments, moment.time_s, lens);
        let pace = (velocity.norm() / BRISK_HEIGHTS_PER_S).min(1.0);
        [(moment.facing, 1.0), (velocity, TRAVEL_WEIGHT * pace * pace)].map(
            |(direction, weight)| {
                let direction = lens.sight_to_axis(moment) * direction;
                (moment.time_s, 2.0 * direction.y.atan2(direction.x), weight)
            },
        )
    };
    let doubled: Vec<_> = moments.iter().map(readings).collect();
    let [cosines, sines] = [f64::cos, f64::sin].map(|part| {
        let blended = |both: &[(f64, f64, f64); 2]| {
            (both[0].0, both.iter().map(|(_, rad, weight)| weight * part(*rad)).sum(), 1.0)
        };
        let series: Series = doubled.iter().map(blended).collect();
        series.smoothed(AXIS_SMOOTHING_S, Shape::Level).0
    });
    let mut axis_rad = 0.0;
    let unwrap = |wrapped_rad: f64| {
        axis_rad = wrapped_rad + PI * ((axis_rad - wrapped_rad) / PI).round();
        axis_rad
    };
    sines
        .iter()
        .zip(&cosines)
        .map(|(sin, cos)| sin.value.atan2(cos.value) / 2.0)
        .map(unwrap)
        .collect()
}

/// The longest stretch of `range` that keeps one direction, less the turns at its ends.
fn straightest(axes_rad: &[f64], range: Range<usize>) -> Range<usize> {
    let mut best = range.start..range.start;
    for start in range.clone().step_by(3) {
        let (mut low, mut high) = (f64::MAX, f64::MIN);
        let keeps_direction = |&&axis: &&f64| {
            (low, high) = (low.min(axis), high.max(axis));
            high - low <= MAX_BEND_RAD
        };
        if range.end - start > best.len() {
            let length = axes_rad[start..range.end].iter().take_while(keeps_direction).count();
            best = std::cmp::max_by_key(start..start + length, best, Range::len);
        }
    }
    let Some(middle_rad) = median(axes_rad[best.clone()].iter().copied()) else { return best };
    let is_turning = |index: &usize| (axes_rad[*index] - middle_rad).abs() > MAX_END_BEND_RAD;
    best.start + best.clone().take_while(is_turning).count()
        ..best.end - best.rev().take_while(is_turning).count()
}
