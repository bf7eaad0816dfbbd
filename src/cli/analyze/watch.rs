//! Puts videos through the pipeline, one on each core.

use std::iter::{once, repeat_with};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::Mutex;
use std::sync::mpsc::{Receiver, Sender, channel};

use anyhow::{Context, Result, anyhow};
use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

use super::overlay::Overlay;
use super::stills::Stills;
use super::{Args, Video, filmed};
use crate::assessment::Finding;
use crate::calibration::CameraFile;
use crate::camera::{Orientation, VideoFile};
use crate::config::Engine;
use crate::model::pose::PoseNetwork;
use crate::nets::pattern::PatternNetwork;
use crate::nets::{evgs, signature};
use crate::pipeline::{Pipeline, Settings};

/// Each takes about 150 MB, with its decoder.
const MOST_WORKERS: usize = 8;

/// `take` gets the videos in order, each with its findings as they come and then its fault, if any.
pub fn all(
    videos: &[Video],
    args: &Args,
    progress: &MultiProgress,
    mut take: impl FnMut(&Video, Receiver<Result<Finding>>) -> Result<()>,
) -> Result<()> {
    let camera = args.camera.as_deref().map(CameraFile::read).transpose()?;
    let settings = Settings { camera, height_m: videos[0].person.height_m, traces: args.traces };
    // ffmpeg takes as long to start as the networks do. A fault in these is told once, and now.
    let (mut first_pipeline, first_video) = std::thread::scope(|scope| {
        let video = scope.spawn(|| open(&videos[0].path, args));
        pipeline(args, settings.clone()).map(|it| (Some(it), video.join().ok()))
    })?;

    let (senders, receivers): (Vec<_>, Vec<_>) = videos.iter().map(|_| channel()).unzip();
    let opened = once(first_video).chain(repeat_with(|| None));
    let queue = Mutex::new(videos.iter().zip(opened).zip(senders));
    let next = || queue.lock().expect("taking a video cannot panic").next();
    std::thread::scope(|scope| {
        for _ in 0..workers(args).min(videos.len()) {
            let (mut sound, mut settings) = (first_pipeline.take(), settings.clone());
            scope.spawn(move || {
                while let Some(((Video { path, person }, opened), sender)) = next() {
                    if settings.height_m != person.height_m {
                        (settings.height_m, sound) = (person.height_m, None);
                    }
                    // A pipeline that has panicked is not used again.
                    let watched = catch_unwind(AssertUnwindSafe(|| {
                        let video = opened.unwrap_or_else(|| open(path, args))?;
                        let (mut pipeline, stills) =
                            sound.take().map_or_else(|| pipeline(args, settings.clone()), Ok)?;
                        let watched = one(video, args, &mut pipeline, &stills, progress, &sender);
                        sound = Some((pipeline, stills));
                        watched
                    }));
                    let failed = |_| Err(anyhow!("gaitd failed on {}", path.display()));
                    watched.unwrap_or_else(failed).unwrap_or_else(|it| _ = sender.send(Err(it)));
                }
            });
        }
        let taken = videos.iter().zip(receivers).try_for_each(|(video, it)| take(video, it));
        // After an error, nobody waits for the rest.
        while next().is_some() {}
        taken
    })
}

fn workers(args: &Args) -> usize {
    let options = args.models.options();
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    match options.engine {
        Engine::Tract | Engine::TractF32 => {
            (cores / options.threads.map_or(1, usize::from)).clamp(1, MOST_WORKERS)
        }
        Engine::Tensorrt | Engine::Onnxruntime => 1,
    }
}

fn pipeline(args: &Args, settings: Settings) -> Result<(Pipeline, Stills)> {
    let options = args.models.options();
    let wants_evgs = args.evgs || args.stills.is_some();
    let pipeline = Pipeline::new(PoseNetwork::load(&options)?, settings)?
        .with_patterns(PatternNetwork::load(&options)?, args.attention)
        .with_evgs(wants_evgs.then(|| evgs::FILE.load(&options)).transpose()?)
        .with_signatures(args.signature.then(|| signature::FILE.load(&options)).transpose()?);
    let stills = Stills::default();
    Ok((
        if args.stills.is_some() { pipeline.with_reader(stills.reader()) } else { pipeline },
        stills,
    ))
}

fn open(path: &Path, args: &Args) -> Result<VideoFile> {
    let orientation = Orientation { rotate: args.rotate.unwrap_or_default(), mirror: args.mirror };
    VideoFile::open(path, orientation)
}

fn one(
    mut video: VideoFile,
    args: &Args,
    pipeline: &mut Pipeline,
    stills: &Stills,
    progress: &MultiProgress,
    sender: &Sender<Result<Finding>>,
) -> Result<()> {
    let path = &video.path().to_owned();
    let bar = progress.add(progress_bar(path, video.duration_s()));
    let mut overlay = args.overlay.as_ref().map(|_| Overlay::new()).transpose()?;
    let mut drawn = Vec::new();
    let mut send = |mut findings: Vec<Finding>| {
        findings.retain(|finding| args.test.is_none() || matches!(finding, Finding::Test(_)));
        if args.overlay.is_some() {
            drawn.extend(findings.iter().cloned());
        }
        let sent = findings.into_iter().try_for_each(|finding| sender.send(Ok(finding)).ok());
        sent.context("the output is closed")
    };
    pipeline.start_recording();
    if let Some(kind) = args.test {
        pipeline.start_test(kind, None);
    }
    let mut play = || -> Result<()> {
        while let Some(frame) = video.next_frame()? {
            bar.set_position((1000.0 * frame.time_s) as u64);
            let findings = pipeline.push(frame);
            send(findings.with_context(|| format!("cannot analyse {}", path.display()))?)?;
            if let Some(overlay) = &mut overlay {
                overlay.note(frame.time_s, pipeline.poses())?;
            }
        }
        Ok(())
    };
    let played = play();
    bar.finish_and_clear();
    // The walks before a fault in the file are sound, so they are still reported.
    send(pipeline.finish())?;
    if let Some((overlay, target)) = overlay.zip(args.overlay.as_ref()) {
        drawn.sort_by(|a, b| a.start_s().total_cmp(&b.start_s()));
        overlay.write(open(path, args)?, &drawn, target)?;
    }
    if let Some(folder) = &args.stills {
        stills.write(open(path, args)?, filmed::at(path), folder)?;
    }
    played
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
