//! The gait pattern of a walk, or why it has none.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter, EnumString, FromRepr, IntoStaticStr};

use super::Side;

/// In JSON, the key `pattern` or the key `pattern_withheld`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub enum Verdict {
    #[serde(rename = "pattern")]
    Named(Pattern),
    #[serde(rename = "pattern_withheld")]
    Withheld(Doubt),
}

/// A sign for a clinician, not a diagnosis.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Pattern {
    pub label: Label,
    /// To two decimals.
    pub probability: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub severity: Option<Severity>,
    /// Only where one side alone is affected, and it is clear which.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub side: Option<Side>,
    /// The network's weights at even steps over the left leg's gait cycle; they add up to 1. Only
    /// on request, and never sent over the wire.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub attention: Vec<f64>,
}

/// The numbers here and below are stored and sent, so they never change.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Display,
    EnumIter,
    EnumString,
    FromRepr,
    IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[repr(u8)]
pub enum Label {
    Normal = 0,
    Diplegic = 1,
    Hemiplegic = 2,
    Neuropathic = 3,
    Parkinsonian = 4,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, FromRepr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[repr(u8)]
pub enum Severity {
    Light = 0,
    Severe = 1,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumIter, FromRepr)]
#[repr(u8)]
pub enum Doubt {
    #[strum(to_string = "the network is unsure")]
    Unsure = 0,
    #[strum(to_string = "the gait is unlike all five patterns")]
    UnlikeAll = 1,
    #[strum(to_string = "patterns cannot be judged from this view")]
    View = 2,
    #[strum(to_string = "no whole stride was seen from head to foot")]
    NoClearStride = 3,
    #[strum(to_string = "the walker is too small in the picture")]
    TooSmall = 4,
    #[strum(to_string = "the video is slowed or sped up")]
    WrongClock = 5,
    #[strum(to_string = "a joint's angle is far from normal, in no known pattern")]
    Contradicted = 6,
}

/// As in "hemiplegic, severe, right side".
impl std::fmt::Display for Pattern {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}", self.label)?;
        self.severity.iter().try_for_each(|severity| write!(f, ", {severity}"))?;
        self.side.iter().try_for_each(|side| write!(f, ", {side} side"))
    }
}
