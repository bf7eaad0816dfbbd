//! Rising and sitting down, and the test made of five of each.

use super::trace::Trace;
use super::{Attempt, Verdict, to_ms};
use crate::assessment::{CHAIR_RISES, NotTimed, Trigger};

/// The network reads a seated knee as 70 to 105 degrees and a standing one as 5 to 30, by the view.
const SEATED_KNEE_DEG: f64 = 56.0;
const STANDING_KNEE_DEG: f64 = 38.0;
/// The hips have come to rest when they go no further than this share of their height in `LEVEL_S`.
const LEVEL: f64 = 0.012;
const LEVEL_S: f64 = 0.3;
/// The hips of someone who rises or sits change their height by more than this share.
const LEAST_TRAVEL: f64 = 0.08;

/// A rise or a descent, as the moments at which the hips pass shares of their travel.
#[derive(Clone, Copy)]
pub struct Transfer {
    pub is_rise: bool,
    /// Leaving or touching the seat.
    pub seat_s: f64,
    pub halfway_s: f64,
    pub standing_s: f64,
}

pub fn five_rises(trace: &Trace) -> Verdict {
    let transfers = from_first_rise(trace)?;
    let start = trace.start(transfers[0].seat_s)?;
    let Some(transfers) = transfers.first_chunk::<{ 2 * CHAIR_RISES }>() else {
        let stood_five_times = transfers.len() == 2 * CHAIR_RISES - 1;
        return Err(if stood_five_times {
            NotTimed::NotSeatedAgain
        } else {
            NotTimed::TooFewRises
        });
    };
    let [.., fifth_rise, fifth_descent] = transfers;
    let mut attempt = Attempt::new(start, (fifth_descent.seat_s, Trigger::FifthSeatContact));
    attempt.timing.rises_s =
        transfers.iter().step_by(2).map(|rise| to_ms(rise.halfway_s)).collect();
    attempt.timing.to_fifth_stand_s = Some(to_ms(fifth_rise.standing_s - start.0));
    Ok(attempt)
}

/// Rises and descents in turn, from the first rise that ends after any "go". Never empty.
pub fn from_first_rise(trace: &Trace) -> Result<Vec<Transfer>, NotTimed> {
    let is_early =
        |it: &Transfer| !it.is_rise || trace.go_s.is_some_and(|go_s| it.standing_s < go_s);
    let transfers: Vec<_> = transfers(trace).into_iter().skip_while(is_early).collect();
    if transfers.is_empty() { Err(NotTimed::NoRise) } else { Ok(transfers) }
}

/// The knees tell sitting from standing, and the hips' height times the change.
fn transfers(trace: &Trace) -> Vec<Transfer> {
    let postures = trace.samples.iter().enumerate().filter_map(|(index, sample)| {
        let is_seated = sample.knee_deg > SEATED_KNEE_DEG;
        (is_seated || sample.knee_deg < STANDING_KNEE_DEG).then_some((index, is_seated))
    });
    let mut transfers: Vec<Transfer> = Vec::new();
    for &[(before, was_seated), (after, is_seated)] in postures.collect::<Vec<_>>().array_windows()
    {
        let is_due = transfers.last().is_none_or(|last| last.is_rise != was_seated);
        if was_seated != is_seated && is_due {
            transfers.extend(transfer(trace, before, after, was_seated));
        }
    }
    transfers
}

fn transfer(trace: &Trace, before: usize, after: usize, is_rise: bool) -> Option<Transfer> {
    let height = |index: usize| trace.samples[index].hip_height_px;
    let sign = if is_rise { 1.0 } else { -1.0 };
    let first = level_off(trace, (0..=before).rev(), -sign);
    let last = level_off(trace, after..trace.samples.len(), sign);
    let travel = height(last) - height(first);
    if sign * travel < LEAST_TRAVEL * height(first).max(height(last)).max(1.0) {
        return None;
    }
    let done = |index| (height(index) - height(first)) / travel;
    let began_s = trace.reaches((first..=last).rev(), |index| -done(index), -0.05)?;
    let [halfway_s, ended_s] = [0.5, 0.95].map(|share| trace.reaches(first..=last, done, share));
    let (seat_s, standing_s) = if is_rise { (began_s, ended_s?) } else { (ended_s?, began_s) };
    Some(Transfer { is_rise, seat_s, halfway_s: halfway_s?, standing_s })
}

/// Follows the hips along `indices` for as long as they go on rising (`sign` 1) or sinking (-1).
fn level_off(trace: &Trace, mut indices: impl Iterator<Item = usize>, sign: f64) -> usize {
    let mut best = indices.next().expect("the range starts at a sample");
    for index in indices {
        let (so_far, sample) = (&trace.samples[best], &trace.samples[index]);
        if sign * (sample.hip_height_px - so_far.hip_height_px) > LEVEL * so_far.hip_height_px {
            best = index;
        } else if (sample.time_s - so_far.time_s).abs() > LEVEL_S {
            break;
        }
    }
    best
}
