//! Stands a walk in the room: its footprints in metres, its line, and the planes its limbs swing in.
//!
//! With floor marks, a planted foot is a point on the floor. Without them, the camera is guessed
//! from the walker, which is good enough for angles and, given their height, for lengths from the side.

use nalgebra::{Point2, Point3, Vector2, Vector3};

use super::Setting;
use super::camera::Camera;
use super::moment::Moment;
use super::pass::view_of;
use super::signal::tolerant_weight;
use super::swing::Print;
use super::walk::{Footprint, Walk};
use crate::assessment::{Reason, View, Walker, rounded};
use crate::pose::{Joint, Side};
use crate::statistics::{median, spread, weighted_mean};

const USUAL_HEIGHT_M: f64 = 1.7;
/// Heads differ little in size, from small children up.
const EAR_TO_CROWN_M: f64 = 0.12;
/// In heights: where the network puts a planted foot's ankle, heel and toe above the floor.
pub const PLANTED_HEIGHTS: [f64; 3] = [0.053, 0.015, 0.02];
/// In heights, between those landmarks.
const HEEL_TO_TOE: f64 = 0.12;
/// Outside these heights, the walker is not on the marked floor: on a screen, a stair or in a mirror.
const PLAUSIBLE_HEIGHT_M: std::ops::Range<f64> = 0.6..2.3;
/// A background that slides this share of the focal length has turned the camera by a third of a degree.
const MAX_PAN: f64 = 0.006;
/// Floor marks fix a footprint only if the camera looks down on it by at least this sine.
const MIN_DEPRESSION: f64 = 0.06;

/// Toes this much further from their ankle than usual are half believed.
const FOOT_LENGTH_TOLERANCE_M: f64 = 0.1;

/// Where metres come from.
#[derive(Clone, Copy, PartialEq)]
pub enum Scale {
    FloorMarks,
    Height,
}

pub struct Ground {
    camera: Camera,
    pub scale: Result<Scale, Reason>,
    pub view: View,
    pub height_m: f64,
    /// The ankle of each of the walk's footprints.
    pub prints: Vec<Point3<f64>>,
    /// Taken out of every pixel: the pan before the walk began.
    start_shift_px: Vector2<f64>,
    origin: Point3<f64>,
    pub forward: Vector3<f64>,
    pub left: Vector3<f64>,
    pub up: Vector3<f64>,
}

impl Ground {
    pub fn of(walk: &Walk, setting: &Setting) -> Self {
        let pan_px = (0..2)
            .filter_map(|axis| {
                spread(walk.moments().iter().map(|moment| moment.scene_shift_px[axis]))
            })
            .fold(0.0, f64::max);
        let marked = match &setting.camera {
            None if setting.height_m.is_some() || walk.view() != View::Side => {
                Err(Reason::NeedsFloorMarks)
            }
            None => Err(Reason::NoScale),
            Some(camera) if setting.camera_moved || pan_px > MAX_PAN * camera.focal_px() => {
                Err(Reason::CameraMoved)
            }
            Some(camera) => Self::on_marked_floor(walk, camera),
        };
        marked.unwrap_or_else(|reason| Self::from_walker(walk, setting, reason))
    }

    fn on_marked_floor(walk: &Walk, camera: &Camera) -> Result<Self, Reason> {
        let (footprints, shift_px) = (walk.footprints(), walk.moments()[0].scene_shift_px);
        let place = |foot: &Footprint, point: usize, height_m: f64| {
            let pixel = foot.print.pixels[point] + shift_px;
            camera
                .point_at_height(pixel, PLANTED_HEIGHTS[point] * height_m)
                .filter(|_| -camera.ray(pixel).z > MIN_DEPRESSION)
        };
        let height_over = |foot: &Footprint| {
            let ear = camera.ray(walk.pass.nearest(foot.passed_s?).middle(Joint::Ear));
            let distance_m = (place(foot, 0, USUAL_HEIGHT_M)? - camera.position()).xy().norm();
            Some(camera.position().z + ear.z * distance_m / ear.xy().norm() + EAR_TO_CROWN_M)
        };
        let height_m = median(footprints.iter().filter_map(height_over))
            .filter(|height_m| PLAUSIBLE_HEIGHT_M.contains(height_m));
        let height_m = height_m.ok_or(Reason::OffTheFloor)?;
        let [ankles, toes] = [0, 2].map(|point| {
            footprints.iter().map(|foot| place(foot, point, height_m)).collect::<Option<Vec<_>>>()
        });
        let mut prints = ankles.ok_or(Reason::OffTheFloor)?;
        if let Some(toes) = toes.filter(|_| walk.view() != View::Back) {
            stand_on_toes(&mut prints, &toes, &footprints, camera.position());
        }

        let mut ground = Self::along(camera.clone(), prints, walk, height_m);
        let sight = (ground.origin - camera.position()).xy().normalize();
        ground.view = view_of(Vector2::new(
            ground.forward.xy().perp(&sight),
            ground.forward.xy().dot(&sight),
        ));
        ground.scale = Ok(Scale::FloorMarks);
        Ok(ground)
    }

