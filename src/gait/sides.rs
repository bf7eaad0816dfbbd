//! Settles left and right over a whole pass, since the network swaps the legs when they cross.
//!
//! The ankles are settled first, by what walking demands: one foot stands while the other swings.
//! The other joints of the leg then follow their ankle.

use nalgebra::{Point2, Vector2};

use super::moment::{LEG, Moment};
use super::pass::Pass;
use super::signal::{Series, Shape};
use crate::pose::{Joint, Side};
use crate::statistics::median;

const BODY: [Joint; 5] = [Joint::Ear, Joint::Shoulder, Joint::Elbow, Joint::Wrist, Joint::Hip];
/// Costs are in heights of unexplained movement. This is for overruling the network for a second.
const OVERRULE_COST_PER_S: f64 = 0.25;
/// The feet exchange roles when they are at their slowest within `HANDOVER_REACH_S`. At other times
/// it costs their extra travel in `HANDOVER_S`, so legs that cross are not read as legs that bounce.
const HANDOVER_S: f64 = 0.25;
const HANDOVER_REACH_S: f64 = 0.25;
/// A swinging foot's place is harder to foresee than a standing one's.
const SWINGING_WEIGHT: f64 = 0.5;
/// For a second of a bone that is one height too long or too short.
const BONE_COST_PER_S: f64 = 10.0;
const PACE_SMOOTHING_S: f64 = 0.05;
const MIN_TRUST: f64 = 0.1;

pub fn settle(pass: &mut Pass) {
    for index in 0..pass.moments.len() {
        // Someone whom the network sees back to front has all their sides exchanged.
        let heading = pass.heading_at(&pass.moments[index]);
        let moment = &mut pass.moments[index];
        if heading.y.abs() > 0.5 && moment.facing.dot(&heading) < -0.3 {
            moment.swap_sides(&BODY);
            moment.swap_sides(&LEG);
        }
    }
    swap_where(pass, &LEG, ankle_swaps);
    for joint in [Joint::Knee, Joint::Heel, Joint::Toe] {
        swap_where(pass, &[joint], |moments| swaps_to_follow_ankles(moments, joint));
    }
}

/// `decide` sees the moments that show both ankles. The others go with the last one that did.
fn swap_where(pass: &mut Pass, joints: &[Joint], decide: impl Fn(&[&Moment]) -> Vec<bool>) {
    let is_seen = |moment: &Moment| moment.pair_trust(Joint::Ankle) > MIN_TRUST;
    let seen: Vec<&Moment> = pass.moments.iter().filter(|moment| is_seen(moment)).collect();
    let (mut decisions, mut swapped) = (decide(&seen).into_iter(), false);
    for moment in &mut pass.moments {
        if is_seen(moment) {
            swapped = decisions.next().unwrap_or(swapped);
        }
        if swapped {
            moment.swap_sides(joints);
        }
    }
}

/// The joint that the network gave to `side`, or to the other if `swapped`.
fn place(moment: &Moment, joint: Joint, side: Side, swapped: bool) -> Point2<f64> {
    moment.steady(joint, if swapped { side.other() } else { side })
}

