//! A convolutional network as a list of layers, free of any file format.

pub const RELU_CAP: f32 = 6.0;

/// Int8 kernels take inputs eight at a time.
pub const OCTET: usize = 8;

/// The inputs of an octet whose products AVX2 and plain NEON add up in 16 bits.
const GROUPS: [[usize; 4]; 2] = [[0, 1, 4, 5], [2, 3, 6, 7]];

/// In a group, neither the positive nor the negative weights add up to more than this, so that
/// no input can overflow those 16 bits.
pub const GROUP_LIMIT: f32 = 127.0;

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

    pub fn doubled(self) -> Self {
        Self { height: 2 * self.height, width: 2 * self.width, ..self }
    }

    pub fn halved(self) -> Self {
        Self { height: self.height / 2, width: self.width / 2, ..self }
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
    pub const POINT: Self = Self { side: 1, stride: 1, pad: 0 };

    pub fn taps(self) -> usize {
        self.side * self.side
    }

    /// Rows below, or columns to the right of, the input.
    pub fn pad_after(self, input: usize, output: usize) -> usize {
        ((output - 1) * self.stride + self.side).saturating_sub(input + self.pad)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Conv {
    pub window: Window,
    pub weights: Weights,
    pub bias: Vec<f32>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Weights {
    /// By row, column and channel. Each channel reads only itself.
    Depthwise(Vec<f32>),
    /// By output channel, row, column and input channel.
    Float(Vec<f32>),
    Int8(Int8),
}

/// An output is its scale times the sum of weights times input levels, plus its bias.
#[derive(Clone, Debug, PartialEq)]
pub struct Int8 {
    /// `None` for the picture, whose bytes are the levels.
    pub input: Option<LevelMap>,
    /// Ordered as [`Weights::Float`].
    pub weights: Vec<i8>,
    pub scales: Vec<f32>,
}

impl Int8 {
    /// The largest sum of the positive, or of the negative, weights of a group in one output's row.
    pub fn heaviest_group<T: Copy + Into<f32>>(row: &[T]) -> f32 {
        let (whole, rest) = row.as_chunks::<OCTET>();
        let last = std::array::from_fn(|at| rest.get(at).map_or(0.0, |&weight| weight.into()));
        // Plain comparisons, unlike `max`, become single vector instructions.
        let larger = |a: f32, b: f32| if a > b { a } else { b };
        let mut most = [0.0; 4];
        let mut weigh = |octet: [f32; OCTET]| {
            for (at, most) in most.iter_mut().enumerate() {
                let (group, sign) = (GROUPS[at % 2], if at < 2 { 1.0 } else { -1.0 });
                let part = |member: usize| larger(sign * octet[group[member]], 0.0);
                *most = larger(*most, (part(0) + part(2)) + (part(1) + part(3)));
            }
        };
        whole.iter().for_each(|octet| weigh(std::array::from_fn(|at| octet[at].into())));
        weigh(last);
        most.into_iter().fold(0.0, larger)
    }

    /// Counts `floats` in steps of `scale`.
    pub fn round(floats: &[f32], scale: f32, row: &mut [i8]) {
        // Adding this leaves the nearest whole number in the low bits, and needs no library call.
        const ROUNDER: f32 = (3 << 22) as f32;
        for (weight, float) in row.iter_mut().zip(floats) {
            *weight = ((float / scale).clamp(-127.0, 127.0) + ROUNDER).to_bits() as i8;
        }
    }

    pub fn keeps_to_limit(row: &[i8]) -> bool {
        Self::heaviest_group(row) <= GROUP_LIMIT
    }
}

/// For each channel, `level = value * gain + offset`, rounded to even and clamped to -128..=127.
#[derive(Clone, Debug, PartialEq)]
pub struct LevelMap {
    pub gain: Vec<f32>,
    pub offset: Vec<f32>,
}

impl LevelMap {
    /// The offset for levels that are counted from 0 to 255.
    pub fn unsigned_offset(&self, channel: usize) -> f32 {
        self.offset[channel] + 128.0
    }

    /// Whether the levels are the same with and without a ReLU6 before them.
    pub fn clamps_as_relu6(&self) -> bool {
        let clamps =
            |at: usize| self.unsigned_offset(at) == 0.0 && self.gain[at] * RELU_CAP >= 255.0;
        (0..self.gain.len()).all(clamps)
    }
}

#[derive(Clone, Debug, PartialEq)]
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

#[derive(Clone, Debug, PartialEq)]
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
#[derive(Clone, Debug, PartialEq)]
pub struct Graph {
    pub layers: Vec<Layer>,
    pub outputs: Vec<usize>,
}

impl Graph {
    pub fn input_of(&self, layer: &Layer) -> &Layer {
        &self.layers[layer.inputs[0]]
    }
}
