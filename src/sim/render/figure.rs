//! Flesh and clothes on a skeleton. Sizes are in metres, for a slim adult of 1.7 m.

use super::mesh::{Colour, Mesh, Ring};
use crate::pose::Side;
use crate::sim::curve::ease;
use crate::sim::{
    Garment, Limb, Look, Placement, Point, Rotation, Skeleton, Vector, leftward, placed,
};

const CLOTH_CREASES: f32 = 0.07;
const LIMB_SIDES: usize = 10;
const TRUNK_SIDES: usize = 16;

/// Place along the limb (1 is the middle joint, 2 the end), half-depth, half-width, and how far
/// the flesh lies ahead of the bone.
type LimbRow = [f64; 4];

const LEG: [LimbRow; 12] = [
    [-0.16, 0.05, 0.04, 0.0],
    [0.0, 0.088, 0.076, -0.004],
    [0.25, 0.085, 0.079, 0.004],
    [0.55, 0.072, 0.068, 0.006],
    [0.74, 0.061, 0.058, 0.004],
    [0.88, 0.054, 0.052, 0.002],
    [1.0, 0.053, 0.05, 0.002],
    [1.12, 0.05, 0.047, -0.003],
    [1.32, 0.056, 0.052, -0.012],
    [1.6, 0.042, 0.04, -0.007],
    [1.88, 0.031, 0.028, 0.0],
    [2.04, 0.035, 0.031, 0.0],
];
const ARM: [LimbRow; 12] = [
    [-0.11, 0.018, 0.012, 0.0],
    [-0.04, 0.043, 0.035, 0.0],
    [0.15, 0.053, 0.046, 0.0],
    [0.5, 0.046, 0.04, 0.0],
    [0.85, 0.037, 0.035, 0.0],
    [1.0, 0.036, 0.036, 0.0],
    [1.25, 0.04, 0.036, 0.0],
    [1.9, 0.026, 0.02, 0.0],
    [2.0, 0.026, 0.018, 0.0],
    [2.2, 0.042, 0.018, 0.0],
    [2.42, 0.04, 0.016, 0.0],
    [2.66, 0.02, 0.009, 0.0],
];
/// Place from the hips (0) to the shoulders (1), half-depth, half-width, and offset ahead.
const TRUNK: [[f64; 4]; 11] = [
    [-0.19, 0.05, 0.06, -0.01],
    [-0.08, 0.105, 0.155, -0.018],
    [0.06, 0.112, 0.163, -0.014],
    [0.13, 0.108, 0.158, -0.008],
    [0.135, 0.116, 0.166, -0.006],
    [0.38, 0.1, 0.143, 0.006],
    [0.6, 0.112, 0.152, 0.01],
    [0.78, 0.118, 0.163, 0.008],
    [0.96, 0.092, 0.182, -0.004],
    [1.06, 0.066, 0.165, -0.006],
    [1.16, 0.048, 0.056, -0.008],
];
const WAISTBAND: f64 = 0.132;
/// Height above the ears, half-depth, half-width, and offset ahead.
const HEAD: [[f64; 4]; 9] = [
    [-0.105, 0.018, 0.02, 0.064],
    [-0.088, 0.048, 0.044, 0.044],
    [-0.055, 0.076, 0.061, 0.02],
    [-0.015, 0.09, 0.07, 0.006],
    [0.02, 0.091, 0.073, 0.0],
    [0.045, 0.096, 0.074, 0.0],
    [0.078, 0.085, 0.066, -0.002],
    [0.102, 0.058, 0.046, -0.004],
    [0.113, 0.022, 0.018, -0.005],
];
/// Place ahead of the ankle, half-width, and height above the sole.
const SHOE: [[f64; 3]; 8] = [
    [-0.07, 0.016, 0.05],
    [-0.055, 0.033, 0.078],
    [-0.01, 0.039, 0.085],
    [0.035, 0.041, 0.088],
    [0.08, 0.046, 0.062],
    [0.125, 0.046, 0.047],
    [0.16, 0.035, 0.039],
    [0.178, 0.016, 0.03],
];

