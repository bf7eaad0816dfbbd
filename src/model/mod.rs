//! Neural networks: where their weights come from, and the engines that run them.

mod engine;
mod graph;
mod onnx;
pub mod pose;
pub mod store;
mod tflite;

use std::num::NonZeroUsize;
use std::path::PathBuf;

/// Where models are kept and how they run.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Options {
    /// A folder that holds the weights already. With none, they are fetched into the user's cache.
    pub models: Option<PathBuf>,
    /// Threads for one run of a network. With none, one.
    pub threads: Option<NonZeroUsize>,
}
