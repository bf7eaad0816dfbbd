//! `gaitd analyze`: assess the walks in recordings.

use std::io::{Write, stdout};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;

use super::models::ModelArgs;
use super::table;
use crate::assessment::Finding;
use crate::calibration::CameraFile;
use crate::camera::{Orientation, Rotation, VideoFile};
use crate::model::pose::PoseNetwork;
use crate::pipeline::{Pipeline, Settings};

const HEIGHT_RANGE_M: std::ops::RangeInclusive<f64> = 0.5..=2.5;

#[derive(clap::Args)]
pub struct Args {
    /// Recordings, in any format that ffmpeg reads
    #[arg(required = true, value_name = "VIDEO")]
    videos: Vec<PathBuf>,
    /// Floor marks, which give speed and lengths from any view
    #[arg(long, value_name = "FILE")]
    camera: Option<PathBuf>,
    /// The walker's height, which gives speed and lengths from the side
    #[arg(long, value_name = "METRES", value_parser = parse_height_m)]
    height: Option<f64>,
    /// Turn the picture clockwise first
    #[arg(long, value_name = "90|180|270")]
    rotate: Option<Rotation>,
    /// The picture is a mirror image, as from a phone's front camera
    #[arg(long)]
    mirror: bool,
    /// Print one line of JSON for each walk
    #[arg(long)]
    json: bool,
    /// Add each frame's joint angles to the JSON
    #[arg(long, requires = "json")]
    traces: bool,
    #[command(flatten)]
    models: ModelArgs,
}

fn parse_height_m(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|height_m| HEIGHT_RANGE_M.contains(height_m))
        .ok_or("give metres from 0.5 to 2.5, such as 1.72")
}

pub fn run(args: &Args) -> Result<()> {
    let camera = args.camera.as_deref().map(CameraFile::read).transpose()?;
    let settings = Settings { camera, height_m: args.height, traces: args.traces };
    let mut pipeline = Pipeline::new(PoseNetwork::load(&args.models.options())?, settings)?;
    if let [video] = &args.videos[..] {
        return analyze(video, args, &mut pipeline);
    }
    // One bad file must not cost the results of the others.
    let mut failures = 0;
    for video in &args.videos {
        match analyze(video, args, &mut pipeline) {
            Err(error) if !super::is_closed_output(&error) => {
                eprintln!("gaitd: {error:#}");
                failures += 1;
            }
            outcome => outcome?,
        }
    }
    ensure!(failures == 0, "{failures} of {} videos could not be analysed", args.videos.len());
    Ok(())
}

fn analyze(path: &Path, args: &Args, pipeline: &mut Pipeline) -> Result<()> {
    let mut video = VideoFile::open(
        path,
        Orientation { rotate: args.rotate.unwrap_or_default(), mirror: args.mirror },
    )?;
    let mut printer = Printer {
        path,
        json: args.json,
        walks: 0,
        progress: progress_bar(path, video.duration_s()),
    };
    let mut play = || -> Result<()> {
        while let Some(frame) = video.next_frame()? {
            printer.progress.set_position((1000.0 * frame.time_s) as u64);
            printer.print(
                &pipeline
                    .push(frame)
                    .with_context(|| format!("cannot analyse {}", path.display()))?,
            )?;
        }
        Ok(())
    };
    let played = play();
    // The walks before a fault in the file are sound, so they are still reported.
    printer.print(&pipeline.finish())?;
    printer.progress.finish_and_clear();
    played?;
    if printer.walks == 0 && !args.json {
        writeln!(
            stdout(),
            "{}: no walk found. A walk needs three foot contacts in one direction, with the whole body in view.\n",
            path.display()
        )?;
    }
    Ok(())
}

/// Draws nothing unless standard error is a terminal.
fn progress_bar(path: &Path, duration_s: Option<f64>) -> ProgressBar {
    let (bar, template) = match duration_s {
        Some(duration_s) => (
            ProgressBar::new((1000.0 * duration_s) as u64),
            "{msg} {wide_bar} {percent}%, {eta} left",
        ),
        None => (ProgressBar::no_length(), "{msg} {spinner} {elapsed}"),
    };
    bar.with_style(ProgressStyle::with_template(template).expect("the template is valid"))
        .with_message(path.display().to_string())
}

struct Printer<'a> {
    path: &'a Path,
    json: bool,
    walks: usize,
    progress: ProgressBar,
}

#[derive(Serialize)]
struct Line<'a> {
    #[serde(flatten)]
    finding: &'a Finding,
    video: &'a str,
}

impl Printer<'_> {
    fn print(&mut self, findings: &[Finding]) -> Result<()> {
        let video = &self.path.to_string_lossy();
        for finding in findings {
            self.walks += usize::from(matches!(finding, Finding::Walk(_)));
            let text = if self.json {
                serde_json::to_string(&Line { finding, video })?
            } else {
                format!("{video}: {}", table::describe(finding, self.walks))
            };
            self.progress.suspend(|| writeln!(stdout(), "{text}"))?;
        }
        Ok(())
    }
}
