//! Where frames come from: video files, cameras and the simulator.
//!
//! Every source gives upright [`Frame`](crate::frame::Frame)s with true timestamps. No source
//! writes a picture to disk; only `simulate` and `analyze --overlay` use [`VideoWriter`].

mod capture;
mod container;
mod control;
#[cfg(any(feature = "v4l2", feature = "webcam"))]
mod encoding;
mod feed;
mod ffmpeg;
mod finder;
mod live;
mod orientation;
mod pixels;
mod program;
mod ribbon;
mod rtsp;
mod source;
mod status;
#[cfg(feature = "v4l2")]
mod v4l2;
mod video_file;
mod video_writer;
mod watch;
#[cfg(feature = "webcam")]
mod webcam;

pub use capture::{Capture, Event, Settings, marks};
pub use control::Control;
pub use orientation::Orientation;
pub use source::Source;
pub use status::{State, Status};
pub use video_file::VideoFile;
pub use video_writer::VideoWriter;
pub use watch::{DARK, DARK_BELOW, brightness};

pub use crate::config::Rotation;

/// 4K in any shape that phones record. Beyond it, one frame takes more memory than a unit has.
pub const MAX_SIDE_PX: usize = 4096;
