//! One frame of a clip: the walker's grey picture and mask, with the skeleton drawn on.

use nalgebra::{Point2, Vector2};

use super::input::Sight;
use crate::assessment::View;
use crate::nets::signature::Plane;
use crate::pose::{Greys, Joint, Pose, Side, Silhouette};

/// The picture reaches this far above and below the hips, in lengths of a leg and the trunk
/// together: from the chin to the floor.
const ABOVE: f32 = 0.56;
const BELOW: f32 = 0.86;
/// Greys are given this standard deviation, which takes out the room's light.
const CONTRAST: f32 = 36.0;
/// Half a line's width, as a share of the picture's height.
const LINE: f32 = 0.01;

type Colour = [u8; 3];
const LANDING_LEG: Colour = [255, 0, 0];
const OTHER_LEG: Colour = [0, 0, 255];
const LANDING_FOOT: Colour = [255, 255, 0];
const OTHER_FOOT: Colour = [0, 255, 255];

/// Where the picture lies in the camera's.
pub struct Framing {
    size: [usize; 2],
    corner: Point2<f32>,
    /// The camera's pixels to one of ours; negative across if it is mirrored.
    step: Vector2<f32>,
}

impl Framing {
    pub fn new(size: [usize; 2], hips: Point2<f32>, body_px: f32, mirrored: bool) -> Self {
        let down = (ABOVE + BELOW) * body_px / size[1] as f32;
        let step = Vector2::new(if mirrored { -down } else { down }, down);
        let corner = hips - Vector2::new(step.x * size[0] as f32 / 2.0, ABOVE * body_px);
        Self { size, corner, step }
    }

    fn to_camera(&self, x: usize, y: usize) -> Point2<f32> {
        self.corner + Vector2::new(x as f32 + 0.5, y as f32 + 0.5).component_mul(&self.step)
    }

    /// Whole numbers are the middles of pixels.
    fn to_picture(&self, pixel: Point2<f32>) -> Vector2<f32> {
        (pixel - self.corner).component_div(&self.step).add_scalar(-0.5)
    }
}

pub struct Picture {
    /// Red, green and blue.
    pub colours: [Vec<u8>; 3],
    /// From 0 to 1, how much of each pixel is the walker.
    pub cover: Vec<f32>,
}

impl Picture {
    /// A pose without greys gives an even grey.
    pub fn new(pose: &Pose, framing: &Framing) -> Self {
        let mask = &pose.silhouette;
        let cover =
            Plane::from_fn(framing.size, |x, y| mask.covers(framing.to_camera(x, y)).into()).values;
        let greys = pose.greys.as_ref().map_or(vec![0.0; cover.len()], |Greys(greys)| {
            let source =
                Plane { width: Greys::SIDE, values: greys.iter().map(|&it| it.into()).collect() };
            let grey_px = mask.cell_px * (Silhouette::SIDE / Greys::SIDE) as f32;
            let grey = |x, y| {
                let at = (framing.to_camera(x, y) - mask.origin) / grey_px;
                source.near(at.x - 0.5, at.y - 0.5)
            };
            Plane::from_fn(framing.size, grey).values
        });
        let count = greys.len() as f32;
        let mean = greys.iter().sum::<f32>() / count;
        let variance = greys.iter().map(|grey| (grey - mean).powi(2)).sum::<f32>() / count;
        let gain = CONTRAST / (variance + 1.0).sqrt();
        let even: Vec<u8> = greys.iter().map(|grey| (128.5 + gain * (grey - mean)) as u8).collect();
        Self { colours: [even.clone(), even.clone(), even], cover }
    }

    /// The bones always count as the walker, since a mask can lose a limb. The trunk's colour says
    /// where the camera is, which so small a picture hardly shows.
    pub fn draw_skeleton(
        &mut self,
        pose: &Pose,
        framing: &Framing,
        landing: Side,
        camera: (View, Sight),
        shown: bool,
    ) {
        use Joint::*;
        let trunk = match camera {
            (View::Front, _) | (_, Sight::Near) => [0, 255, 0],
            _ => [255, 0, 255],
        };
        let mut line = |from, to, colour| {
            self.line(
                framing,
                [from, to].map(|it| framing.to_picture(it)),
                shown.then_some(colour),
            );
        };
        let at = |joint, side| pose.joint(joint, side).pixel;
        line(pose.middle(Hip), pose.middle(Shoulder), trunk);
        for joint in [Shoulder, Hip] {
            line(at(joint, Side::Left), at(joint, Side::Right), trunk);
        }
        for (side, leg, foot) in
            [(landing.other(), OTHER_LEG, OTHER_FOOT), (landing, LANDING_LEG, LANDING_FOOT)]
        {
            for (from, to, colour) in
                [(Hip, Knee, leg), (Knee, Ankle, leg), (Ankle, Heel, leg), (Heel, Toe, foot)]
            {
                line(at(from, side), at(to, side), colour);
            }
        }
    }

    /// With soft edges, which keep its place to a fraction of a pixel.
    fn line(&mut self, framing: &Framing, [from, to]: [Vector2<f32>; 2], colour: Option<Colour>) {
        let (along, reach) = (to - from, LINE * framing.size[1] as f32 + 0.5);
        let span = |axis: usize| {
            let (low, high) = (from[axis].min(to[axis]) - reach, from[axis].max(to[axis]) + reach);
            low.ceil() as usize..(high.ceil() as usize).min(framing.size[axis])
        };
        for y in span(1) {
            for x in span(0) {
                let offset = Vector2::new(x as f32, y as f32) - from;
                let share = (offset.dot(&along) / (along.norm_squared() + 1e-6)).clamp(0.0, 1.0);
                let ink = (reach - (offset - along * share).norm()).clamp(0.0, 1.0);
                let index = y * framing.size[0] + x;
                self.cover[index] = self.cover[index].max(ink);
                for (plane, level) in self.colours.iter_mut().zip(colour.into_iter().flatten()) {
                    let behind = f32::from(plane[index]);
                    plane[index] = (behind + ink * (f32::from(level) - behind) + 0.5) as u8;
                }
            }
        }
    }
}
