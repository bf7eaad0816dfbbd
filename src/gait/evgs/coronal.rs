//! The items that are seen from the front or from behind.

use nalgebra::Vector2;

use super::Samples;
use super::leg::{Leg, Phase, Sample};
use crate::assessment::evgs::Item;
use crate::clinical::evgs::REFERENCE_HEIGHT_M;
use crate::gait::ground::Ground;
use crate::gait::moment::Moment;
use crate::gait::profile::{Course, MIN_SIZE_PX};
use crate::gait::signal::{Series, Shape, median};
use crate::pose::{Joint, Side};

/// As a share of the stride. These movements have one or two waves in it.
const SMOOTHING: f64 = 0.07;

pub fn items(leg: &Leg, ground: &Ground) -> Samples {
    let outward = if leg.side == Side::Left { 1.0 } else { -1.0 };
    let is_clear = |moment: &&Moment| moment.is_whole && moment.size_px >= MIN_SIZE_PX;
    let series = |joint: Joint, value: fn([Vector2<f64>; 2]) -> f64| -> Series {
        let reading = |moment: &Moment| {
            let pair = Side::BOTH.map(|side| ground.face_on(moment, joint, side).coords);
            (moment.time_s, value(pair), moment.pair_trust(joint))
        };
        leg.walk.pass.moments.iter().filter(is_clear).map(reading).collect()
    };
    let course = |series: Series| Course::new(series, SMOOTHING * leg.stride_s);

    let hips =
        course(series(Joint::Hip, |[left, right]| (left.y - right.y).atan2(left.x - right.x)));
    let hips = leg.over(Phase::SingleSupport, |at| Some(outward * hips.at(at)?.to_degrees()));

    let shoulders = series(Joint::Shoulder, |[left, right]| (left.x + right.x) / 2.0);
    let (path, shoulders) = (shoulders.clone(), course(shoulders));
    let shift_mm = |at| {
        let shift_m = shoulders.at(at)? - path.smooth_at(at, leg.stride_s / 2.0, Shape::Slope)?;
        Some(1000.0 * outward * shift_m * REFERENCE_HEIGHT_M / ground.height_m)
    };

    let mid_stance = hips.and_then(|hips| hips.at(0.5));
    let footprints = leg.walk.footprints();
    let own = footprints.iter().enumerate().filter(|(_, foot)| {
        foot.side == leg.side && foot.is_seen() && foot.print.size_px >= MIN_SIZE_PX
    });
    let turn_rad = median(own.map(|(index, foot)| ground.foot_turn_rad(index, &foot.print)));
    let turn =
        |(rad, moment): (f64, Sample)| Sample { value: outward * rad.to_degrees(), ..moment };
    vec![
        (Item::FootRotation, turn_rad.zip(mid_stance).map(turn)),
        (Item::PelvicObliquity, mid_stance),
        (Item::TrunkLateralShift, leg.over(Phase::Stance, shift_mm).and_then(|it| it.highest())),
    ]
}
