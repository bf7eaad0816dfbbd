//! From a [`Graph`] to ONNX.

use tract_onnx::pb::attribute_proto::AttributeType;
use tract_onnx::pb::tensor_proto::DataType;
use tract_onnx::pb::{self, AttributeProto, ModelProto, tensor_shape_proto, type_proto};

use super::transposed;
use crate::model::graph::{Conv, Graph, Layer, LevelMap, Op, RELU_CAP, Shape, Weights};

/// The first with per-channel quantisation, and old enough for JetPack 5.
const OPSET: i64 = 13;
const IR_VERSION: i64 = 7;

pub fn write(graph: &Graph) -> ModelProto {
    let mut writer = Writer::default();
    let bounds = [("zero", 0.0f32), ("cap", RELU_CAP)]
        .map(|(name, value)| writer.constant(name.into(), DataType::Float, &[], &[value]));
    let twice = writer.constant("twice".into(), DataType::Float, &[4], &[1.0f32, 1.0, 2.0, 2.0]);
    let mut values: Vec<String> = Vec::new();
    for layer in &graph.layers {
        let name = &layer.name;
        let inputs: Vec<&str> = layer.inputs.iter().map(|&input| &*values[input]).collect();
        let mut value = match &layer.op {
            Op::Picture => {
                writer.graph.input.push(port(name, DataType::Uint8, layer.shape));
                let floats = writer.node("Cast", name, &[name], [int("to", DataType::Float as _)]);
                writer.node("Transpose", name, &[&floats], [ints("perm", &[0, 3, 1, 2])])
            }
            Op::Conv(conv) => writer.conv(layer, conv, inputs[0], graph.input_of(layer).shape),
            Op::Add => writer.node("Add", name, &inputs, []),
            Op::Upsample => {
                writer.node("Resize", name, &[inputs[0], "", &twice], [text("mode", "linear")])
            }
            Op::MaxPool => {
                let attributes = [ints("kernel_shape", &[2, 2]), ints("strides", &[2, 2])];
                writer.node("MaxPool", name, &inputs, attributes)
            }
        };
        if layer.relu6 {
            value = writer.node("Clip", name, &[&value, &bounds[0], &bounds[1]], []);
        }
        values.push(value);
    }
    for (index, &output) in graph.outputs.iter().enumerate() {
        let layer = &graph.layers[output];
        let order = [ints("perm", &[0, 2, 3, 1])];
        let value = writer.node("Transpose", &format!("output{index}"), &[&values[output]], order);
        writer.graph.output.push(port(&value, DataType::Float, layer.shape));
    }
    ModelProto {
        ir_version: IR_VERSION,
        opset_import: vec![pb::OperatorSetIdProto { domain: String::new(), version: OPSET }],
        producer_name: "gaitd".into(),
        graph: Some(pb::GraphProto { name: "network".into(), ..writer.graph }),
        ..Default::default()
    }
}

#[derive(Default)]
struct Writer {
    graph: pb::GraphProto,
}

impl Writer {
    fn conv(&mut self, layer: &Layer, conv: &Conv, input: &str, from: Shape) -> String {
        let (name, to, window) = (&layer.name, layer.shape, conv.window);
        let groups = if let Weights::Depthwise(_) = conv.weights { to.channels } else { 1 };
        let filter = [to.channels, from.channels / groups, window.side, window.side];
        let (stored, mut input) = (format!("{name}.weights"), input.to_owned());
        let weights = match &conv.weights {
            Weights::Depthwise(weights) | Weights::Float(weights) => {
                let weights = transposed(weights, window.taps(), from.channels);
                self.constant(stored, DataType::Float, &filter, &weights)
            }
            Weights::Int8(int8) => {
                if let Some(map) = &int8.input {
                    input = self.levels(&format!("{name}.input"), &input, map);
                }
                let rows = int8.weights.chunks(int8.weights.len() / to.channels).zip(&int8.scales);
                let mut weights = Vec::with_capacity(int8.weights.len());
                for (row, scale) in rows {
                    weights.extend(row.iter().map(|&weight| f32::from(weight) * scale));
                }
                let weights = transposed(&weights, window.taps(), from.channels);
                let (each, zeros) = ([to.channels], vec![0i8; to.channels]);
                let weights = self.constant(stored.clone(), DataType::Float, &filter, &weights);
                let scales =
                    self.constant(format!("{name}.scales"), DataType::Float, &each, &int8.scales);
                let zeros = self.constant(format!("{name}.zeros"), DataType::Int8, &each, &zeros);
                self.round_trip(&stored, [&weights, &scales, &zeros], &[int("axis", 0)])
            }
        };
        let bias =
            self.constant(format!("{name}.bias"), DataType::Float, &[to.channels], &conv.bias);
        let below = window.pad_after(from.height, to.height);
        let right = window.pad_after(from.width, to.width);
        let attributes = [
            int("group", groups),
            ints("kernel_shape", &filter[2..]),
            ints("strides", &[window.stride; 2]),
            ints("pads", &[window.pad, window.pad, below, right]),
        ];
        self.node("Conv", name, &[&input, &weights, &bias], attributes)
    }

