//! The engines that run an ONNX network.
//!
//! The engine that was asked for runs, or loading fails: none stands in for another.

mod fuse;
mod fused;
mod onnxruntime;
#[cfg(test)]
mod tests;

use std::num::NonZeroUsize;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde::Serialize;
use tract_onnx::pb::ModelProto;
use tract_onnx::prelude::*;
use tract_onnx::tract_core::{model::TypedSimpleState, plan};

use self::fused::{Fused, Memory};
use self::onnxruntime::OnnxRuntime;
use super::graph::Shape;
use super::kernels::{Isa, Kernels, Layout, Storage, Work};
use super::{Engine, Options, onnx};

pub enum Runner {
    Tract(Box<Tract>),
    OnnxRuntime(OnnxRuntime),
}

pub struct Tract {
    state: TypedSimpleState,
    memory: Memory,
    picture: Layout,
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

impl Runner {
    pub fn load(onnx: ModelProto, options: &Options) -> Result<Self> {
        let threads = options.threads.unwrap_or(NonZeroUsize::MIN);
        match options.engine {
            Engine::Tract => Self::fused_tract(onnx, options.kernels(), threads),
            Engine::TractF32 => Self::stock_tract(&onnx),
            Engine::Tensorrt | Engine::Onnxruntime => {
                OnnxRuntime::load(&onnx, options, threads).map(Self::OnnxRuntime)
            }
        }
    }

    /// tract checks, schedules and runs the graph; the operators are ours.
    fn fused_tract(onnx: ModelProto, kernels: Kernels, threads: NonZeroUsize) -> Result<Self> {
        let (isa, memory) = (Isa::new(kernels)?, Memory::new(threads)?);
        let graph = onnx::read(&onnx)?;
        drop(onnx);
        Self::tract(fuse::fuse(&graph, isa, &memory)?, memory, isa, graph.layers[0].shape)
    }

    /// tract with its own operators.
    pub fn stock_tract(onnx: &ModelProto) -> Result<Self> {
        let model = tract_onnx::onnx().model_for_proto_model(onnx)?.into_optimized()?;
        let (memory, isa) = (Memory::new(NonZeroUsize::MIN)?, Isa::new(Kernels::Scalar)?);
        Self::tract(model, memory, isa, onnx::picture_shape(onnx)?)
    }

    fn tract(model: TypedModel, memory: Memory, isa: Isa, picture: Shape) -> Result<Self> {
        let (state, picture) =
            (model.into_runnable()?.spawn()?, isa.layout(picture, Storage::PlainBytes));
        Ok(Self::Tract(Box::new(Tract { state, memory, picture })))
    }

    /// Hands the outputs, channels last, to `read`.
    pub fn run<T>(&mut self, picture: &[u8], read: impl FnOnce(&[&[f32]]) -> T) -> Result<T> {
        match self {
            Self::OnnxRuntime(runtime) => runtime.run(picture, read),
            Self::Tract(tract) => {
                let mut inputs = tract.inputs(picture)?;
                tract.state.run_reuse(&mut inputs)?;
                let output = |index| tract.state.output(index)?.try_as_plain_ram()?.as_slice();
                let outputs = (0..tract.state.model().outputs.len()).map(output);
                Ok(read(&outputs.collect::<Result<Vec<_>>>()?))
            }
        }
    }

    /// The shortest of `runs` times for each of our operators. Other engines have none.
    pub fn profile(&mut self, picture: &[u8], runs: usize) -> Result<Vec<LayerTime>> {
        let Self::Tract(tract) = self else { return Ok(Vec::new()) };
        let mut best = vec![Duration::MAX; tract.state.model().nodes().len()];
        for _ in 0..runs {
            tract.state.reset_turn()?;
            let inputs = tract.inputs(picture)?;
            tract.state.run_plan_with_eval(inputs, |context, state, node, inputs| {
                let start = Instant::now();
                let outputs = plan::eval(context, state, node, inputs);
                best[node.id] = best[node.id].min(start.elapsed());
                outputs
            })?;
        }
        let layer = |node: &TypedNode| {
            let ports = &node.op_as::<Fused>()?.operator.ports;
            let Shape { height, width, channels } = ports.output.shape;
            let (name, ms) = (node.name.clone(), best[node.id].as_secs_f64() * 1e3);
            Some(LayerTime {
                name,
                output: [height, width, channels],
                multiply_adds: ports.work,
                ms,
            })
        };
        Ok(tract.state.model().nodes().iter().filter_map(layer).collect())
    }
}

impl Tract {
    fn inputs(&self, picture: &[u8]) -> Result<TVec<TValue>> {
        ensure!(picture.len() == self.picture.shape.values(), "the picture has the wrong size");
        Ok(tvec![self.memory.tensor(self.picture, |bytes, _| bytes.copy_from_slice(picture))?])
    }
}
