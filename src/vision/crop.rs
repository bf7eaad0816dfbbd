//! Cuts the network's square RGB input out of a frame, converting only the pixels it needs.

use std::ops::Range;

use super::area::Area;
use crate::frame::{Frame, rgb_from_yuv};
use crate::model::pose::{CROP_BYTES, CROP_PX};
use crate::model::vectorised;
use crate::pose::Greys;

const BLACK: [u8; 3] = [16, 128, 128];
/// A crop whose brightest luma is below this is brightened to it: the network knows few night pictures.
const BRIGHT_LUMA: f32 = 200.0;
const MAX_GAIN: f32 = 4.0;

/// Long enough for any `u16` and the place after it, which spares a check at each pixel.
type Row = [u16; u16::MAX as usize + 2];

pub struct Crop {
    planes: [Vec<u8>; 3],
    blended_row: Box<Row>,
    rgb: Vec<u8>,
}

/// Along one axis, the crop's pixels that lie in a plane. Each is between two of the plane's.
struct Taps {
    first: usize,
    before: Vec<u16>,
    /// Of the pixel after, in 256ths.
    weights: Vec<u16>,
}

impl Default for Crop {
    fn default() -> Self {
        Self {
            planes: BLACK.map(|value| vec![value; CROP_PX * CROP_PX]),
            blended_row: Box::new([0; _]),
            rgb: vec![0; CROP_BYTES],
        }
    }
}

impl Crop {
    /// Whatever of `square` lies outside the frame is black.
    pub fn cut(&mut self, frame: &Frame, square: &Area) -> &[u8] {
        self.cut_luma(frame, square);
        self.resample(frame, square, 1..3);
        let ([luma, blue, red], pixels) = (&self.planes, self.rgb.as_chunks_mut().0);
        vectorised(
            #[inline(always)]
            || {
                for (((rgb, &y), &u), &v) in pixels.iter_mut().zip(luma).zip(blue).zip(red) {
                    *rgb = rgb_from_yuv([y, u, v]);
                }
            },
        );
        &self.rgb
    }

    /// As much of a cut as [`Self::greys`] needs.
    pub fn cut_luma(&mut self, frame: &Frame, square: &Area) {
        self.resample(frame, square, 0..1);
        brighten(&mut self.planes[0]);
    }

    /// Of the last cut.
    pub fn greys(&self) -> Greys {
        const STEP: usize = CROP_PX / Greys::SIDE;
        Greys(Box::new(std::array::from_fn(|index| {
            let corner = STEP * (index / Greys::SIDE * CROP_PX + index % Greys::SIDE);
            let block = (0..STEP).flat_map(|row| &self.planes[0][corner + row * CROP_PX..][..STEP]);
            (block.map(|&luma| usize::from(luma)).sum::<usize>() / (STEP * STEP)) as u8
        })))
    }

    /// `planes` are the luma's, or both of the chroma's.
    fn resample(&mut self, frame: &Frame, square: &Area, planes: Range<usize>) {
        let shrink = if planes.start == 0 { 1 } else { 2 };
        let (width, height) = (frame.width() / shrink, frame.height() / shrink);
        let step = square.size().x / (CROP_PX * shrink) as f32;
        let columns = Taps::new(square.min.x / shrink as f32, step, width);
        let rows = Taps::new(square.min.y / shrink as f32, step, height);
        for plane in planes {
            let (source, out) = (frame.planes()[plane], &mut self.planes[plane]);
            out.fill(BLACK[plane]);
            let out_rows = out.as_chunks_mut::<CROP_PX>().0.iter_mut().skip(rows.first);
            for ((out, &y), &down) in out_rows.zip(&rows.before).zip(&rows.weights) {
                let pair = source[usize::from(y) * width..][..2 * width].split_at(width);
                vectorised(
                    #[inline(always)]
                    || columns.blend(pair, down, &mut self.blended_row, out),
                );
            }
        }
    }
}

impl Taps {
    fn new(start: f32, step: f32, plane_side: usize) -> Self {
        let place = |index: usize| start + (index as f32 + 0.5) * step;
        let inside =
            |index: &usize| plane_side > 1 && (0.0..plane_side as f32).contains(&place(*index));
        let tap = |index: usize| {
            let at = (place(index) - 0.5).clamp(0.0, plane_side as f32 - 1.001);
            (at as u16, (at.fract() * 256.0).round() as u16)
        };
        let (before, weights) = (0..CROP_PX).filter(inside).map(tap).unzip();
        Self { first: (0..CROP_PX).find(inside).unwrap_or(0), before, weights }
    }

    /// One row of the crop from two of the plane. In three passes, so that only the picking of
    /// pixels goes one at a time.
    #[inline(always)]
    fn blend(&self, (upper, lower): (&[u8], &[u8]), down: u16, row: &mut Row, out: &mut [u8]) {
        let (Some(&left), Some(&right)) = (self.before.first(), self.before.last()) else { return };
        let (left, right) = (usize::from(left), usize::from(right));
        let sources = upper[left..].iter().zip(&lower[left..]);
        for (blended, (&upper, &lower)) in row[left..right + 2].iter_mut().zip(sources) {
            *blended = u16::from(upper) * (256 - down) + u16::from(lower) * down;
        }
        let mut pairs = [[0u16; 2]; CROP_PX];
        for (pair, &x) in pairs.iter_mut().zip(&self.before) {
            pair.copy_from_slice(&row[usize::from(x)..][..2]);
        }
        for ((out, pair), &across) in out[self.first..].iter_mut().zip(&pairs).zip(&self.weights) {
            let (before, after, across) =
                (u32::from(pair[0]), u32::from(pair[1]), u32::from(across));
            *out = ((before * (256 - across) + after * across + (1 << 15)) >> 16) as u8;
        }
    }
}

fn brighten(luma: &mut [u8]) {
    let black = BLACK[0];
    let brightest = luma.iter().copied().max().unwrap_or(black);
    let gain = ((BRIGHT_LUMA - f32::from(black)) / f32::from(brightest.saturating_sub(black)))
        .min(MAX_GAIN);
    if gain > 1.0 {
        let gain_64ths = (64.0 * gain) as u16;
        luma.iter_mut().for_each(|y| {
            *y = black + (u16::from(y.saturating_sub(black)) * gain_64ths / 64) as u8
        });
    }
}
