//! One look by the pose network at one place in a frame.

use anyhow::Result;
use nalgebra::{Point2, Vector2, Vector3};

use super::area::Area;
use super::crop::Crop;
use crate::frame::Frame;
use crate::model::pose::{CROP_PX, PoseNetwork};
use crate::pose::{Joint, Landmark, Pose, Side, Silhouette};

/// The network's two extra landmarks: the body's centre, and a point on the circle around the body.
const BODY_CENTRE: usize = 33;
const BODY_RIM: usize = 34;
/// The network was trained on crops this much wider than that circle.
const CROP_MARGIN: f32 = 1.25;
const MIN_PRESENCE: f32 = 0.5;

/// A person found in a crop.
pub struct Sighting {
    pub pose: Pose,
    pub presence: f32,
    /// The crop that would frame them best.
    pub framing: Area,
    pub clothes: Clothes,
}

impl Sighting {
    pub fn body(&self) -> Area {
        Area::around(self.pose.landmarks.iter().map(|landmark| landmark.pixel))
            .grown(0.05 * self.framing.size().x)
    }

    /// The mean distance between the two trunks and heads, in crop sides.
    pub fn distance_to(&self, other: &Self) -> f32 {
        let joints = [Joint::Ear, Joint::Shoulder, Joint::Hip];
        let sum: f32 = joints
            .iter()
            .map(|&joint| (self.pose.middle(joint) - other.pose.middle(joint)).norm())
            .sum();
        sum / joints.len() as f32 / self.framing.size().x.max(other.framing.size().x)
    }
}

/// The mean YUV colour of the trunk and of the thighs, where they are in the picture.
#[derive(Clone, Copy)]
pub struct Clothes([Option<Vector3<f32>>; 2]);

impl Clothes {
    fn of(pose: &Pose, frame: &Frame) -> Self {
        let [luma, blue, red] = frame.planes();
        let colour_at = |point: Point2<f32>| {
            let (x, y) = (point.x as usize, point.y as usize);
            let chroma = y / 2 * (frame.width() / 2) + x / 2;
            Vector3::new(luma[y * frame.width() + x], blue[chroma], red[chroma]).cast::<f32>()
        };
        Self([(Joint::Shoulder, Joint::Hip), (Joint::Hip, Joint::Knee)].map(|(upper, lower)| {
            let along = |side: Side, share: f32| {
                pose.joint(upper, side).pixel.lerp(&pose.joint(lower, side).pixel, share)
            };
            let spots = (2..9).flat_map(|tenths| {
                let [left, right] = Side::BOTH.map(|side| along(side, tenths as f32 / 10.0));
                [0.0, 0.1, 0.9, 1.0].map(|across| left.lerp(&right, across))
            });
            let colours: Vec<_> = spots.filter(|&spot| is_in(frame, spot)).map(colour_at).collect();
            (colours.len() >= 16)
                .then(|| colours.iter().sum::<Vector3<f32>>() / colours.len() as f32)
        }))
    }

    /// In levels of colour. Brightness counts for less, since it changes from lamp to lamp.
    pub fn difference(&self, other: &Self) -> f32 {
        let parts = self.0.iter().zip(&other.0).filter_map(|(a, b)| Some((*a)? - (*b)?));
        parts
            .map(|change| Vector3::new(0.4 * change.x, change.y, change.z).norm())
            .fold(0.0, f32::max)
    }

    pub fn blend_in(&mut self, newer: &Self, share: f32) {
        for (known, newer) in self.0.iter_mut().zip(newer.0) {
            *known = newer.map(|newer| known.unwrap_or(newer).lerp(&newer, share)).or(*known);
        }
    }
}

fn is_in(frame: &Frame, point: Point2<f32>) -> bool {
    (0.0..frame.width() as f32).contains(&point.x)
        && (0.0..frame.height() as f32).contains(&point.y)
}

pub struct Eye {
    network: PoseNetwork,
    crop: Crop,
    looks: u64,
    pub keeps_greys: bool,
}

impl Eye {
    pub fn new(network: PoseNetwork) -> Self {
        Self { network, crop: Crop::default(), looks: 0, keeps_greys: false }
    }

    pub fn looks(&self) -> u64 {
        self.looks
    }

    /// With a `carried` silhouette, the network makes no mask, which saves a quarter of its work.
    pub fn look(
        &mut self,
        frame: &Frame,
        square: &Area,
        scene_shift_px: Vector2<f32>,
        carried: Option<&Silhouette>,
    ) -> Result<Option<Sighting>> {
        self.looks += 1;
        let mut output = self.network.look(self.crop.cut(frame, square))?;
        if output.presence < MIN_PRESENCE {
            return Ok(None);
        }
        let (points, world_m) = (output.landmarks()?, output.world_m()?);
        let mask = carried.map_or_else(|| output.mask(), |it| Ok(it.rows.clone()))?;
        let side_px = square.size().x;
        let pixel = |index: usize| {
            let found = &points[index];
            square.min + Vector2::new(found.x, found.y) * (side_px / CROP_PX as f32)
        };
        let landmarks = std::array::from_fn(|index| Landmark {
            pixel: pixel(index),
            guess_m: world_m[index].into(),
            visibility: if is_in(frame, pixel(index)) { points[index].visibility } else { 0.0 },
        });
        let radius_px = (pixel(BODY_RIM) - pixel(BODY_CENTRE)).norm();
        let framing = Area::square(pixel(BODY_CENTRE), 2.0 * CROP_MARGIN * radius_px);
        let silhouette = Silhouette {
            origin: square.min,
            cell_px: side_px / Silhouette::SIDE as f32,
            rows: mask,
        };
        let greys = self.keeps_greys.then(|| self.crop.greys());
        let pose = Pose {
            time_s: frame.time_s,
            landmarks,
            silhouette,
            is_silhouette_carried: carried.is_some(),
            greys,
            scene_shift_px,
        };
        let clothes = Clothes::of(&pose, frame);
        Ok((radius_px > 1.0).then_some(Sighting {
            pose,
            presence: output.presence,
            framing,
            clothes,
        }))
    }
}
