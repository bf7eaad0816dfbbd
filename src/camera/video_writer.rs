//! Writes frames to an MP4 file through ffmpeg, for commands that a user asks for a video.

use std::fs::File;
use std::io::{ErrorKind, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, anyhow, ensure};

use super::ffmpeg::NOT_INSTALLED;
use crate::frame::Frame;

pub struct VideoWriter {
    path: PathBuf,
    ffmpeg: Child,
    /// A file, since a pipe that nobody reads could fill and stall ffmpeg.
    errors: File,
}

impl VideoWriter {
    /// Replaces the file. Every frame must be of that size.
    pub fn create(path: &Path, [width, height]: [usize; 2], frames_per_s: f64) -> Result<Self> {
        let start = || {
            File::create(path)?;
            let errors = tempfile::tempfile()?;
            let mut target = std::ffi::OsString::from("file:");
            target.push(path);
            let ffmpeg = Command::new("ffmpeg")
                .args("-v error -y -f rawvideo -pix_fmt yuv420p".split(' '))
                .args(["-s", &format!("{width}x{height}"), "-r", &frames_per_s.to_string()])
                .args("-i pipe:0 -c:v libx264 -preset veryfast -crf 18".split(' '))
                .args("-colorspace smpte170m -movflags +faststart -f mp4".split(' '))
                .arg(target)
                .stdin(Stdio::piped())
                .stdout(Stdio::null())
                .stderr(errors.try_clone()?)
                .spawn()
                .map_err(|error| match error.kind() {
                    ErrorKind::NotFound => anyhow!(NOT_INSTALLED),
                    _ => anyhow!(error).context("cannot start ffmpeg"),
                })?;
            anyhow::Ok(Self { path: path.to_owned(), ffmpeg, errors })
        };
        start().with_context(|| cannot_write(path))
    }

    pub fn write(&mut self, frame: &Frame) -> Result<()> {
        let input = self.ffmpeg.stdin.as_mut().context("ffmpeg has ended")?;
        // When the pipe breaks, ffmpeg's own words say why.
        input.write_all(frame.bytes()).or_else(|error| self.wait().and(Err(error.into())))
    }

    pub fn finish(mut self) -> Result<()> {
        self.wait()
    }

    fn wait(&mut self) -> Result<()> {
        let mut end = || {
            let status = self.ffmpeg.wait()?;
            let mut said = String::new();
            self.errors.rewind()?;
            self.errors.read_to_string(&mut said)?;
            ensure!(
                status.success(),
                "ffmpeg: {}",
                said.lines().next().unwrap_or("it was stopped")
            );
            Ok(())
        };
        end().with_context(|| cannot_write(&self.path))
    }
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write the video {}", path.display())
}
