//! Spoils perfect silhouettes: baggy outlines, bags, shadows and lost limbs.

use nalgebra::{Point2, Vector2};

use super::Aspect;
use crate::pose::{Joint, Pose, Side, Silhouette};
use crate::sim::dice::Dice;

/// An ellipse that moves with a joint. Lengths are shares of the body's size.
struct Patch {
    anchor: (Joint, Side),
    offset: Vector2<f32>,
    radii: Vector2<f32>,
    adds: bool,
    /// The share of frames that have it.
    presence: f64,
}

pub fn spoil(poses: &mut [Pose], roughness: f64, dice: &mut Dice) {
    let patches: Vec<Patch> =
        (0..dice.between(0.0, 4.0 * roughness) as usize).map(|_| patch(dice)).collect();
    let growth = dice.around(0.5, roughness);
    // Growing and shrinking again fills the gaps between limbs, as a blurred picture does.
    let closing = dice.between(0.0, 3.0) as i32;
    for pose in poses.iter_mut().filter(|pose| pose.silhouette.rows.iter().any(|&row| row != 0)) {
        let size_px = Aspect::of(pose).size_px;
        for patch in patches.iter().filter(|patch| dice.chance(patch.presence)) {
            let centre = pose.joint(patch.anchor.0, patch.anchor.1).pixel + patch.offset * size_px;
            paint(&mut pose.silhouette, centre, patch.radii * size_px, patch.adds);
        }
        let growth = dice.around(growth, 0.3).round() as i32;
        grow(&mut pose.silhouette, closing + growth.max(0));
        grow(&mut pose.silhouette, growth.min(0) - closing);
    }
}

fn patch(dice: &mut Dice) -> Patch {
    let (joint, [across, down], adds, presence) = dice.weighted(&[
        ((Joint::Shoulder, [0.12, 0.16], true, 1.0), 2.0),
        ((Joint::Hip, [0.12, 0.16], true, 1.0), 2.0),
        ((Joint::Wrist, [0.09, 0.11], true, 0.9), 1.0),
        ((Joint::Heel, [0.12, 0.04], true, 0.5), 1.5),
        ((Joint::Ankle, [0.1, 0.12], false, 0.3), 2.0),
        ((Joint::Wrist, [0.07, 0.08], false, 0.5), 1.0),
    ]);
    Patch {
        anchor: (joint, dice.side()),
        offset: Vector2::new(dice.around(0.0, 0.5 * across), dice.between(0.0, down)).cast(),
        radii: Vector2::new(across * dice.factor(0.3), down * dice.factor(0.3)).cast(),
        adds,
        presence,
    }
}

fn paint(silhouette: &mut Silhouette, centre: Point2<f32>, radii_px: Vector2<f32>, adds: bool) {
    let (centre, radii) =
        ((centre - silhouette.origin) / silhouette.cell_px, radii_px / silhouette.cell_px);
    for (y, row) in silhouette.rows.iter_mut().enumerate() {
        let half = radii.x * (1.0 - ((y as f32 - centre.y) / radii.y).powi(2)).max(0.0).sqrt();
        let [from, to] = [-half, half].map(|x| ((centre.x + x) as usize).min(Silhouette::SIDE));
        *row = if adds {
            *row | Silhouette::bits(from..to)
        } else {
            *row & !Silhouette::bits(from..to)
        };
    }
}

/// By that many cells all round; shrinks if it is negative.
fn grow(silhouette: &mut Silhouette, cells: i32) {
    for _ in 0..cells.abs() {
        let old = *silhouette.rows;
        for (y, row) in silhouette.rows.iter_mut().enumerate() {
            let [above, below] =
                [y.wrapping_sub(1), y + 1].map(|y| old.get(y).copied().unwrap_or(0));
            for neighbour in [above, below, old[y] << 1, old[y] >> 1] {
                *row = if cells > 0 { *row | neighbour } else { *row & neighbour };
            }
        }
    }
}
