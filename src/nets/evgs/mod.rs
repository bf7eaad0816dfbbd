//! ChildGait-Video: says of each item of the Edinburgh Visual Gait Score whether it is typical.

mod input;
mod picture;

pub use self::input::{CLIP_S, Clip, Format, Landings, Sight};

pub const NAME: &str = "evgs";
