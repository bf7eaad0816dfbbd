//! The mask decoder: a chain of layers with eight channels and very many pixels, in floats.
//!
//! Whole tensors would be 2 MB each, so the chain runs row by row, and each step keeps only its
//! last three rows. Eight channels would leave lanes idle, so here a vector holds one channel, and
//! each lane has its own strip of the row. A pixel's neighbours are then the same lane of the
//! vectors beside it, and no filter needs a shuffle or an unaligned load.

use std::hint::black_box;

use anyhow::{Result, ensure};
use half::f16;

use super::layout::{ALIGNMENT, TILE};
use super::resample::{blend, rows_around};
use super::simd::{self, transpose};
use super::{Call, Isa, Kernel, Operator, Ports, Simd, Storage};
use crate::model::graph::{OCTET, RELU_CAP, Shape, Window};

pub const CHANNELS: usize = OCTET;
pub const WINDOW: Window = Window { side: 3, stride: 1, pad: 1 };

const TAPS: usize = 9;
const RING: usize = 3;
const MOST_STAGES: usize = 12;

/// Weights are ordered as in [`crate::model::graph::Conv`], and followed by their bias.
pub enum Step<'a> {
    /// Doubles the picture and, with `skip`, adds the operator's second input.
    Upsample { skip: bool },
    /// `relu6(x + pointwise(relu6(depthwise(x))))`
    Residual { depthwise: [&'a [f32]; 2], pointwise: [&'a [f32]; 2] },
}

/// `steps` lead from `from` to the input of `last`, a 3 x 3 filter with one output channel.
pub fn chain(isa: Isa, from: Shape, steps: &[Step], last: [&[f32]; 2]) -> Result<Operator> {
    ensure!(from.channels == CHANNELS, "the decoder needs {CHANNELS} channels");
    ensure!(steps.len() + 2 <= MOST_STAGES, "the decoder is too long");
    let mut inputs = vec![isa.layout(from, Storage::Halves)];
    let (mut kinds, mut shape, mut work) = (vec![(Kind::Read, from)], from, 0);
    for step in steps {
        let kind = match *step {
            Step::Upsample { skip } => {
                shape = shape.doubled();
                inputs.extend(skip.then_some(isa.layout(shape, Storage::Halves)));
                Kind::Upsample { skip }
            }
            Step::Residual { depthwise, pointwise } => {
                work += shape.values() * (TAPS + CHANNELS);
                Kind::Residual(Box::new((Filter::new(depthwise)?, Filter::new(pointwise)?)))
            }
        };
        kinds.push((kind, shape));
    }
    ensure!(inputs.len() <= 2, "the decoder has more than one skip connection");
    kinds.push((Kind::Sum(Box::new(Filter::new(last)?)), shape));
    let output = isa.layout(Shape { channels: 1, ..shape }, Storage::PlainFloats);
    let mut ports = Ports::new(inputs, output);
    ports.work.float = work + shape.values() * TAPS;
    let pitch = |shape: Shape| shape.width + 2 * isa.lanes;
    let longest_row = CHANNELS * pitch(shape);
    ports.scratch_floats = 2 * longest_row;
    let mut stages = Vec::new();
    for (kind, shape) in kinds {
        let vectors = if matches!(kind, Kind::Read | Kind::Upsample { .. }) { 1 } else { TILE };
        ensure!(shape.width.is_multiple_of(vectors * simd::MOST_LANES), "unsupported width");
        stages.push(Stage { kind, shape, pitch: pitch(shape), ring: ports.scratch_floats });
        ports.scratch_floats += RING * CHANNELS * pitch(shape);
    }
    Ok(Operator::new(isa, ports, Decoder { stages, longest_row }))
}

struct Filter<const ROWS: usize, const OUTPUTS: usize> {
    weights: [[f32; CHANNELS]; ROWS],
    bias: [f32; OUTPUTS],
}

impl<const ROWS: usize, const OUTPUTS: usize> Filter<ROWS, OUTPUTS> {
    fn new([weights, bias]: [&[f32]; 2]) -> Result<Self> {
        Ok(Self { weights: weights.as_chunks().0.try_into()?, bias: bias.try_into()? })
    }
}

enum Kind {
    Read,
    Upsample { skip: bool },
    Residual(Box<(Filter<TAPS, CHANNELS>, Filter<CHANNELS, CHANNELS>)>),
    Sum(Box<Filter<TAPS, 1>>),
}

struct Stage {
    kind: Kind,
    /// Of its result, before `Sum` adds up the channels.
    shape: Shape,
    /// Floats from one channel of a row to the next. There is one more vector at each end.
    pitch: usize,
    /// Where its rows lie in the scratch space.
    ring: usize,
}