fn ankle_swaps(moments: &[&Moment]) -> Vec<bool> {
    // The point between the ankles is the same whichever is which.
    let between = [0, 1].map(|axis| {
        let reading = |moment: &&Moment| {
            (moment.time_s, (moment.middle(Joint::Ankle) - moment.scene_shift_px)[axis], 1.0)
        };
        moments.iter().map(reading).collect::<Series>().smoothed(PACE_SMOOTHING_S, Shape::Slope).0
    });
    let swings_px: Vec<Vector2<f64>> = (0..moments.len())
        .map(|index| {
            2.0 * Vector2::from_fn(|axis, _| {
                between[axis][index].value - between[axis][index.max(1) - 1].value
            })
        })
        .collect();
    let paces: Series = (1..moments.len())
        .map(|index| {
            let (before, now) = (moments[index - 1], moments[index]);
            (now.time_s, swings_px[index].norm() / now.size_px / (now.time_s - before.time_s), 1.0)
        })
        .collect();
    let handover = |index: usize| {
        let own = paces.0[index - 1];
        let nearby = paces.between(own.time_s - HANDOVER_REACH_S, own.time_s + HANDOVER_REACH_S);
        HANDOVER_S * (own.value - nearby.iter().map(|pace| pace.value).fold(own.value, f64::min))
    };
    let handovers: Vec<f64> = (1..moments.len()).map(handover).collect();
    let states = [false, true].map(|swapped| Side::BOTH.map(|standing| (swapped, standing)));
    let cost = |index: usize,
                (was_swapped, stood): (bool, Side),
                (swapped, standing): (bool, Side)| {
        let (before, now) = (moments[index - 1], moments[index]);
        let elapsed_s = now.time_s - before.time_s;
        let move_px = |side: Side| {
            place(now, Joint::Ankle, side, swapped) - place(before, Joint::Ankle, side, was_swapped)
        };
        let handover = if standing == stood { 0.0 } else { handovers[index - 1] };
        let miss_px = move_px(standing).norm()
            + SWINGING_WEIGHT * (move_px(standing.other()) - swings_px[index]).norm();
        miss_px / now.size_px
            + handover
            + if swapped { OVERRULE_COST_PER_S * elapsed_s } else { 0.0 }
    };
    let path = cheapest_path(moments.len(), states.as_flattened(), cost);
    path.into_iter().map(|(swapped, _)| swapped).collect()
}

/// The bones from the ankles to this joint keep their length, and turn smoothly.
fn swaps_to_follow_ankles(moments: &[&Moment], joint: Joint) -> Vec<bool> {
    let bones = |moment: &Moment, swapped: bool| {
        Side::BOTH.map(|side| {
            (place(moment, joint, side, swapped) - moment.steady(Joint::Ankle, side))
                / moment.size_px
        })
    };
    let lengths = moments.iter().flat_map(|moment| bones(moment, false)).map(|bone| bone.norm());
    let length = median(lengths).unwrap_or(0.0);
    cheapest_path(moments.len(), &[false, true], |index, was_swapped, swapped| {
        let (before, now) = (moments[index - 1], moments[index]);
        let elapsed_s = now.time_s - before.time_s;
        let misfit = |(bone, was): (Vector2<f64>, Vector2<f64>)| {
            (bone - was).norm() + BONE_COST_PER_S * elapsed_s * (bone.norm() - length).abs()
        };
        bones(now, swapped).into_iter().zip(bones(before, was_swapped)).map(misfit).sum::<f64>()
            + if swapped { OVERRULE_COST_PER_S * elapsed_s } else { 0.0 }
    })
}

/// Viterbi's method. `cost` is that of reaching a state at an index, from a state at the one before.
fn cheapest_path<State: Copy>(
    length: usize,
    states: &[State],
    cost: impl Fn(usize, State, State) -> f64,
) -> Vec<State> {
    let least = |costs: &mut dyn Iterator<Item = f64>| {
        costs.enumerate().min_by(|a, b| a.1.total_cmp(&b.1)).expect("there are states")
    };
    let mut totals = vec![0.0; states.len()];
    let mut origins: Vec<Vec<usize>> = Vec::new();
    for index in 1..length {
        let best_way = |&to: &State| {
            least(
                &mut states.iter().zip(&totals).map(|(&from, total)| total + cost(index, from, to)),
            )
        };
        let (from, reached): (Vec<_>, Vec<_>) = states.iter().map(best_way).unzip();
        origins.push(from);
        totals = reached;
    }
    let mut path = vec![least(&mut totals.into_iter()).0];
    for from in origins.iter().rev() {
        path.push(from[path[path.len() - 1]]);
    }
    path.into_iter().rev().map(|state| states[state]).collect()
}
