//! The items that are seen from the front or from behind.

use super::Samples;
use super::leg::{Leg, Phase, Sample};
use crate::assessment::evgs::Item;
use crate::clinical::evgs::REFERENCE_HEIGHT_M;
use crate::gait::ground::Ground;
use crate::gait::moment::Moment;
use crate::gait::profile::{Course, MIN_SIZE_PX};
use crate::gait::signal::{Series, Shape};
use crate::pose::{Joint, Side};
use crate::statistics::median;

/// As a share of the stride, in which the trunk makes one wave.
const SMOOTHING: f64 = 0.07;
/// The network draws a foot toward straight ahead, and shows this share of its turn.
const TURN_SHARE_SEEN: f64 = 0.58;

pub fn items(leg: &Leg, ground: &Ground) -> Samples {
    let outward = if leg.side == Side::Left { 1.0 } else { -1.0 };
    let is_clear = |moment: &&Moment| moment.is_whole && moment.size_px >= MIN_SIZE_PX;
    let reading = |moment: &Moment| {
        let [left, right] = Side::BOTH.map(|it| ground.leftward_m(moment, Joint::Shoulder, it));
        (moment.time_s, (left + right) / 2.0, moment.pair_trust(Joint::Shoulder))
    };
    let path: Series = leg.walk.pass.moments.iter().filter(is_clear).map(reading).collect();
    let shoulders = Course::new(path.clone(), SMOOTHING * leg.stride_s);
    let shift = leg.over(Phase::Stance, |at| {
        let shift_m = shoulders.at(at)? - path.smooth_at(at, leg.stride_s / 2.0, Shape::Slope)?;
        Some(1000.0 * outward * shift_m * REFERENCE_HEIGHT_M / ground.height_m)
    });

    let turn = || {
        let footprints = leg.walk.footprints();
        let own = footprints.iter().enumerate().filter(|(_, foot)| {
            foot.side == leg.side && foot.is_seen() && foot.print.size_px >= MIN_SIZE_PX
        });
        let turn_rad = median(own.map(|(index, foot)| ground.foot_turn_rad(index, &foot.print)))?;
        let value = outward * turn_rad.to_degrees() / TURN_SHARE_SEEN;
        Some(Sample { value, ..shift.as_ref()?.at(0.5)? })
    };
    vec![(Item::FootRotation, turn()), (Item::TrunkLateralShift, shift.and_then(|it| it.highest()))]
}
