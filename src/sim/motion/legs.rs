//! Puts the feet on their prints or in the air between them, and the pelvis at a height to suit.

use std::f64::consts::PI;

use nalgebra::Translation3;

use super::{Footfall, Motion, Print};
use crate::pose::Side;
use crate::sim::curve::{ease, hermite, mix};
use crate::sim::gait::vigour;
use crate::sim::{Body, Limb, Placement, Point, Vector, leftward, placed, turned};

/// A knee is never quite locked, which keeps the direction of its bend defined.
const STRAIGHTEST_DEG: f64 = 1.0;

impl Print {
    /// The foot pivoted about its heel (toes up, positive) or about its toe.
    pub(super) fn foot(&self, body: &Body, pitch_deg: f64) -> Placement {
        let pivot = if pitch_deg > 0.0 { body.heel() } else { body.toe() };
        let on_floor = self.heel + turned(self.heading, 0.0, 0.0) * (pivot - body.heel());
        let rotation = turned(self.heading, -pitch_deg.to_radians(), 0.0);
        placed(on_floor - rotation * pivot.coords, rotation)
    }
}

impl Footfall {
    /// The moment at that share of the step.
    pub(super) fn time_at(&self, share: f64) -> f64 {
        mix(self.start_s, self.contact_s, share)
    }

    /// Whether the foot leaves the floor in a running stride.
    pub(super) fn springs(&self) -> bool {
        self.gait.running && !self.from_rest
    }
}

/// The shares of a step between which the other foot lies flat and bears the weight alone.
pub(super) const FLAT_SUPPORT: [f64; 2] = [0.28, 0.55];

impl Motion {
    /// At each contact, moves the pelvis along the walk to where both legs suit one height.
    pub(super) fn fit_pelvis_advance(&mut self) {
        const FREE_HEEL_RISE_DEG: f64 = 15.0;
        let body = self.person.body;
        for [step, next] in self.footfalls.clone().array_windows() {
            if next.from_rest || next.springs() {
                continue;
            }
            let time_s = step.contact_s;
            let aims = next.gait.side(next.side);
            let tiptoe_deg = -aims.mid_stance_pitch_deg();
            let rise_deg = (FREE_HEEL_RISE_DEG * vigour(&body, step.length_m).powi(2)
                + aims.heel_rise_deg
                - tiptoe_deg / 3.0)
                .max(0.0);
            let leading = self.planted(step.side, step.to, time_s);
            let trailing = next.from.foot(&body, -tiptoe_deg - rise_deg);
            let ahead = turned(step.heading, 0.0, 0.0) * Vector::x() * step.length_m;
            let balanced = |shift: &Vector| {
                let pelvis = Translation3::from(*shift) * self.pelvis(time_s);
                self.slack_m(step.side, &pelvis, &leading, step.aims.knee_contact)
                    >= self.slack_m(next.side, &pelvis, &trailing, next.aims.knee_pre_swing)
            };
            let mut shifts = (-20..=30).map(|notch| ahead * 0.005 * f64::from(notch));
            let shift = shifts.find(balanced).unwrap_or(ahead * 0.15);
            for (curve, shift) in self.curves.position.iter_mut().zip([shift.x, shift.y]) {
                curve.key(time_s, curve.at(time_s) + shift);
            }
        }
    }

    /// At a contact and over a flat foot, the pelvis rides at the height that gives the knee its aim.
    pub(super) fn fit_pelvis_height(&mut self) {
        for index in 0..self.footfalls.len() {
            let step = self.footfalls[index];
            let support = match self.footfalls.get(index + 1).filter(|next| !next.from_rest) {
                Some(next) if next.springs() => {
                    [step.contact_s, next.time_at(2.0 * next.gait.stance(&self.person.body))]
                }
                Some(next) => FLAT_SUPPORT.map(|share| next.time_at(share)),
                None => [step.contact_s; 2],
            };
            for time_s in moments(support, 6).chain([support[0], step.contact_s]) {
                let knee_deg = self.curves.sides[step.side as usize].knee.at(time_s);
                let (pelvis, foot) =
                    (self.pelvis(time_s), self.planted(step.side, step.to, time_s));
                let slack_m = self.slack_m(step.side, &pelvis, &foot, knee_deg);
                self.curves.position[2].key(time_s, pelvis.translation.z + slack_m);
            }
        }
    }

