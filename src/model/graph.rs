//! A convolutional network as a list of layers, free of any file format.

/// The size of a channels-last tensor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    pub height: usize,
    pub width: usize,
    pub channels: usize,
}

impl Shape {
    pub fn pixels(self) -> usize {
        self.height * self.width
    }

    pub fn values(self) -> usize {
        self.pixels() * self.channels
    }
}

/// How a square filter moves over its input. Beyond the edges lie zeros.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Window {
    pub side: usize,
    pub stride: usize,
    /// Rows above and columns to the left of the input. The output's size settles the other edges.
    pub pad: usize,
}

impl Window {
    pub fn taps(self) -> usize {
        self.side * self.side
    }

    /// Rows below, or columns to the right of, the input.
    pub fn pad_after(self, input: usize, output: usize) -> usize {
        ((output - 1) * self.stride + self.side).saturating_sub(input + self.pad)
    }
}

#[derive(Clone, Debug)]
pub struct Conv {
    pub window: Window,
    /// Each output channel reads only the input channel of the same number.
    pub depthwise: bool,
    /// By output channel, input channel, row and column, as in ONNX.
    pub weights: Vec<f32>,
    pub bias: Vec<f32>,
}

#[derive(Clone, Debug)]
pub enum Op {
    /// Bytes of red, green and blue.
    Picture,
    Conv(Conv),
    Add,
    /// To twice the width and height, bilinear between pixel centres.
    Upsample,
    /// The largest of each 2 x 2 pixels.
    MaxPool,
}

#[derive(Clone, Debug)]
pub struct Layer {
    pub name: String,
    pub op: Op,
    /// Indices of earlier layers.
    pub inputs: Vec<usize>,
    pub shape: Shape,
    /// Whether the result is clamped to between 0 and 6.
    pub relu6: bool,
}

/// Layer 0 is the picture.
#[derive(Clone, Debug)]
pub struct Graph {
    pub layers: Vec<Layer>,
    pub outputs: Vec<usize>,
}