pub fn add(mesh: &mut Mesh, skeleton: &Skeleton, look: &Look) {
    trunk(mesh, skeleton, look);
    head(mesh, skeleton, look);
    let trousers_to = match look.garment {
        Garment::Trousers | Garment::LongCoat => 1.88,
        Garment::Shorts => 0.74,
        Garment::Gown => 0.0,
    };
    let sleeves_to = if look.long_sleeves || look.garment == Garment::LongCoat { 1.9 } else { 0.5 };
    let size = skeleton.body.scale() * skeleton.body.girth;
    for side in [0, 1] {
        let leg =
            limb(&skeleton.legs[side], &LEG, size, look.skin, (look.trousers, trousers_to, 0.046));
        mesh.tube(&leg, LIMB_SIDES);
        if look.kneecaps && trousers_to < 1.0 {
            kneecap(mesh, &skeleton.legs[side], size, look.skin);
        }
        let arm = limb(&skeleton.arms[side], &ARM, size, look.skin, (look.top, sleeves_to, 0.03));
        mesh.tube(&arm, LIMB_SIDES);
        shoe(mesh, &skeleton.feet[side], skeleton.body.scale(), look.shoes);
    }
    match look.garment {
        Garment::Gown => skirt(mesh, skeleton, look.top, 1.5),
        Garment::LongCoat => skirt(mesh, skeleton, look.top, 1.15),
        Garment::Trousers | Garment::Shorts => {}
    }
}

/// The cloth has a colour, ends at one of the rows, and hangs no tighter than a radius.
fn limb(
    limb: &Limb,
    rows: &[LimbRow],
    size: f64,
    skin: Colour,
    cloth: (Colour, f64, f64),
) -> Vec<Ring> {
    let (cloth_colour, hem, loosest_m) = cloth;
    let (upper, lower) =
        ((limb.middle - limb.root).normalize(), (limb.end - limb.middle).normalize());
    let mut rings = Vec::with_capacity(rows.len() + 1);
    for &[at, depth, width, ahead] in rows {
        let forward = upper.lerp(&lower, ease((at - 0.8) / 0.4)).normalize().cross(&limb.hinge);
        let centre = along(limb, at) + forward * ahead * size;
        let axes = |depth: f64, width: f64| [forward * depth * size, limb.hinge * width * size];
        if at <= hem {
            let [depth, width] = [depth, width].map(|radius| (radius + 0.004).max(loosest_m));
            let axes = axes(depth, width);
            rings.push(Ring { centre, axes, colour: cloth_colour, creases: CLOTH_CREASES });
        }
        if at >= hem {
            rings.push(Ring { centre, axes: axes(depth, width), colour: skin, creases: 0.01 });
        }
    }
    rings
}

fn kneecap(mesh: &mut Mesh, leg: &Limb, size: f64, skin: Colour) {
    let down = (leg.end - leg.root).normalize();
    let forward = down.cross(&leg.hinge);
    let place =
        placed(leg.middle + forward * 0.046 * size, Rotation::face_towards(&forward, &down));
    let radii = [0.027, 0.031, 0.019].map(|radius| radius * size);
    mesh.ball(&place, radii, skin.map(|channel| channel - channel / 6), 8);
}

fn along(limb: &Limb, at: f64) -> Point {
    if at < 1.0 { limb.root.lerp(&limb.middle, at) } else { limb.middle.lerp(&limb.end, at - 1.0) }
}

fn trunk(mesh: &mut Mesh, skeleton: &Skeleton, look: &Look) {
    let (body, top) = (&skeleton.body, skeleton.chest * Point::origin());
    let covered = matches!(look.garment, Garment::Gown | Garment::LongCoat);
    let rings = TRUNK.map(|[at, depth, width, ahead]| {
        let rotation = skeleton.pelvis.rotation.nlerp(&skeleton.chest.rotation, ease(at / 0.7));
        let forward = rotation * Vector::x() * body.scale() * body.girth;
        let left = rotation * Vector::y() * body.scale() * body.girth.sqrt();
        Ring {
            centre: skeleton.mid_hip().lerp(&top, at) + forward * ahead,
            axes: [forward * depth, left * width],
            colour: if at < WAISTBAND && !covered { look.trousers } else { look.top },
            creases: CLOTH_CREASES,
        }
    });
    mesh.tube(&rings, TRUNK_SIDES);
}

