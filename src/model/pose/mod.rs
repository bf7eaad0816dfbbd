//! Google's BlazePose landmark network: one square crop in, one person out.

mod decode;

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::engine::Engine;
use super::{Options, onnx, store, tflite};

pub const CROP_PX: usize = 256;

/// The body's 33, then the two that frame the next crop (the hips' centre, and a point above the
/// head on the circle around the body), then four on the hands.
pub const CROP_LANDMARKS: usize = 39;

pub const MASK_SIDE: usize = 128;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct CropLandmark {
    /// Crop pixels from the left edge.
    pub x: f32,
    /// Crop pixels from the top edge.
    pub y: f32,
    /// Crop pixels beyond the hips, away from the camera.
    pub z: f32,
    /// The probability that it is in the crop and not hidden.
    pub visibility: f32,
    /// The probability that it is in the crop.
    pub presence: f32,
}

#[derive(Clone, Debug, PartialEq)]
pub struct PoseOutput {
    /// The probability that the crop shows a person.
    pub presence: f32,
    pub landmarks: [CropLandmark; CROP_LANDMARKS],
    /// From mid-hip: x right, y down, z away from the camera.
    pub world_m: [[f32; 3]; CROP_LANDMARKS],
    /// Bit `x` of row `y` is set where the person is.
    pub mask: Box<[u128; MASK_SIDE]>,
}

/// What really runs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Description {
    pub engine: String,
    pub kernels: String,
    /// SHA-256 by model name.
    pub models: BTreeMap<String, String>,
}

impl std::fmt::Display for Description {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} ({})", self.engine, self.kernels)
    }
}

pub struct PoseNetwork {
    engine: Engine,
}

impl PoseNetwork {
    /// Fetches the weights if they are missing.
    pub fn load(options: &Options) -> Result<Self> {
        let graph = tflite::read(&store::POSE.load(options)?)?;
        Ok(Self { engine: Engine::load(&onnx::write(&graph))? })
    }

    pub fn describe(&self) -> Description {
        let models = [(store::POSE.name.into(), store::POSE.sha256.into())].into();
        Description { engine: "tract-f32".into(), kernels: "tract".into(), models }
    }

    /// `crop_rgb` holds `CROP_PX` rows of `CROP_PX` pixels, three bytes each.
    pub fn run(&mut self, crop_rgb: &[u8]) -> Result<PoseOutput> {
        ensure!(crop_rgb.len() == CROP_PX * CROP_PX * 3, "a crop has {} bytes", crop_rgb.len());
        self.engine.run(&[1, CROP_PX, CROP_PX, 3], crop_rgb)?;
        let output = |index| self.engine.output(index);
        Ok(decode::decode([output(0)?, output(1)?, output(2)?, output(3)?, output(4)?]))
    }
}
