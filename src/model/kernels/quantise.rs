//! Turns floats, or the picture, into the levels that int8 convolutions read.

use anyhow::{Result, ensure};

use super::layout::Aligned;
use super::{Call, Isa, Kernel, Layout, Operator, Ports, Simd, Storage};
use crate::model::graph::{LevelMap, OCTET, Shape, Window};

pub fn floats(isa: Isa, shape: Shape, map: &LevelMap) -> Operator {
    let layout = isa.layout(shape, Storage::Floats);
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
                let from = call.inputs[0].cast::<f32>().add(at);
                let mut levels = [gain; 4];
                for pixel in 0..4 {
                    levels[pixel] = S::mul_add(S::load(from.add(pixel * S::LANES)), gain, offset);
                }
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
    let ports = Ports::new([isa.layout(picture, Storage::PlainBytes)], output);
    Ok(Operator::new(isa, ports, Patches { output }))
}

struct Patches {
    output: Layout,
}

impl Kernel for Patches {
    #[inline(always)]
    unsafe fn run<S: Simd>(&self, call: Call) {
        let Shape { height, width, .. } = self.output.shape;
        let pitch = self.output.pitch();
        let shift = u64::from_ne_bytes([S::LEVEL_SHIFT; OCTET]);
        for y in call.share_of(height) {
            for x in 0..width {
                // The nine bytes of each row, as the first and the other eight.
                let mut rows = [(0u64, 0u64); 3];
                for row in 0..3 {
                    let Some(source_y) = (2 * y + row).checked_sub(1) else { continue };
                    let centre = call.inputs[0].add((source_y * width + x) * 2 * COLOURS);
                    rows[row] = if x > 0 {
                        let rest = u64::from_le_bytes(*centre.sub(2).cast());
                        (u64::from(*centre.sub(3)), rest)
                    } else {
                        let [a, b, c, d, e, f]: [u8; 6] = *centre.cast();
                        (0, u64::from_le_bytes([0, 0, a, b, c, d, e, f]))
                    };
                }
                let [top, middle, bottom] = rows;
                let octets = [
                    top.0 | top.1 << 8,
                    top.1 >> 56 | middle.0 << 8 | middle.1 << 16,
                    middle.1 >> 48 | bottom.0 << 16 | bottom.1 << 24,
                    bottom.1 >> 40,
                ];
                let pixel = call.output.add((y * width + x) * S::LANES);
                for octet in 0..4 {
                    let to = pixel.add(octet_offset::<S>(octet, pitch));
                    *to.cast() = (octets[octet] ^ shift).to_le_bytes();
                }
            }
        }
    }
}

/// From a pixel's first channel to the first of its `octet`.
#[inline(always)]
pub(super) fn octet_offset<S: Simd>(octet: usize, pitch: usize) -> usize {
    octet * OCTET / S::LANES * pitch + octet * OCTET % S::LANES
}
