//! `gaitd doctor`: finds what is wrong with a unit, and says what to do about it.

mod machine;
mod network;
mod sight;

use std::io::{Write, stdout};
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::models::ModelArgs;
use super::settings::UnitArgs;
use crate::clock;
use crate::config::Config;
use crate::model::pose::PoseNetwork;
use crate::nets::pattern::PatternNetwork;
use crate::unit::board::Board;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    unit: UnitArgs,
    #[command(flatten)]
    models: ModelArgs,
}

/// What a check found, short of a failure: that is an error. Warnings and errors give the remedy.
#[derive(Debug, PartialEq)]
enum Verdict {
    Good(String),
    /// The unit works, but less well than it could.
    Warning(String),
    Skipped(String),
}

/// Prints each check as it ends, since some take seconds.
#[derive(Default)]
struct Chart {
    failed: Vec<&'static str>,
}

impl Chart {
    fn note(&mut self, check: &'static str, verdict: Result<Verdict>) -> Result<()> {
        let (mark, text) = match verdict {
            Ok(Verdict::Good(text)) => ("ok", text),
            Ok(Verdict::Warning(text)) => ("warn", text),
            Ok(Verdict::Skipped(text)) => ("skip", text),
            Err(error) => {
                self.failed.push(check);
                ("FAIL", format!("{error:#}"))
            }
        };
        Ok(writeln!(stdout(), "{mark:6}{check:15}{text}")?)
    }

    /// For a check that makes something which later checks need.
    fn keep<T>(
        &mut self,
        check: &'static str,
        made: Result<T>,
        describe: impl FnOnce(&T) -> String,
    ) -> Result<Option<T>> {
        match made {
            Ok(made) => self.note(check, Ok(Verdict::Good(describe(&made)))).map(|()| Some(made)),
            Err(error) => self.note(check, Err(error)).map(|()| None),
        }
    }
}

fn needs(what: &str) -> Result<Verdict> {
    Ok(Verdict::Skipped(format!("needs the {what}")))
}

pub fn run(args: &Args) -> Result<()> {
    let config = args.unit.load();
    if let Ok(config) = &config {
        become_the_units_user(config)?;
    }
    let mut chart = Chart::default();
    let name = |config: &Config| format!("unit {}/{}", config.unit.site, config.unit.device);
    if let Some(config) = chart.keep("configuration", config, name)? {
        examine(&config, &args.models, &mut chart)?;
    }
    ensure!(chart.failed.is_empty(), "failed: {}", chart.failed.join(", "));
    Ok(())
}

fn examine(config: &Config, models: &ModelArgs, chart: &mut Chart) -> Result<()> {
    let options = models.over(&config.models);
    let loaded = PatternNetwork::load(&options).and_then(|_| PoseNetwork::load(&options));
    let mut network = chart.keep("models", loaded, |it| format!("intact, on {}", it.describe()))?;
    chart.note("speed", network.as_mut().map_or_else(|| needs("models"), machine::speed))?;
    let board = Board::detect();
    chart.note("board", machine::board(&board.name, board.thermal()))?;
    sight::examine(config, network, chart)?;
    chart.note("clock", Ok(machine::clock(&clock::System)))?;
    chart.note("disk", machine::disk(&config.unit))?;
    network::examine(config, chart)
}

/// Root may open any key and any camera, so its checks would pass where the service fails.
fn become_the_units_user(config: &Config) -> Result<()> {
    let state = &config.unit.state;
    let Ok(owner) = state.metadata() else { return Ok(()) };
    if !rustix::process::geteuid().is_root() || owner.uid() == 0 {
        return Ok(());
    }
    tracing::info!("checking as the user who owns {}", state.display());
    let error = Command::new("setpriv")
        .args([format!("--reuid={}", owner.uid()), format!("--regid={}", owner.gid())])
        .arg("--init-groups")
        .arg(std::env::current_exe()?)
        .args(std::env::args_os().skip(1))
        // The service's home, which holds the engine that TensorRT has built.
        .envs([("HOME", state), ("GAITD_STATE", state)])
        .exec();
    Err(error).context("cannot start setpriv; run `sudo -u gaitd gaitd doctor` instead")
}
