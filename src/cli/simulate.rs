//! `gaitd simulate`: a synthetic recording, with its camera file and its ground truth.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use indicatif::ProgressIterator;

use super::recordings::{read_curves, read_skeleton};
use crate::camera::VideoWriter;
use crate::sim::{
    Camera, Case, Child, Condition, Person, Recording, Scenario, Scene, SeenFrom, Viewpoint,
};

const TRUTH: &str = "truth.json";

#[derive(clap::Args)]
pub struct Args {
    /// The video to write. NAME.camera.toml and NAME.truth.json are written beside it
    #[arg(value_name = "NAME.mp4")]
    video: PathBuf,

    /// What happens
    #[arg(long, value_name = "NAME", default_value = "normal", group = "movement")]
    scenario: Scenario,

    /// A random person of any age with this gait, as in the training data
    #[arg(long, value_name = "NAME", group = "movement")]
    condition: Option<Condition>,

    /// A random child with deviations drawn item by item of the Edinburgh Visual Gait Score, among
    /// clutter and with an adult alongside. One seed is the same walk from every side
    #[arg(long, value_name = "SEEN_FROM", group = "movement", conflicts_with = "view")]
    child: Option<SeenFrom>,

    /// Play recorded joint positions: time_s, then left_hip_x and so on, in metres with z up
    #[arg(long, value_name = "FILE.csv", group = "movement")]
    skeleton: Option<PathBuf>,

    /// Play a gait lab's curves: left_hip to right_ankle, in degrees, from 0 to 100% of the cycle
    #[arg(long, value_name = "FILE.csv", group = "movement")]
    curves: Option<PathBuf>,

    /// The steps a minute at which curves are played
    #[arg(long, default_value_t = 108.0, requires = "curves", value_parser = within(30.0..=220.0))]
    cadence: f64,

    /// Where the camera is
    #[arg(long, default_value = "side")]
    view: Viewpoint,

    /// For graded scenarios, from 0 (normal) to 1; for conditions, from 0 (lightest) to 1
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
    // Without a truth beside it, it may be somebody's recording.
    let is_taken = args.video.metadata().is_ok_and(|file| file.len() > 0);
    ensure!(
        !is_taken || args.video.with_extension(TRUTH).exists(),
        "{} already exists; remove it, or give the simulation another name",
        args.video.display()
    );
    let mut scene = scene(args)?;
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
        (TRUTH, serde_json::to_string(&scene.truth())? + "\n"),
    ] {
        let path = args.video.with_extension(extension);
        std::fs::write(&path, text).with_context(|| format!("cannot write {}", path.display()))?;
    }
    tracing::info!("wrote {}, {:.1} s", args.video.display(), scene.duration_s);
    Ok(())
}

fn scene(args: &Args) -> Result<Scene> {
    let Args { severity, view, seed, .. } = *args;
    if let Some(seen_from) = args.child {
        return Ok(Child::random(seed).scene(seen_from));
    }
    let player = Person::adult(seed);
    let recording = match (args.condition, &args.skeleton, &args.curves) {
        (Some(condition), ..) => {
            return Ok(Scene::pass(Case::new(condition, severity, seed).person, view, 0.0, seed));
        }
        (_, Some(path), _) => Recording::new(player.body, read_skeleton(path)?),
        (.., Some(path)) => read_curves(path, args.cadence)?.walk(player.body, 8),
        _ => return Ok(args.scenario.graded(severity, view, seed)),
    };
    Ok(Scene {
        viewpoint: view,
        camera: Camera::new(view),
        ..Scene::replay(player, recording, seed)
    })
}

fn within(range: RangeInclusive<f64>) -> impl Fn(&str) -> Result<f64, String> + Clone {
    move |text| {
        let number = text.parse().ok().filter(|number| range.contains(number));
        number.ok_or_else(|| format!("give a number from {} to {}", range.start(), range.end()))
    }
}
