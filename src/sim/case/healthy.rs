//! How healthy people differ: in build, pace, joint curves, and what they do with their arms.
//!
//! The knee's and ankle's spreads are those of the 42 healthy adults in the FGDI curves, widened
//! by about a quarter. Pace and step width cover Gouelle's norms from 3 to 89 years.

use super::Condition;
use crate::pose::Side;
use crate::sim::dice::Dice;
use crate::sim::{Body, Gait, Garment, Hands, Look, Person, SideGait};

/// The leg, from hip to ankle, of the adult for whom speeds are written.
const ADULT_LEG_M: f64 = 0.81;

#[derive(Clone, Copy, PartialEq)]
enum Age {
    Child,
    Adult,
    Old,
}

/// Healthy, and of an age at which people have that condition.
pub fn person(dice: &mut Dice, condition: Condition) -> Person {
    let children = match condition {
        Condition::Parkinsonian => 0.0,
        Condition::Diplegic => 3.0,
        _ => 1.0,
    };
    let age = dice.weighted(&[(Age::Child, children), (Age::Adult, 5.0), (Age::Old, 2.0)]);
    let body = body(dice, age);
    let mut look = Look::random(&mut dice.0);
    let garments = [(look.garment, 17.0), (Garment::LongCoat, 2.0), (Garment::Gown, 1.0)];
    look.garment = dice.weighted(&garments);
    let hands = [(Hands::Free, 30.0), (Hands::Folded, 1.0), (Hands::Stick(dice.side()), 0.5)];
    Person { body, look, gait: gait(dice, &body, age), hands: dice.weighted(&hands) }
}

/// The speed at which this body walks as an adult does at `adult_m_s`.
pub fn scaled_speed(body: &Body, adult_m_s: f64) -> f64 {
    adult_m_s * (body.leg_m(0.0) / ADULT_LEG_M).sqrt()
}

fn body(dice: &mut Dice, age: Age) -> Body {
    let height_m = if age == Age::Child { dice.between(0.92, 1.55) } else { dice.around(1.7, 0.1) };
    let mut body = Body::new(height_m, 0.88 + dice.between(0.0, 0.75).powi(2));
    let longer_leg_m = body.leg_m(0.0) * dice.around(0.0, 0.035);
    let thigh_share = dice.between(0.0, 1.0);
    body.thigh_m += longer_leg_m * thigh_share;
    body.shank_m += longer_leg_m * (1.0 - thigh_share);
    body.trunk_m -= longer_leg_m;
    body.upper_arm_m *= dice.factor(0.05);
    body.forearm_m *= dice.factor(0.05);
    body
}

fn gait(dice: &mut Dice, body: &Body, age: Age) -> Gait {
    let is_old = age == Age::Old;
    let usual_m_s = if is_old { dice.around(1.05, 0.17) } else { dice.around(1.32, 0.24) };
    let adult_m_s = if dice.chance(0.08) { dice.between(0.65, 1.0) } else { usual_m_s };
    let mut gait = Gait::normal(body, scaled_speed(body, adult_m_s));
    gait.cadence_per_min *= dice.factor(0.08) * if is_old { 1.03 } else { 0.99 };
    gait.extra_stance = dice.around(0.0, 0.015);
    gait.step_width_m *= dice.around(1.0, 0.3);
    gait.trunk_lean_deg = dice.around(if is_old { 4.0 } else { 1.5 }, 3.0);
    gait.trunk_sway_deg = dice.between(0.3, 2.5);
    // Many look at the floor or at a phone.
    gait.head_bow_deg = dice.around(0.0, 7.0) + 30.0 * dice.between(0.0, 1.0).powi(3);
    gait.variability = dice.between(0.01, 0.045);
    gait.stagger_deg = dice.between(0.2, 1.2);
    gait.arm_lag = dice.around(0.0, 0.09);

    let both = SideGait {
        crouch_deg: dice.around(1.0, 4.0).max(-3.0),
        knee_loading_deg: dice.around(-2.0, 4.5),
        knee_swing_deg: dice.around(1.0, 4.6),
        ankle_swing_deg: dice.around(1.5, 3.5),
        clearance_m: dice.between(0.006, 0.028),
        swing_ahead_m: dice.around(-0.055, 0.035) * body.scale(),
        toe_out_deg: dice.around(7.0, 6.0),
        knee_in_deg: dice.around(0.0, 4.0),
        arm_swing: dice.factor(0.45),
        elbow_deg: dice.around(19.0, 9.0),
        shoulder_deg: dice.around(0.0, 5.0),
        arm_out_deg: dice.around(0.0, 3.0),
        forearm_in_deg: dice.between(0.0, 25.0),
        ..SideGait::NORMAL
    };
    gait.sides = [both; 2].map(|side| SideGait {
        step_length: dice.factor(0.025),
        swing_time: dice.factor(0.02),
        crouch_deg: side.crouch_deg + dice.around(0.0, 1.0).abs(),
        knee_swing_deg: side.knee_swing_deg + dice.around(0.0, 2.0),
        ankle_swing_deg: side.ankle_swing_deg + dice.around(0.0, 1.5),
        arm_swing: side.arm_swing * dice.factor(0.25),
        elbow_deg: side.elbow_deg + dice.around(0.0, 4.0),
        ..side
    });
    busy_arms(dice, &mut gait);
    gait
}

/// A still or bent arm alone is no sign: hands are in pockets, on straps, phones and trays.
fn busy_arms(dice: &mut Dice, gait: &mut Gait) {
    let one = [dice.side()];
    let busy = dice.weighted(&[(&[][..], 6.0), (&one, 2.0), (&Side::BOTH, 2.0)]);
    // Shoulder, elbow, and the forearm's turn across the body.
    let carriages = [
        ([0.0, 10.0, 0.0], 2.0),     // hanging, as with a bag
        ([-14.0, 48.0, 25.0], 3.0),  // in a pocket
        ([3.0, 90.0, 35.0], 2.0),    // holding something in front
        ([15.0, 135.0, 25.0], 0.7),  // at a strap or an ear
        ([-28.0, 25.0, -40.0], 0.5), // behind the back
    ];
    let [shoulder, elbow, inward] = dice.weighted(&carriages).map(|deg| dice.around(deg, 8.0));
    let swing = dice.between(0.0, 0.35);
    *gait = gait.with(busy, |side| {
        (side.shoulder_deg, side.elbow_deg) = (shoulder, elbow);
        (side.forearm_in_deg, side.arm_swing) = (inward, swing);
    });
}
