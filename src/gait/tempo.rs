//! Notices a video whose clock is not the walker's: slow motion, or time-lapse.
//!
//! Only a pace that no walker has gives it away, so half or double speed passes unnoticed.

use strum::IntoEnumIterator;

use super::moment::Moment;
use super::pass::{Lens, velocity};
use super::walk::Walk;
use crate::assessment::{Assessment, Finding, Measure, Reason, rounded};
use crate::pose::Pose;
use crate::statistics::{mean, median};

/// However slow the walk, the legs are not in the air for this long on average.
const LONGEST_SWING_S: f64 = 1.0;
/// 230 steps a minute, which only a sprinter reaches.
const SHORTEST_STEP_S: f64 = 0.26;
/// A runner's pace and a walker's.
const TOO_FAST_HEIGHTS_PER_S: f64 = 1.8;
const USUAL_HEIGHTS_PER_S: f64 = 0.9;
/// Fewer could be jitter.
const MIN_TIME_LAPSE_STEPS: usize = 5;
const ON_THE_CLOCK: [Measure; 6] = [
    Measure::Speed,
    Measure::SpeedUncertainty,
    Measure::SteadySpeed,
    Measure::Cadence,
    Measure::StepTime,
    Measure::StrideTime,
];

/// Lengths, angles and shares of the stride still hold.
pub fn withhold_if_clock_is_wrong(walk: &Walk, assessment: &mut Assessment) {
    let swing_s = mean(walk.swings.iter().map(|swing| swing.timing.duration_s));
    let step_s = mean(assessment.steps.iter().map(|step| step.time_s));
    if swing_s > Some(LONGEST_SWING_S) || step_s < Some(SHORTEST_STEP_S) {
        withhold(assessment, ON_THE_CLOCK);
    }
}

/// The walks of someone who crosses the picture at a run, yet walks when the video is slowed down.
/// With so few frames a step they can be counted, but not measured.
pub fn time_lapse_walks(
    poses: &[Pose],
    moments: &[Moment],
    lens: &Lens,
    assess: impl Fn(&[Pose]) -> Vec<Finding>,
) -> Vec<Finding> {
    let pace = median(moments.iter().map(|moment| velocity(moments, moment.time_s, lens).norm()));
    let Some(pace) = pace.filter(|&pace| pace > TOO_FAST_HEIGHTS_PER_S) else { return Vec::new() };
    let stretch = pace / USUAL_HEIGHTS_PER_S;
    let slowed: Vec<Pose> =
        poses.iter().map(|pose| Pose { time_s: pose.time_s * stretch, ..pose.clone() }).collect();
    let restore = |finding: Finding| {
        let Finding::Walk(mut walk) = finding else { return None };
        let steps_s = walk.steps.iter_mut().flat_map(|step| [&mut step.end_s, &mut step.time_s]);
        let events_s = walk.events.iter_mut().map(|event| &mut event.time_s);
        for time_s in steps_s.chain(events_s).chain([&mut walk.start_s, &mut walk.end_s]) {
            *time_s = rounded(*time_s / stretch, 3);
        }
        walk.steps.iter_mut().for_each(|step| step.length_m = None);
        (walk.curves_deg, walk.evgs, walk.angles_deg) = Default::default();
        withhold(&mut walk, Measure::iter());
        let step_s = median(walk.steps.iter().map(|step| step.time_s))?;
        (step_s < SHORTEST_STEP_S && walk.steps.len() >= MIN_TIME_LAPSE_STEPS)
            .then_some(Finding::Walk(walk))
    };
    assess(&slowed).into_iter().filter_map(restore).collect()
}

fn withhold(assessment: &mut Assessment, measures: impl IntoIterator<Item = Measure>) {
    for measure in measures {
        assessment.measures.remove(&measure);
        assessment.withheld.insert(measure, Reason::WrongClock);
    }
}
