//! Lays out the footprints of a script, and the keys of the curves that move the body over them.

use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

use super::legs::FLAT_SUPPORT;
use super::{Action, Curves, Footfall, Motion, Phase, Print, SEAT_BEHIND_M, Start};
use crate::pose::Side;
use crate::sim::curve::mix;
use crate::sim::gait::{LegAims, vigour};
use crate::sim::{Gait, Person, Placement, Point, Random, Vector, leftward, placed, turned};

const STANDING_KNEE_DEG: f64 = 5.0;
/// From the last contact of a walk to standing still.
const SETTLE_S: f64 = 0.35;
const TURN_PER_STEP_DEG: f64 = 60.0;
/// The first steps after a rest or a turn, as shares of a full step.
const FIRST_STEPS: [f64; 2] = [0.7, 0.93];
const TREMBLE_HZ: f64 = 5.0;

pub fn plan(person: Person, start: Start, script: &[Action], seed: u64) -> Motion {
    let mut planner = Planner::new(person, start, seed);
    for (index, action) in script.iter().enumerate() {
        let next = script[index + 1..].iter().find(|next| !matches!(next, Action::Adopt(_)));
        planner.act(action, next);
    }
    planner.motion.end_s = planner.now_s;
    planner.motion
}

struct Planner {
    motion: Motion,
    random: Random,
    gait: Gait,
    now_s: f64,
    /// On the line of travel, beside the foot that landed last.
    centre: Point,
    heading: f64,
    prints: [Print; 2],
    next_side: Side,
    resting: bool,
    seated: bool,
    walks: usize,
    steps_in_walk: usize,
}

impl Planner {
    fn new(person: Person, start: Start, seed: u64) -> Self {
        let centre = Point::new(start.floor_m[0], start.floor_m[1], 0.0);
        let heading = start.heading_deg.to_radians();
        let prints = [Print { heel: centre, heading }; 2];
        let mut planner = Self {
            random: Random::seed_from_u64(seed),
            gait: person.gait,
            now_s: start.time_s,
            centre,
            heading,
            prints,
            next_side: Side::BOTH[seed as usize % 2],
            resting: true,
            seated: start.seated,
            walks: 0,
            steps_in_walk: 0,
            motion: Motion {
                person,
                first_prints: prints,
                footfalls: Vec::new(),
                phases: Vec::new(),
                curves: Curves::default(),
                chair: None,
                end_s: start.time_s,
            },
        };
        planner.prints = Side::BOTH.map(|side| planner.print(side, planner.standing_width_m()));
        planner.motion.first_prints = planner.prints;
        planner.key_rest();
        planner
    }

    fn act(&mut self, action: &Action, next: Option<&Action>) {
        let start_s = self.now_s;
        let name = match *action {
            Action::Adopt(ref gait) => return self.gait = **gait,
            Action::Walk { distance_m } => {
                self.walk(distance_m, matches!(next, Some(Action::Walk { .. })));
                "walk"
            }
            Action::Turn { degrees } => {
                self.turn(degrees);
                "turn"
            }
            Action::March { steps } => {
                let high = self.gait.with(&Side::BOTH, |side| side.clearance_m = 0.22);
                (0..steps).for_each(|_| self.step(high, 0.0, self.standing_width_m(), None));
                "march"
            }
            Action::Wait { duration_s } => {
                self.now_s += duration_s;
                self.key_rest();
                "wait"
            }
            Action::Freeze { duration_s } => {
                self.freeze(duration_s);
                "freeze"
            }
            Action::Sit { duration_s } => {
                self.change_posture(true, duration_s);
                "sit"
            }
            Action::Rise { duration_s } => {
                self.change_posture(false, duration_s);
                "rise"
            }
        };
        let steps_on =
            matches!(next, Some(Action::Walk { .. } | Action::Turn { .. } | Action::March { .. }));
        let stops = !self.resting && !steps_on;
        if stops {
            self.step(self.gait, 0.0, self.standing_width_m(), None);
        }
        self.motion.phases.push(Phase { action: name, start_s, end_s: self.now_s });
        if stops {
            self.now_s += SETTLE_S;
            self.resting = true;
            self.key_rest();
        }
    }

