//! One run of the pose network, which goes only as far as the outputs that are read.

use std::array::from_fn;

use anyhow::Result;

use super::{CROP_LANDMARKS, CropLandmark, MASK_SIDE, decode};
use crate::model::engine::Runner;

const LANDMARKS: usize = 0;
const PRESENCE: usize = 1;
const MASK: usize = 2;
const HEATMAP: usize = 3;
const WORLD: usize = 4;

/// See [`super::PoseOutput`] for what each output means.
pub struct Look<'a> {
    pub presence: f32,
    runner: &'a mut dyn Runner,
}

impl<'a> Look<'a> {
    pub(super) fn new(runner: &'a mut dyn Runner, crop_rgb: &[u8]) -> Result<Self> {
        runner.start(crop_rgb)?;
        let presence = decode::sigmoid(runner.outputs(&[PRESENCE])?[0][0]);
        Ok(Self { presence, runner })
    }

    pub fn landmarks(&mut self) -> Result<[CropLandmark; CROP_LANDMARKS]> {
        let outputs = self.runner.outputs(&[LANDMARKS, HEATMAP])?;
        Ok(decode::landmarks(outputs[0], outputs[1]))
    }

    pub fn world_m(&mut self) -> Result<[[f32; 3]; CROP_LANDMARKS]> {
        let points = self.runner.outputs(&[WORLD])?[0].as_chunks().0;
        Ok(from_fn(|index| points[index]))
    }

    /// Costs about a quarter of the whole network.
    pub fn mask(&mut self) -> Result<Box<[u128; MASK_SIDE]>> {
        Ok(decode::mask(self.runner.outputs(&[MASK])?[0]))
    }
}
