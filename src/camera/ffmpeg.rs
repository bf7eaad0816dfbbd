//! Decodes a file or a stream with one ffmpeg process.
//!
//! Raw pictures come through a socket. Their sizes and times are read from the log, where the
//! `showinfo` filter describes each picture before it is written.

use std::collections::VecDeque;
use std::io::ErrorKind;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::program::Program;
use super::{MAX_SIDE_PX, pixels};
use crate::frame::Frame;

pub const NOT_INSTALLED: &str = "ffmpeg is not installed; install it with \
    `sudo apt install ffmpeg` (Debian, Ubuntu, Raspberry Pi OS) or `brew install ffmpeg` (macOS)";

/// A progressive 4:2:0 picture with square pixels passes through all of these uncopied.
/// Pixels within 0.5% of square come from rounding a size, and are left alone.
const FILTERS: &str = "yadif=deint=interlaced,crop=trunc(iw/2)*2:trunc(ih/2)*2:0:0,\
    scale='if(lt(abs(sar-1),0.005),iw,round(iw*sar/2)*2)':ih:flags=bilinear,\
    format=yuv420p|yuvj420p,settb=1/1000000,showinfo=checksum=0";

const PICTURE_MARK: [u8; 6] = *b"FRAME\n";

/// Found by trying, which costs a current ffmpeg nothing.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Generation {
    Current,
    /// Before 5.1, as on JetPack 5 and 6.
    Older,
}

pub struct Decoder {
    program: Program,
    log: Log,
    /// Of the first picture. ffmpeg scales later ones to it.
    size: Option<[usize; 2]>,
}

impl Decoder {
    /// Starts ffmpeg and waits for its first picture or its end. `add_input` gives it its input.
    pub fn start(
        add_input: impl Fn(&mut Command, Generation) -> Result<()>,
        patience: Duration,
    ) -> Result<Self> {
        // Without this option, ffmpeg repeats and drops frames to make a steady rate.
        for (generation, passthrough) in
            [(Generation::Current, "-fps_mode"), (Generation::Older, "-vsync")]
        {
            let mut command = Command::new("ffmpeg");
            command.env("AV_LOG_FORCE_NOCOLOR", "1").env_remove("FFREPORT");
            command.args("-nostdin -hide_banner -nostats -loglevel repeat+level+info".split(' '));
            command.args(["-filter_threads", "1", "-threads", &decoder_threads().to_string()]);
            command.args(["-max_pixels", &(MAX_SIDE_PX * MAX_SIDE_PX).to_string()]);
            // No other picture is built on these, so their faint block edges spread nowhere.
            command.args(["-skip_loop_filter", "noref"]);
            add_input(&mut command, generation)?;
            command.args(["-map", "0:V:0", "-vf", FILTERS, passthrough, "passthrough"]);
            command.args("-enc_time_base 1:1000000 -threads 1 -flush_packets 1".split(' '));
            // For `rawvideo`, ffmpeg would first copy each picture into a packet.
            command.args(["-f", "yuv4mpegpipe", "pipe:1"]);
            let program =
                Program::start(command, patience).map_err(|error| match error.kind() {
                    ErrorKind::NotFound => anyhow!(NOT_INSTALLED),
                    _ => anyhow!(error).context("cannot start ffmpeg"),
                })?;
            let mut decoder = Self { program, log: Log::default(), size: None };
            decoder.skip_header()?;
            decoder.has_picture()?;
            if decoder.log.find_error("Unrecognized option").is_none() {
                return Ok(decoder);
            }
        }
        bail!("this ffmpeg is too old; install version 4.2 or later")
    }

    /// It is one line, and tells nothing that the log does not.
    fn skip_header(&mut self) -> Result<()> {
        let mut byte = [0];
        while self.program.fill(&mut byte)? && byte != *b"\n" {}
        Ok(())
    }

    pub fn log(&self) -> &Log {
        &self.log
    }

    /// Reads the next picture, timed by the input's own clock. False at the end of the input.
    pub fn read(&mut self, frame: &mut Frame) -> Result<bool> {
        if !self.has_picture()? {
            return Ok(false);
        }
        let picture = self.log.pictures.pop_front().context(
            "ffmpeg gave a picture without its time; install ffmpeg 4.2 or later from your system's packages",
        )?;
        let [width, height] = *self.size.get_or_insert(picture.size);
        ensure!(width.max(height) <= MAX_SIDE_PX, too_large());
        let [new_width, new_height] = picture.size;
        let stretch = (new_width * height) as f64 / (new_height * width) as f64;
        ensure!(
            (stretch - 1.0).abs() < 0.02,
            "the picture changes shape from {width} x {height} to {new_width} x {new_height}; \
             record in one shape, or split the recording there"
        );
        frame.resize(width, height);
        frame.time_s = picture.time_s;
        let mut mark = PICTURE_MARK;
        let whole = self.program.fill(&mut mark)? && self.program.fill(frame.bytes_mut())?;
        ensure!(mark == PICTURE_MARK, "ffmpeg's pictures are not of the size that it reported");
        if picture.full_range {
            pixels::narrow_range(frame);
        }
        Ok(whole)
    }

    /// For after the last picture: whether ffmpeg ended well.
    pub fn finish(&mut self) -> Result<bool> {
        let status = self.program.wait()?;
        self.read_log();
        Ok(status.success())
    }

    pub fn has_picture(&mut self) -> Result<bool> {
        let more = self.program.has_output()?;
        self.read_log();
        Ok(more)
    }

    fn read_log(&mut self) {
        self.program.take_log().lines().for_each(|line| self.log.note(line));
    }
}

