//! Finds each swing roughly, from how far one leg is ahead of the other, and cuts a pass at stops.

use super::moment::{FOOT, Moment};
use super::pass::Pass;
use super::signal::{Reading, Series, Shape};
use crate::pose::{Joint, Side};
use crate::statistics::{median, quantile};

const SMOOTHING_S: f64 = 0.06;
/// A swing changes the lead by at least this many heights, and by this share of the pass's usual.
const MIN_SWING: f64 = 0.025;
const MIN_SWING_SHARE: f64 = 0.3;
/// Along the line of sight, the foot that is further off is higher in the picture, and the network
/// guesses its depth. These bring both to about the scale of heights.
const RISE_GAIN: f64 = 1.0;
const DEPTH_GAIN_PER_M: f64 = 0.3;
/// A step that takes longer than this, and than this many usual strides, holds a stop.
const STOP_S: f64 = 1.0;
const STOP_STRIDES: f64 = 0.95;
/// So does one this much longer than the same leg's steps before and after.
const HESITATION: f64 = 1.4;
const SLOWEST_STEP_S: f64 = 3.0;

/// The moment at which a leg is halfway through its swing.
#[derive(Clone, Copy, Debug)]
pub struct Beat {
    pub side: Side,
    pub time_s: f64,
}

/// Runs of beats without a stop. Sides alternate within a run.
pub fn bouts(pass: &Pass) -> Vec<Vec<Beat>> {
    let leads: Series = pass
        .moments
        .iter()
        .map(|moment| {
            (
                moment.time_s,
                FOOT.map(|joint| lead(pass, moment, joint)).iter().sum::<f64>() / FOOT.len() as f64,
                moment.pair_trust(Joint::Ankle),
            )
        })
        .collect();
    let mut leads = leads
        .doubting_strays(1.5 * SMOOTHING_S, Shape::Slope, 0.05)
        .smoothed(SMOOTHING_S, Shape::Level)
        .0;
    leads.retain(|reading| reading.weight > 0.02);

    let sizes: Vec<f64> = turning_points(&leads, MIN_SWING)
        .windows(2)
        .map(|pair| (leads[pair[1]].value - leads[pair[0]].value).abs())
        .collect();
    let usual = quantile(sizes, 0.7).unwrap_or(0.0);
    let turns = turning_points(&leads, MIN_SWING.max(MIN_SWING_SHARE * usual));
    // A swing cut short by the pass's start or end has no known middle.
    let is_whole = |pair: &&[usize]| pair[0] > 0 && pair[1] + 1 < leads.len();
    let beats: Vec<Beat> =
        turns.windows(2).filter(is_whole).map(|pair| beat(&leads[pair[0]..=pair[1]])).collect();

    let stride_s =
        median(beats.windows(3).map(|three| three[2].time_s - three[0].time_s)).unwrap_or(f64::MAX);
    let longest_step_s = (STOP_STRIDES * stride_s).clamp(STOP_S, SLOWEST_STEP_S);
    let step_s = |end: usize| Some(beats.get(end)?.time_s - beats.get(end.checked_sub(1)?)?.time_s);
    let median_step_s = median((0..beats.len()).filter_map(step_s)).unwrap_or(0.0);
    let follows = |_: &usize, &end: &usize| {
        // Against the same leg's steps, so that a limp is no hesitation.
        let neighbours = [end.checked_sub(2).and_then(step_s), step_s(end + 2)];
        let usual_s = neighbours.into_iter().flatten().reduce(f64::max).unwrap_or(f64::MAX);
        let usual_s = usual_s.max(median_step_s);
        step_s(end) <= Some(longest_step_s.min(HESITATION * usual_s))
    };
    let indices: Vec<usize> = (0..beats.len()).collect();
    indices.chunk_by(follows).map(|run| run.iter().map(|&index| beats[index]).collect()).collect()
}

/// About how many heights the left joint is ahead of the right.
fn lead(pass: &Pass, moment: &Moment, joint: Joint) -> f64 {
    let (heading, separation) = (pass.heading_at(moment), moment.separation(joint));
    let depth_m = moment.mark(joint, Side::Left).depth_guess_m
        - moment.mark(joint, Side::Right).depth_guess_m;
    // The cube leaves the rough cues to the views that have nothing better.
    heading.x * separation.x
        + heading.y.powi(3) * (DEPTH_GAIN_PER_M * depth_m - RISE_GAIN * separation.y)
}

/// Alternate highs and lows that differ by at least `least`. They need not straddle zero, since
/// in some gaits one foot never passes the other.
fn turning_points(leads: &[Reading], least: f64) -> Vec<usize> {
    let (mut points, mut low, mut high) = (Vec::new(), 0, 0);
    let mut rising = None;
    for (index, reading) in leads.iter().enumerate() {
        if reading.value > leads[high].value {
            high = index;
        }
        if reading.value < leads[low].value {
            low = index;
        }
        if rising != Some(true) && reading.value - leads[low].value >= least {
            points.push(low);
            (rising, high) = (Some(true), index);
        } else if rising != Some(false) && leads[high].value - reading.value >= least {
            points.push(high);
            (rising, low) = (Some(false), index);
        }
    }
    points.extend(rising.map(|rising| if rising { high } else { low }));
    points
}

fn beat(swing: &[Reading]) -> Beat {
    let (from, to) = (swing[0].value, swing[swing.len() - 1].value);
    let share = |reading: &Reading| (reading.value - from) / (to - from);
    let pair = swing.windows(2).find(|pair| share(&pair[1]) >= 0.5).expect("the swing ends at one");
    let between = (0.5 - share(&pair[0])) / (share(&pair[1]) - share(&pair[0]));
    Beat {
        side: if to > from { Side::Left } else { Side::Right },
        time_s: pair[0].time_s + between * (pair[1].time_s - pair[0].time_s),
    }
}
