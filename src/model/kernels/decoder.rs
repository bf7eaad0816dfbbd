//! The mask decoder: a chain of layers with eight channels and very many pixels, in floats.
//!
//! Whole tensors would be 2 MB each, so the chain runs row by row, and each step keeps only its
//! last three rows. Rows are channels-last, so a vector holds one pixel or two and no lane idles.

use anyhow::{Result, ensure};

use super::layout::{Aligned, TILE};
use super::resample::{blend, rows_around};
use super::{Call, Isa, Kernel, Operator, Ports, Simd, Storage};
use crate::model::graph::{OCTET, RELU_CAP, Shape, Window};

pub const CHANNELS: usize = OCTET;
pub const WINDOW: Window = Window { side: 3, stride: 1, pad: 1 };

const TAPS: usize = 9;
const RING: usize = 3;
const MOST_STEPS: usize = 12;
/// Floats before and after each row: a pixel of zeros, rounded up to the widest vector.
const MARGIN: usize = 2 * CHANNELS;

/// Weights are ordered as in [`crate::model::graph::Conv`], and followed by their bias.
pub enum Step<'a> {
    /// Doubles the picture and, with `skip`, adds the operator's second input.
    Upsample { skip: bool },
    /// `relu6(x + pointwise(relu6(depthwise(x))))`
    Residual { depthwise: [&'a [f32]; 2], pointwise: [&'a [f32]; 2] },
}

/// `steps` lead from `from` to the input of `last`, a 3 x 3 filter with one output channel.
pub fn chain(isa: Isa, from: Shape, steps: &[Step], last: [&[f32]; 2]) -> Result<Operator> {
    ensure!(
        from.channels == CHANNELS && from.width.is_multiple_of(2 * TILE),
        "unsupported decoder"
    );
    ensure!(steps.len() + 2 <= MOST_STEPS, "the decoder is too long");
    let lanes = isa.lanes;
    // Vector `at` of a step's constants, given for each channel.
    let vectors = |count: usize, value: &dyn Fn(usize, usize) -> f32| {
        Aligned::from_fn(count * lanes, |at| value(at / lanes, at % CHANNELS))
    };
    let mut inputs = vec![isa.layout(from, Storage::Floats)];
    let mut stages = vec![Stage { kind: Kind::Read, shape: from, constants: Aligned::zeroed(0) }];
    let (mut shape, mut work) = (from, 0);
    for step in steps {
        let (kind, constants) = match *step {
            Step::Upsample { skip } => {
                shape = shape.doubled();
                inputs.extend(skip.then_some(isa.layout(shape, Storage::Floats)));
                (Kind::Upsample { skip }, Aligned::zeroed(0))
            }
            Step::Residual { depthwise, pointwise } => {
                work += shape.values() * (TAPS + CHANNELS);
                let constant = |at: usize, channel: usize| match at.checked_sub(TAPS + 1) {
                    None if at < TAPS => depthwise[0][at * CHANNELS + channel],
                    None => depthwise[1][channel],
                    // See `residual` for this order.
                    Some(turn @ 0..CHANNELS) => {
                        let output = channel ^ (turn & 4);
                        pointwise[0][output * CHANNELS + (output ^ turn)]
                    }
                    Some(_) => pointwise[1][channel ^ 4],
                };
                (Kind::Residual, vectors(TAPS + CHANNELS + 2, &constant))
            }
        };
        stages.push(Stage { kind, shape, constants });
    }
    ensure!(inputs.len() <= 2, "the decoder has more than one skip connection");
    let constant = |at: usize, channel: usize| match at {
        0..TAPS => last[0][at * CHANNELS + channel],
        _ => last[1][0] / CHANNELS as f32,
    };
    stages.push(Stage { kind: Kind::Sum, shape, constants: vectors(TAPS + 1, &constant) });
    let output = isa.layout(Shape { channels: 1, ..shape }, Storage::PlainFloats);
    let mut ports = Ports::new(inputs, output);
    ports.work.float = work + shape.values() * TAPS;
    let decoder = Decoder { stages, row: shape.width * CHANNELS + 2 * MARGIN };
    ports.scratch_floats = (decoder.stages.len() * RING + 2) * decoder.row;
    Ok(Operator::new(isa, ports, decoder))
}

#[derive(Clone, Copy)]
enum Kind {
    Read,
    Upsample { skip: bool },
    Residual,
    Sum,
}

struct Stage {
    kind: Kind,
    /// Of its result, before `Sum` adds up the channels.
    shape: Shape,
    /// Whole vectors: the taps, their bias, then the pointwise weights and their bias.
    constants: Aligned<f32>,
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
}

/// Its scratch space holds a row of zeros, a spare row, then each stage's ring.
struct Decoder {
    stages: Vec<Stage>,
    /// Floats from one row of scratch to the next.
    row: usize,
}

