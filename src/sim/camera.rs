//! Where the simulated camera is, and how it turns the room into pixels.

use nalgebra::{Point2, Rotation3, Vector2};
use serde::Serialize;

use super::{Point, Vector};
use crate::calibration::{CameraFile, FloorPoint};

/// The usual mountings, for a walk along x through the origin.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Viewpoint {
    /// At hip height, 4.2 m from the walk and square to it.
    Side,
    /// High on a corridor's wall, looking along it.
    Corridor,
    /// High in a corner, at 45 degrees to the walk.
    Oblique,
    /// At hip height, straight ahead of the walk.
    Front,
}

/// Upright, with square pixels and the principal point in the middle.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Camera {
    /// Even in both directions.
    pub image_size: [usize; 2],
    pub position: Point,
    /// What is in the middle of the picture at time zero.
    pub target: Point,
    /// The focal length as a share of the picture's width.
    pub focal: f64,
    /// A point seen `r` focal lengths from the middle would lie at `r / (1 - barrel r²)` through a
    /// perfect lens. A wide CCTV lens has about 0.15.
    pub barrel: f64,
    /// Turns to the left at this rate.
    pub pan_deg_s: f64,
    /// Wanders about its direction by this much, like a camera held by hand.
    pub drift_deg: f64,
}

/// Nothing nearer than this is drawn.
const NEAREST_M: f64 = 0.2;

impl Camera {
    pub fn new(viewpoint: Viewpoint) -> Self {
        let (position, target, focal) = match viewpoint {
            Viewpoint::Side => ([0.0, -4.2, 1.05], [0.0, 0.0, 0.9], 0.75),
            Viewpoint::Corridor => ([5.0, -0.9, 2.2], [0.5, 0.0, 0.75], 0.75),
            Viewpoint::Oblique => ([3.8, -3.8, 2.1], [0.3, 0.0, 0.8], 0.8),
            Viewpoint::Front => ([5.5, 0.0, 0.9], [0.0, 0.0, 0.7], 0.75),
        };
        Self {
            image_size: [1280, 720],
            position: position.into(),
            target: target.into(),
            focal,
            barrel: 0.0,
            pan_deg_s: 0.0,
            drift_deg: 0.0,
        }
    }

    /// As closely as still shows all of someone that tall who walks `span_m` through the origin.
    pub(super) fn zoomed_to(mut self, span_m: f64, height_m: f64) -> Self {
        let ends =
            [-0.5, 0.5].map(|x| [-0.1, 1.1].map(|z| Point::new(x * span_m, 0.0, z * height_m)));
        self.focal = 3.0;
        while self.focal > 0.3
            && ends.as_flattened().iter().any(|&end| self.shot(0.0).sees(end).is_none())
        {
            self.focal *= 0.95;
        }
        self
    }

    /// Where a point of the room is in the picture or around it; `None` behind the camera.
    pub fn project(&self, point: Point, time_s: f64) -> Option<Point2<f64>> {
        self.shot(time_s).project(point).map(|(pixel, _)| pixel)
    }

    /// The marks of a 4 m by 1.6 m rectangle around the origin, at time zero. Their `floor_m` are
    /// the room's x and y. A bending lens gets a grid of them.
    pub fn file(&self) -> CameraFile {
        let corners = [[-2.0, -0.8], [2.0, -0.8], [2.0, 0.8], [-2.0, 0.8]];
        let between = [-1.0, 0.0, 1.0].into_iter().flat_map(|x| [[x, -0.8], [x, 0.8]]);
        let marks = corners.into_iter().chain(between.filter(|_| self.barrel != 0.0));
        let seen = marks.filter_map(|floor_m| {
            let pixel = self.project(Point::new(floor_m[0], floor_m[1], 0.0), 0.0)?;
            Some(FloorPoint { pixel: pixel.map(|at| (at * 100.0).round() / 100.0).into(), floor_m })
        });
        CameraFile::new(self.image_size, seen.collect())
    }

    pub(super) fn shot(&self, time_s: f64) -> Shot {
        let wander = |slow: f64, fast: f64| {
            self.drift_deg * (0.7 * (slow * time_s).sin() + 0.3 * (fast * time_s).sin())
        };
        let pan = (self.pan_deg_s * time_s + wander(0.9, 2.3)).to_radians();
        let aim = Rotation3::new(Vector::z() * pan) * (self.target - self.position).normalize();
        let forward = (aim + Vector::z() * wander(0.7, 1.9).to_radians() / 2.0).normalize();
        let right = forward.cross(&Vector::z()).normalize();
        let size = Vector2::from(self.image_size.map(|side| side as f64));
        Shot {
            position: self.position,
            to_view: Rotation3::from_basis_unchecked(&[right, forward.cross(&right), forward])
                .inverse(),
            size,
            focal_px: self.focal * size.x,
            barrel: self.barrel,
        }
    }
}

/// The camera at one moment.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Shot {
    pub position: Point,
    /// From the room's axes to x right, y down and z away.
    pub to_view: Rotation3<f64>,
    size: Vector2<f64>,
    focal_px: f64,
    barrel: f64,
}

impl Shot {
    /// The pixel, and the distance along the camera's axis.
    pub fn project(&self, point: Point) -> Option<(Point2<f64>, f64)> {
        let view = self.to_view * (point - self.position);
        let ideal = view.xy() / view.z;
        let bend = 2.0 / (1.0 + (1.0 + 4.0 * self.barrel * ideal.norm_squared()).sqrt());
        let pixel = self.size / 2.0 + ideal * bend * self.focal_px;
        (view.z > NEAREST_M).then_some((pixel.into(), view.z))
    }

    /// The pixel of a point that is inside the picture.
    pub fn sees(&self, point: Point) -> Option<Point2<f64>> {
        let (pixel, _) = self.project(point)?;
        (0..2).all(|axis| (0.0..self.size[axis]).contains(&pixel[axis])).then_some(pixel)
    }

    /// The direction in which a pixel looks, not normalised.
    pub fn ray(&self, pixel: Point2<f64>) -> Vector {
        let bent = (pixel.coords - self.size / 2.0) / self.focal_px;
        self.to_view.inverse_transform_vector(&bent.push(1.0 - self.barrel * bent.norm_squared()))
    }
}
