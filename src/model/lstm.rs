//! `Int8Lstm`: one LSTM layer as a tract operator, on the int8 kernels.
//!
//! Its inputs are the sequences `[batch, time, features]`, which lie within ±1, then for each
//! direction the weights `[4 × hidden, features + hidden]` in int8, and each row's scale and bias.
//! The gates are in PyTorch's order. Its output is `[batch, time, directions × hidden]`.

use std::num::NonZeroUsize;

use half::slice::{HalfBitsSliceExt, HalfFloatSliceExt};
use tract_onnx::model::ParsingContext;
use tract_onnx::pb::attribute_proto::AttributeType;
use tract_onnx::pb::{AttributeProto, ModelProto, NodeProto};
use tract_onnx::tract_core::tract_linalg::routines::Func;
use tract_onnx::tract_hir::internal::*;

use super::graph::{Int8, LevelMap, Shape};
use super::kernels::dense::{self, Ending};
use super::kernels::{ALIGNMENT, Isa, Kernels, Layout, Operator, Workers, quantise};

const NAME: &str = "Int8Lstm";
/// The level of an input or a hidden value of 1.
const FULL_LEVEL: f32 = 127.0;
/// Sizes are multiples of the widest vector, so that each gate is whole planes.
const WIDEST: usize = 16;

/// Tract builds an operator from its node alone, so the choice of kernels is written there.
pub fn register(reader: &mut tract_onnx::Onnx, model: &mut ModelProto, kernels: Kernels) {
    let nodes = model.graph.iter_mut().flat_map(|graph| &mut graph.node);
    for node in nodes.filter(|node| node.op_type == NAME) {
        node.attribute = vec![AttributeProto {
            name: "kernels".into(),
            r#type: AttributeType::String.into(),
            s: kernels.to_string().into(),
            ..Default::default()
        }];
    }
    reader.op_register.insert(NAME, |_: &ParsingContext, node: &NodeProto| {
        let kernels = serde_json::from_value(node.get_attr::<&str>("kernels")?.into())?;
        Ok((expand(Unpacked(Isa::new(kernels)?)), Vec::new()))
    });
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
        solver.given_2(&inputs[0].shape, &inputs[1].shape, move |solver, input, weights| {
            let ([batch, time, _], [directions, gates, _]) = (&input[..], &weights[..]) else {
                bail!("the sequences and the weights need three axes");
            };
            let features = directions.clone() * gates.clone() / 4;
            solver.equals(
                &outputs[0].shape,
                ShapeFactoid::from([batch.clone(), time.clone(), features]),
            )
        })
    }

    fn wire(
        &self,
        name: &str,
        model: &mut TypedModel,
        inputs: &[OutletId],
    ) -> TractResult<TVec<OutletId>> {
        let constant = |slot: usize| {
            model.outlet_fact(inputs[slot])?.konst.clone().context("weights must be constant")
        };
        let (weights, scales, bias) = (constant(1)?, constant(2)?, constant(3)?);
        let input = model.outlet_fact(inputs[0])?.shape.as_concrete();
        let (Some(&[batch, time, features]), &[directions, gates, joined]) =
            (input, weights.shape())
        else {
            bail!("the shapes must be fixed");
        };
        let hidden = gates / 4;
        ensure!(
            (1..=2).contains(&directions)
                && joined == features + hidden
                && [features, hidden].iter().all(|&size| size > 0 && size % WIDEST == 0)
                && [scales.shape(), bias.shape()] == [[directions, 4 * hidden]; 2],
            "the weights do not fit the sequences"
        );
        let rows = |channels| Shape { height: 1, width: batch, channels };
        let (weights, scales, bias) =
            (weights.try_as_plain_ram()?, scales.try_as_plain_ram()?, bias.try_as_plain_ram()?);
        let levels = LevelMap { gain: vec![FULL_LEVEL; joined], offset: vec![0.0; joined] };
        let product = |direction: usize| {
            let scales = scales.as_slice::<f32>()?[direction * gates..][..gates].iter();
            let int8 = Int8 {
                input: Some(levels.clone()),
                weights: weights.as_slice()?[direction * gates * joined..][..gates * joined]
                    .to_vec(),
                scales: scales.map(|scale| scale / FULL_LEVEL).collect(),
            };
            let bias = &bias.as_slice()?[direction * gates..][..gates];
            dense::int8(self.0, rows(gates), &int8, bias, Ending { residual: false, relu6: false })
        };
        let layer = Layer {
            quantise: quantise::floats(self.0, rows(joined), &levels),
            products: (0..directions).map(product).collect::<TractResult<_>>()?,
            input: [batch, time, features],
            hidden,
        };
        model.wire_node(name, Lstm(Arc::new(layer)), &inputs[..1])
    }
}

