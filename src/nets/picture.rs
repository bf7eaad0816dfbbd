//! Shrinks masks to the small grey squares that networks read.

use std::ops::Range;

use nalgebra::{Point2, Vector2};

use crate::pose::Silhouette;

/// A grid of cells, each of which is the person or not.
pub trait Mask {
    fn size(&self) -> [usize; 2];
    /// How many of those cells in a row are the person. Both lie inside the grid.
    fn count(&self, row: usize, columns: Range<usize>) -> u32;
}

impl Mask for Silhouette {
    fn size(&self) -> [usize; 2] {
        [Self::SIDE; 2]
    }

    fn count(&self, row: usize, columns: Range<usize>) -> u32 {
        (self.rows[row] & Self::bits(columns)).count_ones()
    }
}

/// A square on a mask, in its cells. It may reach beyond the edges.
#[derive(Clone, Copy)]
pub struct Square {
    pub centre: Point2<f32>,
    pub side: f32,
}

impl Square {
    /// The smallest that holds the whole person; `None` if nobody is there.
    pub fn around(mask: &impl Mask) -> Option<Self> {
        let [width, height] = mask.size();
        let extent = |cells: usize, is_used: &dyn Fn(usize) -> bool| {
            let first = (0..cells).position(is_used)?;
            Some(first as f32..(0..cells).rposition(is_used)? as f32 + 1.0)
        };
        let rows = extent(height, &|y| mask.count(y, 0..width) > 0)?;
        let columns = extent(width, &|x| (0..height).any(|y| mask.count(y, x..x + 1) > 0))?;
        let (low, high) =
            (Vector2::new(columns.start, rows.start), Vector2::new(columns.end, rows.end));
        Some(Self { centre: ((low + high) / 2.0).into(), side: (high - low).max() })
    }

    /// Adds `side_px` rows to `picture`. A pixel says how much of it is the person, up to 255.
    pub fn shrink(self, mask: &impl Mask, side_px: usize, mirrored: bool, picture: &mut Vec<u8>) {
        // For each pixel along an axis: its cells in the grid, and how many it would have without edges.
        let spans = |axis: usize| -> Vec<(Range<usize>, u32)> {
            let edge = |at: usize| {
                (self.centre[axis] + self.side * (at as f32 / side_px as f32 - 0.5)).round()
            };
            let inside = |cell: f32| (cell as usize).min(mask.size()[axis]);
            let span = |at| {
                let (from, to) = (edge(at), edge(at + 1).max(edge(at) + 1.0));
                (inside(from)..inside(to), (to - from).max(1.0) as u32)
            };
            (0..side_px).map(span).collect()
        };
        let mut across = spans(0);
        if mirrored {
            across.reverse();
        }
        for (rows, height) in spans(1) {
            picture.extend(across.iter().map(|(columns, width)| {
                let cells: u32 = rows.clone().map(|row| mask.count(row, columns.clone())).sum();
                (255 * cells / width.saturating_mul(height)) as u8
            }));
        }
    }
}
