//! Smoothing for values at uneven times.

use nalgebra::{Matrix3, Vector3};

/// The weight that a robust fit gives an error, measured in tolerances: one at zero, half at one.
pub fn tolerant_weight(error: f64) -> f64 {
    1.0 / (1.0 + error * error)
}

#[derive(Clone, Copy, Debug)]
pub struct Reading {
    pub time_s: f64,
    pub value: f64,
    pub weight: f64,
}

/// How much shape smoothing may follow within its width. All are centred, so none delays an event.
#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    Level,
    Slope,
    /// Keeps the height of peaks.
    Curve,
}

/// Readings in order of time.
#[derive(Clone, Debug, Default)]
pub struct Series(pub Vec<Reading>);

impl FromIterator<(f64, f64, f64)> for Series {
    /// From time, value and weight.
    fn from_iter<I: IntoIterator<Item = (f64, f64, f64)>>(readings: I) -> Self {
        let readings =
            readings.into_iter().map(|(time_s, value, weight)| Reading { time_s, value, weight });
        Self(readings.filter(|reading| reading.value.is_finite()).collect())
    }
}

impl Series {
    pub fn between(&self, from_s: f64, to_s: f64) -> &[Reading] {
        let later = &self.0[self.0.partition_point(|reading| reading.time_s < from_s)..];
        &later[..later.partition_point(|reading| reading.time_s <= to_s)]
    }

    /// A polynomial fitted under a bell of deviation `width_s`; `None` with nothing near.
    pub fn smooth_at(&self, time_s: f64, width_s: f64, shape: Shape) -> Option<f64> {
        let (mut normal, mut moments) = (Matrix3::zeros(), Vector3::zeros());
        for reading in self.between(time_s - 3.5 * width_s, time_s + 3.5 * width_s) {
            let offset = (reading.time_s - time_s) / width_s;
            let terms = match shape {
                Shape::Level => Vector3::x(),
                Shape::Slope => Vector3::new(1.0, offset, 0.0),
                Shape::Curve => Vector3::new(1.0, offset, offset * offset),
            };
            let weight = reading.weight * (-0.5 * offset * offset).exp();
            normal += weight * terms * terms.transpose();
            moments += weight * reading.value * terms;
        }
        // With few readings, the fit falls back toward their mean.
        let slack = 0.003 * normal[(0, 0)];
        (normal + Matrix3::from_diagonal(&Vector3::new(0.0, slack, slack)))
            .cholesky()
            .map(|factors| factors.solve(&moments).x)
    }

    pub fn smoothed(&self, width_s: f64, shape: Shape) -> Self {
        let smooth = |reading: &Reading| {
            self.smooth_at(reading.time_s, width_s, shape).unwrap_or(reading.value)
        };
        Self(self.0.iter().map(|reading| Reading { value: smooth(reading), ..*reading }).collect())
    }

    /// The same readings, with less weight on those that stray from their neighbours.
    pub fn doubting_strays(&self, width_s: f64, shape: Shape, tolerance: f64) -> Self {
        let mut doubted = self.clone();
        for _ in 0..2 {
            let smooth = doubted.smoothed(width_s, shape);
            for ((reading, original), smooth) in doubted.0.iter_mut().zip(&self.0).zip(&smooth.0) {
                reading.weight =
                    original.weight * tolerant_weight((original.value - smooth.value) / tolerance);
            }
        }
        doubted
    }
}
