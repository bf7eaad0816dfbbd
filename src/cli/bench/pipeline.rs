//! Times the pipeline on a simulated walk. Drawing the frames is not counted.

use anyhow::{Context, Result, ensure};
use indicatif::ProgressIterator;
use serde::Serialize;

use super::{timed, verdict};
use crate::model::pose::PoseNetwork;
use crate::pipeline::{Pipeline, Settings};
use crate::sim::{Scenario, Viewpoint};
use crate::statistics::mean;

const EMPTY_S: f64 = 2.0;

#[derive(Serialize)]
pub struct Timing {
    empty_frame_ms: f64,
    /// The mean over the frames in which the walker is followed.
    walker_frame_ms: f64,
    /// The longest wait, which is for the walk's assessment.
    longest_ms: f64,
}

pub fn time(network: PoseNetwork, runs: usize) -> Result<Timing> {
    let [walk, mut empty] = [(); 2].map(|()| Scenario::Normal.scene(Viewpoint::Side, 0));
    (empty.actors, empty.duration_s) = (Vec::new(), EMPTY_S);
    let settings = Settings { camera: Some(walk.camera_file()), ..Settings::default() };
    let mut pipeline = Pipeline::new(network, settings)?;
    let (mut empty_ms, mut walker_ms, mut longest_ms) = (Vec::new(), Vec::new(), 0.0f64);
    for _ in 0..runs {
        for frame in empty.frames() {
            empty_ms.push(timed(|| pipeline.push(&frame))?.1);
        }
        pipeline.finish();
        let mut findings = 0;
        for frame in walk.frames().progress() {
            let (found, ms) = timed(|| pipeline.push(&frame))?;
            walker_ms.extend((!pipeline.poses().is_empty()).then_some(ms));
            (findings, longest_ms) = (findings + found.len(), longest_ms.max(ms));
        }
        let (found, ms) = timed(|| Ok(pipeline.finish()))?;
        longest_ms = longest_ms.max(ms);
        ensure!(
            findings + found.len() > 0,
            "the simulated walk was missed; run `gaitd models verify`"
        );
    }
    let (empty_frame_ms, walker_frame_ms) =
        mean(empty_ms).zip(mean(walker_ms)).context("no frame was timed")?;
    Ok(Timing { empty_frame_ms, walker_frame_ms, longest_ms })
}

impl std::fmt::Display for Timing {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let &Self { empty_frame_ms, walker_frame_ms, longest_ms } = self;
        writeln!(
            f,
            "a frame: {empty_frame_ms:.2} ms empty, {walker_frame_ms:.2} ms with a walker, \
             {longest_ms:.0} ms at the longest"
        )?;
        write!(f, "{}", verdict("the pipeline", walker_frame_ms))
    }
}
