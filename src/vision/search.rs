//! Decides where to look for someone new, within a budget of looks.
//!
//! Curtains, screens and trees move all day, and shadows follow people, so a place that held nobody
//! is tried less and less often. Faint patches have a small budget of their own: in real clips they
//! are most of all patches, and fewer than one in a hundred is a person.

use nalgebra::Vector2;

use super::area::Area;
use super::motion::Patch;

/// A budget earns a look in this time, and saves up for `MAX_SAVED_S`.
const LOOK_S: f64 = 1.0 / 12.0;
const FAINT_LOOK_S: f64 = 0.25;
/// A walker brings shadows and reflections.
const FAINT_LOOK_NEAR_PEOPLE_S: f64 = 0.5;
const MAX_SAVED_S: f64 = 2.0;
/// A patch's strength.
const FAINT_BELOW: f32 = 30.0;
/// The wait after each miss is longer by `WAIT_GROWTH`.
const FIRST_WAIT_S: f64 = 0.03;
const WAIT_GROWTH: f64 = 1.4;
const LONGEST_WAIT_S: f64 = 0.7;
const FORGET_S: f64 = 1.5;
/// Crops to try on a patch, in turn: the side and the centre's offset, in the patch's height.
/// A patch is mostly a whole body, but may be only its legs or its top, or a crowd.
const FRAMINGS: [(f32, [f32; 2]); 8] = [
    (1.45, [0.0, 0.0]),
    (2.3, [0.0, -0.3]),
    (1.45, [0.0, 0.0]),
    (2.4, [0.0, 0.4]),
    (1.45, [0.0, 0.0]),
    (0.9, [0.0, -0.15]),
    (1.8, [0.0, 0.0]),
    (3.6, [0.0, 0.0]),
];
/// A patch that has moved by this share of its height is no curtain, and gets a fresh start.
const TRAVELLED: f32 = 0.25;

struct Miss {
    patch: Area,
    /// Where the patch was at the first miss.
    first_patch: Area,
    count: usize,
    time_s: f64,
}

#[derive(Default)]
pub struct Search {
    misses: Vec<Miss>,
    /// The budgets for plain and for faint patches, as the times at which they will be full again.
    full_again_s: [Option<f64>; 2],
}

impl Search {
    /// The next crop worth a look. Its patch counts as a miss until it stops being unexplained.
    /// `known` are the places of the people who are followed.
    pub fn next_crop(&mut self, patches: &[Patch], known: &[Area], time_s: f64) -> Option<Area> {
        self.misses.retain(|miss| time_s - miss.time_s < FORGET_S);
        let full_again_s = self.full_again_s.map(|it| it.unwrap_or(time_s).max(time_s));
        let may_be_shadow = |patch: &Area| {
            let is_beside = |body: &Area| patch.share_in(&body.grown(0.15 * body.size().y)) > 0.0;
            known.iter().any(|body| is_beside(body) && patch.size().y < 0.6 * body.size().y)
        };
        let history = |patch: &Area| {
            let is_same = |miss: &Miss| {
                let has_travelled = (patch.centre() - miss.first_patch.centre()).norm()
                    > TRAVELLED * patch.size().y.max(miss.first_patch.size().y);
                let (old, new) = (around(&miss.patch), around(patch));
                if may_be_shadow(patch) {
                    may_be_shadow(&miss.patch) || old.share_in(&new) > 0.0
                } else {
                    old.share_in(&new).min(new.share_in(&old)) > 0.3 && !has_travelled
                }
            };
            self.misses.iter().position(is_same)
        };
        let is_due = |miss: &Miss| {
            let wait_s = FIRST_WAIT_S * WAIT_GROWTH.powi(miss.count as i32 - 1);
            time_s - miss.time_s >= wait_s.min(LONGEST_WAIT_S)
        };
        let (patch, budget) = patches.iter().find_map(|&Patch { area, strength }| {
            let budget = usize::from(strength < FAINT_BELOW || may_be_shadow(&area));
            (full_again_s[budget] - time_s < MAX_SAVED_S
                && history(&area).is_none_or(|index| is_due(&self.misses[index])))
            .then_some((area, budget))
        })?;

        let earlier = history(&patch).map(|index| self.misses.swap_remove(index));
        let (count, first_patch) = earlier.map_or((0, patch), |it| (it.count, it.first_patch));
        self.misses.push(Miss { patch, first_patch, count: count + 1, time_s });
        let faint_s = if known.is_empty() { FAINT_LOOK_S } else { FAINT_LOOK_NEAR_PEOPLE_S };
        self.full_again_s[budget] = Some(full_again_s[budget] + [LOOK_S, faint_s][budget]);
        let (side, offset) = FRAMINGS[count % FRAMINGS.len()];
        let size_px = around(&patch).size().y;
        Some(Area::square(patch.centre() + Vector2::from(offset) * size_px, side * size_px))
    }
}

/// A square as tall as the patch, or somewhat more if the patch is flat, as of feet alone.
fn around(patch: &Area) -> Area {
    Area::square(patch.centre(), patch.size().y.max(0.7 * patch.size().x))
}
