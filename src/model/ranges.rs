//! What each input channel of each int8 layer has been seen to hold.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::engine::{Runner, StockTract};
use super::graph::Graph;
use super::{onnx, quantise};

/// One value for each of the layer's input channels.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LayerRanges {
    pub layer: String,
    pub low: Vec<f32>,
    pub high: Vec<f32>,
    pub mean: Vec<f32>,
}

/// The table has one line of JSON for each layer.
pub fn parse(table: &str) -> Result<Vec<LayerRanges>> {
    Ok(table.lines().map(serde_json::from_str).collect::<Result<_, _>>()?)
}

/// Runs a float network and watches the inputs of the layers that are to be quantised.
pub struct Calibration {
    runner: StockTract,
    /// Until the end, `mean` holds the sum of each picture's mean.
    seen: Vec<LayerRanges>,
    pictures: usize,
}

impl Calibration {
    pub(super) fn new(mut graph: Graph) -> Result<Self> {
        let layers = || graph.layers.iter().filter(|layer| quantise::suits(&graph, layer));
        let seen = layers().map(|layer| {
            let zeros = vec![0.0; graph.input_of(layer).shape.channels];
            let (low, high) = (zeros.clone(), zeros.clone());
            LayerRanges { layer: layer.name.clone(), low, high, mean: zeros }
        });
        let seen = seen.collect();
        graph.outputs = layers().map(|layer| layer.inputs[0]).collect();
        Ok(Self { runner: StockTract::load(&onnx::write(&graph))?, seen, pictures: 0 })
    }

    pub fn observe(&mut self, picture: &[u8]) -> Result<()> {
        self.pictures += 1;
        self.runner.start(picture)?;
        let outputs = self.runner.outputs(&Vec::from_iter(0..self.seen.len()))?;
        for (seen, values) in self.seen.iter_mut().zip(outputs) {
            let mut sums = vec![0.0; seen.mean.len()];
            for pixel in values.chunks(sums.len()) {
                for (channel, &value) in pixel.iter().enumerate() {
                    seen.low[channel] = seen.low[channel].min(value);
                    seen.high[channel] = seen.high[channel].max(value);
                    sums[channel] += value;
                }
            }
            let pixels = (values.len() / sums.len()) as f32;
            seen.mean.iter_mut().zip(sums).for_each(|(mean, sum)| *mean += sum / pixels);
        }
        Ok(())
    }

    /// Rounded, so that the table stays small and the same on every machine.
    pub fn into_table(self) -> Result<String> {
        let round = |values: &mut [f32], steps: f32| {
            values.iter_mut().for_each(|value| *value = (*value * steps).round() / steps);
        };
        let lines = self.seen.into_iter().map(|mut seen| {
            seen.mean.iter_mut().for_each(|sum| *sum /= self.pictures as f32);
            round(&mut seen.low, 100.0);
            round(&mut seen.high, 100.0);
            round(&mut seen.mean, 1000.0);
            Ok(serde_json::to_string(&seen)? + "\n")
        });
        lines.collect()
    }
}
