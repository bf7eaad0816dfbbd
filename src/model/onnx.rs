//! Writes a [`Graph`] as ONNX, the one format that every engine loads.
//!
//! The picture goes in as channels-last bytes and the outputs are channels-last floats.

use tract_onnx::pb::attribute_proto::AttributeType;
use tract_onnx::pb::tensor_proto::DataType;
use tract_onnx::pb::{self, AttributeProto, ModelProto, tensor_shape_proto, type_proto};

use super::graph::{Graph, Op, Shape};

/// The first with per-channel quantisation, and old enough for JetPack 5.
const OPSET: i64 = 13;
const IR_VERSION: i64 = 7;

pub fn write(graph: &Graph) -> ModelProto {
    let mut writer = Writer::default();
    let bounds = [("zero", 0.0f32), ("six", 6.0)]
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
            Op::Conv(conv) => {
                let (from, to, window) =
                    (graph.layers[layer.inputs[0]].shape, layer.shape, conv.window);
                let groups = if conv.depthwise { to.channels } else { 1 };
                let filter = [to.channels, from.channels / groups, window.side, window.side];
                let weights = writer.constant(
                    format!("{name}.weights"),
                    DataType::Float,
                    &filter,
                    &conv.weights,
                );
                let bias = writer.constant(
                    format!("{name}.bias"),
                    DataType::Float,
                    &[to.channels],
                    &conv.bias,
                );
                let below = window.pad_after(from.height, to.height);
                let right = window.pad_after(from.width, to.width);
                let attributes = [
                    int("group", groups),
                    ints("kernel_shape", &filter[2..]),
                    ints("strides", &[window.stride; 2]),
                    ints("pads", &[window.pad, window.pad, below, right]),
                ];
                writer.node("Conv", name, &[inputs[0], &weights, &bias], attributes)
            }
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
    for &output in &graph.outputs {
        let layer = &graph.layers[output];
        let order = [ints("perm", &[0, 2, 3, 1])];
        let value = writer.node("Transpose", &layer.name, &[&values[output]], order);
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
