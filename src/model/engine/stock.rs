//! tract with its own operators: the reference for unquantised networks.

use anyhow::Result;
use tract_onnx::pb::ModelProto;
use tract_onnx::prelude::*;
use tract_onnx::tract_core::model::TypedSimpleState;

use super::Runner;
use crate::model::graph::Shape;
use crate::model::onnx;

pub struct StockTract {
    state: TypedSimpleState,
    picture: Shape,
}

impl StockTract {
    pub fn load(onnx: &ModelProto) -> Result<Self> {
        let model = tract_onnx::onnx().model_for_proto_model(onnx)?.into_optimized()?;
        Ok(Self { state: model.into_runnable()?.spawn()?, picture: onnx::picture_shape(onnx)? })
    }
}

impl Runner for StockTract {
    fn start(&mut self, picture: &[u8]) -> Result<()> {
        let Shape { height, width, channels } = self.picture;
        let picture = Tensor::from_shape(&[1, height, width, channels], picture)?;
        self.state.run_reuse(&mut tvec![picture.into()])
    }

    fn outputs(&mut self, wanted: &[usize]) -> Result<Vec<&[f32]>> {
        outputs_of(&self.state, wanted)
    }
}

pub fn outputs_of<'a>(state: &'a TypedSimpleState, wanted: &[usize]) -> Result<Vec<&'a [f32]>> {
    wanted.iter().map(|&index| state.output(index)?.try_as_plain_ram()?.as_slice()).collect()
}
