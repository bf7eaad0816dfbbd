//! Timed Up and Go: rise, walk 3 m, turn, walk back, turn and sit.

use std::ops::RangeInclusive;

use nalgebra::Vector2;

use super::trace::{Sample, Trace};
use super::{Attempt, Verdict, chair, to_ms};
use crate::assessment::{NotTimed, Trigger, TugPhases};

/// People turn on the line, just short of it, or round a cone behind it.
const TURNING_PLACE_M: RangeInclusive<f64> = 2.5..=4.0;
/// Without floor marks: the feet must move this many leg lengths across the picture, or the leg
/// must grow or shrink by this factor.
const LEAST_WALK_LEGS: f64 = 1.5;
const LEAST_GROWTH: f64 = 1.2;

pub fn time(trace: &Trace) -> Verdict {
    let transfers = chair::from_first_rise(trace)?;
    // An attempt to rise that ends back on the seat counts after a "go", and is passed over without.
    let attempts = transfers.chunks(2).map(|outing| {
        let first_rise = if trace.go_s.is_some() { &transfers[0] } else { &outing[0] };
        time_outing(trace, first_rise.seat_s, &outing[0], outing.get(1))
    });
    attempts.reduce(|earlier, later| earlier.or(later)).expect("there is a rise")
}

fn time_outing(
    trace: &Trace,
    under_way_s: f64,
    rise: &chair::Transfer,
    descent: Option<&chair::Transfer>,
) -> Verdict {
    let start = trace.start(under_way_s)?;
    let up = trace.index_at(rise.standing_s);
    let down = trace.index_at(descent.map_or(f64::MAX, |descent| descent.seat_s));
    let (turn_s, Some(turned_s)) = half_turn(trace, up, down).ok_or(NotTimed::NoReturn)? else {
        return Err(NotTimed::NoReturn);
    };
    let descent = descent.ok_or(NotTimed::NotSeatedAgain)?;
    let places = [rise.seat_s, (turn_s + turned_s) / 2.0, descent.seat_s];
    check_route(places.map(|time_s| &trace.samples[trace.index_at(time_s)]))?;
    let last_turn = half_turn(trace, trace.index_at(turned_s), down);
    let back_s = last_turn.map_or(descent.standing_s, |(turn_s, _)| turn_s.min(descent.standing_s));

    let mut attempt = Attempt::new(start, (descent.seat_s, Trigger::Seated));
    let mut so_far_s = to_ms(start.0);
    let [rise, walk_out, turn, walk_back, sit] =
        [rise.standing_s, turn_s, turned_s, back_s, descent.seat_s].map(|end_s| {
            let end_s = to_ms(end_s.min(descent.seat_s)).max(so_far_s);
            to_ms(end_s - std::mem::replace(&mut so_far_s, end_s))
        });
    attempt.timing.phases_s = Some(TugPhases { rise, walk_out, turn, walk_back, sit });
    Ok(attempt)
}

fn check_route([chair, turn, end]: [&Sample; 3]) -> Result<(), NotTimed> {
    let is_far = |other: &Sample| {
        let growth = other.leg_px / chair.leg_px;
        (other.ankles - chair.ankles).norm() > LEAST_WALK_LEGS * chair.leg_px
            || growth.max(1.0 / growth) > LEAST_GROWTH
    };
    let is_back = (end.ankles - chair.ankles).norm() < (end.ankles - turn.ankles).norm();
    match (chair.place_m(), turn.place_m()) {
        _ if !is_back => Err(NotTimed::NoReturn),
        (Some(chair), Some(turn)) if TURNING_PLACE_M.contains(&(turn - chair).norm()) => Ok(()),
        (Some(_), Some(_)) => Err(NotTimed::WrongDistance),
        _ if is_far(turn) => Ok(()),
        _ => Err(NotTimed::NoReturn),
    }
}

/// The start of the first half turn between two samples, and its end if it gets there.
fn half_turn(trace: &Trace, from: usize, to: usize) -> Option<(f64, Option<f64>)> {
    let facing = |index: usize| trace.samples[index].facing;
    let degrees_from = |ahead: Vector2<f64>, index| {
        ahead.perp(&facing(index)).atan2(ahead.dot(&facing(index))).to_degrees()
    };
    let mut ahead = facing(from);
    let square = (from..=to).find(|&index| {
        // Perspective turns a straight walker slowly, so "ahead" is the mean so far.
        ahead += facing(index);
        degrees_from(ahead, index).abs() > 90.0
    })?;
    let way = degrees_from(ahead, square).signum();
    let turned = |index| (way * degrees_from(ahead, index) + 90.0).rem_euclid(360.0) - 90.0;
    // Sway hides a turn's ends, so they are extrapolated from its middle three fifths.
    let begun_s = trace.reaches((from..=square).rev(), |index| -turned(index), -36.0)?;
    Some(match trace.reaches(square - 1..=to, turned, 144.0) {
        Some(most_s) => {
            (begun_s - (most_s - begun_s) / 3.0, Some(most_s + (most_s - begun_s) / 3.0))
        }
        None => (begun_s, None),
    })
}
