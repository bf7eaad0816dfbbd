//! `Int8Lstm`: one LSTM layer as a tract operator, on the int8 kernels.
//!
//! Its inputs are the sequences `[batch, time, features]`, which lie within ±1, then for each
//! direction the weights `[4 × hidden, features + hidden]` in int8, and each row's scale and bias.
//! The gates are in PyTorch's order. Its output is `[batch, time, directions × hidden]`.

use tract_onnx::model::ParsingContext;
use tract_onnx::pb::{ModelProto, NodeProto};
use tract_onnx::tract_core::tract_linalg::routines::Func;
use tract_onnx::tract_hir::internal::*;

use super::kernels::{Isa, Kernels};
use super::linear::{Product, WIDEST, choose_kernels, chosen_kernels, constants};

const NAME: &str = "Int8Lstm";

pub fn register(reader: &mut tract_onnx::Onnx, model: &mut ModelProto, kernels: Kernels) {
    choose_kernels(model, NAME, kernels);
    reader.op_register.insert(NAME, |_: &ParsingContext, node: &NodeProto| {
        Ok((expand(Unpacked(chosen_kernels(node)?)), Vec::new()))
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
        let [weights, scales, bias] = constants(model, inputs)?;
        let input = model.outlet_fact(inputs[0])?.shape.as_concrete();
        let (Some(&[batch, time, features]), &[directions, gates, joined]) =
            (input, weights.shape())
        else {
            bail!("the shapes must be fixed");
        };
        let hidden = gates / 4;
        ensure!(
            (1..=2).contains(&directions)
                && batch.min(time) > 0
                && joined == features + hidden
                && [features, hidden].iter().all(|&size| size > 0 && size % WIDEST == 0)
                && [scales.shape(), bias.shape()] == [[directions, 4 * hidden]; 2],
            "the weights do not fit the sequences"
        );
        let (weights, scales, bias) =
            (weights.try_as_plain_ram()?, scales.try_as_plain_ram()?, bias.try_as_plain_ram()?);
        let product = |direction: usize| {
            let weights = &weights.as_slice()?[direction * gates * joined..][..gates * joined];
            let scales = &scales.as_slice()?[direction * gates..][..gates];
            Product::new(
                self.0,
                batch,
                weights,
                scales,
                &bias.as_slice()?[direction * gates..][..gates],
            )
        };
        let layer = Layer {
            products: (0..directions).map(product).collect::<TractResult<_>>()?,
            input: [batch, time, features],
            hidden,
        };
        model.wire_node(name, Lstm(Arc::new(layer)), &inputs[..1])
    }
}

struct Layer {
    /// Forward, then backward if there is one.
    products: Vec<Product>,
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
        let (mut space, [batch, time, features]) =
            (self.products[direction].workspace()?, self.input);
        let pixels = space.pixels;
        let [mut joined, mut gates, mut cells] =
            [features + self.hidden, 4 * self.hidden, self.hidden]
                .map(|size| vec![0.0; size * pixels]);
        let (sigmoid, tanh) = (Func::Sigmoid.ew_f32()?, Func::Tanh.ew_f32()?);
        for step in 0..time {
            let frame = if direction == 0 { step } else { time - 1 - step };
            for sequence in 0..batch {
                let values = &input[(sequence * time + frame) * features..][..features];
                space.write_row(&mut joined, sequence, values);
            }
            space.run(&joined, &mut gates);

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
                space.read_row(hidden, sequence, &mut output[at..]);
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
