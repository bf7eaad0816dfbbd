//! `Int8Linear`: a dense layer as a tract operator, on the int8 kernels, for any number of rows.
//!
//! Its inputs are the rows `[.., features]`, which lie within ±1, the weights `[outputs, features]`
//! in int8, and each output's scale and bias.

use std::num::NonZeroUsize;

use half::slice::{HalfBitsSliceExt, HalfFloatSliceExt};
use tract_onnx::model::ParsingContext;
use tract_onnx::pb::attribute_proto::AttributeType;
use tract_onnx::pb::{AttributeProto, ModelProto, NodeProto};
use tract_onnx::tract_hir::internal::*;

use super::graph::{Int8, LevelMap, Shape};
use super::kernels::dense::{self, Ending};
use super::kernels::{ALIGNMENT, Isa, Kernels, Layout, Operator, Workers, quantise};

const NAME: &str = "Int8Linear";
/// The level of an input of 1.
const FULL_LEVEL: f32 = 127.0;
/// Sizes are multiples of the widest vector, so that they are whole planes.
pub const WIDEST: usize = 16;
/// A kernel's size is fixed, so rows go through it this many at a time.
const ROWS: usize = 16;

pub fn register(reader: &mut tract_onnx::Onnx, model: &mut ModelProto, kernels: Kernels) {
    choose_kernels(model, NAME, kernels);
    reader.op_register.insert(NAME, |_: &ParsingContext, node: &NodeProto| {
        Ok((expand(Unpacked(chosen_kernels(node)?)), Vec::new()))
    });
}

/// Tract builds an operator from its node alone, so the choice of kernels is written there.
pub fn choose_kernels(model: &mut ModelProto, operator: &str, kernels: Kernels) {
    let nodes = model.graph.iter_mut().flat_map(|graph| &mut graph.node);
    for node in nodes.filter(|node| node.op_type == operator) {
        node.attribute = vec![AttributeProto {
            name: "kernels".into(),
            r#type: AttributeType::String.into(),
            s: kernels.to_string().into(),
            ..Default::default()
        }];
    }
}

pub fn chosen_kernels(node: &NodeProto) -> TractResult<Isa> {
    Isa::new(serde_json::from_value(node.get_attr::<&str>("kernels")?.into())?)
}

/// A fixed number of rows times int8 weights. The rows are the pixels of a picture one row high.
pub struct Product {
    quantise: Operator,
    multiply: Operator,
}

/// A product's buffers. Inputs and outputs lie in planes of `pixels` rows of `lanes` values.
pub struct Workspace<'a> {
    product: &'a Product,
    buffers: [Tensor; 3],
    workers: Workers,
    pub pixels: usize,
    pub lanes: usize,
}

impl Product {
    pub fn new(
        isa: Isa,
        rows: usize,
        weights: &[i8],
        scales: &[f32],
        bias: &[f32],
    ) -> TractResult<Self> {
        let inputs = weights.len() / scales.len();
        let shape = |channels| Shape { height: 1, width: rows, channels };
        let levels = LevelMap { gain: vec![FULL_LEVEL; inputs], offset: vec![0.0; inputs] };
        let quantise = quantise::floats(isa, shape(inputs), &levels);
        let scales: Vec<_> = scales.iter().map(|scale| scale / FULL_LEVEL).collect();
        let int8 = Int8 { input: Some(levels), weights: weights.to_vec(), scales };
        let ending = Ending { residual: false, relu6: false };
        Ok(Self { quantise, multiply: dense::int8(isa, shape(bias.len()), &int8, bias, ending)? })
    }

    pub fn workspace(&self) -> TractResult<Workspace<'_>> {
        let buffer = |layout: Layout| Tensor::zero_aligned::<u8>(&[layout.bytes()], ALIGNMENT);
        let (ports, sums) = (&self.quantise.ports, self.multiply.ports.output);
        let [_, _, pixels, lanes] = sums.axes();
        let buffers = [buffer(ports.inputs[0])?, buffer(ports.output)?, buffer(sums)?];
        Ok(Workspace {
            product: self,
            buffers,
            workers: Workers::new(NonZeroUsize::MIN)?,
            pixels,
            lanes,
        })
    }
}

impl Workspace<'_> {
    pub fn write_row(&self, planes: &mut [f32], row: usize, values: &[f32]) {
        for (plane, values) in
            planes.chunks_mut(self.pixels * self.lanes).zip(values.chunks(self.lanes))
        {
            plane[row * self.lanes..][..self.lanes].copy_from_slice(values);
        }
    }

    pub fn read_row(&self, planes: &[f32], row: usize, values: &mut [f32]) {
        for (plane, values) in
            planes.chunks(self.pixels * self.lanes).zip(values.chunks_mut(self.lanes))
        {
            values.copy_from_slice(&plane[row * self.lanes..][..self.lanes]);
        }
    }

    pub fn run(&mut self, inputs: &[f32], outputs: &mut [f32]) {
        let [halves, levels, sums] = &mut self.buffers;
        bytemuck::cast_slice_mut::<_, u16>(halves.as_bytes_mut())
            .reinterpret_cast_mut::<f16>()
            .convert_from_f32_slice(inputs);
        self.product.quantise.run(&[halves.as_bytes()], levels.as_bytes_mut(), &mut self.workers);
        self.product.multiply.run(&[levels.as_bytes()], sums.as_bytes_mut(), &mut self.workers);
        bytemuck::cast_slice::<_, u16>(sums.as_bytes())
            .reinterpret_cast::<f16>()
            .convert_to_f32_slice(outputs);
    }
}

