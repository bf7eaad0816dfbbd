//! The measures that need metres, from the footprints.

use nalgebra::Vector3;

use super::ground::{Ground, Scale};
use super::sheet::{ByLeg, Sheet, symmetry_pct, tells_legs_apart};
use super::walk::{Footprint, Walk};
use crate::assessment::{Measure, Reason, Step, View};
use crate::pose::Side;
use crate::statistics::{quantile, weighted_mean};

/// A footprint seen for less time, as at the picture's edge, counts for less toward the speed.
const WELL_SEEN_S: f64 = 0.2;
const MIN_WEIGHT: f64 = 0.03;
/// Steady strides are within this share of the walk's usual speed, and there are this many in a row.
const STEADY_WITHIN: f64 = 0.07;
const MIN_STEADY_STRIDES: usize = 3;
/// Standard deviations: of a footprint's place in heights, as seen in the picture; of its landmarks'
/// height above the floor; and of the scale that floor marks, or a walker's height, give.
const PRINT_ERROR: f64 = 0.007;
const FOOT_HEIGHT_ERROR_M: f64 = 0.007;
const MARKS_SCALE_ERROR: f64 = 0.007;
const HEIGHT_SCALE_ERROR: f64 = 0.035;
/// Standard deviations that hold nine values in ten.
const NINE_IN_TEN: f64 = 1.645;

/// The walk's footprints along its path, which may curve a little.
pub struct Trail<'a> {
    ground: &'a Ground,
    /// Without one, lengths are in unknown units, and tell only whether the pace is steady.
    scale: Result<Scale, Reason>,
    footprints: Vec<Footprint>,
    /// For each footprint: the distance from the first, and how far it is to the left of the one before.
    along_m: Vec<f64>,
    leftward_m: Vec<f64>,
}

impl<'a> Trail<'a> {
    pub fn of(walk: &Walk, ground: &'a Ground) -> Self {
        let (footprints, prints) = (walk.footprints(), &ground.prints);
        let scale = ground.scale.and_then(|scale| walk.shows_feet().map(|()| scale));
        let (mut along_m, mut leftward_m) = (vec![0.0], vec![0.0]);
        for index in 1..prints.len() {
            let nearby = index.saturating_sub(2).max(2)..(index + 4).min(prints.len());
            let is_seen = |end: &usize| footprints[*end].is_seen() && footprints[end - 2].is_seen();
            let strides = nearby.filter(is_seen).map(|end| prints[end] - prints[end - 2]);
            let forward =
                strides.sum::<Vector3<f64>>().try_normalize(1e-6).unwrap_or(ground.forward);
            let step = prints[index] - prints[index - 1];
            along_m.push(along_m[index - 1] + step.dot(&forward));
            leftward_m.push(step.xy().dot(&ground.camera().left_of(forward.xy())));
        }
        Self { ground, scale, footprints, along_m, leftward_m }
    }

    fn is_seen(&self, index: usize) -> bool {
        self.footprints[index].is_seen()
    }

    /// Of the step that ends with this swing.
    pub fn step_length_m(&self, swing: usize) -> Option<f64> {
        (self.scale.is_ok() && self.is_seen(swing + 1) && self.is_seen(swing + 2))
            .then(|| self.along_m[swing + 2] - self.along_m[swing + 1])
    }

    fn step_width_m(&self) -> Result<f64, Reason> {
        if !matches!(self.ground.view, View::Front | View::Back) {
            return Err(Reason::NeedsViewAlong);
        }
        let steps = (1..self.footprints.len())
            .filter(|&index| self.is_seen(index) && self.is_seen(index - 1));
        let outward_m = |index: usize| match self.footprints[index].side {
            Side::Left => (Side::Left, self.leftward_m[index]),
            Side::Right => (Side::Right, -self.leftward_m[index]),
        };
        ByLeg::of(steps.map(outward_m)).map(ByLeg::mean)
    }

    /// When the body passed over each footprint, and where.
    fn passings(&self) -> Vec<Passing> {
        let passing = |(index, foot): (usize, &Footprint)| {
            Some(Passing {
                index,
                time_s: foot.passed_s.filter(|_| self.is_seen(index))?,
                along_m: self.along_m[index],
                weight: (foot.clarity * (foot.print.seen_s / WELL_SEEN_S).min(1.0))
                    .powi(2)
                    .max(MIN_WEIGHT),
            })
        };
        self.footprints.iter().enumerate().filter_map(passing).collect()
    }

