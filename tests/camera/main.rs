//! Video files, cameras, calibration and the doctor, with real programs and a real browser.

mod clips;
mod doctor;
mod files;
mod room;
mod rtsp;
#[path = "../support/mod.rs"]
mod support;
#[cfg(feature = "v4l2")]
mod v4l2;
mod watching;
