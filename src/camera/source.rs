//! What `--source` can name.

use std::fmt;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Result, bail};

use super::rtsp::RtspUrl;

/// Safe to log: neither `Display` nor `Debug` shows a password.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    /// The first USB camera, or else the board's ribbon camera.
    Auto,
    Device(PathBuf),
    Rtsp(RtspUrl),
    PiCamera(u32),
    Jetson(u32),
    Webcam(u32),
    Simulated,
    File(PathBuf),
}

impl FromStr for Source {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let (name, number) = text.split_once(':').unwrap_or((text, "0"));
        let path = Path::new(text);
        Ok(match (name, number.parse()) {
            ("", _) => bail!("the source is empty; name a camera or a video file, or use `auto`"),
            ("auto", Ok(0)) => Self::Auto,
            ("simulated", Ok(0)) => Self::Simulated,
            ("picamera", Ok(number)) => Self::PiCamera(number),
            ("jetson", Ok(number)) => Self::Jetson(number),
            ("webcam", Ok(number)) => Self::Webcam(number),
            _ if path.is_file() => Self::File(path.into()),
            _ if text.contains("://") => Self::Rtsp(text.parse()?),
            _ if path.starts_with("/dev") || is_device(path) => Self::Device(path.into()),
            _ => Self::File(path.into()),
        })
    }
}

fn is_device(path: &Path) -> bool {
    path.metadata().is_ok_and(|about| about.file_type().is_char_device())
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Auto => f.write_str("auto"),
            Self::Device(path) | Self::File(path) => path.display().fmt(f),
            Self::Rtsp(url) => url.fmt(f),
            Self::PiCamera(number) => write!(f, "picamera:{number}"),
            Self::Jetson(number) => write!(f, "jetson:{number}"),
            Self::Webcam(number) => write!(f, "webcam:{number}"),
            Self::Simulated => f.write_str("simulated"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_source_is_recognised() {
        for (text, source) in [
            ("auto", Source::Auto),
            ("simulated", Source::Simulated),
            ("picamera", Source::PiCamera(0)),
            ("jetson:1", Source::Jetson(1)),
            ("webcam:2", Source::Webcam(2)),
            ("/dev/video77", Source::Device("/dev/video77".into())),
            ("walk 10:30.mp4", Source::File("walk 10:30.mp4".into())),
        ] {
            assert_eq!(text.parse::<Source>().unwrap(), source);
        }
    }

    #[test]
    fn passwords_show_nowhere() {
        for text in [
            "rtsp://admin:hunter2@camera:554/main",
            "RTSPS://admin:a@hunter2@camera/main",
            "rtsp://camera/user=admin&password=hunter2",
            "rtsp://admin:hunter2#1@camera/main",
            "rtsp://admin:hunter2/1@camera/main",
            "rtsp://admin:hunter2",
            "rtsp://admin:hunter2\n@camera",
            "http://admin:hunter2@camera/video",
        ] {
            let shown = match text.parse::<Source>() {
                Ok(source) => format!("{source} {source:?}"),
                Err(error) => format!("{error:?}"),
            };
            assert!(!shown.contains("hunter2"), "{shown}");
        }
    }
}
