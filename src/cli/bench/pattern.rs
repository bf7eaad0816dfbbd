//! Times the pattern network on a simulated walk, from its poses to the verdict.

use anyhow::Result;
use serde::Serialize;

use super::{mean_ms, simulated_walk};
use crate::nets::Stride;
use crate::nets::pattern::PatternNetwork;
use crate::sim::Scenario;

#[derive(Serialize)]
pub struct Timing {
    strides: usize,
    walk_ms: f64,
}

pub fn time(network: &PatternNetwork, runs: usize) -> Result<Timing> {
    let (events, poses) = simulated_walk(Scenario::Shuffling);
    let strides = Stride::all_in(&events);
    let walk_ms = mean_ms(runs, || network.judge(&poses, &strides))?;
    Ok(Timing { strides: strides.len(), walk_ms })
}

impl std::fmt::Display for Timing {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "pattern: {:.1} ms for a walk of {} strides", self.walk_ms, self.strides)
    }
}
