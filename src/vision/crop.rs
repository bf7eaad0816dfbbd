//! Cuts the network's square RGB input out of a frame, converting only the pixels it needs.

use super::area::Area;
use crate::frame::{Frame, rgb_from_yuv};
use crate::model::pose::CROP_PX;
use crate::pose::Greys;

/// Colour is kept at half the detail, as it is in the frame.
const CHROMA_PX: usize = CROP_PX / 2;
const BLACK: [u8; 3] = [16, 128, 128];
/// A crop whose brightest luma is below this is brightened to it: the network knows few night pictures.
const BRIGHT_LUMA: f32 = 200.0;
const MAX_GAIN: f32 = 4.0;

pub struct Crop {
    planes: [Vec<u8>; 3],
    blended_row: Vec<u16>,
    rgb: Vec<u8>,
}

/// A place between two neighbouring pixels: the first one, and the second's weight in 256ths.
type Tap = (usize, u16);

impl Default for Crop {
    fn default() -> Self {
        Self {
            planes: [CROP_PX, CHROMA_PX, CHROMA_PX].map(|side| vec![0; side * side]),
            blended_row: Vec::new(),
            rgb: vec![0; 3 * CROP_PX * CROP_PX],
        }
    }
}

impl Crop {
    /// Whatever of `square` lies outside the frame is black.
    pub fn cut(&mut self, frame: &Frame, square: &Area) -> &[u8] {
        self.cut_luma(frame, square);
        for plane in 1..3 {
            self.resample(frame, square, plane);
        }
        let [luma, blue, red] = &self.planes;
        let rows = self.rgb.chunks_exact_mut(3 * CROP_PX).zip(luma.chunks_exact(CROP_PX));
        for (row, (rgb, luma)) in rows.enumerate() {
            let [blue, red] = [blue, red].map(|it| &it[row / 2 * CHROMA_PX..][..CHROMA_PX]);
            let pairs = rgb.as_chunks_mut::<6>().0.iter_mut().zip(luma.as_chunks::<2>().0);
            for (((rgb, luma), &u), &v) in pairs.zip(blue).zip(red) {
                *rgb = bytemuck::cast(luma.map(|y| rgb_from_yuv([y, u, v])));
            }
        }
        &self.rgb
    }

    /// As much of a cut as [`Self::greys`] needs.
    pub fn cut_luma(&mut self, frame: &Frame, square: &Area) {
        self.resample(frame, square, 0);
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

    fn resample(&mut self, frame: &Frame, square: &Area, plane: usize) {
        let shrink = if plane == 0 { 1 } else { 2 };
        let (source, width, height) =
            (frame.planes()[plane], frame.width() / shrink, frame.height() / shrink);
        let (side, step) = (CROP_PX / shrink, square.size().x / CROP_PX as f32);
        let (left, columns) = taps(square.min.x / shrink as f32, step, side, width);
        let (top, rows) = taps(square.min.y / shrink as f32, step, side, height);
        self.planes[plane].fill(BLACK[plane]);
        let (Some(&(first, _)), Some(&(last, _))) = (columns.first(), columns.last()) else {
            return;
        };

        for (out, &(y, down)) in self.planes[plane].chunks_exact_mut(side).skip(top).zip(&rows) {
            let [upper, lower] = [y, y + 1].map(|y| &source[y * width..][first..last + 2]);
            let blend = |(&upper, &lower): (&u8, &u8)| {
                u16::from(upper) * (256 - down) + u16::from(lower) * down
            };
            self.blended_row.clear();
            self.blended_row.extend(upper.iter().zip(lower).map(blend));
            for (out, &(x, across)) in out[left..].iter_mut().zip(&columns) {
                let (pair, across) = (&self.blended_row[x - first..][..2], u32::from(across));
                *out = ((u32::from(pair[0]) * (256 - across)
                    + u32::from(pair[1]) * across
                    + (1 << 15))
                    >> 16) as u8;
            }
        }
    }
}

/// Along one axis: the first crop pixel that lies in the plane, and the taps from there on.
fn taps(start: f32, step: f32, side: usize, plane_side: usize) -> (usize, Vec<Tap>) {
    let place = |index: usize| start + (index as f32 + 0.5) * step;
    let inside =
        |index: &usize| plane_side > 1 && (0.0..plane_side as f32).contains(&place(*index));
    let tap = |index: usize| {
        let at = (place(index) - 0.5).clamp(0.0, plane_side as f32 - 1.001);
        (at as usize, (at.fract() * 256.0).round() as u16)
    };
    ((0..side).find(inside).unwrap_or(0), (0..side).filter(inside).map(tap).collect())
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
