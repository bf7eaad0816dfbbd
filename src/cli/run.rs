//! `gaitd run`: the unit's daemon.

use std::os::unix::process::CommandExt;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Context, Result};

use super::models::ModelArgs;
use super::settings::UnitArgs;
use super::signals;
use crate::camera::{self, Capture};
use crate::clock::System;
use crate::model::pose::PoseNetwork;
use crate::nets::pattern::PatternNetwork;
use crate::nets::{evgs, signature};
use crate::unit::{self, Exit, Parts};
use crate::wire::Endpoint;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    unit: UnitArgs,
    #[command(flatten)]
    models: ModelArgs,
}

pub fn run(args: &Args) -> Result<()> {
    let file = args.unit.load()?;
    let (file_wants_evgs, mut config) = (file.unit.evgs_network, unit::tuned(file));
    let broker = Endpoint::new(&config.broker)?;
    let settings = camera::Settings::from_config(&config.camera)?;
    let camera_file = camera::marks(&config.camera)?;
    let options = args.models.over(&config.models);
    let load_signatures = || signature::FILE.load(&options);
    let evgs = match config.unit.evgs_network.then(|| evgs::FILE.load(&options)).transpose() {
        // The hub could not take its setting back from a unit that does not start.
        Err(error) if !file_wants_evgs => {
            tracing::error!("the EVGS network stays off: {error:#}");
            config.unit.evgs_network = false;
            None
        }
        loaded => loaded?,
    };
    let parts = Parts {
        capture: Capture::start(&settings)?,
        source: settings.source,
        network: PoseNetwork::load(&options)?,
        patterns: PatternNetwork::load(&options)?,
        signatures: config.unit.signatures.then(load_signatures).transpose()?,
        evgs,
        clock: Arc::new(System),
        camera_file,
        broker,
    };
    let stop = signals::stop_flag()?;
    match unit::run(&config, parts, stop.clone())? {
        Exit::Restart if !stop.load(Relaxed) => start_again(),
        Exit::Restart | Exit::Done => Ok(()),
    }
}

/// Under the same process id, so that it works with or without a service manager.
fn start_again() -> Result<()> {
    let mut words = std::env::args_os();
    let program = words.next().context("cannot restart: the program's name is unknown")?;
    Err(std::process::Command::new(program).args(words).exec()).context("cannot restart")
}