struct Layer {
    quantise: Operator,
    /// Forward, then backward if there is one.
    products: Vec<Operator>,
    input: [usize; 3],
    hidden: usize,
}

impl Layer {
    fn output(&self) -> [usize; 3] {
        [self.input[0], self.input[1], self.products.len() * self.hidden]
    }

    /// The sequences of a batch are the pixels of a picture one row high, so that each step is one
    /// matrix product. Each gate is then a quarter of that product, laid out like the hidden values.
    fn sweep(&self, direction: usize, input: &[f32], output: &mut [f32]) -> TractResult<()> {
        let (product, [batch, time, features]) = (&self.products[direction], self.input);
        let buffer = |layout: Layout| Tensor::zero_aligned::<u8>(&[layout.bytes()], ALIGNMENT);
        let mut halves = buffer(self.quantise.ports.inputs[0])?;
        let mut levels = buffer(self.quantise.ports.output)?;
        let mut sums = buffer(product.ports.output)?;
        let [_, _, pixels, lanes] = product.ports.output.axes();
        let [mut joined, mut gates, mut cells] =
            [features + self.hidden, 4 * self.hidden, self.hidden]
                .map(|size| vec![0.0; size * pixels]);
        let (sigmoid, tanh) = (Func::Sigmoid.ew_f32()?, Func::Tanh.ew_f32()?);
        let mut workers = Workers::new(NonZeroUsize::MIN)?;
        for step in 0..time {
            let frame = if direction == 0 { step } else { time - 1 - step };
            for sequence in 0..batch {
                let values =
                    input[(sequence * time + frame) * features..][..features].chunks(lanes);
                for (plane, values) in joined.chunks_mut(pixels * lanes).zip(values) {
                    plane[sequence * lanes..][..lanes].copy_from_slice(values);
                }
            }
            bytemuck::cast_slice_mut::<_, u16>(halves.as_bytes_mut())
                .reinterpret_cast_mut::<f16>()
                .convert_from_f32_slice(&joined);
            self.quantise.run(&[halves.as_bytes()], levels.as_bytes_mut(), &mut workers);
            product.run(&[levels.as_bytes()], sums.as_bytes_mut(), &mut workers);
            bytemuck::cast_slice::<_, u16>(sums.as_bytes())
                .reinterpret_cast::<f16>()
                .convert_to_f32_slice(&mut gates);

            let (first, last) = gates.split_at_mut(2 * cells.len());
            let (news, shown) = last.split_at_mut(cells.len());
            sigmoid.run(first)?;
            tanh.run(news)?;
            sigmoid.run(shown)?;
            let (admitted, kept) = first.split_at(cells.len());
            for (((cell, kept), admitted), news) in
                cells.iter_mut().zip(kept).zip(admitted).zip(news)
            {
                *cell = *cell * kept + admitted * *news;
            }
            let hidden = &mut joined[features * pixels..];
            hidden.copy_from_slice(&cells);
            tanh.run(hidden)?;
            hidden.iter_mut().zip(shown).for_each(|(value, shown)| *value *= *shown);

            for sequence in 0..batch {
                let at =
                    ((sequence * time + frame) * self.products.len() + direction) * self.hidden;
                for (values, plane) in
                    output[at..].chunks_mut(lanes).zip(hidden.chunks(pixels * lanes))
                {
                    values.copy_from_slice(&plane[sequence * lanes..][..lanes]);
                }
            }
        }
        Ok(())
    }
}

#[derive(Clone)]
struct Lstm(Arc<Layer>);

impl std::fmt::Debug for Lstm {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{NAME}({:?} to {:?})", self.0.input, self.0.output())
    }
}

impl PartialEq for Lstm {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Lstm {}

impl Op for Lstm {
    fn name(&self) -> StaticName {
        NAME.into()
    }

    op_as_typed_op!();
}

impl EvalOp for Lstm {
    op_out_of_plan!();

    fn eval(&self, _: &EvalContext, inputs: TVec<TValue>) -> TractResult<TVec<TValue>> {
        let (input, mut output) =
            (inputs[0].try_as_plain_ram()?, Tensor::zero::<f32>(&self.0.output())?);
        for direction in 0..self.0.products.len() {
            self.0.sweep(
                direction,
                input.as_slice()?,
                bytemuck::cast_slice_mut(output.as_bytes_mut()),
            )?;
        }
        Ok(tvec![output.into_tvalue()])
    }
}

impl TypedOp for Lstm {
    fn output_facts(&self, _: &[&TypedFact]) -> TractResult<TVec<TypedFact>> {
        Ok(tvec![f32::fact(self.0.output())])
    }

    as_op!();
}
