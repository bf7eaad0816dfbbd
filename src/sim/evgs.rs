//! The true Edinburgh Visual Gait Score: each item's quantity, read off the moving skeleton.

use std::collections::BTreeMap;

use serde::Serialize;
use strum::IntoEnumIterator;

use super::curve::mix;
use super::{Footfall, Motion, Point, Skeleton, Vector, leftward, placed, turned};
use crate::assessment::evgs::Item;
use crate::assessment::rounded;
use crate::clinical::evgs::{HEEL_NEVER_DOWN_PCT, REFERENCE_HEIGHT_M};
use crate::pose::{Joint, Side};
use crate::statistics::{mean, upper_median};

/// At each end of a walk, this many steps speed up or slow down.
const UNSTEADY_STEPS: usize = 2;
/// Skeletons in a stance, and as many in a swing.
const SAMPLES: usize = 21;
/// Those from 40 to 70% of the swing, where the toe dips toward the floor.
const MID_SWING: std::ops::RangeInclusive<usize> = 8..=14;
/// A heel is up when the sole slopes this much, which raises an adult's by a centimetre.
const HEEL_UP_DEG: f64 = -3.0;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct TrueItem {
    pub score: u8,
    /// In the item's unit: the mean over the strides.
    pub value: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct TrueForm(BTreeMap<Side, BTreeMap<Item, TrueItem>>);

impl TrueForm {
    /// `None` unless each leg makes a steady stride.
    pub fn of(motion: &Motion) -> Option<Self> {
        let walks = motion.footfalls().chunk_by(|a, b| a.walk == b.walk);
        let steady = walks.filter(|steps| steps[0].walk.is_some()).filter_map(|steps| {
            steps.get(UNSTEADY_STEPS..steps.len().checked_sub(UNSTEADY_STEPS)?)
        });
        let strides: Vec<_> =
            steady.flat_map(<[_]>::array_windows).map(|steps| Stride::new(motion, steps)).collect();
        let leg = |side| {
            let own: Vec<_> = strides.iter().filter(|stride| stride.side == side).collect();
            let item = |item: Item| {
                let value = rounded(usual(own.iter().map(|it| it.value(item)).collect()), 1);
                (item, TrueItem { score: item.rule().score(value), value })
            };
            (!own.is_empty()).then(|| (side, Item::iter().map(item).collect()))
        };
        Side::BOTH.into_iter().map(leg).collect::<Option<_>>().map(Self)
    }

    pub fn get(&self, side: Side, item: Item) -> TrueItem {
        self.0[&side][&item]
    }
}

/// The mean. "Never down" is no time, and cannot be averaged with times: the middle stride decides.
fn usual(mut values: Vec<f64>) -> f64 {
    let is_never_down = |value: f64| value == HEEL_NEVER_DOWN_PCT;
    let kind = upper_median(&mut values.clone()).is_some_and(is_never_down);
    values.retain(|&value| is_never_down(value) == kind);
    mean(values).expect("the leg makes a stride")
}

/// Its skeletons are turned to walk along x. Moments are places among those of the stance.
struct Stride {
    side: Side,
    stance: [Skeleton; SAMPLES],
    swing: [Skeleton; SAMPLES],
    other_lands: f64,
}

impl Stride {
    fn new(motion: &Motion, [first, other, next]: &[Footfall; 3]) -> Self {
        let to_x = placed(Point::origin(), turned(-first.heading, 0.0, 0.0));
        let last = (SAMPLES - 1) as f64;
        let sample = |from_s, to_s| {
            std::array::from_fn(|at| {
                motion.skeleton(mix(from_s, to_s, at as f64 / last)).moved(&to_x)
            })
        };
        Self {
            side: first.side,
            stance: sample(first.contact_s, next.toe_off_s),
            swing: sample(next.toe_off_s, next.contact_s),
            other_lands: last * (other.contact_s - first.contact_s)
                / (next.toe_off_s - first.contact_s),
        }
    }

    fn value(&self, item: Item) -> f64 {
        let Self { side, ref stance, ref swing, .. } = *self;
        let (left, leg) = (leftward(side), side as usize);
        let [hip, knee, ankle] =
            [0, 1, 2].map(|joint| move |it: &Skeleton| it.angles_deg(side)[joint]);
        let middle = &stance[self.other_passes().round() as usize];
        let body = &middle.body;
        let mm_per_m = 1000.0 * REFERENCE_HEIGHT_M / body.height_m;
        // How far something whose left is `across` faces outward.
        let outward_deg = |across: Vector| left * (-across.x).atan2(across.y).to_degrees();
        let outer_side_up_deg = |across: Vector| left * across.z.asin().to_degrees();
        let neck = |it: &Skeleton| it.chest * Point::origin();
        match item {
            Item::InitialContact => self.pitch_deg(&stance[0]),
            Item::HeelLift => self.heel_lift_pct(),
            Item::AnkleDorsiflexionStance => most(stance, ankle),
            Item::HindfootValgus => outer_side_up_deg(middle.feet[leg] * Vector::y()),
            Item::FootRotation => {
                let ahead = middle.feet[leg] * Vector::x();
                left * ahead.y.atan2(ahead.x).to_degrees()
            }
            Item::FootClearance => {
                mm_per_m
                    * (least(&swing[MID_SWING], |it| it.joint(Joint::Toe, side).z) - body.sole_m())
            }
            Item::AnkleDorsiflexionSwing => most(swing, ankle),
            Item::KneeProgression => outward_deg(middle.legs[leg].hinge),
            Item::KneeExtensionStance => least(stance, knee),
            Item::KneeTerminalSwing => knee(&swing[SAMPLES - 2]),
            Item::KneeFlexionSwing => most(swing, knee),
            Item::HipExtensionStance => least(stance, hip),
            Item::HipFlexionSwing => most(swing, hip),
            Item::PelvicObliquity => outer_side_up_deg(middle.pelvis * Vector::y()),
            Item::PelvicRotation => -outward_deg(middle.pelvis * Vector::y()),
            Item::TrunkSagittal => {
                let lean_deg = |it: &Skeleton| {
                    let trunk = neck(it) - it.mid_hip();
                    trunk.x.atan2(trunk.z).to_degrees()
                };
                let (forward, back) = (most(stance, lean_deg), least(stance, lean_deg));
                if forward > -back { forward } else { back }
            }
            Item::TrunkLateralShift => {
                let towards_m = |it: &Skeleton| left * neck(it).y;
                let path_m = (most(stance, towards_m) + least(swing, towards_m)) / 2.0;
                mm_per_m * (most(stance, towards_m) - path_m)
            }
        }
    }

    fn pitch_deg(&self, skeleton: &Skeleton) -> f64 {
        (skeleton.feet[self.side as usize] * Vector::x()).z.asin().to_degrees()
    }

    /// Mid-stance.
    fn other_passes(&self) -> f64 {
        let lead_m = |it: &Skeleton| {
            it.joint(Joint::Ankle, self.side).x - it.joint(Joint::Ankle, self.side.other()).x
        };
        self.last_fall_below_zero(lead_m).unwrap_or(0.0).min(self.other_lands - 1.0)
    }

    fn heel_lift_pct(&self) -> f64 {
        let passes = self.other_passes();
        self.last_fall_below_zero(|it| self.pitch_deg(it) - HEEL_UP_DEG)
            .map_or(HEEL_NEVER_DOWN_PCT, |lifts| {
                100.0 * (lifts - passes) / (self.other_lands - passes)
            })
    }

    /// In the stance; its end if the value is still above zero then, and `None` if it never is.
    fn last_fall_below_zero(&self, value: impl Fn(&Skeleton) -> f64) -> Option<f64> {
        let at = self.stance.iter().rposition(|it| value(it) > 0.0)?;
        let above = value(&self.stance[at]);
        Some(at as f64 + self.stance.get(at + 1).map_or(0.0, |next| above / (above - value(next))))
    }
}

fn most(skeletons: &[Skeleton], value: impl Fn(&Skeleton) -> f64) -> f64 {
    skeletons.iter().map(value).fold(f64::MIN, f64::max)
}

fn least(skeletons: &[Skeleton], value: impl Fn(&Skeleton) -> f64) -> f64 {
    skeletons.iter().map(value).fold(f64::MAX, f64::min)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_heel_that_never_came_down_is_not_averaged_with_times() {
        assert_eq!(usual(vec![30.0, HEEL_NEVER_DOWN_PCT, 40.0]), 35.0);
        assert_eq!(
            usual(vec![HEEL_NEVER_DOWN_PCT, 30.0, HEEL_NEVER_DOWN_PCT]),
            HEEL_NEVER_DOWN_PCT
        );
    }
}
