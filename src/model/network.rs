//! A small network from the workshop, run by tract.

use std::panic::{AssertUnwindSafe, catch_unwind};

use anyhow::{Context, Result, anyhow, ensure};
use prost::Message;
use serde::de::DeserializeOwned;
use tract_onnx::pb::ModelProto;
use tract_onnx::prelude::*;

use super::{Options, linear, lstm};

pub struct Network {
    plan: Arc<TypedRunnableModel>,
    inputs: Vec<Vec<usize>>,
    outputs: Vec<Vec<usize>>,
}

fn decode(onnx: &[u8]) -> Result<ModelProto> {
    ModelProto::decode(onnx).map_err(|_| anyhow!("it is not a whole ONNX file"))
}

impl Network {
    /// Which network the workshop made the file for.
    pub fn name_in(onnx: &[u8]) -> Result<Option<String>> {
        let entries = decode(onnx)?.metadata_props;
        Ok(entries.iter().find_map(|entry| entry.key.strip_prefix("gaitd.")).map(String::from))
    }

    /// Also gives what the workshop wrote into the file under the network's `name`.
    pub fn load<Card: DeserializeOwned>(
        onnx: &[u8],
        name: &str,
        options: &Options,
    ) -> Result<(Self, Card)> {
        let mut proto = decode(onnx)?;
        let card = proto.metadata_props.iter().find(|entry| entry.key == format!("gaitd.{name}"));
        let card =
            card.with_context(|| format!("it is not a {name} model from gaitd's workshop"))?;
        let card = serde_json::from_str(&card.value).context("its description is faulty")?;
        let mut reader = tract_onnx::onnx();
        linear::register(&mut reader, &mut proto, options.kernels());
        lstm::register(&mut reader, &mut proto, options.kernels());
        // tract panics at some faults, such as an output that no node gives.
        let build = AssertUnwindSafe(|| reader.model_for_proto_model(&proto)?.into_optimized());
        let model = catch_unwind(build).map_err(|_| anyhow!("its graph is damaged"))??;
        let shapes = |outlets: &[OutletId]| -> Result<Vec<_>> {
            let shape = |&outlet| {
                let shape = model.outlet_fact(outlet)?.shape.as_concrete();
                Ok(shape.context("its shapes are not fixed")?.to_vec())
            };
            outlets.iter().map(shape).collect()
        };
        let (inputs, outputs) = (shapes(&model.inputs)?, shapes(&model.outputs)?);
        Ok((Self { plan: model.into_runnable()?, inputs, outputs }, card))
    }

    /// How many samples it takes at once, provided that each has these shapes.
    pub fn batch_for(&self, inputs: &[Vec<usize>], outputs: &[Vec<usize>]) -> Result<usize> {
        let batch =
            self.inputs.first().and_then(|shape| shape.first()).map_or(1, |&size| size.max(1));
        for (what, found, wanted) in
            [("inputs", &self.inputs, inputs), ("outputs", &self.outputs, outputs)]
        {
            let wanted: Vec<_> =
                wanted.iter().map(|shape| [&[batch], &shape[..]].concat()).collect();
            ensure!(*found == wanted, "its {what} have the shapes {found:?}, not {wanted:?}");
        }
        Ok(batch)
    }

    /// An input that is short of a whole batch is filled up with zeros.
    pub fn run(&self, inputs: &[Vec<f32>]) -> Result<Vec<Vec<f32>>> {
        let tensor = |(shape, values): (&Vec<usize>, &Vec<f32>)| {
            let mut tensor = Tensor::zero::<f32>(shape)?;
            let slots = bytemuck::cast_slice_mut(tensor.as_bytes_mut()).get_mut(..values.len());
            slots.context("the input is too long")?.copy_from_slice(values);
            Ok(tensor.into_tvalue())
        };
        let outputs =
            self.plan.run(self.inputs.iter().zip(inputs).map(tensor).collect::<Result<_>>()?)?;
        outputs.iter().map(|output| Ok(output.try_as_plain_ram()?.as_slice()?.to_vec())).collect()
    }
}
