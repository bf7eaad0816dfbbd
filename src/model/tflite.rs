//! Reads the part of the TFLite format that the pose network uses.
//!
//! Field and operator numbers are those of TensorFlow Lite's `schema.fbs`, version 3.

use std::collections::HashMap;

use anyhow::{Context, Result, bail, ensure};
use half::prelude::{HalfFloatSliceExt, f16};

use super::graph::{Conv, Graph, Layer, Op, Shape, Weights, Window};

const ADD: u8 = 0;
const CONV_2D: u8 = 3;
const DEPTHWISE_CONV_2D: u8 = 4;
const DEQUANTIZE: u8 = 6;
const LOGISTIC: u8 = 14;
const MAX_POOL_2D: u8 = 17;
const RESHAPE: u8 = 22;
const RESIZE_BILINEAR: u8 = 23;
const PAD: u8 = 34;

const FLOAT16: u8 = 1;
const PADDING_SAME: u8 = 0;
const ACTIVATION_NONE: u8 = 0;
const ACTIVATION_RELU6: u8 = 3;

/// The picture's scale of 1/255 is folded into the layers that read it, and final logistic
/// functions are left out, so the graph takes bytes and gives logits.
pub fn read(bytes: &[u8]) -> Result<Graph> {
    ensure!(bytes.get(4..8) == Some(b"TFL3"), "not a TFLite file");
    let model = Table::behind(bytes, 0)?;
    let subgraph = *model.tables(2)?.first().context("no graph")?;
    let mut reader = Reader {
        tensors: subgraph.tables(0)?,
        buffers: model.tables(4)?,
        constants: HashMap::new(),
        sources: HashMap::new(),
        layers: Vec::new(),
    };
    let picture = *subgraph.indices(1)?.first().context("no input")?;
    reader.push(picture, Op::Picture, Vec::new(), false)?;
    let codes = model.tables(1)?;
    for operator in subgraph.tables(3)? {
        let code = codes.get(operator.number(0)?).context("unknown operator")?.byte(0)?;
        reader.operator(code, operator)?;
    }
    let outputs = subgraph.indices(2)?.into_iter().map(|tensor| reader.unpadded(tensor));
    Ok(Graph { outputs: outputs.collect::<Result<_>>()?, layers: reader.layers })
}

struct Reader<'a> {
    tensors: Vec<Table<'a>>,
    buffers: Vec<Table<'a>>,
    constants: HashMap<usize, Vec<f32>>,
    /// For each tensor, the layer that computes it and the zeros that were put around it since.
    sources: HashMap<usize, (usize, usize)>,
    layers: Vec<Layer>,
}

impl<'a> Reader<'a> {
    fn operator(&mut self, code: u8, operator: Table<'a>) -> Result<()> {
        let inputs = operator.indices(1)?;
        let (&[first, ..], &[output]) = (&inputs[..], &operator.indices(2)?[..]) else {
            bail!("operator {code} has no input or several outputs");
        };
        match (code, &inputs[1..]) {
            (DEQUANTIZE, []) => {
                ensure!(self.tensor(first)?.byte(1)? == FLOAT16, "weights are not 16-bit floats");
                let halves = self.data(first)?.as_chunks().0.iter();
                let halves: Vec<_> = halves.map(|half| f16::from_le_bytes(*half)).collect();
                self.constants.insert(output, halves.to_f32_vec());
            }
            (PAD, &[amounts]) => {
                let [0, 0, top, _, left, _, 0, 0] = numbers(self.data(amounts)?)[..] else {
                    bail!("padding is not around the picture");
                };
                ensure!(top == left, "padding is uneven");
                self.sources.insert(output, (self.unpadded(first)?, top));
            }
            (RESHAPE | LOGISTIC, _) => {
                self.sources.insert(output, (self.unpadded(first)?, 0));
            }
            (CONV_2D | DEPTHWISE_CONV_2D, &[weights, bias]) => {
                let depthwise = code == DEPTHWISE_CONV_2D;
                self.conv([first, weights, bias, output], depthwise, operator.table(4)?)?;
            }
            (ADD, &[second]) => {
                let inputs = vec![self.unpadded(first)?, self.unpadded(second)?];
                self.push(output, Op::Add, inputs, is_relu6(operator.table(4)?.byte(0)?)?)?;
            }
            (RESIZE_BILINEAR, _) => {
                let half_pixel_centres = operator.table(4)?.byte(3)? == 1;
                let doubles = self.shape(output)?.pixels() == 4 * self.shape(first)?.pixels();
                ensure!(half_pixel_centres && doubles, "unsupported kind of resizing");
                self.push(output, Op::Upsample, vec![self.unpadded(first)?], false)?;
            }
            (MAX_POOL_2D, []) => {
                for stride_or_side in 1..=4 {
                    ensure!(operator.table(4)?.number(stride_or_side)? == 2, "unsupported pooling");
                }
                self.push(output, Op::MaxPool, vec![self.unpadded(first)?], false)?;
            }
            _ => bail!("unsupported operator {code}"),
        }
        Ok(())
    }

