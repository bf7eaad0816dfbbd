//! What the tracker remembers of one person: where they should be next, and what they wear.

use nalgebra::Vector2;

use super::area::Area;
use super::look::{Clothes, Sighting};
use crate::pose::{Joint, Pose, Side, Silhouette};

/// Limits for a sighting to be the same person: the miss from where they should be, in crop sides;
/// the change of size, as a logarithm; the change of clothes, in levels of colour.
const MAX_MISS: f32 = 0.14;
const MAX_GROWTH: f32 = 0.4;
const MAX_CLOTHES_CHANGE: f32 = 30.0;
/// Time constants. The crop's size is kept steady, since its jitter would show in the landmarks.
const VELOCITY_S: f32 = 0.2;
const SIZE_S: f32 = 0.1;
const CLOTHES_S: f32 = 0.5;

/// At 25 or 30 frames a second, a silhouette serves one more frame.
const SILHOUETTE_LASTS_S: f64 = 0.055;

pub struct Person {
    pub id: u64,
    pub first_seen_s: f64,
    pub seen_s: f64,
    pub looked_s: f64,
    pub moved_s: f64,
    body: Area,
    framing: Area,
    velocity_px_s: Vector2<f32>,
    clothes: Clothes,
    /// The latest that the network made, with its time, unless it put a foot in doubt.
    silhouette: Option<(f64, Silhouette)>,
}

impl Person {
    pub fn new(id: u64, sighting: &Sighting) -> Self {
        let time_s = sighting.pose.time_s;
        Self {
            id,
            first_seen_s: time_s,
            seen_s: time_s,
            looked_s: time_s,
            moved_s: time_s,
            body: sighting.body(),
            framing: sighting.framing,
            velocity_px_s: Vector2::zeros(),
            clothes: sighting.clothes,
            silhouette: None,
        }
    }

    fn carried(&self, area: &Area, time_s: f64) -> Area {
        let travel = self.velocity_px_s * (time_s - self.seen_s) as f32;
        Area { min: area.min + travel, max: area.max + travel }
    }

    pub fn body_at(&self, time_s: f64) -> Area {
        self.carried(&self.body, time_s)
    }

    pub fn crop_at(&self, time_s: f64) -> Area {
        self.carried(&self.framing, time_s)
    }

    pub fn fresh_silhouette(&self, time_s: f64) -> Option<&Silhouette> {
        self.silhouette.as_ref().filter(|it| time_s - it.0 < SILHOUETTE_LASTS_S).map(|it| &it.1)
    }

    /// How unlike this person a sighting is; above one, it is not them.
    pub fn mismatch(&self, sighting: &Sighting) -> f32 {
        let expected = self.crop_at(sighting.pose.time_s);
        let unseen_s = (sighting.pose.time_s - self.seen_s) as f32;
        let miss = (sighting.framing.centre() - expected.centre()).norm() / expected.size().x;
        let growth = (sighting.framing.size().x / expected.size().x).ln();
        let clothes_change = self.clothes.difference(&sighting.clothes);
        Vector2::new(miss / MAX_MISS / (1.0 + unseen_s), growth / MAX_GROWTH)
            .push(clothes_change / MAX_CLOTHES_CHANGE)
            .norm()
    }

    pub fn update(&mut self, sighting: &Sighting) {
        let elapsed_s = (sighting.pose.time_s - self.seen_s) as f32;
        let known_s = (sighting.pose.time_s - self.first_seen_s) as f32;
        // A young track has little history to weigh against what is new.
        let share = |constant_s: f32| elapsed_s / (elapsed_s + constant_s.min(known_s));
        let velocity = (sighting.framing.centre() - self.framing.centre()) / elapsed_s;
        self.velocity_px_s = self.velocity_px_s.lerp(&velocity, share(VELOCITY_S));
        let side_px = self.framing.size().lerp(&sighting.framing.size(), share(SIZE_S)).x;
        self.framing = Area::square(sighting.framing.centre(), side_px);
        self.clothes.blend_in(&sighting.clothes, share(CLOTHES_S));
        self.body = sighting.body();
        let pose = &sighting.pose;
        if !pose.is_silhouette_carried {
            self.silhouette = covers_feet(pose).then(|| (pose.time_s, pose.silhouette.clone()));
        }
        (self.seen_s, self.looked_s) = (sighting.pose.time_s, sighting.pose.time_s);
    }
}

fn covers_feet(pose: &Pose) -> bool {
    let ankles = Side::BOTH.map(|side| pose.joint(Joint::Ankle, side));
    ankles.iter().all(|ankle| ankle.visibility == 0.0 || pose.silhouette.covers(ankle.pixel))
}
