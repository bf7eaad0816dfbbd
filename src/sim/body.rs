//! A body's bones, and where they are at one moment.

use super::{Placement, Point, Vector, leftward};
use crate::pose::{Joint, LANDMARKS, NOSE, Side};

/// How far a gait lab finds the pelvis tilted forward in upright walking (Schwartz et al. 2008).
pub(super) const PELVIC_TILT_DEG: f64 = 12.0;
/// The height for which the figure's fixed sizes are written.
const MODEL_HEIGHT_M: f64 = 1.7;

#[derive(Clone, Copy, Debug)]
pub struct Body {
    pub height_m: f64,
    /// Scales the thickness of trunk and limbs; 1 is slim.
    pub girth: f64,
    pub thigh_m: f64,
    pub shank_m: f64,
    /// From between the hips to between the shoulders.
    pub trunk_m: f64,
    pub upper_arm_m: f64,
    pub forearm_m: f64,
    /// The head's size against that of an adult of 1.7 m.
    pub head_scale: f64,
}

impl Body {
    /// Short bodies get a child's proportions: shorter legs and a larger head.
    pub fn new(height_m: f64, girth: f64) -> Self {
        let childlike = ((1.6 - height_m) / 0.6).clamp(0.0, 1.3);
        let scale = height_m / MODEL_HEIGHT_M;
        let head_scale = scale * (1.0 + 0.4 * childlike);
        let leg_m = height_m * (0.478 - 0.055 * childlike);
        Self {
            height_m,
            girth,
            thigh_m: 0.51 * leg_m,
            shank_m: 0.49 * leg_m,
            trunk_m: height_m - leg_m - 0.08 * scale - 0.315 * head_scale,
            upper_arm_m: 0.168 * height_m,
            forearm_m: 0.145 * height_m,
            head_scale,
        }
    }

    /// The size against an adult of 1.7 m.
    pub fn scale(&self) -> f64 {
        self.height_m / MODEL_HEIGHT_M
    }

    /// From hip to ankle, with the knee bent that far.
    pub fn leg_m(&self, knee_deg: f64) -> f64 {
        let (thigh, shank) = (self.thigh_m, self.shank_m);
        (thigh * thigh + shank * shank + 2.0 * thigh * shank * knee_deg.to_radians().cos()).sqrt()
    }

    /// The heel as seen from the ankle. The foot rolls on heel and toe, which are
    /// [`Self::sole_m`] above the floor while they bear weight.
    pub(super) fn heel(&self) -> Point {
        Point::new(-0.045, 0.0, -0.055) * self.scale()
    }

    pub(super) fn toe(&self) -> Point {
        Point::new(0.15, 0.0, -0.055) * self.scale()
    }

    pub fn sole_m(&self) -> f64 {
        0.025 * self.scale()
    }

    /// The middle of an upright head as seen from between the shoulders.
    pub(super) fn ears(&self) -> Point {
        Point::new(0.025, 0.0, 0.195) * self.head_scale
    }

    /// A hip joint as seen from the middle of the pelvis.
    pub(super) fn hip(&self, side: Side) -> Point {
        Point::new(0.0, 0.088 * self.scale() * leftward(side), 0.0)
    }

    /// A shoulder joint as seen from between the shoulders.
    pub(super) fn shoulder(&self, side: Side) -> Point {
        Point::new(0.0, 0.16 * self.scale() * self.girth.sqrt() * leftward(side), 0.0)
    }
}

/// Hip, knee and ankle; or shoulder, elbow and wrist.
#[derive(Clone, Copy, Debug)]
pub struct Limb {
    pub root: Point,
    pub middle: Point,
    pub end: Point,
    /// The axis that the middle joint bends around.
    pub hinge: Vector,
}

impl Limb {
    /// Reaches for `target` with the middle joint bulging along `bulge`; stops short if it is too far.
    pub(super) fn reaching(root: Point, target: Point, bones: [f64; 2], bulge: Vector) -> Self {
        let [upper, lower] = bones;
        let along = (target - root).normalize();
        let distance = (target - root).norm().min(upper + lower);
        let hinge = bulge.cross(&along).normalize();
        let to_middle = (upper * upper - lower * lower + distance * distance) / (2.0 * distance);
        let out = (upper * upper - to_middle * to_middle).max(0.0).sqrt();
        let middle = root + along * to_middle + along.cross(&hinge) * out;
        Self { root, middle, end: root + along * distance, hinge }
    }

