//! Collects a walk's measures, each either a number or the reason that there is none.

use std::collections::BTreeMap;

use strum::IntoEnumIterator;

use crate::assessment::{Measure, Reason, View, rounded};
use crate::pose::Side;
use crate::statistics::{mean, median};

#[derive(Default)]
pub struct Sheet {
    pub measures: BTreeMap<Measure, f64>,
    pub withheld: BTreeMap<Measure, Reason>,
}

impl Sheet {
    pub fn put(&mut self, measure: Measure, value: Result<f64, Reason>) {
        match value.and_then(
            |value| if value.is_finite() { Ok(value) } else { Err(Reason::TooFewStrides) },
        ) {
            Ok(value) => _ = self.measures.insert(measure, rounded(value, measure.decimals())),
            Err(reason) => _ = self.withheld.insert(measure, reason),
        }
    }

    pub fn withhold_the_rest(&mut self, reason: Reason) {
        for measure in Measure::iter().filter(|measure| !self.measures.contains_key(measure)) {
            self.withheld.entry(measure).or_insert(reason);
        }
    }
}

/// The mean for each leg of values that belong to a leg.
#[derive(Clone, Copy)]
pub struct ByLeg([f64; 2]);

impl ByLeg {
    pub fn of(values: impl IntoIterator<Item = (Side, f64)>) -> Result<Self, Reason> {
        let values: Vec<_> = values.into_iter().collect();
        let of_leg =
            |side: Side| mean(values.iter().filter(|value| value.0 == side).map(|value| value.1));
        of_leg(Side::Left)
            .zip(of_leg(Side::Right))
            .map(|both| Self(both.into()))
            .ok_or(Reason::TooFewStrides)
    }

    /// Each leg counts for half, so that an odd number of steps does not favour one.
    pub fn mean(self) -> f64 {
        (self.0[0] + self.0[1]) / 2.0
    }
}

/// Along the walk, each leg's steps and swings err in a way of their own, by as much as a limp.
pub fn tells_legs_apart(view: View) -> Result<(), Reason> {
    matches!(view, View::Side | View::Oblique).then_some(()).ok_or(Reason::NeedsSideView)
}

/// The symmetry index of values in order of time; positive when the left is larger. Each value is
/// set against its neighbours of the other leg, so that speeding up is not taken for a limp.
pub fn symmetry_pct(values: &[(Side, f64)]) -> Result<f64, Reason> {
    let index_pct = |(side, own): (Side, f64), other: f64| {
        200.0 * (own - other) / (own + other) * if side == Side::Left { 1.0 } else { -1.0 }
    };
    let threes =
        values.windows(3).filter(|three| three[0].0 != three[1].0 && three[1].0 != three[2].0);
    median(threes.map(|three| index_pct(three[1], (three[0].1 + three[2].1) / 2.0)))
        .ok_or(Reason::TooFewStrides)
}
