//! Converts what decoders and drivers deliver into a frame's own layout and range.

use crate::frame::Frame;

/// From JPEG's 0 to 255 into video range.
pub fn narrow_range(frame: &mut Frame) {
    let [y, u, v] = frame.planes_mut();
    for (plane, gain, round) in [(y, 220, 80), (u, 225, 0), (v, 225, 0)] {
        for value in plane {
            *value = ((u16::from(*value) * gain + round) >> 8) as u8 + 16;
        }
    }
}
