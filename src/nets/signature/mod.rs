//! GaitSTAR: describes a walker's body and gait in a signature, by which their walks can be matched.

mod features;
mod flow;
mod input;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

pub(super) use self::flow::Plane;
pub use self::input::{Clip, Format, Streams};
use super::Stride;
use super::file::ModelFile;
use crate::assessment::{Assessment, GaitSignature, Reason, SIGNATURE_VALUES, SignatureModel};
use crate::model::{Network, Options, store};
use crate::pose::Pose;

pub const NAME: &str = "signature";
/// `models/signature.md` says what it was trained on, and how it did.
pub const FILE: ModelFile<SignatureNetwork> = ModelFile {
    name: NAME,
    shipped: include_bytes!("../../../models/signature.onnx"),
    from_onnx: SignatureNetwork::from_onnx,
};
/// More would add little but time.
const MOST_STRIDES: usize = 8;

/// What the workshop writes into a model's file.
#[derive(Deserialize)]
struct Card {
    format: Format,
    match_from: f32,
}

pub struct SignatureNetwork {
    network: Network,
    pub format: Format,
    model: SignatureModel,
    /// Clips in one run.
    batch: usize,
    pub sha256: String,
}

impl SignatureNetwork {
    /// Refuses a model that does not fit what a unit sees.
    fn from_onnx(onnx: &[u8], options: &Options) -> Result<Self> {
        let (network, Card { format, match_from }) = Network::load(onnx, NAME, options)?;
        ensure!(
            format == Format::new(Streams::Camera, format.height_px),
            "it was trained on other inputs than a unit's; make the dataset from videos and retrain"
        );
        ensure!((0.001..=1.0).contains(&match_from), "its threshold {match_from} cannot be used");
        let inputs: Vec<_> = format.inputs().into_iter().map(|input| input.shape).collect();
        let batch = network.batch_for(&inputs, &[vec![SIGNATURE_VALUES]])?;
        network.run(&[Vec::new(), Vec::new()]).context("it does not run")?;
        let sha256 = store::sha256(onnx);
        let tag = *hex::decode(&sha256)?.first_chunk().expect("a hash is longer than a tag");
        let model =
            SignatureModel { tag, match_from_thousandths: (1000.0 * match_from).round() as u16 };
        Ok(Self { network, format, model, batch, sha256 })
    }

    /// `poses` are the walker's, with their greys, and may go on before and after the walk.
    pub fn read(&self, walk: &mut Assessment, poses: &[Pose]) {
        // A stride's duration is among the inputs.
        if walk.withholds_for(Reason::WrongClock) {
            return;
        }
        // The measures are sound without a signature, so they are still reported.
        walk.signature = self
            .sign(poses, &Stride::all_in(&walk.events))
            .inspect_err(|error| tracing::error!("the signature network failed: {error:#}"))
            .unwrap_or_default();
    }

    /// `None` if no stride was seen well. Of a long walk, strides from all along it are read.
    pub fn sign(&self, poses: &[Pose], strides: &[Stride]) -> Result<Option<GaitSignature>> {
        let chosen = strides.iter().step_by(strides.len().div_ceil(MOST_STRIDES).max(1));
        self.of_clips(&self.format.clips(poses, &chosen.copied().collect::<Vec<_>>()))
    }

    pub fn of_clips(&self, clips: &[Clip]) -> Result<Option<GaitSignature>> {
        let mut sum = [0.0; SIGNATURE_VALUES];
        for clips in clips.chunks(self.batch) {
            let pictures = clips.iter().flat_map(|clip| &clip.pictures).map(|&it| f32::from(it));
            let pose = clips.iter().flat_map(|clip| &clip.pose).copied();
            let outputs = self.network.run(&[pictures.collect(), pose.collect()])?;
            for vector in outputs[0].chunks(SIGNATURE_VALUES).take(clips.len()) {
                sum.iter_mut().zip(vector).for_each(|(sum, value)| *sum += value);
            }
        }
        Ok(GaitSignature::new(self.model.clone(), sum))
    }
}
