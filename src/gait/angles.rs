//! Hip, knee and ankle angles in a gait lab's conventions.

use std::collections::BTreeMap;

use super::profile::{Course, Profile};
use super::sheet::Sheet;
use super::walk::Walk;
use crate::assessment::{CURVE_POINTS, LegJoint, Measure, Reason, Traces, rounded};
use crate::pose::{Joint, Side};
use crate::statistics::median;

/// A lab measures the hip against the pelvis, which tilts forward by about this much
/// (Schwartz et al. 2008). Landmarks cannot show the tilt.
const PELVIC_TILT_DEG: f64 = 12.0;
/// A stoop bends both the spine and the hips; this share of it is taken to be the pelvis's.
const TILT_PER_LEAN: f64 = 0.7;
/// The slant of the line from the heel landmark to the toe landmark when the sole is level.
const LEVEL_FOOT_DEG: f64 = 90.0;
/// The network draws the foot toward its usual angle to the shank, and shows this share of the
/// departure from it.
const USUAL_ANKLE_DEG: f64 = 10.0;
const ANKLE_SHARE_SEEN: f64 = 0.82;
/// It does the same to the knee, and to the thigh on the camera's side.
const USUAL_KNEE_DEG: f64 = 16.0;
const KNEE_SHARE_SEEN: f64 = 0.93;
const USUAL_THIGH_DEG: f64 = 20.0;
const NEAR_THIGH_SHARE_SEEN: f64 = 0.93;
/// The far knee, passing behind the near one, loses this much more once it is bent that far.
const FAR_KNEE_LOSS_DEG: f64 = 3.3;
const PASSING_KNEE_DEG: f64 = 35.0;
/// The share of a cycle in which a joint must be seen for its peak to count.
const MIN_CYCLE_SEEN: f64 = 0.9;

const PEAKS: [[Measure; 3]; 2] = [
    [Measure::LeftHipFlexion, Measure::LeftKneeFlexion, Measure::LeftAnkleDorsiflexion],
    [Measure::RightHipFlexion, Measure::RightKneeFlexion, Measure::RightAnkleDorsiflexion],
];

/// For each leg.
pub struct Angles {
    /// Of thigh, shank and foot.
    slants: [[Course; 3]; 2],
    level_foot_deg: [f64; 2],
    pelvic_tilt_deg: f64,
    far_side: Side,
}

impl Angles {
    pub fn of(walk: &Walk, profile: &Profile, far_side: Side) -> Self {
        let bones =
            [(Joint::Hip, Joint::Knee), (Joint::Knee, Joint::Ankle), (Joint::Heel, Joint::Toe)];
        let slants = Side::BOTH
            .map(|side| bones.map(|(upper, lower)| profile.slant_rad(upper, lower, side)));
        let level_foot_deg =
            Side::BOTH.map(|side| level_foot_deg(walk, side, &slants[side as usize][2]));
        let lean_deg = super::posture::trunk_lean_deg(walk, profile).unwrap_or(0.0);
        let pelvic_tilt_deg = PELVIC_TILT_DEG + TILT_PER_LEAN * lean_deg;
        Self { slants, level_foot_deg, pelvic_tilt_deg, far_side }
    }

    /// The sole's slope; toes up is positive.
    pub fn sole_deg(&self, side: Side, time_s: f64) -> Option<f64> {
        let foot = &self.slants[side as usize][2];
        Some(foot.at(time_s)?.to_degrees() - self.level_foot_deg[side as usize])
    }

    /// `joint` counts hip, knee, ankle.
    pub fn at_deg(&self, side: Side, joint: usize, time_s: f64) -> Option<f64> {
        let slant_deg =
            |bone: usize| self.slants[side as usize][bone].at(time_s).map(f64::to_degrees);
        let restored =
            |seen_deg: f64, usual_deg: f64, share| usual_deg + (seen_deg - usual_deg) / share;
        let (thigh_share, knee_loss_deg) = match side == self.far_side {
            true => (1.0, FAR_KNEE_LOSS_DEG),
            false => (NEAR_THIGH_SHARE_SEEN, 0.0),
        };
        Some(match joint {
            0 => restored(slant_deg(0)?, USUAL_THIGH_DEG, thigh_share) + self.pelvic_tilt_deg,
            1 => {
                let seen_deg = slant_deg(0)? - slant_deg(1)?;
                let bent = (seen_deg - USUAL_KNEE_DEG) / (PASSING_KNEE_DEG - USUAL_KNEE_DEG);
                restored(seen_deg, USUAL_KNEE_DEG, KNEE_SHARE_SEEN)
                    + knee_loss_deg * bent.clamp(0.0, 1.0)
            }
            _ => {
                let seen_deg = self.sole_deg(side, time_s)? - slant_deg(1)?;
                restored(seen_deg, USUAL_ANKLE_DEG, ANKLE_SHARE_SEEN)
            }
        })
    }

