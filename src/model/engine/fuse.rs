//! Covers a quantised graph with fused operators, working back from its outputs.

use anyhow::{Context, Result, bail, ensure};

use crate::model::graph::{Conv, Graph, Int8, Layer, LevelMap, Op, Weights, Window};
use crate::model::kernels::decoder::{self, Step};
use crate::model::kernels::dense::{self, Ending};
use crate::model::kernels::depthwise::Block;
use crate::model::kernels::{Isa, Operator, quantise, resample};

/// Values are numbered: 0 is the picture, and each node's result follows.
pub type Value = usize;

const PICTURE: Value = 0;

pub struct Node {
    pub name: String,
    pub operator: Operator,
    pub inputs: Vec<Value>,
}

/// The nodes, and the values that are the graph's outputs.
pub fn fuse(graph: &Graph, isa: Isa) -> Result<(Vec<Node>, Vec<Value>)> {
    let mut readers = vec![0; graph.layers.len()];
    let inputs = graph.layers.iter().flat_map(|layer| &layer.inputs);
    inputs.chain(&graph.outputs).for_each(|&layer| readers[layer] += 1);
    let wired = vec![None; readers.len()];
    let mut fuser = Fuser { layers: &graph.layers, readers, isa, nodes: Vec::new(), wired };
    let outputs = graph.outputs.iter().map(|&layer| fuser.output(layer)).collect::<Result<_>>()?;
    Ok((fuser.nodes, outputs))
}

struct Fuser<'a> {
    layers: &'a [Layer],
    /// For each layer. One with a single reader can be fused into it.
    readers: Vec<usize>,
    isa: Isa,
    nodes: Vec<Node>,
    /// The layers that exist as planes of floats.
    wired: Vec<Option<Value>>,
}

impl<'a> Fuser<'a> {
    fn wire(&mut self, name: String, operator: Operator, inputs: &[Value]) -> Result<Value> {
        self.nodes.push(Node { name, operator, inputs: inputs.to_vec() });
        Ok(self.nodes.len())
    }