#[derive(Clone, Debug)]
struct Unpacked(Isa);

impl Expansion for Unpacked {
    fn name(&self) -> StaticName {
        NAME.into()
    }

    fn rules<'r, 'p: 'r, 's: 'r>(
        &'s self,
        solver: &mut Solver<'r>,
        inputs: &'p [TensorProxy],
        outputs: &'p [TensorProxy],
    ) -> InferenceResult {
        check_input_arity(inputs, 4)?;
        solver.equals(&outputs[0].datum_type, f32::datum_type())?;
        solver.equals(&outputs[0].rank, &inputs[0].rank)
    }

    fn wire(
        &self,
        name: &str,
        model: &mut TypedModel,
        inputs: &[OutletId],
    ) -> TractResult<TVec<OutletId>> {
        let [weights, scales, bias] = constants(model, inputs)?;
        let &[outputs, features] = weights.shape() else { bail!("the weights need two axes") };
        ensure!(
            model.outlet_fact(inputs[0])?.shape.last() == Some(&features.to_dim())
                && [features, outputs].iter().all(|&size| size > 0 && size % WIDEST == 0)
                && [scales.shape(), bias.shape()] == [[outputs]; 2],
            "the weights do not fit the rows"
        );
        let (weights, scales, bias) =
            (weights.try_as_plain_ram()?, scales.try_as_plain_ram()?, bias.try_as_plain_ram()?);
        let product =
            Product::new(self.0, ROWS, weights.as_slice()?, scales.as_slice()?, bias.as_slice()?)?;
        model.wire_node(name, Linear { product: product.into(), features, outputs }, &inputs[..1])
    }
}

/// An operator's weights, scales and bias, which follow its one variable input.
pub fn constants(model: &TypedModel, inputs: &[OutletId]) -> TractResult<[Arc<Tensor>; 3]> {
    let constant = |slot: usize| {
        model.outlet_fact(inputs[slot])?.konst.clone().context("weights must be constant")
    };
    Ok([constant(1)?, constant(2)?, constant(3)?])
}

#[derive(Clone)]
struct Linear {
    product: Arc<Product>,
    features: usize,
    outputs: usize,
}

impl std::fmt::Debug for Linear {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{NAME}({} to {})", self.features, self.outputs)
    }
}

impl PartialEq for Linear {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.product, &other.product)
    }
}

impl Eq for Linear {}

impl Op for Linear {
    fn name(&self) -> StaticName {
        NAME.into()
    }

    op_as_typed_op!();
}

impl EvalOp for Linear {
    op_out_of_plan!();

    fn eval(&self, _: &EvalContext, inputs: TVec<TValue>) -> TractResult<TVec<TValue>> {
        let shape = [&inputs[0].shape()[..inputs[0].rank() - 1], &[self.outputs]].concat();
        let (input, mut output) = (inputs[0].try_as_plain_ram()?, Tensor::zero::<f32>(&shape)?);
        // The bytes of an empty tensor are not aligned for floats.
        if shape.contains(&0) {
            return Ok(tvec![output.into_tvalue()]);
        }
        let mut space = self.product.workspace()?;
        let [mut from, mut to] =
            [self.features, self.outputs].map(|size| vec![0.0; size * space.pixels]);
        let results =
            bytemuck::cast_slice_mut(output.as_bytes_mut()).chunks_mut(ROWS * self.outputs);
        for (rows, results) in input.as_slice::<f32>()?.chunks(ROWS * self.features).zip(results) {
            for (row, values) in rows.chunks(self.features).enumerate() {
                space.write_row(&mut from, row, values);
            }
            space.run(&from, &mut to);
            for (row, values) in results.chunks_mut(self.outputs).enumerate() {
                space.read_row(&to, row, values);
            }
        }
        Ok(tvec![output.into_tvalue()])
    }
}

impl TypedOp for Linear {
    fn output_facts(&self, inputs: &[&TypedFact]) -> TractResult<TVec<TypedFact>> {
        let mut shape = inputs[0].shape.clone();
        shape.set(shape.rank() - 1, self.outputs.to_dim());
        Ok(tvec![f32::fact(shape)])
    }

    as_op!();
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_rows_give_no_rows() -> TractResult<()> {
        let isa = Isa::new(Kernels::fastest())?;
        let product = Product::new(isa, ROWS, &[1; 16 * 16], &[1.0; 16], &[0.0; 16])?.into();
        let mut model = TypedModel::default();
        let rows = model.add_const("rows", Tensor::zero::<f32>(&[0, 16])?)?;
        let output =
            model.wire_node("layer", Linear { product, features: 16, outputs: 16 }, &[rows])?;
        assert_eq!(model.outlet_fact(output[0])?.konst.as_ref().unwrap().shape(), [0, 16]);
        Ok(())
    }
}
