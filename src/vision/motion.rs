//! The motion gate: says where the picture is changing, so that an empty room costs no inference.

use std::collections::VecDeque;

use nalgebra::{Point2, Vector2};

use super::area::Area;
use super::grid::Grid;
use super::pan::Pan;
use crate::frame::Frame;
use crate::statistics::upper_median;

/// A frame is compared with one this much older, in which even a shuffle has moved a few centimetres.
const COMPARE_S: f64 = 0.13;
/// Where a frame also differs from one this much older, the body is now, and was not just before.
const OLDEST_S: f64 = 0.4;
/// A change of luma this large is no shadow's, and counts in full toward a patch's outline.
const STRONG_CHANGE: f32 = 30.0;
/// The share of a patch's change that may lie beyond each side of its outline.
const BEYOND_OUTLINE: f32 = 0.015;
/// A cell counts as moving for this long, which joins a body's parts into one patch.
const HOLD_S: f64 = 0.2;
/// The least change of luma that is motion, and the least multiple of the typical cell's change.
const MIN_CHANGE: f32 = 4.0;
const NOISE_FACTOR: f32 = 7.0;
/// Cells this close belong to one patch.
const REACH_CELLS: usize = 3;
const MIN_PATCH_CELLS: usize = 10;
const MIN_PATCH_STRENGTH: f32 = 1.0;
/// A frame that changed less than this share of what the last one did is a copy of it.
const REPEAT_SHARE: f32 = 0.04;
/// No copy lasts longer at ten frames a second or more; after it, the scene has simply come to rest.
const MAX_REPEAT_S: f64 = 0.11;

/// Motion in one place.
#[derive(Clone, Copy)]
pub struct Patch {
    /// Where the body is now: without its trail and its faint shadow.
    pub area: Area,
    /// In cells of strong change.
    pub strength: f32,
}

pub struct MotionGate {
    pan: Pan,
    /// Oldest first, each with the background's shift at the time.
    recent: VecDeque<(Grid, Vector2<f32>)>,
    last_change: f32,
    moved_s: Vec<f64>,
    /// The cells that have moved within [`HOLD_S`].
    moving: Vec<usize>,
}

impl MotionGate {
    pub fn new(first: &Frame) -> Self {
        let grid = Grid::of(first);
        Self {
            pan: Pan::new(&grid),
            last_change: 0.0,
            moved_s: vec![f64::MIN; grid.cells.len()],
            moving: Vec::new(),
            recent: VecDeque::from([(grid, Vector2::zeros())]),
        }
    }

    pub fn grid(&self) -> &Grid {
        &self.recent.back().expect("there is always a frame").0
    }

    pub fn scene_shift_px(&self) -> Vector2<f32> {
        self.pan.shift_cells() * self.grid().cell_px as f32
    }

    /// Takes in a frame; false if it only repeats the last, as frames of converted video do.
    pub fn update(&mut self, frame: &Frame, people: &[Area]) -> bool {
        let grid = Grid::of(frame);
        let changes =
            grid.cells.iter().zip(&self.grid().cells).map(|(new, old)| (new - old) as i32);
        let change = changes.map(|change| (change.abs() - 1).max(0).pow(2)).sum::<i32>() as f32;
        if change < REPEAT_SHARE * self.last_change
            && grid.time_s - self.grid().time_s < MAX_REPEAT_S
        {
            return false;
        }
        self.last_change = change;
        self.pan.follow(&grid, people);
        while self.recent.get(1).is_some_and(|(older, _)| grid.time_s - older.time_s >= OLDEST_S) {
            self.recent.pop_front();
        }
        self.mark_motion(&grid);
        self.recent.push_back((grid, self.pan.shift_cells()));
        true
    }

    /// Each cell's change over at least `age_s` if there are such frames, and the view's slide since.
    fn changes(&self, grid: &Grid, age_s: f64) -> (Vec<f32>, Vector2<f32>) {
        let old_enough = self.recent.iter().rfind(|(past, _)| grid.time_s - past.time_s >= age_s);
        let (past, past_shift) = old_enough.unwrap_or(&self.recent[0]);
        let slide = self.pan.shift_cells() - past_shift;
        let mut changes = past.slid(slide);
        changes.iter_mut().zip(&grid.cells).for_each(|(old, new)| *old = new - *old);
        (changes, slide)
    }

