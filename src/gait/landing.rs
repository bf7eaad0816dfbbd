//! Sharpens each initial contact with three more signs that the foot is taking the weight.
//!
//! The forefoot comes down, the trunk reaches its lowest point, and the other foot leaves the floor.
//! Each sign lags the contact by an amount of the walker's own, so only its changes from step to
//! step are used. In a limp each leg has a lag of its own, so that nothing here evens the limp out.

use super::moment::{FOOT, Moment};
use super::pass::Pass;
use super::signal::{Series, Shape, tolerant_weight};
use super::swing::{Swing, Timing};
use crate::assessment::View;
use crate::pose::Joint;
use crate::statistics::{mean, median, weighted_mean};

/// In swings: a sign that strays this far from its usual lag, or whose lag differs this much
/// between the legs, counts for half.
const STRAY: f64 = 0.12;
const UNEVEN: f64 = 0.12;
/// Steps whose times differ between the legs by this share are half a limp.
const LIMP: f64 = 0.09;
/// In heights: a smaller drop of the toes, or dip of the trunk, cannot be timed.
const MIN_TOE_DROP: f64 = 0.012;
const MIN_TRUNK_DIP: f64 = 0.002;
/// The fit of the whole swing counts for less than a sign, since it rests mostly on mid-swing.
const FITTED_WEIGHT: f64 = 0.25;
/// In swings.
const TOE_SMOOTHING: f64 = 0.04;
const TRUNK_SMOOTHING: f64 = 0.16;
/// The share of each half of a swing that must be seen.
const MIN_SEEN: f64 = 0.3;
const SAMPLES: usize = 60;

pub fn sharpen(pass: &Pass, swings: &mut [Swing]) {
    let lags_s = |sign_s: &dyn Fn(usize) -> Option<f64>| -> Vec<Option<f64>> {
        let lag_s = |(index, swing): (usize, &Swing)| {
            Some(sign_s(index).filter(|_| is_clear(swing))? - swing.timing.contact_s())
        };
        swings.iter().enumerate().map(lag_s).collect()
    };
    let signs = [
        lags_s(&|index| forefoot_down_s(pass, &swings[index])),
        lags_s(&|index| trunk_lowest_s(pass, swings[index].timing)),
        lags_s(&|index| Some(swings.get(index + 1).filter(|it| is_clear(it))?.timing.toe_off_s())),
    ];
    let votes: Vec<_> = signs.iter().map(|lags_s| votes(lags_s, swings)).collect();
    for (index, swing) in swings.iter_mut().enumerate() {
        let own = votes.iter().filter_map(|votes| *votes.get(index)?).chain([(0.0, FITTED_WEIGHT)]);
        let shift_s = weighted_mean(own).unwrap_or(0.0);
        swing.timing.middle_s += shift_s / 2.0;
        swing.timing.duration_s += shift_s;
    }
}

/// For each swing, the shift of its contact that one sign asks for, and that sign's weight.
fn votes(lags_s: &[Option<f64>], swings: &[Swing]) -> Vec<Option<(f64, f64)>> {
    let Some([first_s, second_s]) = median_by_leg(lags_s) else { return Vec::new() };
    let step_s = |pair: &[Swing]| {
        (is_clear(&pair[0]) && is_clear(&pair[1]))
            .then(|| pair[1].timing.contact_s() - pair[0].timing.contact_s())
    };
    let steps_s = median_by_leg(&swings.windows(2).map(step_s).collect::<Vec<_>>());
    let limp = steps_s
        .map_or(1.0, |[a, b]| 1.0 - tolerant_weight((2.0 * (a - b) / (a + b) / LIMP).powi(2)));
    let swing_s = mean(swings.iter().map(|swing| swing.timing.duration_s)).unwrap_or(1.0);
    let evenness = tolerant_weight(((first_s - second_s) / (UNEVEN * swing_s)).powi(2));
    let vote = |index: usize, lag_s: f64| {
        let both_s = (first_s + second_s) / 2.0;
        let shift_s = lag_s - both_s - limp * ([first_s, second_s][index % 2] - both_s);
        (shift_s, evenness * tolerant_weight((shift_s / (STRAY * swing_s)).powi(2)))
    };
    lags_s.iter().enumerate().map(|(index, lag_s)| Some(vote(index, (*lag_s)?))).collect()
}