    fn walk(&mut self, distance_m: f64, goes_on: bool) {
        let mut left_m = distance_m;
        while left_m > 1e-6 {
            let ramp = FIRST_STEPS.get(self.steps_in_walk).unwrap_or(&1.0);
            let full_m = self.gait.step_length_m(self.next_side) * ramp * self.vary();
            // The last two steps share what is left, which slows the walker down.
            let length_m = match left_m / full_m {
                ..0.5 if goes_on => break,
                _ if goes_on => full_m,
                ..=1.0 => left_m,
                ..1.8 => left_m * 0.55,
                _ => full_m,
            };
            let walk = (!self.gait.running).then_some(self.walks);
            let width_m = self.gait.step_width_m + 0.5 * (self.vary() - 1.0);
            self.step(self.gait, length_m, width_m, walk);
            self.steps_in_walk += 1;
            left_m -= length_m;
        }
        if !goes_on {
            self.walks += 1;
            self.steps_in_walk = 0;
        }
    }

    fn turn(&mut self, degrees: f64) {
        let steps = (degrees.abs() / TURN_PER_STEP_DEG).ceil();
        for _ in 0..steps as usize {
            self.heading += degrees.to_radians() / steps;
            self.step(self.gait, 0.0, 1.3 * self.standing_width_m(), None);
        }
    }

    fn freeze(&mut self, duration_s: f64) {
        let (start_s, height_m) = (self.now_s, self.standing_height_m());
        let beats = (2.0 * TREMBLE_HZ * duration_s) as usize;
        for beat in 1..beats {
            let time_s = start_s + duration_s * beat as f64 / beats as f64;
            self.motion.curves.position[2].key(time_s, height_m - 0.008);
            self.motion.curves.pelvis_roll.key(time_s, leftward(Side::BOTH[beat % 2]) * 1.5);
        }
        self.now_s += duration_s;
        self.key_rest();
    }

    /// The trunk bows while the weight is between seat and feet.
    fn change_posture(&mut self, seated: bool, duration_s: f64) {
        let start_s = self.now_s;
        let at = |risen: f64| start_s + duration_s * if seated { 1.0 - risen } else { risen };
        let (seat_m, standing_m) = (self.seated_height_m(), self.standing_height_m());
        let behind = self.ground() * Point::new(-SEAT_BEHIND_M * self.scale(), 0.0, 0.0);
        for (risen, forward, up, lean_deg) in [(0.25, 0.06, 0.0, 30.0), (0.5, 0.5, 0.3, 40.0)] {
            self.key_position(at(risen), behind.lerp(&self.centre, forward));
            self.motion.curves.position[2].key(at(risen), mix(seat_m, standing_m, up));
            self.motion.curves.trunk_lean.key(at(risen), lean_deg);
        }
        self.now_s += duration_s;
        self.seated = seated;
        self.key_rest();
    }

    fn step(&mut self, gait: Gait, length_m: f64, width_m: f64, walk: Option<usize>) {
        let (side, body) = (self.next_side, self.motion.person.body);
        let gait = self.staggered(gait);
        let (step_s, stance) = (gait.step_time_s() * self.vary(), gait.stance(&body));
        let both_down_s = step_s * (2.0 * stance - 1.0);
        let swing_s = (step_s - both_down_s) * gait.share(side, |side| side.swing_time);
        let toe_off_s = self.now_s + if self.resting { 0.6 * step_s } else { both_down_s };

        let last_centre = self.centre;
        self.centre += self.ground() * Vector::x() * length_m;
        let to = self.print(side, width_m);
        let from = std::mem::replace(&mut self.prints[side as usize], to);
        // A foot that only catches up still has half a stride to swing through.
        let swung_m = (to.heel - from.heel).norm();
        let footfall = Footfall {
            side,
            toe_off_s,
            contact_s: toe_off_s + swing_s,
            heel_m: [to.heel.x, to.heel.y],
            heading: self.heading,
            walk,
            start_s: self.now_s,
            from_rest: self.resting,
            length_m,
            gait,
            aims: LegAims::new(&gait, side, vigour(&body, swung_m / 2.0)),
            from,
            to,
        };
        // The longer a foot is down, the further ahead of the pelvis it lands.
        let ahead_m = length_m * 0.81 * stance;
        self.key_position(footfall.contact_s, last_centre.lerp(&self.centre, 1.0 - 0.81 * stance));
        self.key_legs(&footfall, ahead_m);
        self.key_upper_body(&footfall, vigour(&body, length_m));
        self.motion.footfalls.push(footfall);
        (self.now_s, self.next_side, self.resting) = (footfall.contact_s, side.other(), false);
    }

