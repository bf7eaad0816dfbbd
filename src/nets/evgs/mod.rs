//! ChildGait-Video: says of items of the Edinburgh Visual Gait Score whether they are atypical.

mod input;
mod picture;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use strum::EnumCount;

pub use self::input::{CLIP_S, Clip, Format, Landings, Sight};
use super::file::ModelFile;
use crate::assessment::evgs::{Form, Item};
use crate::assessment::{Assessment, Reason, Side};
use crate::model::{Network, Options, store};
use crate::pose::Pose;

pub const NAME: &str = "evgs";
/// `models/evgs.md` says what it was trained on, and how it did.
pub const FILE: ModelFile<EvgsNetwork> = ModelFile {
    name: NAME,
    shipped: include_bytes!("../../../models/evgs.onnx"),
    from_onnx: EvgsNetwork::from_onnx,
};
/// The landing leg's items, then the other leg's.
const HEADS: usize = 2 * Item::COUNT;
/// It was neither trained nor gated on such walks, and would answer for the missing measurements.
const UNREADABLE: [Reason; 3] = [Reason::WrongClock, Reason::FeetHidden, Reason::TooSmall];

/// What the workshop writes into a model's file.
#[derive(Deserialize)]
struct Card {
    format: Format,
    answers: Vec<Answer>,
}

/// How one item is answered for a leg that is seen in one way.
#[derive(Deserialize)]
struct Answer {
    item: Item,
    sight: Sight,
    /// Of the odds from the leg's own landings, of those from the other leg's, and of a one.
    weights: [f32; 3],
    /// Whether it passed the workshop's gate.
    open: bool,
}

pub struct EvgsNetwork {
    network: Network,
    pub format: Format,
    answers: Vec<Answer>,
    pub sha256: String,
}

impl EvgsNetwork {
    fn from_onnx(onnx: &[u8], options: &Options) -> Result<Self> {
        let (network, Card { format, mut answers }) = Network::load(onnx, NAME, options)?;
        ensure!(
            [Format::SMALL, Format::PAPER].contains(&Format { prompts: true, ..format }),
            "it was trained on the inputs of another release; make the dataset again and retrain"
        );
        let inputs: Vec<_> = format.inputs().into_iter().map(|input| input.shape).collect();
        ensure!(
            network.batch_for(&inputs, &[vec![HEADS]])? == 1,
            "it must read one clip at a time"
        );
        // A clip always has some foreground.
        network.run(&[Vec::new(), vec![1.0; 2]]).context("it does not run")?;
        answers.retain(|answer| answer.open);
        Ok(Self { network, format, answers, sha256: store::sha256(onnx) })
    }

    /// `poses` are the walker's, with their greys, and may go on before and after the walk.
    pub fn read(&self, walk: &mut Assessment, poses: &[Pose]) {
        if UNREADABLE.iter().any(|&reason| walk.withholds_for(reason)) {
            return;
        }
        let Some(legs) = self.format.clips(walk.view, &walk.events, poses) else { return };
        // The measured items are sound without the network, so they are still reported.
        if let Err(error) = self.add_scores(&legs, &mut walk.evgs) {
            tracing::error!("the EVGS network failed: {error:#}");
        }
    }

    /// As in the paper, moderate and marked deviations are not told apart: both score 1.
    pub fn add_scores(&self, legs: &[Landings; 2], form: &mut Form) -> Result<()> {
        let mut means = [[0.0; HEADS]; 2];
        for (means, Landings { clips, .. }) in means.iter_mut().zip(legs) {
            for clip in clips {
                let odds = self.log_odds(clip)?;
                means.iter_mut().zip(odds).for_each(|(mean, it)| *mean += it / clips.len() as f32);
            }
        }
        for side in Side::BOTH {
            let sight = legs[side as usize].sight;
            for &Answer { item, weights, .. } in self.answers.iter().filter(|it| it.sight == sight)
            {
                let head = item as usize - 1;
                let (own, other) =
                    (means[side as usize][head], means[side.other() as usize][Item::COUNT + head]);
                let is_atypical = weights[0] * own + weights[1] * other + weights[2] > 0.0;
                form.add_network_score(side, item, is_atypical.into());
            }
        }
        Ok(())
    }

    /// That each item is atypical, were both answers equally common.
    pub fn log_odds(&self, clip: &Clip) -> Result<Vec<f32>> {
        let inputs: Vec<Vec<f32>> =
            clip.bytes().iter().map(|it| it.iter().map(|&level| level.into()).collect()).collect();
        let odds = self.network.run(&inputs)?.remove(0);
        ensure!(odds.iter().all(|it| it.is_finite()), "its output is no number");
        Ok(odds)
    }
}
