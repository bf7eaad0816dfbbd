//! What gaitd says about a walk. These types serialise to the JSON of `gaitd analyze --json`.

pub mod evgs;
mod measure;
mod pattern;
mod reason;
mod signature;
mod timed;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use self::measure::Measure;
pub use self::pattern::{Doubt, Label, Pattern, Severity, Verdict};
pub use self::reason::Reason;
pub use self::signature::{GaitSignature, SIGNATURE_LIFETIME, SIGNATURE_VALUES, SignatureModel};
pub use self::timed::{
    CHAIR_RISES, NotTimed, Outcome, TestKind, TimedTest, Timing, Trigger, TugPhases,
};
pub use crate::pose::Side;

/// In JSON, a reason is its wording.
macro_rules! serialize_as_text {
    ($($reason:ty),*) => {$(
        impl Serialize for $reason {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }
    )*};
}
serialize_as_text!(Doubt, NotTimed, Reason);

/// A longer walk is split, so that a payload has a fixed largest size.
pub const MAX_STEPS: usize = 40;
/// A contact and a toe-off for each step, and for the foot that was down before the first.
pub const MAX_EVENTS: usize = 2 * (MAX_STEPS + 2);
/// A mean curve holds a value at every 2% of the gait cycle, from one initial contact to the next.
pub const CURVE_POINTS: usize = 51;

pub type WalkId = uuid::Uuid;

pub fn new_walk_id() -> WalkId {
    walk_id_at(jiff::Timestamp::now())
}

/// 74 random bits, so that neither a cloned unit nor a new outbox repeats one, whatever its clock
/// says. The hour before them keeps new ids together in the hub's index, so that a commit writes
/// few of its pages. No finer time is in it, since the ids of erased walks are kept.
pub fn walk_id_at(time: jiff::Timestamp) -> WalkId {
    const HOUR_MS: u64 = 3_600_000;
    let hour_ms = time.as_millisecond().unsigned_abs() / HOUR_MS * HOUR_MS;
    uuid::Builder::from_unix_timestamp_millis(hour_ms, &rand::random()).into_uuid()
}

/// Whatever the pipeline has to say about a stretch of movement.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Finding {
    Walk(Box<Assessment>),
    Refusal(Refusal),
    Test(Box<TimedTest>),
}

impl Finding {
    pub fn start_s(&self) -> f64 {
        match self {
            Self::Walk(walk) => walk.start_s,
            Self::Refusal(refusal) => refusal.start_s,
            Self::Test(test) => test.start_s,
        }
    }

    pub fn end_s(&self) -> f64 {
        match self {
            Self::Walk(walk) => walk.end_s,
            Self::Refusal(refusal) => refusal.end_s,
            Self::Test(test) => test.end_s,
        }
    }
}

/// One person, one direction, three or more foot contacts. Times are on the frames' clock.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Assessment {
    pub id: WalkId,
    pub start_s: f64,
    pub end_s: f64,
    pub view: View,
    pub events: heapless::Vec<Event, MAX_EVENTS>,
    pub steps: heapless::Vec<Step, MAX_STEPS>,
    /// Finite, and rounded to each measure's decimals.
    pub measures: BTreeMap<Measure, f64>,
    /// Every measure that is not in `measures`.
    pub withheld: BTreeMap<Measure, Reason>,
    /// Mean joint angles over the gait cycle, [`CURVE_POINTS`] values each, to a tenth of a degree.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub curves_deg: BTreeMap<LegJoint, Vec<f64>>,
    /// Only on a marked floor.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub walker: Option<Walker>,
    /// `None` until a network has read the walk.
    #[serde(flatten)]
    pub pattern: Option<Verdict>,
    #[serde(flatten)]
    pub evgs: evgs::Form,
    /// Only where signatures are on. A payload is written and read without it.
    #[serde(flatten)]
    pub signature: Option<GaitSignature>,
    /// Only on request, and never sent over the wire.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub angles_deg: Option<Traces>,
}

impl Assessment {
    /// Whether any measure is withheld for this reason.
    pub fn withholds_for(&self, reason: Reason) -> bool {
        self.withheld.values().any(|&why| why == reason)
    }
}

/// What may tell whose walk it was.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Walker {
    /// While walking, to the centimetre. A stoop makes it less than the standing height.
    pub height_m: f64,
    /// The camera file's bed zone in which the walk began.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bed: Option<crate::config::Name>,
}

/// Movement that was seen but is no walk.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Refusal {
    pub start_s: f64,
    pub end_s: f64,
    pub refused: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum View {
    Side,
    Front,
    Back,
    Oblique,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EventKind {
    InitialContact,
    ToeOff,
}

/// Times here and in [`Step`] are rounded to milliseconds, lengths to millimetres.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Event {
    pub kind: EventKind,
    pub side: Side,
    pub time_s: f64,
}

/// From one foot's initial contact to the other's.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Step {
    /// The foot that lands.
    pub side: Side,
    pub end_s: f64,
    /// The step's duration.
    pub time_s: f64,
    /// Heel to heel, along the walk.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub length_m: Option<f64>,
}

/// The numbers are stored and sent, so they never change.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    strum::Display,
    strum::EnumIter,
    strum::FromRepr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[repr(u8)]
pub enum LegJoint {
    LeftHip = 0,
    LeftKnee = 1,
    LeftAnkle = 2,
    RightHip = 3,
    RightKnee = 4,
    RightAnkle = 5,
}

impl LegJoint {
    /// Hip, knee and ankle.
    pub fn of(side: Side) -> [Self; 3] {
        match side {
            Side::Left => [Self::LeftHip, Self::LeftKnee, Self::LeftAnkle],
            Side::Right => [Self::RightHip, Self::RightKnee, Self::RightAnkle],
        }
    }
}

/// Joint angles frame by frame; flexion and dorsiflexion are positive.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Traces {
    pub time_s: Vec<f64>,
    #[serde(flatten)]
    pub joints: BTreeMap<LegJoint, Vec<Option<f64>>>,
}

/// Rounds so that the number prints with at most `decimals` decimals.
pub fn rounded(value: f64, decimals: u8) -> f64 {
    let scale = 10f64.powi(decimals.into());
    // Adding zero turns -0.0 into 0.0.
    (value * scale).round() / scale + 0.0
}
