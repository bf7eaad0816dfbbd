//! Frames to poses: a motion gate, the pose network on crops, and a tracker.

mod area;
mod crop;
mod grid;
mod knock;
mod look;
mod motion;
mod pan;
mod person;
mod search;
mod tracker;

pub use self::area::Area;
pub use self::crop::Crop;
pub use self::knock::{KnockWatch, scene_edges};
pub use self::tracker::{MAX_PEOPLE, Tracker};