    fn mark_motion(&mut self, grid: &Grid) {
        let (changes, slide) = self.changes(grid, COMPARE_S);

        let mut sample: Vec<f32> =
            changes.iter().step_by(23).copied().filter(|change| !change.is_nan()).collect();
        let light_change = upper_median(&mut sample).unwrap_or(0.0);
        sample.iter_mut().for_each(|change| *change = (*change - light_change).abs());
        let threshold = MIN_CHANGE.max(NOISE_FACTOR * upper_median(&mut sample).unwrap_or(0.0));
        // A shaken camera also turns and blurs, which leaves traces along every edge.
        let edge_allowance = (2.0 * slide.norm()).min(1.0);

        let is_moving = |moved_s: f64| moved_s > grid.time_s - HOLD_S;
        self.moving.retain(|&cell| is_moving(self.moved_s[cell]));
        for (cell, change) in changes.iter().enumerate() {
            let excess = (change - light_change).abs() - threshold;
            if excess > 0.0 {
                let (x, y) = (cell % grid.width, cell / grid.width);
                if (1..grid.width - 1).contains(&x)
                    && (1..grid.height - 1).contains(&y)
                    && excess > edge_allowance * grid.slope(x, y).norm()
                    && !is_moving(std::mem::replace(&mut self.moved_s[cell], grid.time_s))
                {
                    self.moving.push(cell);
                }
            }
        }
        self.moving.sort();
    }

    fn centre_of(&self, cell: usize) -> Point2<f32> {
        let grid = self.grid();
        Point2::new(cell % grid.width, cell / grid.width)
            .map(|at| (at as f32 + 0.5) * grid.cell_px as f32)
    }

    pub fn is_moving_in(&self, area: &Area) -> bool {
        self.moving.iter().filter(|&&cell| area.contains(self.centre_of(cell))).nth(1).is_some()
    }

    /// The patches that nothing explains, strongest first.
    pub fn patches(&self, is_explained: impl Fn(Point2<f32>) -> bool) -> Vec<Patch> {
        let Grid { width, height, .. } = *self.grid();
        let seeds: Vec<usize> = self
            .moving
            .iter()
            .copied()
            .filter(|&cell| !is_explained(self.centre_of(cell)))
            .collect();
        if seeds.len() < MIN_PATCH_CELLS {
            return Vec::new();
        }
        let changes = [COMPARE_S, OLDEST_S].map(|age_s| self.changes(self.grid(), age_s).0);
        let mut unclaimed = vec![false; width * height];
        seeds.iter().for_each(|&cell| unclaimed[cell] = true);

        let near = |at: usize, side: usize| {
            at.saturating_sub(REACH_CELLS)..(at + REACH_CELLS + 1).min(side)
        };
        let mut patches = Vec::new();
        for seed in seeds {
            let mut cells = Vec::from_iter(std::mem::take(&mut unclaimed[seed]).then_some(seed));
            let mut next = 0;
            while let Some(&cell) = cells.get(next) {
                for y in near(cell / width, height) {
                    let row = near(cell % width, width).map(|x| y * width + x);
                    cells
                        .extend(row.filter(|&neighbour| std::mem::take(&mut unclaimed[neighbour])));
                }
                next += 1;
            }
            if cells.len() >= MIN_PATCH_CELLS {
                patches.extend(self.outline(&cells, &changes));
            }
        }
        patches.sort_by(|a, b| b.strength.total_cmp(&a.strength));
        patches
    }

    fn outline(&self, cells: &[usize], changes: &[Vec<f32>; 2]) -> Option<Patch> {
        let weight = |cell: usize| {
            let change = changes[0][cell].abs().min(changes[1][cell].abs());
            if change > MIN_CHANGE { (change / STRONG_CHANGE).min(1.0).powi(2) } else { 0.0 }
        };
        let weighed: Vec<_> =
            cells.iter().map(|&cell| (self.centre_of(cell), weight(cell))).collect();
        let strength: f32 = weighed.iter().map(|(_, weight)| weight).sum();
        let bounds = |axis: usize| {
            let mut places: Vec<_> =
                weighed.iter().map(|(centre, weight)| (centre[axis], *weight)).collect();
            places.sort_by(|a, b| a.0.total_cmp(&b.0));
            [BEYOND_OUTLINE, 1.0 - BEYOND_OUTLINE].map(|share| {
                let mut passed = 0.0;
                let is_past = |(_, weight): &&(f32, f32)| {
                    passed += weight;
                    passed >= share * strength
                };
                places.iter().find(is_past).map_or(0.0, |place| place.0)
            })
        };
        let ([left, right], [top, bottom]) = (bounds(0), bounds(1));
        let area = Area { min: [left, top].into(), max: [right, bottom].into() };
        (strength > MIN_PATCH_STRENGTH)
            .then(|| Patch { strength, area: area.grown(self.grid().cell_px as f32 / 2.0) })
    }
}