    fn conv(&mut self, tensors: [usize; 4], depthwise: bool, options: Table) -> Result<()> {
        let [input, weights, bias, output] = tensors;
        let &(source, mut pad) = self.sources.get(&input).context("input is not computed")?;
        let (filter, from, to) = (self.shape(weights)?, self.shape(input)?, self.shape(output)?);
        let (side, stride) = (filter.width, options.number(1)?);
        if options.byte(0)? == PADDING_SAME {
            pad += Window { side, stride, pad: 0 }.pad_after(from.width, to.width) / 2;
        }
        let mut take = |tensor| self.constants.remove(&tensor).context("weights are not constant");
        let (mut weights, bias) = (take(weights)?, take(bias)?);
        if source == 0 {
            weights.iter_mut().for_each(|weight| *weight /= 255.0);
        }
        let weights = if depthwise { Weights::Depthwise(weights) } else { Weights::Float(weights) };
        let conv = Conv { window: Window { side, stride, pad }, weights, bias };
        let relu6 = is_relu6(options.byte(if depthwise { 4 } else { 3 })?)?;
        self.push(output, Op::Conv(conv), vec![source], relu6)
    }

    fn push(&mut self, tensor: usize, op: Op, inputs: Vec<usize>, relu6: bool) -> Result<()> {
        let kind = match &op {
            Op::Picture => "picture",
            Op::Conv(Conv { weights: Weights::Depthwise(_), .. }) => "depthwise",
            Op::Conv(_) => "conv",
            Op::Add => "add",
            Op::Upsample => "upsample",
            Op::MaxPool => "pool",
        };
        let name = format!("{kind}{}", self.layers.len());
        self.sources.insert(tensor, (self.layers.len(), 0));
        self.layers.push(Layer { name, op, inputs, shape: self.shape(tensor)?, relu6 });
        Ok(())
    }

    fn unpadded(&self, tensor: usize) -> Result<usize> {
        match self.sources.get(&tensor) {
            Some(&(layer, 0)) => Ok(layer),
            _ => bail!("tensor {tensor} is padded or not computed"),
        }
    }

    fn tensor(&self, index: usize) -> Result<Table<'a>> {
        self.tensors.get(index).copied().context("unknown tensor")
    }

    fn shape(&self, tensor: usize) -> Result<Shape> {
        match self.tensor(tensor)?.indices(0)?[..] {
            [_, height, width, channels] => Ok(Shape { height, width, channels }),
            _ => bail!("tensor {tensor} does not have four axes"),
        }
    }

    fn data(&self, tensor: usize) -> Result<&'a [u8]> {
        let buffer = self.buffers.get(self.tensor(tensor)?.number(2)?).context("unknown buffer")?;
        Ok(buffer.vector(0, 1)?.1)
    }
}

