//! `gaitd analyze`: assess the walks in recordings.

use std::io::{Write, stdout};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;

use super::models::ModelArgs;
use super::overlay::Overlay;
use super::table;
use crate::assessment::{Finding, TestKind};
use crate::calibration::CameraFile;
use crate::camera::{Orientation, Rotation, VideoFile};
use crate::model::pose::PoseNetwork;
use crate::nets::pattern::PatternNetwork;
use crate::pipeline::{Pipeline, Settings};
use crate::report::{self, Recording};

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
    /// Add the pattern network's attention over the gait cycle to the JSON and the report
    #[arg(long)]
    attention: bool,
    /// Time a clinical test, and print that in place of the walks
    #[arg(long, value_name = "TEST")]
    test: Option<TestKind>,
    /// Also write the results as one printable page
    #[arg(long, value_name = "FILE.html", value_parser = parse_page_name)]
    report: Option<PathBuf>,
    /// The person's age, which gives the report its norms
    #[arg(long, value_name = "YEARS", requires = "report", value_parser = clap::value_parser!(u8).range(1..=120))]
    age: Option<u8>,
    /// Also write the video with the skeleton and the events drawn on; the file must be new
    #[arg(long, value_name = "FILE.mp4")]
    overlay: Option<PathBuf>,
    #[command(flatten)]
    models: ModelArgs,
}

fn parse_height_m(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|height_m| HEIGHT_RANGE_M.contains(height_m))
        .ok_or("give metres from 0.5 to 2.5, such as 1.72")
}

/// Were the name forgotten, the first video would take its place and be overwritten.
fn parse_page_name(text: &str) -> Result<PathBuf, &'static str> {
    let is_page = [".html", ".htm"].iter().any(|ending| text.to_lowercase().ends_with(ending));
    is_page.then(|| text.into()).ok_or("give a name that ends in .html")
}

pub fn run(args: &Args) -> Result<()> {
    check_before_the_work(args)?;
    let camera = args.camera.as_deref().map(CameraFile::read).transpose()?;
    let settings = Settings { camera, height_m: args.height, traces: args.traces };
    let options = args.models.options();
    let mut pipeline = Pipeline::new(PoseNetwork::load(&options)?, settings)?
        .with_patterns(PatternNetwork::load(&options)?, args.attention);
    let (mut recordings, mut faults) = (Vec::new(), Vec::new());
    // One bad file must not cost the results of the others.
    for video in &args.videos {
        let mut findings = Vec::new();
        let fault = match analyze(video, args, &mut pipeline, &mut findings) {
            Err(error) if super::is_closed_output(&error) => return Err(error),
            outcome => outcome.err().map(|error| format!("{error:#}")),
        };
        if let (Some(fault), 2..) = (&fault, args.videos.len()) {
            eprintln!("gaitd: {fault}");
        }
        faults.extend(fault.clone());
        let name = video.file_name().unwrap_or_default().to_string_lossy().into();
        recordings.push(Recording { name, findings, fault });
    }
    if let Some(path) = &args.report
        && recordings.iter().any(|it| it.fault.is_none() || !it.findings.is_empty())
    {
        std::fs::write(path, report::page(&recordings, args.age).into_string())
            .with_context(|| cannot_write(path))?;
    }
    match (&faults[..], args.videos.len()) {
        ([], _) => Ok(()),
        ([fault], 1) => bail!("{fault}"),
        (_, videos) => bail!("{} of {videos} videos could not be analysed", faults.len()),
    }
}

fn check_before_the_work(args: &Args) -> Result<()> {
    ensure!(
        args.camera.is_some() || !matches!(args.test, Some(TestKind::Walk4 | TestKind::Walk10)),
        "a walk test needs floor marks to find its lines; give --camera FILE, made by `gaitd calibrate`"
    );
    if let Some(path) = &args.overlay {
        ensure!(args.videos.len() == 1, "--overlay draws on one video; give one at a time");
        // It may be a recording.
        ensure!(
            !path.exists(),
            "{} already exists; remove it, or give the overlay another name",
            path.display()
        );
    }
    for path in args.report.iter().chain(&args.overlay) {
        tempfile::tempfile_in(Path::new(".").join(path).with_file_name(""))
            .with_context(|| cannot_write(path))?;
    }
    Ok(())
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

/// `kept` gets the findings if a report or an overlay will need them.
fn analyze(
    path: &Path,
    args: &Args,
    pipeline: &mut Pipeline,
    kept: &mut Vec<Finding>,
) -> Result<()> {
    let orientation = Orientation { rotate: args.rotate.unwrap_or_default(), mirror: args.mirror };
    let mut video = VideoFile::open(path, orientation)?;
    let progress = progress_bar(path, video.duration_s());
    let mut printer = Printer { path, json: args.json, walks: 0, progress: progress.clone() };
    let mut take = |mut findings: Vec<Finding>| {
        findings.retain(|finding| args.test.is_none() || matches!(finding, Finding::Test(_)));
        printer.print(&findings)?;
        if args.report.is_some() || args.overlay.is_some() {
            kept.append(&mut findings);
        }
        anyhow::Ok(())
    };
    let mut overlay = args.overlay.as_ref().map(|_| Overlay::new()).transpose()?;
    pipeline.start_recording();
    if let Some(kind) = args.test {
        pipeline.start_test(kind, None);
    }
    let mut play = || -> Result<()> {
        while let Some(frame) = video.next_frame()? {
            progress.set_position((1000.0 * frame.time_s) as u64);
            take(
                pipeline
                    .push(frame)
                    .with_context(|| format!("cannot analyse {}", path.display()))?,
            )?;
            if let Some(overlay) = &mut overlay {
                overlay.note(frame.time_s, pipeline.poses())?;
            }
        }
        Ok(())
    };
    let played = play();
    // The walks before a fault in the file are sound, so they are still reported.
    take(pipeline.finish())?;
    progress.finish_and_clear();
    kept.sort_by(|a, b| a.start_s().total_cmp(&b.start_s()));
    if let Some((overlay, target)) = overlay.zip(args.overlay.as_ref()) {
        overlay.write(VideoFile::open(path, orientation)?, kept, target)?;
    }
    played?;
    if printer.walks == 0 && !args.json && args.test.is_none() {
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
