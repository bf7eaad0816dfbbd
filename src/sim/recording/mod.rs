//! Plays recorded movement through the simulator's body.
//!
//! Only the directions of the recorded bones are kept, so the body keeps its own proportions, and
//! its feet may slide a little.

mod body;
mod curves;

use nalgebra::Rotation3;

pub use self::curves::JointCurves;
use super::{Body, Limb, Point, Rotation, Skeleton, Vector, placed, turned};
use crate::assessment::{Event, EventKind};
use crate::pose::{Joint, Side};
use crate::statistics::upper_median;

/// Depth cameras, which give no heels, lose a foot in swing; it is held to what ankles do in walking.
const ANKLE_RANGE_DEG: [f64; 2] = [-35.0, 13.0];

/// Recorded joints at one moment, in metres, with z up. Pairs are left, then right.
#[derive(Clone, Debug)]
pub struct Posture {
    pub time_s: f64,
    pub head: Option<Point>,
    /// Shoulder, elbow and wrist.
    pub arms: [[Point; 3]; 2],
    /// Hip, knee and ankle.
    pub legs: [[Point; 3]; 2],
    pub toes: [Point; 2],
    /// Level with the toes when the foot is flat. Without them, a foot's usual pitch is taken as flat.
    pub heels: Option<[Point; 2]>,
}

/// One straight walk. It is played along x, through the origin, from time zero.
#[derive(Clone, Debug)]
pub struct Recording {
    body: Body,
    postures: Vec<Posture>,
    /// Of each foot's recorded axis when the foot is flat.
    flat_pitch: [f64; 2],
    lift_m: f64,
}

impl Posture {
    fn mid_hip(&self) -> Point {
        nalgebra::center(&self.legs[0][0], &self.legs[1][0])
    }

    fn foot_axis(&self, side: usize) -> Vector {
        self.toes[side] - self.heels.map_or(self.legs[side][2], |heels| heels[side])
    }

    fn points(&mut self) -> impl Iterator<Item = &mut Point> {
        let limbs = self.arms.iter_mut().chain(&mut self.legs).flatten();
        limbs.chain(&mut self.toes).chain(self.heels.iter_mut().flatten()).chain(&mut self.head)
    }
}

impl Recording {
    /// # Panics
    /// With fewer than two postures. Their times must rise.
    pub fn new(body: Body, mut postures: Vec<Posture>) -> Self {
        let [first, .., last] = &postures[..] else { panic!("a recording needs two postures") };
        let (start_s, travel) = (first.time_s, last.mid_hip() - first.mid_hip());
        let middle = first.mid_hip() + travel / 2.0;
        let to_x = turned(-travel.y.atan2(travel.x), 0.0, 0.0);
        let leg_m = |[hip, knee, ankle]: [Point; 3]| (knee - hip).norm() + (ankle - knee).norm();
        let scale = body.leg_m(0.0) / median(postures.iter().flat_map(|it| it.legs.map(leg_m)));
        for posture in &mut postures {
            posture.time_s -= start_s;
            posture.points().for_each(|point| *point = (to_x * (*point - middle) * scale).into());
        }
        let flat_pitch = [0, 1].map(|side| match postures[0].heels {
            Some(_) => 0.0,
            None => median(postures.iter().map(|posture| pitch(posture.foot_axis(side)))),
        });
        let mut recording = Self { body, postures, flat_pitch, lift_m: 0.0 };
        let soles_m = recording.postures.iter().map(|it| lowest_sole(&recording.fitted(it)).1.z);
        recording.lift_m = body.sole_m() - median(soles_m);
        recording
    }

    pub fn duration_s(&self) -> f64 {
        self.postures[self.postures.len() - 1].time_s
    }

    pub fn skeleton(&self, time_s: f64) -> Skeleton {
        let next = self.postures.partition_point(|posture| posture.time_s < time_s);
        let next = next.clamp(1, self.postures.len() - 1);
        let [mut from, mut to] = [next - 1, next].map(|index| self.postures[index].clone());
        let share = ((time_s - from.time_s) / (to.time_s - from.time_s)).clamp(0.0, 1.0);
        from.points().zip(to.points()).for_each(|(from, to)| *from = from.lerp(to, share));
        self.fitted(&from)
    }

