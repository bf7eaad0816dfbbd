//! Times the pattern network on a simulated walk, from its poses to the verdict.

use anyhow::Result;
use serde::Serialize;

use super::{mean, timed};
use crate::nets::pattern::{PatternNetwork, Stride};
use crate::sim::{Scenario, Viewpoint};

#[derive(Serialize)]
pub struct Timing {
    strides: usize,
    walk_ms: f64,
}

pub fn time(network: &PatternNetwork, runs: usize) -> Result<Timing> {
    let scene = Scenario::Shuffling.scene(Viewpoint::Side, 0);
    let strides = Stride::all_in(&scene.truth().longest.expect("the walk is in view").events);
    let poses = scene.tracks().remove(0).poses;
    let run = |_| Ok(timed(|| network.judge(&poses, &strides))?.1);
    let times_ms: Vec<_> = (0..runs).map(run).collect::<Result<_>>()?;
    Ok(Timing { strides: strides.len(), walk_ms: mean(&times_ms) })
}

impl std::fmt::Display for Timing {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "pattern: {:.1} ms for a walk of {} strides", self.walk_ms, self.strides)
    }
}
