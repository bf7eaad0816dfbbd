//! Cuts a walk into the clips that GaitSTAR reads: pictures of stride flow, and pose features.

use nalgebra::{Point2, Vector2};
use serde::{Deserialize, Serialize};

use super::features;
use super::flow::{self, CHANNELS, Glimpse, Plane};
use crate::nets::Stride;
use crate::nets::dataset::Input;
use crate::nets::figure::Figure;
use crate::nets::picture::{Mask, Square};
use crate::pose::{Greys, Joint, Pose, Silhouette};

const FRAMES: usize = 12;
/// Raise it whenever a clip's numbers change their meaning: older models are then refused.
const VERSION: u32 = 1;
/// The picture's height, in lengths of a leg and the trunk together.
const PICTURE_SIZES: f32 = 1.6;
/// Stride time, speed and direction.
const OF_STRIDE: usize = 3;
/// About a stride, in frames of the public datasets.
const SEQUENCE_FRAMES: usize = 26;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Format {
    pub version: u32,
    pub streams: Streams,
    pub height_px: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Streams {
    /// What a unit has: pictures, and pose features in the picture.
    Camera,
    /// Those, and joints in metres.
    Depth,
    /// Pictures alone.
    Silhouettes,
}

#[derive(Clone, PartialEq)]
pub struct Clip {
    pub pictures: Vec<u8>,
    /// Empty for [`Streams::Silhouettes`].
    pub pose: Vec<f32>,
}

impl Clip {
    /// Of each of [`Format::inputs`].
    pub fn bytes(&self) -> Vec<&[u8]> {
        let pose = (!self.pose.is_empty()).then(|| bytemuck::cast_slice(&self.pose));
        [&self.pictures[..]].into_iter().chain(pose).collect()
    }
}

impl Format {
    pub fn new(streams: Streams, height_px: usize) -> Self {
        Self { version: VERSION, streams, height_px }
    }

    fn size(&self) -> [usize; 2] {
        [2 * (self.height_px / 3), self.height_px]
    }

    pub fn inputs(&self) -> Vec<Input> {
        let [width, height] = self.size();
        let shape = vec![FRAMES, CHANNELS, height, width];
        let pictures = Input { name: "pictures", dtype: "uint8", shape };
        let in_metres = match self.streams {
            Streams::Silhouettes => return vec![pictures],
            Streams::Camera => 0,
            Streams::Depth => features::IN_METRES,
        };
        let shape = vec![FRAMES, features::IN_PICTURE + OF_STRIDE + in_metres];
        vec![pictures, Input { name: "pose", dtype: "float32", shape }]
    }

    /// One for each stride that was seen well. Whoever walks to the left is mirrored.
    pub fn clips(&self, poses: &[Pose], strides: &[Stride]) -> Vec<Clip> {
        let clear = strides.iter().filter_map(|stride| Some((stride, stride.poses_in(poses)?)));
        let figures: Vec<_> = clear.map(|(stride, poses)| (stride, Figure::new(poses))).collect();
        let mirrored = figures.iter().map(|(_, figure)| figure.rightward()).sum::<f32>() < 0.0;
        figures.iter().map(|(stride, figure)| self.stride(stride, figure, mirrored)).collect()
    }

    fn stride(&self, stride: &Stride, figure: &Figure, mirrored: bool) -> Clip {
        let stride_s = stride.end_s - stride.start_s;
        let hips = |time_s| {
            let ([from, to], share) = figure.around(time_s);
            let [from, to] = [from, to].map(|it| it.middle(Joint::Hip) - it.scene_shift_px);
            from.lerp(&to, share)
        };
        let length = (hips(stride.end_s) - hips(stride.start_s)).x.abs() / figure.mean_size_px();
        let of_stride: [f32; OF_STRIDE] = [stride_s.ln() as f32, length, f32::from(mirrored)];
        let features = |pose: &Pose| {
            let mut all = features::in_picture(pose, figure.size_px(pose.time_s), mirrored);
            all.extend(of_stride);
            if self.streams == Streams::Depth {
                all.extend(features::in_metres(pose, mirrored));
            }
            all
        };
        let mut clip = Clip { pictures: Vec::new(), pose: Vec::new() };
        for frame in 0..FRAMES {
            let time_s = stride.start_s + stride_s * (frame as f64 + 0.5) / FRAMES as f64;
            let (pair, _) = figure.around(time_s);
            let glimpses = pair.map(|pose| self.glimpse(pose, figure.size_px(time_s), mirrored));
            let apart = (pair[1].time_s - pair[0].time_s) / stride_s;
            flow::add_picture(&glimpses, apart as f32, &mut clip.pictures);
            let [before, after] = pair.map(features);
            clip.pose.extend(before.iter().zip(after).map(|(a, b)| (a + b) / 2.0));
        }
        clip
    }

    fn glimpse(&self, pose: &Pose, size_px: f32, mirrored: bool) -> Glimpse {
        let mask = &pose.silhouette;
        let square = Square {
            centre: ((pose.middle(Joint::Hip) - mask.origin) / mask.cell_px).into(),
            side: PICTURE_SIZES * size_px / mask.cell_px,
        };
        let cover = self.cover(mask, square, mirrored);
        let Some(Greys(greys)) = &pose.greys else { return Glimpse { grey: cover.clone(), cover } };
        let values = greys.iter().map(|&grey| f32::from(grey) / 255.0).collect();
        let greys = Plane { width: Greys::SIDE, values };
        let [width, height] = self.size().map(|side| side as f32);
        let step = Vector2::new(if mirrored { -1.0 } else { 1.0 }, 1.0) * square.side / height;
        let grey = Plane::from_fn(self.size(), |x, y| {
            let from_centre = Vector2::new(x as f32 - width / 2.0, y as f32 - height / 2.0);
            let cell = square.centre + from_centre.add_scalar(0.5).component_mul(&step);
            let at = cell * (Greys::SIDE as f32 / Silhouette::SIDE as f32);
            greys.near(at.x - 0.5, at.y - 0.5)
        });
        Glimpse { cover, grey }
    }

    /// The middle columns of the square.
    fn cover(&self, mask: &impl Mask, square: Square, mirrored: bool) -> Plane {
        let ([width, height], mut picture) = (self.size(), Vec::new());
        square.shrink(mask, height, mirrored, &mut picture);
        let at = |x, y| f32::from(picture[y * height + x + (height - width) / 2]) / 255.0;
        Plane::from_fn(self.size(), at)
    }

    /// For datasets of silhouettes alone, which then serve as the grey picture too. Empty masks
    /// are left out, and a walk shorter than a clip has frames repeated.
    pub fn sequence(&self, masks: &[impl Mask]) -> Vec<Clip> {
        let covers: Vec<_> =
            masks.iter().filter_map(|mask| Some(self.cover(mask, upright(mask)?, false))).collect();
        let Some(last) = covers.len().checked_sub(2) else { return Vec::new() };
        let clips = (covers.len() / SEQUENCE_FRAMES).max(1);
        let clip = |clip: usize| {
            let mut pictures = Vec::new();
            for frame in clip * FRAMES..(clip + 1) * FRAMES {
                let first = frame * last / (clips * FRAMES - 1);
                let pair = [&covers[first], &covers[first + 1]]
                    .map(|cover| Glimpse { cover: cover.clone(), grey: cover.clone() });
                flow::add_picture(&pair, 1.0 / SEQUENCE_FRAMES as f32, &mut pictures);
            }
            Clip { pictures, pose: Vec::new() }
        };
        (0..clips).map(clip).collect()
    }
}

/// Centred on the person's mass, which unlike their box does not swing with the feet.
fn upright(mask: &impl Mask) -> Option<Square> {
    let (Square { centre, side }, [width, height]) = (Square::around(mask)?, mask.size());
    let columns = (centre.x - side / 2.0) as usize..width.min((centre.x + side / 2.0) as usize + 1);
    let mass = |x: usize| (0..height).map(|y| mask.count(y, x..x + 1)).sum::<u32>() as f32;
    let sums: Vector2<f32> = columns.map(|x| Vector2::new(x as f32 + 0.5, 1.0) * mass(x)).sum();
    Some(Square { centre: Point2::new(sums.x / sums.y, centre.y), side })
}
