//! A drawn person whom the pose network recognises.

use gaitd::model::pose::CROP_PX;
use nalgebra::Vector2;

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
