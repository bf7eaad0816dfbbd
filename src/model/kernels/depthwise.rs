//! A depthwise convolution with ReLU6, fused with the int8 expansion before it and the
//! quantisation after it.
//!
//! The expanded tensor is the network's largest and never exists whole: two planes at a time, a
//! few rows of it pass through a ring in the first-level cache. They stay there as unscaled sums,
//! so the filter works in floats, with every scale folded into its weights.

use anyhow::{Result, ensure};

use super::dense::Matrix;
use super::layout::{ALIGNMENT, Aligned, TILE};
use super::simd::{prefetch, prefetch_beyond};
use super::{Call, Isa, Kernel, Layout, Operator, Ports, Simd, Storage};
use crate::model::graph::{Int8, LevelMap, OCTET, RELU_CAP, Shape, Window};

pub struct Block<'a> {
    /// A pointwise convolution with ReLU6, and its bias. With it, the input is its levels.
    pub expansion: Option<(&'a Int8, &'a [f32])>,
    /// What the filter reads and what it gives.
    pub shapes: [Shape; 2],
    pub window: Window,
    pub weights: &'a [f32],
    pub bias: &'a [f32],
    /// With it, the output is levels.
    pub levels: Option<&'a LevelMap>,
}

impl Block<'_> {
    /// An overrun would spoil the zeros that pad the ring's rows.
    pub fn can_expand(shape: Shape) -> bool {
        shape.width.is_multiple_of(TILE)
    }

    pub fn pack(self, isa: Isa) -> Result<Operator> {
        let Self { expansion, shapes: [from, to], window, weights, bias, levels } = self;
        ensure!(matches!((window.side, window.stride), (3 | 5, 1 | 2)), "unsupported filter");
        ensure!(from.channels == to.channels && (expansion.is_none() || Self::can_expand(from)));
        ensure!(levels.is_none_or(LevelMap::clamps_as_relu6));
        let (lanes, taps) = (isa.lanes, window.taps());
        let scale = |channel: usize| expansion.map_or(1.0, |(int8, _)| int8.scales[channel]);
        let gain = |channel: usize| levels.map_or(1.0, |map| map.gain[channel]);
        let source = isa.layout(from, Storage::Halves);
        let mut packed = Aligned::zeroed(source.planes() * taps * lanes);
        for (at, weight) in weights.iter().enumerate() {
            let (tap, channel) = (at / to.channels, at % to.channels);
            packed[(channel / lanes * taps + tap) * lanes + channel % lanes] =
                weight * scale(channel) * gain(channel);
        }
        let reach = (to.width.next_multiple_of(TILE) - 1) * window.stride + window.side;
        let kernel = Depthwise {
            matrix: expansion
                .map(|(int8, bias)| Matrix::pack(isa, from, int8, bias))
                .transpose()?,
            caps: Aligned::from_fn(to.channels, |channel| RELU_CAP / scale(channel)),
            source,
            window,
            ring_row: reach.max(window.pad + from.width) * lanes,
            weights: packed,
            bias: Aligned::from_fn(to.channels, |channel| bias[channel] * gain(channel)),
            output: isa
                .layout(to, if levels.is_some() { Storage::Levels } else { Storage::Halves }),
        };
        let input = kernel.matrix.as_ref().map_or(source, |matrix| matrix.input);
        let mut ports = Ports::new([input], kernel.output);
        ports.scratch_floats = kernel.ring_floats();
        ports.work.int8 = expansion.map_or(0, |(int8, _)| from.pixels() * int8.weights.len());
        ports.work.float = to.values() * taps;
        Ok(Operator::new(isa, ports, kernel))
    }
}

struct Depthwise {
    matrix: Option<Matrix>,
    /// ReLU6's upper end in the units of the expansion's sums.
    caps: Aligned<f32>,
    source: Layout,
    window: Window,
    /// Floats in one row of one plane of the ring, padding included.
    ring_row: usize,
    /// By plane, then tap.
    weights: Aligned<f32>,
    bias: Aligned<f32>,
    output: Layout,
}

impl Kernel for Depthwise {
    #[inline(always)]
    unsafe fn run<S: Simd>(&self, call: Call) {
        call.scratch.write_bytes(0, self.ring_floats());
        match (self.window.side, self.window.stride) {
            (3, 1) => self.all_planes::<S, 3, 1>(call),
            (3, _) => self.all_planes::<S, 3, 2>(call),
            (_, 1) => self.all_planes::<S, 5, 1>(call),
            _ => self.all_planes::<S, 5, 2>(call),
        }
    }
}

impl Depthwise {
    #[inline(always)]
    fn ring_floats(&self) -> usize {
        2 * self.window.side * self.ring_row
    }

