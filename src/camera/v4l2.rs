//! USB and other V4L2 cameras, with memory-mapped buffers and the driver's timestamps.

use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use rustix::io::Errno;
use v4l::capability::Flags;
use v4l::control::{Control, Value};
use v4l::format::{Colorspace, FieldOrder, Quantization};
use v4l::frameinterval::FrameIntervalEnum;
use v4l::framesize::FrameSizeEnum;
use v4l::io::traits::{CaptureStream, Stream as _};
use v4l::video::{Capture, capture::Parameters};
use v4l::{Format, FourCC, Fraction};

use super::encoding::{Encoding, Mode, Unpacker};
use super::feed::{Absent, Feed};
use super::{MAX_SIDE_PX, Settings, ffmpeg};
use crate::frame::Frame;

const ENCODINGS: [(&[u8; 4], Encoding); 5] = [
    (b"NV12", Encoding::Nv12),
    (b"YUYV", Encoding::Yuyv),
    (b"MJPG", Encoding::Mjpeg),
    (b"JPEG", Encoding::Mjpeg),
    (b"GREY", Encoding::Grey),
];
const BUFFERS: u32 = 8;
/// USB cameras take up to three seconds to send their first frame.
const PATIENCE: Duration = Duration::from_secs(5);
/// `V4L2_CID_EXPOSURE_AUTO_PRIORITY`: whether the camera may lower its rate in dim light.
const RATE_MAY_VARY: u32 = 0x009a_0903;

pub struct Device {
    path: PathBuf,
    /// Taken only when dropped.
    stream: Option<v4l::io::mmap::Stream<'static>>,
    unpacker: Unpacker,
    opened: Instant,
    last_sequence: Option<u32>,
}

impl Device {
    pub fn open(path: &Path, settings: &Settings) -> Result<Self> {
        let explain = |error| explain(path, error);
        let device = v4l::Device::with_path(path).map_err(explain)?;
        let can = device.query_caps().map_err(explain)?.capabilities;
        ensure!(
            can.contains(Flags::VIDEO_CAPTURE | Flags::STREAMING),
            "{} gives no pictures that gaitd can read; for a USB camera use its \
             ...-video-index0 in /dev/v4l/by-id, and for a ribbon camera `picamera` or `jetson`",
            path.display()
        );
        let unusable = || {
            format!(
                "{} offers none of YUYV, NV12, MJPEG and GREY; \
                 for a ribbon camera use the source `picamera` or `jetson`",
                path.display()
            )
        };
        let offered = modes(&device, settings).map_err(explain)?;
        let mode =
            Mode::best(offered.iter().map(|offer| offer.1), settings).with_context(unusable)?;
        let (fourcc, _) = offered.iter().find(|offer| offer.1 == mode).expect("chosen from these");
        let mut asked = Format::new(mode.size[0] as u32, mode.size[1] as u32, *fourcc);
        asked.field_order = FieldOrder::Progressive;
        // The driver has the last word.
        let format = device.set_format(&asked).map_err(explain)?;
        let encoding = encoding_of(format.fourcc).with_context(unusable)?;
        let size = [format.width as usize, format.height as usize];
        ensure!(size.iter().all(|side| (2..=MAX_SIDE_PX).contains(side)), ffmpeg::too_large());
        ensure!(
            matches!(format.field_order, FieldOrder::Any | FieldOrder::Progressive),
            "{} gives interlaced television pictures, whose pixels are not square; use a USB camera",
            path.display()
        );
        // Many cameras have neither setting, and the rate is measured in any case.
        let _ = device.set_params(&Parameters::with_fps(mode.rate_hz.round() as u32));
        let _ = device.set_control(Control { id: RATE_MAY_VARY, value: Value::Boolean(false) });
        tracing::debug!("{}: {} at {} x {}", path.display(), format.fourcc, size[0], size[1]);

        let full_range = match format.quantization {
            Quantization::FullRange => true,
            Quantization::LimitedRange => false,
            Quantization::Default => {
                encoding == Encoding::Grey || matches!(format.colorspace, Colorspace::JPEG)
            }
        };
        let kind = v4l::buffer::Type::VideoCapture;
        let mut stream =
            v4l::io::mmap::Stream::with_buffers(&device, kind, BUFFERS).map_err(explain)?;
        stream.set_timeout(PATIENCE);
        Ok(Self {
            path: path.into(),
            stream: Some(stream),
            unpacker: Unpacker::new(encoding, size, format.stride as usize, full_range),
            opened: Instant::now(),
            last_sequence: None,
        })
    }
}

