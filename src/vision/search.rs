//! Decides where to look for someone new, within a budget of looks.
//!
//! Curtains, screens and trees move all day, so a place that held nobody is tried less and less often.

use nalgebra::Vector2;

use super::area::Area;

const LOOKS_PER_S: f64 = 12.0;
const MAX_SAVED_LOOKS: f64 = 24.0;
const FIRST_WAIT_S: f64 = 0.02;
const LONGEST_WAIT_S: f64 = 0.6;
const FORGET_S: f64 = 1.5;
/// Crops to try on a patch, in turn: the side and the centre's offset, in the patch's longer side.
/// A patch may be a whole body, only its legs or its top, or a crowd.
const FRAMINGS: [(f32, [f32; 2]); 8] = [
    (1.4, [0.0, 0.0]),
    (2.4, [0.0, -0.3]),
    (1.4, [0.0, 0.0]),
    (2.6, [0.0, 0.5]),
    (0.7, [-0.3, 0.0]),
    (0.7, [0.3, 0.0]),
    (0.7, [0.0, 0.0]),
    (4.0, [0.0, 0.0]),
];

struct Miss {
    patch: Area,
    count: usize,
    time_s: f64,
}

#[derive(Default)]
pub struct Search {
    misses: Vec<Miss>,
    /// The budget, kept as the time at which it will be full again.
    full_again_s: Option<f64>,
}

impl Search {
    /// The next crop worth a look. Its patch counts as a miss until it stops being unexplained.
    pub fn next_crop(&mut self, patches: &[Area], time_s: f64) -> Option<Area> {
        self.misses.retain(|miss| time_s - miss.time_s < FORGET_S);
        let full_again_s = self.full_again_s.unwrap_or(time_s).max(time_s);
        if (full_again_s - time_s) * LOOKS_PER_S >= MAX_SAVED_LOOKS {
            return None;
        }
        let is_same_place = |a: &Area, b: &Area| a.share_in(b).min(b.share_in(a)) > 0.4;
        let history =
            |patch: &Area| self.misses.iter().position(|miss| is_same_place(&miss.patch, patch));
        let is_due = |miss: &Miss| {
            time_s - miss.time_s >= (FIRST_WAIT_S * miss.count as f64).min(LONGEST_WAIT_S)
        };
        let patch = *patches
            .iter()
            .find(|patch| history(patch).is_none_or(|index| is_due(&self.misses[index])))?;

        let count = history(&patch).map_or(0, |index| self.misses.swap_remove(index).count);
        self.misses.push(Miss { patch, count: count + 1, time_s });
        self.full_again_s = Some(full_again_s + 1.0 / LOOKS_PER_S);
        let (side, offset) = FRAMINGS[count % FRAMINGS.len()];
        let size_px = patch.size().max();
        Some(Area::square(patch.centre() + Vector2::from(offset) * size_px, side * size_px))
    }
}