    /// Before each toe-off the heel rises as far as brings knee and ankle closest to their aims.
    pub(super) fn fit_heel_rises(&mut self) {
        for index in 0..self.footfalls.len() {
            let step = self.footfalls[index];
            if step.springs() {
                continue;
            }
            let from_s = match self.footfalls[..index].last().filter(|_| !step.from_rest) {
                Some(last) => last.time_at(FLAT_SUPPORT[1]),
                None => step.start_s,
            };
            let mut pitch_deg = step.gait.side(step.side).mid_stance_pitch_deg();
            self.curves.sides[step.side as usize].pitch.key(from_s, pitch_deg);
            let both_down = [step.start_s, step.toe_off_s];
            for time_s in moments([from_s, step.start_s], 8).chain(moments(both_down, 4)) {
                // The ankle has no aim until the other foot lands.
                let ankle_weight = ease((time_s - step.start_s) / (step.toe_off_s - step.start_s));
                pitch_deg = self.best_pitch_deg(&step, time_s, pitch_deg, ankle_weight);
                self.curves.sides[step.side as usize].pitch.key(time_s, pitch_deg);
            }
            // The foot is still rolling when it leaves.
            let (pitch, moment_s) = (
                &mut self.curves.sides[step.side as usize].pitch,
                (step.toe_off_s - step.start_s) / 4.0,
            );
            pitch.key(
                step.toe_off_s + moment_s.min(0.03),
                mix(
                    pitch.at(step.toe_off_s - moment_s),
                    pitch_deg,
                    1.0 + moment_s.min(0.03) / moment_s,
                ),
            );
        }
    }

    fn best_pitch_deg(
        &self,
        step: &Footfall,
        time_s: f64,
        from_deg: f64,
        ankle_weight: f64,
    ) -> f64 {
        const STEEPEST_DEG: f64 = -75.0;
        const SEARCH_STEP_DEG: f64 = 0.1;
        let (aims, pelvis) = (&self.curves.sides[step.side as usize], self.pelvis(time_s));
        let (knee_deg, ankle_deg) = (aims.knee.at(time_s), aims.ankle.at(time_s));
        let cost = |pitch_deg| {
            let foot = step.from.foot(&self.person.body, pitch_deg);
            let leg = self.leg(step.side, &pelvis, &foot);
            let out_of_reach_mm = 1000.0 * (foot * Point::origin() - leg.end).norm();
            (leg.flexion_deg() - knee_deg - out_of_reach_mm).powi(2)
                + ankle_weight * (leg.dorsiflexion_deg(&foot) - ankle_deg).powi(2)
        };
        let mut pitch_deg = from_deg;
        while pitch_deg > STEEPEST_DEG && cost(pitch_deg - SEARCH_STEP_DEG) < cost(pitch_deg) {
            pitch_deg -= SEARCH_STEP_DEG;
        }
        pitch_deg
    }

    pub(super) fn pelvis_and_feet(&self, time_s: f64) -> (Placement, [Placement; 2]) {
        let mut pelvis = self.pelvis(time_s);
        let feet = Side::BOTH.map(|side| self.foot(side, time_s));
        for (side, foot) in Side::BOTH.into_iter().zip(&feet) {
            pelvis.translation.z += self.slack_m(side, &pelvis, foot, STRAIGHTEST_DEG).min(0.0);
        }
        (pelvis, feet)
    }

    pub(super) fn leg(&self, side: Side, pelvis: &Placement, foot: &Placement) -> Limb {
        let body = &self.person.body;
        // The knee points between where the pelvis and the foot do.
        let across = pelvis * Vector::y() + foot * Vector::y();
        let inward = -leftward(side) * self.person.gait.side(side).knee_in_deg.to_radians();
        let (hip, ankle) = (pelvis * body.hip(side), foot * Point::origin());
        let bulge = (ankle - hip).cross(&(turned(inward, 0.0, 0.0) * across));
        Limb::reaching(hip, ankle, [body.thigh_m, body.shank_m], bulge)
    }

    /// How far the pelvis must rise, or the foot sink, for the knee to have that angle.
    fn slack_m(&self, side: Side, pelvis: &Placement, foot: &Placement, knee_deg: f64) -> f64 {
        let body = &self.person.body;
        let leg = pelvis * body.hip(side) - foot * Point::origin();
        (body.leg_m(knee_deg).powi(2) - leg.xy().norm_squared()).max(0.0).sqrt() - leg.z
    }

    fn foot(&self, side: Side, time_s: f64) -> Placement {
        let lifted = self.footfalls.partition_point(|step| step.toe_off_s < time_s);
        match self.footfalls[..lifted].iter().rfind(|step| step.side == side) {
            Some(step) if time_s < step.contact_s => self.swinging(step, time_s),
            Some(step) => self.planted(side, step.to, time_s),
            None => self.planted(side, self.first_prints[side as usize], time_s),
        }
    }

    fn planted(&self, side: Side, print: Print, time_s: f64) -> Placement {
        print.foot(&self.person.body, self.curves.sides[side as usize].pitch.at(time_s))
    }