pub fn too_large() -> String {
    format!(
        "the picture is larger than the limit of {MAX_SIDE_PX} pixels a side; record in 4K or less"
    )
}

/// Threads cost processor time, so they are used only where cores are to spare.
fn decoder_threads() -> usize {
    std::thread::available_parallelism().map_or(1, |cores| (cores.get() / 2).clamp(1, 4))
}

struct Picture {
    time_s: f64,
    size: [usize; 2],
    full_range: bool,
}

/// What ffmpeg has said so far.
#[derive(Default)]
pub struct Log {
    /// Described, but not yet read from the socket.
    pictures: VecDeque<Picture>,
    pub duration_s: Option<f64>,
    /// The rate that the timestamps keep, and the one that an Android phone says it filmed at.
    pub played_hz: Option<f64>,
    pub captured_hz: Option<f64>,
    /// That tag is in capitals, as Matroska has it and no phone writes it.
    pub is_converted: bool,
    /// The first few, and the last, as `[part] message`.
    errors: Vec<String>,
    /// Pictures since the last error, if there was one.
    pub pictures_since_error: Option<usize>,
}

impl Log {
    const KEPT_ERRORS: usize = 16;

    pub fn errors(&self) -> &[String] {
        &self.errors
    }

    pub fn find_error(&self, words: &str) -> Option<&str> {
        self.errors.iter().map(String::as_str).find(|error| error.contains(words))
    }

    /// A line is `[part @ address] [level] message`, with any number of parts. A file's own text,
    /// such as its title, only ever comes after a level.
    fn note(&mut self, line: &str) {
        let (mut part, mut rest) = ("", line);
        let (level, message) = loop {
            let Some((tag, after)) = rest.strip_prefix('[').and_then(|rest| rest.split_once("] "))
            else {
                return;
            };
            match tag.split_once(" @ ") {
                Some((name, _)) => (part, rest) = (name, after),
                None => break (tag, after),
            }
        };
        if part.starts_with("Parsed_showinfo") {
            self.note_picture(message);
        } else if let Some(clock) = message.strip_prefix("  Duration: ") {
            self.duration_s = clock.split(',').next().and_then(seconds);
        } else if let Some(rate) =
            message.to_lowercase().strip_prefix("    com.android.capture.fps: ")
        {
            self.captured_hz = rate.parse().ok();
            self.is_converted = message.contains("COM.");
        } else if message.trim_start().starts_with("Stream #0:") && self.played_hz.is_none() {
            let rate = message.split(", ").find_map(|part| part.strip_suffix(" tbr"));
            self.played_hz = rate.and_then(|rate| rate.parse().ok());
        } else if matches!(level, "error" | "fatal" | "panic")
            // The demuxer's word for a packet that is not all there.
            || level == "warning" && message.starts_with("Packet corrupt")
        {
            // Our own output's complaints about repeated timestamps are none about the input.
            if message.contains("non monotonically increasing dts") {
                return;
            }
            self.errors.truncate(Self::KEPT_ERRORS - 1);
            self.errors.push(match part {
                "" => message.trim().to_owned(),
                _ => format!("[{part}] {}", message.trim()),
            });
            self.pictures_since_error = Some(0);
        }
    }

    fn note_picture(&mut self, message: &str) {
        let field = |name: &str| message.split_once(name)?.1.split_whitespace().next();
        if message.starts_with("n:") {
            let Some(size) = field(" s:").and_then(|size| size.split_once('x')) else { return };
            let (Ok(width), Ok(height)) = (size.0.parse(), size.1.parse()) else { return };
            // `pts_time` has only six digits. A picture without a time is dropped by the caller.
            let time_us = field(" pts:")
                .and_then(|pts| pts.parse().ok())
                .map_or(f64::NAN, |it: i64| it as f64);
            let (time_s, size) = (time_us / 1e6, [width, height]);
            self.pictures.push_back(Picture { time_s, size, full_range: false });
            self.pictures_since_error = self.pictures_since_error.map(|count| count + 1);
        } else if message.contains("color_range:pc")
            && let Some(picture) = self.pictures.back_mut()
        {
            picture.full_range = true;
        }
    }
}

/// From `hours:minutes:seconds`.
pub fn seconds(clock: &str) -> Option<f64> {
    let number = |part: &str| part.parse::<f64>().ok().filter(|it| (0.0..1e9).contains(it));
    clock.split(':').try_fold(0.0, |sum, part| Some(sum * 60.0 + number(part)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_clock_that_is_negative_or_endless_is_none() {
        assert_eq!(
            ["1:01:02.5", "0:01:-32768", "1e308:0:0"].map(seconds),
            [Some(3662.5), None, None]
        );
    }

    #[test]
    fn fuzzed_logs_give_real_times_or_none() {
        let clean = "[info]   Duration: 00:01:02.50, start: 0.000000, bitrate: 900 kb/s\n\
            [Parsed_showinfo_5 @ 0x1] [info] n:   0 pts:  33367 pts_time:0.033 sar:1/1 s:1280x720 i:P\n\
            [Parsed_showinfo_5 @ 0x1] [info] color_range:pc color_space:bt709\n\
            [h264 @ 0x2] [error] error while decoding MB 3 4";
        crate::fuzz::run(1000, |fuzz| {
            let mut log = Log::default();
            fuzz.text(clean).lines().for_each(|line| log.note(line));
            assert!(log.duration_s.is_none_or(|it| it.is_finite() && it >= 0.0));
            assert!(log.pictures.iter().all(|picture| !picture.time_s.is_infinite()));
            log.pictures.len() == 1
        });
    }
}