/// Of values that go by turns to one leg and the other.
fn median_by_leg(values: &[Option<f64>]) -> Option<[f64; 2]> {
    let [first, second] =
        [0, 1].map(|leg| median(values.iter().skip(leg).step_by(2).flatten().copied()));
    Some([first?, second?])
}

fn is_clear(swing: &Swing) -> bool {
    swing.seen[0].min(swing.seen[1]) > MIN_SEEN
}

/// A series smoothed and read at even steps between two phases of a swing, with the times.
fn sampled(
    series: &Series,
    timing: Timing,
    (from, to): (f64, f64),
    width: f64,
) -> Option<Vec<(f64, f64)>> {
    let (first, last) = (series.0.first()?, series.0.last()?);
    (first.time_s <= timing.time_s(from) && timing.time_s(to) <= last.time_s).then_some(())?;
    let frame_s = (last.time_s - first.time_s) / series.0.len() as f64;
    let width_s = (width * timing.duration_s).max(0.5 * frame_s);
    let sample = |index: usize| {
        let time_s = timing.time_s(from + (to - from) * index as f64 / SAMPLES as f64);
        Some((time_s, series.smooth_at(time_s, width_s, Shape::Level)?))
    };
    (0..=SAMPLES).map(sample).collect()
}

/// When the toes have covered most of their drop from the heel strike to the floor.
fn forefoot_down_s(pass: &Pass, swing: &Swing) -> Option<f64> {
    let timing = swing.timing;
    (pass.view_at(timing.contact_s()) == View::Side).then_some(())?;
    let moments = pass.between(timing.middle_s, timing.contact_s() + timing.duration_s);
    let height = |moment: &Moment| {
        let raised_px =
            |point: usize| swing.to.pixels[point].y - moment.steady(FOOT[point], swing.side).y;
        // Against the ankle, since the network's errors move the whole foot.
        let above_px = raised_px(2) - raised_px(0);
        (moment.time_s, above_px / swing.to.size_px, moment.mark(Joint::Toe, swing.side).trust)
    };
    let heights =
        sampled(&moments.iter().map(height).collect(), timing, (0.8, 1.4), TOE_SMOOTHING)?;
    let (top, &(top_s, drop)) =
        heights[..SAMPLES / 2].iter().enumerate().max_by(|a, b| a.1.1.total_cmp(&b.1.1))?;
    // Counting the samples above the level is steadier than finding the one that crosses it.
    let raised =
        heights[top..].iter().map(|sample| (0.5 + 2.0 * (sample.1 / drop - 0.4)).clamp(0.0, 1.0));
    (drop > MIN_TOE_DROP).then(|| top_s + raised.sum::<f64>() * (heights[1].0 - heights[0].0))
}

fn trunk_lowest_s(pass: &Pass, timing: Timing) -> Option<f64> {
    let moments = pass.between(timing.toe_off_s(), timing.contact_s() + timing.duration_s);
    let level = |moment: &Moment| {
        let rows = [Joint::Hip, Joint::Shoulder, Joint::Ear].map(|joint| moment.middle(joint).y);
        (moment.time_s, rows.iter().sum::<f64>() / 3.0 - moment.scene_shift_px.y, 1.0)
    };
    let rows = sampled(&moments.iter().map(level).collect(), timing, (0.6, 1.5), TRUNK_SMOOTHING)?;
    let (start, end) = (rows[0], rows[SAMPLES]);
    let dip_px = |&(time_s, row): &(f64, f64)| {
        row - start.1 - (end.1 - start.1) * (time_s - start.0) / (end.0 - start.0)
    };
    let lowest = rows.iter().max_by(|a, b| dip_px(a).total_cmp(&dip_px(b)))?;
    let dip = dip_px(lowest) / pass.nearest(lowest.0).size_px;
    (dip > MIN_TRUNK_DIP).then_some(lowest.0)
}
