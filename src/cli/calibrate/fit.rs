//! What the page shows of the camera that the marks imply: a metre grid, and how well they fit.

use std::fmt::Write;

use anyhow::{Context, Result, anyhow};
use nalgebra::{Point2, Point3};
use serde::Serialize;

use crate::assessment::rounded;
use crate::calibration::{Bed, CameraFile};
use crate::gait::{Camera, MarksError};

/// How far the grid reaches beyond the marks. Much further, it would run up the walls.
const GRID_MARGIN_M: f64 = 1.0;
const MAX_GRID_M: usize = 60;
/// Enough to show a bent line as a curve.
const POINTS_PER_M: usize = 10;

#[derive(Serialize)]
pub struct Fit {
    pub error_px: f64,
    /// On the floor, for each mark. `None` for one above the horizon.
    misses_cm: Vec<Option<f64>>,
    pub height_m: f64,
    /// `None` where it is neither given nor fitted, and taken to be zero.
    barrel: Option<f64>,
    /// An SVG path in the picture's pixels.
    grid: String,
    /// The corners of each bed zone in the picture. `None` if one is behind the camera.
    beds: Vec<Option<Vec<[f64; 2]>>>,
}

impl Fit {
    pub fn of(file: &CameraFile) -> Result<Self> {
        let camera = Camera::from_marks(file).map_err(in_the_pages_words)?;
        let misses_cm = file.floor_points.iter().map(|mark| {
            Some(
                100.0
                    * (camera.floor_point(mark.pixel.into())? - Point2::from(mark.floor_m)).norm(),
            )
        });
        let pixel = |&[x, y]: &[f64; 2]| Some(camera.project(Point3::new(x, y, 0.0))?.into());
        Ok(Self {
            beds: file.beds.iter().map(|bed| bed.floor_m.iter().map(pixel).collect()).collect(),
            error_px: camera.fit_error_px(file),
            misses_cm: misses_cm.collect(),
            height_m: camera.position().z,
            barrel: Some(camera.barrel()).filter(|&barrel| barrel != 0.0),
            grid: grid(&camera, file),
        })
    }
}

/// The corners of a bed zone that was drawn in the picture, to the centimetre.
pub fn bed_floor_m(file: &CameraFile, pixels: &[[f64; 2]]) -> Result<Vec<[f64; 2]>> {
    let camera = Camera::from_marks(file).map_err(in_the_pages_words)?;
    let place = |&pixel: &[f64; 2]| {
        let place = camera.floor_point(pixel.into())?;
        Some([place.x, place.y].map(|at| rounded(at, 2)))
    };
    let corners: Option<Vec<_>> = pixels.iter().map(place).collect();
    corners.filter(|corners| Bed::check(corners).is_ok()).context(
        "That is no floor beside a bed. Draw where their feet will be, with no edge across another.",
    )
}

/// The errors' own words are about a file and its keys.
fn in_the_pages_words(error: MarksError) -> anyhow::Error {
    match error {
        MarksError::InLine => anyhow!(
            "The marks lie in a line, or two have the same distances. Spread them over the floor."
        ),
        MarksError::NoFit { worst } => anyhow!(
            "The marks fit no camera; mark {worst} fits worst. Check each against its distances. \
             If straight edges look bent in the picture, place at least six marks."
        ),
        MarksError::Height(height_m) => anyhow!(
            "The marks put the camera {height_m:.2} m above the floor. Type the distances in metres."
        ),
        other => anyhow!("The camera file cannot be used: {other}."),
    }
}

fn grid(camera: &Camera, file: &CameraFile) -> String {
    let [along, across] = [0, 1].map(|axis| {
        let places = || file.floor_points.iter().map(|mark| mark.floor_m[axis]);
        let first = (places().fold(f64::MAX, f64::min) - GRID_MARGIN_M).round();
        let last = (places().fold(f64::MIN, f64::max) + GRID_MARGIN_M).round();
        let points = ((last - first) as usize).min(MAX_GRID_M) * POINTS_PER_M;
        (0..=points).map(|point| first + point as f64 / POINTS_PER_M as f64).collect::<Vec<_>>()
    });
    let is_near_picture = |pixel: &Point2<f64>| {
        (0..2).all(|axis| (pixel[axis] / file.image_size[axis] as f64 - 0.5).abs() < 0.6)
    };
    let mut path = String::new();
    let mut draw = |line: &mut dyn Iterator<Item = [f64; 2]>| {
        let mut pen = 'M';
        for [x, y] in line {
            let pixel = camera.project(Point3::new(x, y, 0.0)).filter(is_near_picture);
            if let Some(pixel) = pixel {
                write!(path, "{pen}{:.1} {:.1}", pixel.x, pixel.y).expect("it is only a string");
            }
            pen = if pixel.is_some() { 'L' } else { 'M' };
        }
    };
    for &x in along.iter().step_by(POINTS_PER_M) {
        draw(&mut across.iter().map(|&y| [x, y]));
    }
    for &y in across.iter().step_by(POINTS_PER_M) {
        draw(&mut along.iter().map(|&x| [x, y]));
    }
    path
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLEAN: &str = "image_size = [1280, 720]
        barrel = 0.0
        floor_point = [
            { pixel = [76, 656], floor_m = [0.0, 0.0] }, { pixel = [1204, 656], floor_m = [4.0, 0.0] },
            { pixel = [1024, 561], floor_m = [4.0, 1.5] }, { pixel = [256, 561], floor_m = [0.0, 1.5] },
        ]
        ignore = [{ pixels = [[900, 80], [1100, 80], [1100, 260]] }]
        bed = [{ name = '4', floor_m = [[0, 0], [1.5, 0], [1.5, 2], [0, 2]] }]";

    #[test]
    fn fuzzed_files_and_drafts_give_a_real_camera_or_a_refusal() {
        let clean = CameraFile::parse(CLEAN).unwrap();
        crate::fuzz::run(60, |fuzz| {
            let file = match fuzz.one_in(2) {
                true => CameraFile::parse(&fuzz.text(CLEAN)).ok(),
                false => serde_json::from_slice(&fuzz.json(&clean)).ok(),
            };
            let Some(Ok(fit)) = file.as_ref().map(Fit::of) else { return false };
            assert!(fit.error_px < 100.0 && fit.height_m > 0.0 && !fit.grid.contains("NaN"));
            true
        });
    }
}
