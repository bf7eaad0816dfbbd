//! Operators without weights: doubling, pooling, and leaving the planes.

use super::dense::Ending;
use super::{Call, Isa, Kernel, Layout, Operator, Ports, Simd, Storage};
use crate::model::graph::Shape;

/// Bilinear doubling puts each new pixel a quarter of the way from the nearer old one to the next.
const NEAR: f32 = 0.75;
const FAR: f32 = 0.25;

/// The nearer and the further of the `size` old rows around the new row `at`.
#[inline(always)]
pub(super) fn rows_around(at: usize, size: usize) -> [usize; 2] {
    [at / 2, (at / 2 + 2 * (at % 2)).saturating_sub(1).min(size - 1)]
}

#[inline(always)]
pub(super) unsafe fn blend<S: Simd>(near: S::Floats, far: S::Floats) -> S::Floats {
    S::mul_add(near, S::splat(NEAR), S::mul(far, S::splat(FAR)))
}

pub fn upsample(isa: Isa, from: Shape, ending: Ending) -> Operator {
    let [input, output] = [from, from.doubled()].map(|shape| isa.layout(shape, Storage::Floats));
    Operator::new(isa, ending.ports(input, output), Upsample { input, output, ending })
}

struct Upsample {
    input: Layout,
    output: Layout,
    ending: Ending,
}

impl Kernel for Upsample {
    #[inline(always)]
    unsafe fn run<S: Simd>(&self, call: Call) {
        let Shape { height, width, .. } = self.input.shape;
        for plane in 0..self.input.planes() {
            let from = call.inputs[0].cast::<f32>().add(plane * self.input.pitch());
            for y in call.share_of(2 * height) {
                let [near, far] = rows_around(y, height);
                let (near, far) =
                    (from.add(near * width * S::LANES), from.add(far * width * S::LANES));
                let mut centre = blend::<S>(S::load(near), S::load(far));
                let mut left = centre;
                for x in 0..width {
                    let next = (x + 1).min(width - 1) * S::LANES;
                    let right = blend::<S>(S::load(near.add(next)), S::load(far.add(next)));
                    let at = plane * self.output.pitch() + 2 * (y * width + x) * S::LANES;
                    let mut pair = [blend::<S>(centre, left), blend::<S>(centre, right)];
                    self.ending.store::<S>(call, at, &mut pair);
                    (left, centre) = (centre, right);
                }
            }
        }
    }
}

pub fn max_pool(isa: Isa, from: Shape) -> Operator {
    let [input, output] = [from, from.halved()].map(|shape| isa.layout(shape, Storage::Floats));
    Operator::new(isa, Ports::new([input], output), MaxPool { input, output })
}

struct MaxPool {
    input: Layout,
    output: Layout,
}

impl Kernel for MaxPool {
    #[inline(always)]
    unsafe fn run<S: Simd>(&self, call: Call) {
        let row = self.input.shape.width * S::LANES;
        for plane in call.share_of(self.input.planes()) {
            let from = call.inputs[0].cast::<f32>().add(plane * self.input.pitch());
            let mut to = call.output.cast::<f32>().add(plane * self.output.pitch());
            for y in 0..self.output.shape.height {
                for x in 0..self.output.shape.width {
                    let upper = from.add(2 * (y * row + x * S::LANES));
                    let mut largest = S::load(upper);
                    for offset in [S::LANES, row, row + S::LANES] {
                        largest = S::max(largest, S::load(upper.add(offset)));
                    }
                    S::store(to, largest);
                    to = to.add(S::LANES);
                }
            }
        }
    }
}

/// From planes to channels last.
pub fn plain(isa: Isa, shape: Shape) -> Operator {
    let input = isa.layout(shape, Storage::Floats);
    Operator::new(
        isa,
        Ports::new([input], isa.layout(shape, Storage::PlainFloats)),
        Plain { input },
    )
}

struct Plain {
    input: Layout,
}

impl Kernel for Plain {
    #[inline(always)]
    unsafe fn run<S: Simd>(&self, call: Call) {
        let (channels, pitch) = (self.input.shape.channels, self.input.pitch());
        let pixels = call.share_of(self.input.shape.pixels());
        let end = pixels.end * channels;
        for pixel in pixels {
            for plane in 0..channels.div_ceil(S::LANES) {
                let from = call.inputs[0].cast::<f32>().add(plane * pitch + pixel * S::LANES);
                let at = pixel * channels + plane * S::LANES;
                let to = call.output.cast::<f32>().add(at);
                // A last vector's spare lanes fall on the next pixel, which then overwrites them.
                if at + S::LANES <= end {
                    S::store(to, S::load(from));
                } else {
                    to.copy_from_nonoverlapping(from, end - at);
                }
            }
        }
    }
}
