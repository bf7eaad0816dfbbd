//! Cuts a walk into the clips that ChildGait-Video reads: 16 frames at 30 a second, from each contact.
//!
//! A clip is about the leg that lands in it and the other leg, not left and right. It is mirrored
//! so that a side view walks to the right, and the landing leg is on the right in a view along the walk.

use serde::{Deserialize, Serialize};

use super::picture::{Framing, Picture};
use crate::assessment::{Event, EventKind, Side, View};
use crate::clinical::evgs::Plane;
use crate::nets::dataset::Input;
use crate::nets::figure::{Figure, Trend};
use crate::pose::{Joint, Pose};

const FRAMES: usize = 16;
const FRAME_S: f64 = 1.0 / 30.0;
/// A clip begins and ends this long after its contact. It shows the end of the swing before.
pub const CLIP_S: [f64; 2] = [-2.0 * FRAME_S, (FRAMES - 3) as f64 * FRAME_S];
/// Raise it whenever a clip's numbers change their meaning: older models are then refused.
const VERSION: u32 = 1;
/// Of each leg. A long walk is judged by its middle, which is the steadiest part.
const MOST_CLIPS: usize = 4;
/// A frame may be stood in for by a pose this far from it.
const FURTHEST_POSE_S: f64 = 0.07;
/// A patch is the walker's if they cover this share of it.
const FOREGROUND_FROM: f32 = 0.06;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Format {
    pub version: u32,
    /// Width and height.
    pub picture_px: [usize; 2],
    pub patch_px: usize,
    /// Frames in a token.
    pub tubelet: usize,
    /// Whether the skeleton is drawn on.
    pub prompts: bool,
}

/// How the camera sees a leg.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Sight {
    Near,
    Far,
    /// From the front or from behind.
    Along,
}

