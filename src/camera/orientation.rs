//! Turns the picture of a camera that is mounted sideways, upside down or mirrored.

use crate::config::Rotation;
use crate::frame::Frame;

/// The picture is rotated first; `mirror` then swaps the upright picture's left and right.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Orientation {
    pub rotate: Rotation,
    pub mirror: bool,
}

impl Orientation {
    /// Turns `frame` upright. `spare` is working memory, kept by the caller between frames.
    pub(super) fn apply(self, frame: &mut Frame, spare: &mut Vec<u8>) {
        if self == Self::default() {
            return;
        }
        let (width, height) = (frame.width(), frame.height());
        let (transpose, flip_x, flip_y) = match self.rotate {
            Rotation::None => (false, self.mirror, false),
            Rotation::Quarter => (true, !self.mirror, false),
            Rotation::Half => (false, !self.mirror, true),
            Rotation::ThreeQuarters => (true, self.mirror, true),
        };
        if transpose {
            frame.resize(height, width);
        }
        for (plane, shrink) in frame.planes_mut().into_iter().zip([1, 2, 2]) {
            let mut row_len = width / shrink;
            if transpose {
                spare.clear();
                spare.extend_from_slice(plane);
                transpose_plane(spare, row_len, plane);
                row_len = height / shrink;
            }
            if flip_y {
                plane.reverse();
            }
            if flip_x != flip_y {
                plane.chunks_exact_mut(row_len).for_each(<[u8]>::reverse);
            }
        }
    }
}

fn transpose_plane(from: &[u8], width: usize, to: &mut [u8]) {
    /// Few enough source rows to stay in the first-level cache.
    const BAND: usize = 32;
    let height = from.len() / width;
    for (band, rows) in from.chunks(BAND * width).enumerate() {
        for (x, column) in to.chunks_exact_mut(height).enumerate() {
            for (pixel, row) in column[band * BAND..].iter_mut().zip(rows.chunks_exact(width)) {
                *pixel = row[x];
            }
        }
    }
}
