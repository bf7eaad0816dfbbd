//! Times the signature network on a simulated walk, from its poses to the signature.

use anyhow::Result;
use serde::Serialize;

use super::{mean, timed};
use crate::nets::pattern::Stride;
use crate::nets::signature::SignatureNetwork;
use crate::pose::Greys;
use crate::sim::{Scenario, Viewpoint};

/// The most that are read of any walk, so this is the longest that it takes.
const STRIDES: usize = 8;

#[derive(Serialize)]
pub struct Timing {
    walk_ms: f64,
}

pub fn time(network: &SignatureNetwork, runs: usize) -> Result<Timing> {
    let scene = Scenario::Shuffling.scene(Viewpoint::Side, 0);
    let strides = Stride::all_in(&scene.truth().longest.expect("the walk is in view").events);
    let mut poses = scene.tracks().remove(0).poses;
    let greys = Greys(Box::new(std::array::from_fn(|index| index as u8)));
    poses.iter_mut().for_each(|pose| pose.greys = Some(greys.clone()));
    let run = |_| Ok(timed(|| network.sign(&poses, &strides[..STRIDES]))?.1);
    Ok(Timing { walk_ms: mean(&(0..runs).map(run).collect::<Result<Vec<_>>>()?) })
}

impl std::fmt::Display for Timing {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "signature: {:.1} ms for a walk of {STRIDES} or more strides", self.walk_ms)
    }
}
