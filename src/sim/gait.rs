//! How a person walks: a pace, and for each side its departures from normal.

use super::Body;
use super::curve::Curve;
use crate::pose::Side;

#[derive(Clone, Copy, Debug)]
pub struct Gait {
    pub speed_m_s: f64,
    pub cadence_per_min: f64,
    /// Added to the share of a stride for which a foot is down.
    pub extra_stance: f64,
    /// Heel to heel; negative when the feet cross.
    pub step_width_m: f64,
    /// Forward.
    pub trunk_lean_deg: f64,
    /// To each side.
    pub trunk_sway_deg: f64,
    /// How far the pelvis is carried turned to the left.
    pub pelvis_turn_deg: f64,
    /// Forward, beyond the trunk's lean.
    pub head_bow_deg: f64,
    /// The standard deviation of the trunk's lean and roll from step to step. The arms and the
    /// swinging knee vary with it.
    pub stagger_deg: f64,
    /// How late the arms reverse, as a share of a step.
    pub arm_lag: f64,
    /// The standard deviation of a step's time and length, as a share of the mean.
    pub variability: f64,
    /// Both feet leave the floor between steps.
    pub running: bool,
    /// Left, then right.
    pub sides: [SideGait; 2],
}

/// These are aims. Where they conflict the feet still neither slide nor sink, so read what the
/// joints really did from the truth.
#[derive(Clone, Copy, Debug)]
pub struct SideGait {
    /// Only the ratio between the sides counts.
    pub step_length: f64,
    /// Only the ratio between the sides counts.
    pub swing_time: f64,
    /// Added to the knee's flexion in stance.
    pub crouch_deg: f64,
    /// Added to the knee's flexion as it takes the weight.
    pub knee_loading_deg: f64,
    /// Added to the knee's flexion as the foot lands.
    pub knee_landing_deg: f64,
    /// Added to the knee's peak in swing; negative for a stiff knee.
    pub knee_swing_deg: f64,
    /// Added to the ankle's dorsiflexion in swing and at contact; negative for a dropped foot.
    pub ankle_swing_deg: f64,
    /// How steeply the foot stands on its toes when it would be flat.
    pub tiptoe_deg: f64,
    /// Added to the sole's angle to the floor as the foot lands; toes up is positive.
    pub sole_landing_deg: f64,
    /// How steeply the foot has risen onto its toes when the other passes.
    pub vault_deg: f64,
    /// Added to how steeply it has risen when the other lands.
    pub heel_rise_deg: f64,
    /// How far the foot is rolled onto its inner edge.
    pub valgus_deg: f64,
    /// The least gap under the foot in mid-swing. The leg bends as far as that takes.
    pub clearance_m: f64,
    /// From 0 to 1, how far the foot is held down to that gap.
    pub scuff: f64,
    /// How far ahead of its usual place the foot is in mid-swing, as when the thigh is lifted high.
    pub swing_ahead_m: f64,
    /// How far the foot arcs outward in swing.
    pub circumduction_m: f64,
    /// How far this side of the pelvis is raised in swing.
    pub hip_hike_deg: f64,
    /// How far the trunk tips forward, and towards this side, while this foot bears the weight.
    pub lurch_deg: f64,
    pub list_deg: f64,
    pub toe_out_deg: f64,
    pub knee_in_deg: f64,
    /// As a share of the normal swing.
    pub arm_swing: f64,
    pub elbow_deg: f64,
    /// How far forward, and out from the body, the upper arm is carried.
    pub shoulder_deg: f64,
    pub arm_out_deg: f64,
    /// How far a bent forearm is turned across the body.
    pub forearm_in_deg: f64,
}

impl SideGait {
    pub const NORMAL: Self = Self {
        step_length: 1.0,
        swing_time: 1.0,
        crouch_deg: 0.0,
        knee_loading_deg: 0.0,
        knee_landing_deg: 0.0,
        knee_swing_deg: 0.0,
        ankle_swing_deg: 0.0,
        tiptoe_deg: 0.0,
        sole_landing_deg: 0.0,
        vault_deg: 0.0,
        heel_rise_deg: 0.0,
        valgus_deg: 0.0,
        clearance_m: 0.012,
        scuff: 0.0,
        swing_ahead_m: 0.0,
        circumduction_m: 0.0,
        hip_hike_deg: 0.0,
        lurch_deg: 0.0,
        list_deg: 0.0,
        toe_out_deg: 6.0,
        knee_in_deg: 0.0,
        arm_swing: 1.0,
        elbow_deg: 18.0,
        shoulder_deg: 0.0,
        arm_out_deg: 0.0,
        forearm_in_deg: 0.0,
    };

    /// The foot's pitch as the other passes; toes up is positive.
    pub(super) fn mid_stance_pitch_deg(&self) -> f64 {
        -self.tiptoe_deg - self.vault_deg
    }
}

const GRAVITY_M_S2: f64 = 9.81;
/// A step at a freely chosen pace, as a share of the distance from hip to ankle.
const FREE_STEP: f64 = 0.83;