/// Hangs from the waist and wraps both legs down to `hem`, a place along them.
fn skirt(mesh: &mut Mesh, skeleton: &Skeleton, colour: Colour, hem: f64) {
    let size = skeleton.body.scale() * skeleton.body.girth;
    let [forward, left] = [Vector::x(), Vector::y()].map(|axis| skeleton.pelvis * axis);
    let rings = [-0.35, 0.0, 0.35, 0.7, 1.0, hem].map(|at| {
        let [a, b] = skeleton.legs.map(|leg| along(&leg, at));
        let (apart, slack) = ((a - b) / 2.0, if at < 0.0 { 0.4 } else { 1.0 });
        let spread = apart.dot(&forward);
        let axes = [
            forward * (spread.abs() + 0.135 * size * slack)
                + (apart - forward * spread) * (spread / (0.1 * size)).clamp(-1.0, 1.0) * 0.7,
            left * (apart.dot(&left).abs() + 0.11 * size * slack),
        ];
        Ring { centre: nalgebra::center(&a, &b), axes, colour, creases: 1.5 * CLOTH_CREASES }
    });
    mesh.tube(&rings, TRUNK_SIDES);
}

fn head(mesh: &mut Mesh, skeleton: &Skeleton, look: &Look) {
    let scale = skeleton.body.head_scale;
    let ring = |[up, depth, width, ahead]: [f64; 4]| Ring {
        centre: skeleton.on_head([ahead, 0.0, up]),
        axes: [Vector::x() * depth, Vector::y() * width].map(|axis| skeleton.head * axis * scale),
        colour: look.skin,
        creases: 0.0,
    };
    mesh.tube(&HEAD.map(ring), TRUNK_SIDES);
    let nape = ring([-0.03, 0.05, 0.048, -0.012]);
    let collar = Ring { centre: skeleton.chest * Point::new(0.0, 0.0, 0.03 * scale), ..nape };
    mesh.tube(&[collar, nape], LIMB_SIDES);

    let mut ball = |at: [f64; 3], radii: [f64; 3], colour, sides| {
        let place = placed(skeleton.on_head(at), skeleton.head.rotation);
        mesh.ball(&place, radii.map(|radius| radius * scale), colour, sides);
    };
    let tinted =
        |by: [f32; 3]| [0, 1, 2].map(|index| (f32::from(look.skin[index]) * by[index]) as u8);
    ball([-0.012, 0.0, 0.058], [0.103, 0.081, 0.066], look.hair, 14);
    if look.long_hair {
        ball([-0.045, 0.0, -0.02], [0.075, 0.086, 0.125], look.hair, 12);
    } else {
        ball([-0.042, 0.0, 0.014], [0.066, 0.07, 0.074], look.hair, 12);
    }
    ball([0.096, 0.0, -0.004], [0.02, 0.014, 0.026], tinted([1.0, 0.95, 0.93]), 6);
    ball([0.087, 0.0, -0.052], [0.013, 0.026, 0.008], tinted([0.78, 0.52, 0.54]), 6);
    for left in Side::BOTH.map(leftward) {
        ball([0.0, 0.074 * left, 0.0], [0.016, 0.009, 0.029], tinted([0.94, 0.86, 0.84]), 6);
        ball([0.076, 0.032 * left, 0.018], [0.011, 0.017, 0.008], [225, 220, 215], 6);
        ball([0.082, 0.032 * left, 0.018], [0.008, 0.008, 0.008], [36, 28, 26], 6);
        ball([0.079, 0.034 * left, 0.036], [0.012, 0.022, 0.005], look.hair, 6);
    }
}

fn shoe(mesh: &mut Mesh, foot: &Placement, scale: f64, colour: Colour) {
    const SOLE_BELOW_ANKLE_M: f64 = 0.08;
    const SOLE_M: f64 = 0.02;
    let ring = |ahead: f64, width: f64, height: f64, colour| Ring {
        centre: foot * (Point::new(ahead, 0.0, height / 2.0 - SOLE_BELOW_ANKLE_M) * scale),
        axes: [Vector::y() * width, Vector::z() * height / 2.0].map(|axis| foot * axis * scale),
        colour,
        creases: 0.0,
    };
    mesh.tube(&SHOE.map(|[ahead, width, height]| ring(ahead, width, height, colour)), 8);
    mesh.tube(
        &SHOE.map(|[ahead, width, _]| ring(ahead, width + 0.003, SOLE_M, [215, 212, 205])),
        8,
    );
}
