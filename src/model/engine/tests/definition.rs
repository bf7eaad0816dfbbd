//! What each layer means, one value at a time. It shares no code with the kernels.

use crate::model::graph::{Conv, Graph, Op, RELU_CAP, Shape, Weights};

struct Tensor {
    shape: Shape,
    values: Vec<f32>,
}

impl Tensor {
    fn at(&self, y: usize, x: usize, channel: usize) -> f32 {
        self.values[(y * self.shape.width + x) * self.shape.channels + channel]
    }
}

/// The outputs, one after the other.
pub fn evaluate(graph: &Graph, picture: &[u8]) -> Vec<f32> {
    let mut tensors: Vec<Tensor> = Vec::new();
    for layer in &graph.layers {
        let (shape, input) = (layer.shape, |slot: usize| &tensors[layer.inputs[slot]]);
        let value = |at: usize| {
            let (pixel, channel) = (at / shape.channels, at % shape.channels);
            let (y, x) = (pixel / shape.width, pixel % shape.width);
            let value = match &layer.op {
                Op::Picture => f32::from(picture[at]),
                Op::Conv(conv) => convolve(conv, input(0), y, x, channel),
                Op::Add => input(0).values[at] + input(1).values[at],
                Op::Upsample => interpolate(input(0), y, x, channel),
                Op::MaxPool => (0..4)
                    .map(|corner| input(0).at(2 * y + corner / 2, 2 * x + corner % 2, channel))
                    .fold(f32::MIN, f32::max),
            };
            if layer.relu6 { value.clamp(0.0, RELU_CAP) } else { value }
        };
        tensors.push(Tensor { shape, values: (0..shape.values()).map(value).collect() });
    }
    graph.outputs.iter().flat_map(|&layer| tensors[layer].values.clone()).collect()
}

fn convolve(conv: &Conv, input: &Tensor, y: usize, x: usize, output: usize) -> f32 {
    let (window, Shape { height, width, channels }) = (conv.window, input.shape);
    let mut sum = conv.bias[output];
    for tap in 0..window.taps() {
        let y = (y * window.stride + tap / window.side).wrapping_sub(window.pad);
        let x = (x * window.stride + tap % window.side).wrapping_sub(window.pad);
        if y >= height || x >= width {
            continue;
        }
        let first = (output * window.taps() + tap) * channels;
        let values = (0..channels).map(|channel| (channel, input.at(y, x, channel)));
        sum += match &conv.weights {
            Weights::Depthwise(weights) => {
                weights[tap * channels + output] * input.at(y, x, output)
            }
            Weights::Float(weights) => values.map(|(at, value)| weights[first + at] * value).sum(),
            Weights::Int8(int8) => {
                let level = |at: usize, value: f32| {
                    int8.input.as_ref().map_or(value, |map| {
                        (value * map.gain[at] + map.offset[at]).round().clamp(-128.0, 127.0)
                    })
                };
                let product = |(at, value)| level(at, value) * f32::from(int8.weights[first + at]);
                int8.scales[output] * values.map(product).sum::<f32>()
            }
        };
    }
    sum
}

fn interpolate(input: &Tensor, y: usize, x: usize, channel: usize) -> f32 {
    let around = |at: usize, size: usize| {
        let place = ((at as f32 + 0.5) / 2.0 - 0.5).clamp(0.0, (size - 1) as f32);
        [(place.floor() as usize, 1.0 - place.fract()), (place.ceil() as usize, place.fract())]
    };
    let row = |y: usize| -> f32 {
        around(x, input.shape.width).iter().map(|&(x, share)| share * input.at(y, x, channel)).sum()
    };
    around(y, input.shape.height).iter().map(|&(y, share)| share * row(y)).sum()
}
