//! STAG-Net: names the gait pattern of a walk, or says why it will not.

mod input;
mod skeleton;

use anyhow::{Context, Result, ensure};
use nalgebra::DVector;
use serde::{Deserialize, Serialize};

pub use self::input::{Clip, Clips, FRAMES, Format, Sampling};
use super::Stride;
use super::file::ModelFile;
use crate::assessment::{
    Assessment, Doubt, Label, Pattern, Reason, Severity, Side, Verdict, View, rounded,
};
use crate::clinical::{Sign, signs};
use crate::model::{Network, Options, store};
use crate::pose::Pose;

pub const NAME: &str = "pattern";
/// `models/pattern.md` says what it was trained on, and how it did.
pub const FILE: ModelFile<PatternNetwork> = ModelFile {
    name: NAME,
    shipped: include_bytes!("../../../models/pattern.onnx"),
    from_onnx: PatternNetwork::from_onnx,
};
/// The class of abnormal gaits that are none of the five.
pub const OTHER: &str = "other";
/// The workshop's models read this many in one run.
const MOST_STRIDES: usize = 8;
/// Severity and side are left out when they are less likely than this.
const DETAIL_FROM: f32 = 0.7;

/// What the workshop writes into a model's file.
#[derive(Deserialize)]
struct Card {
    format: Format,
    classes: Vec<String>,
    /// Divides the scores, so that the probabilities are calibrated.
    temperature: f32,
    /// The least probability at which a walk is called normal, and anything else.
    normal_from: f32,
    alarm_from: f32,
    views: Vec<View>,
    knows_severity: bool,
    knows_side: bool,
}

pub struct PatternNetwork {
    network: Network,
    card: Card,
    /// For each class; `None` for [`OTHER`].
    labels: Vec<Option<Label>>,
    /// Clips in one run.
    batch: usize,
    pub sha256: String,
}

/// The network's outputs for one clip.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Scores {
    pub class: Vec<f32>,
    /// Light and severe.
    pub severity: Vec<f32>,
    /// Left, right and both, as the network sees them.
    pub side: Vec<f32>,
    pub attention: Vec<f32>,
}

impl PatternNetwork {
    pub fn load(options: &Options) -> Result<Self> {
        FILE.load(options)
    }

    /// Refuses a model that does not fit this release's inputs and patterns.
    pub fn from_onnx(onnx: &[u8], options: &Options) -> Result<Self> {
        let (network, card): (_, Card) = Network::load(onnx, NAME, options)?;
        let format = card.format;
        ensure!(
            format == Format::new(format.sampling, format.side_px),
            "it was trained on the inputs of another release; make the dataset again and retrain"
        );
        let label = |class: &String| {
            let unknown =
                || format!("its class {class:?} is neither one of the five patterns nor {OTHER:?}");
            (class != OTHER).then(|| class.parse().with_context(unknown)).transpose()
        };
        let labels: Vec<_> = card.classes.iter().map(label).collect::<Result<_>>()?;
        ensure!(
            card.temperature > 0.0 && !labels.is_empty(),
            "it has no classes or no calibration"
        );
        let inputs: Vec<_> = format.inputs().into_iter().map(|input| input.shape).collect();
        let batch =
            network.batch_for(&inputs, &[labels.len(), 2, 3, FRAMES].map(|size| vec![size]))?;
        network.run(&[Vec::new(), Vec::new()]).context("it does not run")?;
        Ok(Self { network, card, labels, batch, sha256: store::sha256(onnx) })
    }

    pub fn format(&self) -> Format {
        self.card.format
    }

    /// Gives the walk its verdict. `poses` are the walker's, and may go on before and after it.
    pub fn read(&self, walk: &mut Assessment, poses: &[Pose], with_attention: bool) {
        let verdict = if !self.card.views.contains(&walk.view) {
            Ok(Verdict::Withheld(Doubt::View))
        } else if walk.withholds_for(Reason::WrongClock) {
            // A stride's duration is among the inputs.
            Ok(Verdict::Withheld(Doubt::WrongClock))
        } else if walk.withholds_for(Reason::FeetHidden) {
            // The pose network also places feet that it cannot see.
            Ok(Verdict::Withheld(Doubt::NoClearStride))
        } else {
            self.judge(poses, &Stride::all_in(&walk.events))
        };
        // The measures are sound without a pattern, so they are still reported.
        walk.pattern = verdict
            .inspect_err(|error| tracing::error!("the pattern network failed: {error:#}"))
            .ok();
        // A network that was never shown a gait may take it for a normal one.
        if let Some(Verdict::Named(pattern @ Pattern { label: Label::Normal, .. })) = &walk.pattern
            && signs(walk, pattern).iter().any(Sign::contradicts)
        {
            walk.pattern = Some(Verdict::Withheld(Doubt::Contradicted));
        }
        if let (Some(Verdict::Named(pattern)), false) = (&mut walk.pattern, with_attention) {
            pattern.attention.clear();
        }
    }

