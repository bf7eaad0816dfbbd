//! What people sit on, lean on, ride in and leave about. Sizes are in metres, for an adult of 1.7 m.

use std::f64::consts::TAU;

use super::mesh::{Colour, Mesh};
use crate::pose::{Joint, Side};
use crate::sim::actor::TROLLEY_TOP_M;
use crate::sim::dice::Dice;
use crate::sim::motion::{FRAME_GRIP, SEAT_BEHIND_M};
use crate::sim::{
    Actor, Hands, Placement, Point, Skeleton, Vector, Vehicle, leftward, placed, turned,
};

const STEEL: Colour = [150, 154, 160];
const RUBBER: Colour = [40, 40, 44];
const WOOD: Colour = [132, 92, 56];
const TUBE_M: f64 = 0.014;

/// Something that stands on the floor.
#[derive(Clone, Copy, Debug)]
pub struct Clutter {
    place: Placement,
    kind: Kind,
    colour: Colour,
    half_sides_m: [f64; 3],
}

#[derive(Clone, Copy, Debug)]
enum Kind {
    Box,
    Ball,
    Chair,
    Frame,
    Trolley,
}

impl Clutter {
    pub(in crate::sim) fn random(dice: &mut Dice, [x, y]: [f64; 2]) -> Self {
        use Kind::*;
        Self {
            place: placed(Point::new(x, y, 0.0), turned(dice.around(0.0, 0.2), 0.0, 0.0)),
            kind: dice.weighted(&[
                (Box, 6.0),
                (Ball, 1.5),
                (Chair, 2.0),
                (Frame, 1.0),
                (Trolley, 0.5),
            ]),
            colour: dice.colour(),
            half_sides_m: [0.5, 0.25, 0.7].map(|most| dice.between(0.08, most)),
        }
    }

    pub(super) fn add_to(&self, mesh: &mut Mesh) {
        let Self { ref place, colour, half_sides_m: [x, y, z], .. } = *self;
        match self.kind {
            Kind::Box => mesh.block(place, [[-x, -y, 0.0], [x, y, 2.0 * z]], colour),
            Kind::Ball => {
                mesh.ball(&(place * Placement::translation(0.0, 0.0, y)), [y; 3], colour, 12)
            }
            Kind::Chair => chair(mesh, place, 0.42, colour),
            Kind::Frame => frame(mesh, place, 0.8),
            Kind::Trolley => trolley(mesh, place),
        }
    }
}

pub fn add(mesh: &mut Mesh, actor: &Actor, skeleton: &Skeleton, time_s: f64) {
    let scale = skeleton.body.scale();
    let seat_m = skeleton.body.shank_m + 0.04 * scale;
    match (actor.vehicle(time_s), actor.motion.chair()) {
        (Some((Vehicle::Wheelchair, ground)), _) => {
            let under_seat = ground * Placement::translation(-SEAT_BEHIND_M * scale, 0.0, 0.0);
            wheelchair(mesh, &under_seat, seat_m + 0.07);
        }
        (Some((Vehicle::Trolley, ground)), _) => trolley(mesh, &ground),
        (None, Some(under_seat)) => chair(mesh, &under_seat, seat_m, WOOD),
        (None, None) => {}
    }
    let ground = actor.motion.ground(time_s);
    match actor.motion.person().hands {
        Hands::Stick(side) => stick(mesh, skeleton, &ground, side),
        Hands::Frame => frame(mesh, &ground, scale),
        Hands::Free | Hands::Folded => {}
    }
}

/// Rods along a line on the left, and along its mirror image on the right.
fn rails(mesh: &mut Mesh, place: &Placement, line: &[[f64; 3]], radius_m: f64, colour: Colour) {
    for left in Side::BOTH.map(leftward) {
        for ends in line.array_windows::<2>() {
            let [from, to] = ends.map(|[x, y, z]| place * Point::new(x, y * left, z));
            mesh.rod(from, to, radius_m, colour);
        }
    }
}

