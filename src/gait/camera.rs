//! Where the camera is and how it sees, worked out from marks on the floor.
//!
//! The world is the camera file's floor, with z up. Its x and y may turn either way, since
//! installers pick them freely. Pixels are taken to be square and the lens to be centred.

use nalgebra::{DMatrix, Matrix2, Matrix3, Point2, Point3, Rotation3, Vector2, Vector3};

use super::least_squares::minimise;
use crate::calibration::{Bed, CameraFile, FloorPoint};
use crate::config::Name;

const MIN_MARKS: usize = 4;
const MAX_MARKS: usize = 200;
/// With fewer, a slip of the mouse would be taken for the lens's distortion.
const MARKS_FOR_BARREL: usize = 6;
/// Marks whose spread across is less than this share of their spread along are in a line.
const MIN_BREADTH: f64 = 0.02;
/// A fit worse than this share of the picture's diagonal means a mistake, not a shaky hand.
const MAX_FIT_ERROR: f64 = 0.006;
const ASPECT_TOLERANCE: f64 = 0.01;
const HEIGHT_RANGE_M: std::ops::Range<f64> = 0.1..15.0;
const BARREL_RANGE: std::ops::Range<f64> = -0.2..3.0;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum MarksError {
    #[error(
        "it has {0} floor marks; give from {MIN_MARKS} to {MAX_MARKS}, each as a [[floor_point]]"
    )]
    Count(usize),
    #[error(
        "floor mark {0} lies outside the picture or is not a number; check its pixel and image_size"
    )]
    Outside(usize),
    #[error("its floor marks lie in a line; place four of them at the corners of the walking area")]
    InLine,
    #[error(
        "its floor marks fit no camera (mark {worst} fits worst); check that each pixel goes with \
         its own floor_m, measure the distances again, and give a wide lens six marks or more"
    )]
    NoFit { worst: usize },
    #[error(
        "its floor marks put the camera {0:.2} m above the floor; check that floor_m is in metres"
    )]
    Height(f64),
    #[error("its barrel of {0} is no lens's; remove it, or run `gaitd calibrate`")]
    Barrel(f64),
    #[error(
        "it was made for a picture of {} x {}, and this one, {} x {}, has another shape; \
         use this camera's own file, or run `gaitd calibrate`", .made_for[0], .made_for[1], .given[0], .given[1]
    )]
    Shape { made_for: [usize; 2], given: [usize; 2] },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Camera {
    image_size: [usize; 2],
    /// Picture lengths are in half diagonals, so that they hold at any resolution.
    focal: f64,
    barrel: f64,
    /// World directions to the camera's: x right, y down, z ahead. It may hold a reflection.
    orientation: Matrix3<f64>,
    position: Point3<f64>,
    beds: Vec<Bed>,
}

impl Camera {
    pub fn from_marks(file: &CameraFile) -> Result<Self, MarksError> {
        check_marks(file)?;
        let marks = &file.floor_points;
        let camera = Self::fitted(file, marks).1;
        let is_close =
            |mark| camera.miss_px(mark).norm() <= MAX_FIT_ERROR * 2.0 * camera.half_diagonal_px();
        if !marks.iter().all(is_close) {
            return Err(camera.blame(file));
        }
        if !HEIGHT_RANGE_M.contains(&camera.position.z) {
            return Err(MarksError::Height(camera.position.z));
        }
        Ok(Self { beds: file.beds.clone(), ..camera })
    }

    /// The camera that fits those of the file's marks best, after what the fit costs.
    fn fitted(file: &CameraFile, marks: &[FloorPoint]) -> (f64, Self) {
        let fits_barrel = file.barrel.is_none() && marks.len() >= MARKS_FOR_BARREL;
        let lens = Self {
            barrel: file.barrel.unwrap_or(0.0),
            ..Self::level(file.image_size, 1.0, 1.0, 0.0)
        };
        let homography = lens.floor_homography(marks);
        [0.5, 1.2, 3.0, 8.0]
            .into_iter()
            .map(|focal| lens.posed(&homography, focal, marks).refined(marks, fits_barrel))
            .min_by(|a, b| a.0.total_cmp(&b.0))
            .expect("there are starting points")
    }

    /// A wrong mark pulls the fit toward itself and away from its neighbours, so where there are
    /// marks to spare, the one to blame is the one without which the rest fit best.
    fn blame(&self, file: &CameraFile) -> MarksError {
        const SUSPECTS: usize = 8;
        let marks = &file.floor_points;
        let miss_px = |index: usize| self.miss_px(&marks[index]).norm();
        let mut suspects: Vec<usize> = (0..marks.len()).collect();
        suspects.sort_by(|&a, &b| miss_px(b).total_cmp(&miss_px(a)));
        suspects.truncate(if marks.len() > MIN_MARKS + 1 { SUSPECTS } else { 1 });
        let without = |index: usize| {
            (Self::fitted(file, &[&marks[..index], &marks[index + 1..]].concat()).0.abs(), index)
        };
        let best = suspects.into_iter().map(without).min_by(|a, b| a.0.total_cmp(&b.0));
        MarksError::NoFit { worst: best.expect("there are marks").1 + 1 }
    }

