//! Runs an ONNX network on tract.

use anyhow::Result;
use tract_onnx::pb::ModelProto;
use tract_onnx::prelude::*;

pub struct Engine {
    plan: Arc<TypedSimplePlan>,
    outputs: TVec<TValue>,
}

impl Engine {
    pub fn load(onnx: &ModelProto) -> Result<Self> {
        let plan =
            tract_onnx::onnx().model_for_proto_model(onnx)?.into_optimized()?.into_runnable()?;
        Ok(Self { plan, outputs: tvec![] })
    }

    pub fn run(&mut self, shape: &[usize], picture: &[u8]) -> Result<()> {
        self.outputs = self.plan.run(tvec![Tensor::from_shape(shape, picture)?.into()])?;
        Ok(())
    }

    pub fn output(&self, index: usize) -> Result<&[f32]> {
        self.outputs[index].try_as_plain_ram()?.as_slice()
    }
}
