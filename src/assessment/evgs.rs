//! The Edinburgh Visual Gait Score of a walk, or of several. `clinical::evgs` has the bands.

use std::collections::BTreeMap;

use serde::ser::SerializeMap;
use serde::{Deserialize, Serialize, Serializer};
use strum::{Display, EnumCount, EnumIter, EnumString, FromRepr, IntoEnumIterator, IntoStaticStr};

use super::{Side, WalkId};
use crate::clinical::evgs::{Evidence, Unit};
use crate::pose::Joint;

pub const WORST_SCORE: u8 = 2;

/// Numbered as on the paper form. The numbers are stored and sent, so they never change.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    Display,
    EnumCount,
    EnumIter,
    EnumString,
    FromRepr,
    IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[repr(u8)]
pub enum Item {
    InitialContact = 1,
    HeelLift = 2,
    AnkleDorsiflexionStance = 3,
    HindfootValgus = 4,
    FootRotation = 5,
    FootClearance = 6,
    AnkleDorsiflexionSwing = 7,
    KneeProgression = 8,
    KneeExtensionStance = 9,
    KneeTerminalSwing = 10,
    KneeFlexionSwing = 11,
    HipExtensionStance = 12,
    HipFlexionSwing = 13,
    PelvicObliquity = 14,
    PelvicRotation = 15,
    TrunkSagittal = 16,
    TrunkLateralShift = 17,
}

/// One item of one leg.
#[derive(Clone, Debug, PartialEq)]
pub struct Rating {
    /// 0, 1 or 2.
    pub score: u8,
    pub source: Source,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    Measured(Box<Reading>),
    Network,
}

/// What a measured score rests on.
#[derive(Clone, Debug, PartialEq)]
pub struct Reading {
    /// In the item's unit, to one decimal.
    pub value: f64,
    /// The item's moment in that leg's gait cycle.
    pub cycle_pct: u8,
    /// That moment in the most typical stride, on the frames' clock, to milliseconds.
    pub time_s: f64,
    pub strides: u8,
    /// Seen past the other leg, and so less surely.
    pub far_leg: bool,
    /// The network's second opinion.
    pub network_score: Option<u8>,
    /// In a form joined from several walks, the one that `time_s` belongs to.
    pub walk: Option<WalkId>,
    /// The pose at `time_s`. Never sent or printed.
    pub figure: Option<Figure>,
}

/// For each side, [`Figure::JOINTS`] as the camera saw them: in heights from the hips, y down.
#[derive(Clone, Debug, PartialEq)]
pub struct Figure(pub [[[f32; 2]; Figure::JOINTS.len()]; 2]);

impl Figure {
    pub const JOINTS: [Joint; 9] = {
        use Joint::*;
        [Ear, Wrist, Elbow, Shoulder, Hip, Knee, Ankle, Heel, Toe]
    };
}

impl Rating {
    pub fn measured(item: Item, reading: Reading) -> Self {
        Self { score: item.rule().score(reading.value), source: Source::Measured(reading.into()) }
    }

    pub fn reading(&self) -> Option<&Reading> {
        match &self.source {
            Source::Measured(reading) => Some(reading),
            Source::Network => None,
        }
    }

    /// Whether it waits for a clinician's word before it counts.
    pub fn is_proposal(&self, item: Item) -> bool {
        item.rule().evidence != Evidence::Direct || self.reading().is_none_or(|it| it.far_leg)
    }

    /// Whether measurement error alone could change the score.
    pub fn is_near_edge(&self, item: Item) -> bool {
        self.reading().is_some_and(|it| item.rule().is_near_edge(it.value, it.far_leg))
    }

    /// Whether the network and the measurement differ on typical or atypical.
    pub fn is_disputed(&self) -> bool {
        let second = self.reading().and_then(|reading| reading.network_score);
        second.is_some_and(|second| (second > 0) != (self.score > 0))
    }
}

/// An item that could not be seen is absent. In JSON, the keys `evgs` and `evgs_totals`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Form([BTreeMap<Item, Rating>; 2]);

/// Comparable with another total only if both cover the same items.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Total {
    pub score: u8,
    pub items: u8,
}