    #[inline(always)]
    unsafe fn all_planes<S: Simd, const SIDE: usize, const STRIDE: usize>(&self, call: Call) {
        let (planes, pad) = (self.output.planes(), self.window.pad);
        // Threads share rows too, as some layers have few planes; unless a row overruns the next.
        let Shape { height, width, .. } = self.output.shape;
        let unit = if width.is_multiple_of(TILE) { 1 } else { height };
        let share = call.share_of(planes.div_ceil(2) * height / unit);
        let (start, stop) = (share.start * unit, share.end * unit);
        for pair in start / height..stop.div_ceil(height) {
            let (plane, count) = (2 * pair, (planes - 2 * pair).min(2));
            let top = start.saturating_sub(pair * height);
            let mut filled = (top * STRIDE).saturating_sub(pad);
            for y in top..height.min(stop - pair * height) {
                // Rows beyond the edges hold zeros, so their taps are left out.
                let first = (y * STRIDE).saturating_sub(pad);
                let end = (y * STRIDE + SIDE).saturating_sub(pad).min(self.source.shape.height);
                while filled < end {
                    let row = call.scratch.add(filled % SIDE * 2 * self.ring_row + pad * S::LANES);
                    if count == 2 {
                        self.fill::<S, 2>(call, plane, filled, row);
                    } else {
                        self.fill::<S, 1>(call, plane, filled, row);
                    }
                    filled += 1;
                }
                for n in 0..count {
                    let mut rows = [call.scratch.cast_const(); SIDE];
                    for row in 0..SIDE {
                        rows[row] =
                            call.scratch.add(((first + row) % SIDE * 2 + n) * self.ring_row);
                    }
                    let (rows, skipped) =
                        (&rows[..end.saturating_sub(first)], first + pad - y * STRIDE);
                    self.filter::<S, SIDE, STRIDE>(call, plane + n, y, rows, skipped);
                }
            }
        }
    }

    /// Puts row `y` of `N` planes into the ring.
    #[inline(always)]
    unsafe fn fill<S: Simd, const N: usize>(
        &self,
        call: Call,
        plane: usize,
        y: usize,
        to: *mut f32,
    ) {
        let row = self.source.shape.width * S::LANES;
        let Some(matrix) = &self.matrix else {
            for n in 0..N {
                let from = (plane + n) * self.source.pitch() + y * row;
                for at in (0..row).step_by(S::LANES) {
                    S::store(to.add(n * self.ring_row + at), call.load::<S>(0, from + at));
                }
            }
            return;
        };
        for tile in 0..self.source.shape.width / S::ROWS {
            let at = tile * S::ROWS * S::LANES;
            let sums = matrix.tile::<S, N>(call.inputs[0].add(y * row + at), plane);
            for n in 0..N {
                let cap = S::load(self.caps.as_ptr().add((plane + n) * S::LANES));
                let to = to.add(n * self.ring_row + at);
                for pixel in 0..S::ROWS {
                    S::store(to.add(pixel * S::LANES), S::relu(S::to_floats(sums[n][pixel]), cap));
                }
            }
        }
    }

    /// Computes output row `y` of one plane. `rows` meet the filter's rows from `skipped` on.
    #[inline(always)]
    unsafe fn filter<S: Simd, const SIDE: usize, const STRIDE: usize>(
        &self,
        call: Call,
        plane: usize,
        y: usize,
        rows: &[*const f32],
        skipped: usize,
    ) {
        let width = self.output.shape.width;
        let bias = S::load(self.bias.as_ptr().add(plane * S::LANES));
        let weights =
            self.weights.as_ptr().wrapping_add((plane * SIDE + skipped) * SIDE * S::LANES);
        for tile in 0..width.div_ceil(TILE) {
            let mut sums = [bias; TILE];
            for row in 0..rows.len() {
                let from = rows[row].add(tile * TILE * STRIDE * S::LANES);
                let mut taps = [bias; SIDE];
                for tap in 0..SIDE {
                    let weight = weights.add((row * SIDE + tap) * S::LANES);
                    taps[tap] = S::load(weight);
                    prefetch(weight.wrapping_add(2 * SIDE * SIDE * S::LANES));
                }
                for pixel in 0..TILE {
                    for tap in 0..SIDE {
                        let value = S::load(from.add((pixel * STRIDE + tap) * S::LANES));
                        sums[pixel] = S::mul_add(value, taps[tap], sums[pixel]);
                    }
                }
            }
            let at = plane * self.output.pitch() + (y * width + tile * TILE) * S::LANES;
            if self.output.storage == Storage::Levels {
                for line in 0..S::LANES / OCTET {
                    prefetch_beyond(call.output.add(at + line * ALIGNMENT));
                }
                let [a, b, c, d, e, f, g, h] = sums;
                S::store_levels(call.output.add(at), [a, b, c, d]);
                S::store_levels(call.output.add(at + 4 * S::LANES), [e, f, g, h]);
            } else {
                for pixel in 0..TILE {
                    call.store::<S>(
                        at + pixel * S::LANES,
                        S::relu(sums[pixel], S::splat(RELU_CAP)),
                    );
                }
            }
        }
    }
}
