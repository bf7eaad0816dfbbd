//! One upright picture and the moment it was taken.

/// Planar YUV 4:2:0 in BT.601 video range, with square pixels and even sides.
///
/// Decoders and cameras give this or something close to it, and the motion gate needs only the
/// luma, so colour is converted only for the pixels that a network looks at.
#[derive(Clone, PartialEq)]
pub struct Frame {
    /// Seconds on the source's own clock, strictly increasing. For a file, since its first frame.
    pub time_s: f64,
    width: usize,
    height: usize,
    bytes: Vec<u8>,
}

impl Frame {
    /// # Panics
    /// If a side is zero or odd: sources crop to even sides.
    pub fn black(width: usize, height: usize) -> Self {
        let mut frame = Self { time_s: 0.0, width: 0, height: 0, bytes: Vec::new() };
        frame.resize(width, height);
        frame.bytes[..width * height].fill(16);
        frame
    }

    /// Keeps the buffer, so the picture must be written anew.
    pub fn resize(&mut self, width: usize, height: usize) {
        assert!(width > 0 && height > 0 && width.is_multiple_of(2) && height.is_multiple_of(2));
        self.bytes.resize(width * height * 3 / 2, 128);
        (self.width, self.height) = (width, height);
    }

    pub fn width(&self) -> usize {
        self.width
    }

    pub fn height(&self) -> usize {
        self.height
    }

    /// The three planes end to end, as in ffmpeg's `yuv420p`.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        &mut self.bytes
    }

    pub fn luma(&self) -> &[u8] {
        &self.bytes[..self.width * self.height]
    }

    /// Y, then U and V at half the width and height.
    pub fn planes(&self) -> [&[u8]; 3] {
        let (y, chroma) = self.bytes.split_at(self.width * self.height);
        let (u, v) = chroma.split_at(chroma.len() / 2);
        [y, u, v]
    }

    pub fn planes_mut(&mut self) -> [&mut [u8]; 3] {
        let (y, chroma) = self.bytes.split_at_mut(self.width * self.height);
        let (u, v) = chroma.split_at_mut(chroma.len() / 2);
        [y, u, v]
    }
}

/// Leaves the pixels out, so that no picture can reach a log.
impl std::fmt::Debug for Frame {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Frame({} x {} at {:.3} s)", self.width, self.height, self.time_s)
    }
}

#[inline(always)]
pub fn rgb_from_yuv([y, u, v]: [u8; 3]) -> [u8; 3] {
    let (y, u, v) = (298 * (i32::from(y) - 16) + 128, i32::from(u) - 128, i32::from(v) - 128);
    let byte = |value: i32| (value >> 8).clamp(0, 255) as u8;
    [byte(y + 409 * v), byte(y - 100 * u - 208 * v), byte(y + 516 * u)]
}

#[inline]
pub fn yuv_from_rgb(rgb: [u8; 3]) -> [u8; 3] {
    let [r, g, b] = rgb.map(i32::from);
    let scaled = |value: i32, offset: i32| (((value + 128) >> 8) + offset) as u8;
    [
        scaled(66 * r + 129 * g + 25 * b, 16),
        scaled(-38 * r - 74 * g + 112 * b, 128),
        scaled(112 * r - 94 * g - 18 * b, 128),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn colours_survive_the_round_trip() {
        for rgb in [[0, 0, 0], [255, 255, 255], [200, 30, 60], [10, 240, 90], [5, 20, 250]] {
            let back = rgb_from_yuv(yuv_from_rgb(rgb));
            assert!(
                rgb.iter().zip(back).all(|(a, b)| a.abs_diff(b) <= 2),
                "{rgb:?} became {back:?}"
            );
        }
    }
}
