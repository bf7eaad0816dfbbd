//! Draws a deviation, or none, for each item of each leg, and steers the gait toward them all.
//!
//! Items share joints: a crouch also bends hip and ankle. So the gait is walked, scored and
//! corrected a few times over. Sizes and chances are design values, not measured on patients.

use strum::IntoEnumIterator;

use crate::assessment::evgs::Item;
use crate::pose::Side;
use crate::sim::dice::Dice;
use crate::sim::{Action, Gait, Motion, Person, SideGait, Start, TrueForm, leftward};

const ROUNDS: usize = 4;
/// The share of children for whom nothing is drawn.
const UNAFFECTED: f64 = 0.1;
/// Both legs share one trunk and one pelvis.
const DRAWN_ONCE: [Item; 3] = [Item::PelvicRotation, Item::TrunkSagittal, Item::TrunkLateralShift];

/// An item's deviations: the range of each one's values, and its chance in an average child.
/// With what each drags along, they make 29% of all items atypical, as in CGV.
fn choices(item: Item) -> &'static [([f64; 2], f64)] {
    match item {
        Item::InitialContact => &[([-4.0, 4.0], 0.12), ([-22.0, -7.0], 0.03)],
        Item::HeelLift => &[([-60.0, -20.0], 0.1), ([115.0, 150.0], 0.08)],
        Item::AnkleDorsiflexionStance => &[([-14.0, 3.0], 0.1), ([27.0, 38.0], 0.11)],
        Item::HindfootValgus => &[([7.0, 22.0], 0.2), ([-16.0, -2.0], 0.1)],
        Item::FootRotation => &[([22.0, 46.0], 0.12), ([-32.0, -2.0], 0.18)],
        Item::FootClearance => &[([0.0, 4.0], 0.18), ([80.0, 130.0], 0.06)],
        Item::AnkleDorsiflexionSwing => &[([-28.0, -7.0], 0.17), ([17.0, 28.0], 0.05)],
        Item::KneeProgression => &[([-40.0, -12.0], 0.21), ([12.0, 36.0], 0.09)],
        Item::KneeExtensionStance => &[([17.0, 38.0], 0.28)],
        Item::KneeTerminalSwing => &[([17.0, 38.0], 0.1)],
        Item::KneeFlexionSwing => &[([28.0, 48.0], 0.26), ([72.0, 92.0], 0.04)],
        Item::HipExtensionStance => &[([2.0, 14.0], 0.16)],
        Item::HipFlexionSwing => &[([47.0, 66.0], 0.06)],
        Item::PelvicObliquity => &[([7.0, 17.0], 0.14), ([-13.0, -2.0], 0.16)],
        Item::PelvicRotation => &[([8.0, 25.0], 0.26)],
        Item::TrunkSagittal => &[([7.0, 24.0], 0.22), ([-13.0, -7.0], 0.08)],
        Item::TrunkLateralShift => &[([50.0, 110.0], 0.3)],
    }
}

struct Aim {
    side: Side,
    item: Item,
    value: f64,
    /// If not, the item is left alone for as long as it is typical.
    deviates: bool,
}

pub fn add(person: &mut Person, dice: &mut Dice) {
    let burden = if dice.chance(UNAFFECTED) { 0.0 } else { dice.between(0.4, 1.8) };
    let first = dice.side();
    let mut aims = Vec::new();
    for (side, item) in Item::iter().flat_map(|item| [(first, item), (first.other(), item)]) {
        if side == first || !DRAWN_ONCE.contains(&item) {
            aims.push(Aim::draw(side, item, burden, dice));
        }
    }
    let (speed_m_s, scale) = (person.gait.speed_m_s, person.body.scale());
    for aim in aims.iter().filter(|aim| aim.deviates) {
        aim.prepare(&mut person.gait.sides[aim.side as usize], scale);
    }
    for _ in 0..ROUNDS {
        let form = rehearse(person);
        for aim in &aims {
            let found = form.get(aim.side, aim.item);
            if aim.deviates || found.score > 0 {
                aim.correct(&mut person.gait, aim.value - found.value, scale);
            }
        }
        // A short step slows the walk, and leaves the other step as it was.
        let [left, right] = person.gait.sides.map(|side| side.step_length);
        person.gait.speed_m_s = speed_m_s * (left + right) / 2.0;
    }
}

/// One even stride of each leg.
fn rehearse(person: &Person) -> TrueForm {
    let gait = Gait { variability: 0.0, stagger_deg: 0.0, ..person.gait };
    let script = [Action::Walk { distance_m: 7.6 * super::step_m(&gait) }];
    let motion = Motion::new(Person { gait, ..person.clone() }, Start::default(), &script, 0);
    TrueForm::of(&motion).expect("eight steps hold a steady stride of each leg")
}

