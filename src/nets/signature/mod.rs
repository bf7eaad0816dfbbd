//! GaitSTAR: describes a walker's body and gait in a signature, by which their walks can be matched.

mod features;
mod flow;
mod input;

pub(super) use self::flow::Plane;
pub use self::input::{Clip, Format, Streams};

pub const NAME: &str = "signature";
