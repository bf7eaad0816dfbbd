//! From ONNX, in the patterns that [`super::write()`] uses, to a [`Graph`].

use std::collections::HashMap;

use anyhow::{Context, Result, bail, ensure};
use tract_onnx::pb::tensor_shape_proto::dimension::Value::DimValue;
use tract_onnx::pb::type_proto::Value::TensorType;
use tract_onnx::pb::{ModelProto, NodeProto, TensorProto, ValueInfoProto};

use super::transposed;
use crate::model::graph::{
    Conv, Graph, Int8, Layer, LevelMap, Op, RELU_CAP, Shape, Weights, Window,
};

pub fn read(onnx: &ModelProto) -> Result<Graph> {
    let graph = onnx.graph.as_ref().context("no graph")?;
    let picture = graph.input.first().context("no input")?;
    let (name, shape) = (picture.name.clone(), picture_shape(onnx)?);
    let mut reader = Reader {
        constants: graph.initializer.iter().map(|tensor| (&*tensor.name, tensor)).collect(),
        nodes: graph.node.iter().map(|node| (&*node.output[0], node)).collect(),
        values: [(&*picture.name, 0)].into(),
        layers: vec![Layer { name, op: Op::Picture, inputs: Vec::new(), shape, relu6: false }],
    };
    for node in &graph.node {
        reader.node(node).with_context(|| format!("node {}", node.name))?;
    }
    let outputs = graph.output.iter().map(|output| reader.layer(&output.name));
    Ok(Graph { outputs: outputs.collect::<Result<_>>()?, layers: reader.layers })
}

pub fn picture_shape(onnx: &ModelProto) -> Result<Shape> {
    let picture = onnx.graph.as_ref().and_then(|graph| graph.input.first());
    picture.and_then(port_shape).context("the input has no fixed shape")
}

fn port_shape(port: &ValueInfoProto) -> Option<Shape> {
    let TensorType(tensor) = port.r#type.as_ref()?.value.as_ref()?;
    let size = |axis: usize| match tensor.shape.as_ref()?.dim.get(axis)?.value {
        Some(DimValue(size)) => usize::try_from(size).ok(),
        _ => None,
    };
    Some(Shape { height: size(1)?, width: size(2)?, channels: size(3)? })
}

struct Reader<'a> {
    constants: HashMap<&'a str, &'a TensorProto>,
    /// By the name of their output.
    nodes: HashMap<&'a str, &'a NodeProto>,
    /// The layer that computes each value.
    values: HashMap<&'a str, usize>,
    layers: Vec<Layer>,
}

impl<'a> Reader<'a> {
    fn node(&mut self, node: &'a NodeProto) -> Result<()> {
        let input = |slot: usize| self.layer(&node.input[slot]);
        let shape = |layer: usize| self.layers[layer].shape;
        let (op, inputs, shape) = match &*node.op_type {
            // Read with the convolution that they feed.
            "Mul" | "QuantizeLinear" | "DequantizeLinear" => return Ok(()),
            "Add" if self.constants.contains_key(&*node.input[1]) => return Ok(()),
            "Cast" | "Transpose" | "Clip" => {
                let layer = input(0)?;
                if node.op_type == "Clip" {
                    let bounds = [self.values_of::<f32>(node, 1)?, self.values_of(node, 2)?];
                    ensure!(bounds == [[0.0], [RELU_CAP]], "not a ReLU6");
                    self.layers[layer].relu6 = true;
                }
                self.values.insert(&node.output[0], layer);
                return Ok(());
            }
            "Conv" => self.conv(node)?,
            "Add" => (Op::Add, vec![input(0)?, input(1)?], shape(input(0)?)),
            "Resize" => (Op::Upsample, vec![input(0)?], shape(input(0)?).doubled()),
            "MaxPool" => (Op::MaxPool, vec![input(0)?], shape(input(0)?).halved()),
            other => bail!("unsupported operator {other}"),
        };
        let name = node.name.split('.').next().unwrap_or_default().to_owned();
        self.values.insert(&node.output[0], self.layers.len());
        self.layers.push(Layer { name, op, inputs, shape, relu6: false });
        Ok(())
    }

    fn conv(&self, node: &'a NodeProto) -> Result<(Op, Vec<usize>, Shape)> {
        let (mut input, mut map) = (&node.input[0], None);
        if let Ok(levels) = self.producer(node, 0, "DequantizeLinear") {
            let add = self.producer(self.producer(levels, 0, "QuantizeLinear")?, 0, "Add")?;
            let mul = self.producer(add, 0, "Mul")?;
            map = Some(LevelMap { gain: self.values_of(mul, 1)?, offset: self.values_of(add, 1)? });
            input = &mul.input[0];
        }
        let input = self.layer(input)?;
        let from = self.layers[input].shape;
        let pads: Vec<usize> = node.get_attr_vec("pads")?;
        let first = |name| node.get_attr_vec::<usize>(name).map(|values| values[0]);
        let window =
            Window { side: first("kernel_shape")?, stride: first("strides")?, pad: pads[0] };
        let weights = if let Ok(scaling) = self.producer(node, 1, "DequantizeLinear") {
            let floats = self.values_of(self.producer(scaling, 0, "QuantizeLinear")?, 0)?;
            let scales: Vec<f32> = self.values_of(scaling, 1)?;
            let mut weights = vec![0; floats.len()];
            let inputs = from.channels * window.taps();
            let rows = floats.chunks(inputs).zip(weights.chunks_mut(inputs));
            rows.zip(&scales).for_each(|((floats, row), &scale)| Int8::round(floats, scale, row));
            let weights = transposed(&weights, from.channels, window.taps());
            Weights::Int8(Int8 { input: map, weights, scales })
        } else {
            let weights = transposed(&self.values_of(node, 1)?, from.channels, window.taps());
            match node.get_attr::<usize>("group")? {
                1 => Weights::Float(weights),
                _ => Weights::Depthwise(weights),
            }
        };
        let bias = self.values_of(node, 2)?;
        let size = |from, after| (from + window.pad + after - window.side) / window.stride + 1;
        let (height, width) = (size(from.height, pads[2]), size(from.width, pads[3]));
        let shape = Shape { height, width, channels: bias.len() };
        Ok((Op::Conv(Conv { window, weights, bias }), vec![input], shape))
    }

    fn layer(&self, value: &str) -> Result<usize> {
        self.values.get(value).copied().with_context(|| format!("{value} is not computed"))
    }

    fn producer(&self, node: &NodeProto, slot: usize, op: &'static str) -> Result<&'a NodeProto> {
        let producer = self.nodes.get(&*node.input[slot]).filter(|node| node.op_type == op);
        producer.copied().with_context(|| format!("{} does not follow a {op}", node.name))
    }

    fn values_of<T: bytemuck::Pod>(&self, node: &NodeProto, slot: usize) -> Result<Vec<T>> {
        let tensor = self.constants.get(&*node.input[slot]).context("an input is not constant")?;
        Ok(tensor.raw_data.chunks_exact(size_of::<T>()).map(bytemuck::pod_read_unaligned).collect())
    }
}
