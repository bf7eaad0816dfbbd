//! Draws a scene: the room once, and for each frame only what stands in it.

mod figure;
mod mesh;
mod portrait;
mod props;
mod raster;
mod room;

use nalgebra::{Matrix2, Point2, Vector2};
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

use self::mesh::Mesh;
pub(super) use self::portrait::{Swelling, portrait};
pub use self::props::Clutter;
use self::raster::Canvas;
use self::room::Room;
use super::camera::Shot;
use super::{Actor, Camera, Look, Point, Random, Skeleton, Vector};
use crate::frame::Frame;
use crate::pose::{Joint, Side, Silhouette};

/// Rows take their noise from random places in a table this much longer than a row.
const NOISE_PLACES: usize = 1 << 16;

pub struct Renderer {
    camera: Camera,
    room: Room,
    clutter: Mesh,
    /// The empty room, as last seen.
    backdrop: Option<(Shot, Frame)>,
    canvas: Canvas,
    mesh: Mesh,
    noise: Vec<i8>,
    random: Random,
}

impl Renderer {
    /// `noise` is the sensor's standard deviation in grey levels.
    pub fn new(camera: Camera, noise: f64, seed: u64) -> Self {
        let mut random = Random::seed_from_u64(seed);
        let room = Room::new(&camera, &mut random);
        let places = if noise > 0.0 { NOISE_PLACES + camera.image_size[0] } else { 0 };
        let noise =
            (0..places).map(|_| (noise * random.sample::<f64, _>(StandardNormal)).round() as i8);
        Self {
            camera,
            room,
            clutter: Mesh::default(),
            backdrop: None,
            canvas: Canvas::new(camera.image_size),
            mesh: Mesh::default(),
            noise: noise.collect(),
            random,
        }
    }

    /// Clutter is part of the backdrop, so it hides nobody.
    pub fn with_clutter(mut self, clutter: &[Clutter]) -> Self {
        clutter.iter().for_each(|thing| thing.add_to(&mut self.clutter));
        self
    }

    pub fn draw(&mut self, actors: &[Actor], time_s: f64) -> Frame {
        let shot = self.camera.shot(time_s);
        self.backdrop.take_if(|(seen, _)| *seen != shot);
        let paint = || {
            let mut backdrop = self.room.paint(&shot, self.camera.image_size);
            self.canvas.draw(&self.clutter, &shot);
            self.canvas.move_onto(&mut backdrop);
            (shot, backdrop)
        };
        let mut frame = self.backdrop.get_or_insert_with(paint).1.clone();
        frame.time_s = time_s;

        self.mesh.clear();
        for actor in actors {
            let skeleton = actor.skeleton(time_s);
            cast_shadows(&mut frame, &skeleton, &shot);
            figure::add(&mut self.mesh, &skeleton, &actor.motion.person().look);
            props::add(&mut self.mesh, actor, &skeleton, time_s);
        }
        self.canvas.draw(&self.mesh, &shot);
        self.canvas.move_onto(&mut frame);
        self.add_noise(&mut frame);
        frame
    }

    fn add_noise(&mut self, frame: &mut Frame) {
        if self.noise.is_empty() {
            return;
        }
        let width = frame.width();
        for row in frame.planes_mut()[0].chunks_exact_mut(width) {
            let noise = &self.noise[self.random.random_range(0..NOISE_PLACES)..];
            row.iter_mut().zip(noise).for_each(|(y, &by)| *y = y.saturating_add_signed(by));
        }
    }
}

/// The person alone, over a square a quarter larger than they are.
pub(super) fn silhouette(skeleton: &Skeleton, look: &Look, shot: &Shot) -> Silhouette {
    let mut mesh = Mesh::default();
    figure::add(&mut mesh, skeleton, look);
    let pixels: Vec<Option<Point2<f32>>> =
        mesh.vertices.iter().map(|vertex| Some(shot.project(vertex.at)?.0.cast())).collect();
    let (origin, cell_px) = square_around(pixels.iter().flatten().copied());
    let mut rows = Box::new([0; Silhouette::SIDE]);
    for triangle in &mesh.triangles {
        let [Some(a), Some(b), Some(c)] = triangle.map(|corner| pixels[corner]) else { continue };
        let cells = [a, b, c].map(|pixel| ((pixel - origin) / cell_px).into());
        // The faces that are turned away cover nothing more.
        if (b - a).perp(&(c - a)) < 0.0 {
            raster::scan(cells, [Silhouette::SIDE; 2], |y, span| rows[y] |= Silhouette::bits(span));
        }
    }
    Silhouette { origin, cell_px, rows }
}

/// The origin and the cell of a silhouette that holds those pixels.
fn square_around(pixels: impl Iterator<Item = Point2<f32>>) -> (Point2<f32>, f32) {
    let nothing = (Point2::from([f32::MAX; 2]), Point2::from([f32::MIN; 2]));
    let (low, high) = pixels.fold(nothing, |(low, high), at| (low.inf(&at), high.sup(&at)));
    let side_px = 1.25 * (high - low).max();
    let origin = nalgebra::center(&low, &high) - Vector2::repeat(side_px / 2.0);
    (origin, side_px / Silhouette::SIDE as f32)
}

/// Ceiling light leaves a wide faint shadow under the body, and a tight one under a low foot.
fn cast_shadows(frame: &mut Frame, skeleton: &Skeleton, shot: &Shot) {
    let scale = skeleton.body.scale();
    darken_floor(frame, shot, skeleton.mid_hip(), 0.55 * scale, 0.2);
    for side in Side::BOTH {
        for joint in [Joint::Heel, Joint::Toe] {
            let at = skeleton.joint(joint, side);
            let gap_m = (at.z - skeleton.body.sole_m()).max(0.0);
            darken_floor(frame, shot, at, 0.14 * scale + 0.3 * gap_m, 0.3 / (1.0 + 20.0 * gap_m));
        }
    }
}

fn darken_floor(frame: &mut Frame, shot: &Shot, under: Point, radius_m: f64, depth: f64) {
    let floor = Point::new(under.x, under.y, 0.0);
    let pixel = |offset: Vector| shot.project(floor + offset * radius_m).map(|seen| seen.0.cast());
    let [Some(centre), Some(x), Some(y)] = [Vector::zeros(), Vector::x(), Vector::y()].map(pixel)
    else {
        return;
    };
    let from_disc = Matrix2::<f32>::from_columns(&[x - centre, y - centre]);
    let Some(to_disc) = from_disc.try_inverse() else { return };
    let (width, height) = (frame.width(), frame.height());
    let span = |axis: usize, size: usize| {
        let reach = from_disc.row(axis).norm();
        ((centre[axis] - reach) as usize).min(size)..((centre[axis] + reach) as usize).min(size)
    };
    let [luma, ..] = frame.planes_mut();
    for row in span(1, height) {
        for column in span(0, width) {
            let on_disc = to_disc * (Point2::new(column as f32 + 0.5, row as f32 + 0.5) - centre);
            let shade = depth as f32 * (1.0 - on_disc.norm_squared()).max(0.0).powi(2);
            let y = &mut luma[row * width + column];
            *y = (f32::from(*y) - (f32::from(*y) - 16.0) * shade + 0.5) as u8;
        }
    }
}