impl std::fmt::Display for Total {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.items {
            0 => write!(f, "no items"),
            items => write!(f, "{} over {items} of {} items", self.score, Item::COUNT),
        }
    }
}

impl FromIterator<u8> for Total {
    fn from_iter<I: IntoIterator<Item = u8>>(scores: I) -> Self {
        let add = |sum: Self, score| Self { score: sum.score + score, items: sum.items + 1 };
        scores.into_iter().fold(Self { score: 0, items: 0 }, add)
    }
}

impl Form {
    /// Every item of the left leg, then of the right.
    pub fn places() -> impl Iterator<Item = (Side, Item)> {
        Side::BOTH.into_iter().flat_map(|side| Item::iter().map(move |item| (side, item)))
    }

    pub fn leg(&self, side: Side) -> &BTreeMap<Item, Rating> {
        &self.0[side as usize]
    }

    pub fn get(&self, side: Side, item: Item) -> Option<&Rating> {
        self.leg(side).get(&item)
    }

    pub fn insert(&mut self, side: Side, item: Item, rating: Rating) {
        self.0[side as usize].insert(item, rating);
    }

    pub fn iter(&self) -> impl Iterator<Item = (Side, Item, &Rating)> {
        let of_leg = |side| self.leg(side).iter().map(move |(&item, rating)| (side, item, rating));
        Side::BOTH.into_iter().flat_map(of_leg)
    }

    pub fn is_empty(&self) -> bool {
        self.iter().next().is_none()
    }

    /// The answer where nothing was measured, and elsewhere a second opinion.
    pub fn add_network_score(&mut self, side: Side, item: Item, score: u8) {
        let rating = Rating { score, source: Source::Network };
        if let Source::Measured(reading) =
            &mut self.0[side as usize].entry(item).or_insert(rating).source
        {
            reading.network_score = Some(score);
        }
    }

    /// Of the items that are no proposals.
    pub fn total(&self, side: Side) -> Total {
        let firm = self.leg(side).iter().filter(|(item, rating)| !rating.is_proposal(**item));
        firm.map(|(_, rating)| rating.score).collect()
    }

    pub fn total_with_proposals(&self, side: Side) -> Total {
        self.leg(side).values().map(|rating| rating.score).collect()
    }
}

impl Serialize for Form {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Totals {
            #[serde(flatten)]
            firm: Total,
            with_proposals: Total,
        }
        fn by_side<T>(of: impl Fn(Side) -> T) -> BTreeMap<Side, T> {
            Side::BOTH.map(|side| (side, of(side))).into()
        }
        let mut map = serializer.serialize_map(None)?;
        if !self.is_empty() {
            let printed = |side| -> BTreeMap<_, _> {
                self.leg(side).iter().map(|(&item, rating)| (item, Printed(item, rating))).collect()
            };
            map.serialize_entry("evgs", &by_side(printed))?;
            let totals = |side| Totals {
                firm: self.total(side),
                with_proposals: self.total_with_proposals(side),
            };
            map.serialize_entry("evgs_totals", &by_side(totals))?;
        }
        map.end()
    }
}

struct Printed<'a>(Item, &'a Rating);

impl Serialize for Printed<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self(item, rating) = *self;
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("score", &rating.score)?;
        let source = if rating.reading().is_some() { "measured" } else { "network" };
        map.serialize_entry("source", source)?;
        map.serialize_entry("proposal", &rating.is_proposal(item))?;
        if let Some(reading) = rating.reading() {
            let key = match item.rule().unit {
                Unit::Degrees => "value_deg",
                Unit::Millimetres => "value_mm",
                Unit::Percent => "value_pct",
            };
            map.serialize_entry(key, &reading.value)?;
            map.serialize_entry("near_edge", &rating.is_near_edge(item))?;
            map.serialize_entry("cycle_pct", &reading.cycle_pct)?;
            map.serialize_entry("time_s", &reading.time_s)?;
            map.serialize_entry("strides", &reading.strides)?;
            map.serialize_entry("far_leg", &reading.far_leg)?;
            reading
                .network_score
                .iter()
                .try_for_each(|it| map.serialize_entry("network_score", it))?;
            reading.walk.iter().try_for_each(|it| map.serialize_entry("walk", it))?;
        }
        map.end()
    }
}
