//! Fits all the swings of a bout together, each helped by what the others show.

use std::ops::Range;

use super::pass::Pass;
use super::rhythm::Beat;
use super::swing::{Expectation, Swing, SwingFit, Timing};
use crate::assessment::View;
use crate::pose::Side;
use crate::statistics::{median, weighted_mean};

/// A swing's share of the stride in healthy walking: where the fit starts.
const USUAL_SWING_SHARE: f64 = 0.395;
/// However slow the walk, a leg is seldom in the air for longer.
const LONG_SWING_S: f64 = 0.7;
/// Shifts of the beats to try, in strides. From behind and low down, a foot's lift outshows its
/// advance, and the beats come early.
const BEAT_SHIFTS: [f64; 6] = [0.0, -0.08, 0.08, 0.16, 0.24, 0.32];
/// In strides: how far a swing's middle and duration may differ from what is expected, in each
/// round. The first round expects only the rough beats; later ones, what the other swings showed.
const SPREADS: [(f64, f64); 3] = [(0.1, 0.05), (0.03, 0.015), (0.03, 0.015)];

/// From straight ahead, a foot's lift hides its advance, and a swing is fitted too long by this
/// share. It is so with perfect landmarks too.
const FRONTAL_EXCESS: f64 = 0.07;

/// The swings at the beats, and those that would come before and after them. Needs two beats.
/// `room_s` lies between the beats of the bouts on either side.
pub fn fit(pass: &Pass, beats: &[Beat], room_s: Range<f64>) -> Vec<Swing> {
    let strides = beats.windows(3).map(|three| three[2].time_s - three[0].time_s);
    let stride_s = median(strides).unwrap_or(2.0 * (beats[1].time_s - beats[0].time_s));
    let beats = continued(pass, beats, stride_s, room_s);
    let sides: Vec<Side> = beats.iter().map(|beat| beat.side).collect();
    let duration_s = (USUAL_SWING_SHARE * stride_s).min(LONG_SWING_S);

    let shifted = |shift: f64| -> Vec<Swing> {
        let timings: Vec<_> = beats
            .iter()
            .map(|beat| Timing { middle_s: beat.time_s + shift * stride_s, duration_s })
            .collect();
        (0..beats.len())
            .map(|index| frames_of(pass, &sides, &timings, index, stride_s).at(timings[index]))
            .collect()
    };
    let misfit = |swings: &Vec<Swing>| swings.iter().map(|swing| swing.misfit).sum::<f64>();
    let shifts = match pass.view_at(beats[beats.len() / 2].time_s) {
        View::Side => &BEAT_SHIFTS[..1],
        View::Front | View::Oblique => &BEAT_SHIFTS[..3],
        View::Back => &BEAT_SHIFTS[..],
    };
    let mut swings = shifts
        .iter()
        .map(|&shift| shifted(shift))
        .min_by(|a, b| misfit(a).total_cmp(&misfit(b)))
        .expect("there are shifts");

    for (round, (middle_spread, duration_spread)) in SPREADS.into_iter().enumerate() {
        let timings: Vec<Timing> = swings.iter().map(|swing| swing.timing).collect();
        let spread =
            Timing { middle_s: middle_spread * stride_s, duration_s: duration_spread * stride_s };
        let refit = |index: usize| {
            let timing =
                if round == 0 { timings[index] } else { expected(&swings, index, stride_s) };
            frames_of(pass, &sides, &timings, index, stride_s)
                .near(timings[index], Expectation { timing, spread })
        };
        swings = (0..swings.len()).map(refit).collect();
    }
    for swing in &mut swings {
        let approach = -pass.heading_at(pass.nearest(swing.timing.middle_s)).y.min(0.0);
        swing.timing.duration_s /= 1.0 + FRONTAL_EXCESS * approach.powi(4);
    }
    swings
}

/// Adds up to two beats at each end, for swings that the pass shows only in part.
fn continued(pass: &Pass, beats: &[Beat], stride_s: f64, room_s: Range<f64>) -> Vec<Beat> {
    let (first_s, last_s) = (pass.moments[0].time_s, pass.moments[pass.moments.len() - 1].time_s);
    // A stride short of another bout, whose swings must not be found twice.
    let (first_s, last_s) =
        (first_s.max(room_s.start + stride_s), last_s.min(room_s.end - stride_s));
    let mut beats = beats.to_vec();
    for _ in 0..2 {
        if beats[0].time_s - 0.3 * stride_s > first_s {
            beats.insert(0, Beat { time_s: beats[1].time_s - stride_s, ..beats[1] });
        }
        if let [.., before, last] = beats[..]
            && last.time_s + 0.3 * stride_s < last_s
        {
            beats.push(Beat { time_s: before.time_s + stride_s, ..before });
        }
    }
    beats
}

/// From just after the same foot's last landing until its heel rises for the next swing.
fn frames_of(
    pass: &Pass,
    sides: &[Side],
    timings: &[Timing],
    index: usize,
    stride_s: f64,
) -> SwingFit {
    let own = timings[index];
    let neighbour = |index: Option<usize>, strides: f64| {
        index
            .and_then(|index| timings.get(index).copied())
            .unwrap_or(Timing { middle_s: own.middle_s + strides * stride_s, ..own })
    };
    let (before, after) = (neighbour(index.checked_sub(2), -1.0), neighbour(Some(index + 2), 1.0));
    SwingFit::new(
        pass,
        sides[index],
        own,
        before.contact_s() + 0.2 * before.duration_s,
        after.toe_off_s() - 0.5 * after.duration_s,
    )
}

/// A swing is expected to keep the rhythm of its own leg, so nothing here evens out a limp.
fn expected(swings: &[Swing], index: usize, stride_s: f64) -> Timing {
    let clarity = |swing: &Swing| 1e-3 + swing.seen[0] * swing.seen[1];
    let same_leg = swings.iter().skip(index % 2).step_by(2);
    let duration_s = weighted_mean(same_leg.map(|swing| (swing.timing.duration_s, clarity(swing))));
    let neighbours = [(index.checked_sub(2), stride_s), (Some(index + 2), -stride_s)].into_iter();
    let middles = neighbours.filter_map(|(other, offset_s)| {
        swings.get(other?).map(|swing| (swing.timing.middle_s + offset_s, clarity(swing)))
    });
    let own = swings[index].timing;
    Timing {
        middle_s: weighted_mean(middles).unwrap_or(own.middle_s),
        duration_s: duration_s.unwrap_or(own.duration_s),
    }
}
