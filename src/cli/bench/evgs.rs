//! Times the EVGS network on a simulated child, from the poses to the scores.

use anyhow::{Context, Result};
use serde::Serialize;

use super::{mean_ms, simulated_walk};
use crate::assessment::View;
use crate::assessment::evgs::Form;
use crate::nets::evgs::EvgsNetwork;
use crate::sim::Scenario;
use crate::statistics::mean;

#[derive(Serialize)]
pub struct Timing {
    /// The most that are read of any walk.
    clips: usize,
    kept_share: f64,
    walk_ms: f64,
    /// Were every patch the walker's.
    unpruned_walk_ms: f64,
}

pub fn time(network: &EvgsNetwork, runs: usize) -> Result<Timing> {
    let (events, poses) = simulated_walk(Scenario::Child);
    let cut = || network.format.clips(View::Side, &events, &poses).context("both legs land");
    let walk_ms = |prunes: bool| {
        let read = || {
            let mut legs = cut()?;
            let clips = legs.iter_mut().flat_map(|leg| &mut leg.clips);
            clips.filter(|_| !prunes).for_each(|clip| clip.foreground.fill(1));
            network.add_scores(&legs, &mut Form::default())
        };
        mean_ms(runs, read)
    };
    let clips: Vec<_> = cut()?.into_iter().flat_map(|leg| leg.clips).collect();
    let kept = clips.iter().flat_map(|clip| &clip.foreground).map(|&it| it.into());
    Ok(Timing {
        clips: clips.len(),
        kept_share: mean(kept).context("a clip has patches")?,
        walk_ms: walk_ms(true)?,
        unpruned_walk_ms: walk_ms(false)?,
    })
}

impl std::fmt::Display for Timing {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { clips, kept_share, walk_ms, unpruned_walk_ms } = self;
        write!(
            f,
            "evgs: {walk_ms:.1} ms for a walk of {clips} clips, with {:.0}% of the patches kept; {unpruned_walk_ms:.1} ms with all",
            100.0 * kept_share
        )
    }
}
