//! What the charts share.

use maud::{Html, html};

use crate::assessment::rounded;

/// Maps values onto one axis of a drawing.
#[derive(Clone, Copy)]
pub struct Scale {
    pub values: [f64; 2],
    pub places: [f64; 2],
}

impl Scale {
    /// Over all of `values`, which must not be empty.
    pub fn covering(values: impl IntoIterator<Item = f64>, places: [f64; 2]) -> Self {
        let widen = |[low, high]: [f64; 2], value: f64| [low.min(value), high.max(value)];
        Self { values: values.into_iter().fold([f64::MAX, f64::MIN], widen), places }
    }

    pub fn at(&self, value: f64) -> f64 {
        let ([low, high], [from, to]) = (self.values, self.places);
        rounded(from + (to - from) * (value - low) / (high - low).max(f64::EPSILON), 1)
    }

    pub fn between(&self, from: f64, to: f64) -> f64 {
        rounded((self.at(to) - self.at(from)).abs(), 1)
    }

    /// Round values inside the scale, no more than about `most` of them.
    pub fn ticks(&self, most: f64) -> impl Iterator<Item = f64> + use<> {
        let [low, high] = self.values;
        let least_step = ((high - low) / most).max(0.01);
        let decade = 10f64.powf(least_step.log10().floor());
        let mut steps = [1.0, 2.0, 5.0].into_iter().map(|factor| factor * decade);
        let step = steps.find(|&step| step >= least_step).unwrap_or(10.0 * decade);
        ((low / step).ceil() as i64..=(high / step).floor() as i64)
            .map(move |n| rounded(n as f64 * step, 2))
    }
}

/// `label` is what a screen reader says.
pub fn drawing([width, height]: [f64; 2], label: &str, content: Html) -> Html {
    html! { svg viewBox=(format!("0 0 {width} {height}")) role="img" aria-label=(label) { (content) } }
}

pub fn points(points: impl Iterator<Item = [f64; 2]>) -> String {
    points.map(|[x, y]| format!("{x},{y}")).collect::<Vec<_>>().join(" ")
}