    pub fn flexion_deg(&self) -> f64 {
        (self.middle - self.root).angle(&(self.end - self.middle)).to_degrees()
    }

    /// Of an ankle whose foot is placed so; zero with the foot square to the shank.
    pub(super) fn dorsiflexion_deg(&self, foot: &Placement) -> f64 {
        (foot * Vector::x()).dot(&(self.middle - self.end).normalize()).asin().to_degrees()
    }

    fn moved(&self, by: &Placement) -> Self {
        let [root, middle, end] = [self.root, self.middle, self.end].map(|joint| by * joint);
        Self { root, middle, end, hinge: by * self.hinge }
    }
}

/// A body at one moment. Pairs are left, then right.
#[derive(Clone, Debug)]
pub struct Skeleton {
    pub body: Body,
    /// Between the hip joints, without the tilt that a lab finds in upright walking.
    pub pelvis: Placement,
    /// Between the shoulder joints.
    pub chest: Placement,
    /// Between the ears.
    pub head: Placement,
    pub legs: [Limb; 2],
    /// At the ankles.
    pub feet: [Placement; 2],
    pub arms: [Limb; 2],
}

impl Skeleton {
    pub fn joint(&self, joint: Joint, side: Side) -> Point {
        let index = side as usize;
        match joint {
            Joint::Ear => self.on_head([0.0, 0.075 * leftward(side), 0.0]),
            Joint::Shoulder => self.arms[index].root,
            Joint::Elbow => self.arms[index].middle,
            Joint::Wrist => self.arms[index].end,
            Joint::Hip => self.legs[index].root,
            Joint::Knee => self.legs[index].middle,
            Joint::Ankle => self.legs[index].end,
            Joint::Heel => self.feet[index] * self.body.heel(),
            Joint::Toe => self.feet[index] * self.body.toe(),
        }
    }

    pub fn mid_hip(&self) -> Point {
        self.pelvis * Point::origin()
    }

    /// In BlazePose's order.
    pub fn landmarks(&self) -> [Point; LANDMARKS] {
        use Joint::*;
        const EYES: [usize; 2] = [1, 4];
        const MOUTH: usize = 9;
        const FINGERS: [usize; 3] = [17, 19, 21];
        let mut points = [Point::origin(); LANDMARKS];
        points[NOSE] = self.on_head([0.115, 0.0, -0.012]);
        for side in Side::BOTH {
            let (index, left) = (side as usize, leftward(side));
            for joint in [Ear, Shoulder, Elbow, Wrist, Hip, Knee, Ankle, Heel, Toe] {
                points[joint.index(side)] = self.joint(joint, side);
            }
            for (corner, across) in [0.018, 0.032, 0.046].into_iter().enumerate() {
                points[EYES[index] + corner] = self.on_head([0.088, across * left, 0.02]);
            }
            points[MOUTH + index] = self.on_head([0.09, 0.024 * left, -0.052]);
            let arm = &self.arms[index];
            for (finger, share) in FINGERS.into_iter().zip([0.32, 0.36, 0.24]) {
                points[finger + index] = arm.end + (arm.end - arm.middle) * share;
            }
        }
        points
    }

    /// Hip, knee and ankle as a gait lab gives them: the hip against the tilted pelvis, flexion
    /// and dorsiflexion positive.
    pub fn angles_deg(&self, side: Side) -> [f64; 3] {
        let leg = &self.legs[side as usize];
        let thigh = self.pelvis.inverse_transform_vector(&(leg.middle - leg.root));
        let hip = thigh.x.atan2(-thigh.z).to_degrees() + PELVIC_TILT_DEG;
        [hip, leg.flexion_deg(), leg.dorsiflexion_deg(&self.feet[side as usize])]
    }

    pub(super) fn on_head(&self, at: [f64; 3]) -> Point {
        self.head * (Point::from(at) * self.body.head_scale)
    }

    pub(super) fn moved(&self, by: &Placement) -> Self {
        Self {
            body: self.body,
            pelvis: by * self.pelvis,
            chest: by * self.chest,
            head: by * self.head,
            legs: self.legs.map(|leg| leg.moved(by)),
            feet: self.feet.map(|foot| by * foot),
            arms: self.arms.map(|arm| arm.moved(by)),
        }
    }
}