    /// An upright camera above the origin that looks along y, `pitch_rad` below the horizon.
    pub(super) fn level(image_size: [usize; 2], focal: f64, height_m: f64, pitch_rad: f64) -> Self {
        let (sin, cos) = pitch_rad.sin_cos();
        let orientation = Matrix3::new(1.0, 0.0, 0.0, 0.0, -sin, -cos, 0.0, cos, -sin);
        Self {
            image_size,
            focal,
            barrel: 0.0,
            orientation,
            position: Point3::new(0.0, 0.0, height_m),
            beds: Vec::new(),
        }
    }

    /// The same camera at another resolution.
    pub fn for_image(&self, image_size: [usize; 2]) -> Result<Self, MarksError> {
        let aspect = |[width, height]: [usize; 2]| width as f64 / height as f64;
        if (aspect(image_size) / aspect(self.image_size) - 1.0).abs() > ASPECT_TOLERANCE {
            return Err(MarksError::Shape { made_for: self.image_size, given: image_size });
        }
        Ok(Self { image_size, ..self.clone() })
    }

    pub fn position(&self) -> Point3<f64> {
        self.position
    }

    /// The bed whose zone holds that point of the floor, unless another's does too.
    pub fn bed_at(&self, floor: Point2<f64>) -> Option<&Name> {
        let mut beds = self.beds.iter().filter(|bed| bed.contains(floor.into()));
        beds.next().filter(|_| beds.next().is_none()).map(|bed| &bed.name)
    }

    pub fn barrel(&self) -> f64 {
        self.barrel
    }

    pub fn focal_px(&self) -> f64 {
        self.focal * self.half_diagonal_px()
    }

    /// The root mean square distance between the marks as clicked and as this camera sees them.
    pub fn fit_error_px(&self, file: &CameraFile) -> f64 {
        let squares: f64 =
            file.floor_points.iter().map(|mark| self.miss_px(mark).norm_squared()).sum();
        (squares / file.floor_points.len() as f64).sqrt()
    }

    /// The pixel of a point in the world; `None` behind the camera.
    pub fn project(&self, point: Point3<f64>) -> Option<Point2<f64>> {
        let seen = self.orientation * (point - self.position);
        let straight = seen.xy() * (self.focal / seen.z);
        // The inverse of the division model in `straighten`.
        let stretch = (1.0 + 4.0 * self.lens_term() * straight.norm_squared()).sqrt();
        let pixel = self.centre() + straight * (2.0 / (1.0 + stretch) * self.half_diagonal_px());
        (seen.z > 0.0 && stretch.is_finite()).then_some(pixel)
    }

    /// The direction in the world along which a pixel looks.
    pub fn ray(&self, pixel: Point2<f64>) -> Vector3<f64> {
        self.orientation.tr_mul(&self.straighten(pixel).push(self.focal)).normalize()
    }

    /// Where a pixel's ray meets the level plane at `height_m`; `None` if it never does.
    pub fn point_at_height(&self, pixel: Point2<f64>, height_m: f64) -> Option<Point3<f64>> {
        let ray = self.ray(pixel);
        let distance = (height_m - self.position.z) / ray.z;
        (distance > 0.0 && distance.is_finite()).then(|| self.position + ray * distance)
    }

    /// Where a pixel lies on the floor, in metres; `None` above the horizon.
    pub fn floor_point(&self, pixel: Point2<f64>) -> Option<Point2<f64>> {
        self.point_at_height(pixel, 0.0).map(|point| point.xy())
    }

    /// The direction to the left of someone who faces `heading`.
    pub fn left_of(&self, heading: Vector2<f64>) -> Vector2<f64> {
        Vector2::new(-heading.y, heading.x) * self.orientation.determinant().signum()
    }

    fn centre(&self) -> Point2<f64> {
        Point2::from(self.image_size.map(|side| side as f64 / 2.0))
    }

    fn half_diagonal_px(&self) -> f64 {
        self.centre().coords.norm()
    }

    fn lens_term(&self) -> f64 {
        self.barrel / (1.0 + self.barrel)
    }

    /// Where a pixel would lie without distortion, from the centre, in half diagonals.
    fn straighten(&self, pixel: Point2<f64>) -> Vector2<f64> {
        let bent = (pixel - self.centre()) / self.half_diagonal_px();
        bent / (1.0 - self.lens_term() * bent.norm_squared()).max(0.05)
    }

    fn miss_px(&self, mark: &FloorPoint) -> Vector2<f64> {
        let seen = self.project(Point3::new(mark.floor_m[0], mark.floor_m[1], 0.0));
        seen.map_or(Vector2::repeat(10.0 * self.half_diagonal_px()), |pixel| {
            pixel - Point2::from(mark.pixel)
        })
    }

