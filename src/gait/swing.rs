//! Times one swing and places its two footprints, by fitting the foot's whole path to the picture.
//!
//! Some thirty frames decide each event, so it falls between frames and survives a few bad ones.
//! The fit is in pixels, so it needs no floor marks and works from any side.

use nalgebra::{Matrix3, Point2, Vector2, Vector3};

use super::foot_path;
use super::least_squares::minimise;
use super::moment::FOOT;
use super::pass::Pass;
use super::signal::tolerant_weight;
use crate::pose::Side;
use crate::statistics::{median, weighted_mean};

/// A landmark's error in heights, counting that neighbouring frames err together.
const LANDMARK_ERROR: f64 = 0.015;
/// In landmark errors: a miss this large has half the weight.
const STRAY_FROM: f64 = 1.5;
/// The network places the ankle better than the heel and toe.
const POINT_WEIGHTS: [f64; 3] = [1.0, 0.4, 0.4];
/// How far the path may bow sideways, and how far its height may differ from the table's, as shares
/// of that height.
const BOW_SPREAD: f64 = 0.1;
const LIFT_SPREAD: f64 = 0.3;
/// Less than one, since the network shortens a foot's lift, and so does a high camera.
const USUAL_LIFT: f64 = 0.8;
/// An ankle is off its path beyond this share of the stride, within these bounds in heights.
const OFF_PATH_STRIDES: f64 = 0.2;
const OFF_PATH: (f64, f64) = (0.02, 0.04);
const REWEIGHTINGS: usize = 3;

#[derive(Clone, Copy, Debug)]
pub struct Timing {
    pub middle_s: f64,
    pub duration_s: f64,
}

impl Timing {
    pub fn toe_off_s(&self) -> f64 {
        self.middle_s - self.duration_s / 2.0
    }

    pub fn contact_s(&self) -> f64 {
        self.middle_s + self.duration_s / 2.0
    }

    /// Phase is 0 at toe-off and 1 at contact.
    pub fn time_s(&self, phase: f64) -> f64 {
        self.toe_off_s() + phase * self.duration_s
    }

    pub fn phase(&self, time_s: f64) -> f64 {
        (time_s - self.toe_off_s()) / self.duration_s
    }
}

/// What the rest of the walk suggests, and how far this swing may be expected to differ.
#[derive(Clone, Copy)]
pub struct Expectation {
    pub timing: Timing,
    pub spread: Timing,
}

/// Where a planted foot's ankle, heel and toe are, with the pan taken out.
#[derive(Clone, Copy, Debug)]
pub struct Print {
    pub pixels: [Point2<f64>; 3],
    pub size_px: f64,
    /// For how long the foot was clearly seen there.
    pub seen_s: f64,
}

#[derive(Clone, Debug)]
pub struct Swing {
    pub side: Side,
    pub timing: Timing,
    pub from: Print,
    pub to: Print,
    /// The shares of the swing's first and second half in which the foot was seen on its path.
    pub seen: [f64; 2],
    /// The summed robust error, to compare fits of the same frames.
    pub misfit: f64,
    /// The share of the frames in which the ankle was seen, but far off its path.
    pub strayed: f64,
}

struct Sight {
    time_s: f64,
    size_px: f64,
    /// The time that this frame stands for.
    span_s: f64,
    pixels: [Point2<f64>; 3],
    trust: [f64; 3],
    /// Less for points that miss the path.
    belief: [f64; 3],
}

/// The frames around one swing.
pub struct SwingFit {
    side: Side,
    sights: Vec<Sight>,
    /// The walker's size at each footprint, which gives the stride its perspective.
    end_sizes_px: [f64; 2],
    /// Of the picture's x and y. Seen along the walk, a foot's sideways moves say nothing of its timing.
    axis_weights: Vector2<f64>,
}

/// For each point of the foot and each axis of the picture: the start, the end, and the lift.
type Path = [[Vector3<f64>; 2]; 3];

impl SwingFit {
    pub fn new(pass: &Pass, side: Side, timing: Timing, from_s: f64, to_s: f64) -> Self {
        let moments = pass.between(from_s, to_s);
        let span_s =
            median(moments.windows(2).map(|pair| pair[1].time_s - pair[0].time_s)).unwrap_or(0.0);
        let sight = |moment: &super::moment::Moment| Sight {
            time_s: moment.time_s,
            size_px: moment.size_px,
            span_s,
            pixels: FOOT.map(|joint| moment.steady(joint, side)),
            trust: FOOT.map(|joint| moment.mark(joint, side).trust),
            belief: [1.0; 3],
        };
        let size_at =
            |offset: f64| pass.nearest(timing.middle_s + offset * timing.duration_s).size_px;
        Self {
            side,
            sights: moments.iter().map(sight).collect(),
            end_sizes_px: [size_at(-1.25), size_at(1.25)],
            axis_weights: Vector2::new(pass.heading_at(pass.nearest(timing.middle_s)).x.abs(), 1.0),
        }
    }

    /// The fit with this very timing.
    pub fn at(mut self, timing: Timing) -> Swing {
        (0..REWEIGHTINGS).for_each(|_| self.reweigh(timing));
        self.swing(timing)
    }

