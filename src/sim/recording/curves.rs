//! Turns a gait lab's mean joint curves into a recording.

use super::{Posture, Recording, lowest_sole};
use crate::pose::Side;
use crate::sim::body::PELVIC_TILT_DEG;
use crate::sim::curve::Curve;
use crate::sim::{Body, Point, Vector};

const TICK_S: f64 = 0.01;
/// An arm swings this far, against the thigh on its side.
const ARM_SHARE: f64 = -0.6;

pub struct JointCurves {
    /// Left, then right. Hip, knee and ankle in degrees, at even steps from that leg's initial
    /// contact to its next, both included.
    pub legs: [[Vec<f64>; 3]; 2],
    pub cadence_per_min: f64,
}

impl JointCurves {
    /// The pelvis is level and tilted as usual, and the lowest heel or toe stays on its spot.
    pub fn walk(&self, body: Body, steps: usize) -> Recording {
        let cyclic = |angles: &Vec<f64>| {
            let points = angles.len() - 1;
            let key =
                |at: usize| (at as f64 / points as f64 - 1.0, angles[at % points].to_radians());
            Curve::through((0..=3 * points).map(key))
        };
        let curves = self.legs.each_ref().map(|leg| leg.each_ref().map(cyclic));
        let stride_s = 120.0 / self.cadence_per_min;
        let on_the_spot = |tick: usize| {
            let time_s = tick as f64 * TICK_S;
            let angles = [0, 1].map(|side| {
                let phase = (time_s / stride_s + 0.5 * side as f64 + 0.75).fract();
                curves[side].each_ref().map(|curve| curve.at(phase))
            });
            posture(&body, time_s, angles)
        };
        let ticks = ((steps + 1) as f64 * stride_s / 2.0 / TICK_S) as usize;
        let mut postures: Vec<_> = (0..=ticks).map(on_the_spot).collect();

        let player = Recording { body, postures: Vec::new(), flat_pitch: [0.0; 2], lift_m: 0.0 };
        let (mut last, mut travelled_m) = (player.fitted(&postures[0]), 0.0);
        for posture in &mut postures {
            let now = player.fitted(posture);
            let ((joint, side), sole) = lowest_sole(&now);
            // A foot that skims the floor in swing bears no weight.
            let pushes =
                [side, side.other()].map(|it| last.joint(joint, it).x - now.joint(joint, it).x);
            travelled_m += if pushes[0] >= 0.0 { pushes[0] } else { pushes[1].max(0.0) };
            posture.points().for_each(|point| *point += Vector::new(travelled_m, 0.0, -sole.z));
            last = now;
        }
        Recording::new(body, postures)
    }
}

fn posture(body: &Body, time_s: f64, angles: [[f64; 3]; 2]) -> Posture {
    let hanging = |forward: f64| Vector::new(forward.sin(), 0.0, -forward.cos());
    let limb = |root: Point, bones: [f64; 2], upper: f64, lower: f64| {
        let middle = root + hanging(upper) * bones[0];
        [root, middle, middle + hanging(lower) * bones[1]]
    };
    let thighs = angles.map(|[hip, ..]| hip - PELVIC_TILT_DEG.to_radians());
    let legs = Side::BOTH.map(|side| {
        let (thigh, knee) = (thighs[side as usize], angles[side as usize][1]);
        limb(body.hip(side), [body.thigh_m, body.shank_m], thigh, thigh - knee)
    });
    let arms = Side::BOTH.map(|side| {
        let (shoulder, upper) =
            (body.shoulder(side) + Vector::z() * body.trunk_m, ARM_SHARE * thighs[side as usize]);
        limb(shoulder, [body.upper_arm_m, body.forearm_m], upper, upper + 0.45)
    });
    let toes = [0, 1].map(|side| {
        let [_, knee, ankle] = angles[side];
        legs[side][2] + hanging(thighs[side] - knee + ankle + std::f64::consts::FRAC_PI_2)
    });
    Posture { time_s, head: None, arms, legs, toes, heels: Some(legs.map(|leg| leg[2])) }
}
