//! People walking in a room, as pictures and as exact ground truth.
//!
//! A [`Person`] and a script of [`Action`]s make a [`Motion`]. A [`Scene`] puts [`Actor`]s before a
//! [`Camera`], and gives frames, noise-free tracks and the [`Truth`]. The same seed gives the same
//! scene. The room is in metres: x along the corridor, y to the left of that, z up.

mod actor;
mod body;
mod camera;
mod case;
mod child;
mod curve;
mod dice;
mod evgs;
mod flaws;
mod gait;
mod look;
mod motion;
mod passes;
mod recording;
mod regular;
mod render;
mod scenario;
mod scene;
mod truth;

pub use self::actor::{Actor, Vehicle};
pub use self::body::{Body, Limb, Skeleton};
pub use self::camera::{Camera, Viewpoint};
pub use self::case::{Case, Condition};
pub use self::child::{Child, SeenFrom};
pub use self::evgs::{TrueForm, TrueItem};
pub use self::flaws::{PoseErrors, Residuals};
pub use self::gait::{Gait, SideGait};
pub use self::look::{Garment, Look};
pub use self::motion::{Action, Footfall, Motion, Phase, Start};
pub use self::passes::Passes;
pub use self::recording::{JointCurves, Posture, Recording};
pub use self::regular::{Outing, Regular};
pub use self::render::{Clutter, Renderer};
pub use self::scenario::Scenario;
pub use self::scene::Scene;
pub use self::truth::{Truth, WalkTruth};

use rand::SeedableRng;

use crate::pose::Side;

type Point = nalgebra::Point3<f64>;
type Vector = nalgebra::Vector3<f64>;
/// Where a part is and how it is turned: its own x is forward, y left and z up.
type Placement = nalgebra::Isometry3<f64>;
type Rotation = nalgebra::UnitQuaternion<f64>;
/// Unlike `StdRng`, it gives the same numbers in every release of `rand`.
type Random = rand::rngs::Xoshiro256PlusPlus;

/// Who walks, and how.
#[derive(Clone, Debug)]
pub struct Person {
    pub body: Body,
    pub look: Look,
    pub gait: Gait,
    pub hands: Hands,
}

/// What the hands are busy with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hands {
    Free,
    /// Across the chest, as the chair test asks.
    Folded,
    Stick(Side),
    /// A wheeled walking frame.
    Frame,
}

impl Person {
    /// A healthy adult whose height, clothes and pace follow from `seed`.
    pub fn adult(seed: u64) -> Self {
        use rand::RngExt;
        let mut random = Random::seed_from_u64(seed);
        let body = Body::new(random.random_range(1.58..1.86), random.random_range(0.95..1.15));
        let gait = Gait::normal(&body, random.random_range(1.05..1.4));
        Self { body, look: Look::random(&mut random), gait, hands: Hands::Free }
    }

    /// The same person with a normal gait at another speed.
    pub fn at_speed(self, speed_m_s: f64) -> Self {
        Self { gait: Gait::normal(&self.body, speed_m_s), ..self }
    }
}

/// The sign of y on that side of the body.
fn leftward(side: Side) -> f64 {
    match side {
        Side::Left => 1.0,
        Side::Right => -1.0,
    }
}

/// Turns left by `heading`, tips the top forward by `lean` and raises the left side by `roll`.
fn turned(heading: f64, lean: f64, roll: f64) -> Rotation {
    Rotation::from_euler_angles(roll, lean, heading)
}

fn placed(origin: Point, rotation: Rotation) -> Placement {
    Placement::from_parts(origin.into(), rotation)
}