impl Kernel for Decoder {
    #[inline(always)]
    unsafe fn run<S: Simd>(&self, call: Call) {
        call.scratch.write_bytes(0, self.row);
        let last = self.stages.len() - 1;
        let rows = call.share_of(self.stages[last].shape.height);
        let mut next = [rows.start; MOST_STEPS];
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
    unsafe fn ring(&self, call: Call, stage: usize, y: usize) -> *mut f32 {
        call.scratch.add((2 + stage * RING + y % RING) * self.row + MARGIN)
    }

    #[inline(always)]
    unsafe fn compute<S: Simd>(&self, call: Call, at: usize, y: usize) {
        let stage = &self.stages[at];
        let Shape { height, width, .. } = stage.shape;
        let (to, floats) = (self.ring(call, at, y), width * CHANNELS);
        to.sub(CHANNELS).write_bytes(0, CHANNELS);
        to.add(floats).write_bytes(0, CHANNELS);
        let spare = call.scratch.add(self.row + MARGIN);
        let mut rows = [call.scratch.add(MARGIN).cast_const(); 3];
        for row in 0..3 {
            if at > 0 && (1..=height).contains(&(y + row)) {
                rows[row] = self.ring(call, at - 1, y + row - 1);
            }
        }
        match stage.kind {
            Kind::Read => {
                for x in (0..floats).step_by(S::LANES) {
                    S::store(to.add(x), read_planes::<S>(call.inputs[0], y * floats + x));
                }
            }
            Kind::Upsample { skip } => {
                let [near, far] = rows_around(y, height / 2);
                let rows = [self.ring(call, at - 1, near), self.ring(call, at - 1, far)];
                upsample::<S>(rows, spare, to, floats);
                for x in (0..if skip { floats } else { 0 }).step_by(S::LANES) {
                    let skipped = read_planes::<S>(call.inputs[1], y * floats + x);
                    S::store(to.add(x), S::add(S::load(to.add(x)), skipped));
                }
            }
            Kind::Residual => {
                for x in (0..floats).step_by(TILE * S::LANES) {
                    residual::<S>(stage.constants.as_ptr(), rows, x, to);
                }
            }
            Kind::Sum => {
                for x in (0..floats).step_by(TILE * S::LANES) {
                    let sums = filter::<S>(stage.constants.as_ptr(), rows, x);
                    for vector in 0..TILE {
                        let mut sum = S::add(sums[vector], S::swap::<4>(sums[vector]));
                        sum = S::add(sum, S::swap::<2>(sum));
                        S::store(spare.add(x + vector * S::LANES), S::add(sum, S::swap::<1>(sum)));
                    }
                }
                let output = call.output.cast::<f32>().add(y * width);
                for x in 0..width {
                    *output.add(x) = *spare.add(x * CHANNELS);
                }
            }
        }
    }
}

/// The vector at offset `at` of a tensor as it would be in channels-last order.
#[inline(always)]
unsafe fn read_planes<S: Simd>(tensor: *const u8, at: usize) -> S::Floats {
    S::load_octets(tensor.cast::<f32>().add(at / CHANNELS * S::LANES), S::LANES)
}

#[inline(always)]
unsafe fn upsample<S: Simd>(
    [near, far]: [*mut f32; 2],
    spare: *mut f32,
    to: *mut f32,
    floats: usize,
) {
    let half = floats / 2;
    for x in (0..half).step_by(S::LANES) {
        S::store(spare.add(x), blend::<S>(S::load(near.add(x)), S::load(far.add(x))));
    }
    spare.sub(CHANNELS).copy_from_nonoverlapping(spare, CHANNELS);
    spare.add(half).copy_from_nonoverlapping(spare.add(half - CHANNELS), CHANNELS);
    for x in (0..half).step_by(CHANNELS) {
        let centre = S::load_octets(spare.add(x), 0);
        // The left and the right neighbour: two vectors, or the halves of one.
        for side in 0..2 * CHANNELS / S::LANES {
            let beside =
                S::load_octets(spare.add(x + 2 * side * CHANNELS).sub(CHANNELS), 2 * CHANNELS);
            S::store(to.add(2 * x + side * CHANNELS), blend::<S>(centre, beside));
        }
    }
}

/// A depthwise 3 x 3 filter over `TILE` vectors from offset `x` on.
#[inline(always)]
unsafe fn filter<S: Simd>(
    constants: *const f32,
    rows: [*const f32; 3],
    x: usize,
) -> [S::Floats; TILE] {
    let mut sums = [S::load(constants.add(TAPS * S::LANES)); TILE];
    for row in 0..3 {
        let from = rows[row].add(x).sub(CHANNELS);
        for vector in 0..TILE {
            for tap in 0..3 {
                let value = S::load(from.add(vector * S::LANES + tap * CHANNELS));
                let weight = S::load(constants.add((3 * row + tap) * S::LANES));
                sums[vector] = S::mul_add(value, weight, sums[vector]);
            }
        }
    }
    sums
}

/// The pointwise filter mixes lanes without broadcasts: in turn `t`, channel `c` meets channel
/// `c ^ t`. The last four turns are summed in swapped halves, which saves three swaps.
#[inline(always)]
unsafe fn residual<S: Simd>(constants: *const f32, rows: [*const f32; 3], x: usize, to: *mut f32) {
    let (filtered, cap) = (filter::<S>(constants, rows, x), S::splat(RELU_CAP));
    let pointwise = constants.add((TAPS + 1) * S::LANES);
    for vector in 0..TILE {
        let at = x + vector * S::LANES;
        let value = S::relu(filtered[vector], cap);
        let paired = S::swap::<2>(value);
        let turns = [value, S::swap::<1>(value), paired, S::swap::<1>(paired)];
        let mut halves = [S::load(rows[1].add(at)), S::load(pointwise.add(CHANNELS * S::LANES))];
        for turn in 0..CHANNELS {
            let weight = S::load(pointwise.add(turn * S::LANES));
            halves[turn / 4] = S::mul_add(turns[turn % 4], weight, halves[turn / 4]);
        }
        S::store(to.add(at), S::relu(S::add(halves[0], S::swap::<4>(halves[1])), cap));
    }
}