    fn conv(&self, at: usize) -> Option<&'a Conv> {
        if let Op::Conv(conv) = &self.layers[at].op { Some(conv) } else { None }
    }

    fn sole_conv(&self, at: usize) -> Option<&'a Conv> {
        self.conv(at).filter(|_| self.readers[at] == 1)
    }

    fn output(&mut self, at: usize) -> Result<Value> {
        let layer = &self.layers[at];
        if let Some(Conv { window: decoder::WINDOW, weights: Weights::Float(weights), bias }) =
            self.conv(at)
        {
            ensure!(layer.shape.channels == 1 && !layer.relu6, "unsupported output {}", layer.name);
            return self.decoder(layer, [weights, bias]);
        }
        let planes = self.floats(at)?;
        self.wire(
            format!("{} output", layer.name),
            resample::plain(self.isa, layer.shape),
            &[planes],
        )
    }

    fn floats(&mut self, at: usize) -> Result<Value> {
        if let Some(value) = self.wired[at] {
            return Ok(value);
        }
        let layer = &self.layers[at];
        let value = match &layer.op {
            Op::Picture => bail!("only an int8 convolution can read the picture"),
            Op::Conv(Conv { weights: Weights::Depthwise(_), .. }) => self.depthwise(at, None)?,
            Op::Conv(_) | Op::Upsample => self.ended(at, None, layer.relu6)?,
            Op::MaxPool => {
                let input = self.floats(layer.inputs[0])?;
                let pool = resample::max_pool(self.isa, self.layers[layer.inputs[0]].shape);
                self.wire(layer.name.clone(), pool, &[input])?
            }
            Op::Add => {
                let [term, residual] = self.terms(layer).context("cannot fuse an addition")?;
                self.ended(term, Some(residual), layer.relu6)?
            }
        };
        Ok(*self.wired[at].insert(value))
    }

    /// The term that can do the addition itself, and the other one.
    fn terms(&self, add: &Layer) -> Option<[usize; 2]> {
        let (&Op::Add, &[a, b]) = (&add.op, &add.inputs[..]) else { return None };
        [[a, b], [b, a]].into_iter().find(|&[term, _]| {
            let layer = &self.layers[term];
            let is_dense =
                self.conv(term).is_some_and(|conv| !matches!(conv.weights, Weights::Depthwise(_)));
            self.readers[term] == 1 && !layer.relu6 && (is_dense || layer.op == Op::Upsample)
        })
    }

    /// A dense convolution or a doubling, with what follows it.
    fn ended(&mut self, at: usize, residual: Option<usize>, relu6: bool) -> Result<Value> {
        let (layer, isa) = (&self.layers[at], self.isa);
        let (source, ending) = (layer.inputs[0], Ending { residual: residual.is_some(), relu6 });
        let shapes = [self.layers[source].shape, layer.shape];
        let (operator, input) = match self.conv(at) {
            Some(Conv { weights: Weights::Int8(int8), bias, window }) => (
                dense::int8(isa, layer.shape, int8, bias, ending)?,
                self.levels(layer, int8, *window)?,
            ),
            Some(Conv { weights: Weights::Float(weights), bias, window }) => {
                (dense::float(isa, shapes, *window, [weights, bias], ending)?, self.floats(source)?)
            }
            _ => (resample::upsample(isa, shapes[0], ending), self.floats(source)?),
        };
        let mut inputs = vec![input];
        inputs.extend(residual.map(|residual| self.floats(residual)).transpose()?);
        self.wire(layer.name.clone(), operator, &inputs)
    }

    /// What the int8 convolution `reader` reads.
    fn levels(&mut self, reader: &Layer, int8: &Int8, window: Window) -> Result<Value> {
        let (at, name) = (reader.inputs[0], format!("{} input", reader.name));
        let shape = self.layers[at].shape;
        let Some(map) = &int8.input else {
            return self.wire(name, quantise::patches(self.isa, shape, window)?, &[PICTURE]);
        };
        ensure!(window == Window::POINT, "the int8 filter {} is larger than a pixel", reader.name);
        if let Some(Conv { weights: Weights::Depthwise(_), .. }) = self.sole_conv(at)
            && map.clamps_as_relu6()
        {
            return self.depthwise(at, Some(map));
        }
        let floats = self.floats(at)?;
        self.wire(name, quantise::floats(self.isa, shape, map), &[floats])
    }

    fn depthwise(&mut self, at: usize, levels: Option<&LevelMap>) -> Result<Value> {
        let layer = &self.layers[at];
        let (Some(Conv { window, weights: Weights::Depthwise(weights), bias }), true) =
            (self.conv(at), layer.relu6)
        else {
            bail!("{} is not a depthwise filter with ReLU6", layer.name);
        };
        let source = &self.layers[layer.inputs[0]];
        let (name, input, expansion) = match self.sole_conv(layer.inputs[0]) {
            Some(Conv { weights: Weights::Int8(int8), bias, window })
                if source.relu6 && Block::can_expand(source.shape) =>
            {
                let name = format!("{} {}", source.name, layer.name);
                (name, self.levels(source, int8, *window)?, Some((int8, &bias[..])))
            }
            _ => (layer.name.clone(), self.floats(layer.inputs[0])?, None),
        };
        let shapes = [source.shape, layer.shape];
        let block = Block { expansion, shapes, window: *window, weights, bias, levels };
        self.wire(name, block.pack(self.isa)?, &[input])
    }

    /// Takes in as many layers before `last` as the decoder's steps cover.
    fn decoder(&mut self, last: &Layer, filter: [&[f32]; 2]) -> Result<Value> {
        let (mut first, mut steps, mut sources) = (last.inputs[0], Vec::new(), Vec::new());
        while let Some((step, before, skip)) = self.decoder_step(first) {
            steps.insert(0, step);
            sources.extend(skip);
            first = before;
        }
        sources.insert(0, first);
        let operator = decoder::chain(self.isa, self.layers[first].shape, &steps, filter)?;
        let inputs = sources.into_iter().map(|at| self.floats(at)).collect::<Result<Vec<_>>>()?;
        self.wire(format!("decoder to {}", last.name), operator, &inputs)
    }

    /// The step that computes layer `at`, the layer that it reads, and its skip connection.
    fn decoder_step(&self, at: usize) -> Option<(Step<'a>, usize, Option<usize>)> {
        let layer = &self.layers[at];
        if layer.op == Op::Upsample && !layer.relu6 {
            return Some((Step::Upsample { skip: false }, layer.inputs[0], None));
        }
        let [term, other] = self.terms(layer)?;
        let source = self.layers[term].inputs[0];
        if self.layers[term].op == Op::Upsample {
            return (!layer.relu6).then_some((Step::Upsample { skip: true }, source, Some(other)));
        }
        let (mix, filter) = (self.conv(term)?, self.conv(source)?);
        let (Weights::Float(pointwise), Weights::Depthwise(depthwise)) =
            (&mix.weights, &filter.weights)
        else {
            return None;
        };
        let step = Step::Residual {
            depthwise: [depthwise, &filter.bias],
            pointwise: [pointwise, &mix.bias],
        };
        let fits = [mix.window, filter.window] == [Window::POINT, decoder::WINDOW]
            && self.layers[source].inputs == [other]
            && self.layers[source].relu6
            && layer.relu6;
        fits.then_some((step, other, None))
    }
}