impl Feed for Device {
    fn read(&mut self, frame: &mut Frame) -> Result<u32> {
        let stream = self.stream.as_mut().expect("not dropped");
        let deadline = Instant::now() + PATIENCE;
        loop {
            let (buffer, about) = stream.next().map_err(|error| explain(&self.path, error))?;
            let unpacked = if about.flags.contains(v4l::buffer::Flags::ERROR) {
                Err(anyhow!("the driver marks them so"))
            } else {
                self.unpacker.unpack(&buffer[..buffer.len().min(about.bytesused as usize)], frame)
            };
            match unpacked {
                Ok(()) => {
                    let stamp = Duration::from(about.timestamp);
                    let stamp = if stamp.is_zero() { self.opened.elapsed() } else { stamp };
                    frame.time_s = stamp.as_secs_f64();
                    let before = self.last_sequence.replace(about.sequence);
                    return Ok(
                        before.map_or(0, |n| about.sequence.saturating_sub(n).saturating_sub(1))
                    );
                }
                Err(cause) => ensure!(
                    Instant::now() < deadline,
                    "{} sends only damaged frames ({cause}); try a shorter cable or another port",
                    self.path.display()
                ),
            }
        }
    }
}

impl Drop for Device {
    /// `v4l` panics if it cannot stop the stream, and again if it cannot free the buffers. The
    /// capture thread survives one panic, but two would abort the process.
    fn drop(&mut self) {
        if let Some(mut stream) = self.stream.take()
            && let Err(error) = stream.stop()
            && Errno::from_io_error(&error) != Some(Errno::NODEV)
        {
            tracing::warn!("cannot stop {}: {error}", self.path.display());
            std::mem::forget(stream);
        }
    }
}

fn encoding_of(fourcc: FourCC) -> Option<Encoding> {
    ENCODINGS.iter().find(|(code, _)| **code == fourcc.repr).map(|&(_, encoding)| encoding)
}

/// Where a driver lists a range or nothing, it is offered what is wanted and adjusts it.
fn modes(device: &v4l::Device, wanted: &Settings) -> io::Result<Vec<(FourCC, Mode)>> {
    let mut modes = Vec::new();
    for fourcc in device.enum_formats()?.into_iter().map(|format| format.fourcc) {
        let Some(encoding) = encoding_of(fourcc) else { continue };
        let sizes = device.enum_framesizes(fourcc).into_iter().flatten().filter_map(|found| {
            let FrameSizeEnum::Discrete(size) = found.size else { return None };
            Some([size.width as usize, size.height as usize])
        });
        for size in or_else(sizes, wanted.size) {
            let intervals = device.enum_frameintervals(fourcc, size[0] as u32, size[1] as u32);
            let rates = intervals.into_iter().flatten().filter_map(|found| match found.interval {
                FrameIntervalEnum::Discrete(Fraction { numerator: seconds @ 1.., denominator }) => {
                    Some(f64::from(denominator) / f64::from(seconds))
                }
                _ => None,
            });
            let rates = or_else(rates, wanted.rate_hz.into());
            modes.extend(
                rates.into_iter().map(|rate_hz| (fourcc, Mode { encoding, size, rate_hz })),
            );
        }
    }
    Ok(modes)
}

fn or_else<T>(listed: impl Iterator<Item = T>, wanted: T) -> Vec<T> {
    let listed: Vec<T> = listed.collect();
    if listed.is_empty() { vec![wanted] } else { listed }
}

fn explain(path: &Path, error: io::Error) -> anyhow::Error {
    let path = path.display();
    match Errno::from_io_error(&error) {
        Some(Errno::NOENT | Errno::NODEV | Errno::NXIO) => Absent(format!(
            "{path} is not connected; plug the camera in, or name one from /dev/v4l/by-id"
        ))
        .into(),
        Some(Errno::ACCESS | Errno::PERM) => anyhow!(
            "cannot open {path}: permission denied; add the user to the `video` group and log in again"
        ),
        Some(Errno::BUSY) => anyhow!(
            "{path} is in use by another program; stop that first (`sudo systemctl stop gaitd`)"
        ),
        // USB's word for too little bandwidth.
        Some(Errno::NOSPC) => anyhow!(
            "the USB port has no bandwidth left for {path}; give the camera a port of its own"
        ),
        Some(Errno::NOTTY) => anyhow!("{path} is not a camera; name one from /dev/v4l/by-id"),
        _ => anyhow!(error)
            .context(format!("cannot capture from {path}; unplug it and plug it in again")),
    }
}