    /// The ankle glides from print to print. The knee's aim gives its height, and the ankle's aim
    /// the foot's pitch, unless the foot would then come too near the floor.
    fn swinging(&self, step: &Footfall, time_s: f64) -> Placement {
        let (side, body, aims) = (step.side, &self.person.body, step.gait.side(step.side));
        let (curves, pelvis) = (&self.curves.sides[side as usize], self.pelvis(time_s));
        let u = (time_s - step.toe_off_s) / (step.contact_s - step.toe_off_s);
        let arch = (PI * u).sin().powi(2);

        // What the stance on either side leaves of the aims fades out towards mid-swing.
        let [leaving, landing] = [(step.from, step.toe_off_s), (step.to, step.contact_s)]
            .map(|(print, time_s)| self.swing_end(step, print, time_s));
        let missed = |of: fn(&SwingEnd) -> f64| {
            of(&leaving) * ease(1.0 - u / 0.35) + of(&landing) * ease((u - 0.6) / 0.4)
        };
        let knee_deg = curves.knee.at(time_s) + missed(|end| end.knee_miss_deg);
        let ankle_deg = curves.ankle.at(time_s) + missed(|end| end.ankle_miss_deg);

        let glide = |axis: usize| {
            let [from, to] = [&leaving, &landing];
            hermite([from.ankle[axis], from.slope[axis], to.ankle[axis], to.slope[axis]], u)
        };
        let outward = pelvis * Vector::y() * leftward(side);
        // Even a normal foot bows out a little to pass the other.
        let bow_m = aims.circumduction_m + (0.12 * body.scale() - step.gait.step_width_m).max(0.0);
        let ahead = turned(step.heading, 0.0, 0.0) * Vector::x() * aims.swing_ahead_m;
        let ankle = Point::new(glide(0), glide(1), 0.0) + (outward * bow_m + ahead) * arch;
        let heading = mix(step.from.heading, step.to.heading, ease(u));
        let mut foot = placed(ankle, turned(heading, 0.0, 0.0));
        let aimed_m = ankle.z - self.slack_m(side, &pelvis, &foot, knee_deg.max(STRAIGHTEST_DEG))
            + missed(|end| end.height_miss_m);

        // Lifting the foot tilts the shank, so the foot is pitched and lifted again. Near the ends,
        // where a straight knee would make that run away, the ankle gives instead.
        foot.translation.z = aimed_m;
        let mut pitch = 0.0;
        for share in [1.0, arch, arch] {
            let leg = self.leg(side, &pelvis, &foot);
            pitch += share * (ankle_deg - leg.dorsiflexion_deg(&foot)).to_radians();
            foot.rotation = turned(heading, -pitch, 0.0);
            let lowest_m = (foot.rotation * body.heel()).z.min((foot.rotation * body.toe()).z);
            let least_m = body.sole_m() - lowest_m + aims.clearance_m * arch;
            let free_m = soft_max(aimed_m, least_m, 0.01 * arch);
            foot.translation.z = mix(free_m, least_m, aims.scuff * arch);
        }
        foot
    }

    fn swing_end(&self, step: &Footfall, print: Print, time_s: f64) -> SwingEnd {
        const MOMENT_S: f64 = 0.004;
        let (curves, pelvis) = (&self.curves.sides[step.side as usize], self.pelvis(time_s));
        let foot = self.planted(step.side, print, time_s);
        let leg = self.leg(step.side, &pelvis, &foot);
        let into_stance_s = if time_s < step.contact_s { -MOMENT_S } else { MOMENT_S };
        let nearby = self.planted(step.side, print, time_s + into_stance_s);
        let moved = nearby.translation.vector - foot.translation.vector;
        let knee_deg = leg.flexion_deg().max(STRAIGHTEST_DEG);
        SwingEnd {
            ankle: foot * Point::origin(),
            slope: moved / into_stance_s * (step.contact_s - step.toe_off_s),
            knee_miss_deg: knee_deg - curves.knee.at(time_s),
            ankle_miss_deg: leg.dorsiflexion_deg(&foot) - curves.ankle.at(time_s),
            height_miss_m: self.slack_m(step.side, &pelvis, &foot, knee_deg),
        }
    }
}

/// The leg at a toe-off or a contact.
struct SwingEnd {
    ankle: Point,
    /// The ankle's velocity, per whole swing.
    slope: Vector,
    knee_miss_deg: f64,
    ankle_miss_deg: f64,
    /// Zero unless the print is out of reach.
    height_miss_m: f64,
}

/// At least the larger of the two, with the corner rounded where they are within `width`.
fn soft_max(a: f64, b: f64, width: f64) -> f64 {
    let overlap = (width - (a - b).abs()).max(0.0);
    a.max(b) + overlap * overlap / (4.0 * width + f64::EPSILON)
}

/// Evenly spaced, after the first of two moments and up to the second.
fn moments([from_s, to_s]: [f64; 2], count: u32) -> impl Iterator<Item = f64> {
    (1..=count).map(move |index| mix(from_s, to_s, f64::from(index) / f64::from(count)))
}