impl Gait {
    /// Healthy walking, with the cadence that such a body chooses at that speed.
    pub fn normal(body: &Body, speed_m_s: f64) -> Self {
        // Step length and cadence share a change of speed about evenly.
        let step_m = FREE_STEP * body.leg_m(0.0) * (froude(body, speed_m_s) / 0.45).powf(0.5);
        Self {
            speed_m_s,
            cadence_per_min: 60.0 * speed_m_s / step_m,
            step_width_m: 0.1 * body.scale(),
            extra_stance: 0.0,
            trunk_lean_deg: 2.0,
            trunk_sway_deg: 1.2,
            pelvis_turn_deg: 0.0,
            head_bow_deg: 0.0,
            stagger_deg: 0.0,
            arm_lag: 0.0,
            variability: 0.015,
            running: false,
            sides: [SideGait::NORMAL; 2],
        }
    }

    pub fn side(&self, side: Side) -> &SideGait {
        &self.sides[side as usize]
    }

    /// The same gait with `change` made to each of `sides`.
    pub fn with(mut self, sides: &[Side], change: impl Fn(&mut SideGait)) -> Self {
        sides.iter().for_each(|&side| change(&mut self.sides[side as usize]));
        self
    }

    pub(super) fn step_time_s(&self) -> f64 {
        60.0 / self.cadence_per_min
    }

    pub(super) fn step_length_m(&self, side: Side) -> f64 {
        self.speed_m_s * self.step_time_s() * self.share(side, |side| side.step_length)
    }

    /// One side's figure against the mean of both.
    pub(super) fn share(&self, side: Side, of: impl Fn(&SideGait) -> f64) -> f64 {
        2.0 * of(self.side(side)) / self.sides.iter().map(&of).sum::<f64>()
    }

    /// The share of a stride for which a foot is down: 60% at a free pace, 75% at a crawl.
    pub(super) fn stance(&self, body: &Body) -> f64 {
        let walking = 0.58 + 0.25 * (-froude(body, self.speed_m_s) / 0.19).exp();
        if self.running { 0.36 } else { walking + self.extra_stance }
    }
}

/// Speed in a form that compares between bodies of different sizes.
fn froude(body: &Body, speed_m_s: f64) -> f64 {
    speed_m_s / (GRAVITY_M_S2 * body.leg_m(0.0)).sqrt()
}

/// A step's length against that at a free pace.
pub(super) fn vigour(body: &Body, step_m: f64) -> f64 {
    (step_m / (FREE_STEP * body.leg_m(0.0))).min(1.2)
}

/// The turning points of a leg's joint curves over one stride, in degrees.
#[derive(Clone, Copy, Debug)]
pub(super) struct LegAims {
    pub knee_contact: f64,
    pub knee_loaded: f64,
    pub knee_mid_stance: f64,
    /// When the other foot lands.
    pub knee_pre_swing: f64,
    pub knee_toe_off: f64,
    pub knee_peak: f64,
    pub ankle_pre_swing: f64,
    pub ankle_toe_off: f64,
    pub ankle_early_swing: f64,
    pub ankle_mid_swing: f64,
    pub ankle_contact: f64,
}

impl LegAims {
    /// The last four columns follow the mean curves of Schwartz et al. 2008 at their very slow,
    /// slow, free and fast paces. The first, for a step on the spot, is our extrapolation.
    pub fn new(gait: &Gait, side: Side, vigour: f64) -> Self {
        let normal = |row: [f64; 5]| {
            Curve::through([0.0, 0.62, 0.83, 1.0, 1.15].into_iter().zip(row)).at(vigour)
        };
        let &SideGait { crouch_deg, knee_swing_deg, ankle_swing_deg, tiptoe_deg, .. } =
            gait.side(side);
        let knee_peak = normal([24.0, 46.0, 55.0, 60.0, 62.0]) + knee_swing_deg;
        let knee_peak = knee_peak.max(crouch_deg + 14.0);
        let knee_pre_swing = normal([6.0, 9.0, 10.0, 12.0, 12.0]) + crouch_deg;
        let in_swing = ankle_swing_deg - tiptoe_deg + crouch_deg / 2.0;
        let loading_deg = gait.side(side).knee_loading_deg;
        let landing_deg = gait.side(side).knee_landing_deg;
        let walking = Self {
            knee_contact: normal([5.0, 5.0, 5.0, 5.0, 6.0]) + crouch_deg + landing_deg,
            knee_loaded: (normal([5.0, 8.0, 12.0, 18.0, 23.0]) + crouch_deg + loading_deg).max(2.0),
            knee_mid_stance: normal([5.0, 7.0, 7.0, 6.0, 5.0]) + crouch_deg,
            knee_pre_swing,
            knee_toe_off: knee_pre_swing + 0.55 * (knee_peak.min(65.0) - knee_pre_swing),
            knee_peak,
            ankle_pre_swing: normal([6.0, 13.0, 13.0, 10.0, 5.0]) + crouch_deg / 2.0 - tiptoe_deg,
            ankle_toe_off: normal([9.0, -4.0, -10.0, -14.0, -18.0]) + in_swing / 2.0,
            ankle_early_swing: normal([10.0, -5.0, -12.0, -18.0, -21.0]) + in_swing * 0.8,
            ankle_mid_swing: normal([11.0, 6.0, 4.0, 4.0, 3.0]) + in_swing,
            ankle_contact: normal([3.0, -2.0, -2.0, -1.0, -2.0]) + in_swing,
        };
        if !gait.running {
            return walking;
        }
        Self {
            knee_contact: 18.0,
            knee_loaded: 42.0,
            knee_toe_off: 22.0,
            knee_peak: 92.0,
            ..walking
        }
    }
}
