//! Neural networks: where their weights come from, and the engines that run them.
//!
//! ```text
//! store -> tflite -> graph -> quantise -> onnx -> engine -> kernels
//!                             ranges -^
//! ```

mod engine;
mod graph;
mod kernels;
mod linear;
mod lstm;
mod network;
mod onnx;
pub mod pose;
mod quantise;
mod ranges;
pub mod store;
mod tflite;

use std::num::NonZeroUsize;
use std::path::PathBuf;

pub use self::engine::LayerTime;
pub use self::kernels::{Kernels, Peak, Work, vectorised};
pub use self::network::Network;
pub use self::ranges::Calibration;
pub use crate::config::Engine;

/// Where models are kept and how they run.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Options {
    /// A folder that holds the weights already. With none, they are fetched into the user's cache.
    pub models: Option<PathBuf>,
    /// Threads for one run of a network. With none, one.
    pub threads: Option<NonZeroUsize>,
    pub engine: Engine,
    /// For the `tract` engine. With none, the fastest that this processor runs.
    pub kernels: Option<Kernels>,
    /// ONNX Runtime's library. With none, the system's.
    pub onnxruntime: Option<PathBuf>,
}

impl Options {
    pub fn kernels(&self) -> Kernels {
        self.kernels.unwrap_or_else(Kernels::fastest)
    }
}
