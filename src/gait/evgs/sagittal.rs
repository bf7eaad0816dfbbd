//! The items that are seen from the side.

use super::Samples;
use super::leg::{Leg, Overlay, Phase, Sample};
use crate::assessment::evgs::Item;
use crate::clinical::evgs::{HEEL_NEVER_DOWN_PCT, REFERENCE_HEIGHT_M};
use crate::gait::angles::Angles;
use crate::gait::ground::Ground;
use crate::gait::posture;
use crate::gait::profile::Profile;
use crate::pose::{Joint, Side};
use crate::statistics::mean;

/// Slopes of the sole at which the heel is perhaps, likely and surely off the floor.
const HEEL_UP_DEG: [f64; 3] = [-3.0, -6.0, -9.0];
/// The far ankle reads this much too high late in stance.
const FAR_ANKLE_EXCESS_DEG: f64 = 2.0;
/// The swinging ankle is averaged over this much of a stride, which takes about that off its peak.
const PASSING_STRIDES: f64 = 0.125;
const PASSING_LOSS_DEG: f64 = 1.0;
/// As a share of the swing.
const TERMINAL_SWING: f64 = 0.95;
/// The knee is straightest there for only a frame or two, which reads this much too bent.
const TERMINAL_KNEE_EXCESS_DEG: f64 = 2.0;

pub fn items(leg: &Leg, ground: &Ground, profile: &Profile, angles: &Angles) -> Samples {
    let side = leg.side;
    let angle = |phase, joint| leg.over(phase, |at| angles.at_deg(side, joint, at));
    let [hip, knee, ankle] = [0, 1, 2].map(|joint| angle(Phase::Stance, joint));
    let [swung_hip, swung_knee] = [0, 1].map(|joint| angle(Phase::Swing, joint));
    let sole = |phase| leg.over(phase, |time_s| angles.sole_deg(side, time_s));
    let swung_sole = sole(Phase::Swing);
    let trunk = Side::BOTH.map(|side| profile.slant_rad(Joint::Shoulder, Joint::Hip, side));
    let lean_deg = |at| mean(trunk.iter().filter_map(|it| it.at(at))).map(|rad| -rad.to_degrees());
    // Over a step, since the landmarks of real shoulders and hips rock with the limbs at each one.
    let lean = leg.over(Phase::Stance, |at| leg.mean_around(at, 0.5, lean_deg));
    // The foot's landmarks jump as it passes the other, just where the ankle peaks.
    let swung_ankle = leg.over(Phase::Swing, |at| {
        let ankle_deg = leg.mean_around(at, PASSING_STRIDES, |at| angles.at_deg(side, 2, at))?;
        Some(ankle_deg + PASSING_LOSS_DEG)
    });
    let clearance = || {
        let clearance_m = posture::clearance_m(leg.walk, profile, side).ok()?;
        let value = 1000.0 * clearance_m * REFERENCE_HEIGHT_M / ground.height_m;
        Some(Sample { value, ..swung_sole.as_ref()?.at(0.55)? })
    };
    let read =
        |overlay: &Option<Overlay>, how: fn(&Overlay) -> Option<Sample>| how(overlay.as_ref()?);
    let ankle_excess_deg = if side == ground.far_side() { FAR_ANKLE_EXCESS_DEG } else { 0.0 };
    let less = |excess: f64| move |it: Sample| Sample { value: it.value - excess, ..it };
    let terminal_knee = read(&swung_knee, |it| it.at(TERMINAL_SWING));
    vec![
        (Item::InitialContact, read(&swung_sole, |it| it.at(1.0))),
        (Item::HeelLift, read(&sole(Phase::SingleSupport), heel_lift)),
        (Item::AnkleDorsiflexionStance, read(&ankle, Overlay::highest).map(less(ankle_excess_deg))),
        (Item::FootClearance, clearance()),
        (Item::AnkleDorsiflexionSwing, read(&swung_ankle, Overlay::highest)),
        (Item::KneeExtensionStance, read(&knee, Overlay::lowest)),
        (Item::KneeTerminalSwing, terminal_knee.map(less(TERMINAL_KNEE_EXCESS_DEG))),
        (Item::KneeFlexionSwing, read(&swung_knee, Overlay::highest)),
        (Item::HipExtensionStance, read(&hip, Overlay::lowest)),
        (Item::HipFlexionSwing, read(&swung_hip, Overlay::highest)),
        (Item::TrunkSagittal, read(&lean, |it| it.peak(f64::abs))),
    ]
}

/// From the sole's slope while the other leg swings, which passes this one halfway through.
fn heel_lift(sole: &Overlay) -> Option<Sample> {
    /// For a heel that is still down when the other foot lands.
    const LATE_PCT: f64 = 130.0;
    let [perhaps, likely, surely] = HEEL_UP_DEG.map(|up_deg| {
        Some(match sole.course().rfind(|(_, sample)| sample.value > up_deg) {
            None => Sample { value: HEEL_NEVER_DOWN_PCT, ..sole.highest()? },
            Some((1.0, sample)) => Sample { value: LATE_PCT, ..sample },
            Some((share, sample)) => Sample { value: 200.0 * (share - 0.5), ..sample },
        })
    });
    let (perhaps, likely, surely) = (perhaps?, likely?, surely?);
    // A heel that hovers is neither seen to come down nor seen to stay up.
    if likely.value == HEEL_NEVER_DOWN_PCT && surely.value >= 0.0 {
        return None;
    }
    // The heel rises slowly, so it is called early or late only when all three slopes agree.
    let (earliest, latest) = (surely.value.min(0.0), perhaps.value.max(100.0));
    Some(Sample { value: likely.value.clamp(earliest, latest), ..likely })
}