impl Sight {
    pub fn plane(self) -> Plane {
        if self == Self::Along { Plane::Coronal } else { Plane::Sagittal }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Clip {
    /// By time, row and column; each by colour, frame, row and column, as VideoMAE embeds them.
    pub patches: Vec<u8>,
    /// For each patch, 1 if the walker is in it.
    pub foreground: Vec<u8>,
}

/// The clips in which one leg lands; at least one.
#[derive(Clone, Debug, PartialEq)]
pub struct Landings {
    pub sight: Sight,
    pub clips: Vec<Clip>,
}

impl Clip {
    /// Of each of [`Format::inputs`].
    pub fn bytes(&self) -> Vec<&[u8]> {
        vec![&self.patches, &self.foreground]
    }
}

impl Format {
    pub const SMALL: Self =
        Self { version: VERSION, picture_px: [48, 64], patch_px: 8, tubelet: 4, prompts: true };
    /// VideoMAE's, which the paper uses.
    pub const PAPER: Self = Self { picture_px: [224; 2], patch_px: 16, tubelet: 2, ..Self::SMALL };

    /// Patches across, down and in time.
    fn grid(&self) -> [usize; 3] {
        let [across, down] = self.picture_px.map(|side| side / self.patch_px);
        [across, down, FRAMES / self.tubelet]
    }

    pub fn inputs(&self) -> Vec<Input> {
        let tokens = self.grid().iter().product();
        let shape = vec![tokens, 3 * self.tubelet * self.patch_px.pow(2)];
        vec![
            Input { name: "patches", dtype: "uint8", shape },
            Input { name: "foreground", dtype: "uint8", shape: vec![tokens] },
        ]
    }

    /// Left, then right. `None` for an oblique view, and unless each leg was seen to land.
    pub fn clips(&self, view: View, events: &[Event], poses: &[Pose]) -> Option<[Landings; 2]> {
        let walk =
            within(poses, events.first()?.time_s + CLIP_S[0], events.last()?.time_s + CLIP_S[1]);
        if view == View::Oblique || walk.len() < 2 {
            return None;
        }
        let walks_left = Figure::new(walk).rightward() < 0.0;
        let [left, right] = Side::BOTH.map(|side| {
            let (sight, mirrored) = match view {
                View::Side if walks_left == (side == Side::Left) => (Sight::Near, walks_left),
                View::Side => (Sight::Far, walks_left),
                _ => (Sight::Along, (view == View::Front) == (side == Side::Right)),
            };
            let contacts =
                events.iter().filter(|it| it.kind == EventKind::InitialContact && it.side == side);
            let steps: Vec<_> = contacts
                .filter_map(|contact| Step::new(walk, contact.time_s, view, sight, mirrored))
                .collect();
            let middle = steps.iter().skip(steps.len().saturating_sub(MOST_CLIPS) / 2);
            let clips: Vec<_> = middle.take(MOST_CLIPS).map(|step| self.clip(step)).collect();
            (!clips.is_empty()).then_some(Landings { sight, clips })
        });
        Some([left?, right?])
    }

    fn clip(&self, step: &Step) -> Clip {
        let figure = Figure::new(step.poses);
        let hips = [0, 1].map(|axis| Trend::of(step.poses, |it| it.middle(Joint::Hip)[axis]));
        let picture = |pose: &&Pose| {
            let hips = hips.each_ref().map(|trend| trend.at(pose.time_s)).into();
            let framing =
                Framing::new(self.picture_px, hips, figure.size_px(pose.time_s), step.mirrored);
            let mut picture = Picture::new(pose, &framing);
            let landing = step.landing_leg(pose);
            picture.draw_skeleton(pose, &framing, landing, (step.view, step.sight), self.prompts);
            picture
        };
        self.cut(&step.frames.iter().map(picture).collect::<Vec<_>>())
    }

    fn cut(&self, pictures: &[Picture]) -> Clip {
        let ([across, down, _], side) = (self.grid(), self.patch_px);
        let mut clip = Clip { patches: Vec::new(), foreground: Vec::new() };
        for tube in pictures.chunks(self.tubelet) {
            for patch in 0..across * down {
                let rows = || {
                    let corner = side * (patch / across * self.picture_px[0] + patch % across);
                    let starts = (0..side).map(move |row| corner + row * self.picture_px[0]);
                    tube.iter()
                        .flat_map(move |it| starts.clone().map(move |at| (it, at..at + side)))
                };
                for colour in 0..3 {
                    rows().for_each(|(it, row)| clip.patches.extend(&it.colours[colour][row]));
                }
                let covered: f32 = rows().flat_map(|(it, row)| &it.cover[row]).sum();
                let least = FOREGROUND_FROM * (side * side * self.tubelet) as f32;
                clip.foreground.push((covered >= least).into());
            }
        }
        clip
    }
}

fn within(poses: &[Pose], from_s: f64, to_s: f64) -> &[Pose] {
    let later = &poses[poses.partition_point(|pose| pose.time_s < from_s - FURTHEST_POSE_S)..];
    &later[..later.partition_point(|pose| pose.time_s <= to_s + FURTHEST_POSE_S)]
}

/// The poses around one contact.
struct Step<'a> {
    poses: &'a [Pose],
    frames: [&'a Pose; FRAMES],
    view: View,
    sight: Sight,
    mirrored: bool,
}

impl<'a> Step<'a> {
    /// `None` unless the walker is in the picture from shoulders to ankles throughout.
    fn new(
        walk: &'a [Pose],
        contact_s: f64,
        view: View,
        sight: Sight,
        mirrored: bool,
    ) -> Option<Self> {
        let poses = within(walk, contact_s + CLIP_S[0], contact_s + CLIP_S[1]);
        let frame = |frame: usize| {
            let time_s = contact_s + CLIP_S[0] + frame as f64 * FRAME_S;
            let off_s = |pose: &Pose| (pose.time_s - time_s).abs();
            let near =
                poses.iter().filter(|pose| off_s(pose) <= FURTHEST_POSE_S && pose.is_whole());
            near.min_by(|a, b| off_s(a).total_cmp(&off_s(b)))
        };
        let frames = (0..FRAMES).map(frame).collect::<Option<Vec<_>>>()?.try_into().ok()?;
        Some(Self { poses, frames, view, sight, mirrored })
    }

    /// What the pose network calls that leg in this frame; it swaps the legs when they cross. From
    /// the side, it is the one that stays where the leading foot came down.
    fn landing_leg(&self, pose: &Pose) -> Side {
        let rightward = |pose: &Pose, joint, side| {
            let x = pose.joint(joint, side).pixel.x - pose.scene_shift_px.x;
            if self.mirrored { -x } else { x }
        };
        let [left, right] = Side::BOTH.map(|side| match self.sight {
            Sight::Along => {
                [Joint::Hip, Joint::Knee].map(|it| rightward(pose, it, side)).iter().sum()
            }
            Sight::Near | Sight::Far => {
                let [a, b] = Side::BOTH.map(|side| rightward(self.frames[4], Joint::Ankle, side));
                -(rightward(pose, Joint::Ankle, side) - a.max(b)).abs()
            }
        });
        if left > right { Side::Left } else { Side::Right }
    }
}
