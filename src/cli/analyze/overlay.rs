//! `analyze --overlay`: the video again, with what was found drawn on it.
//!
//! A walk's events are known only after it has ended, so the video is read a second time. Until
//! then the skeletons wait in a temporary file, which keeps memory level however long it is.

use std::fs::File;
use std::io::{BufReader, BufWriter, Seek};
use std::path::Path;

use anyhow::{Context, Result};
use indicatif::ProgressIterator;

use crate::assessment::{Finding, rounded};
use crate::camera::{VideoFile, VideoWriter};
use crate::pose::Pose;
use crate::report::overlay::{Figure, draw};

/// Someone who keeps still is looked at five times a second, and would flicker in between.
const FIGURE_SHOWN_S: f64 = 0.24;

pub struct Overlay {
    /// The figures of each frame in turn.
    spool: BufWriter<File>,
    frames: usize,
    last_s: f64,
    shortest_frame_s: f64,
}

impl Overlay {
    pub fn new() -> Result<Self> {
        let spool = BufWriter::new(tempfile::tempfile().context("cannot make a temporary file")?);
        Ok(Self { spool, frames: 0, last_s: f64::MIN, shortest_frame_s: f64::MAX })
    }

    pub fn note(&mut self, time_s: f64, poses: &[(u64, Pose)]) -> Result<()> {
        self.shortest_frame_s = self.shortest_frame_s.min(time_s - self.last_s);
        (self.frames, self.last_s) = (self.frames + 1, time_s);
        let figures: Vec<_> = poses.iter().map(|(id, pose)| Figure::new(*id, pose)).collect();
        ciborium::into_writer(&figures, &mut self.spool).context("cannot write a temporary file")
    }

    /// `video` is the one whose frames were noted, opened anew.
    pub fn write(self, mut video: VideoFile, findings: &[Finding], path: &Path) -> Result<()> {
        let mut spool = BufReader::new(self.spool.into_inner()?);
        spool.rewind()?;
        // At a steady rate, with frames repeated or left out so that the times stay the original's.
        let rate_hz = rounded(self.shortest_frame_s.recip().clamp(10.0, 60.0), 2);
        let (mut writer, mut written) = (None, 0.0);
        let mut figures: Vec<Figure> = Vec::new();
        for _ in (0..self.frames).progress() {
            let mut frame =
                video.next_frame()?.context("the video has changed since it was analysed")?.clone();
            let seen: Vec<Figure> = ciborium::from_reader(&mut spool)?;
            figures.retain(|old| {
                frame.time_s - old.time_s < FIGURE_SHOWN_S
                    && seen.iter().all(|new| new.id != old.id)
            });
            figures.extend(seen);
            let writer = match &mut writer {
                Some(writer) => writer,
                None => writer.insert(VideoWriter::create(
                    path,
                    [frame.width(), frame.height()],
                    rate_hz,
                )?),
            };
            draw(&mut frame, &figures, findings);
            while written <= (frame.time_s * rate_hz).round() {
                writer.write(&frame)?;
                written += 1.0;
            }
        }
        writer.map_or(Ok(()), VideoWriter::finish)
    }
}