    pub fn judge(&self, poses: &[Pose], strides: &[Stride]) -> Result<Verdict> {
        // A long walk is judged by its middle, which is the steadiest part.
        let spare = strides.len().saturating_sub(MOST_STRIDES);
        let middle = &strides[spare / 2..][..strides.len() - spare];
        Ok(match self.card.format.clips(poses, middle) {
            Ok(walk) => self.verdict(&walk, &self.scores(&walk.clips)?),
            Err(doubt) => Verdict::Withheld(doubt),
        })
    }

    pub fn scores(&self, clips: &[Clip]) -> Result<Vec<Scores>> {
        let mut scores = Vec::new();
        for clips in clips.chunks(self.batch) {
            let silhouettes =
                clips.iter().flat_map(|clip| &clip.silhouettes).map(|&grey| f32::from(grey));
            let skeleton = clips.iter().flat_map(|clip| &clip.skeleton).copied();
            let outputs = self.network.run(&[silhouettes.collect(), skeleton.collect()])?;
            scores.extend((0..clips.len()).map(|clip| {
                let [class, severity, side, attention] = std::array::from_fn(|output| {
                    let size = outputs[output].len() / self.batch;
                    outputs[output][clip * size..][..size].to_vec()
                });
                Scores { class, severity, side, attention }
            }));
        }
        Ok(scores)
    }

    /// However unsure it is; `None` for [`OTHER`]. Here and below there is at least one clip.
    pub fn likeliest(&self, scores: &[Scores]) -> Option<Label> {
        self.labels[self.best(scores, |scores| &scores.class).0]
    }

    pub fn verdict(&self, walk: &Clips, scores: &[Scores]) -> Verdict {
        let (class, probability) = self.best(scores, |scores| &scores.class);
        let Some(label) = self.labels[class] else { return Verdict::Withheld(Doubt::UnlikeAll) };
        let is_normal = label == Label::Normal;
        let is_sure =
            probability >= if is_normal { self.card.normal_from } else { self.card.alarm_from };
        if !is_sure {
            return Verdict::Withheld(Doubt::Unsure);
        }
        let detail = |applies: bool, of| {
            let (index, probability) = self.best(scores, of);
            (applies && probability >= DETAIL_FROM).then_some(index)
        };
        let is_sided =
            self.card.knows_side && matches!(label, Label::Hemiplegic | Label::Neuropathic);
        Verdict::Named(Pattern {
            label,
            // No calibration set is large enough to vouch for certainty.
            probability: rounded(probability.into(), 2).min(0.99),
            severity: detail(self.card.knows_severity && !is_normal, |scores| &scores.severity)
                .map(|index| [Severity::Light, Severity::Severe][index]),
            side: detail(is_sided, |scores| &scores.side)
                .and_then(|index| Some(walk.seen(*Side::BOTH.get(index)?))),
            attention: attention_over_left_cycle(&walk.clips, scores),
        })
    }

    /// The best choice by the clips' mean scores, and its probability.
    fn best(&self, clips: &[Scores], of: fn(&Scores) -> &[f32]) -> (usize, f32) {
        let divisor = clips.len() as f32 * self.card.temperature;
        let sums: DVector<f32> = clips.iter().map(|it| DVector::from_column_slice(of(it))).sum();
        let (best, top) = sums.argmax();
        (best, 1.0 / sums.map(|sum| ((sum - top) / divisor).exp()).sum())
    }
}

/// Empty unless the clips are strides.
fn attention_over_left_cycle(clips: &[Clip], scores: &[Scores]) -> Vec<f64> {
    let at = |frame: usize| {
        let weight = |(clip, scores): (&Clip, &Scores)| {
            let offset = clip.begins_with? as usize * FRAMES / 2;
            Some(f64::from(scores.attention[(frame + offset) % FRAMES]))
        };
        Some(rounded(
            clips.iter().zip(scores).map(weight).sum::<Option<f64>>()? / clips.len() as f64,
            4,
        ))
    };
    (0..FRAMES).filter_map(at).collect()
}