    /// Rough initial contacts: a foot lands just after it is furthest ahead of the hips.
    pub fn contacts(&self) -> Vec<Event> {
        const LANDS_AFTER_S: f64 = 0.04;
        /// A foot that is less far ahead of its usual place only wobbles.
        const LEAST_REACH_M: f64 = 0.04;
        let mut contacts = Vec::new();
        for side in Side::BOTH {
            let ahead_m = |it: &Posture| it.legs[side as usize][2].x - it.mid_hip().x;
            let usual_m = median(self.postures.iter().map(ahead_m));
            for spell in
                self.postures.chunk_by(|a, b| (ahead_m(a) > usual_m) == (ahead_m(b) > usual_m))
            {
                let furthest = spell.iter().max_by(|a, b| ahead_m(a).total_cmp(&ahead_m(b)));
                let furthest = furthest.expect("a spell has a posture");
                let time_s = furthest.time_s + LANDS_AFTER_S;
                if ahead_m(furthest) > usual_m + LEAST_REACH_M
                    && furthest.time_s > 0.0
                    && time_s < self.duration_s()
                {
                    contacts.push(Event { kind: EventKind::InitialContact, side, time_s });
                }
            }
        }
        contacts.sort_by(|a, b| a.time_s.total_cmp(&b.time_s));
        contacts
    }

    fn fitted(&self, posture: &Posture) -> Skeleton {
        let (body, [left_arm, right_arm]) = (self.body, posture.arms);
        let neck = nalgebra::center(&left_arm[0], &right_arm[0]);
        let spine = (neck - posture.mid_hip()).normalize();
        let hips = posture.mid_hip() + Vector::z() * self.lift_m;
        let hip_line = posture.legs[0][0] - posture.legs[1][0];
        let pelvis = placed(hips, squared_up(hip_line, Vector::z()));
        let shoulder_line = left_arm[0] - right_arm[0];
        let chest = placed(hips + spine * body.trunk_m, squared_up(shoulder_line, spine));
        let upward = squared_up(shoulder_line, posture.head.map_or(spine, |head| head - neck));
        let head = placed(chest * Point::origin() + upward * body.ears().coords, upward);

        let limb = |root: Point, [a, b, c]: [Point; 3], bones: [f64; 2], across: Vector| {
            let middle = root + (b - a).normalize() * bones[0];
            let end = middle + (c - b).normalize() * bones[1];
            let along = (end - root).normalize();
            Limb { root, middle, end, hinge: along.cross(&across).cross(&along).normalize() }
        };
        let legs = Side::BOTH.map(|side| {
            let bones = [body.thigh_m, body.shank_m];
            limb(pelvis * body.hip(side), posture.legs[side as usize], bones, -hip_line)
        });
        let arms = Side::BOTH.map(|side| {
            let bones = [body.upper_arm_m, body.forearm_m];
            limb(chest * body.shoulder(side), posture.arms[side as usize], bones, -shoulder_line)
        });
        let feet = [0, 1].map(|side| {
            let axis = posture.foot_axis(side);
            // A foot that hangs past the vertical still points the way of the walk.
            let heading = axis.y.atan2(axis.x.hypot(axis.z));
            let mut toes_up = pitch(axis) - self.flat_pitch[side];
            if posture.heels.is_none() {
                let shank = legs[side].end - legs[side].middle;
                let [least, most] =
                    ANKLE_RANGE_DEG.map(|it| shank.x.atan2(-shank.z) + it.to_radians());
                toes_up = toes_up.clamp(least, most);
            }
            placed(legs[side].end, turned(heading, -toes_up, 0.0))
        });
        Skeleton { body, pelvis, chest, head, legs, feet, arms }
    }
}

/// Which heel or toe is lowest, and where it is.
fn lowest_sole(skeleton: &Skeleton) -> ((Joint, Side), Point) {
    let corners = Side::BOTH.into_iter().flat_map(|side| [(Joint::Heel, side), (Joint::Toe, side)]);
    let corners = corners.map(|(joint, side)| ((joint, side), skeleton.joint(joint, side)));
    corners.min_by(|a, b| a.1.z.total_cmp(&b.1.z)).expect("there are feet")
}

/// Toes up is positive.
fn pitch(axis: Vector) -> f64 {
    axis.z.atan2(axis.x)
}

/// The rotation whose y is `left`, and whose z is as near `up` as that allows.
fn squared_up(left: Vector, up: Vector) -> Rotation {
    let (forward, left) = (left.cross(&up).normalize(), left.normalize());
    Rotation3::from_basis_unchecked(&[forward, left, forward.cross(&left)]).into()
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    upper_median(&mut Vec::from_iter(values)).expect("a recording has postures")
}
