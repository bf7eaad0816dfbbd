//! Video files, cameras, calibration and the doctor, with real programs and a real browser.

mod clips;
mod files;
mod rtsp;
#[cfg(feature = "v4l2")]
mod v4l2;
mod watching;