    /// For each whole cycle of that leg, the angle at each point of the curve.
    fn cycles(&self, walk: &Walk, side: Side, joint: usize) -> Vec<Vec<Option<f64>>> {
        let cycle = |(start_s, end_s): (f64, f64)| {
            let time_s = move |point: usize| {
                start_s + (end_s - start_s) * point as f64 / (CURVE_POINTS - 1) as f64
            };
            (0..CURVE_POINTS)
                .map(|point| self.at_deg(side, joint, time_s(point)))
                .collect::<Vec<_>>()
        };
        let is_seen = |cycle: &Vec<Option<f64>>| {
            cycle.iter().flatten().count() as f64 >= MIN_CYCLE_SEEN * CURVE_POINTS as f64
        };
        walk.cycles(side).map(cycle).filter(is_seen).collect()
    }

    /// The median, so that one bad stride does not bend it.
    fn median_curve(&self, walk: &Walk, side: Side, joint: usize) -> Result<Vec<f64>, Reason> {
        walk.cycles(side).next().ok_or(Reason::TooFewStrides)?;
        let cycles = self.cycles(walk, side, joint);
        let point = |point: usize| {
            median(cycles.iter().filter_map(|cycle| cycle[point])).map(|deg| rounded(deg, 1))
        };
        (0..CURVE_POINTS).map(point).collect::<Option<_>>().ok_or(Reason::LimbHidden)
    }

    pub fn traces(&self, walk: &Walk) -> Traces {
        let times = || walk.moments().iter().map(|moment| moment.time_s);
        let trace = |(side, joint, name): (Side, usize, LegJoint)| {
            (
                name,
                times()
                    .map(|time_s| self.at_deg(side, joint, time_s).map(|deg| rounded(deg, 1)))
                    .collect(),
            )
        };
        Traces {
            time_s: times().map(|time_s| rounded(time_s, 3)).collect(),
            joints: joints().map(trace).collect(),
        }
    }
}

/// Nobody stands on their heels in mid-stance, so toes that seem raised then are the shoe's shape.
/// A heel that seems raised may well be, and is left so.
fn level_foot_deg(walk: &Walk, side: Side, foot: &Course) -> f64 {
    let others = walk.swings.iter().filter(|swing| swing.side != side);
    let slants_rad = others.flat_map(|swing| {
        [0.05, 0.15, 0.25, 0.35].map(|phase| foot.at(swing.timing.time_s(phase)))
    });
    median(slants_rad.flatten()).map_or(LEVEL_FOOT_DEG, |rad| rad.to_degrees().max(LEVEL_FOOT_DEG))
}

fn joints() -> impl Iterator<Item = (Side, usize, LegJoint)> {
    Side::BOTH.into_iter().flat_map(|side| {
        LegJoint::of(side).into_iter().enumerate().map(move |(joint, name)| (side, joint, name))
    })
}

/// Puts each joint's peak on the sheet, and returns the curves that the peaks come from.
pub fn measure(
    walk: &Walk,
    far_side: Side,
    angles: &Result<Angles, Reason>,
    sheet: &mut Sheet,
) -> BTreeMap<LegJoint, Vec<f64>> {
    // The near leg passes in front of the far one. In real video the far knee's peak then reads up
    // to ten degrees low, and the far ankle as much too high for most of its stance.
    let [_, far_knee, far_ankle] = LegJoint::of(far_side);
    let mut curves = BTreeMap::new();
    for (side, joint, name) in joints() {
        let unless = |hidden: LegJoint| (name != hidden).then_some(()).ok_or(Reason::FarLeg);
        let curve = angles.as_ref().map_err(|reason| *reason).and_then(|angles| {
            unless(far_ankle).and_then(|()| angles.median_curve(walk, side, joint))
        });
        let peak = curve.as_ref().map_err(|reason| *reason).and_then(|curve| {
            unless(far_knee).map(|()| curve.iter().copied().fold(f64::MIN, f64::max))
        });
        sheet.put(PEAKS[side as usize][joint], peak);
        curves.extend(curve.map(|curve| (name, curve)));
    }
    curves
}
