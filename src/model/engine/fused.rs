//! Our kernels as tract operators.

use std::num::NonZeroUsize;
use std::sync::{Mutex, PoisonError};

use tract_onnx::tract_core::internal::*;

use crate::model::kernels::{ALIGNMENT, Layout, Operator, Storage, Workers};

pub fn fact(layout: Layout) -> TypedFact {
    match layout.storage {
        Storage::PlainBytes | Storage::Levels => u8::fact(layout.axes()),
        Storage::Halves => f16::fact(layout.axes()),
        Storage::PlainFloats => f32::fact(layout.axes()),
    }
}

/// The tensors and scratch space of one network. After its first run, it allocates no more.
#[derive(Clone)]
pub struct Memory(Arc<Mutex<Pool>>);

struct Pool {
    /// One that only the pool holds is free.
    tensors: Vec<(Layout, Arc<Tensor>)>,
    workers: Workers,
}

impl Memory {
    pub fn new(threads: NonZeroUsize) -> TractResult<Self> {
        Ok(Self(Arc::new(Mutex::new(Pool {
            tensors: Vec::new(),
            workers: Workers::new(threads)?,
        }))))
    }

    /// A tensor of `layout` whose bytes `fill` has written.
    pub fn tensor(
        &self,
        layout: Layout,
        fill: impl FnOnce(&mut [u8], &mut Workers),
    ) -> TractResult<TValue> {
        let Pool { tensors, workers } = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let free = tensors
            .iter()
            .position(|(held, tensor)| *held == layout && Arc::strong_count(tensor) == 1);
        let at = free.unwrap_or(tensors.len());
        if free.is_none() {
            let tensor =
                Tensor::zero_aligned_dt(fact(layout).datum_type, &layout.axes(), ALIGNMENT)?;
            tensors.push((layout, Arc::new(tensor)));
        }
        let tensor = &mut tensors[at].1;
        let bytes = Arc::get_mut(tensor).context("a free tensor is in use")?.as_bytes_mut();
        // As floats these are not numbers, so that a kernel that relies on old contents fails.
        #[cfg(test)]
        bytes.fill(0xff);
        fill(bytes, workers);
        Ok(TValue::from_const(tensor.clone()))
    }
}

#[derive(Clone)]
pub struct Fused {
    pub operator: Arc<Operator>,
    memory: Memory,
}

impl Fused {
    pub fn new(operator: Operator, memory: &Memory) -> Self {
        Self { operator: Arc::new(operator), memory: memory.clone() }
    }
}

impl std::fmt::Debug for Fused {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Fused({:?})", self.operator.ports.output)
    }
}

impl PartialEq for Fused {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.operator, &other.operator)
    }
}

impl Eq for Fused {}

impl Op for Fused {
    fn name(&self) -> StaticName {
        "Fused".into()
    }

    op_as_typed_op!();
}

impl EvalOp for Fused {
    op_out_of_plan!();

    fn eval(&self, _: &EvalContext, inputs: TVec<TValue>) -> TractResult<TVec<TValue>> {
        let inputs: TVec<&[u8]> = inputs.iter().map(|input| input.as_bytes()).collect();
        let run =
            |output: &mut [u8], workers: &mut Workers| self.operator.run(&inputs, output, workers);
        Ok(tvec![self.memory.tensor(self.operator.ports.output, run)?])
    }
}

impl TypedOp for Fused {
    fn output_facts(&self, inputs: &[&TypedFact]) -> TractResult<TVec<TypedFact>> {
        let ports = &self.operator.ports;
        let expected = ports.inputs.iter().map(|&layout| fact(layout));
        ensure!(expected.eq(inputs.iter().map(|input| input.without_value())), "inputs do not fit");
        Ok(tvec![fact(ports.output)])
    }

    as_op!();
}