impl Stage {
    /// The first and last row of the stage before that row `y` reads.
    #[inline(always)]
    fn reads(&self, y: usize) -> [usize; 2] {
        if let Kind::Upsample { .. } = self.kind {
            let [near, far] = rows_around(y, self.shape.height / 2);
            [near.min(far), near.max(far)]
        } else {
            [y.saturating_sub(1), (y + 1).min(self.shape.height - 1)]
        }
    }

    #[inline(always)]
    unsafe fn row<S: Simd>(&self, call: Call, y: usize) -> *mut f32 {
        call.scratch.add(self.ring + y % RING * CHANNELS * self.pitch + S::LANES)
    }
}

/// Its scratch space holds a row of zeros, a spare row, then each stage's ring.
struct Decoder {
    stages: Vec<Stage>,
    longest_row: usize,
}

impl Kernel for Decoder {
    #[inline(always)]
    unsafe fn run<S: Simd>(&self, call: Call) {
        call.scratch.write_bytes(0, self.longest_row);
        let last = self.stages.len() - 1;
        let rows = call.share_of(self.stages[last].shape.height);
        let mut next = [rows.start; MOST_STAGES];
        for at in (0..last).rev() {
            next[at] = self.stages[at + 1].reads(next[at + 1])[0];
        }
        // Each row is computed just before the next stage needs it.
        let mut at = last;
        while next[last] < rows.end {
            if at > 0 && next[at - 1] <= self.stages[at].reads(next[at])[1] {
                at -= 1;
            } else {
                self.compute::<S>(call, at, next[at]);
                next[at] += 1;
                at = last.min(at + 1);
            }
        }
    }
}

impl Decoder {
    #[inline(always)]
    unsafe fn compute<S: Simd>(&self, call: Call, at: usize, y: usize) {
        let (stage, before) = (&self.stages[at], &self.stages[at.saturating_sub(1)]);
        let (Shape { height, width, .. }, to) = (stage.shape, stage.row::<S>(call, y));
        let mut rows = [call.scratch.add(S::LANES).cast_const(); 3];
        for row in 0..3 {
            if (1..=height).contains(&(y + row)) {
                rows[row] = before.row::<S>(call, y + row - 1);
            }
        }
        match &stage.kind {
            Kind::Read => stage.read::<S, false>(call.inputs[0], y, to),
            &Kind::Upsample { skip } => {
                let [near, far] = rows_around(y, height / 2);
                let (near, far) = (before.row::<S>(call, near), before.row::<S>(call, far));
                for channel in 0..CHANNELS {
                    let from = channel * before.pitch;
                    let to = to.add(channel * stage.pitch);
                    upsample::<S>(near.add(from), far.add(from), to, width / 2);
                }
                if skip {
                    stage.read::<S, true>(call.inputs[1], y, to);
                }
            }
            Kind::Residual(filters) => {
                let spare = call.scratch.add(self.longest_row);
                for tile in 0..width / (TILE * S::LANES) {
                    stage.residual::<S>(filters, rows, tile * TILE * S::LANES, spare, to);
                }
            }
            Kind::Sum(filter) => {
                return stage.sum::<S>(filter, rows, call.output.cast::<f32>().add(y * width));
            }
        }
        stage.pad::<S>(to, matches!(self.stages[at + 1].kind, Kind::Upsample { .. }));
    }
}

impl Stage {
    /// Turns row `y` of a tensor's one plane into strips.
    #[inline(always)]
    unsafe fn read<S: Simd, const ADD: bool>(&self, tensor: *const u8, y: usize, to: *mut f32) {
        let width = self.shape.width;
        for vector in 0..width / S::LANES {
            let from = tensor.cast::<f16>().add((y * width + vector) * S::LANES);
            let next_row = tensor.cast::<f16>().wrapping_add((y + 1) * width * S::LANES);
            for at in (0..S::LANES * S::LANES).step_by(ALIGNMENT / size_of::<f16>()) {
                simd::prefetch(next_row.wrapping_add(vector * S::LANES * S::LANES + at));
            }
            let mut pixels = [S::splat(0.0); OCTET];
            for strip in 0..OCTET {
                pixels[strip] = S::load_octets(from.add(strip * width), OCTET * width);
            }
            let channels = transpose::<S>(pixels);
            for channel in 0..CHANNELS {
                let (to, value) =
                    (to.add(channel * self.pitch + vector * S::LANES), channels[channel]);
                S::store(to, if ADD { S::add(S::load(to), value) } else { value });
            }
        }
    }

