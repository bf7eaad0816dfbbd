//! The ways in which USB cameras deliver pictures, and the choice among a camera's modes.

use anyhow::{Context, Result, ensure};
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::{bytestream::ZCursor, options::DecoderOptions};

use super::{MAX_SIDE_PX, Settings, pixels};
use crate::frame::Frame;

/// In order of preference: cheapest first, and colour before none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Encoding {
    Nv12,
    Yuyv,
    Mjpeg,
    Grey,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Mode {
    pub encoding: Encoding,
    pub size: [usize; 2],
    pub rate_hz: f64,
}

impl Mode {
    /// Timing steps needs frames more than it needs pixels, so the rate counts first. USB 2 cameras
    /// offer uncompressed 720p at 10 frames a second, and only MJPEG at 30.
    pub fn best(offered: impl Iterator<Item = Self>, wanted: &Settings) -> Option<Self> {
        let wanted_hz = f64::from(wanted.rate_hz);
        offered
            .filter(|mode| mode.size.iter().all(|side| (2..=MAX_SIDE_PX).contains(side)))
            .min_by_key(|mode| {
                let too_slow_by = (0.8 * wanted_hz - mode.rate_hz).max(0.0) as u32;
                let size_off =
                    mode.size[0].abs_diff(wanted.size[0]) + mode.size[1].abs_diff(wanted.size[1]);
                let rate_off = (mode.rate_hz - wanted_hz).abs().round() as u32;
                (too_slow_by, mode.encoding == Encoding::Grey, size_off, rate_off, mode.encoding)
            })
    }
}

/// Turns one camera's buffers into frames.
pub struct Unpacker {
    encoding: Encoding,
    size: [usize; 2],
    /// Bytes from one row to the next.
    stride: usize,
    full_range: bool,
    jpeg_planes: [Vec<u8>; 3],
}

impl Unpacker {
    /// `stride` is zero where rows are not padded.
    pub fn new(encoding: Encoding, size: [usize; 2], stride: usize, full_range: bool) -> Self {
        let row_bytes = if encoding == Encoding::Yuyv { 2 * size[0] } else { size[0] };
        let full_range = full_range || encoding == Encoding::Mjpeg;
        let stride = stride.max(row_bytes);
        Self { encoding, size, stride, full_range, jpeg_planes: Default::default() }
    }

    /// Fails for a damaged buffer.
    pub fn unpack(&mut self, bytes: &[u8], frame: &mut Frame) -> Result<()> {
        let ([width, height], stride) = (self.size.map(|side| side & !1), self.stride);
        let luma_bytes = stride * self.size[1];
        let needed = match self.encoding {
            Encoding::Nv12 => luma_bytes + stride * height / 2,
            Encoding::Yuyv | Encoding::Grey => luma_bytes,
            Encoding::Mjpeg => 0,
        };
        ensure!(bytes.len() >= needed, "a frame has {} of {needed} bytes", bytes.len());
        frame.resize(width, height);
        let [y, u, v] = frame.planes_mut();
        match self.encoding {
            Encoding::Nv12 => {
                gather::<1>(bytes, stride, 0, y, width);
                gather::<2>(&bytes[luma_bytes..], stride, 0, u, width / 2);
                gather::<2>(&bytes[luma_bytes..], stride, 1, v, width / 2);
            }
            Encoding::Yuyv => {
                gather::<2>(bytes, stride, 0, y, width);
                gather::<4>(bytes, 2 * stride, 1, u, width / 2);
                gather::<4>(bytes, 2 * stride, 3, v, width / 2);
            }
            Encoding::Grey => {
                gather::<1>(bytes, stride, 0, y, width);
                u.fill(128);
                v.fill(128);
            }
            Encoding::Mjpeg => self.decode_jpeg(bytes, [y, u, v])?,
        }
        if self.full_range {
            pixels::narrow_range(frame);
        }
        Ok(())
    }

