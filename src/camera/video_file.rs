//! A recording, frame by frame, with its true timestamps.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use super::ffmpeg::{self, Decoder};
use super::{Orientation, container};
use crate::frame::Frame;

/// Formats that time their frames and hold their own pictures. Left to itself, ffmpeg also plays
/// text, still images, and playlists that name other files.
const CONTAINERS: &str =
    "mov,matroska,avi,mpegts,mpeg,asf,flv,ogg,mxf,dv,dhav,wtv,rm,nut,ivf,yuv4mpegpipe,gif";
/// Bare streams, for which ffmpeg would make up a frame rate.
const UNTIMED_FORMATS: [&str; 4] = ["[h264]", "[hevc]", "[m4v]", "[mjpeg]"];

/// With some room around the 10 to 240 frames a second that are supported.
const MIN_RATE_HZ: f64 = 8.0;
const MAX_RATE_HZ: f64 = 300.0;
/// The rate is judged on this many frames, or on all of a shorter file.
const RATE_SAMPLE_FRAMES: usize = 300;
/// Phones film slow motion at 120 frames a second or more, and play it at 30.
const PLAYBACK_HZ: f64 = 30.0;
const SLOW_MOTIONS: [f64; 4] = [4.0, 8.0, 16.0, 32.0];
/// Decoders hold back up to 16 pictures, so an error this near the end is about the end.
const LAST_PICTURES: usize = 18;
/// Long enough for a disk to wake or a share to answer.
const PATIENCE: Duration = Duration::from_secs(120);

pub struct VideoFile {
    path: PathBuf,
    decoder: Decoder,
    orientation: Orientation,
    cut_off: bool,
    slowed_by: f64,
    frame: Frame,
    spare: Vec<u8>,
    timeline: Timeline,
}

