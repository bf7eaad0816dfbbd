//! Settles left and right over a whole pass, since the network swaps the legs when they cross.

use nalgebra::SVector;

use super::moment::{LEG, Moment};
use super::pass::Pass;
use crate::pose::Joint;

const BODY: [Joint; 5] = [Joint::Ear, Joint::Shoulder, Joint::Elbow, Joint::Wrist, Joint::Hip];
/// What overruling the network for a second costs, in heights of unexplained jump.
const OVERRULE_COST_PER_S: f64 = 0.25;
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
    let seen: Vec<&Moment> =
        pass.moments.iter().filter(|moment| moment.pair_trust(Joint::Ankle) > MIN_TRUST).collect();
    let mut decisions = seen
        .iter()
        .map(|moment| moment.time_s)
        .zip(smoothest_swaps(&seen))
        .collect::<Vec<_>>()
        .into_iter()
        .peekable();
    let mut swapped = false;
    for moment in &mut pass.moments {
        swapped = decisions
            .next_if(|(time_s, _)| *time_s <= moment.time_s)
            .map_or(swapped, |(_, swapped)| swapped);
        if swapped {
            moment.swap_sides(&LEG);
        }
    }
}

/// Which moments to swap so that the legs jump least, by Viterbi's method. A state is the choice
/// for two moments in a row, because only velocity tells legs that cross from legs that bounce.
fn smoothest_swaps(moments: &[&Moment]) -> Vec<bool> {
    let separation = |moment: &Moment, swapped: usize| {
        let parts = [Joint::Knee, Joint::Ankle, Joint::Toe]
            .map(|joint| <[f64; 2]>::from(moment.separation(joint)));
        SVector::<f64, 6>::from_column_slice(parts.as_flattened())
            * if swapped == 1 { -1.0 } else { 1.0 }
    };
    let mut costs = [0.0; 4];
    let mut origins: Vec<[usize; 4]> = Vec::new();
    for three in moments.windows(3) {
        let (earlier_s, later_s) =
            (three[1].time_s - three[0].time_s, three[2].time_s - three[1].time_s);
        // Over a gap, the last velocity says little.
        let carry = (later_s / earlier_s).min(1.5);
        let choices: [(f64, usize); 4] = std::array::from_fn(|state| {
            let (middle, last) = (separation(three[1], state / 2), separation(three[2], state % 2));
            let through = |first: usize| {
                let jump = (last - middle - (middle - separation(three[0], first)) * carry).norm()
                    / 3f64.sqrt();
                let overruled_s = if state % 2 == 1 { later_s } else { 0.0 };
                (
                    costs[2 * first + state / 2] + jump + OVERRULE_COST_PER_S * overruled_s,
                    2 * first + state / 2,
                )
            };
            std::cmp::min_by(through(0), through(1), |a, b| a.0.total_cmp(&b.0))
        });
        costs = choices.map(|choice| choice.0);
        origins.push(choices.map(|choice| choice.1));
    }
    let mut state =
        (0..4).min_by(|&a, &b| costs[a].total_cmp(&costs[b])).expect("there are states");
    let mut swaps = Vec::new();
    for origin in origins.iter().rev() {
        swaps.push(state % 2 == 1);
        state = origin[state];
    }
    swaps.extend([state % 2 == 1, state / 2 == 1]);
    swaps.reverse();
    swaps
}