/// A pair of wheels on the floor.
fn wheels(mesh: &mut Mesh, place: &Placement, [x, y]: [f64; 2], radius_m: f64) {
    const CORNERS: u32 = 16;
    let rim = (0..=CORNERS).map(|corner| {
        let (sin, cos) = (TAU * f64::from(corner) / f64::from(CORNERS)).sin_cos();
        [x + radius_m * cos, y, TUBE_M + radius_m * (1.0 + sin)]
    });
    rails(mesh, place, &rim.collect::<Vec<_>>(), TUBE_M, RUBBER);
}

fn chair(mesh: &mut Mesh, place: &Placement, seat_m: f64, colour: Colour) {
    mesh.block(place, [[-0.2, -0.22, seat_m - 0.04], [0.2, 0.22, seat_m]], colour);
    mesh.block(place, [[-0.22, -0.22, seat_m + 0.2], [-0.18, 0.22, seat_m + 0.42]], colour);
    rails(mesh, place, &[[-0.2, 0.2, 0.0], [-0.2, 0.2, seat_m + 0.3]], TUBE_M, STEEL);
    rails(mesh, place, &[[0.17, 0.2, 0.0], [0.17, 0.2, seat_m - 0.02]], TUBE_M, STEEL);
}

fn wheelchair(mesh: &mut Mesh, place: &Placement, seat_m: f64) {
    chair(mesh, place, seat_m, RUBBER);
    wheels(mesh, place, [-0.08, 0.29], 0.29);
    wheels(mesh, place, [0.24, 0.24], 0.06);
    let arm = [[-0.2, 0.25, seat_m + 0.2], [0.16, 0.25, seat_m + 0.2], [0.3, 0.2, 0.07]];
    rails(mesh, place, &arm, TUBE_M, STEEL);
    mesh.block(place, [[0.24, -0.2, 0.05], [0.5, 0.2, 0.07]], RUBBER);
}

fn trolley(mesh: &mut Mesh, place: &Placement) {
    let top = TROLLEY_TOP_M;
    mesh.block(place, [[-1.0, -0.33, top - 0.12], [1.0, 0.33, top]], [190, 210, 224]);
    for x in [-0.8, 0.8] {
        rails(mesh, place, &[[x, 0.28, 0.1], [x, 0.28, top - 0.1]], 0.02, STEEL);
        wheels(mesh, place, [x, 0.28], 0.06);
    }
    rails(mesh, place, &[[-0.8, 0.28, 0.25], [0.8, 0.28, 0.25]], 0.02, STEEL);
}

/// Its tip is planted and lifted with the opposite foot.
fn stick(mesh: &mut Mesh, skeleton: &Skeleton, ground: &Placement, hand: Side) {
    let [heel, toe] = [Joint::Heel, Joint::Toe].map(|joint| skeleton.joint(joint, hand.other()));
    let beside = ground * Vector::new(0.05, 0.38 * leftward(hand), 0.0) * skeleton.body.scale();
    let mut tip = toe + beside;
    tip.z = heel.z.min(toe.z) - skeleton.body.sole_m();
    mesh.rod(skeleton.joint(Joint::Wrist, hand), tip, 0.012, [70, 46, 30]);
}

fn frame(mesh: &mut Mesh, ground: &Placement, scale: f64) {
    let [x, y, z] = FRAME_GRIP.map(|at| at * scale);
    let (front, top) = (x + 0.32, z - 0.05);
    let side = [[x - 0.12, y, 0.05], [x - 0.04, y, top], [front - 0.08, y, top], [front, y, 0.05]];
    rails(mesh, ground, &side, TUBE_M, STEEL);
    let brace = [[x - 0.08, y, 0.45], [front - 0.04, y, 0.45], [front - 0.04, 0.0, 0.45]];
    rails(mesh, ground, &brace, TUBE_M, STEEL);
    rails(mesh, ground, &[[front - 0.08, y, top], [front - 0.08, 0.0, top]], TUBE_M, STEEL);
    wheels(mesh, ground, [front, y], 0.04);
    wheels(mesh, ground, [x - 0.12, y], 0.04);
}
