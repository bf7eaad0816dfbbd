//! Convolutions in which every output channel reads every input channel, as matrix products.

use anyhow::{Result, ensure};
use half::prelude::{HalfBitsSliceExt, HalfFloatSliceExt, f16};

use super::layout::{ALIGNMENT, Aligned, TILE};
use super::quantise::octet_offset;
use super::simd::{prefetch, prefetch_beyond};
use super::{Call, Isa, Kernel, Layout, Operator, Ports, Simd, Storage};
use crate::model::graph::{Int8, OCTET, RELU_CAP, Shape, Window};

/// Int8 weights in the order in which they are read: by vector of outputs, then octet of inputs.
pub(super) struct Matrix {
    pub input: Layout,
    octets: usize,
    weights: Aligned<i8>,
    /// What each sum starts from: the bias in the sum's units, less what storing levels adds.
    start: Aligned<i32>,
}

impl Matrix {
    /// `shape` is the output's.
    pub fn pack(isa: Isa, shape: Shape, int8: &Int8, bias: &[f32]) -> Result<Self> {
        let (lanes, inputs) = (isa.lanes, int8.weights.len() / shape.channels);
        let octets = inputs.div_ceil(OCTET);
        let mut weights = Aligned::zeroed(shape.channels.next_multiple_of(lanes) * octets * OCTET);
        let mut start = Aligned::zeroed(shape.channels);
        let added = if int8.input.is_some() { 128 } else { 0 } - i64::from(isa.level_shift);
        for (output, row) in int8.weights.chunks(inputs).enumerate() {
            ensure!(Int8::keeps_to_limit(row), "weights could overflow 16 bits");
            let places: [usize; OCTET] =
                std::array::from_fn(|input| (isa.weight_position)(output % lanes, input));
            let blocks =
                weights[output / lanes * lanes * octets * OCTET..].chunks_mut(lanes * OCTET);
            for (block, octet) in blocks.zip(row.chunks(OCTET)) {
                places.iter().zip(octet).for_each(|(&place, &weight)| block[place] = weight);
            }
            let total: i64 = row.iter().map(|&weight| i64::from(weight)).sum();
            let bias = (bias[output] / int8.scales[output]).round();
            let reach = bias.abs() + (2 * 255 * 127 * inputs) as f32;
            ensure!(reach < i32::MAX as f32, "a sum could overflow 32 bits");
            start[output] = (bias as i64 - added * total) as i32;
        }
        let input = isa.layout(Shape { channels: inputs, ..shape }, Storage::Levels);
        Ok(Self { input, octets, weights, start })
    }

    /// The sums of `S::ROWS` pixels from `levels` on, for `N` planes from `plane` on.
    #[inline(always)]
    pub unsafe fn tile<S: Simd, const N: usize>(
        &self,
        levels: *const u8,
        plane: usize,
    ) -> [[S::Ints; TILE]; N] {
        let (pitch, block) = (self.input.pitch(), S::LANES * OCTET);
        let weights = self.weights.as_ptr().add(plane * self.octets * block);
        let mut sums = [[S::load_ints(self.start.as_ptr()); TILE]; N];
        for n in 0..N {
            sums[n] = [S::load_ints(self.start.as_ptr().add((plane + n) * S::LANES)); TILE];
        }
        for octet in 0..self.octets {
            let mut loaded = [S::load_weights(weights); N];
            for n in 0..N {
                let weights = weights.add((n * self.octets + octet) * block);
                loaded[n] = S::load_weights(weights);
                // A frame's weights outgrow the second-level cache, so the next planes' are far off.
                for line in 0..block / ALIGNMENT {
                    prefetch(weights.wrapping_add(N * self.octets * block + line * ALIGNMENT));
                }
            }
            let levels = levels.add(octet_offset::<S>(octet, pitch));
            for row in 0..S::ROWS {
                let pixel = S::load_levels(levels.add(row * S::LANES));
                for n in 0..N {
                    sums[n][row] = S::dot(sums[n][row], pixel, loaded[n]);
                }
            }
        }
        sums
    }
}

/// What happens to a result on its way to memory.
#[derive(Clone, Copy)]
pub struct Ending {
    /// Whether a second input, of the output's shape, is added.
    pub residual: bool,
    pub relu6: bool,
}

impl Ending {
    pub(super) fn ports(self, input: Layout, output: Layout) -> Ports {
        Ports::new([input].into_iter().chain(self.residual.then_some(output)), output)
    }

    /// Stores `values` as the pixels from offset `at` on.
    #[inline(always)]
    pub(super) unsafe fn store<S: Simd>(self, call: Call, at: usize, values: &mut [S::Floats]) {
        if self.residual {
            for pixel in 0..values.len() {
                values[pixel] = S::add(values[pixel], call.load::<S>(1, at + pixel * S::LANES));
            }
        }
        if self.relu6 {
            for pixel in 0..values.len() {
                values[pixel] = S::relu(values[pixel], S::splat(RELU_CAP));
            }
        }
        for pixel in 0..values.len() {
            call.store::<S>(at + pixel * S::LANES, values[pixel]);
        }
    }
}

/// Levels in, floats out.
pub fn int8(isa: Isa, shape: Shape, int8: &Int8, bias: &[f32], ending: Ending) -> Result<Operator> {
    let matrix = Matrix::pack(isa, shape, int8, bias)?;
    let output = isa.layout(shape, Storage::Halves);
    let mut ports = ending.ports(matrix.input, output);
    ports.work.int8 = shape.pixels() * int8.weights.len();
    let scales = Aligned::from_fn(shape.channels, |channel| int8.scales[channel]);
    Ok(Operator::new(isa, ports, Int8Product { matrix, scales, output, ending }))
}