    /// Puts a vector at each end of each channel, where a strip's neighbour is the next strip.
    /// Beyond the picture a filter sees zeros, and a doubling sees the edge again.
    #[inline(always)]
    unsafe fn pad<S: Simd>(&self, row: *mut f32, repeats_edge: bool) {
        for channel in 0..CHANNELS {
            let first = row.add(channel * self.pitch);
            let last = first.add(self.shape.width - S::LANES);
            let [left, right] =
                if repeats_edge { [*first, *last.add(S::LANES - 1)] } else { [0.0; 2] };
            S::store(first.sub(S::LANES), S::slide::<true>(S::load(last), left));
            S::store(last.add(S::LANES), S::slide::<false>(S::load(first), right));
        }
    }

    /// Adds one channel of a 3 x 3 filter to the `TILE` vectors from offset `x` on.
    #[inline(always)]
    unsafe fn filter<S: Simd>(
        &self,
        weights: &[[f32; CHANNELS]; TAPS],
        rows: [*const f32; 3],
        channel: usize,
        x: usize,
        sums: &mut [S::Floats; TILE],
    ) {
        for row in 0..3 {
            let from = rows[row].add(channel * self.pitch + x).sub(S::LANES);
            for vector in 0..TILE {
                for tap in 0..3 {
                    let value = S::load(from.add((vector + tap) * S::LANES));
                    let weight = S::splat(weights[3 * row + tap][channel]);
                    sums[vector] = S::mul_add(value, weight, sums[vector]);
                }
            }
        }
    }

    #[inline(always)]
    unsafe fn residual<S: Simd>(
        &self,
        (depthwise, pointwise): &(Filter<TAPS, CHANNELS>, Filter<CHANNELS, CHANNELS>),
        rows: [*const f32; 3],
        x: usize,
        spare: *mut f32,
        to: *mut f32,
    ) {
        let cap = S::splat(RELU_CAP);
        for channel in 0..CHANNELS {
            let mut sums = [S::splat(depthwise.bias[channel]); TILE];
            self.filter::<S>(&depthwise.weights, rows, channel, x, &mut sums);
            for vector in 0..TILE {
                S::store(
                    spare.add((channel * TILE + vector) * S::LANES),
                    S::relu(sums[vector], cap),
                );
            }
        }
        // Unrolled, the inputs' loop is reordered until it spills Arm's registers.
        let inputs = black_box(CHANNELS).min(CHANNELS);
        // Two outputs at a time, so that each load serves two multiplications.
        for part in 0..TILE / S::ROWS {
            for pair in 0..CHANNELS / 2 {
                let (first, weights) = (part * S::ROWS, &pointwise.weights[2 * pair..]);
                let mut sums = [[cap; TILE]; 2];
                for n in 0..2 {
                    sums[n] = [S::splat(pointwise.bias[2 * pair + n]); TILE];
                }
                for input in 0..inputs {
                    for vector in 0..S::ROWS {
                        let value = S::load(spare.add((input * TILE + first + vector) * S::LANES));
                        for n in 0..2 {
                            let weight = S::splat(weights[n][input]);
                            sums[n][vector] = S::mul_add(value, weight, sums[n][vector]);
                        }
                    }
                }
                for n in 0..2 {
                    for vector in 0..S::ROWS {
                        let at = (2 * pair + n) * self.pitch + x + (first + vector) * S::LANES;
                        let sum = S::add(sums[n][vector], S::load(rows[1].add(at)));
                        S::store(to.add(at), S::relu(sum, cap));
                    }
                }
            }
        }
    }

    /// The last filter, whose strips go back into one row.
    #[inline(always)]
    unsafe fn sum<S: Simd>(&self, filter: &Filter<TAPS, 1>, rows: [*const f32; 3], to: *mut f32) {
        let strip = self.shape.width / S::LANES;
        for tile in 0..strip / TILE {
            let mut sums = [S::splat(filter.bias[0]); TILE];
            for channel in 0..CHANNELS {
                self.filter::<S>(&filter.weights, rows, channel, tile * TILE * S::LANES, &mut sums);
            }
            let strips = transpose::<S>(sums);
            for at in 0..OCTET {
                S::store_octets(to.add(at * strip + tile * TILE), OCTET * strip, strips[at]);
            }
        }
    }
}

#[inline(always)]
unsafe fn upsample<S: Simd>(near: *const f32, far: *const f32, to: *mut f32, from_width: usize) {
    let mut left = blend::<S>(S::load(near.sub(S::LANES)), S::load(far.sub(S::LANES)));
    let mut centre = blend::<S>(S::load(near), S::load(far));
    for vector in 0..from_width / S::LANES {
        let x = vector * S::LANES;
        let right = blend::<S>(S::load(near.add(x + S::LANES)), S::load(far.add(x + S::LANES)));
        S::store(to.add(2 * x), blend::<S>(centre, left));
        S::store(to.add(2 * x + S::LANES), blend::<S>(centre, right));
        (left, centre) = (centre, right);
    }
}
