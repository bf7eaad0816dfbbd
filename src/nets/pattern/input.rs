//! Cuts a walk into the clips of 32 frames that STAG-Net reads.

use serde::{Deserialize, Serialize};

use super::skeleton;
use crate::assessment::Doubt;
use crate::nets::Stride;
use crate::nets::dataset::{Input, floats};
use crate::nets::figure::Figure;
use crate::nets::picture::{Mask, Square};
use crate::pose::{Joint, Pose, Side};

pub const FRAMES: usize = 32;
/// Raise it whenever a clip's numbers change their meaning: older models are then refused.
const VERSION: u32 = 1;
/// The picture's side, in lengths of a leg and the trunk together.
const PICTURE_SIZES: f32 = 1.6;
/// A leg and the trunk of someone 50 px tall.
const SMALLEST_SIZE_PX: f32 = 38.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Format {
    pub version: u32,
    pub sampling: Sampling,
    pub side_px: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Sampling {
    /// A clip for each gait cycle, with silhouettes and skeleton.
    Strides,
    /// The paper's, for data without landmarks: one clip for the walk, of silhouettes alone.
    Sequence,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Clip {
    pub silhouettes: Vec<u8>,
    /// Empty for [`Sampling::Sequence`].
    pub skeleton: Vec<f32>,
    /// The walker's own foot that lands in the first frame, where clips are strides.
    pub begins_with: Option<Side>,
}

/// One walk. Whoever walks to the left is mirrored, so the network knows one direction only.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Clips {
    pub clips: Vec<Clip>,
    pub mirrored: bool,
}

impl Clip {
    /// The reverse of [`Self::bytes`].
    pub fn from_bytes(inputs: Vec<Vec<u8>>) -> Self {
        let mut inputs = inputs.into_iter();
        let [silhouettes, skeleton] = [(); 2].map(|()| inputs.next().unwrap_or_default());
        Self { silhouettes, skeleton: floats(&skeleton), begins_with: None }
    }

    /// Of each of [`Format::inputs`].
    pub fn bytes(&self) -> Vec<&[u8]> {
        let inputs = [&self.silhouettes[..], bytemuck::cast_slice(&self.skeleton)];
        inputs.into_iter().filter(|bytes| !bytes.is_empty()).collect()
    }
}

impl Clips {
    /// Turns the walker's side into the side that the network sees, and back.
    pub fn seen(&self, side: Side) -> Side {
        if self.mirrored { side.other() } else { side }
    }
}

impl Format {
    pub fn new(sampling: Sampling, side_px: usize) -> Self {
        Self { version: VERSION, sampling, side_px }
    }

    pub fn inputs(&self) -> Vec<Input> {
        let shape = vec![FRAMES, self.side_px, self.side_px];
        let silhouettes = Input { name: "silhouettes", dtype: "uint8", shape };
        let shape = vec![FRAMES, skeleton::FEATURES];
        let skeleton = Input { name: "skeleton", dtype: "float32", shape };
        match self.sampling {
            Sampling::Strides => vec![silhouettes, skeleton],
            Sampling::Sequence => vec![silhouettes],
        }
    }

    /// `poses` are one person's, in order of time, and may go on before and after the strides.
    pub fn clips(&self, poses: &[Pose], strides: &[Stride]) -> Result<Clips, Doubt> {
        let clear = strides.iter().filter_map(|stride| Some((stride, stride.poses_in(poses)?)));
        let mut figures: Vec<_> =
            clear.map(|(stride, poses)| (stride, Figure::new(poses))).collect();
        let too_small =
            figures.extract_if(.., |(_, it)| it.mean_size_px() < SMALLEST_SIZE_PX).count();
        let (Some((first, _)), Some((last, _))) = (figures.first(), figures.last()) else {
            return Err(if too_small > 0 { Doubt::TooSmall } else { Doubt::NoClearStride });
        };
        if self.sampling == Sampling::Sequence {
            let within =
                poses.iter().filter(|pose| (first.start_s..=last.end_s).contains(&pose.time_s));
            let masks: Vec<_> = within.map(|pose| pose.silhouette.clone()).collect();
            return self.sequence(&masks).ok_or(Doubt::NoClearStride);
        }
        let mirrored = figures.iter().map(|(_, figure)| figure.rightward()).sum::<f32>() < 0.0;
        let clips = figures.iter().map(|(stride, figure)| self.stride(stride, figure, mirrored));
        Ok(Clips { clips: clips.collect(), mirrored })
    }

    fn stride(&self, stride: &Stride, figure: &Figure, mirrored: bool) -> Clip {
        let mut silhouettes = Vec::with_capacity(FRAMES * self.side_px * self.side_px);
        let mut skeleton = Vec::with_capacity(FRAMES * skeleton::FEATURES);
        for frame in 0..FRAMES {
            let phase = frame as f64 / FRAMES as f64;
            let time_s = stride.start_s + phase * (stride.end_s - stride.start_s);
            let pose = figure.nearest(time_s);
            let mask = &pose.silhouette;
            let square = Square {
                centre: ((pose.middle(Joint::Hip) - mask.origin) / mask.cell_px).into(),
                side: PICTURE_SIZES * figure.size_px(time_s) / mask.cell_px,
            };
            square.shrink(mask, self.side_px, mirrored, &mut silhouettes);
            skeleton.extend(figure.features(stride, time_s, mirrored));
        }
        Clip { silhouettes, skeleton, begins_with: Some(stride.side) }
    }

    /// As in the paper: one frame from each of 32 equal parts, or a short walk repeated. Empty
    /// masks are left out.
    pub fn sequence(&self, masks: &[impl Mask]) -> Option<Clips> {
        let shown: Vec<_> =
            masks.iter().filter_map(|mask| Some((mask, Square::around(mask)?))).collect();
        let mut silhouettes = Vec::new();
        for frame in 0..FRAMES {
            let index = match shown.len() {
                0 => return None,
                count @ ..FRAMES => frame % count,
                count => (2 * frame + 1) * count / (2 * FRAMES),
            };
            let (mask, square) = shown[index];
            square.shrink(mask, self.side_px, false, &mut silhouettes);
        }
        let clip = Clip { silhouettes, skeleton: Vec::new(), begins_with: None };
        Some(Clips { clips: vec![clip], mirrored: false })
    }
}
