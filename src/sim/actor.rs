//! A person in a scene, on foot, on wheels or replayed.

use std::f64::consts::FRAC_PI_2;

use super::{
    Action, Motion, Person, Placement, Point, Recording, Skeleton, Start, Vector, placed, turned,
};

/// The height of a trolley's mattress.
pub(super) const TROLLEY_TOP_M: f64 = 0.8;

#[derive(Clone, Debug)]
pub struct Actor {
    pub motion: Motion,
    ride: Option<Ride>,
    recording: Option<Recording>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vehicle {
    Wheelchair,
    /// A hospital trolley, with the person lying on it.
    Trolley,
}

#[derive(Clone, Copy, Debug)]
struct Ride {
    vehicle: Vehicle,
    start: Start,
    speed_m_s: f64,
}

impl Actor {
    pub fn new(person: Person, start: Start, script: &[Action], seed: u64) -> Self {
        Self { motion: Motion::new(person, start, script, seed), ride: None, recording: None }
    }

    /// Rolls straight ahead for ever, passing through `start`.
    pub fn riding(person: Person, vehicle: Vehicle, start: Start, speed_m_s: f64) -> Self {
        let still = Start { seated: vehicle == Vehicle::Wheelchair, ..Start::default() };
        let ride = Some(Ride { vehicle, start, speed_m_s });
        Self { ride, ..Self::new(person, still, &[], 0) }
    }

    /// Moves as in the recording. Its `motion` has no steps, so the truth has no walk.
    pub fn replaying(person: Person, recording: Recording) -> Self {
        Self { recording: Some(recording), ..Self::new(person, Start::default(), &[], 0) }
    }

    pub fn skeleton(&self, time_s: f64) -> Skeleton {
        if let Some(recording) = &self.recording {
            return recording.skeleton(time_s);
        }
        let skeleton = self.motion.skeleton(time_s);
        let Some((vehicle, ground)) = self.vehicle(time_s) else { return skeleton };
        let aboard = match vehicle {
            Vehicle::Wheelchair => Placement::translation(0.0, 0.0, 0.07),
            Vehicle::Trolley => {
                let heels = Point::new(skeleton.body.height_m / 2.0, 0.0, TROLLEY_TOP_M + 0.1);
                placed(heels, turned(0.0, -FRAC_PI_2, 0.0))
            }
        };
        skeleton.moved(&(ground * aboard))
    }

    /// What the person rides, and the floor under it.
    pub(super) fn vehicle(&self, time_s: f64) -> Option<(Vehicle, Placement)> {
        let Ride { vehicle, start, speed_m_s } = self.ride?;
        let heading = turned(start.heading_deg.to_radians(), 0.0, 0.0);
        let rolled = heading * Vector::x() * speed_m_s * (time_s - start.time_s);
        Some((
            vehicle,
            placed(Point::new(start.floor_m[0], start.floor_m[1], 0.0) + rolled, heading),
        ))
    }
}
