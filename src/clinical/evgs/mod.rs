//! The Edinburgh Visual Gait Score's table, and how several walks fill in one form.
//!
//! Bands in degrees are those published with the CGV dataset. Where the form has only words
//! (items 1, 2, 6, 8 and 17), the numbers are this project's reading of them.

mod join;

use std::ops::RangeInclusive;

pub use self::join::join;
use crate::assessment::evgs::Item;

/// Lengths are scaled to a walker this tall, so that one band fits every age and needs no scale.
pub const REFERENCE_HEIGHT_M: f64 = 1.7;
/// The value of item 2 for a heel that never comes down.
pub const HEEL_NEVER_DOWN_PCT: f64 = -500.0;
/// How many times the near leg's error the far leg has.
const FAR_LEG_ERROR: f64 = 1.5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Plane {
    /// Seen from the side.
    Sagittal,
    /// Seen from the front or from behind.
    Coronal,
}

/// What landmarks can show of an item.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Evidence {
    Direct,
    /// Something that goes with it.
    Proxy,
    Nothing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Unit {
    #[strum(to_string = "°")]
    Degrees,
    /// At [`REFERENCE_HEIGHT_M`].
    #[strum(to_string = " mm")]
    Millimetres,
    #[strum(to_string = "%")]
    Percent,
}

#[derive(Clone, Debug, PartialEq)]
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
pub const OPEN: i16 = 400;

macro_rules! table {
    ($($item:ident $label:literal $plane:ident $evidence:ident $unit:ident, $typical:expr, $moderate:expr, $error:literal, $quantity:literal;)*) => {
        impl Item {
            pub fn rule(self) -> &'static Rule {
                match self {
                    $(Self::$item => &const { Rule {
                        label: $label,
                        quantity: $quantity,
                        plane: Plane::$plane,
                        evidence: Evidence::$evidence,
                        unit: Unit::$unit,
                        typical: $typical,
                        moderate: $moderate,
                        error: $error,
                    } },)*
                }
            }
        }
    };
}

table! {
    InitialContact "Initial contact" Sagittal Direct Degrees, 6..=OPEN, -5..=OPEN, 5.0,
        "the sole's angle to the floor on landing; toes up is positive";
    HeelLift "Heel lift" Sagittal Direct Percent, 0..=100, -OPEN..=OPEN, 25.0,
        "when the heel rises: 0 as the other foot passes, 100 as it lands";
    AnkleDorsiflexionStance "Ankle dorsiflexion in stance" Sagittal Direct Degrees, 5..=25, -10..=40, 4.0,
        "the most dorsiflexion in stance";
    HindfootValgus "Hindfoot varus or valgus" Coronal Nothing Degrees, 0..=5, -10..=15, 5.0,
        "the heel's valgus in stance";
    FootRotation "Foot rotation" Coronal Proxy Degrees, 0..=20, -25..=40, 10.0,
        "how far the standing foot points out from the path";
    FootClearance "Clearance in swing" Sagittal Proxy Millimetres, 6..=70, 1..=OPEN, 10.0,
        "the toe's least height in mid-swing";
    AnkleDorsiflexionSwing "Ankle dorsiflexion in swing" Sagittal Direct Degrees, -5..=15, -20..=30, 5.0,
        "the most dorsiflexion in swing";
    KneeProgression "Knee progression" Coronal Nothing Degrees, -10..=10, -30..=30, 10.0,
        "how far the kneecap points out from the path in mid-stance";
    KneeExtensionStance "Knee extension in stance" Sagittal Direct Degrees, 0..=15, -10..=25, 3.0,
        "the least flexion in stance";
    KneeTerminalSwing "Knee in terminal swing" Sagittal Direct Degrees, 5..=15, -10..=30, 4.0,
        "the flexion just before landing";
    KneeFlexionSwing "Knee flexion in swing" Sagittal Direct Degrees, 50..=70, 35..=85, 4.0,
        "the most flexion in swing";
    HipExtensionStance "Hip extension in stance" Sagittal Proxy Degrees, -20..=0, -35..=15, 7.0,
        "the least flexion in stance, with a usual pelvic tilt";
    HipFlexionSwing "Hip flexion in swing" Sagittal Proxy Degrees, 25..=45, 10..=60, 7.0,
        "the most flexion in swing, with a usual pelvic tilt";
    PelvicObliquity "Pelvic obliquity" Coronal Nothing Degrees, 0..=5, -10..=15, 3.0,
        "the slope of the hips in mid-stance; the standing side up is positive";
    PelvicRotation "Pelvic rotation" Coronal Nothing Degrees, -5..=10, -15..=20, 5.0,
        "how far the standing side is turned forward in mid-stance";
    TrunkSagittal "Trunk lean" Sagittal Direct Degrees, -5..=5, -OPEN..=15, 3.0,
        "the most lean in stance; forward is positive";
    TrunkLateralShift "Trunk shift" Coronal Proxy Millimetres, 8..=45, -OPEN..=80, 5.0,
        "the shoulders' furthest shift from their path, toward the standing leg";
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

    pub fn describe_typical(&self) -> String {
        let from = self.describe((*self.typical.start()).into());
        match *self.typical.end() {
            OPEN => format!("{from} or more"),
            to => format!("{from} to {}", self.describe(to.into())),
        }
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
