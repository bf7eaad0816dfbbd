//! `gaitd simulate`: a synthetic recording, with its camera file and its ground truth.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use anyhow::{Context, Result};
use indicatif::ProgressIterator;

use crate::camera::VideoWriter;
use crate::sim::{Scenario, Viewpoint};

#[derive(clap::Args)]
pub struct Args {
    /// The video to write. NAME.camera.toml and NAME.truth.json are written beside it
    #[arg(value_name = "NAME.mp4")]
    video: PathBuf,

    /// What happens
    #[arg(long, value_name = "NAME", default_value = "normal")]
    scenario: Scenario,

    /// Where the camera is
    #[arg(long, default_value = "side")]
    view: Viewpoint,

    /// For graded scenarios, from 0 (normal) to 1
    #[arg(long, default_value_t = Scenario::USUAL_SEVERITY, value_parser = within(0.0..=1.0))]
    severity: f64,

    /// Chooses the person, the pace and the room
    #[arg(long, default_value_t = 0)]
    seed: u64,

    /// Frames a second
    #[arg(long, default_value_t = 30.0, value_parser = within(10.0..=240.0))]
    fps: f64,

    /// The picture's height; its shape is 16:9
    #[arg(long, value_name = "PIXELS", default_value_t = 720.0, value_parser = within(120.0..=2160.0))]
    lines: f64,

    /// The sensor's noise, in grey levels
    #[arg(long, default_value_t = 0.0, value_parser = within(0.0..=30.0))]
    noise: f64,

    /// The lens's barrel distortion; a wide CCTV lens has about 0.15
    #[arg(long, default_value_t = 0.0, value_parser = within(0.0..=0.5))]
    barrel: f64,

    /// Turns the camera to the left at this rate, or to the right if negative
    #[arg(long, value_name = "DEG/S", default_value_t = 0.0, allow_negative_numbers = true, value_parser = within(-30.0..=30.0))]
    pan: f64,

    /// Lets the camera wander this far, as if held by hand
    #[arg(long, value_name = "DEG", default_value_t = 0.0, value_parser = within(0.0..=10.0))]
    drift: f64,
}

pub fn run(args: &Args) -> Result<()> {
    let mut scene = args.scenario.graded(args.severity, args.view, args.seed);
    (scene.frames_per_s, scene.noise) = (args.fps, args.noise);
    let camera = &mut scene.camera;
    camera.image_size =
        [16.0 / 9.0, 1.0].map(|side| (side * args.lines / 2.0).round() as usize * 2);
    (camera.barrel, camera.pan_deg_s, camera.drift_deg) = (args.barrel, args.pan, args.drift);

    let mut video = VideoWriter::create(&args.video, scene.camera.image_size, args.fps)?;
    scene.frames().progress().try_for_each(|frame| video.write(&frame))?;
    video.finish()?;
    for (extension, text) in [
        ("camera.toml", toml::to_string(&scene.camera_file())?),
        ("truth.json", serde_json::to_string(&scene.truth())? + "\n"),
    ] {
        let path = args.video.with_extension(extension);
        std::fs::write(&path, text).with_context(|| format!("cannot write {}", path.display()))?;
    }
    tracing::info!("wrote {}, {:.1} s", args.video.display(), scene.duration_s);
    Ok(())
}

fn within(range: RangeInclusive<f64>) -> impl Fn(&str) -> Result<f64, String> + Clone {
    move |text| {
        let number = text.parse().ok().filter(|number| range.contains(number));
        number.ok_or_else(|| format!("give a number from {} to {}", range.start(), range.end()))
    }
}
