//! An upright rectangle in the picture.

use nalgebra::{Point2, Vector2};

use crate::frame::Frame;
use crate::pose::Silhouette;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Area {
    pub min: Point2<f32>,
    pub max: Point2<f32>,
}

impl Area {
    pub fn of(frame: &Frame) -> Self {
        Self { min: Point2::origin(), max: Point2::new(frame.width(), frame.height()).cast() }
    }

    /// The crop that it was made from.
    pub fn under(Silhouette { origin, cell_px, .. }: &Silhouette) -> Self {
        Self { min: *origin, max: origin.map(|at| at + cell_px * Silhouette::SIDE as f32) }
    }

    pub fn square(centre: Point2<f32>, side_px: f32) -> Self {
        Self { min: centre, max: centre }.grown(side_px / 2.0)
    }

    pub fn around(points: impl IntoIterator<Item = Point2<f32>>) -> Self {
        let nothing = Self { min: [f32::MAX; 2].into(), max: [f32::MIN; 2].into() };
        points.into_iter().fold(nothing, |area, point| Self {
            min: area.min.inf(&point),
            max: area.max.sup(&point),
        })
    }

    pub fn grown(self, by_px: f32) -> Self {
        Self { min: self.min - Vector2::repeat(by_px), max: self.max + Vector2::repeat(by_px) }
    }

    pub fn centre(&self) -> Point2<f32> {
        nalgebra::center(&self.min, &self.max)
    }

    pub fn size(&self) -> Vector2<f32> {
        self.max - self.min
    }

    pub fn contains(&self, point: Point2<f32>) -> bool {
        self.min <= point && point <= self.max
    }

    /// The share of this area that lies in the other.
    pub fn share_in(&self, other: &Self) -> f32 {
        let common = self.max.inf(&other.max) - self.min.sup(&other.min);
        common.x.max(0.0) * common.y.max(0.0) / self.size().product()
    }
}