    fn from_walker(walk: &Walk, setting: &Setting, no_marks: Reason) -> Self {
        let lens = walk.pass.lens;
        let camera = Camera::level(
            setting.image_size,
            lens.focal_px / lens.centre.coords.norm(),
            0.0,
            pitch_rad(walk),
        );
        let height_m = setting.height_m.unwrap_or(USUAL_HEIGHT_M);
        let stand = |size_m: f64| {
            let place = |foot: &Footprint| {
                let moment =
                    walk.pass.nearest(foot.passed_s.unwrap_or(walk.swings[0].timing.middle_s));
                let outward = outward(Joint::Ankle, foot.side) * walk.pass.heading_at(moment).x;
                let ray = camera.ray(foot.print.pixels[0] + walk.moments()[0].scene_shift_px);
                camera.position()
                    + ray * (size_m * (lens.focal_px / foot.print.size_px + outward) / ray.y)
            };
            Self::along(
                camera.clone(),
                walk.footprints().iter().map(place).collect(),
                walk,
                height_m,
            )
        };
        // The size in pixels is rough; the walker's own bones, end to end, give the true scale.
        let ankle_to_ear_m = (1.0 - PLANTED_HEIGHTS[0]) * height_m - EAR_TO_CROWN_M;
        let correction =
            stand(height_m).ankle_to_ear_m(walk).map(|measured_m| ankle_to_ear_m / measured_m);
        let mut ground = stand(height_m * correction.unwrap_or(1.0));
        ground.scale = match setting.height_m {
            Some(_) if ground.view == View::Side => {
                correction.map(|_| Scale::Height).ok_or(Reason::LimbHidden)
            }
            _ => Err(no_marks),
        };
        ground
    }

    fn along(camera: Camera, prints: Vec<Point3<f64>>, walk: &Walk, height_m: f64) -> Self {
        let weights: Vec<f64> =
            walk.footprints().iter().map(|foot| 1e-3 + foot.print.seen_s).collect();
        let strides = (2..prints.len()).map(|index| {
            (prints[index] - prints[index - 2]) * weights[index].min(weights[index - 2])
        });
        let forward = strides.sum::<Vector3<f64>>().normalize();
        let origin = Point3::from(
            prints
                .iter()
                .zip(&weights)
                .map(|(print, weight)| print.coords * *weight)
                .sum::<Vector3<f64>>()
                / weights.iter().sum::<f64>(),
        );
        let left = camera.left_of(forward.xy().normalize()).push(0.0);
        Self {
            camera,
            scale: Err(Reason::NoScale),
            view: walk.view(),
            height_m,
            prints,
            start_shift_px: walk.moments()[0].scene_shift_px,
            origin,
            forward,
            left,
            up: (Vector3::z() - forward * forward.z).normalize(),
        }
    }

    pub fn camera(&self) -> &Camera {
        &self.camera
    }

    pub fn walker(&self) -> Option<Walker> {
        (self.scale == Ok(Scale::FloorMarks)).then(|| Walker {
            height_m: rounded(self.height_m, 2),
            bed: self.camera.bed_at(self.prints[0].xy()).cloned(),
        })
    }

    pub fn far_side(&self) -> Side {
        if (self.origin - self.camera.position()).dot(&self.left) > 0.0 {
            Side::Left
        } else {
            Side::Right
        }
    }

    fn ray(&self, moment: &Moment, joint: Joint, side: Side) -> Vector3<f64> {
        self.camera.ray(moment.steady(joint, side) + self.start_shift_px)
    }

    /// The cosine between the line of sight to the hips and a direction.
    pub fn sight_along(&self, moment: &Moment, direction: &Vector3<f64>) -> f64 {
        self.ray(moment, Joint::Hip, Side::Left).dot(direction).abs()
    }

    /// A joint as seen from the walker's side: metres forward, and up from the planted ankles.
    pub fn in_profile(&self, moment: &Moment, joint: Joint, side: Side) -> Point2<f64> {
        let (ray, eye) = (self.ray(moment, joint, side), self.camera.position() - self.origin);
        let point = eye
            + ray
                * ((outward(joint, side) * self.height_m - eye.dot(&self.left))
                    / ray.dot(&self.left));
        Point2::new(point.dot(&self.forward), point.dot(&self.up))
    }

    /// How far a joint is to the walker's left of the camera, as seen from in front or behind.
    pub fn leftward_m(&self, moment: &Moment, joint: Joint, side: Side) -> f64 {
        let distance_m = self.height_m * self.camera.focal_px() / moment.size_px;
        let depth_m = distance_m * self.sight_along(moment, &self.forward);
        self.ray_leftward_m(self.ray(moment, joint, side), depth_m)
    }

    /// Of a ray from the camera, once it has gone that far along the walk's line.
    fn ray_leftward_m(&self, ray: Vector3<f64>, depth_m: f64) -> f64 {
        ray.dot(&self.left) * (depth_m / ray.dot(&self.forward)).abs()
    }

