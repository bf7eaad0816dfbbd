//! Times the signature network on a simulated walk, from its poses to the signature.

use anyhow::Result;
use serde::Serialize;

use super::{mean_ms, simulated_walk};
use crate::nets::Stride;
use crate::nets::signature::SignatureNetwork;
use crate::sim::Scenario;

/// The most that are read of any walk, so this is the longest that it takes.
const STRIDES: usize = 8;

#[derive(Serialize)]
pub struct Timing {
    walk_ms: f64,
}

pub fn time(network: &SignatureNetwork, runs: usize) -> Result<Timing> {
    let (events, poses) = simulated_walk(Scenario::Shuffling);
    let strides = Stride::all_in(&events);
    Ok(Timing { walk_ms: mean_ms(runs, || network.sign(&poses, &strides[..STRIDES]))? })
}

impl std::fmt::Display for Timing {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "signature: {:.1} ms for a walk of {STRIDES} or more strides", self.walk_ms)
    }
}