    /// The best fit near this timing.
    pub fn near(mut self, start: Timing, expected: Expectation) -> Swing {
        let mut unknowns = [start.middle_s, start.duration_s.ln()];
        let timing =
            |unknowns: &[f64]| Timing { middle_s: unknowns[0], duration_s: unknowns[1].exp() };
        for _ in 0..REWEIGHTINGS {
            self.reweigh(timing(&unknowns));
            minimise(&mut unknowns, |unknowns| {
                let timing = timing(unknowns);
                let mut residuals = self.residuals(timing);
                residuals
                    .push((timing.middle_s - expected.timing.middle_s) / expected.spread.middle_s);
                residuals.push(
                    (timing.duration_s - expected.timing.duration_s) / expected.spread.duration_s,
                );
                residuals
            });
        }
        self.at(timing(&unknowns))
    }

    /// How much of the start, the end and the lift make up a point's place in a frame.
    fn blend(&self, sight: &Sight, point: usize, timing: Timing) -> Vector3<f64> {
        let (advance, lift) = foot_path::at(point, timing.phase(sight.time_s));
        let [near_start, near_end] =
            [(1.0 - advance) / self.end_sizes_px[0], advance / self.end_sizes_px[1]];
        let to_end = near_end / (near_start + near_end);
        Vector3::new(1.0 - to_end, to_end, -lift * sight.size_px)
    }

    fn weight(sight: &Sight, point: usize) -> f64 {
        let frames = 30.0 * sight.span_s;
        frames * POINT_WEIGHTS[point] * sight.trust[point].powi(2) * sight.belief[point]
            / (LANDMARK_ERROR * sight.size_px).powi(2)
    }

    fn path(&self, timing: Timing) -> Path {
        std::array::from_fn(|point| {
            let (mut normal, mut moments) = (Matrix3::zeros(), [Vector3::zeros(); 2]);
            for sight in &self.sights {
                let blend = self.blend(sight, point, timing);
                let weighted = Self::weight(sight, point) * blend;
                normal += weighted * blend.transpose();
                (0..2).for_each(|axis| moments[axis] += weighted * sight.pixels[point][axis]);
            }
            [(0, 0.0, BOW_SPREAD), (1, USUAL_LIFT, LIFT_SPREAD)].map(|(axis, lift, spread)| {
                // A faint tie between the footprints stands in for one that was never seen.
                let (tie, pull) = (1e-7, spread.powi(-2));
                let prior = Matrix3::new(tie, -tie, 0.0, -tie, tie, 0.0, 0.0, 0.0, pull);
                (normal + prior).try_inverse().unwrap_or_default()
                    * (moments[axis] + Vector3::z() * pull * lift)
            })
        })
    }

    fn miss_px(&self, path: &Path, sight: &Sight, point: usize, timing: Timing) -> Vector2<f64> {
        let blend = self.blend(sight, point, timing);
        (Point2::from(path[point].map(|axis| axis.dot(&blend))) - sight.pixels[point])
            .component_mul(&self.axis_weights)
    }

    fn residuals(&self, timing: Timing) -> Vec<f64> {
        let path = self.path(timing);
        let mut residuals = Vec::with_capacity(6 * self.sights.len() + 2);
        for (sight, point) in
            self.sights.iter().flat_map(|sight| (0..3).map(move |point| (sight, point)))
        {
            residuals.extend(
                (self.miss_px(&path, sight, point, timing) * Self::weight(sight, point).sqrt())
                    .iter(),
            );
        }
        residuals
    }

    fn reweigh(&mut self, timing: Timing) {
        let path = self.path(timing);
        for index in 0..self.sights.len() {
            let sight = &self.sights[index];
            let tolerance_px = STRAY_FROM * LANDMARK_ERROR * sight.size_px;
            self.sights[index].belief = std::array::from_fn(|point| {
                tolerant_weight(self.miss_px(&path, sight, point, timing).norm() / tolerance_px)
            });
        }
    }

    fn swing(&self, timing: Timing) -> Swing {
        let path = self.path(timing);
        let seen_s = |phases: std::ops::Range<f64>| {
            let sights =
                self.sights.iter().filter(|sight| phases.contains(&timing.phase(sight.time_s)));
            sights
                .map(|sight| sight.span_s * sight.trust[0] * (4.0 * sight.belief[0]).min(1.0))
                .sum::<f64>()
        };
        let print = |end: usize, phases: std::ops::Range<f64>| Print {
            pixels: path.map(|axes| Point2::from(axes.map(|axis| axis[end]))),
            size_px: self.end_sizes_px[end],
            seen_s: seen_s(phases),
        };
        let stride_px = path[0].map(|axis| axis[1] - axis[0]);
        let strays = |sight: &Sight| {
            let far = (OFF_PATH_STRIDES * stride_px[0].hypot(stride_px[1]) / sight.size_px)
                .clamp(OFF_PATH.0, OFF_PATH.1);
            let miss = self.miss_px(&path, sight, 0, timing).norm() / sight.size_px;
            (f64::from(miss > far), sight.trust[0])
        };
        let misfit = |sight: &Sight| -sight.span_s * sight.trust[0].powi(2) * sight.belief[0].ln();
        Swing {
            side: self.side,
            timing,
            from: print(0, f64::MIN..0.0),
            to: print(1, 0.95..f64::MAX),
            seen: [0.0..0.5, 0.5..1.0].map(|half| seen_s(half) / (timing.duration_s / 2.0)),
            misfit: self.sights.iter().map(misfit).sum(),
            strayed: weighted_mean(self.sights.iter().map(strays)).unwrap_or(1.0),
        }
    }
}