    /// How far to the left of the walk's line a footprint points, as seen from in front or behind.
    pub fn foot_turn_rad(&self, index: usize, print: &Print) -> f64 {
        let length_m = HEEL_TO_TOE * self.height_m;
        let heel_m = (self.prints[index] - self.camera.position()).dot(&self.forward);
        let [heel, toe] = [(1, heel_m), (2, heel_m + length_m)].map(|(point, depth_m)| {
            self.ray_leftward_m(self.camera.ray(print.pixels[point] + self.start_shift_px), depth_m)
        });
        ((toe - heel) / length_m).clamp(-1.0, 1.0).asin()
    }

    /// How far the trunk tilts to the left, as seen from in front or behind.
    pub fn trunk_tilt_rad(&self, moment: &Moment) -> f64 {
        let [hips, shoulders] = [Joint::Hip, Joint::Shoulder].map(|joint| {
            let ray = self.ray(moment, joint, Side::Left) + self.ray(moment, joint, Side::Right);
            ray / ray.dot(&self.forward).abs()
        });
        (shoulders - hips).dot(&self.left).atan2((shoulders - hips).dot(&self.up))
    }

    fn ankle_to_ear_m(&self, walk: &Walk) -> Option<f64> {
        let bone_m = |pair: &[Joint]| {
            let lengths = walk.moments().iter().flat_map(|moment| {
                let is_seen =
                    |side: &Side| pair.iter().all(|&joint| moment.mark(joint, *side).trust > 0.5);
                let length_m = |side: Side| {
                    (self.in_profile(moment, pair[0], side)
                        - self.in_profile(moment, pair[1], side))
                    .norm()
                };
                Side::BOTH.into_iter().filter(is_seen).map(length_m)
            });
            median(lengths)
        };
        [Joint::Ankle, Joint::Knee, Joint::Hip, Joint::Shoulder, Joint::Ear]
            .windows(2)
            .map(bone_m)
            .sum()
    }
}

/// The toes are on the floor even when the heels are not, so their strides give the scale. They are
/// also a second reading of where along the walk each foot stood.
fn stand_on_toes(
    ankles: &mut [Point3<f64>],
    toes: &[Point3<f64>],
    feet: &[Footprint],
    eye: Point3<f64>,
) {
    let seen = || (2..feet.len()).filter(|&end| feet[end].is_seen() && feet[end - 2].is_seen());
    let stride = |prints: &[Point3<f64>], end: usize| prints[end] - prints[end - 2];
    let scales = seen().map(|end| stride(toes, end).norm() / stride(ankles, end).norm());
    let Some(scale) = median(scales) else { return };
    let forward = seen().map(|end| stride(ankles, end)).sum::<Vector3<f64>>().normalize();
    ankles.iter_mut().for_each(|ankle| *ankle = eye + (*ankle - eye) * scale);
    let feet_m: Vec<f64> =
        toes.iter().zip(&*ankles).map(|(toe, ankle)| (toe - ankle).dot(&forward)).collect();
    let usual_m = median(feet_m.iter().copied()).unwrap_or(0.0);
    for (ankle, foot_m) in ankles.iter_mut().zip(feet_m) {
        let excess_m = foot_m - usual_m;
        *ankle += forward * (0.5 * excess_m * tolerant_weight(excess_m / FOOT_LENGTH_TOLERANCE_M));
    }
}

/// How far a joint usually is to the left of the line of the walk, in heights.
fn outward(joint: Joint, side: Side) -> f64 {
    let heights = match joint {
        Joint::Heel => 0.025,
        Joint::Ankle => 0.03,
        Joint::Toe | Joint::Knee | Joint::Ear => 0.04,
        Joint::Hip => 0.05,
        Joint::Shoulder => 0.1,
        Joint::Elbow | Joint::Wrist => 0.125,
    };
    if side == Side::Left { heights } else { -heights }
}

/// How far the camera looks down, from how the trunk seems to tip outward toward the picture's sides.
fn pitch_rad(walk: &Walk) -> f64 {
    /// Holds the answer near level when the walk crosses too little of the picture to tell.
    const DOUBT: f64 = 0.005;
    let lens = walk.pass.lens;
    let seen = |moment: &Moment| {
        let (hips, trunk) =
            (moment.middle(Joint::Hip), moment.middle(Joint::Shoulder) - moment.middle(Joint::Hip));
        Vector2::new((hips.x - lens.centre.x) / lens.focal_px, -trunk.x / trunk.y)
    };
    let points: Vec<Vector2<f64>> = walk.moments().iter().map(seen).collect();
    let middle = points.iter().sum::<Vector2<f64>>() / points.len() as f64;
    let moment = |axis: usize| {
        weighted_mean(
            points.iter().map(|point| ((point.x - middle.x) * (point[axis] - middle[axis]), 1.0)),
        )
        .unwrap_or(0.0)
    };
    (moment(1) / (moment(0) + DOUBT)).atan().clamp(-0.2, 0.7)
}
