//! The 4 m and 10 m walks. Their lines are measured from where the toes stood at the start.

use nalgebra::Point2;

use super::trace::{Sample, Trace, during};
use super::{Attempt, Verdict};
use crate::assessment::{NotTimed, Trigger, rounded};
use crate::gait::Camera;
use crate::pose::Pose;
use crate::statistics::median;

/// Someone stands while the middle of their feet stays within this for `STANDING_S`.
const STANDING_M: f64 = 0.12;
const STANDING_S: f64 = 1.0;
/// The motion gate finds a standing person only as they set off, so a shorter stay must then do.
const GLIMPSE_S: f64 = 0.2;
/// In the double support of a step the feet are also still, but further apart than this.
const FEET_TOGETHER_M: f64 = 0.35;
/// Indices into a sample's feet.
const HEELS: [usize; 2] = [0, 1];
const TOES: [usize; 2] = [2, 3];

/// A place where the person stood.
struct Stand {
    toes: Point2<f64>,
    /// The first sample at which they have left it.
    left: usize,
}

pub fn four_metres(trace: &Trace) -> Verdict {
    from_a_stand(trace, |stand| {
        let start = trace.start(trace.samples[stand.left].time_s)?;
        let end_s = stand.passed(trace, HEELS, 4.0)?;
        Ok(over(4.0, Attempt::new(start, (end_s, Trigger::FootOverFourMetres))))
    })
}

pub fn ten_metres(trace: &Trace) -> Verdict {
    from_a_stand(trace, |stand| {
        let start = (stand.passed(trace, TOES, 2.0)?, Trigger::ToesPassTwoMetres);
        let end = (stand.passed(trace, TOES, 8.0)?, Trigger::ToesPassEightMetres);
        Ok(over(6.0, Attempt::new(start, end)))
    })
}

/// Where one person's toes were on the floor, each time that they stood still and then moved on.
pub fn standing_places(poses: &[Pose], camera: &Camera) -> Vec<Point2<f64>> {
    let samples: Vec<_> = poses.iter().filter_map(|pose| Sample::new(pose, Some(camera))).collect();
    let trace = Trace::new(&samples, 0.0, None);
    trace.iter().flat_map(stands).map(|stand| stand.toes).collect()
}

fn over(distance_m: f64, mut attempt: Attempt) -> Attempt {
    attempt.timing.speed_m_s = Some(rounded(distance_m / attempt.timing.duration_s, 3));
    attempt
}

/// After a "go" the start is where the person stood then. In a recording it is the last place from
/// which they went the whole distance, since they may have had to walk to the line first.
fn from_a_stand(trace: &Trace, time: impl Fn(&Stand) -> Verdict) -> Verdict {
    if trace.samples.iter().all(|sample| sample.feet.is_none()) {
        return Err(NotTimed::NeedsFloorMarks);
    }
    let stands = stands(trace);
    let verdict = match trace.go_s {
        Some(go_s) => {
            stands.iter().find(|it| trace.samples[it.left].time_s > go_s - STANDING_S).map(time)
        }
        None => stands.iter().map(time).reduce(|earlier, later| later.or(earlier)),
    };
    verdict.unwrap_or(Err(NotTimed::NoStandingStart))
}

fn stands(trace: &Trace) -> Vec<Stand> {
    let (mut stands, mut index) = (Vec::new(), 0);
    while let Some(first) = trace.samples.get(index) {
        let is_away = |sample: &Sample| {
            sample
                .place_m()
                .zip(first.place_m())
                .is_none_or(|(now, then)| (now - then).norm() > STANDING_M)
        };
        // One stray pose does not end a stand.
        let Some(stayed) =
            trace.samples[index..].array_windows::<3>().position(|it| it.iter().all(is_away))
        else {
            break;
        };
        let stay: Vec<_> =
            trace.samples[index..index + stayed].iter().filter_map(|it| it.feet).collect();
        let stay_s = trace.samples[index + stayed].time_s - first.time_s;
        let apart_m = || median(stay.iter().map(|feet| (feet[0] - feet[1]).norm()));
        let is_glimpse = index == 0 && stay_s > GLIMPSE_S && apart_m() < Some(FEET_TOGETHER_M);
        let toes = |axis| {
            median(stay.iter().map(|feet| (feet[TOES[0]][axis] + feet[TOES[1]][axis]) / 2.0))
        };
        if (stay_s > STANDING_S || is_glimpse)
            && let [Some(x), Some(y)] = [0, 1].map(toes)
        {
            stands.push(Stand { toes: Point2::new(x, y), left: index + stayed });
            index += stayed;
        } else {
            index += 1;
        }
    }
    stands
}

impl Stand {
    /// When the leading one of those two landmarks first gets that far from the start.
    fn passed(
        &self,
        trace: &Trace,
        landmarks: [usize; 2],
        distance_m: f64,
    ) -> Result<f64, NotTimed> {
        /// Enough to outvote one stray pose.
        const NEAR_S: f64 = 0.05;
        /// A line crossed during a longer gap was not seen to be crossed.
        const LONGEST_GAP_S: f64 = 0.35;
        let lead_m = |sample: &Sample| {
            let [a, b] =
                landmarks.map(|at| sample.feet.map_or(0.0, |feet| (feet[at] - self.toes).norm()));
            a.max(b)
        };
        let smooth_m = |index: usize| {
            let time_s = trace.samples[index].time_s;
            median(during(&trace.samples, time_s - NEAR_S, time_s + NEAR_S).iter().map(lead_m))
                .unwrap_or(0.0)
        };
        let time_s = trace.reaches(self.left..trace.samples.len(), smooth_m, distance_m);
        let after = trace.index_at(time_s.ok_or(NotTimed::TooShort)?);
        let gap_s = trace.samples[after].time_s - trace.samples[after.saturating_sub(1)].time_s;
        time_s.filter(|_| after > self.left && gap_s < LONGEST_GAP_S).ok_or(NotTimed::LostFromSight)
    }
}