    fn levels(&mut self, name: &str, input: &str, map: &LevelMap) -> String {
        let each = [1, map.gain.len(), 1, 1];
        let gain = self.constant(format!("{name}.gain"), DataType::Float, &each, &map.gain);
        let offset = self.constant(format!("{name}.offset"), DataType::Float, &each, &map.offset);
        let scale = self.constant(format!("{name}.scale"), DataType::Float, &[], &[1.0f32]);
        let zero = self.constant(format!("{name}.zero"), DataType::Int8, &[], &[0i8]);
        let mut value = self.node("Mul", name, &[input, &gain], []);
        value = self.node("Add", name, &[&value, &offset], []);
        self.round_trip(name, [&value, &scale, &zero], &[])
    }

    fn round_trip(&mut self, name: &str, inputs: [&str; 3], axis: &[AttributeProto]) -> String {
        let levels = self.node("QuantizeLinear", name, &inputs, axis);
        self.node("DequantizeLinear", name, &[&levels, inputs[1], inputs[2]], axis)
    }

    /// Returns the name of the node's output.
    fn node(
        &mut self,
        op: &str,
        layer: &str,
        inputs: &[&str],
        attributes: impl Into<Vec<AttributeProto>>,
    ) -> String {
        let name = format!("{layer}.{op}");
        self.graph.node.push(pb::NodeProto {
            op_type: op.into(),
            name: name.clone(),
            input: inputs.iter().map(|&input| input.into()).collect(),
            output: vec![name.clone()],
            attribute: attributes.into(),
            ..Default::default()
        });
        name
    }

    fn constant<T: bytemuck::Pod>(
        &mut self,
        name: String,
        kind: DataType,
        shape: &[usize],
        values: &[T],
    ) -> String {
        self.graph.initializer.push(pb::TensorProto {
            name: name.clone(),
            data_type: kind as i32,
            dims: signed(shape),
            raw_data: bytemuck::cast_slice(values).to_vec(),
            ..Default::default()
        });
        name
    }
}

fn port(name: &str, kind: DataType, shape: Shape) -> pb::ValueInfoProto {
    let dim = [1, shape.height, shape.width, shape.channels].map(|size| {
        let value = Some(tensor_shape_proto::dimension::Value::DimValue(size as i64));
        tensor_shape_proto::Dimension { value, ..Default::default() }
    });
    let shape = Some(pb::TensorShapeProto { dim: dim.into() });
    let tensor =
        type_proto::Value::TensorType(type_proto::Tensor { elem_type: kind as i32, shape });
    let kind = pb::TypeProto { value: Some(tensor), ..Default::default() };
    pb::ValueInfoProto { name: name.into(), r#type: Some(kind), ..Default::default() }
}

fn signed(values: &[usize]) -> Vec<i64> {
    values.iter().map(|&value| value as i64).collect()
}

fn attribute(name: &str, kind: AttributeType) -> AttributeProto {
    AttributeProto { name: name.into(), r#type: kind as i32, ..Default::default() }
}

fn int(name: &str, value: usize) -> AttributeProto {
    AttributeProto { i: value as i64, ..attribute(name, AttributeType::Int) }
}

fn ints(name: &str, values: &[usize]) -> AttributeProto {
    AttributeProto { ints: signed(values), ..attribute(name, AttributeType::Ints) }
}

fn text(name: &str, value: &str) -> AttributeProto {
    AttributeProto { s: value.into(), ..attribute(name, AttributeType::String) }
}