    fn key_legs(&mut self, step: &Footfall, ahead_m: f64) {
        let (aims, gait, body) = (&step.aims, &step.gait, self.motion.person.body);
        let swing = |share| mix(step.toe_off_s, step.contact_s, share);
        let leg = &mut self.motion.curves.sides[step.side as usize];
        if !step.from_rest && !gait.running {
            leg.knee.key(step.start_s, aims.knee_pre_swing);
            leg.ankle.key(step.start_s, aims.ankle_pre_swing);
        }
        leg.knee.key(swing(0.0), aims.knee_toe_off);
        leg.knee.key(swing(if gait.running { 0.45 } else { 0.28 }), aims.knee_peak);
        leg.knee.key(swing(0.66), mix(aims.knee_contact, aims.knee_peak, 0.48));
        leg.knee.key(swing(0.93), aims.knee_contact - 1.0);
        leg.knee.key(swing(1.0), aims.knee_contact);
        leg.ankle.key(swing(0.0), aims.ankle_toe_off);
        leg.ankle.key(swing(0.1), aims.ankle_early_swing);
        leg.ankle.key(swing(0.56), aims.ankle_mid_swing);
        leg.ankle.key(swing(1.0), aims.ankle_contact);

        let shank_deg = (ahead_m / body.leg_m(0.0)).min(0.5).asin().to_degrees() * 0.85
            - aims.knee_contact / 2.0;
        let flat_deg = -gait.side(step.side).tiptoe_deg;
        // A heel that stays up in stance does not come down at contact either.
        let contact_deg = (shank_deg + aims.ankle_contact + gait.side(step.side).sole_landing_deg)
            .min(flat_deg + (25.0 + 2.0 * flat_deg).max(0.0));
        let loading_s = 0.2 * gait.step_time_s().min(1.0);
        // The foot is already rolling when it lands.
        leg.pitch.key(step.contact_s - loading_s, mix(flat_deg, contact_deg, 3.5));
        leg.pitch.key(step.contact_s, contact_deg);
        leg.pitch.key(step.contact_s + loading_s, flat_deg);
        if step.springs() {
            leg.pitch.key(step.toe_off_s - 2.0 * loading_s, flat_deg);
            leg.pitch.key(step.toe_off_s, flat_deg - 45.0);
        }

        let Some(last) = self.motion.footfalls.last().filter(|_| !step.from_rest) else { return };
        let support = &mut self.motion.curves.sides[last.side as usize];
        support.knee.key(step.time_at(FLAT_SUPPORT[0]), last.aims.knee_loaded);
        if !gait.running {
            support.knee.key(step.time_at(0.78), last.aims.knee_mid_stance);
            let pitch_deg = last.gait.side(last.side).mid_stance_pitch_deg();
            support.pitch.key(step.time_at(FLAT_SUPPORT[1]), pitch_deg);
        }
    }

    fn key_upper_body(&mut self, step: &Footfall, vigour: f64) {
        let (gait, left, scale) = (&step.gait, leftward(step.side), self.scale());
        let swing = |share| mix(step.toe_off_s.max(step.start_s), step.contact_s, share);
        let curves = &mut self.motion.curves;
        // Slow and wide steps carry the weight further over the standing foot.
        let sway_m = 0.2 * gait.step_width_m.max(0.05) + 0.02 * scale * (1.0 - vigour).max(0.0);
        curves.sway.key(swing(0.45), -left * sway_m);
        let bearing = gait.side(step.side.other());
        curves.trunk_roll.key(swing(0.35), left * (gait.trunk_sway_deg + bearing.list_deg));
        curves.trunk_lean.key(swing(0.3), gait.trunk_lean_deg + bearing.lurch_deg);
        let hike_deg = gait.side(step.side).hip_hike_deg;
        curves.pelvis_roll.key(swing(0.05), left * (0.4 * hike_deg - 3.0 * vigour));
        curves.pelvis_roll.key(swing(0.55), left * hike_deg);
        curves.pelvis_turn.key(step.contact_s, -left * 5.5 * vigour);
        let lurch_deg = (bearing.lurch_deg + gait.side(step.side).lurch_deg) / 3.0;
        curves.trunk_lean.key(step.contact_s, gait.trunk_lean_deg + lurch_deg);
        let reversal_s = step.time_at(1.0 + gait.arm_lag);
        for side in Side::BOTH {
            let (arm, aims) = (&mut curves.sides[side as usize], gait.side(side));
            let (shoulder, elbow) = if side == step.side { (-19.0, 0.0) } else { (11.0, 22.0) };
            arm.shoulder.key(reversal_s, aims.shoulder_deg + shoulder * vigour * aims.arm_swing);
            arm.elbow.key(reversal_s, aims.elbow_deg + elbow * vigour * aims.arm_swing);
        }
    }

