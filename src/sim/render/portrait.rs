//! One person's mask and grey picture, without a room or a pose network, and with a shape of their own.

use nalgebra::{Point2, Vector2};

use super::mesh::Mesh;
use super::{figure, raster};
use crate::pose::{Greys, Silhouette};
use crate::sim::{Look, Point, Skeleton, Vector};

/// Moves the figure's surface outward, by less and less up to `radius_m` from `centre`.
pub struct Swelling {
    pub centre: Point,
    pub radius_m: f64,
    pub by_m: f64,
}

/// `project` gives a point's pixel and distance. The square is a quarter larger than the person.
pub fn portrait(
    skeleton: &Skeleton,
    look: &Look,
    swellings: &[Swelling],
    project: impl Fn(Point) -> Option<(Point2<f32>, f32)>,
) -> Option<(Silhouette, Greys)> {
    const SIDE: usize = Silhouette::SIDE;
    const CELLS_A_GREY: usize = SIDE / Greys::SIDE;
    let mut mesh = Mesh::default();
    figure::add(&mut mesh, skeleton, look);
    let mut corners = Vec::with_capacity(mesh.vertices.len());
    for vertex in &mesh.vertices {
        let share =
            |it: &Swelling| 1.0 - (vertex.at - it.centre).norm_squared() / it.radius_m.powi(2);
        let by_m: f64 = swellings.iter().map(|it| it.by_m * share(it).max(0.0).powi(2)).sum();
        let outward = vertex.normal.try_normalize(0.0).unwrap_or_default();
        let (pixel, distance_m) = project(vertex.at + outward * by_m)?;
        let light = 0.7 + 0.3 * outward.dot(&Vector::new(0.4, 0.3, 0.85)) as f32;
        corners.push((pixel, distance_m, f32::from(vertex.colour[1]) * vertex.tone * light));
    }
    let (origin, cell_px) = super::square_around(corners.iter().map(|corner| corner.0));
    let mut rows = Box::new([0; SIDE]);
    let mut nearest = vec![(f32::MAX, u8::MAX / 2); Greys::SIDE * Greys::SIDE];
    for triangle in &mesh.triangles {
        let [a, b, c] = triangle.map(|corner| corners[corner]);
        if (b.0 - a.0).perp(&(c.0 - a.0)) >= 0.0 {
            continue;
        }
        let cells = [a.0, b.0, c.0].map(|pixel| Vector2::into((pixel - origin) / cell_px));
        let face = (a.1 + b.1 + c.1, ((a.2 + b.2 + c.2) / 3.0) as u8);
        raster::scan(cells, [SIDE; 2], |y, span| {
            let greys = span.start / CELLS_A_GREY..span.end.div_ceil(CELLS_A_GREY);
            let greys = nearest[y / CELLS_A_GREY * Greys::SIDE..][greys].iter_mut();
            greys.filter(|grey| face.0 < grey.0).for_each(|grey| *grey = face);
            rows[y] |= Silhouette::bits(span);
        });
    }
    let greys = Greys(Box::new(std::array::from_fn(|index| nearest[index].1)));
    Some((Silhouette { origin, cell_px, rows }, greys))
}