    /// Half the width of the range that holds the true speed nine times in ten.
    fn uncertainty_m_s(&self, passings: &[Passing], scale: Scale, speed_m_s: f64) -> f64 {
        let camera = self.ground.camera();
        let scale_error = match scale {
            Scale::FloorMarks => {
                (FOOT_HEIGHT_ERROR_M / camera.position().z).hypot(MARKS_SCALE_ERROR)
            }
            Scale::Height => HEIGHT_SCALE_ERROR,
        };
        // The floor is foreshortened along the line of sight, which stretches errors in that direction.
        let sight =
            (self.ground.prints[self.ground.prints.len() / 2] - camera.position()).normalize();
        let stretch = (sight.dot(&self.ground.forward) / sight.z.abs().max(0.1)).hypot(1.0);
        let leverage_s = moments(passings).1.sqrt();
        NINE_IN_TEN
            * (scale_error * speed_m_s)
                .hypot(PRINT_ERROR * self.ground.height_m * stretch / leverage_s)
    }
}

struct Passing {
    index: usize,
    time_s: f64,
    along_m: f64,
    weight: f64,
}

/// The covariance of time with distance, and the variance of time. Each foot has a middle of its
/// own, so that a limp does not tilt the line.
fn moments(passings: &[Passing]) -> (f64, f64) {
    let (mut covariance, mut variance) = (0.0, 0.0);
    for foot in 0..2 {
        let own = || passings.iter().filter(|passing| passing.index % 2 == foot);
        let middle_s = weighted_mean(own().map(|it| (it.time_s, it.weight))).unwrap_or(0.0);
        covariance += own().map(|it| it.weight * (it.time_s - middle_s) * it.along_m).sum::<f64>();
        variance += own().map(|it| it.weight * (it.time_s - middle_s).powi(2)).sum::<f64>();
    }
    (covariance, variance)
}

fn speed_m_s(passings: &[Passing]) -> Result<f64, Reason> {
    let (covariance, variance) = moments(passings);
    if variance > 1e-6 { Ok(covariance / variance) } else { Err(Reason::TooFewStrides) }
}

/// Over the longest run of strides near the usual speed, which leaves out starting and stopping.
fn steady_speed_m_s(passings: &[Passing]) -> Result<f64, Reason> {
    let stride_speed = |(first, three): (usize, &[Passing])| {
        (first, (three[2].along_m - three[0].along_m) / (three[2].time_s - three[0].time_s))
    };
    let strides: Vec<(usize, f64)> = passings.windows(3).enumerate().map(stride_speed).collect();
    let usual_m_s =
        quantile(strides.iter().map(|stride| stride.1), 0.6).ok_or(Reason::NotSteady)?;
    let is_steady = |stride: &(usize, f64)| (stride.1 / usual_m_s - 1.0).abs() <= STEADY_WITHIN;
    let runs = strides.split(|stride| !is_steady(stride));
    let run = runs
        .max_by_key(|run| run.len())
        .filter(|run| run.len() >= MIN_STEADY_STRIDES)
        .ok_or(Reason::NotSteady)?;
    speed_m_s(&passings[run[0].0..][..run.len() + 2])
}

pub fn measure(trail: &Trail, steps: &[Step], sheet: &mut Sheet) {
    let scale = trail.scale;
    let lengths_m: Vec<_> =
        steps.iter().filter_map(|step| Some((step.side, step.length_m?))).collect();
    let step_m = scale.and(ByLeg::of(lengths_m.iter().copied()));
    sheet.put(Measure::StepLength, step_m.map(ByLeg::mean));
    sheet.put(Measure::StrideLength, step_m.map(|step_m| 2.0 * step_m.mean()));
    sheet.put(
        Measure::StepLengthSymmetry,
        scale.and(tells_legs_apart(trail.ground.view)).and(symmetry_pct(&lengths_m)),
    );
    sheet.put(Measure::StepWidth, scale.and(trail.step_width_m()));

    let passings = trail.passings();
    let speed = scale.and(speed_m_s(&passings));
    sheet.put(Measure::Speed, speed);
    sheet.put(
        Measure::SpeedUncertainty,
        speed.and_then(|speed| Ok(trail.uncertainty_m_s(&passings, scale?, speed))),
    );
    sheet.put(
        Measure::SteadySpeed,
        steady_speed_m_s(&passings).and_then(|speed| scale.map(|_| speed)),
    );
}
