//! Post-training quantisation of dense convolutions.
//!
//! Only what enters a dense convolution is rounded, with a range for each channel that is folded
//! into the weights. Sums, residuals and depthwise filters stay in floats. The mean effect of
//! rounding the weights is taken out of the bias.

use anyhow::{Context, Result, ensure};

use super::graph::{Conv, GROUP_LIMIT, Graph, Int8, Layer, LevelMap, OCTET, Op, Weights};
use super::ranges::LayerRanges;

/// A channel that barely stirred in calibration may yet do so: it gets at least this range.
const LEAST_RANGE: f32 = 0.25;

/// Keeps a bias, counted in steps of its output's scale, far inside 32 bits.
const MOST_BIAS_STEPS: f32 = (1 << 24) as f32;

/// Layers on 2 x 2 pixels or on eight channels stay in floats. They are 3% of the dense work, and
/// rounding them would cause most of the error, in the landmarks and the mask respectively.
pub fn suits(graph: &Graph, layer: &Layer) -> bool {
    matches!(layer.op, Op::Conv(Conv { weights: Weights::Float(_), .. }))
        && layer.shape.pixels() > 4
        && graph.input_of(layer).shape.channels != OCTET
}

/// Quantises the layers that `table` names.
pub fn quantise(graph: &mut Graph, table: &[LayerRanges]) -> Result<()> {
    for ranges in table {
        let layer = graph.layers.iter().position(|layer| layer.name == ranges.layer);
        let layer = layer.with_context(|| format!("no layer is called {}", ranges.layer))?;
        let input = graph.input_of(&graph.layers[layer]);
        let columns = [&ranges.low, &ranges.high, &ranges.mean].map(Vec::len);
        ensure!(columns == [input.shape.channels; 3], "the ranges of {} do not fit", ranges.layer);
        let map = (input.op != Op::Picture).then(|| level_map(ranges));
        if let Op::Conv(Conv { weights, bias, .. }) = &mut graph.layers[layer].op
            && let Weights::Float(floats) = weights
        {
            *weights = Weights::Int8(round_weights(floats, bias, map, &ranges.mean));
        }
    }
    Ok(())
}

/// Zero keeps a level of its own, since most values after a ReLU are zero.
fn level_map(ranges: &LayerRanges) -> LevelMap {
    let channel = |(&low, &high): (&f32, &f32)| {
        let gain = 255.0 / (high - low).max(LEAST_RANGE);
        (gain, (-low * gain).round() - 128.0)
    };
    let (gain, offset) = ranges.low.iter().zip(&ranges.high).map(channel).unzip();
    LevelMap { gain, offset }
}

fn round_weights(floats: &[f32], bias: &mut [f32], input: Option<LevelMap>, mean: &[f32]) -> Int8 {
    let inputs = floats.len() / bias.len();
    let channel = |at: usize| {
        let at = at % mean.len();
        let (gain, offset) =
            input.as_ref().map_or((1.0, 0.0), |map| (map.gain[at], map.offset[at]));
        (1.0 / gain, (mean[at], mean[at] * gain + offset))
    };
    let (steps, (means, mean_levels)): (Vec<f32>, (Vec<f32>, Vec<f32>)) =
        (0..inputs).map(channel).unzip();
    let mut int8 = Int8 { input, weights: vec![0; floats.len()], scales: Vec::new() };
    let mut folded = vec![0.0; inputs];
    for ((row, rounded), bias) in
        floats.chunks(inputs).zip(int8.weights.chunks_mut(inputs)).zip(bias)
    {
        folded.iter_mut().zip(row).zip(&steps).for_each(|((to, weight), step)| *to = weight * step);
        let least = (bias.abs() / MOST_BIAS_STEPS).max(f32::EPSILON.powi(2));
        let mut scale = (Int8::heaviest_group(&folded) / GROUP_LIMIT).max(least);
        loop {
            Int8::round(&folded, scale, rounded);
            // Rounding up may take a group just past the limit.
            if Int8::keeps_to_limit(rounded) {
                break;
            }
            scale *= 1.0 + 1.0 / GROUP_LIMIT;
        }
        *bias += (dot(row, &means) - f64::from(scale) * dot(rounded, &mean_levels)) as f32;
        int8.scales.push(scale);
    }
    int8
}

fn dot<T: Copy + Into<f64>>(weights: &[T], values: &[f32]) -> f64 {
    weights.iter().zip(values).map(|(&weight, &value)| weight.into() * f64::from(value)).sum()
}