    /// Takes the JPEG's own planes, with no detour through RGB.
    fn decode_jpeg(&mut self, bytes: &[u8], [y, u, v]: [&mut [u8]; 3]) -> Result<()> {
        // Unless strict, half a picture decodes as a whole one.
        let options = DecoderOptions::default().set_strict_mode(true);
        let mut decoder = JpegDecoder::new_with_options(ZCursor::new(bytes), options);
        decoder.decode_headers()?;
        let [width, height] = self.size;
        ensure!(decoder.dimensions() == Some((width, height)), "a frame has another size");
        let mut session = decoder.raw_output();
        let (layout, count) =
            session.layout().zip(session.num_components()).context("no planes")?;
        ensure!(matches!(count, 1 | 3), "a frame has {count} colour planes");
        ensure!((layout[0].width, layout[0].height) == (width, height), "the luma is subsampled");
        for (plane, info) in self.jpeg_planes.iter_mut().zip(layout) {
            plane.resize(info.byte_size, 0);
        }
        session.decode_into_planes(
            &mut self.jpeg_planes.each_mut().map(|plane| &mut plane[..])[..count],
        )?;

        gather::<1>(&self.jpeg_planes[0], layout[0].stride, 0, y, width & !1);
        for (index, to) in [(1, u), (2, v)] {
            let (from, info) = (&self.jpeg_planes[index], layout[index]);
            let row_step = info.stride * (info.height / (height / 2));
            match info.width / (width / 2) {
                1 if row_step > 0 => gather::<1>(from, row_step, 0, to, width / 2),
                2 if row_step > 0 => gather::<2>(from, row_step, 0, to, width / 2),
                _ => to.fill(128),
            }
        }
        Ok(())
    }
}

/// Fills a plane with byte `offset` of every `STEP` bytes, from rows `stride` apart.
#[inline(always)]
fn gather<const STEP: usize>(
    from: &[u8],
    stride: usize,
    offset: usize,
    to: &mut [u8],
    width: usize,
) {
    for (from, to) in from.chunks(stride).zip(to.chunks_exact_mut(width)) {
        for (group, pixel) in from.as_chunks::<STEP>().0.iter().zip(to) {
            *pixel = group[offset];
        }
    }
}

#[cfg(test)]
mod tests {
    use jpeg_encoder::{ColorType, Encoder, SamplingFactor};

    use super::*;
    use crate::camera::Source;
    use crate::frame::rgb_from_yuv;

    fn unpacked(encoding: Encoding, stride: usize, bytes: &[u8]) -> Result<Vec<u8>> {
        let mut frame = Frame::black(2, 2);
        Unpacker::new(encoding, [2, 2], stride, false).unpack(bytes, &mut frame)?;
        Ok(frame.bytes().to_vec())
    }

    #[test]
    fn padding_is_skipped_and_short_buffers_are_refused() {
        for (encoding, stride, bytes, chroma) in [
            (Encoding::Yuyv, 5, &[1, 5, 2, 6, 0, 3, 5, 4, 6, 0][..], [5, 6]),
            (Encoding::Nv12, 3, &[1, 2, 0, 3, 4, 0, 5, 6, 0], [5, 6]),
            (Encoding::Grey, 0, &[1, 2, 3, 4], [128, 128]),
        ] {
            assert_eq!(
                unpacked(encoding, stride, bytes).unwrap(),
                [&[1, 2, 3, 4][..], &chroma].concat()
            );
            assert!(unpacked(encoding, stride, &bytes[1..]).is_err());
        }
    }

    #[test]
    fn jpegs_keep_their_colours_and_half_a_jpeg_is_refused() {
        let (width, height, colours) = (70, 50, [[200, 40, 60], [20, 90, 230]]);
        let is_lower_right = |at: usize| at % width >= 32 && at / width >= 32;
        let rgb: Vec<u8> =
            (0..width * height).flat_map(|at| colours[usize::from(is_lower_right(at))]).collect();
        for sampling in [SamplingFactor::R_4_4_4, SamplingFactor::R_4_2_2, SamplingFactor::R_4_2_0]
        {
            let mut jpeg = Vec::new();
            let mut encoder = Encoder::new(&mut jpeg, 98);
            encoder.set_sampling_factor(sampling);
            encoder.encode(&rgb, width as u16, height as u16, ColorType::Rgb).unwrap();
            let mut unpacker = Unpacker::new(Encoding::Mjpeg, [width, height], 0, false);
            let mut frame = Frame::black(2, 2);
            unpacker.unpack(&jpeg, &mut frame).unwrap();
            let [y, u, v] = frame.planes();
            for (column, row, colour) in [(60, 10, 0), (10, 44, 0), (60, 44, 1)] {
                let half = row / 2 * width / 2 + column / 2;
                let seen = rgb_from_yuv([y[row * width + column], u[half], v[half]]);
                assert!(
                    seen.iter().zip(colours[colour]).all(|(a, b)| a.abs_diff(b) <= 4),
                    "{seen:?}"
                );
            }
            assert!(unpacker.unpack(&jpeg[..jpeg.len() - 40], &mut frame).is_err());
        }
    }

