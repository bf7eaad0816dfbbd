//! An empty ward corridor: a tiled floor, and walls with doors, notices and a handrail.

use nalgebra::Point2;
use rand::RngExt;

use crate::frame::{Frame, yuv_from_rgb};
use crate::sim::camera::Shot;
use crate::sim::{Camera, Point, Random, Vector};

type Colour = nalgebra::Vector3<f64>;

const TILE_M: f64 = 0.6;
/// Doors and notices repeat along a wall at this distance.
const BAY_M: f64 = 4.6;

pub struct Room {
    /// Opposite corners.
    corners: [Point; 2],
    floor: Colour,
    wall: Colour,
    door: Colour,
}

impl Room {
    /// The near wall is just behind the camera, so a corridor camera is in a corridor.
    pub fn new(camera: &Camera, random: &mut Random) -> Self {
        let mut tint =
            |colour: [f64; 3]| Colour::from(colour.map(|it| it + random.random_range(-7.0..7.0)));
        let (behind, margin) = (camera.position, Vector::repeat(0.4));
        let low = Point::new(-12.0, -1.3, 0.0).inf(&(behind - margin));
        Self {
            corners: [
                Point::new(low.x, low.y, 0.0),
                Point::new(12.0, 1.9, 2.8).sup(&(behind + margin)),
            ],
            floor: tint([164.0, 162.0, 152.0]),
            wall: tint([214.0, 214.0, 204.0]),
            door: tint([168.0, 150.0, 124.0]),
        }
    }

    pub fn paint(&self, shot: &Shot, [width, height]: [usize; 2]) -> Frame {
        let mut frame = Frame::black(width, height);
        let [luma, u, v] = frame.planes_mut();
        let pixel_angle = (shot.ray(Point2::new(1.0, 0.0)) - shot.ray(Point2::origin())).norm();
        for y in 0..height {
            for x in 0..width {
                let ray = shot.ray(Point2::new(x as f64 + 0.5, y as f64 + 0.5));
                let colour = self.seen_along(shot.position, ray, pixel_angle);
                let yuv = yuv_from_rgb(colour.map(|channel| channel as u8).into());
                let chroma = y / 2 * (width / 2) + x / 2;
                [luma[y * width + x], u[chroma], v[chroma]] = yuv;
            }
        }
        frame
    }

    fn seen_along(&self, from: Point, ray: Vector, pixel_angle: f64) -> Colour {
        let reach = Vector::from_fn(|axis, _| {
            ((self.corners[usize::from(ray[axis] > 0.0)][axis] - from[axis]) / ray[axis]).abs()
        });
        let (axis, distance) = reach.argmin();
        let at = from + ray * distance;
        // Edges are blurred over what one pixel covers, which is more at a glancing angle.
        let blur_m = distance * pixel_angle / ray[axis].abs().max(0.05);
        match axis {
            2 if ray.z > 0.0 => Colour::repeat(228.0),
            2 => self.floor_at(at, blur_m),
            _ => self.wall_at(at[1 - axis], at.z, blur_m) * (0.9 + 0.08 * axis as f64),
        }
    }

    fn floor_at(&self, at: Point, blur_m: f64) -> Colour {
        let [(column, x), (row, y)] = [at.x, at.y].map(|along| repeated(along, TILE_M));
        let joint = |along| band(along, [0.294, 0.306], blur_m);
        let tile = ((column * 7 + row * 13 + column * row) % 5) as f64 / 4.0;
        let middle = band(x, [0.03, 0.57], 0.06) * band(y, [0.03, 0.57], 0.06);
        self.floor * (1.0 + 0.03 * tile * middle - 0.2 * joint(x).max(joint(y)))
    }

    fn wall_at(&self, along: f64, up: f64, blur_m: f64) -> Colour {
        let (_, along) = repeated(along, BAY_M);
        let patches = [
            ([-1.0, 9.0], [-1.0, 0.1], self.floor * 0.7),
            ([-1.0, 9.0], [0.86, 0.92], self.door * 0.9),
            ([1.34, 2.46], [-1.0, 2.11], self.wall * 0.75),
            ([1.4, 2.4], [-1.0, 2.05], self.door),
            ([1.7, 2.1], [1.3, 1.8], Colour::new(176.0, 196.0, 206.0)),
            ([1.46, 1.6], [1.0, 1.03], Colour::repeat(90.0)),
            ([3.2, 4.0], [1.3, 1.85], Colour::new(150.0, 170.0, 176.0)),
            ([3.3, 3.52], [1.42, 1.74], Colour::repeat(236.0)),
        ];
        let bare = self.wall * (0.92 + 0.03 * up);
        patches.iter().fold(bare, |behind, (across, height, colour)| {
            behind.lerp(colour, band(along, *across, blur_m) * band(up, *height, blur_m))
        })
    }
}

/// Which repeat of a pattern `at` falls in, and where in it.
fn repeated(at: f64, period: f64) -> (u64, f64) {
    let repeats = at / period + 1000.0;
    (repeats as u64, (repeats - (repeats as u64) as f64) * period)
}

/// The share of a spot `blur` wide around `at` that lies between the edges.
fn band(at: f64, [low, high]: [f64; 2], blur: f64) -> f64 {
    ((at + blur / 2.0).min(high) - (at - blur / 2.0).max(low)).max(0.0) / blur
}
