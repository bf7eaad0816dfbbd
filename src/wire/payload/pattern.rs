//! A walk's pattern in whole numbers. Its attention is left behind.

use serde::{Deserialize, Serialize};

use super::{from_whole, to_whole};
use crate::assessment::{Doubt, Label, Pattern, Severity, Side, Verdict};

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub(super) enum PackedVerdict {
    /// Label, percent, severity and side.
    Named(u8, u8, Option<u8>, Option<u8>),
    Withheld(u8),
}

impl PackedVerdict {
    pub(super) fn pack(verdict: &Verdict) -> Self {
        match verdict {
            Verdict::Named(it) => Self::Named(
                it.label as u8,
                to_whole(it.probability, 2) as u8,
                it.severity.map(|severity| severity as u8),
                it.side.map(|side| side as u8),
            ),
            Verdict::Withheld(doubt) => Self::Withheld(*doubt as u8),
        }
    }

    /// `None` for a label or a doubt that only a later release knows.
    pub(super) fn unpack(self) -> Option<Verdict> {
        Some(match self {
            Self::Named(label, percent, severity, side) => Verdict::Named(Pattern {
                label: Label::from_repr(label)?,
                probability: from_whole(i32::from(percent.min(100)), 2),
                severity: severity.and_then(Severity::from_repr),
                side: side.and_then(|side| Side::BOTH.get(usize::from(side)).copied()),
                attention: Vec::new(),
            }),
            Self::Withheld(doubt) => Verdict::Withheld(Doubt::from_repr(doubt)?),
        })
    }
}
