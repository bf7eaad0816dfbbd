//! Where frames come from: video files, cameras and the simulator.
//!
//! Every source gives upright [`Frame`](crate::frame::Frame)s with true timestamps. No picture is
//! ever written to disk here.

mod container;
mod ffmpeg;
mod orientation;
mod pixels;
mod program;
mod video_file;

pub use orientation::{Orientation, Rotation};
pub use video_file::VideoFile;

/// 4K in any shape that phones record. Beyond it, one frame takes more memory than a unit has.
pub const MAX_SIDE_PX: usize = 4096;