    /// Logitech's cameras leave such bytes in every frame, and the decoder is strict.
    #[test]
    fn stray_bytes_before_a_jpegs_markers_change_nothing() {
        let rgb: Vec<u8> = (0..64 * 48 * 3).map(|at| (at % 251) as u8).collect();
        let mut clean = Vec::new();
        let mut encoder = Encoder::new(&mut clean, 80);
        encoder.set_sampling_factor(SamplingFactor::R_4_2_2);
        encoder.set_restart_interval(4);
        encoder.encode(&rgb, 64, 48, ColorType::Rgb).unwrap();
        let decoded = |jpeg: &[u8]| {
            let mut frame = Frame::black(2, 2);
            Unpacker::new(Encoding::Mjpeg, [64, 48], 0, false).unpack(jpeg, &mut frame).unwrap();
            frame
        };
        for (count, stray) in (1..=12).flat_map(|count| [(count, 0), (count, 0x5a), (count, 0xff)])
        {
            let mut padded = Vec::new();
            for (at, &byte) in clean.iter().enumerate() {
                if let [0xff, 0xd0..=0xd7 | 0xd9, ..] = clean[at..] {
                    padded.extend(vec![stray; count]);
                }
                padded.push(byte);
            }
            padded.extend(vec![0; count]);
            assert!(decoded(&padded) == decoded(&clean), "{count} of {stray}");
        }
    }

    #[test]
    fn a_full_rate_beats_a_cheap_encoding_and_the_wanted_size() {
        let mode = |encoding, size, rate_hz| Mode { encoding, size, rate_hz };
        let mut offered = vec![
            mode(Encoding::Yuyv, [1280, 720], 10.0),
            mode(Encoding::Yuyv, [640, 480], 30.0),
            mode(Encoding::Mjpeg, [1280, 720], 30.0),
            mode(Encoding::Yuyv, [1280, 720], 29.97),
        ];
        while let Some(best) = Mode::best(offered.iter().copied(), &Settings::new(Source::Auto)) {
            assert_eq!(Some(best), offered.pop());
        }
        assert!(offered.is_empty());
    }

    #[test]
    fn fuzzed_buffers_give_a_frame_of_the_right_size_or_none() {
        use SamplingFactor::*;
        let pixels: Vec<u8> = (0..18 * 18 * 3).map(|at| at as u8).collect();
        crate::fuzz::run(400, |fuzz| {
            let [width, height] = [(); 2].map(|()| 2 + fuzz.below(17));
            let (mut encoding, mut clean) = (Encoding::Mjpeg, Vec::new());
            if fuzz.one_in(4) {
                encoding = fuzz.pick(&[Encoding::Nv12, Encoding::Yuyv, Encoding::Grey]);
                clean.clone_from(&pixels);
            } else {
                let mut encoder = Encoder::new(&mut clean, 90);
                encoder
                    .set_sampling_factor(fuzz.pick(&[R_4_4_4, R_4_2_2, R_4_2_0, R_4_4_0, R_4_1_1]));
                encoder.set_progressive(fuzz.one_in(4));
                let colours = fuzz.pick(&[ColorType::Rgb, ColorType::Luma]);
                encoder.encode(&pixels, width as u16, height as u16, colours).unwrap();
            }
            let mut unpacker = Unpacker::new(encoding, [width, height], fuzz.below(40), false);
            let mut frame = Frame::black(2, 2);
            let is_whole = unpacker.unpack(&fuzz.bytes(&clean), &mut frame).is_ok();
            assert!(!is_whole || frame.planes()[0].len() == (width & !1) * (height & !1));
            is_whole
        });
    }
}
