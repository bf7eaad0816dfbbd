//! The engines that run an ONNX network.
//!
//! The engine that was asked for runs, or loading fails: none stands in for another.

mod fuse;
mod fused;
mod int8;
mod onnxruntime;
mod stock;
#[cfg(test)]
mod tests;

use std::num::NonZeroUsize;

use anyhow::Result;
use serde::Serialize;
use tract_onnx::pb::ModelProto;

use self::int8::Int8Tract;
use self::onnxruntime::OnnxRuntime;
pub use self::stock::StockTract;
use super::kernels::Work;
use super::{Engine, Options};

/// A loaded network. Its outputs are channels last.
pub trait Runner: Send {
    /// Forgets the last picture. An engine may put off work until an output needs it.
    fn start(&mut self, picture: &[u8]) -> Result<()>;

    fn outputs(&mut self, wanted: &[usize]) -> Result<Vec<&[f32]>>;

    /// How long each of our operators has taken for this picture. Other engines have none.
    fn layer_times(&self) -> Vec<LayerTime> {
        Vec::new()
    }
}

/// One operator of the int8 engine, and the time that it took.
#[derive(Clone, Debug, Serialize)]
pub struct LayerTime {
    pub name: String,
    /// Height, width and channels.
    pub output: [usize; 3],
    pub multiply_adds: Work,
    pub ms: f64,
}

pub fn load(onnx: ModelProto, options: &Options) -> Result<Box<dyn Runner>> {
    let threads = options.threads.unwrap_or(NonZeroUsize::MIN);
    Ok(match options.engine {
        Engine::Tract => Box::new(Int8Tract::load(onnx, options.kernels(), threads)?),
        Engine::TractF32 => Box::new(StockTract::load(&onnx)?),
        Engine::Tensorrt | Engine::Onnxruntime => {
            Box::new(OnnxRuntime::load(&onnx, options, threads)?)
        }
    })
}