    /// From the floor, measured from the middle of the marks, to the straightened picture.
    fn floor_homography(&self, marks: &[FloorPoint]) -> Matrix3<f64> {
        let middle = middle(marks.iter().map(|mark| mark.floor_m));
        let mut equations = DMatrix::zeros(2 * marks.len(), 9);
        for (index, mark) in marks.iter().enumerate() {
            let floor = (Vector2::from(mark.floor_m) - middle).push(1.0).transpose();
            let seen = self.straighten(mark.pixel.into());
            for axis in 0..2 {
                equations.fixed_view_mut::<1, 3>(2 * index + axis, 3 * axis).copy_from(&floor);
                equations
                    .fixed_view_mut::<1, 3>(2 * index + axis, 6)
                    .copy_from(&(-seen[axis] * floor));
            }
        }
        let eigen = equations.tr_mul(&equations).symmetric_eigen();
        let entries = eigen.eigenvectors.column(eigen.eigenvalues.imin());
        // The sign that puts the marks in front of the camera.
        Matrix3::from_row_iterator(entries.iter().copied()) * entries[8].signum()
    }

    /// The position and orientation that a homography implies at a given focal length.
    fn posed(&self, homography: &Matrix3<f64>, focal: f64, marks: &[FloorPoint]) -> Self {
        let columns =
            Matrix3::from_diagonal(&Vector3::new(1.0 / focal, 1.0 / focal, 1.0)) * homography;
        let scale = (columns.column(0).norm() * columns.column(1).norm()).sqrt();
        let (x, to_middle) = (columns.column(0).normalize(), columns.column(2) / scale);
        let normal = x.cross(&columns.column(1)).normalize();
        let up = -normal * normal.dot(&to_middle).signum();
        let orientation = Matrix3::from_columns(&[x, normal.cross(&x), up]);
        let middle = middle(marks.iter().map(|mark| mark.floor_m)).push(0.0);
        Self {
            focal,
            orientation,
            position: (middle - orientation.tr_mul(&to_middle)).into(),
            ..self.clone()
        }
    }

    fn refined(&self, marks: &[FloorPoint], fits_barrel: bool) -> (f64, Self) {
        let changed = |by: &[f64]| Self {
            orientation: Rotation3::new(Vector3::from_column_slice(&by[..3])) * self.orientation,
            position: self.position + Vector3::from_column_slice(&by[3..6]),
            focal: self.focal * by[6].exp(),
            barrel: by.get(7).map_or(self.barrel, |log| log.exp_m1()),
            ..self.clone()
        };
        let mut change = vec![0.0; 7 + usize::from(fits_barrel)];
        let cost = minimise(&mut change, |by| {
            let camera = changed(by);
            let misses = marks.iter().flat_map(|mark| <[f64; 2]>::from(camera.miss_px(mark)));
            // Faint pulls toward an ordinary lens settle what the marks leave open, as from overhead.
            misses
                .chain([0.1 * (camera.focal / 1.4).ln(), 2.0 * (camera.barrel - self.barrel)])
                .collect()
        });
        (cost, changed(&change))
    }
}

fn middle(points: impl ExactSizeIterator<Item = [f64; 2]>) -> Vector2<f64> {
    let count = points.len() as f64;
    points.map(Vector2::from).sum::<Vector2<f64>>() / count
}

fn check_marks(file: &CameraFile) -> Result<(), MarksError> {
    let marks = &file.floor_points;
    if !(MIN_MARKS..=MAX_MARKS).contains(&marks.len()) {
        return Err(MarksError::Count(marks.len()));
    }
    if let Some(barrel) = file.barrel.filter(|barrel| !BARREL_RANGE.contains(barrel)) {
        return Err(MarksError::Barrel(barrel));
    }
    let is_placed = |mark: &FloorPoint| {
        // A mark's place can be known though it lies a little beyond the edge.
        let near_picture =
            |axis: usize| (mark.pixel[axis] / file.image_size[axis] as f64 - 0.5).abs() < 1.0;
        (0..2).all(|axis| near_picture(axis) && mark.floor_m[axis].abs() < 1e6)
    };
    if let Some(index) = marks.iter().position(|mark| !is_placed(mark)) {
        return Err(MarksError::Outside(index + 1));
    }
    // All but one in a line leave the camera as open as all in a line do.
    for skipped in 0..marks.len() {
        let others =
            marks.iter().enumerate().filter(|(index, _)| *index != skipped).map(|(_, mark)| mark);
        let (pixels, places): (Vec<_>, Vec<_>) =
            others.map(|mark| (mark.pixel, mark.floor_m)).unzip();
        if breadth(&places) < MIN_BREADTH || breadth(&pixels) < MIN_BREADTH / 4.0 {
            return Err(MarksError::InLine);
        }
    }
    Ok(())
}

/// The spread of points across their main direction, as a share of their spread along it.
fn breadth(points: &[[f64; 2]]) -> f64 {
    let middle = middle(points.iter().copied());
    let offsets = points.iter().map(|&point| Vector2::from(point) - middle);
    let spreads = offsets
        .map(|offset| offset * offset.transpose())
        .sum::<Matrix2<f64>>()
        .symmetric_eigenvalues();
    (spreads.min().max(0.0) / spreads.max().max(f64::MIN_POSITIVE)).sqrt()
}
