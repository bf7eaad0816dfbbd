//! Small graphs with random weights, which drive levels and ReLUs past both of their ends.

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::model::graph::{Conv, Graph, Int8, Layer, LevelMap, OCTET, Op, Shape, Weights, Window};

pub struct RandomGraph {
    pub graph: Graph,
    random: StdRng,
}

impl RandomGraph {
    pub const NEIGHBOURS: Window = Window { side: 3, stride: 1, pad: 1 };

    /// The size is that of the first layer's output.
    pub fn new(seed: u64, height: usize, width: usize) -> Self {
        let graph = Graph { layers: Vec::new(), outputs: Vec::new() };
        let mut this = Self { graph, random: StdRng::seed_from_u64(seed) };
        this.push(Op::Picture, &[], Shape { height, width, channels: 3 }.doubled(), false);
        this
    }

    /// Half of its bytes are 0 or 255.
    pub fn picture(&mut self) -> Vec<u8> {
        let byte = |_| self.random.random_range(-128..384).clamp(0, 255) as u8;
        (0..self.graph.layers[0].shape.values()).map(byte).collect()
    }

    pub fn stem(&mut self, channels: usize, relu6: bool) -> usize {
        let weights = self.int8_weights(27, channels, None);
        self.conv(0, channels, Window { side: 3, stride: 2, pad: 1 }, weights, relu6)
    }

    pub fn int8(&mut self, from: usize, channels: usize, relu6: bool) -> usize {
        let Layer { shape, relu6: clamped, .. } = self.graph.layers[from];
        let gain = self.floats(shape.channels, 43.0, 80.0);
        let offset = self.floats(shape.channels, -128.0, if clamped { -128.0 } else { 127.0 });
        let map = LevelMap { gain, offset: offset.into_iter().map(f32::round).collect() };
        let weights = self.int8_weights(shape.channels, channels, Some(map));
        self.conv(from, channels, Window::POINT, weights, relu6)
    }

    pub fn float(&mut self, from: usize, channels: usize, window: Window, relu6: bool) -> usize {
        let inputs = window.taps() * self.shape(from).channels;
        let reach = 2.0 / (inputs as f32).sqrt();
        let weights = Weights::Float(self.floats(inputs * channels, -reach, reach));
        self.conv(from, channels, window, weights, relu6)
    }

    pub fn depthwise(&mut self, from: usize, window: Window) -> usize {
        let (channels, reach) = (self.shape(from).channels, 2.0 / window.side as f32);
        let weights = Weights::Depthwise(self.floats(window.taps() * channels, -reach, reach));
        self.conv(from, channels, window, weights, true)
    }

    pub fn add(&mut self, terms: [usize; 2], relu6: bool) -> usize {
        self.push(Op::Add, &terms, self.shape(terms[0]), relu6)
    }

    pub fn upsample(&mut self, from: usize) -> usize {
        self.push(Op::Upsample, &[from], self.shape(from).doubled(), false)
    }

    pub fn max_pool(&mut self, from: usize) -> usize {
        self.push(Op::MaxPool, &[from], self.shape(from).halved(), false)
    }

    fn shape(&self, layer: usize) -> Shape {
        self.graph.layers[layer].shape
    }

    fn floats(&mut self, count: usize, low: f32, high: f32) -> Vec<f32> {
        (0..count).map(|_| self.random.random_range(low..=high)).collect()
    }

    /// Every octet is as heavy as the loader allows.
    fn int8_weights(&mut self, inputs: usize, outputs: usize, input: Option<LevelMap>) -> Weights {
        let mut weights = Vec::new();
        for _ in 0..outputs {
            for octet in self.floats(inputs, -1.0, 1.0).chunks(OCTET) {
                let gain = 127.0 / Int8::heaviest_group(octet);
                weights.extend(octet.iter().map(|weight| (weight * gain) as i8));
            }
        }
        let scale = 1.0 / (2000.0 * (inputs as f32).sqrt());
        Weights::Int8(Int8 { input, weights, scales: self.floats(outputs, scale / 2.0, scale) })
    }

    fn conv(
        &mut self,
        from: usize,
        to: usize,
        window: Window,
        weights: Weights,
        relu6: bool,
    ) -> usize {
        let Shape { height, width, .. } = self.shape(from);
        let is_padded = window.side % 2 == 1;
        let [height, width] =
            [height, width].map(|size| if is_padded { size.div_ceil(window.stride) } else { 1 });
        let conv = Conv { window, weights, bias: self.floats(to, -1.0, 3.0) };
        self.push(Op::Conv(conv), &[from], Shape { height, width, channels: to }, relu6)
    }

    fn push(&mut self, op: Op, inputs: &[usize], shape: Shape, relu6: bool) -> usize {
        let at = self.graph.layers.len();
        let (name, inputs) = (format!("layer{at}"), inputs.to_vec());
        self.graph.layers.push(Layer { name, op, inputs, shape, relu6 });
        at
    }
}
