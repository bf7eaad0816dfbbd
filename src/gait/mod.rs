//! Tracks to measures. Nothing here reads or writes anything.

mod camera;
mod least_squares;
pub mod timed;

pub use self::camera::{Camera, MarksError};