impl Aim {
    fn draw(side: Side, item: Item, burden: f64, dice: &mut Dice) -> Self {
        let choices = choices(item);
        let deviates = dice.chance(burden * choices.iter().map(|choice| choice.1).sum::<f64>());
        let value = if deviates {
            // The milder of two, since marked deviations are the rarer.
            let [from, to] = dice.weighted(choices);
            let [a, b] = [(); 2].map(|()| dice.between(from, to));
            let is_above = from > f64::from(*item.rule().typical.end());
            if is_above { a.min(b) } else { a.max(b) }
        } else {
            let band = &item.rule().typical;
            let [from, to] = [*band.start(), *band.end()].map(f64::from);
            // An open band has no middle.
            from + (to - from).min(100.0) * dice.between(0.2, 0.8)
        };
        Self { side, item, value, deviates }
    }

    /// What a deviation needs besides the setting that [`Self::correct`] turns.
    fn prepare(&self, leg: &mut SideGait, scale: f64) {
        let is_low = self.value < f64::from(*self.item.rule().typical.start());
        match self.item {
            Item::HeelLift if is_low => leg.vault_deg = -self.value / 3.0,
            Item::AnkleDorsiflexionStance if is_low => leg.tiptoe_deg = 10.0 - self.value,
            Item::HeelLift | Item::AnkleDorsiflexionStance => leg.crouch_deg = 7.0,
            Item::FootClearance if is_low => leg.scuff = 1.0,
            Item::KneeFlexionSwing if is_low => {
                leg.circumduction_m = 0.004 * (50.0 - self.value) * scale;
                (leg.clearance_m, leg.ankle_swing_deg) = (0.01 * scale, 7.0);
            }
            _ => {}
        }
    }

    /// Moves the one setting that mostly decides the item, as far as walking allows.
    fn correct(&self, gait: &mut Gait, miss: f64, scale: f64) {
        let (own, other) = (self.side as usize, self.side.other() as usize);
        let leg = &mut gait.sides[own];
        let (setting, per_unit, [least, most]) = match self.item {
            Item::InitialContact => (&mut leg.sole_landing_deg, 1.0, [-45.0, 8.0]),
            Item::HeelLift => (&mut leg.heel_rise_deg, -0.12, [-25.0, 22.0]),
            Item::AnkleDorsiflexionStance if leg.tiptoe_deg > 0.0 => {
                (&mut leg.tiptoe_deg, -0.7, [5.0, 38.0])
            }
            Item::AnkleDorsiflexionStance => (&mut leg.heel_rise_deg, -1.0, [-25.0, 22.0]),
            Item::HindfootValgus => (&mut leg.valgus_deg, 1.0, [-25.0, 25.0]),
            Item::FootRotation => (&mut leg.toe_out_deg, 1.0, [-40.0, 50.0]),
            Item::FootClearance => (&mut leg.clearance_m, 0.001 * scale, [0.0, 0.18 * scale]),
            Item::AnkleDorsiflexionSwing => (&mut leg.ankle_swing_deg, 1.0, [-40.0, 25.0]),
            Item::KneeProgression => (&mut leg.knee_in_deg, -1.0, [-50.0, 55.0]),
            Item::KneeExtensionStance => (&mut leg.crouch_deg, 1.0, [-2.0, 38.0]),
            Item::KneeTerminalSwing => (&mut leg.knee_landing_deg, 1.0, [-2.0, 32.0]),
            Item::KneeFlexionSwing => (&mut leg.knee_swing_deg, 1.0, [-40.0, 35.0]),
            Item::HipExtensionStance => (&mut gait.sides[other].step_length, -0.03, [0.5, 1.1]),
            Item::HipFlexionSwing => {
                (&mut leg.swing_ahead_m, 0.01 * scale, [-0.14 * scale, 0.26 * scale])
            }
            Item::PelvicObliquity => (&mut gait.sides[other].hip_hike_deg, -1.0, [-20.0, 16.0]),
            Item::PelvicRotation => {
                (&mut gait.pelvis_turn_deg, -leftward(self.side), [-26.0, 26.0])
            }
            Item::TrunkSagittal => (&mut gait.trunk_lean_deg, 1.0, [-15.0, 26.0]),
            Item::TrunkLateralShift => (&mut gait.trunk_sway_deg, 0.12, [-1.0, 12.0]),
        };
        *setting = (*setting + per_unit * miss).clamp(least, most);
    }
}
