//! One opening of a live camera, from its first frame until it fails or is closed.

use std::io::ErrorKind;

use anyhow::Result;

use super::{Settings, Source, State, ribbon, rtsp};
use crate::frame::Frame;

/// The camera is released when this is dropped.
pub trait Feed {
    /// Waits a limited time for the next frame, which is timed by the camera's own clock.
    /// Returns how many frames are known to be lost before it.
    fn read(&mut self, frame: &mut Frame) -> Result<u32>;
}

/// An error that means the camera is not there, as opposed to there but unusable.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Absent(pub String);

pub const STALLED: &str = "the camera has stopped sending frames; check its cable and power";

pub fn open(source: &Source, settings: &Settings) -> Result<Box<dyn Feed>> {
    Ok(match source {
        #[cfg(feature = "v4l2")]
        Source::Device(path) => Box::new(super::v4l2::Device::open(path, settings)?),
        #[cfg(feature = "webcam")]
        Source::Webcam(number) => Box::new(super::webcam::Webcam::open(*number, settings)?),
        Source::Rtsp(url) => Box::new(rtsp::Stream::open(url)?),
        Source::PiCamera(number) => Box::new(ribbon::Ribbon::pi(*number, settings)?),
        Source::Jetson(number) => Box::new(ribbon::Ribbon::jetson(*number, settings)?),
        _ => unreachable!("`Capture::start` lets only cameras of this build come here"),
    })
}

/// The state that an error leaves the camera in, and what to tell the operator.
pub fn diagnose(error: &anyhow::Error) -> (State, String) {
    if error.downcast_ref::<std::io::Error>().is_some_and(|io| io.kind() == ErrorKind::TimedOut) {
        (State::Stalled, STALLED.into())
    } else if error.is::<Absent>() {
        (State::Unplugged, format!("{error:#}"))
    } else {
        (State::Failed, format!("{error:#}"))
    }
}
