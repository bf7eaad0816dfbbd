//! Tracks to measures. Nothing here reads or writes anything.
//!
//! Poses become `moment`s, cut at turns into a `pass`, whose `sides` are settled. Its `rhythm`
//! shows roughly where each `swing` is, and a fit times it. Swings in a row are a `walk`, which the
//! `ground` stands in the room. `assess` runs these steps and gathers the measures.

mod angles;
mod assess;
mod camera;
mod evgs;
mod foot_path;
mod ground;
mod landing;
mod least_squares;
mod lengths;
mod moment;
mod pass;
mod posture;
mod profile;
mod rhythm;
mod sheet;
mod sides;
mod signal;
mod swing;
mod swings;
mod tempo;
pub mod timed;
mod times;
mod walk;

pub use self::assess::{Setting, findings};
pub use self::camera::{Camera, MarksError};
pub use self::pass::view_of;