struct Int8Product {
    matrix: Matrix,
    scales: Aligned<f32>,
    output: Layout,
    ending: Ending,
}

impl Kernel for Int8Product {
    #[inline(always)]
    unsafe fn run<S: Simd>(&self, call: Call) {
        let planes = self.output.planes();
        for pair in 0..planes / 2 {
            self.planes::<S, 2>(call, 2 * pair);
        }
        if planes % 2 == 1 {
            self.planes::<S, 1>(call, planes - 1);
        }
    }
}

impl Int8Product {
    #[inline(always)]
    unsafe fn planes<S: Simd, const N: usize>(&self, call: Call, plane: usize) {
        for tile in call.share_of(self.output.shape.pixels().div_ceil(S::ROWS)) {
            let at = tile * S::ROWS * S::LANES;
            let sums = self.matrix.tile::<S, N>(call.inputs[0].add(at), plane);
            for n in 0..N {
                let scale = S::load(self.scales.as_ptr().add((plane + n) * S::LANES));
                let mut values = [scale; TILE];
                for row in 0..S::ROWS {
                    values[row] = S::mul(S::to_floats(sums[n][row]), scale);
                }
                let at = (plane + n) * self.output.pitch() + at;
                self.ending.store::<S>(call, at, &mut values[..S::ROWS]);
            }
        }
    }
}

/// Floats in, floats out, with a filter that is one pixel or covers the whole input. Reading
/// its weights takes longer than using them, so they are kept in 16 bits, as they are published.
pub fn float(
    isa: Isa,
    [from, to]: [Shape; 2],
    window: Window,
    [weights, bias]: [&[f32]; 2],
    ending: Ending,
) -> Result<Operator> {
    let pointwise = window == Window::POINT && from.pixels() == to.pixels();
    let whole =
        window.pad == 0 && [from.height, from.width] == [window.side; 2] && to.pixels() == 1;
    ensure!(pointwise || whole, "a float filter must be one pixel or cover its input");
    let (input, output) = (isa.layout(from, Storage::Halves), isa.layout(to, Storage::Halves));
    let lanes = isa.lanes;
    let offsets: Vec<usize> = (0..window.taps())
        .flat_map(|tap| {
            (0..from.channels).map(move |at| at / lanes * input.pitch() + tap * lanes + at % lanes)
        })
        .collect();
    let mut halves = vec![0; weights.len()];
    halves.reinterpret_cast_mut::<f16>().convert_from_f32_slice(weights);
    let mut packed = Aligned::zeroed(output.planes().next_multiple_of(2) * offsets.len() * lanes);
    for (channel, row) in halves.chunks(offsets.len()).take(to.channels).enumerate() {
        let (pair, lane) = (channel / (2 * lanes), channel % (2 * lanes));
        let slots = packed[pair * 2 * lanes * offsets.len() + lane..].iter_mut().step_by(2 * lanes);
        slots.zip(row).for_each(|(slot, &weight)| *slot = weight);
    }
    let mut bias = Aligned::from_fn(to.channels, |channel| bias[channel]);
    bias.grow_to((output.planes() + 1) * lanes);
    let mut ports = ending.ports(input, output);
    ports.work.float = to.pixels() * weights.len();
    ports.scratch_floats = input.planes() * input.pitch();
    Ok(Operator::new(
        isa,
        ports,
        FloatProduct { offsets, weights: packed, bias, input, output, ending },
    ))
}

struct FloatProduct {
    /// From a pixel to each of the values that its filter reads.
    offsets: Vec<usize>,
    /// By pair of planes, then input.
    weights: Aligned<u16>,
    bias: Aligned<f32>,
    input: Layout,
    output: Layout,
    ending: Ending,
}

impl Kernel for FloatProduct {
    #[inline(always)]
    unsafe fn run<S: Simd>(&self, call: Call) {
        for plane in 0..self.input.planes() {
            for pixel in 0..self.input.shape.pixels() {
                let at = plane * self.input.pitch() + pixel * S::LANES;
                S::store(call.scratch.add(at), call.load::<S>(0, at));
            }
        }
        if self.output.shape.pixels() == 1 {
            self.tiles::<S, 1>(call);
        } else {
            self.tiles::<S, 4>(call);
        }
    }
}

impl FloatProduct {
    #[inline(always)]
    unsafe fn tiles<S: Simd, const PIXELS: usize>(&self, call: Call) {
        let planes = self.output.planes();
        for pair in call.share_of(planes.div_ceil(2)) {
            for tile in 0..self.output.shape.pixels().div_ceil(PIXELS) {
                let at = tile * PIXELS * S::LANES;
                let bias = self.bias.as_ptr().add(2 * pair * S::LANES);
                let mut sums = [[S::load(bias); PIXELS], [S::load(bias.add(S::LANES)); PIXELS]];
                let mut weights =
                    self.weights.as_ptr().add(2 * pair * S::LANES * self.offsets.len());
                for &offset in &self.offsets {
                    let from = call.scratch.add(at + offset);
                    for pixel in 0..PIXELS {
                        let value = S::splat(*from.add(pixel * S::LANES));
                        for n in 0..2 {
                            let weight = S::load_halves(weights.add(n * S::LANES).cast());
                            sums[n][pixel] = S::mul_add(value, weight, sums[n][pixel]);
                        }
                    }
                    prefetch_beyond(weights);
                    weights = weights.add(2 * S::LANES);
                }
                for n in 0..2 {
                    let plane = 2 * pair + n;
                    if plane < planes {
                        self.ending.store::<S>(
                            call,
                            plane * self.output.pitch() + at,
                            &mut sums[n],
                        );
                    }
                }
            }
        }
    }
}
