//! Operators without weights: doubling, pooling, and leaving the planes.

use super::dense::Ending;
use super::simd::prefetch_beyond;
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
    let [input, output] = [from, from.doubled()].map(|shape| isa.layout(shape, Storage::Halves));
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
            let from = plane * self.input.pitch();
            for y in call.share_of(2 * height) {
                let [near, far] = rows_around(y, height);
                let (near, far) = (from + near * width * S::LANES, from + far * width * S::LANES);
                let mut centre = blend::<S>(call.load::<S>(0, near), call.load::<S>(0, far));
                let mut left = centre;
                for x in 0..width {
                    let next = (x + 1).min(width - 1) * S::LANES;
                    let right =
                        blend::<S>(call.load::<S>(0, near + next), call.load::<S>(0, far + next));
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
    let [input, output] = [from, from.halved()].map(|shape| isa.layout(shape, Storage::Halves));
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
            let from = plane * self.input.pitch();
            let mut to = plane * self.output.pitch();
            for y in 0..self.output.shape.height {
                for x in 0..self.output.shape.width {
                    let upper = from + 2 * (y * row + x * S::LANES);
                    let mut largest = call.load::<S>(0, upper);
                    for offset in [S::LANES, row, row + S::LANES] {
                        largest = S::max(largest, call.load::<S>(0, upper + offset));
                    }
                    call.store::<S>(to, largest);
                    to += S::LANES;
                }
            }
        }
    }
}

/// From planes to channels last.
pub fn plain(isa: Isa, shape: Shape) -> Operator {
    let input = isa.layout(shape, Storage::Halves);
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
                let value = call.load::<S>(0, plane * pitch + pixel * S::LANES);
                let at = pixel * channels + plane * S::LANES;
                let to = call.output.cast::<f32>().add(at);
                prefetch_beyond(to);
                // A last vector's spare lanes fall on the next pixel, which then overwrites them.
                if at + S::LANES <= end {
                    S::store(to, value);
                } else {
                    to.copy_from_nonoverlapping((&raw const value).cast(), end - at);
                }
            }
        }
    }
}
