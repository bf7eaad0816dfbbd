//! A laptop's camera, through `nokhwa`: the way to try gaitd live on macOS.

use std::sync::mpsc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use nokhwa::utils::{CameraFormat, CameraIndex, FrameFormat, RequestedFormat, RequestedFormatType};

use super::Settings;
use super::encoding::{Encoding, Mode, Unpacker};
use super::feed::{Absent, Feed};
use crate::frame::Frame;

const FORMATS: [FrameFormat; 4] =
    [FrameFormat::NV12, FrameFormat::YUYV, FrameFormat::MJPEG, FrameFormat::GRAY];
const ENCODINGS: [Encoding; 4] = [Encoding::Nv12, Encoding::Yuyv, Encoding::Mjpeg, Encoding::Grey];
const MAX_DAMAGED_IN_A_ROW: u32 = 100;

pub struct Webcam {
    number: u32,
    camera: nokhwa::Camera,
    unpacker: Unpacker,
    opened: Instant,
}

impl Webcam {
    pub fn open(number: u32, settings: &Settings) -> Result<Self> {
        let (answer, asked) = mpsc::channel();
        nokhwa::nokhwa_initialize(move |allowed| {
            let _ = answer.send(allowed);
        });
        ensure!(
            asked.recv_timeout(Duration::from_secs(60)) == Ok(true),
            "the system does not let gaitd use the webcam; allow it in the privacy settings"
        );
        let absent = |error| absent(number, error);
        let request = |kind| RequestedFormat::with_formats(kind, &FORMATS);
        let index = CameraIndex::Index(number);
        let mut camera =
            nokhwa::Camera::new(index, request(RequestedFormatType::None)).map_err(absent)?;
        let offered = camera.compatible_camera_formats().map_err(absent)?;
        let unusable = "the webcam offers none of YUYV, NV12, MJPEG and GREY; use another camera";
        let best = Mode::best(offered.iter().filter_map(mode_of), settings).context(unusable)?;
        let format =
            offered.iter().find(|format| mode_of(format) == Some(best)).context(unusable)?;
        camera.set_camera_requset(request(RequestedFormatType::Exact(*format))).map_err(absent)?;
        camera.open_stream().map_err(absent)?;
        let Mode { encoding, size, .. } = mode_of(&camera.camera_format()).context(unusable)?;
        let unpacker = Unpacker::new(encoding, size, 0, encoding == Encoding::Grey);
        Ok(Self { number, camera, unpacker, opened: Instant::now() })
    }
}

impl Feed for Webcam {
    fn read(&mut self, frame: &mut Frame) -> Result<u32> {
        let mut damaged = 0;
        loop {
            let buffer = self.camera.frame().map_err(|error| absent(self.number, error))?;
            let stamp = buffer.capture_timestamp().unwrap_or_else(|| self.opened.elapsed());
            frame.time_s = stamp.as_secs_f64();
            match self.unpacker.unpack(buffer.buffer(), frame) {
                Ok(()) => return Ok(damaged),
                Err(cause) => ensure!(
                    damaged < MAX_DAMAGED_IN_A_ROW,
                    "the webcam sends only damaged frames ({cause}); use another camera"
                ),
            }
            damaged += 1;
        }
    }
}

fn mode_of(format: &CameraFormat) -> Option<Mode> {
    Some(Mode {
        encoding: ENCODINGS[FORMATS.iter().position(|&known| known == format.format())?],
        size: [format.width() as usize, format.height() as usize],
        rate_hz: format.frame_rate().into(),
    })
}

fn absent(number: u32, error: nokhwa::NokhwaError) -> Absent {
    Absent(format!(
        "cannot use webcam {number} ({error}); plug it in and close programs that use it"
    ))
}
