//! A small grey copy of the frame, on which motion is found.

use nalgebra::Vector2;

use crate::frame::Frame;
use crate::model::vectorised;

/// Enough that someone a twelfth of the picture tall covers several cells.
const CELLS_ALONG: usize = 160;
/// Averaging at least four pixels tames the noise of tiny pictures.
const MIN_CELL_PX: usize = 2;
/// More rows of a large cell would cost time and show nothing new.
const ROWS_READ: usize = 4;

#[derive(Clone, Default)]
pub struct Grid {
    pub width: usize,
    pub height: usize,
    pub cell_px: usize,
    pub time_s: f64,
    /// Mean luma, row by row.
    pub cells: Vec<f32>,
}

impl Grid {
    pub fn of(frame: &Frame) -> Self {
        let cell_px = frame.width().max(frame.height()).div_ceil(CELLS_ALONG).max(MIN_CELL_PX);
        let (width, height) = (frame.width() / cell_px, frame.height() / cell_px);
        let rows_read = cell_px.min(ROWS_READ);
        let mut cells = vec![0.0; width * height];
        let (mut sums, mut spare) = (vec![0; width * cell_px], vec![0; width * cell_px]);
        for (y, means) in cells.chunks_exact_mut(width.max(1)).enumerate() {
            let rows = (0..rows_read).map(|read| {
                let row = y * cell_px + (2 * read + 1) * cell_px / (2 * rows_read);
                &frame.luma()[row * frame.width()..]
            });
            vectorised(
                #[inline(always)]
                || average(rows, &mut sums, &mut spare, means),
            );
        }
        Self { width, height, cell_px, time_s: frame.time_s, cells }
    }

    pub fn at(&self, x: usize, y: usize) -> f32 {
        self.cells[y * self.width + x]
    }

    /// The change of luma across and down, per cell. Not for cells on the border.
    pub fn slope(&self, x: usize, y: usize) -> Vector2<f32> {
        Vector2::new(self.at(x + 1, y) - self.at(x - 1, y), self.at(x, y + 1) - self.at(x, y - 1))
            / 2.0
    }

    /// The picture moved by a number of cells, with NaN where nothing moved in.
    pub fn slid(&self, by: Vector2<f32>) -> Vec<f32> {
        if by == Vector2::zeros() {
            return self.cells.clone();
        }
        let whole = by.map(|cells| (-cells).floor());
        let (part, dx, dy) = (-by - whole, whole.x as isize, whole.y as isize);
        let mut cells = vec![f32::NAN; self.cells.len()];
        let inside = |side: usize, offset: isize| {
            (-offset).max(0)..(side as isize - 1 - offset).min(side as isize)
        };
        let columns = inside(self.width, dx);
        for y in inside(self.height, dy).filter(|_| !columns.is_empty()) {
            let from = ((y + dy) * self.width as isize + columns.start + dx) as usize;
            let (upper, lower) = (&self.cells[from..], &self.cells[from + self.width..]);
            let (upper, lower) = (upper.iter().zip(&upper[1..]), lower.iter().zip(&lower[1..]));
            let row =
                &mut cells[y as usize * self.width..][columns.start as usize..columns.end as usize];
            for ((cell, upper), lower) in row.iter_mut().zip(upper).zip(lower) {
                let across = |(left, right): (&f32, &f32)| left + part.x * (right - left);
                *cell = across(upper) + part.y * (across(lower) - across(upper));
            }
        }
        cells
    }
}

/// `sums` and `spare` are as long as the cells of `means` are wide together.
#[inline(always)]
fn average<'a>(
    rows: impl ExactSizeIterator<Item = &'a [u8]>,
    mut sums: &'a mut [u16],
    mut spare: &'a mut [u16],
    means: &mut [f32],
) {
    let mut across = sums.len() / means.len();
    let pixels = (rows.len() * across) as f32;
    sums.fill(0);
    for row in rows {
        for (sum, &luma) in sums.iter_mut().zip(row) {
            *sum += u16::from(luma);
        }
    }
    // Neighbours can be added a whole vector at a time, unlike a cell of any width.
    while across.is_multiple_of(2) {
        across /= 2;
        for (sum, &pair) in spare[..across * means.len()].iter_mut().zip(sums.as_chunks().0) {
            let pair: u32 = bytemuck::cast::<[u16; 2], _>(pair);
            *sum = pair as u16 + (pair >> 16) as u16;
        }
        (sums, spare) = (spare, sums);
    }
    for (total, cell) in spare[..means.len()].iter_mut().zip(sums.chunks_exact(across)) {
        *total = cell.iter().sum();
    }
    for (mean, &total) in means.iter_mut().zip(&*spare) {
        *mean = f32::from(total) / pixels;
    }
}
