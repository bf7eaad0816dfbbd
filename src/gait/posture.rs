//! Foot clearance, arm swing, and the trunk's lean and sway.

use super::ground::Ground;
use super::profile::{Course, Profile};
use super::sheet::Sheet;
use super::signal::{Series, Shape};
use super::walk::Walk;
use crate::assessment::{Measure, Reason, View};
use crate::pose::{Joint, Side};
use crate::statistics::{mean, median, spread};

/// The part of the swing in which the toe dips toward the floor.
const MID_SWING: (f64, f64) = (0.4, 0.7);
/// An arm is measured when the network sees its wrist this well on average; the far one it makes up.
const MIN_ARM_TRUST: f64 = 0.7;
const SAMPLES: usize = 20;

pub fn measure(walk: &Walk, ground: &Ground, profile: Result<&Profile, Reason>, sheet: &mut Sheet) {
    let limbs = [
        (Measure::LeftFootClearance, Measure::LeftArmSwing),
        (Measure::RightFootClearance, Measure::RightArmSwing),
    ];
    for (side, (clearance, arm_swing)) in Side::BOTH.into_iter().zip(limbs) {
        sheet.put(
            clearance,
            ground.scale.and(profile).and_then(|profile| clearance_m(walk, profile, side)),
        );
        sheet.put(arm_swing, profile.and_then(|profile| arm_swing_deg(walk, profile, side)));
    }
    sheet.put(Measure::TrunkLean, profile.and_then(|profile| trunk_lean_deg(walk, profile)));
    sheet.put(Measure::TrunkSway, trunk_sway_deg(walk, ground));
}

fn times((from_s, to_s): (f64, f64)) -> impl Iterator<Item = f64> {
    (0..SAMPLES)
        .map(move |sample| from_s + (to_s - from_s) * (sample as f64 + 0.5) / SAMPLES as f64)
}

fn values(course: &Course, span_s: (f64, f64)) -> Option<Vec<f64>> {
    times(span_s).map(|time_s| course.at(time_s)).collect()
}

fn all_cycles(walk: &Walk) -> impl Iterator<Item = (f64, f64)> {
    Side::BOTH.into_iter().flat_map(|side| walk.cycles(side))
}

/// The toe's least height in mid-swing, above its height in the stances before and after.
pub fn clearance_m(walk: &Walk, profile: &Profile, side: Side) -> Result<f64, Reason> {
    let toe = profile.height_m(Joint::Toe, side);
    let of_swing = |swing: &super::swing::Swing| {
        let level = |(from, to)| values(&toe, (swing.timing.time_s(from), swing.timing.time_s(to)));
        let floor_m = (median(level((-0.9, -0.3))?)? + median(level((1.3, 1.9))?)?) / 2.0;
        Some(level(MID_SWING)?.into_iter().fold(f64::MAX, f64::min) - floor_m)
    };
    let clearances = walk.swings.iter().filter(|swing| swing.side == side).filter_map(of_swing);
    mean(clearances).map(|clearance_m| clearance_m.max(0.0)).ok_or(Reason::TooFewStrides)
}

/// The range of the line from shoulder to wrist over a stride.
fn arm_swing_deg(walk: &Walk, profile: &Profile, side: Side) -> Result<f64, Reason> {
    if mean(walk.moments().iter().map(|moment| moment.mark(Joint::Wrist, side).trust))
        < Some(MIN_ARM_TRUST)
    {
        return Err(Reason::LimbHidden);
    }
    let arm = profile.slant_rad(Joint::Shoulder, Joint::Wrist, side);
    mean(all_cycles(walk).filter_map(|cycle| spread(values(&arm, cycle)?)))
        .map(f64::to_degrees)
        .ok_or(Reason::LimbHidden)
}

/// The mean over whole strides of the line from hips to shoulders, positive forward.
pub fn trunk_lean_deg(walk: &Walk, profile: &Profile) -> Result<f64, Reason> {
    let sides = Side::BOTH.map(|side| profile.slant_rad(Joint::Shoulder, Joint::Hip, side));
    let slants = all_cycles(walk)
        .flat_map(|cycle| sides.iter().filter_map(move |side| mean(values(side, cycle)?)));
    mean(slants).map(|slant_rad| -slant_rad.to_degrees()).ok_or(Reason::LimbHidden)
}

/// The range of the trunk's sideways tilt over the mean stride.
fn trunk_sway_deg(walk: &Walk, ground: &Ground) -> Result<f64, Reason> {
    if !matches!(ground.view, View::Front | View::Back) {
        return Err(Reason::NeedsViewAlong);
    }
    let readings = walk.moments().iter().map(|moment| {
        (moment.time_s, ground.trunk_tilt_rad(moment), moment.pair_trust(Joint::Shoulder))
    });
    let tilts: Series = readings.collect();
    // Strides are averaged before the range is taken, or jitter would count as sway.
    let stride = |cycle: (f64, f64)| -> Option<Vec<f64>> {
        times(cycle)
            .map(|time_s| tilts.smooth_at(time_s, 0.08 * (cycle.1 - cycle.0), Shape::Curve))
            .collect()
    };
    let ranges = Side::BOTH.into_iter().filter_map(|side| {
        let strides: Vec<Vec<f64>> = walk.cycles(side).filter_map(stride).collect();
        spread((0..SAMPLES).filter_map(|sample| mean(strides.iter().map(|stride| stride[sample]))))
    });
    mean(ranges).map(f64::to_degrees).ok_or(Reason::LimbHidden)
}
