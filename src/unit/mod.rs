//! The daemon on the wall.
//!
//! The calling thread does the `measuring`. The `daemon` thread owns the outbox and the link, so
//! that neither a slow card nor an absent broker costs a frame.

pub mod board;
mod calendar;
mod commands;
mod daemon;
pub mod delivery;
mod duty;
mod health;
mod home_assistant;
mod measuring;
pub mod outbox;
mod recording;
mod remembered;

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use sd_notify::NotifyState;
use tracing::info;

use self::board::{Board, Panel};
use self::daemon::Daemon;
use self::delivery::Delivery;
use self::duty::Duty;
use self::health::Monitor;
use self::measuring::{Measuring, Progress};
use self::recording::RecordingIds;
use self::remembered::{Commanded, Remembered, SceneMemory};
use crate::calibration::CameraFile;
use crate::camera::{Capture, Source};
use crate::clock::Clock;
use crate::config::{self, Config, Tuning};
use crate::pipeline::{
    self, Description, EvgsNetwork, PatternNetwork, Pipeline, PoseNetwork, SignatureNetwork,
};
use crate::wire::{Calibration, Endpoint, Info, SourceKind};

/// What a unit is made of, besides its settings.
pub struct Parts {
    /// What `capture` reads.
    pub source: Source,
    pub capture: Capture,
    pub camera_file: Option<CameraFile>,
    pub network: PoseNetwork,
    pub patterns: PatternNetwork,
    /// `None` unless the site has turned signatures on.
    pub signatures: Option<SignatureNetwork>,
    /// `None` unless the site has turned the EVGS network on.
    pub evgs: Option<EvgsNetwork>,
    pub broker: Endpoint,
    pub clock: Arc<dyn Clock>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Done,
    /// A command asked for it.
    Restart,
}

fn kept_tuning(config: &Config) -> Remembered<Commanded<Tuning>> {
    Remembered::new(&config.unit.state, "settings")
}

/// With the settings that the hub has changed. [`Parts`] are to be made from this.
pub fn tuned(mut config: Config) -> Config {
    let tuning = kept_tuning(&config).in_force(config.tuning());
    if tuning != config.tuning() {
        info!("settings from the hub are in force: {}", serde_json::json!(tuning));
        config.tune(tuning);
    }
    config
}

/// Runs until `stop` is set, or until a recording's walks have all been receipted.
pub fn run(config: &Config, parts: Parts, stop: Arc<AtomicBool>) -> Result<Exit> {
    let Parts {
        source,
        capture,
        mut camera_file,
        network,
        patterns,
        signatures,
        evgs,
        broker,
        clock,
    } = parts;
    let (board, camera, state) = (Board::detect(), capture.control(), &config.unit.state);
    let mut networks = pipeline::describe(&network, &patterns);
    networks.models.extend(signatures.iter().map(|it| ("signature".into(), it.sha256.clone())));
    networks.models.extend(evgs.iter().map(|it| ("evgs".into(), it.sha256.clone())));
    let info = describe(&board, &source, networks, camera_file.as_ref(), config.tuning());
    let is_recording = info.source == SourceKind::Recording;

    let scene = camera_file.as_mut().filter(|_| info.source == SourceKind::Camera);
    let scene = scene.and_then(|file| SceneMemory::recall(state, file));
    let settings = pipeline::Settings { camera: camera_file, ..Default::default() };
    let pipeline = Pipeline::new(network, settings)?
        .with_patterns(patterns, false)
        .with_evgs(evgs)
        .with_signatures(signatures);
    let delivery = Delivery::open(&config.unit, clock.clone())?;
    let recording = match &source {
        Source::File(path) => Some(RecordingIds::new(path, state, delivery.unit())?),
        _ => None,
    };
    // A recording is played straight through, so that each playing finds the same walks.
    let wiring = if is_recording { &config::Board::default() } else { &config.board };
    let panel = Panel::start(&board, wiring, camera.clone())?;
    let duty = Arc::new(Mutex::new(Duty::new(&config.unit, camera.clone(), is_recording)));
    let (unit, engine, kernels) = (delivery.unit(), &info.engine, &info.kernels);
    info!("{unit} measures from {source} on {engine} ({kernels})");

    let progress = Arc::new(Progress::new(stop));
    let (daemon, news) = Daemon {
        monitor: Monitor::new(board, camera, progress.clone()),
        duty: duty.clone(),
        progress: progress.clone(),
        tuning: config.tuning(),
        kept_tuning: kept_tuning(config),
        delivery,
        info,
    }
    .start(broker)?;
    sd_notify::notify(&[NotifyState::Ready])?;

    let measuring = Measuring { capture, pipeline, panel, duty, progress, recording, scene, clock };
    let measured = measuring.run(&news);
    let exit = daemon.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    measured.and(exit)
}

fn describe(
    board: &Board,
    source: &Source,
    Description { engine, kernels, models }: Description,
    camera_file: Option<&CameraFile>,
    tuning: Tuning,
) -> Info {
    Info {
        version: env!("CARGO_PKG_VERSION").into(),
        board: board.name.clone(),
        source: match source {
            Source::File(_) => SourceKind::Recording,
            Source::Simulated => SourceKind::Simulated,
            _ => SourceKind::Camera,
        },
        engine,
        kernels,
        models,
        settings: Some(tuning),
        calibration: camera_file.map(|file| Calibration {
            image_size: file.image_size,
            floor_marks: file.floor_points.len(),
        }),
    }
}
