//! Follows the background as a hand-held or panning camera slides it across the picture.

use nalgebra::{Matrix2, Point2, Vector2};

use super::area::Area;
use super::grid::Grid;

const BLOCK_CELLS: usize = 14;
/// The least squared slope of luma, per cell and in its weaker direction, that fixes a block's place.
const MIN_TEXTURE: f32 = 1.0;
/// Fewer could all lie on one passer-by.
const MIN_BLOCKS: usize = 8;
/// Less than this many cells is noise, so a fixed camera reads exactly zero.
const DEAD_BAND: f32 = 0.08;
/// The reference is renewed once the view has slid or aged enough to look different.
const RENEW_CELLS: f32 = 4.0;
const RENEW_S: f64 = 2.0;

pub struct Pan {
    reference: Grid,
    /// All in cells: the reference's shift from the start, the picture's from the reference, and
    /// the last frame's share of that.
    reference_shift: Vector2<f32>,
    since_reference: Vector2<f32>,
    last_move: Vector2<f32>,
}

impl Pan {
    pub fn new(first: &Grid) -> Self {
        let zero = Vector2::zeros();
        Self {
            reference: first.clone(),
            reference_shift: zero,
            since_reference: zero,
            last_move: zero,
        }
    }

    /// How far the background has slid since the start.
    pub fn shift_cells(&self) -> Vector2<f32> {
        self.reference_shift + self.since_reference
    }

    pub fn follow(&mut self, grid: &Grid, people: &[Area]) {
        let mut shift = self.since_reference + self.last_move;
        for _ in 0..4 {
            let Some(correction) = correction(&self.reference.slid(shift), grid, people) else {
                shift = self.since_reference;
                break;
            };
            shift += correction;
            if correction.norm() < DEAD_BAND {
                break;
            }
        }
        if shift.norm() < DEAD_BAND {
            shift = Vector2::zeros();
        }
        self.last_move = shift - self.since_reference;
        self.since_reference = shift;
        if shift.norm() > RENEW_CELLS || grid.time_s - self.reference.time_s > RENEW_S {
            self.reference_shift += std::mem::take(&mut self.since_reference);
            self.reference.clone_from(grid);
        }
    }
}

/// One Lucas-Kanade step in each block of background; the median ignores whatever moves by itself.
fn correction(expected: &[f32], grid: &Grid, people: &[Area]) -> Option<Vector2<f32>> {
    let starts = |side: usize| (1..side.saturating_sub(BLOCK_CELLS)).step_by(BLOCK_CELLS);
    let mut steps = Vec::new();
    for (left, top) in
        starts(grid.height).flat_map(|top| starts(grid.width).map(move |left| (left, top)))
    {
        let corner = |cells: usize| {
            Point2::new(left + cells, top + cells).map(|at| (at * grid.cell_px) as f32)
        };
        let block = Area { min: corner(0), max: corner(BLOCK_CELLS) };
        if people.iter().all(|person| block.share_in(person) == 0.0) {
            steps.extend(block_step(expected, grid, left, top));
        }
    }
    let middle = steps.len() / 2;
    (steps.len() >= MIN_BLOCKS).then(|| {
        Vector2::from_fn(|axis, _| {
            steps.select_nth_unstable_by(middle, |a, b| a[axis].total_cmp(&b[axis])).1[axis]
        })
    })
}

fn block_step(expected: &[f32], grid: &Grid, left: usize, top: usize) -> Option<Vector2<f32>> {
    let (mut texture, mut pull) = (Matrix2::zeros(), Vector2::zeros());
    let (mut slopes, mut changes, mut count) = (Vector2::zeros(), 0.0, 0.0);
    for y in (top..top + BLOCK_CELLS).step_by(2) {
        for x in left..left + BLOCK_CELLS {
            let (slope, change) = (grid.slope(x, y), expected[y * grid.width + x] - grid.at(x, y));
            texture += slope * slope.transpose();
            pull += slope * change;
            (slopes, changes, count) = (slopes + slope, changes + change, count + 1.0);
        }
    }
    // Taking out the means keeps a change of light from reading as a move.
    texture -= slopes * slopes.transpose() / count;
    pull -= slopes * changes / count;
    let is_textured = texture.determinant() > MIN_TEXTURE * count * texture.trace();
    texture
        .try_inverse()
        .filter(|_| is_textured && changes.is_finite())
        .map(|inverse| inverse * pull)
}