    /// Keys every curve to standing or sitting still, now.
    fn key_rest(&mut self) {
        let (now_s, gait) = (self.now_s, self.gait);
        let (mut pelvis, mut height_m) = (self.centre, self.standing_height_m());
        if self.seated {
            pelvis = self.ground() * Point::new(-SEAT_BEHIND_M * self.scale(), 0.0, 0.0);
            height_m = self.seated_height_m();
            let under_seat = placed(pelvis, self.ground().rotation);
            self.motion.chair.get_or_insert(under_seat);
        }
        self.key_position(now_s, pelvis);
        let curves = &mut self.motion.curves;
        curves.position[2].key(now_s, height_m);
        curves.trunk_lean.key(now_s, gait.trunk_lean_deg);
        let Curves { sway, pelvis_turn, pelvis_roll, trunk_roll, .. } = curves;
        [sway, pelvis_turn, pelvis_roll, trunk_roll].into_iter().for_each(|it| it.key(now_s, 0.0));
        for (side, aims) in curves.sides.iter_mut().zip(gait.sides) {
            side.knee.key(now_s, STANDING_KNEE_DEG + aims.crouch_deg);
            side.ankle.key(now_s, 2.0 + aims.crouch_deg / 2.0 - aims.tiptoe_deg);
            side.pitch.key(now_s, -aims.tiptoe_deg);
            // Seated, the hands lie on the thighs.
            side.shoulder.key(now_s, if self.seated { 8.0 } else { aims.shoulder_deg });
            side.elbow.key(now_s, if self.seated { 52.0 } else { aims.elbow_deg });
        }
    }

    fn key_position(&mut self, time_s: f64, pelvis: Point) {
        let curves = &mut self.motion.curves;
        curves.position[0].key(time_s, pelvis.x);
        curves.position[1].key(time_s, pelvis.y);
        curves.heading.key(time_s, self.heading);
    }

    /// Beside the centre, which is a little ahead of the ankles.
    fn print(&self, side: Side, width_m: f64) -> Print {
        let (left, sole_m) = (leftward(side), self.motion.person.body.sole_m());
        let heel = self.ground() * Point::new(-0.07 * self.scale(), left * width_m / 2.0, sole_m);
        Print { heel, heading: self.heading + left * self.gait.side(side).toe_out_deg.to_radians() }
    }

    fn ground(&self) -> Placement {
        placed(self.centre, turned(self.heading, 0.0, 0.0))
    }

    fn standing_width_m(&self) -> f64 {
        self.gait.step_width_m.max(0.15 * self.scale())
    }

    fn standing_height_m(&self) -> f64 {
        let body = &self.motion.person.body;
        let height = |side: Side| {
            let aims = self.gait.side(side);
            let ankle = self.prints[side as usize].foot(body, -aims.tiptoe_deg).translation.z;
            ankle + body.leg_m(STANDING_KNEE_DEG + aims.crouch_deg)
        };
        height(Side::Left).min(height(Side::Right)) - 0.0005
    }

    fn seated_height_m(&self) -> f64 {
        self.motion.person.body.shank_m + 0.13 * self.scale()
    }

    fn scale(&self) -> f64 {
        self.motion.person.body.scale()
    }

    /// The gait as it is for one step.
    fn staggered(&mut self, mut gait: Gait) -> Gait {
        let stagger_deg = gait.stagger_deg;
        if stagger_deg > 0.0 {
            let mut jolt_deg = || stagger_deg * self.random.sample::<f64, _>(StandardNormal);
            gait.trunk_lean_deg += jolt_deg();
            gait.trunk_sway_deg += jolt_deg();
            for side in &mut gait.sides {
                side.knee_swing_deg += 1.5 * jolt_deg();
                side.shoulder_deg += 2.0 * jolt_deg();
                side.elbow_deg += 2.0 * jolt_deg();
            }
        }
        gait
    }

    /// A factor around 1.
    fn vary(&mut self) -> f64 {
        let deviation: f64 = self.random.sample(StandardNormal);
        1.0 + self.gait.variability * deviation.clamp(-2.5, 2.5)
    }
}
