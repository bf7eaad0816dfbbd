//! `gaitd bench`: times this machine.

use std::hint::black_box;
use std::io::{Write, stdout};
use std::num::NonZeroUsize;
use std::time::Instant;

use anyhow::Result;
use comfy_table::{CellAlignment, Table, presets};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde::Serialize;

use super::models::ModelArgs;
use crate::model::LayerTime;
use crate::model::pose::{CROP_BYTES, Description, PoseNetwork};

/// The frame rate that timing a gait needs.
const WANTED_PER_S: f64 = 30.0;

#[derive(clap::Args)]
pub struct Args {
    #[arg(value_enum, default_value_t = Subject::Pose)]
    subject: Subject,
    /// How often to run it
    #[arg(long, default_value = "300", value_name = "N")]
    runs: NonZeroUsize,
    /// Also show each fused operator's best time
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
    #[serde(skip_serializing_if = "Vec::is_empty")]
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
    let Timing { network, threads, runs, load_ms, mean_ms, median_ms, best_ms, layers } = timing;
    if !layers.is_empty() {
        writeln!(out, "{}\n", layer_table(&layers))?;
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
    let mut crop = vec![0; CROP_BYTES];
    StdRng::seed_from_u64(0).fill(&mut crop[..]);
    let (mut network, load_ms) = timed(|| PoseNetwork::load(&options))?;
    let mut run_ms = || Ok(timed(|| network.run(&crop))?.1);
    let mut times_ms = (0..runs).map(|_| run_ms()).collect::<Result<Vec<_>>>()?;
    times_ms.sort_by(f64::total_cmp);
    Ok(Timing {
        network: network.describe(),
        threads: options.threads.map_or(1, NonZeroUsize::get),
        runs,
        load_ms,
        mean_ms: times_ms.iter().sum::<f64>() / runs as f64,
        median_ms: times_ms[runs / 2],
        best_ms: times_ms[0],
        layers: if args.layers { network.profile(&crop, runs)? } else { Vec::new() },
    })
}

fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<(T, f64)> {
    let start = Instant::now();
    let result = black_box(work()?);
    Ok((result, start.elapsed().as_secs_f64() * 1e3))
}

fn layer_table(layers: &[LayerTime]) -> Table {
    let mut table = Table::new();
    table.load_style(presets::NOTHING);
    table.set_header(["operator", "output", "int8 M", "float M", "µs", "multiply-adds a ns"]);
    for LayerTime { name, output: [height, width, channels], multiply_adds, ms } in layers {
        let [int8, float] =
            [multiply_adds.int8, multiply_adds.float].map(|count| count as f64 / 1e6);
        table.add_row([
            name.clone(),
            format!("{height} x {width} x {channels}"),
            format!("{int8:.1}"),
            format!("{float:.1}"),
            format!("{:.1}", ms * 1e3),
            format!("{:.0}", (int8 + float) / ms),
        ]);
    }
    table
        .column_iter_mut()
        .skip(1)
        .for_each(|column| column.set_cell_alignment(CellAlignment::Right));
    table
}
