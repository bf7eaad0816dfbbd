//! Times the EVGS network on a simulated child, from the poses to the scores.

use anyhow::{Context, Result};
use serde::Serialize;

use super::{mean, timed};
use crate::assessment::View;
use crate::assessment::evgs::Form;
use crate::nets::evgs::EvgsNetwork;
use crate::pose::Greys;
use crate::sim::{Scenario, Viewpoint};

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
    let scene = Scenario::Child.scene(Viewpoint::Side, 0);
    let events = scene.truth().longest.expect("the walk is in view").events;
    let mut poses = scene.tracks().remove(0).poses;
    let greys = Greys(Box::new(std::array::from_fn(|index| index as u8)));
    poses.iter_mut().for_each(|pose| pose.greys = Some(greys.clone()));
    let cut = || network.format.clips(View::Side, &events, &poses).context("both legs land");
    let walk_ms = |prunes: bool| {
        let read = || {
            let mut legs = cut()?;
            let clips = legs.iter_mut().flat_map(|leg| &mut leg.clips);
            clips.filter(|_| !prunes).for_each(|clip| clip.foreground.fill(1));
            network.add_scores(&legs, &mut Form::default())
        };
        anyhow::Ok(mean(&(0..runs).map(|_| Ok(timed(read)?.1)).collect::<Result<Vec<_>>>()?))
    };
    let clips: Vec<_> = cut()?.into_iter().flat_map(|leg| leg.clips).collect();
    let kept: Vec<f64> =
        clips.iter().flat_map(|clip| &clip.foreground).map(|&it| it.into()).collect();
    Ok(Timing {
        clips: clips.len(),
        kept_share: mean(&kept),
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
