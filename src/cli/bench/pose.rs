//! Times the pose network, whole and layer by layer.

use anyhow::{Context, Result};
use comfy_table::{CellAlignment, Table, presets};
use serde::Serialize;

use super::{Setup, timed, verdict};
use crate::model::pose::{PoseNetwork, figure};
use crate::model::{Kernels, LayerTime, Peak, Work};
use crate::statistics::mean;

#[derive(Serialize)]
pub struct Timing {
    mean_ms: f64,
    median_ms: f64,
    best_ms: f64,
    #[serde(flatten)]
    profile: Option<Profile>,
}

#[derive(Serialize)]
struct Profile {
    /// Of one thread, times the threads.
    peak_per_ns: Peak,
    layers: Vec<LayerTime>,
}

/// With `profiled`, layers are timed too, against the peak of those kernels.
pub fn time(mut network: PoseNetwork, setup: &Setup, profiled: Option<Kernels>) -> Result<Timing> {
    let (crop, runs) = (figure::crop(), setup.runs);
    let mut run_ms = || Ok(timed(|| network.run(&crop))?.1);
    let mut times_ms = (0..runs).map(|_| run_ms()).collect::<Result<Vec<_>>>()?;
    times_ms.sort_by(f64::total_cmp);
    let profile = |kernels| -> Result<Profile> {
        let layers = best_layer_times(&mut network, &crop, runs)?;
        let (Peak { int8, float }, threads) = (Peak::measure(kernels)?, setup.threads as f64);
        Ok(Profile { peak_per_ns: Peak { int8: int8 * threads, float: float * threads }, layers })
    };
    Ok(Timing {
        mean_ms: mean(times_ms.iter().copied()).context("nothing was timed")?,
        median_ms: times_ms[runs / 2],
        best_ms: times_ms[0],
        profile: profiled.map(profile).transpose()?,
    })
}

impl std::fmt::Display for Timing {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { mean_ms, median_ms, best_ms, profile } = self;
        if let Some(profile) = profile {
            let Peak { int8, float } = profile.peak_per_ns;
            writeln!(f, "\n{}\n", layer_table(profile))?;
            writeln!(f, "peak: {int8:.0} int8 or {float:.0} float multiply-adds a ns")?;
        }
        writeln!(f, "pose: mean {mean_ms:.2} ms, median {median_ms:.2} ms, best {best_ms:.2} ms")?;
        write!(f, "{}", verdict("the network", *mean_ms))
    }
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

fn layer_table(Profile { peak_per_ns, layers }: &Profile) -> Table {
    let mut table = Table::new();
    table.load_style(presets::NOTHING);
    table.set_header(["operator", "output", "int8 M", "float M", "µs", "at peak", "of peak"]);
    let mut add_row = |name: &str, output: String, work: Work, ms: f64| {
        let least_ms = peak_per_ns.ms_for(work);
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
