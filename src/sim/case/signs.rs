//! What each condition does to a healthy gait.
//!
//! Signs follow common clinical descriptions. Their sizes are design values, mostly within bands 1
//! and 2 of the Edinburgh Visual Gait Score; they were not measured on patients.

use super::Condition;
use super::healthy::scaled_speed;
use crate::pose::Side;
use crate::sim::curve::mix;
use crate::sim::dice::Dice;
use crate::sim::{Body, Gait, Hands, Person, SideGait};

/// Gives the affected side, if only one is.
pub fn add(
    person: &mut Person,
    condition: Condition,
    severity: f64,
    dice: &mut Dice,
) -> Option<Side> {
    let side = dice.side();
    let mut signs = Signs { body: person.body, gait: &mut person.gait, severity, dice };
    let affected = match condition {
        Condition::Normal => return None,
        Condition::Diplegic => signs.diplegic(),
        Condition::Hemiplegic => signs.hemiplegic(side),
        Condition::Neuropathic => signs.neuropathic(side),
        Condition::Parkinsonian => signs.parkinsonian(),
        Condition::Ataxic => signs.ataxic(),
        Condition::Antalgic => signs.antalgic(side),
        Condition::Waddling => signs.waddling(side),
        Condition::Lurching => signs.lurching(side),
        Condition::Odd => signs.odd(),
    };
    if dice.chance(0.12 * severity) {
        person.hands = dice.weighted(&[(Hands::Stick(side.other()), 2.0), (Hands::Frame, 1.0)]);
    }
    affected
}

struct Signs<'a> {
    body: Body,
    gait: &'a mut Gait,
    severity: f64,
    dice: &'a mut Dice,
}

type Oddity = fn(&mut Signs, Side);

