//! The networks trained in `models/`: their inputs, and what their outputs mean.
//!
//! Inputs are made only here, for training and on the unit alike, so the two cannot drift apart.

pub mod dataset;
pub mod evgs;
mod figure;
pub mod file;
pub mod pattern;
pub mod picture;
pub mod signature;
mod stride;

pub use self::stride::Stride;
