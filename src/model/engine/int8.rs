//! tract with our operators. tract checks the graph and evaluates it; an operator runs only once
//! an output that depends on it is asked for.

use std::num::NonZeroUsize;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use tract_onnx::pb::ModelProto;
use tract_onnx::prelude::*;
use tract_onnx::tract_core::model::TypedSimpleState;

use super::fuse::fuse;
use super::fused::{Fused, Memory, fact};
use super::{LayerTime, Runner, stock};
use crate::model::graph::Shape;
use crate::model::kernels::{Isa, Kernels, Layout, Storage};
use crate::model::onnx;

pub struct Int8Tract {
    state: TypedSimpleState,
    memory: Memory,
    picture: Layout,
    /// For each node, once it has run on this picture.
    took: Vec<Option<Duration>>,
}

impl Int8Tract {
    pub fn load(onnx: ModelProto, kernels: Kernels, threads: NonZeroUsize) -> Result<Self> {
        let (isa, memory) = (Isa::new(kernels)?, Memory::new(threads)?);
        let graph = onnx::read(&onnx)?;
        drop(onnx);
        let (nodes, outputs) = fuse(&graph, isa)?;
        let picture = isa.layout(graph.layers[0].shape, Storage::PlainBytes);
        let mut model = TypedModel::default();
        let mut values = vec![model.add_source("picture", fact(picture))?];
        for node in nodes {
            let inputs: Vec<_> = node.inputs.iter().map(|&value| values[value]).collect();
            values.extend(model.wire_node(
                node.name,
                Fused::new(node.operator, &memory),
                &inputs,
            )?);
        }
        let outputs: Vec<_> = outputs.iter().map(|&value| values[value]).collect();
        model.select_output_outlets(&outputs)?;
        let took = vec![None; model.nodes().len()];
        Ok(Self { state: model.into_runnable()?.spawn()?, memory, picture, took })
    }

    fn compute(&mut self, model: &TypedModel, node: usize) -> Result<()> {
        if self.took[node].is_some() {
            return Ok(());
        }
        let inputs = &model.node(node).inputs;
        inputs.iter().try_for_each(|input| self.compute(model, input.node))?;
        let start = Instant::now();
        self.state.compute_one(node)?;
        self.took[node] = Some(start.elapsed());
        // A tensor that is used again at once is still in the cache.
        for input in inputs {
            let readers = model.outlet_successors(*input);
            if readers.iter().all(|reader| self.took[reader.node].is_some()) {
                self.state.turn_state.values[input.node] = None;
            }
        }
        Ok(())
    }
}

impl Runner for Int8Tract {
    fn start(&mut self, picture: &[u8]) -> Result<()> {
        ensure!(picture.len() == self.picture.bytes(), "the picture has the wrong size");
        self.state.reset_turn()?;
        self.took.fill(None);
        self.took[self.state.model().inputs[0].node] = Some(Duration::ZERO);
        let picture =
            self.memory.tensor(self.picture, |bytes, _| bytes.copy_from_slice(picture))?;
        self.state.set_input(0, picture)
    }

    fn outputs(&mut self, wanted: &[usize]) -> Result<Vec<&[f32]>> {
        let plan = self.state.plan().clone();
        let model = plan.model();
        wanted.iter().try_for_each(|&index| self.compute(model, model.outputs[index].node))?;
        stock::outputs_of(&self.state, wanted)
    }

    fn layer_times(&self) -> Vec<LayerTime> {
        let layer = |node: &TypedNode| {
            let ports = &node.op_as::<Fused>()?.operator.ports;
            let Shape { height, width, channels } = ports.output.shape;
            Some(LayerTime {
                name: node.name.clone(),
                output: [height, width, channels],
                multiply_adds: ports.work,
                ms: self.took[node.id]?.as_secs_f64() * 1e3,
            })
        };
        self.state.model().nodes().iter().filter_map(layer).collect()
    }
}