fn is_relu6(activation: u8) -> Result<bool> {
    ensure!(matches!(activation, ACTIVATION_NONE | ACTIVATION_RELU6), "unsupported activation");
    Ok(activation == ACTIVATION_RELU6)
}

fn numbers(bytes: &[u8]) -> Vec<usize> {
    bytes.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word) as usize).collect()
}

/// A FlatBuffers table, read with bounds checks. The `flatbuffers` crate would need generated code
/// for the whole schema, or `unsafe` at every field.
#[derive(Clone, Copy)]
struct Table<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl<'a> Table<'a> {
    fn behind(bytes: &'a [u8], pointer: usize) -> Result<Self> {
        let table = Self { bytes, at: pointer };
        Ok(Self { bytes, at: pointer + table.word(pointer)? })
    }

    fn read<const N: usize>(self, at: usize) -> Result<[u8; N]> {
        self.bytes.get(at..).and_then(<[u8]>::first_chunk).copied().context("the file is cut off")
    }

    fn word(self, at: usize) -> Result<usize> {
        Ok(u32::from_le_bytes(self.read(at)?) as usize)
    }

    /// Where a field lies, or `None` if it has its default value.
    fn field(self, field: usize) -> Result<Option<usize>> {
        let layout = self.at.wrapping_sub(i32::from_le_bytes(self.read(self.at)?) as usize);
        let entry = |at: usize| self.read(at).map(|entry| usize::from(u16::from_le_bytes(entry)));
        let slot = 4 + 2 * field;
        let offset = if slot < entry(layout)? { entry(layout + slot)? } else { 0 };
        Ok((offset != 0).then_some(self.at + offset))
    }

    fn byte(self, field: usize) -> Result<u8> {
        self.field(field)?.map_or(Ok(0), |at| self.read(at).map(u8::from_le_bytes))
    }

    fn number(self, field: usize) -> Result<usize> {
        self.field(field)?.map_or(Ok(0), |at| self.word(at))
    }

    fn table(self, field: usize) -> Result<Self> {
        Self::behind(self.bytes, self.field(field)?.context("a table is missing")?)
    }

    /// Where a vector's items start, and their bytes.
    fn vector(self, field: usize, item_bytes: usize) -> Result<(usize, &'a [u8])> {
        let head = self.table(field)?.at;
        let items = self.bytes.get(head + 4..head + 4 + self.word(head)? * item_bytes);
        Ok((head + 4, items.context("the file is cut off")?))
    }

    fn indices(self, field: usize) -> Result<Vec<usize>> {
        Ok(numbers(self.vector(field, 4)?.1))
    }

    fn tables(self, field: usize) -> Result<Vec<Self>> {
        let (start, items) = self.vector(field, 4)?;
        (start..start + items.len()).step_by(4).map(|at| Self::behind(self.bytes, at)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Only the file with the right SHA-256 is read today, but the next one may be unlike it.
    #[test]
    fn fuzzed_files_are_read_or_refused() -> Result<()> {
        let mut bytes = super::super::store::POSE.load(&Default::default())?;
        let buffers = Table::behind(&bytes, 0)?.tables(4)?;
        let weights = buffers.iter().filter_map(|buffer| buffer.vector(0, 1).ok());
        let weights: Vec<_> =
            weights.map(|(at, data)| at..at + data.len()).filter(|it| it.len() > 64).collect();
        // Without the weights, a case is quick, and its damage falls on the structure.
        weights.iter().for_each(|weights| bytes[weights.start - 4..weights.start].fill(0));
        let words = (0..bytes.len() - 4).step_by(4);
        let mut is_structure = vec![true; bytes.len()];
        weights.into_iter().for_each(|weights| is_structure[weights].fill(false));
        let words: Vec<_> = words.filter(|&at| is_structure[at]).collect();
        crate::fuzz::run(100, |fuzz| {
            let (mut damaged, at) = (bytes.clone(), fuzz.pick(&words));
            fuzz.overwrite(&mut damaged[at..at + 4]);
            read(&damaged).is_ok()
        });
        Ok(())
    }
}
