//! Google's BlazePose landmark network: one square crop in, one person out.

mod agreement;
mod decode;
pub mod figure;
mod look;
mod pairs;

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use prost::Message;
use serde::{Deserialize, Serialize};
use tract_onnx::pb::ModelProto;

pub use self::agreement::{Agreement, AgreementSummary};
pub use self::look::Look;
use super::engine::{self, Runner};
use super::graph::Graph;
use super::{Calibration, Engine, LayerTime, Options, onnx, quantise, ranges, store, tflite};

/// Written by `gaitd models calibrate`.
const RANGES: &str = include_str!("../../../models/pose-ranges.jsonl");

pub const CROP_PX: usize = 256;
pub const CROP_BYTES: usize = CROP_PX * CROP_PX * 3;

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
    runner: Box<dyn Runner>,
    description: Description,
}

impl PoseNetwork {
    /// Fetches the weights if they are missing. Fails if the chosen engine cannot start.
    pub fn load(options: &Options) -> Result<Self> {
        let kernels = match options.engine {
            Engine::Tract => options.kernels().to_string(),
            Engine::TractF32 => "tract's own".into(),
            Engine::Tensorrt => "gpu".into(),
            Engine::Onnxruntime => "cpu".into(),
        };
        let mut models = BTreeMap::from([(store::POSE.name.into(), store::POSE.sha256.into())]);
        if options.engine != Engine::TractF32 {
            models.insert("pose-ranges".into(), store::sha256(RANGES.as_bytes()));
        }
        let description = Description { engine: options.engine.to_string(), kernels, models };
        let mut network = Self { runner: engine::load(convert(options)?, options)?, description };
        // Their arithmetic is not ours, and differs with each version and GPU.
        if matches!(options.engine, Engine::Tensorrt | Engine::Onnxruntime) {
            network.verify()?;
        }
        Ok(network)
    }

    /// Fails unless the network finds a drawn person where they were drawn.
    pub fn verify(&mut self) -> Result<()> {
        ensure!(
            figure::is_found_in(&self.run(&figure::crop())?),
            "the pose network gives wrong results on {}; choose another engine",
            self.description
        );
        Ok(())
    }

    pub fn describe(&self) -> Description {
        self.description.clone()
    }

    /// `crop_rgb` holds `CROP_PX` rows of `CROP_PX` pixels, three bytes each.
    pub fn look(&mut self, crop_rgb: &[u8]) -> Result<Look<'_>> {
        Look::new(&mut *self.runner, crop_rgb)
    }

    /// A look with all of its outputs.
    pub fn run(&mut self, crop_rgb: &[u8]) -> Result<PoseOutput> {
        let mut look = self.look(crop_rgb)?;
        let (landmarks, world_m, mask) = (look.landmarks()?, look.world_m()?, look.mask()?);
        Ok(PoseOutput { presence: look.presence, landmarks, world_m, mask })
    }

    /// The time of each operator that has run on the last crop. Empty unless the engine is `tract`.
    pub fn layer_times(&self) -> Vec<LayerTime> {
        self.runner.layer_times()
    }
}

/// The network as the chosen engine loads it.
fn convert(options: &Options) -> Result<ModelProto> {
    let mut graph = float_graph(options)?;
    if options.engine != Engine::TractF32 {
        quantise::quantise(&mut graph, &ranges::parse(RANGES)?)?;
    }
    Ok(onnx::write(&graph))
}

fn float_graph(options: &Options) -> Result<Graph> {
    tflite::read(&store::POSE.load(options)?)
}

/// The ONNX file that the chosen engine loads.
pub fn export(options: &Options) -> Result<Vec<u8>> {
    Ok(convert(options)?.encode_to_vec())
}

/// Starts measuring a new table of ranges.
pub fn calibration(options: &Options) -> Result<Calibration> {
    Calibration::new(float_graph(options)?)
}
