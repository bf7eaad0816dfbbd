//! Ribbon cameras, through their makers' programs.
//!
//! V4L2 gives only the sensor's raw mosaic for these; the programs run the board's image
//! processor. Each writes pictures to its output and their times to its log.

use std::collections::VecDeque;
use std::io::ErrorKind;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::feed::{Absent, Feed};
use super::program::Program;
use super::{Settings, ffmpeg, pixels};
use crate::frame::Frame;

const PATIENCE: Duration = Duration::from_secs(10);
/// A Pi pads rows to a multiple of this, and does not say so in its output.
const ROW_ALIGNMENT: usize = 128;

struct Maker {
    program: &'static str,
    package: &'static str,
    full_range: bool,
    time_s: fn(log_line: &str) -> Option<f64>,
}

const PI: Maker = Maker {
    program: "rpicam-vid",
    package: "rpicam-apps-lite",
    full_range: true,
    time_s: |milliseconds| Some(milliseconds.parse::<f64>().ok()? / 1e3),
};

const JETSON: Maker = Maker {
    program: "gst-launch-1.0",
    package: "gstreamer1.0-tools nvidia-l4t-gstreamer",
    full_range: false,
    time_s: |line| {
        let buffer = line.split_once("last-message = chain")?.1;
        ffmpeg::seconds(buffer.split_once("pts: ")?.1.split(',').next()?)
    },
};

pub struct Ribbon {
    maker: Maker,
    program: Program,
    size: [usize; 2],
    times_s: VecDeque<f64>,
    complaint: String,
}

impl Ribbon {
    pub fn pi(number: u32, settings: &Settings) -> Result<Self> {
        let ([width, height], rate) = (settings.size, settings.rate_hz);
        let arguments = format!(
            "--camera {number} --width {width} --height {height} --framerate {rate} --timeout 0 \
             --nopreview --verbose 0 --codec yuv420 --flush --save-pts /dev/fd/2 --output -"
        );
        Self::start(PI, "", &arguments, settings)
    }

    pub fn jetson(number: u32, settings: &Settings) -> Result<Self> {
        let ([width, height], rate) = (settings.size, settings.rate_hz);
        let arguments = format!(
            "-v nvarguscamerasrc sensor-id={number} \
             ! video/x-raw(memory:NVMM),width={width},height={height},framerate={rate}/1 \
             ! nvvidconv ! video/x-raw,format=I420 ! identity silent=false ! fdsink fd=3 sync=false"
        );
        // The camera's plug-in chatters on standard output, so the pictures need another way.
        Self::start(JETSON, "3>&1 1>&2", &arguments, settings)
    }

    fn start(maker: Maker, redirect: &str, arguments: &str, settings: &Settings) -> Result<Self> {
        ensure!(
            settings.size[0].is_multiple_of(ROW_ALIGNMENT),
            "a ribbon camera's width must be a multiple of {ROW_ALIGNMENT}; use 640, 1280 or 1920"
        );
        let mut command = Command::new("/bin/sh");
        command.args(["-c", &format!(r#"exec "$0" "$@" {redirect}"#), maker.program]);
        command.args(arguments.split(' ')).stdin(Stdio::null());
        let program = Program::start(command, PATIENCE).context("cannot start /bin/sh")?;
        let (times_s, complaint) = Default::default();
        Ok(Self { maker, program, size: settings.size, times_s, complaint })
    }

    fn read_log(&mut self) {
        for line in self.program.take_log().lines() {
            match (self.maker.time_s)(line) {
                Some(time_s) => self.times_s.push_back(time_s),
                None if line.to_lowercase().contains("error") => {
                    line.clone_into(&mut self.complaint)
                }
                None => {}
            }
        }
    }

    fn why_it_ended(&mut self) -> Result<Absent> {
        const NOT_FOUND: Option<i32> = Some(127);
        let Maker { program, package, .. } = self.maker;
        ensure!(
            self.program.wait()?.code() != NOT_FOUND,
            "{program} is not installed; install it with `sudo apt install {package}`"
        );
        self.read_log();
        Ok(Absent(format!(
            "{program} gives no picture ({}); power off and reseat the camera's ribbon, \
             or plug in a USB camera",
            if self.complaint.is_empty() { "it ended" } else { self.complaint.trim() }
        )))
    }
}

impl Feed for Ribbon {
    fn read(&mut self, frame: &mut Frame) -> Result<u32> {
        frame.resize(self.size[0], self.size[1]);
        if !self.program.fill(frame.bytes_mut())? {
            return Err(self.why_it_ended()?.into());
        }
        if self.maker.full_range {
            pixels::narrow_range(frame);
        }
        // The time may be written just after the picture.
        let deadline = Instant::now() + PATIENCE;
        while Instant::now() < deadline {
            self.read_log();
            if let Some(time_s) = self.times_s.pop_front() {
                frame.time_s = time_s;
                return Ok(0);
            }
            std::thread::sleep(Duration::from_millis(1));
        }
        Err(std::io::Error::from(ErrorKind::TimedOut).into())
    }
}
