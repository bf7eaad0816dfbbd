//! Fills lit triangles at four samples a pixel, and lays the result over a frame.

use std::ops::Range;

use nalgebra::Vector4;

use super::mesh::{Mesh, Vertex};
use crate::frame::{Frame, yuv_from_rgb};
use crate::sim::Vector;
use crate::sim::camera::Shot;

/// The side of a square of samples that is kept or skipped as one. Four make a chroma pixel.
const TILE: usize = 16;

pub struct Canvas {
    /// In samples.
    size: [usize; 2],
    /// Nearness above Y, U and V, so that the nearer of two samples is the larger. Zero is empty.
    samples: Vec<u64>,
    touched_tiles: Vec<bool>,
}

/// A vertex on the canvas, with its nearness, Y, U and V.
#[derive(Clone, Copy)]
struct Corner {
    at: [f32; 2],
    values: Vector4<f32>,
}

impl Canvas {
    pub fn new(image_size: [usize; 2]) -> Self {
        let size = image_size.map(|side| 2 * side);
        let tiles = size[0].div_ceil(TILE) * size[1].div_ceil(TILE);
        Self { size, samples: vec![0; size[0] * size[1]], touched_tiles: vec![false; tiles] }
    }

    pub fn draw(&mut self, mesh: &Mesh, shot: &Shot) {
        // From above and from the camera's left, so that whatever faces the camera is lit.
        let light = shot.to_view.inverse_transform_vector(&Vector::new(-0.35, -0.65, -0.68));
        let corner = |vertex: &Vertex| {
            let (pixel, distance_m) = shot.project(vertex.at)?;
            let [y, u, v] = yuv_from_rgb(lit(vertex, &light)).map(f32::from);
            let values = Vector4::new(1.0 / distance_m as f32, y, u, v);
            Some(Corner { at: (2.0 * pixel).cast().into(), values })
        };
        let corners: Vec<_> = mesh.vertices.iter().map(corner).collect();
        for triangle in &mesh.triangles {
            if let [Some(a), Some(b), Some(c)] = triangle.map(|index| corners[index]) {
                self.fill(a, b, c);
            }
        }
    }

    fn fill(&mut self, a: Corner, b: Corner, c: Corner) {
        let [[bx, by], [cx, cy]] = [b, c].map(|to| [to.at[0] - a.at[0], to.at[1] - a.at[1]]);
        let area = bx * cy - by * cx;
        // With y down, a face that is turned to the camera has a negative area.
        if area > -1e-3 {
            return;
        }
        let (to_b, to_c) = (b.values - a.values, c.values - a.values);
        let (per_x, per_y) = ((to_b * cy - to_c * by) / area, (to_c * bx - to_b * cx) / area);
        let tiles_across = self.size[0].div_ceil(TILE);
        scan([a.at, b.at, c.at], self.size, |y, span| {
            let tiles = &mut self.touched_tiles[y / TILE * tiles_across..];
            (span.start / TILE..=(span.end - 1) / TILE).for_each(|tile| tiles[tile] = true);
            let mut values = a.values
                + per_x * (span.start as f32 + 0.5 - a.at[0])
                + per_y * (y as f32 + 0.5 - a.at[1]);
            for sample in &mut self.samples[y * self.size[0]..][span] {
                let colour =
                    u32::from_le_bytes([values.y as u8, values.z as u8, values.w as u8, 0]);
                *sample = (*sample).max(u64::from(values.x.to_bits()) << 32 | u64::from(colour));
                values += per_x;
            }
        });
    }

    /// Leaves the canvas empty.
    pub fn move_onto(&mut self, frame: &mut Frame) {
        let [width, height] = self.size;
        for tile in 0..self.touched_tiles.len() {
            if !std::mem::take(&mut self.touched_tiles[tile]) {
                continue;
            }
            let (left, top) =
                (tile % width.div_ceil(TILE) * TILE, tile / width.div_ceil(TILE) * TILE);
            for y in (top..height.min(top + TILE)).step_by(4) {
                for x in (left..width.min(left + TILE)).step_by(4) {
                    self.move_chroma_pixel(frame, x, y);
                }
            }
        }
    }

    fn move_chroma_pixel(&mut self, frame: &mut Frame, x: usize, y: usize) {
        let width = self.size[0];
        let block: [[u64; 4]; 4] = std::array::from_fn(|row| {
            let samples = self.samples[(y + row) * width + x..].first_chunk_mut();
            std::mem::take(samples.expect("a picture's sides are even"))
        });
        if block == [[0; 4]; 4] {
            return;
        }
        let channel = |sample: u64, index: usize, behind: u8| {
            u32::from(if sample == 0 { behind } else { sample.to_le_bytes()[index] })
        };
        let [luma, u, v] = frame.planes_mut();
        for (row, column) in [(0, 0), (0, 2), (2, 0), (2, 2)] {
            let pixel = &mut luma[(y + row) / 2 * (width / 2) + (x + column) / 2];
            let samples =
                [(0, 0), (0, 1), (1, 0), (1, 1)].map(|at| block[row + at.0][column + at.1]);
            *pixel = ((samples.map(|it| channel(it, 0, *pixel)).iter().sum::<u32>() + 2) / 4) as u8;
        }
        for (index, plane) in [(1, u), (2, v)] {
            let pixel = &mut plane[y / 4 * (width / 4) + x / 4];
            let sum: u32 = block.as_flattened().iter().map(|&it| channel(it, index, *pixel)).sum();
            *pixel = ((sum + 8) / 16) as u8;
        }
    }
}

fn lit(vertex: &Vertex, light: &Vector) -> [u8; 3] {
    let facing = vertex.normal.dot(light) / (vertex.normal.norm() + f64::MIN_POSITIVE);
    let brightness = vertex.tone * (0.42 + 0.7 * (0.5 + 0.5 * facing as f32).powi(2));
    vertex.colour.map(|channel| (f32::from(channel) * brightness) as u8)
}

/// Gives each row's run of cells whose middles lie in the triangle, on a grid of that size.
pub fn scan(
    mut corners: [[f32; 2]; 3],
    size: [usize; 2],
    mut row: impl FnMut(usize, Range<usize>),
) {
    for (a, b) in [(0, 1), (1, 2), (0, 1)] {
        if corners[a][1] > corners[b][1] {
            corners.swap(a, b);
        }
    }
    let [top, middle, bottom] = corners;
    let cell = |at: f32, axis: usize| ((at + 0.5) as u32 as usize).min(size[axis]);
    let edge = |from: [f32; 2], to: [f32; 2]| {
        let slope = (to[0] - from[0]) / (to[1] - from[1]);
        move |y: usize| cell(from[0] + (y as f32 + 0.5 - from[1]) * slope, 0)
    };
    let long = edge(top, bottom);
    for (from, to) in [(top, middle), (middle, bottom)] {
        let short = edge(from, to);
        for y in cell(from[1], 1)..cell(to[1], 1) {
            let (a, b) = (long(y), short(y));
            if a != b {
                row(y, a.min(b)..a.max(b));
            }
        }
    }
}
