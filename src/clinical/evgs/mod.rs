//! The Edinburgh Visual Gait Score's table, and how several walks fill in one form.
//!
//! In `table.json`, bands in degrees are those published with the CGV dataset. Where the form has only words
//! (items 1, 2, 6, 8 and 17), the numbers are this project's reading of them.

mod join;

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::LazyLock;

use serde::Deserialize;

pub use self::join::join;
use crate::assessment::evgs::Item;

/// Lengths are scaled to a walker this tall, so that one band fits every age and needs no scale.
pub const REFERENCE_HEIGHT_M: f64 = 1.7;
/// The value of item 2 for a heel that never comes down.
pub const HEEL_NEVER_DOWN_PCT: f64 = -500.0;
/// How many times the near leg's error the far leg has.
const FAR_LEG_ERROR: f64 = 1.5;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Plane {
    /// Seen from the side.
    Sagittal,
    /// Seen from the front or from behind.
    Coronal,
}

/// What landmarks can show of an item.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Evidence {
    Direct,
    /// Something that goes with it.
    Proxy,
    Nothing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
pub enum Unit {
    #[strum(to_string = "°")]
    Degrees,
    /// At [`REFERENCE_HEIGHT_M`].
    #[strum(to_string = " mm")]
    Millimetres,
    #[strum(to_string = "%")]
    Percent,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Rule {
    pub label: &'static str,
    /// What the value is.
    pub quantity: &'static str,
    pub plane: Plane,
    pub evidence: Evidence,
    pub unit: Unit,
    /// Whole values that score 0, and those that score no more than 1.
    pub typical: RangeInclusive<i16>,
    pub moderate: RangeInclusive<i16>,
    /// The usual error of a measured value.
    pub error: f64,
}

/// A band's end where the form sets none.
const OPEN: i16 = 400;

impl Item {
    pub fn rule(self) -> &'static Rule {
        static TABLE: LazyLock<BTreeMap<Item, Rule>> = LazyLock::new(|| {
            serde_json::from_str(include_str!("table.json")).expect("the table is sound")
        });
        &TABLE[&self]
    }
}

impl Rule {
    /// The form is filled in from whole numbers.
    pub fn score(&self, value: f64) -> u8 {
        let whole = value.round() as i16;
        [&self.typical, &self.moderate].iter().map(|band| u8::from(!band.contains(&whole))).sum()
    }

    /// Rounded as it is scored.
    pub fn describe(&self, value: f64) -> String {
        match value {
            HEEL_NEVER_DOWN_PCT => "never down".into(),
            _ => format!("{}{}", value.round() as i16, self.unit).replace('-', "−"),
        }
    }

    pub fn describe_bands(&self) -> String {
        let describe = |band: &RangeInclusive<i16>| {
            let [from, to] = [*band.start(), *band.end()].map(|it| self.describe(it.into()));
            match (*band.start() == -OPEN, *band.end() == OPEN) {
                (true, true) => "never down".into(),
                (true, false) => format!("over {to}"),
                (false, true) => format!("under {from}"),
                (false, false) => format!("outside {from} to {to}"),
            }
        };
        format!("1 if {}; 2 if {}.", describe(&self.typical), describe(&self.moderate))
    }

    /// How far the value is from the nearest that scores otherwise.
    pub fn margin(&self, value: f64) -> f64 {
        let edges = [&self.typical, &self.moderate]
            .into_iter()
            .flat_map(|band| [f64::from(*band.start()) - 0.5, f64::from(*band.end()) + 0.5]);
        edges.map(|edge| (value - edge).abs()).fold(f64::MAX, f64::min)
    }

    pub fn is_near_edge(&self, value: f64, far_leg: bool) -> bool {
        self.margin(value) < self.error * if far_leg { FAR_LEG_ERROR } else { 1.0 }
    }
}

#[cfg(test)]
mod tests {
    use strum::IntoEnumIterator;

    use super::*;

    #[test]
    fn values_are_rounded_before_they_meet_the_bands() {
        let scores = [34.4, 34.5, 49.4, 49.5, 70.4, 70.5, 85.4, 85.5]
            .map(|deg| Item::KneeFlexionSwing.rule().score(deg));
        assert_eq!(scores, [2, 1, 1, 0, 0, 1, 1, 2]);
        let lean = [-30.0, -5.4, 5.6, 15.6].map(|deg| Item::TrunkSagittal.rule().score(deg));
        assert_eq!(lean, [1, 0, 1, 2]);
        assert_eq!(Item::HeelLift.rule().score(HEEL_NEVER_DOWN_PCT), 2);
    }

    #[test]
    fn no_value_within_the_margin_scores_otherwise() {
        for rule in Item::iter().map(Item::rule) {
            for value in (-1000..1000).map(|tenths| f64::from(tenths) / 10.0 + 0.03) {
                let around = |reach: f64| [value - reach, value + reach].map(|it| rule.score(it));
                let (margin, same) = (rule.margin(value), [rule.score(value); 2]);
                assert_eq!(around(margin - 0.01), same, "{} at {value}", rule.label);
                assert_ne!(around(margin + 0.01), same, "{} at {value}", rule.label);
            }
        }
    }
}
