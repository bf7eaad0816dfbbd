//! A script of actions, turned into a skeleton at any moment.
//!
//! The footprints come first. A foot on the floor only pivots about its heel or its toe, and the
//! legs reach from the pelvis to the feet, so no foot slides and no bone stretches.

mod legs;
mod plan;
mod upper_body;

use serde::Serialize;

pub(super) use self::upper_body::{FRAME_GRIP, SEAT_BEHIND_M};
use super::curve::Curve;
use super::gait::LegAims;
use super::{Gait, Person, Placement, Point, Skeleton, Vector, leftward, placed, turned};
use crate::pose::Side;

#[derive(Clone, Debug)]
pub enum Action {
    /// Straight ahead. If another walk follows, to the nearest step.
    Walk {
        distance_m: f64,
    },
    /// Changes the gait from the next step on.
    Adopt(Box<Gait>),
    /// On the spot, in small steps; positive to the left.
    Turn {
        degrees: f64,
    },
    /// Stays standing or seated.
    Wait {
        duration_s: f64,
    },
    /// Trembles at the knees with both feet stuck to the floor.
    Freeze {
        duration_s: f64,
    },
    /// Steps on the spot with the knees high.
    March {
        steps: usize,
    },
    Sit {
        duration_s: f64,
    },
    Rise {
        duration_s: f64,
    },
}

/// Where and when a script begins. Until then the person waits there.
#[derive(Clone, Copy, Debug, Default)]
pub struct Start {
    pub time_s: f64,
    /// Between the feet.
    pub floor_m: [f64; 2],
    /// Zero faces along x; positive is to the left.
    pub heading_deg: f64,
    pub seated: bool,
}

/// When one action of a script took place.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Phase {
    pub action: &'static str,
    pub start_s: f64,
    pub end_s: f64,
}

/// One foot's swing and landing.
#[derive(Clone, Copy, Debug)]
pub struct Footfall {
    pub side: Side,
    pub toe_off_s: f64,
    pub contact_s: f64,
    /// Where the heel is, or would be, with the foot flat.
    pub heel_m: [f64; 2],
    /// The direction of travel, in radians.
    pub heading: f64,
    /// Counts the script's walks; `None` for a step that turns, runs, marches or closes the feet.
    pub walk: Option<usize>,
    /// When the other foot landed, or a rest ended.
    start_s: f64,
    from_rest: bool,
    /// Along the line of travel.
    length_m: f64,
    gait: Gait,
    aims: LegAims,
    from: Print,
    to: Print,
}

/// A foot lying flat.
#[derive(Clone, Copy, Debug)]
struct Print {
    heel: Point,
    heading: f64,
}

/// Curves are over time; their angles are in degrees.
#[derive(Clone, Debug, Default)]
struct SideCurves {
    /// What the knee and ankle aim for.
    knee: Curve,
    ankle: Curve,
    /// Of the foot while it is down; toes up is positive.
    pitch: Curve,
    shoulder: Curve,
    elbow: Curve,
}

#[derive(Clone, Debug, Default)]
struct Curves {
    /// Of the pelvis, without its sway.
    position: [Curve; 3],
    /// In radians.
    heading: Curve,
    /// To the left, in metres.
    sway: Curve,
    pelvis_turn: Curve,
    pelvis_roll: Curve,
    trunk_lean: Curve,
    trunk_roll: Curve,
    sides: [SideCurves; 2],
}

#[derive(Clone, Debug)]
pub struct Motion {
    person: Person,
    first_prints: [Print; 2],
    footfalls: Vec<Footfall>,
    phases: Vec<Phase>,
    curves: Curves,
    /// On the floor under the seat.
    chair: Option<Placement>,
    end_s: f64,
}

impl Motion {
    /// `seed` sets the variation from step to step.
    pub fn new(person: Person, start: Start, script: &[Action], seed: u64) -> Self {
        let mut motion = plan::plan(person, start, script, seed);
        motion.fit_pelvis_advance();
        motion.fit_pelvis_height();
        motion.fit_heel_rises();
        motion
    }

    pub fn person(&self) -> &Person {
        &self.person
    }

    pub fn footfalls(&self) -> &[Footfall] {
        &self.footfalls
    }

    pub fn phases(&self) -> &[Phase] {
        &self.phases
    }

    /// From then on the person keeps still.
    pub fn end_s(&self) -> f64 {
        self.end_s
    }

    pub(super) fn chair(&self) -> Option<Placement> {
        self.chair
    }

    pub fn skeleton(&self, time_s: f64) -> Skeleton {
        let (pelvis, feet) = self.pelvis_and_feet(time_s);
        let legs = Side::BOTH.map(|side| self.leg(side, &pelvis, &feet[side as usize]));
        let feet = Side::BOTH.map(|side| {
            let roll = leftward(side) * self.person.gait.side(side).valgus_deg.to_radians();
            feet[side as usize] * turned(0.0, 0.0, roll)
        });
        let (chest, head) = self.chest_and_head(&pelvis, time_s);
        let arms = Side::BOTH.map(|side| self.arm(side, &chest, time_s));
        Skeleton { body: self.person.body, pelvis, chest, head, legs, feet, arms }
    }

    /// On the floor under the pelvis, facing the way of travel, without sway.
    pub(super) fn ground(&self, time_s: f64) -> Placement {
        let [x, y, _] = &self.curves.position;
        let heading = turned(self.curves.heading.at(time_s), 0.0, 0.0);
        placed(Point::new(x.at(time_s), y.at(time_s), 0.0), heading)
    }

    /// As planned, before the legs' reach is considered.
    fn pelvis(&self, time_s: f64) -> Placement {
        /// The pelvis takes this share of the trunk's lean, and the spine the rest.
        const LEAN_SHARE: f64 = 0.3;
        let curves = &self.curves;
        let angle = |curve: &Curve| curve.at(time_s).to_radians();
        let offset = Vector::new(0.0, curves.sway.at(time_s), curves.position[2].at(time_s));
        let lean = LEAN_SHARE * angle(&curves.trunk_lean);
        let turn = angle(&curves.pelvis_turn) + self.person.gait.pelvis_turn_deg.to_radians();
        let rotation = turned(turn, lean, angle(&curves.pelvis_roll));
        self.ground(time_s) * placed(offset.into(), rotation)
    }
}
