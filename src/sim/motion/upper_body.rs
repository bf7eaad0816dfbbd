//! Trunk, head and arms.

use super::Motion;
use crate::pose::Side;
use crate::sim::{Hands, Limb, Placement, Point, Vector, leftward, placed, turned};

/// How far a seated adult's hips are behind the place where they stand.
pub const SEAT_BEHIND_M: f64 = 0.34;
/// An adult's left hand on a walking frame, from the floor under the pelvis.
pub const FRAME_GRIP: [f64; 3] = [0.25, 0.26, 0.9];

impl Motion {
    pub(super) fn chest_and_head(&self, pelvis: &Placement, time_s: f64) -> (Placement, Placement) {
        let (curves, body) = (&self.curves, &self.person.body);
        let heading = curves.heading.at(time_s);
        let [lean, roll, turn] = [&curves.trunk_lean, &curves.trunk_roll, &curves.pelvis_turn]
            .map(|curve| curve.at(time_s).to_radians());
        let spine = turned(heading, lean, roll);
        let top = pelvis * Point::origin() + spine * Vector::z() * body.trunk_m;
        // The shoulders turn against the pelvis, and the eyes stay on the way ahead.
        let carried = 0.5 * self.person.gait.pelvis_turn_deg.to_radians();
        let chest = placed(top, spine * turned(carried - 0.8 * turn, 0.0, 0.0));
        let bow = self.person.gait.head_bow_deg.to_radians();
        let ears = chest * (turned(0.0, 0.7 * bow, 0.0) * body.ears());
        (chest, placed(ears, turned(heading, 0.5 * lean + bow, 0.3 * roll)))
    }

    pub(super) fn arm(&self, side: Side, chest: &Placement, time_s: f64) -> Limb {
        let (body, left) = (&self.person.body, leftward(side));
        let shoulder = chest * body.shoulder(side);
        let bones = [body.upper_arm_m, body.forearm_m];
        let sized = |[x, y, z]: [f64; 3]| Point::new(x, y * left, z) * body.scale();
        let reach = |wrist, [back, out, down]: [f64; 3]| {
            Limb::reaching(shoulder, wrist, bones, chest * Vector::new(-back, out * left, -down))
        };
        match self.person.hands {
            Hands::Folded => {
                let wrist = sized([0.15 * body.girth + 0.015 * left, -0.03, -0.11]);
                reach(chest * wrist, [-0.3, 0.5, 1.0])
            }
            Hands::Frame => reach(self.ground(time_s) * sized(FRAME_GRIP), [1.0, 0.3, 0.0]),
            Hands::Stick(hand) if hand == side => {
                let ahead = self.curves.sides[side as usize].shoulder.at(time_s) / 250.0;
                reach(self.ground(time_s) * sized([0.17 + ahead, 0.26, 0.9]), [1.0, 0.3, 0.0])
            }
            Hands::Free | Hands::Stick(_) => {
                let curves = &self.curves.sides[side as usize];
                // Arms hang by their weight, so they follow only part of the trunk's lean.
                let hang_deg = 0.7 * self.curves.trunk_lean.at(time_s);
                let raised = (curves.shoulder.at(time_s) + hang_deg).to_radians();
                let bent = raised + curves.elbow.at(time_s).max(3.0).to_radians();
                let aims = self.person.gait.side(side);
                let spread = aims.arm_out_deg.to_radians().tan();
                let along = |angle: f64, out: f64| {
                    Vector::new(angle.sin(), (out + spread) * left, -angle.cos()).normalize()
                };
                let inward = turned(-left * aims.forearm_in_deg.to_radians(), 0.0, 0.0);
                let (upper, fore) =
                    (chest * along(raised, 0.16), chest * (inward * along(bent, 0.05)));
                let middle = shoulder + upper * bones[0];
                let hinge = upper.cross(&fore).normalize();
                Limb { root: shoulder, middle, end: middle + fore * bones[1], hinge }
            }
        }
    }
}
