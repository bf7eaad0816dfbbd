//! Video files, cameras, calibration and the doctor, with real programs and a real browser.

mod calibrate;
mod camera_file;
mod clips;
mod doctor;
mod files;
mod footage;
mod ribbon;
mod room;
mod rtsp;
#[path = "../support/mod.rs"]
mod support;
#[cfg(feature = "v4l2")]
mod v4l2;
mod watching;
