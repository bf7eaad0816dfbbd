//! The dynamic stride flow: a walker's outline, joined with how each part of them is moving.
//!
//! Grey levels are used only to find the motion. None is passed on, so the network sees neither a
//! face nor the colour of clothes.

use nalgebra::{Matrix2, Vector2};

/// Silhouette, edge, flow to the right and flow down.
pub const CHANNELS: usize = 4;
/// The flow that fills a channel either way, in picture heights a stride. A foot in swing has 1.5.
const FULL_FLOW: f32 = 2.5;
/// Lucas-Kanade's window, and that of the local contrast, reach this many pixels each way.
const REACH: usize = 2;
/// Each round finds a pixel or so more, and a foot moves three in a frame.
const ROUNDS: usize = 3;
/// Keeps flat places, where any flow would fit, at none.
const STIFFNESS: f32 = 2e-3;

#[derive(Clone)]
pub struct Plane {
    pub width: usize,
    pub values: Vec<f32>,
}

/// The walker in one frame. Both planes run from 0 to 1.
pub struct Glimpse {
    pub cover: Plane,
    pub grey: Plane,
}

impl Plane {
    pub fn from_fn([width, height]: [usize; 2], at: impl Fn(usize, usize) -> f32) -> Self {
        let mut values = Vec::with_capacity(width * height);
        (0..height).for_each(|y| values.extend((0..width).map(|x| at(x, y))));
        Self { width, values }
    }

    fn size(&self) -> [usize; 2] {
        [self.width, self.values.len() / self.width]
    }

    fn at(&self, x: usize, y: usize) -> f32 {
        self.values[y * self.width + x]
    }

    /// Between pixels. Beyond the edge, the edge goes on.
    pub fn near(&self, x: f32, y: f32) -> f32 {
        let [width, height] = self.size();
        let (x, y) = (x.clamp(0.0, width as f32 - 1.001), y.clamp(0.0, height as f32 - 1.001));
        let (left, top) = (x as usize, y as usize);
        let mix = |a: f32, b: f32, share: f32| a + share * (b - a);
        let row = |y| mix(self.at(left, y), self.at(left + 1, y), x - left as f32);
        mix(row(top), row(top + 1), y - top as f32)
    }

    fn with(&self, other: &Self, join: impl Fn(f32, f32) -> f32) -> Self {
        let values = self.values.iter().zip(&other.values).map(|(&a, &b)| join(a, b));
        Self { width: self.width, values: values.collect() }
    }

    /// Along x or y, with an odd number of taps. Beyond the edge is zero.
    fn filtered(&self, axis: usize, taps: &[f32]) -> Self {
        let (step, line) = [(1, self.width), (self.width, self.values.len())][axis];
        let (mut values, middle) = (vec![0.0; self.values.len()], taps.len() / 2);
        for (out, source) in values.chunks_mut(line).zip(self.values.chunks(line)) {
            for (index, tap) in taps.iter().enumerate() {
                let out = &mut out[middle.saturating_sub(index) * step..];
                let source = &source[index.saturating_sub(middle) * step..];
                out.iter_mut().zip(source).for_each(|(sum, value)| *sum += tap * value);
            }
        }
        Self { width: self.width, values }
    }

    fn smoothed(&self, taps: &[f32]) -> Self {
        self.filtered(0, taps).filtered(1, taps)
    }

    fn window_mean(&self) -> Self {
        const SIDE: usize = 2 * REACH + 1;
        self.smoothed(&[1.0 / SIDE as f32; SIDE])
    }

    fn slopes(&self) -> [Self; 2] {
        [0, 1].map(|axis| self.filtered(axis, &[-0.5, 0.0, 0.5]))
    }
}

/// Adds one picture of [`CHANNELS`] planes. `strides` is the time between the two frames.
pub fn add_picture(frames: &[Glimpse; 2], strides: f32, pictures: &mut Vec<u8>) {
    let levels = equalised_levels(frames);
    let flow = lucas_kanade(frames.each_ref().map(|frame| enhanced(frame, &levels)));
    let cover = frames[0].cover.with(&frames[1].cover, |a, b| (a + b) / 2.0);
    let [across, down] = cover.slopes();
    let edge = across.with(&down, |x, y| 2.0 * (x * x + y * y).sqrt());
    let area = cover.values.iter().sum::<f32>().max(1.0);
    let gain = 1.0 / (cover.size()[1] as f32 * strides * FULL_FLOW);
    let [right, down] = flow.map(|flow| {
        // What the whole body shares is only the crop's jitter.
        let shared = flow.with(&cover, |a, b| a * b).values.iter().sum::<f32>() / area;
        flow.with(&cover, |flow, cover| 0.5 + 0.5 * gain * cover * (flow - shared))
    });
    for plane in [cover, edge, right, down] {
        pictures.extend(plane.values.iter().map(|value| (255.0 * value + 0.5) as u8));
    }
}