impl VideoFile {
    /// Rotation tags are honoured; `orientation` is applied after them.
    pub fn open(path: &Path, orientation: Orientation) -> Result<Self> {
        let start = || {
            let about = std::fs::metadata(path)?;
            ensure!(about.is_file(), "it is not a file; name one recording");
            ensure!(about.len() > 0, "the file is empty; copy or export it again");
            let file = File::open(path)?;
            let cut_off = container::is_cut_off(&file)?;
            // ffmpeg gets the open file, so that it can read no meaning into the name.
            let decoder = Decoder::start(
                |command, _| {
                    command.args(["-protocol_whitelist", "file", "-format_whitelist", CONTAINERS]);
                    // Or ffmpeg would close a long gap, and join two recordings into one walk.
                    command.arg("-copyts");
                    command.args(["-i", "file:/dev/fd/0"]).stdin(File::open(path)?);
                    Ok(())
                },
                PATIENCE,
            )?;
            let slowed_by = slowed_by(decoder.log())?;
            let mut video = Self {
                path: path.to_owned(),
                decoder,
                orientation,
                cut_off,
                slowed_by,
                frame: Frame::black(2, 2),
                spare: Vec::new(),
                timeline: Timeline::default(),
            };
            if !video.decoder.has_picture()? {
                video.check_end()?;
            }
            Ok(video)
        };
        start().with_context(|| cannot_read(path))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// As the file states it: good for a progress bar, not for measuring.
    pub fn duration_s(&self) -> Option<f64> {
        self.decoder.log().duration_s.map(|it| it / self.slowed_by)
    }

    /// `None` after the last frame of a whole file. A file that is cut off gives the frames it
    /// has, and then an error.
    pub fn next_frame(&mut self) -> Result<Option<&Frame>> {
        let more = self.advance().with_context(|| cannot_read(&self.path))?;
        Ok(more.then_some(&self.frame))
    }

    fn advance(&mut self) -> Result<bool> {
        while self.decoder.read(&mut self.frame)? {
            if let Some(time_s) = self.timeline.place(self.frame.time_s / self.slowed_by)? {
                self.frame.time_s = time_s;
                self.orientation.apply(&mut self.frame, &mut self.spare);
                return Ok(true);
            }
        }
        self.check_end()?;
        Ok(false)
    }

    fn check_end(&mut self) -> Result<()> {
        let succeeded = self.decoder.finish()?;
        let log = self.decoder.log();
        ensure!(log.find_error("max pixel count").is_none(), ffmpeg::too_large());
        if self.timeline.frames == 0 {
            bail!(self.why_no_frames());
        }
        let ends_badly = log.pictures_since_error.is_some_and(|count| count <= LAST_PICTURES);
        ensure!(
            succeeded && !self.cut_off && !ends_badly,
            "the file is cut off or damaged after {:.1} s; copy or export it again",
            self.timeline.last_s
        );
        self.timeline.check_rate()?;
        if let Some(error) = log.errors().first() {
            tracing::warn!("{} has damaged frames (ffmpeg: {error})", self.path.display());
        }
        Ok(())
    }

    fn why_no_frames(&self) -> String {
        let log = self.decoder.log();
        let refused = log.find_error("not on whitelist");
        let said = |words| log.find_error(words).is_some();
        if refused.is_some_and(|error| UNTIMED_FORMATS.iter().any(|name| error.starts_with(name))) {
            "it is a bare stream with no timestamps; wrap it at the rate it was recorded at: \
             ffmpeg -r RATE -i FILE -c copy wrapped.mp4"
                .into()
        } else if self.cut_off || said("moov atom not found") || said("ended prematurely") {
            "the file is cut off before its first frame can be read; copy or export it again".into()
        } else if said("matches no streams") {
            "the file has no video track; name a recording with pictures".into()
        } else if refused.is_some() || log.duration_s.is_none() && said("Invalid data found") {
            "it is not a video; name a recording such as an MP4, MOV, MKV or AVI file".into()
        } else {
            let cause = log.errors().first().map_or("no frames", String::as_str);
            format!("no frame can be decoded (ffmpeg: {cause}); export it again as H.264 in MP4")
        }
    }
}

/// Android saves slow motion with the timestamps of its playback, and the true rate in a tag.
fn slowed_by(log: &ffmpeg::Log) -> Result<f64> {
    let Some((captured_hz, played_hz)) = log.captured_hz.zip(log.played_hz) else { return Ok(1.0) };
    let times = captured_hz / played_hz;
    // In dim light, an ordinary clip falls short of its tag too.
    if times < 1.9 {
        return Ok(1.0);
    }
    // A converter may keep the tag and change the rate, and then the factor cannot be known.
    let phones_times = captured_hz / PLAYBACK_HZ;
    ensure!(
        !log.is_converted
            && (played_hz / PLAYBACK_HZ - 1.0).abs() < 0.02
            && SLOW_MOTIONS.contains(&phones_times.round()),
        "it was filmed at {captured_hz} frames a second and plays at {played_hz}, so it may be \
         slow motion; use the phone's own file, or film it again at normal speed"
    );
    Ok(phones_times.round())
}

fn cannot_read(path: &Path) -> String {
    format!("cannot read the video {}", path.display())
}

/// Counts time from the first frame, and judges the frame rate by the timestamps alone.
#[derive(Default)]
struct Timeline {
    frames: usize,
    origin_s: f64,
    last_s: f64,
    /// Intervals that are short enough to see a step in.
    brisk_intervals: usize,
}

impl Timeline {
    /// `None` for a frame that is no later than the one before.
    fn place(&mut self, stamp_s: f64) -> Result<Option<f64>> {
        if stamp_s.is_nan() {
            return Ok(None);
        }
        if self.frames == 0 {
            self.origin_s = stamp_s;
        } else {
            let interval_s = stamp_s - self.origin_s - self.last_s;
            ensure!(
                interval_s > -1.0,
                "its clock jumps back after {:.1} s; split the recording there",
                self.last_s
            );
            if interval_s < 1e-7 {
                return Ok(None);
            }
            self.brisk_intervals += usize::from(interval_s <= 1.0 / MIN_RATE_HZ);
        }
        self.frames += 1;
        self.last_s = stamp_s - self.origin_s;
        if self.frames == RATE_SAMPLE_FRAMES {
            self.check_rate()?;
        }
        Ok(Some(self.last_s))
    }

    fn check_rate(&self) -> Result<()> {
        ensure!(self.frames > 1, "it is a single picture, not a video; name a recording");
        let rate_hz = (self.frames - 1) as f64 / self.last_s;
        // Cameras that idle at a low rate are fine, as long as they speed up.
        ensure!(
            self.brisk_intervals > 0 && rate_hz <= MAX_RATE_HZ,
            "it has {rate_hz:.1} frames a second; record at 10 to 240"
        );
        Ok(())
    }
}
