//! `gaitd bench`: times this machine.

use std::hint::black_box;
use std::io::{Write, stdout};
use std::num::NonZeroUsize;
use std::time::Instant;

use anyhow::{Result, ensure};
use comfy_table::{CellAlignment, Table, presets};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde::Serialize;

use super::models::ModelArgs;
use crate::model::pose::{CROP_BYTES, Description, PoseNetwork};
use crate::model::{Engine, LayerTime, Peak, Work};

/// The frame rate that timing a gait needs.
const WANTED_PER_S: f64 = 30.0;

#[derive(clap::Args)]
pub struct Args {
    #[arg(value_enum, default_value_t = Subject::Pose)]
    subject: Subject,
    /// How often to run it
    #[arg(long, default_value = "300", value_name = "N")]
    runs: NonZeroUsize,
    /// Also show each fused operator's best time, against this processor's measured peak
    #[arg(long)]
    layers: bool,
    /// One line of JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    models: ModelArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Subject {
    /// The full pose network, from a crop's bytes to its landmarks and mask
    Pose,
}

#[derive(Serialize)]
struct Timing {
    #[serde(flatten)]
    network: Description,
    threads: usize,
    runs: usize,
    load_ms: f64,
    mean_ms: f64,
    median_ms: f64,
    best_ms: f64,
    #[serde(flatten)]
    profile: Option<Profile>,
}

#[derive(Serialize)]
struct Profile {
    peak_per_ns: Peak,
    layers: Vec<LayerTime>,
}

pub fn run(args: &Args) -> Result<()> {
    let timing = match args.subject {
        Subject::Pose => time_pose(args)?,
    };
    let mut out = stdout().lock();
    if args.json {
        return Ok(writeln!(out, "{}", serde_json::to_string(&timing)?)?);
    }
    let Timing { network, threads, runs, load_ms, mean_ms, median_ms, best_ms, profile } = timing;
    if let Some(profile) = profile {
        let Peak { int8, float } = profile.peak_per_ns;
        writeln!(out, "{}\n", layer_table(&profile, threads))?;
        writeln!(out, "peak of one thread: {int8:.0} int8 or {float:.0} float multiply-adds a ns")?;
    }
    let per_s = 1e3 / mean_ms;
    let verdict = if per_s >= WANTED_PER_S { "keeps up with" } else { "is too slow for" };
    Ok(writeln!(
        out,
        "pose on {network}, threads: {threads}, loaded in {load_ms:.0} ms\n\
         {runs} runs: mean {mean_ms:.2} ms, median {median_ms:.2} ms, best {best_ms:.2} ms\n\
         {per_s:.0} a second: the network {verdict} one walker at {WANTED_PER_S} frames a second"
    )?)
}

fn time_pose(args: &Args) -> Result<Timing> {
    let (options, runs) = (args.models.options(), args.runs.get());
    ensure!(
        !args.layers || options.engine == Engine::Tract,
        "only the tract engine times its layers; leave out --layers or --engine"
    );
    let mut crop = vec![0; CROP_BYTES];
    StdRng::seed_from_u64(0).fill(&mut crop[..]);
    let (mut network, load_ms) = timed(|| PoseNetwork::load(&options))?;
    let mut run_ms = || Ok(timed(|| network.run(&crop))?.1);
    let mut times_ms = (0..runs).map(|_| run_ms()).collect::<Result<Vec<_>>>()?;
    times_ms.sort_by(f64::total_cmp);
    let description = network.describe();
    let profile = || -> Result<Profile> {
        let layers = best_layer_times(&mut network, &crop, runs)?;
        Ok(Profile { peak_per_ns: Peak::measure(options.kernels())?, layers })
    };
    Ok(Timing {
        network: description,
        threads: options.threads.map_or(1, NonZeroUsize::get),
        runs,
        load_ms,
        mean_ms: times_ms.iter().sum::<f64>() / runs as f64,
        median_ms: times_ms[runs / 2],
        best_ms: times_ms[0],
        profile: args.layers.then(profile).transpose()?,
    })
}

fn best_layer_times(network: &mut PoseNetwork, crop: &[u8], runs: usize) -> Result<Vec<LayerTime>> {
    let mut best = network.layer_times();
    for _ in 0..runs {
        network.run(crop)?;
        best.iter_mut()
            .zip(network.layer_times())
            .for_each(|(best, new)| best.ms = best.ms.min(new.ms));
    }
    Ok(best)
}

fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<(T, f64)> {
    let start = Instant::now();
    let result = black_box(work()?);
    Ok((result, start.elapsed().as_secs_f64() * 1e3))
}

fn layer_table(Profile { peak_per_ns, layers }: &Profile, threads: usize) -> Table {
    let mut table = Table::new();
    table.load_style(presets::NOTHING);
    table.set_header(["operator", "output", "int8 M", "float M", "µs", "at peak", "of peak"]);
    let mut add_row = |name: &str, output: String, work: Work, ms: f64| {
        let least_ms = peak_per_ns.ms_for(work) / threads as f64;
        table.add_row([
            name.to_owned(),
            output,
            format!("{:.1}", work.int8 as f64 / 1e6),
            format!("{:.1}", work.float as f64 / 1e6),
            format!("{:.1}", ms * 1e3),
            format!("{:.1}", least_ms * 1e3),
            format!("{:.0}%", 100.0 * least_ms / ms),
        ]);
    };
    let (mut all, mut all_ms) = (Work::default(), 0.0);
    for &LayerTime { ref name, output: [height, width, channels], multiply_adds, ms } in layers {
        add_row(name, format!("{height} x {width} x {channels}"), multiply_adds, ms);
        all.int8 += multiply_adds.int8;
        all.float += multiply_adds.float;
        all_ms += ms;
    }
    add_row("all", String::new(), all, all_ms);
    table
        .column_iter_mut()
        .skip(1)
        .for_each(|column| column.set_cell_alignment(CellAlignment::Right));
    table
}