fn level(grey: f32) -> usize {
    usize::from((255.0 * grey) as u8)
}

/// Spreads the person's grey levels evenly from 0 to 1. Both frames share the histogram, since the
/// flow relies on a point keeping its brightness.
fn equalised_levels(frames: &[Glimpse; 2]) -> [f32; 256] {
    let mut counts = [0.0; 256];
    for Glimpse { cover, grey } in frames {
        grey.values.iter().zip(&cover.values).for_each(|(&it, cover)| counts[level(it)] += cover);
    }
    let darkest = counts.iter().copied().find(|&count| count > 0.0).unwrap_or(0.0);
    let (rest, mut so_far) = ((counts.iter().sum::<f32>() - darkest).max(1.0), -darkest);
    counts.map(|count| {
        so_far += count;
        so_far.max(0.0) / rest
    })
}

/// Equalised, with local contrast added and noise taken out. The person is laid on black, so the
/// room's motion does not count and the outline shows whatever they wear.
fn enhanced(frame: &Glimpse, levels: &[f32; 256]) -> Plane {
    let even =
        frame.grey.with(&frame.cover, |grey, cover| cover * (1.0 + levels[level(grey)] / 2.0));
    let sharp = even.with(&even.window_mean(), |own, usual| own + (own - usual) / 2.0);
    sharp.smoothed(&[1.0, 4.0, 6.0, 4.0, 1.0].map(|tap| tap / 16.0))
}

/// In pixels, for the moment halfway between the frames.
fn lucas_kanade([before, after]: [Plane; 2]) -> [Plane; 2] {
    let size = before.size();
    let mut flow = [(); 2].map(|()| Plane::from_fn(size, |_, _| 0.0));
    let products = |a: &Plane, b: &Plane| a.with(b, |a, b| a * b).window_mean();
    for _ in 0..ROUNDS {
        let [before, after] = [(&before, -0.5), (&after, 0.5)].map(|(frame, share)| {
            Plane::from_fn(size, |x, y| {
                frame.near(x as f32 + share * flow[0].at(x, y), y as f32 + share * flow[1].at(x, y))
            })
        });
        let [x, y] = before.with(&after, |a, b| (a + b) / 2.0).slopes();
        let fall = before.with(&after, |a, b| a - b);
        let sums = [(&x, &x), (&x, &y), (&y, &y), (&x, &fall), (&y, &fall)];
        let sums = sums.map(|(a, b)| products(a, b));
        for index in 0..fall.values.len() {
            let [xx, xy, yy, xt, yt] = sums.each_ref().map(|sum| sum.values[index]);
            let inverse = Matrix2::new(xx + STIFFNESS, xy, xy, yy + STIFFNESS).try_inverse();
            let more = inverse.unwrap_or_default() * Vector2::new(xt, yt);
            (0..2).for_each(|axis| flow[axis].values[index] += more[axis]);
        }
    }
    flow
}

#[cfg(test)]
mod tests {
    use super::*;

    const SIZE: [usize; 2] = [32, 48];

    /// Two soft discs as thick as a leg, of which the lower is moved by `shift`.
    fn discs(shift: [f32; 2], brightness: f32) -> Glimpse {
        let disc = |x: usize, y: usize, [cx, cy]: [f32; 2]| {
            (3.0 - (x as f32 - cx).hypot(y as f32 - cy)).clamp(0.0, 1.0)
        };
        let lower = [16.0 + shift[0], 35.0 + shift[1]];
        let cover = Plane::from_fn(SIZE, |x, y| disc(x, y, [16.0, 12.0]) + disc(x, y, lower));
        Glimpse { cover, grey: Plane::from_fn(SIZE, |_, y| brightness * (1.0 + (y / 24) as f32)) }
    }

    fn picture(shift: [f32; 2], brightness: f32) -> Vec<u8> {
        let mut picture = Vec::new();
        let frames = [-0.5, 0.5].map(|share| discs(shift.map(|it| share * it), brightness));
        add_picture(&frames, 0.04, &mut picture);
        picture
    }

    #[test]
    fn a_limbs_motion_is_found_to_within_about_a_quarter() {
        for shift in [[0.0, 0.0], [0.6, -0.4], [-2.0, 1.0], [3.0, 0.0]] {
            let picture = picture(shift, 0.3);
            for axis in 0..2 {
                let at = |y: usize| f32::from(picture[((2 + axis) * 48 + y) * 32 + 16]);
                let found = (at(35) - at(12)) / 127.5 * FULL_FLOW * 48.0 * 0.04;
                assert!(
                    (found - shift[axis]).abs() < 0.15 + shift[axis].abs() / 4.0,
                    "{found} for {shift:?}"
                );
            }
        }
    }

    #[test]
    fn the_brightness_of_clothes_leaves_no_trace() {
        assert_eq!(picture([1.5, 0.5], 0.05), picture([1.5, 0.5], 0.45));
    }
}
