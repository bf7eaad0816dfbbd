//! Turns floats, or the picture, into the levels that int8 convolutions read.

use anyhow::{Result, ensure};

use super::layout::Aligned;
use super::simd::prefetch_beyond;
use super::{Call, Isa, Kernel, Layout, Operator, Ports, Simd, Storage};
use crate::model::graph::{LevelMap, OCTET, Shape, Window};

pub fn floats(isa: Isa, shape: Shape, map: &LevelMap) -> Operator {
    let layout = isa.layout(shape, Storage::Halves);
    let kernel = Quantise {
        layout,
        gain: Aligned::from_fn(shape.channels, |channel| map.gain[channel]),
        offset: Aligned::from_fn(shape.channels, |channel| map.unsigned_offset(channel)),
    };
    Operator::new(isa, Ports::new([layout], isa.layout(shape, Storage::Levels)), kernel)
}

struct Quantise {
    layout: Layout,
    gain: Aligned<f32>,
    offset: Aligned<f32>,
}

impl Kernel for Quantise {
    #[inline(always)]
    unsafe fn run<S: Simd>(&self, call: Call) {
        for plane in 0..self.layout.planes() {
            let gain = S::load(self.gain.as_ptr().add(plane * S::LANES));
            let offset = S::load(self.offset.as_ptr().add(plane * S::LANES));
            for quad in call.share_of(self.layout.shape.pixels().div_ceil(4)) {
                let at = plane * self.layout.pitch() + 4 * quad * S::LANES;
                let mut levels = [gain; 4];
                for pixel in 0..4 {
                    levels[pixel] =
                        S::mul_add(call.load::<S>(0, at + pixel * S::LANES), gain, offset);
                }
                prefetch_beyond(call.output.add(at));
                S::store_levels(call.output.add(at), levels);
            }
        }
    }
}

const PATCH: Window = Window { side: 3, stride: 2, pad: 1 };
const COLOURS: usize = 3;

/// Gathers the 27 bytes under each position of the first filter, which makes it pointwise.
pub fn patches(isa: Isa, picture: Shape, window: Window) -> Result<Operator> {
    let Shape { height, width, channels } = picture;
    ensure!(
        window == PATCH && channels == COLOURS && height % 2 == 0 && width % 2 == 0,
        "only a 3 x 3 filter of stride 2 can read the picture"
    );
    let shape = Shape { height: height / 2, width: width / 2, channels: PATCH.taps() * COLOURS };
    let output = isa.layout(shape, Storage::Levels);
    let mut ports = Ports::new([isa.layout(picture, Storage::PlainBytes)], output);
    ports.scratch_floats = (width * COLOURS).div_ceil(size_of::<f32>());
    Ok(Operator::new(isa, ports, Patches { output }))
}

struct Patches {
    output: Layout,
}

impl Kernel for Patches {
    #[inline(always)]
    unsafe fn run<S: Simd>(&self, call: Call) {
        let Shape { height, width, .. } = self.output.shape;
        let (pitch, row_bytes) = (self.output.pitch(), 2 * width * COLOURS);
        let zeros = call.scratch.cast::<u8>();
        zeros.write_bytes(0, row_bytes);
        for y in call.share_of(height) {
            let middle = call.inputs[0].add(2 * y * row_bytes);
            let top = if y == 0 { zeros } else { middle.sub(row_bytes) };
            let rows = [top, middle, middle.add(row_bytes)];
            let to = call.output.add(y * width * S::LANES);
            let mut edge = [[0u8; 3 * COLOURS]; 3];
            for row in 0..3 {
                edge[row][COLOURS..].copy_from_slice(&*rows[row].cast::<[u8; 2 * COLOURS]>());
            }
            gather::<S>([edge[0].as_ptr(), edge[1].as_ptr(), edge[2].as_ptr()], 0, to, pitch);
            for x in 1..width {
                gather::<S>(rows, (2 * x - 1) * COLOURS, to.add(x * S::LANES), pitch);
            }
        }
    }
}

/// Stores nine bytes of each row, from `at` on, as one pixel's levels.
#[inline(always)]
unsafe fn gather<S: Simd>(rows: [*const u8; 3], at: usize, to: *mut u8, pitch: usize) {
    let [top, middle, bottom] = [rows[0].add(at), rows[1].add(at), rows[2].add(at)];
    let octets = [
        u64::from_le_bytes(*top.cast()),
        u64::from(*top.add(8)) | u64::from_le_bytes(*middle.cast()) << 8,
        u64::from(u16::from_le_bytes(*middle.add(7).cast()))
            | u64::from_le_bytes(*bottom.cast()) << 16,
        u64::from_le_bytes(*bottom.add(1).cast()) >> 40,
    ];
    let shift = u64::from_ne_bytes([S::LEVEL_SHIFT; OCTET]);
    for octet in 0..4 {
        let to = to.add(octet_offset::<S>(octet, pitch));
        if (octet * OCTET).is_multiple_of(S::LANES) {
            prefetch_beyond(to);
        }
        *to.cast() = (octets[octet] ^ shift).to_le_bytes();
    }
}

/// From a pixel's first channel to the first of its `octet`.
#[inline(always)]
pub(super) fn octet_offset<S: Simd>(octet: usize, pitch: usize) -> usize {
    octet * OCTET / S::LANES * pitch + octet * OCTET % S::LANES
}