impl Signs<'_> {
    /// One sign's size. No two people show the signs in the same proportions.
    fn graded(&mut self, light: f64, severe: f64) -> f64 {
        mix(light, severe, self.dice.around(self.severity, 0.2).clamp(0.0, 1.15))
    }

    fn graded_m(&mut self, light: f64, severe: f64) -> f64 {
        self.graded(light, severe) * self.body.scale()
    }

    /// A sign that only that share of people have.
    fn sometimes(&mut self, share: f64, light: f64, severe: f64) -> f64 {
        if self.dice.chance(share) { self.graded(light, severe) } else { 0.0 }
    }

    /// From an adult's step length and cadence.
    fn pace(&mut self, step_m: f64, cadence_per_min: f64) {
        let quickness = scaled_speed(&self.body, 1.0);
        self.gait.speed_m_s = step_m * cadence_per_min / 60.0 * quickness;
        self.gait.cadence_per_min = cadence_per_min / quickness;
    }

    fn graded_pace(&mut self, step_m: [f64; 2], cadence_per_min: [f64; 2]) {
        let step_m = self.graded(step_m[0], step_m[1]) * self.dice.factor(0.12);
        let cadence = self.graded(cadence_per_min[0], cadence_per_min[1]) * self.dice.factor(0.18);
        // Whatever the cause, some place each foot with care, and stay long on both.
        let care = self.dice.between(-2.0, 1.0).max(0.0);
        self.gait.extra_stance += 0.08 * care;
        self.pace(step_m, cadence * (1.0 - 0.35 * care));
    }

    fn change(&mut self, side: Side, change: impl FnOnce(&mut Self, &mut SideGait)) {
        let mut aims = *self.gait.side(side);
        change(self, &mut aims);
        self.gait.sides[side as usize] = aims;
    }

    /// One side in that share of people, and both in the others.
    fn one_or_both(
        &mut self,
        side: Side,
        share: f64,
        change: impl Fn(&mut Self, &mut SideGait),
    ) -> Option<Side> {
        self.change(side, &change);
        let is_one_sided = self.dice.chance(share);
        if !is_one_sided {
            self.change(side.other(), change);
        }
        is_one_sided.then_some(side)
    }

    fn diplegic(&mut self) -> Option<Side> {
        self.graded_pace([0.5, 0.3], [108.0, 92.0]);
        self.gait.step_width_m = self.graded_m(0.04, -0.04);
        self.gait.trunk_sway_deg = self.graded(3.0, 8.0);
        self.gait.trunk_lean_deg += self.sometimes(0.6, 2.0, 14.0);
        self.gait.variability += 0.025;
        // From crouching on flat feet to walking on the toes with straighter knees.
        let equinus = self.dice.between(0.0, 1.0);
        let crouch_deg = self.graded(16.0, 36.0) * (1.2 - 0.6 * equinus);
        let tiptoe_deg = self.graded(14.0, 36.0) * equinus;
        let guard_deg = self.sometimes(0.6, 25.0, 85.0);
        for side in Side::BOTH {
            self.change(side, |signs, leg| {
                leg.crouch_deg = crouch_deg * signs.dice.factor(0.1);
                leg.tiptoe_deg = tiptoe_deg * signs.dice.factor(0.12);
                leg.knee_swing_deg += signs.graded(0.0, -8.0);
                leg.ankle_swing_deg -= signs.graded(8.0, 14.0);
                leg.knee_in_deg = signs.graded(12.0, 28.0);
                leg.toe_out_deg -= signs.graded(8.0, 25.0);
                leg.clearance_m = 0.005;
                leg.elbow_deg = leg.elbow_deg.max(guard_deg);
                leg.arm_swing *= 0.7;
            });
        }
        None
    }

    fn hemiplegic(&mut self, side: Side) -> Option<Side> {
        self.graded_pace([0.56, 0.3], [98.0, 66.0]);
        self.gait.step_width_m += self.graded_m(0.01, 0.07);
        self.gait.variability += self.graded(0.01, 0.04);
        self.gait.trunk_lean_deg += self.sometimes(0.5, 1.0, 7.0);
        self.change(side, |signs, weak| {
            weak.knee_swing_deg = signs.graded(-17.0, -42.0);
            weak.knee_loading_deg -= signs.graded(2.0, 8.0);
            weak.ankle_swing_deg -= signs.sometimes(0.8, 10.0, 28.0);
            weak.tiptoe_deg = signs.sometimes(0.15, 5.0, 18.0);
            weak.circumduction_m = signs.graded_m(0.04, 0.15) * signs.dice.factor(0.4);
            weak.hip_hike_deg = signs.graded(5.0, 13.0);
            weak.clearance_m = 0.003;
            weak.swing_time = signs.graded(1.12, 1.6);
            weak.step_length = signs.dice.factor(0.1 + 0.25 * signs.severity);
            weak.toe_out_deg += signs.dice.around(5.0, 10.0);
            // The arm is bent, or hangs limp, or is spared.
            match signs.dice.weighted(&[(Some(true), 5.5), (Some(false), 1.5), (None, 3.0)]) {
                Some(true) => {
                    weak.elbow_deg = signs.graded(55.0, 110.0) + signs.dice.around(0.0, 15.0);
                    weak.forearm_in_deg = signs.dice.between(10.0, 70.0);
                    weak.shoulder_deg = signs.dice.around(0.0, 9.0);
                    weak.arm_swing = signs.dice.between(0.0, 0.25);
                }
                Some(false) => weak.arm_swing = signs.dice.between(0.0, 0.3),
                None => {}
            }
        });
        // Leaning away, and rising on the sound foot, help the stiff leg past the floor.
        self.change(side.other(), |signs, sound| {
            sound.list_deg = signs.sometimes(0.7, 2.0, 8.0);
            sound.lurch_deg = -signs.sometimes(0.5, 1.0, 6.0);
            sound.tiptoe_deg = signs.sometimes(0.2, 4.0, 12.0);
            sound.crouch_deg += signs.sometimes(0.4, 2.0, 9.0);
            sound.knee_swing_deg += signs.dice.between(0.0, 8.0);
        });
        Some(side)
    }

    fn neuropathic(&mut self, side: Side) -> Option<Side> {
        self.graded_pace([0.6, 0.5], [92.0, 70.0]);
        self.gait.variability += 0.015;
        let (ahead, hanging) = (self.dice.between(0.15, 1.0), self.dice.between(0.3, 1.2));
        let affected = self.one_or_both(side, 0.55, |signs, leg| {
            leg.ankle_swing_deg = -signs.graded(15.0, 34.0) * hanging;
            leg.knee_swing_deg = signs.graded(8.0, 34.0);
            leg.clearance_m = signs.graded_m(0.04, 0.17);
            leg.swing_ahead_m += signs.graded_m(0.14, 0.26) * ahead;
            leg.hip_hike_deg = signs.dice.between(0.0, 5.0);
        });
        if let Some(side) = affected {
            self.change(side, |signs, leg| leg.swing_time = signs.graded(1.08, 1.5));
        }
        affected
    }

    fn parkinsonian(&mut self) -> Option<Side> {
        let step_m = self.graded(0.46, 0.17) * self.dice.factor(0.12);
        let cadence_per_min = self.dice.around(116.0, 17.0);
        self.pace(step_m, cadence_per_min);
        self.gait.trunk_lean_deg = self.graded(9.0, 25.0) * self.dice.factor(0.3);
        self.gait.head_bow_deg = self.graded(10.0, 30.0) + self.dice.around(0.0, 8.0);
        self.gait.variability += self.graded(0.0, 0.06);
        let crouch_deg = self.graded(4.0, 16.0) * self.dice.between(0.3, 1.3);
        let elbow_deg = self.graded(35.0, 70.0) + self.dice.around(0.0, 18.0);
        let shoulder_deg = self.dice.around(-6.0, 9.0);
        for side in Side::BOTH {
            self.change(side, |signs, aims| {
                aims.crouch_deg = crouch_deg;
                aims.clearance_m = signs.graded(0.008, 0.003);
                aims.arm_swing = signs.graded(0.5, 0.1);
                aims.elbow_deg = elbow_deg + signs.dice.around(0.0, 7.0);
                aims.shoulder_deg = shoulder_deg;
                aims.forearm_in_deg = signs.dice.between(5.0, 45.0);
            });
        }
        None
    }

    fn ataxic(&mut self) -> Option<Side> {
        self.graded_pace([0.52, 0.3], [100.0, 85.0]);
        self.gait.step_width_m = self.graded_m(0.22, 0.4);
        self.gait.variability = self.graded(0.1, 0.24);
        self.gait.stagger_deg = self.graded(2.5, 6.0);
        self.gait.trunk_sway_deg = self.graded(2.5, 7.0);
        self.gait.trunk_lean_deg += self.sometimes(0.5, 2.0, 12.0);
        self.gait.arm_lag = self.dice.around(0.0, 0.2);
        for side in Side::BOTH {
            self.change(side, |signs, aims| {
                aims.arm_out_deg += signs.sometimes(0.6, 8.0, 28.0);
                aims.crouch_deg += signs.sometimes(0.4, 2.0, 10.0);
                aims.toe_out_deg += signs.graded(3.0, 12.0);
            });
        }
        None
    }

    fn antalgic(&mut self, side: Side) -> Option<Side> {
        self.graded_pace([0.52, 0.34], [98.0, 76.0]);
        self.change(side, |signs, sore| {
            sore.swing_time = signs.graded(1.4, 2.0);
            sore.step_length = signs.graded(1.25, 1.9);
            sore.list_deg = signs.sometimes(0.7, 3.0, 10.0);
            sore.lurch_deg = signs.graded(3.0, 12.0);
            sore.crouch_deg += signs.sometimes(0.6, 6.0, 18.0);
        });
        Some(side)
    }

    fn waddling(&mut self, side: Side) -> Option<Side> {
        self.graded_pace([0.54, 0.38], [102.0, 84.0]);
        self.gait.step_width_m += self.graded_m(0.04, 0.13);
        self.gait.trunk_lean_deg -= self.graded(3.0, 11.0);
        let affected = self.one_or_both(side, 0.35, |signs, weak| {
            weak.list_deg = signs.graded(8.0, 18.0);
            weak.arm_out_deg += signs.graded(3.0, 12.0);
        });
        // The pelvis drops on the side away from a weak hip.
        for weak in Side::BOTH.into_iter().filter(|&weak| affected.is_none_or(|one| one == weak)) {
            self.change(weak.other(), |signs, leg| leg.hip_hike_deg = -signs.graded(4.0, 10.0));
        }
        affected
    }

    fn lurching(&mut self, side: Side) -> Option<Side> {
        self.graded_pace([0.56, 0.42], [98.0, 74.0]);
        let direction = if self.dice.chance(0.65) { -1.0 } else { 1.0 };
        self.change(side, |signs, weak| weak.lurch_deg = direction * signs.graded(12.0, 26.0));
        Some(side)
    }

    fn odd(&mut self) -> Option<Side> {
        self.graded_pace([0.6, 0.4], [105.0, 75.0]);
        let side = self.dice.side();
        let oddities: [(Oddity, f64); 6] = [
            (|signs, _| signs.gait.trunk_lean_deg = signs.graded(-13.0, -25.0), 1.0),
            (|signs, _| signs.gait.trunk_lean_deg = signs.graded(42.0, 60.0), 1.0),
            (|signs, _| signs.gait.stagger_deg = signs.graded(7.0, 13.0), 1.0),
            // Steps up to the other foot, and no further.
            (|signs, side| signs.change(side, |_, leg| leg.step_length = 0.12), 1.0),
            (
                |signs, side| signs.change(side, |it, leg| leg.crouch_deg = it.graded(28.0, 45.0)),
                1.0,
            ),
            // Both knees stiff, as in braces.
            (
                |signs, side| {
                    signs.one_or_both(side, 0.0, |signs, leg| {
                        leg.knee_swing_deg = signs.graded(-32.0, -48.0);
                        (leg.hip_hike_deg, leg.circumduction_m, leg.list_deg) = (10.0, 0.08, 6.0);
                    });
                },
                1.0,
            ),
        ];
        self.dice.weighted(&oddities)(self, side);
        None
    }
}
