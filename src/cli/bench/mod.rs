//! `gaitd bench`: times this machine.

mod evgs;
mod pattern;
mod pipeline;
mod pose;
mod signature;

use std::fmt::Display;
use std::hint::black_box;
use std::io::{Write, stdout};
use std::num::NonZeroUsize;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use super::models::ModelArgs;
use crate::assessment::Event;
use crate::model::Engine;
use crate::model::pose::{Description, PoseNetwork};
use crate::nets::pattern::PatternNetwork;
use crate::pose::{Greys, Pose};
use crate::sim::{Scenario, Viewpoint};
use crate::statistics::mean;
use crate::unit::board::Board;

/// The frame rate that timing a gait needs.
const WANTED_PER_S: f64 = 30.0;

#[derive(clap::Args)]
pub struct Args {
    #[arg(value_enum, default_value_t = Subject::Pose)]
    subject: Subject,
    /// How often to run it [default: 300 for pose, otherwise 1]
    #[arg(long, value_name = "N")]
    runs: Option<NonZeroUsize>,
    /// For pose: also show each fused operator's best time, against this processor's measured peak
    #[arg(long)]
    layers: bool,
    /// One line of JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    models: ModelArgs,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Subject {
    /// The full pose network, from a crop's bytes to its landmarks and mask
    Pose,
    /// From frames to an assessment, on a simulated walk at 1280 x 720, without decoding
    Pipeline,
    /// From a long walk's poses to its pattern
    Pattern,
    /// From a long walk's poses to its signature
    Signature,
    /// From a long walk's poses to the network's Edinburgh Visual Gait Scores
    Evgs,
}

/// What every subject reports.
#[derive(Serialize)]
struct Setup {
    #[serde(flatten)]
    network: Description,
    threads: usize,
    runs: usize,
    load_ms: f64,
}

#[derive(Serialize)]
struct Report<T> {
    #[serde(flatten)]
    setup: Setup,
    #[serde(flatten)]
    timing: T,
}

pub fn run(args: &Args) -> Result<()> {
    let mut options = args.models.options();
    // As the daemon would run on this board.
    options.threads = options.threads.or(Board::detect().threads());
    ensure!(
        !args.layers || options.engine == Engine::Tract && args.subject == Subject::Pose,
        "only `bench pose` on the tract engine times layers; leave out --layers"
    );
    let (network, load_ms) = timed(|| PoseNetwork::load(&options))?;
    let threads = options.threads.map_or(1, NonZeroUsize::get);
    let runs = args.runs.map_or(if args.subject == Subject::Pose { 300 } else { 1 }, usize::from);
    let setup = Setup { network: network.describe(), threads, runs, load_ms };
    match args.subject {
        Subject::Pose => {
            let profiled = args.layers.then(|| options.kernels());
            print(args, Report { timing: pose::time(network, &setup, profiled)?, setup })
        }
        Subject::Pattern => {
            let (patterns, load_ms) = timed(|| PatternNetwork::load(&options))?;
            print(
                args,
                Report {
                    timing: pattern::time(&patterns, runs)?,
                    setup: Setup { load_ms, ..setup },
                },
            )
        }
        Subject::Signature => {
            let (network, load_ms) = timed(|| crate::nets::signature::FILE.load(&options))?;
            let timing = signature::time(&network, runs)?;
            print(args, Report { timing, setup: Setup { load_ms, ..setup } })
        }
        Subject::Evgs => {
            let (network, load_ms) = timed(|| crate::nets::evgs::FILE.load(&options))?;
            print(
                args,
                Report { timing: evgs::time(&network, runs)?, setup: Setup { load_ms, ..setup } },
            )
        }
        Subject::Pipeline => print(args, Report { timing: pipeline::time(network, runs)?, setup }),
    }
}

fn print(args: &Args, report: Report<impl Serialize + Display>) -> Result<()> {
    if args.json {
        return Ok(writeln!(stdout(), "{}", serde_json::to_string(&report)?)?);
    }
    let Report { setup: Setup { network, threads, runs, load_ms }, timing } = report;
    let setup = format!("{network}, threads: {threads}, runs: {runs}, loaded in {load_ms:.0} ms");
    Ok(writeln!(stdout(), "{setup}\n{timing}")?)
}

fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<(T, f64)> {
    let start = Instant::now();
    let result = black_box(work()?);
    Ok((result, start.elapsed().as_secs_f64() * 1e3))
}

fn mean_ms<T>(runs: usize, work: impl Fn() -> Result<T>) -> Result<f64> {
    let times_ms: Vec<_> = (0..runs).map(|_| Ok(timed(&work)?.1)).collect::<Result<_>>()?;
    mean(times_ms).context("nothing was timed")
}

/// From the side, as a perfect pose network would see it.
fn simulated_walk(scenario: Scenario) -> (Vec<Event>, Vec<Pose>) {
    let scene = scenario.scene(Viewpoint::Side, 0);
    let mut poses = scene.tracks().remove(0).poses;
    let greys = Greys(Box::new(std::array::from_fn(|index| index as u8)));
    poses.iter_mut().for_each(|pose| pose.greys = Some(greys.clone()));
    (scene.truth().longest.expect("the walk is in view").events, poses)
}

fn verdict(what: &str, frame_ms: f64) -> String {
    let per_s = 1e3 / frame_ms;
    let verdict = if per_s >= WANTED_PER_S { "keeps up with" } else { "is too slow for" };
    format!("{per_s:.0} a second: {what} {verdict} one walker at {WANTED_PER_S} frames a second")
}
