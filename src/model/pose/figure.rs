//! A drawn person whom the pose network recognises: a test card for engines.

use nalgebra::Vector2;

use super::{CROP_PX, PoseOutput};
use crate::pose::{Joint, Side};

const SKIN: [u8; 3] = [215, 160, 130];
const SHIRT: [u8; 3] = [170, 40, 40];
const TROUSERS: [u8; 3] = [40, 50, 110];
const SHOES: [u8; 3] = [20, 20, 20];

/// Two ends, a radius and a colour, from back to front.
const LIMBS: [([u8; 4], u8, [u8; 3]); 13] = [
    ([120, 135, 108, 180], 10, TROUSERS),
    ([108, 180, 102, 226], 8, TROUSERS),
    ([136, 135, 146, 180], 10, TROUSERS),
    ([146, 180, 156, 226], 8, TROUSERS),
    ([102, 228, 92, 234], 5, SHOES),
    ([156, 228, 166, 234], 5, SHOES),
    ([128, 76, 128, 122], 20, SHIRT),
    ([106, 70, 94, 102], 7, SHIRT),
    ([150, 70, 162, 102], 7, SHIRT),
    ([94, 102, 90, 136], 5, SKIN),
    ([162, 102, 168, 136], 5, SKIN),
    ([128, 34, 128, 36], 13, [50, 30, 20]),
    ([128, 40, 128, 46], 11, SKIN),
];

/// Where the left and the right joint are drawn.
const JOINTS: [(Joint, [[f32; 2]; 2]); 2] = [
    (Joint::Knee, [[146.0, 180.0], [108.0, 180.0]]),
    (Joint::Ankle, [[156.0, 226.0], [102.0, 226.0]]),
];
/// About a limb's radius.
const SLACK_PX: f32 = 8.0;
/// Around the 2,351 that the unquantised network sets.
const MASK_CELLS: std::ops::Range<u32> = 2_200..2_500;

pub fn is_found_in(output: &PoseOutput) -> bool {
    let is_near = |&(joint, drawn): &(Joint, [[f32; 2]; 2])| {
        Side::BOTH.into_iter().zip(drawn).all(|(side, [x, y])| {
            let found = output.landmarks[joint.index(side)];
            (found.x - x).hypot(found.y - y) < SLACK_PX
        })
    };
    let cells = output.mask.iter().map(|row| row.count_ones()).sum();
    output.presence > 0.9 && JOINTS.iter().all(is_near) && MASK_CELLS.contains(&cells)
}

pub fn crop() -> Vec<u8> {
    let colour = |index: usize| {
        let pixel = Vector2::new((index % CROP_PX) as f64, (index / CROP_PX) as f64);
        let covering = LIMBS.iter().rfind(|(ends, radius, _)| {
            let [x0, y0, x1, y1] = ends.map(f64::from);
            let (along, offset) = (Vector2::new(x1 - x0, y1 - y0), pixel - Vector2::new(x0, y0));
            let share = (offset.dot(&along) / along.norm_squared()).clamp(0.0, 1.0);
            (offset - along * share).norm_squared() < f64::from(*radius).powi(2) + 0.5
        });
        covering.map_or([200, 205, 210], |limb| limb.2)
    };
    (0..CROP_PX * CROP_PX).flat_map(colour).collect()
}
