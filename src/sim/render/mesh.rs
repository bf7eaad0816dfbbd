//! Surfaces made of rings, as triangles.

use std::f64::consts::{PI, TAU};

use crate::sim::{Placement, Point, Vector};

pub type Colour = [u8; 3];

#[derive(Default)]
pub struct Mesh {
    pub vertices: Vec<Vertex>,
    /// Anticlockwise from outside.
    pub triangles: Vec<[usize; 3]>,
}

pub struct Vertex {
    pub at: Point,
    /// Outward, of any length.
    pub normal: Vector,
    pub colour: Colour,
    /// Scales the colour, for the folds of cloth.
    pub tone: f32,
}

/// An ellipse around `centre` with those two half-axes.
#[derive(Clone, Copy)]
pub struct Ring {
    pub centre: Point,
    pub axes: [Vector; 2],
    pub colour: Colour,
    /// How uneven its tone is, from 0 to 1.
    pub creases: f32,
}

impl Mesh {
    pub fn clear(&mut self) {
        self.vertices.clear();
        self.triangles.clear();
    }

    /// A closed skin over the rings, with `sides` corners to each.
    pub fn tube(&mut self, rings: &[Ring], sides: usize) {
        let (first, last) = (rings[0], rings[rings.len() - 1]);
        let onward = rings[1].centre - first.centre;
        let handed = first.axes[0].cross(&first.axes[1]).dot(&onward).signum();
        let outline: Vec<_> = (0..sides)
            .map(|corner| (handed * TAU * corner as f64 / sides as f64).sin_cos())
            .collect();
        let base = self.vertices.len();
        for (index, ring) in rings.iter().enumerate() {
            let (before, after) =
                (rings[index.saturating_sub(1)], rings.get(index + 1).unwrap_or(ring));
            for (corner, &(sin, cos)) in outline.iter().enumerate() {
                let on = |ring: &Ring| ring.centre + ring.axes[0] * cos + ring.axes[1] * sin;
                let around = (ring.axes[1] * cos - ring.axes[0] * sin) * handed;
                let normal = around.cross(&(on(after) - on(&before)));
                let scatter = ((index * 31 + corner * 17 + index * corner * 7) % 13) as f32 / 6.0;
                let tone = 1.0 + ring.creases * (scatter - 1.0);
                self.vertices.push(Vertex { at: on(ring), normal, colour: ring.colour, tone });
            }
        }
        let (start, end) = (self.vertices.len(), self.vertices.len() + 1);
        for (ring, normal) in
            [(first, -onward), (last, last.centre - rings[rings.len() - 2].centre)]
        {
            self.vertices.push(Vertex { at: ring.centre, normal, colour: ring.colour, tone: 1.0 });
        }
        for corner in 0..sides {
            let [a, b] = [base + corner, base + (corner + 1) % sides];
            let top = (rings.len() - 1) * sides;
            self.triangles.extend([[start, b, a], [end, a + top, b + top]]);
            for below in (0..top).step_by(sides) {
                let above = below + sides;
                self.triangles.push([a + below, b + below, b + above]);
                self.triangles.push([a + below, b + above, a + above]);
            }
        }
    }

    /// An ellipsoid with those half-axes along the axes of `place`.
    pub fn ball(&mut self, place: &Placement, radii: [f64; 3], colour: Colour, sides: usize) {
        let count = sides / 2 + 1;
        let ring = |index| {
            let (across, along) = (PI * (index as f64 + 0.5) / count as f64).sin_cos();
            Ring {
                centre: place * Point::new(0.0, 0.0, -radii[2] * along),
                axes: [
                    place * Vector::x() * radii[0] * across,
                    place * Vector::y() * radii[1] * across,
                ],
                colour,
                creases: 0.0,
            }
        };
        self.tube(&(0..count).map(ring).collect::<Vec<_>>(), sides);
    }

    pub fn rod(&mut self, from: Point, to: Point, radius_m: f64, colour: Colour) {
        // No rod of a prop lies along this.
        let askew = Vector::new(0.31, 0.83, 0.46);
        let across = (to - from).cross(&askew).normalize() * radius_m;
        let axes = [across, (to - from).normalize().cross(&across)];
        self.tube(&[from, to].map(|centre| Ring { centre, axes, colour, creases: 0.0 }), 6);
    }

    /// A box between two opposite corners, square to the axes of `place`.
    pub fn block(&mut self, place: &Placement, corners: [[f64; 3]; 2], colour: Colour) {
        let [low, high] = corners.map(Point::from);
        let (centre, half) = (nalgebra::center(&low, &high), (high - low) / 2.0);
        let axes = [1.0, -1.0].map(|left| place * Vector::new(half.x, left * half.y, 0.0));
        let ring = |z| {
            let centre = place * Point::new(centre.x, centre.y, z);
            Ring { centre, axes, colour, creases: 0.0 }
        };
        self.tube(&[low.z, high.z].map(ring), 4);
    }
}
