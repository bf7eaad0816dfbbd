//! The result of a timed test. The numbers of the enums are stored and sent, so they never change.

use serde::{Deserialize, Serialize};

use super::WalkId;

/// The rises of a chair test.
pub const CHAIR_RISES: usize = 5;

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    clap::ValueEnum,
    strum::Display,
    strum::EnumIter,
    strum::FromRepr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[repr(u8)]
pub enum TestKind {
    /// Timed Up and Go
    Tug = 0,
    /// Five times sit-to-stand
    Sts5 = 1,
    /// The 4 m walk, from standing
    Walk4 = 2,
    /// The 10 m walk, timed from 2 m to 8 m
    Walk10 = 3,
}

impl TestKind {
    /// Whether pushing off with the arms makes it another test. The Timed Up and Go allows that.
    pub fn forbids_arms(self) -> bool {
        self == Self::Sts5
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::Tug => "Timed Up and Go",
            Self::Sts5 => "Five times sit-to-stand",
            Self::Walk4 => "4 m walk",
            Self::Walk10 => "10 m walk",
        }
    }
}

/// Times are on the frames' clock, rounded to milliseconds.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct TimedTest {
    pub id: WalkId,
    pub test: TestKind,
    /// When the clock ran; for a test that was not timed, the stretch that was watched.
    pub start_s: f64,
    pub end_s: f64,
    #[serde(flatten)]
    pub outcome: Outcome,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Outcome {
    Timed(Timing),
    NotTimed { not_timed: NotTimed },
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Timing {
    pub duration_s: f64,
    pub started_by: Trigger,
    pub stopped_by: Trigger,
    /// Chair test: the moment each rise is half done.
    #[serde(skip_serializing_if = "<[f64]>::is_empty")]
    pub rises_s: heapless::Vec<f64, CHAIR_RISES>,
    /// Chair test: the time until the fifth stand, which is where the SPPB stops its clock.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub to_fifth_stand_s: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub phases_s: Option<TugPhases>,
    /// Walk tests: the timed distance over the duration.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub speed_m_s: Option<f64>,
}

impl Timing {
    /// A bare time, as from a stopwatch that was started and stopped as the test's protocol has it.
    pub fn by_protocol(test: TestKind, duration_s: f64) -> Self {
        let (started_by, stopped_by, distance_m) = match test {
            TestKind::Tug => (Trigger::Go, Trigger::Seated, None),
            TestKind::Sts5 => (Trigger::Go, Trigger::FifthSeatContact, None),
            TestKind::Walk4 => (Trigger::Go, Trigger::FootOverFourMetres, Some(4.0)),
            TestKind::Walk10 => {
                (Trigger::ToesPassTwoMetres, Trigger::ToesPassEightMetres, Some(6.0))
            }
        };
        Self {
            duration_s,
            started_by,
            stopped_by,
            rises_s: Default::default(),
            to_fifth_stand_s: None,
            phases_s: None,
            speed_m_s: distance_m.map(|distance_m: f64| distance_m / duration_s),
        }
    }

    /// The main figures, each with its label and unit.
    pub fn labelled(&self) -> impl Iterator<Item = (&'static str, f64, &'static str)> {
        let figures = [
            ("Time", Some(self.duration_s), "s"),
            ("To the fifth stand", self.to_fifth_stand_s, "s"),
            ("Speed", self.speed_m_s, "m/s"),
        ];
        figures.into_iter().filter_map(|(label, value, unit)| Some((label, value?, unit)))
    }
}

/// How long each part of a Timed Up and Go took. They add up to its duration.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct TugPhases {
    /// From the start of the clock to standing.
    pub rise: f64,
    pub walk_out: f64,
    pub turn: f64,
    pub walk_back: f64,
    /// Turning round at the chair, and sitting down.
    pub sit: f64,
}

impl TugPhases {
    pub fn labelled(self) -> [(&'static str, f64); 5] {
        [
            ("Rise", self.rise),
            ("Walk out", self.walk_out),
            ("Turn", self.turn),
            ("Walk back", self.walk_back),
            ("Turn and sit", self.sit),
        ]
    }
}

/// What started or stopped the clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::EnumIter, strum::FromRepr)]
#[serde(rename_all = "snake_case")]
#[repr(u8)]
pub enum Trigger {
    Go = 0,
    FirstMovement = 1,
    /// The recording began, or the person was first seen, as they set off.
    FirstSight = 2,
    Seated = 3,
    FifthSeatContact = 4,
    FootOverFourMetres = 5,
    ToesPassTwoMetres = 6,
    ToesPassEightMetres = 7,
}

impl Trigger {
    pub fn label(self) -> &'static str {
        match self {
            Self::Go => "the command's \"go\"",
            Self::FirstMovement => "the first movement",
            Self::FirstSight => "the first sight of the person, already setting off",
            Self::Seated => "sitting down again",
            Self::FifthSeatContact => "the fifth contact with the seat",
            Self::FootOverFourMetres => "the first foot wholly over the 4 m line",
            Self::ToesPassTwoMetres => "the toes passing 2 m",
            Self::ToesPassEightMetres => "the toes passing 8 m",
        }
    }
}

/// Why a test has no time. The wording may change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumIter, strum::FromRepr)]
#[repr(u8)]
pub enum NotTimed {
    #[strum(to_string = "nobody was seen moving with their legs in the picture")]
    NobodySeen = 0,
    #[strum(to_string = "nobody was seen rising from a seat")]
    NoRise = 1,
    #[strum(to_string = "fewer than five full rises were seen")]
    TooFewRises = 2,
    #[strum(to_string = "the person was not seen to walk out, turn and come back")]
    NoReturn = 3,
    #[strum(to_string = "the person was not seen to sit down again")]
    NotSeatedAgain = 4,
    #[strum(to_string = "the turn was not about 3 m from the chair")]
    WrongDistance = 5,
    #[strum(to_string = "the person was not seen to walk the whole distance")]
    TooShort = 6,
    #[strum(to_string = "the person was not seen standing at the start")]
    NoStandingStart = 7,
    #[strum(to_string = "needs floor marks, from a camera that has not moved")]
    NeedsFloorMarks = 8,
    #[strum(to_string = "the person was hidden or lost during the test")]
    LostFromSight = 9,
    #[strum(to_string = "the person set off before \"go\"")]
    FalseStart = 10,
    #[strum(to_string = "more than one person did the test")]
    SeveralPeople = 11,
    #[strum(to_string = "the camera stopped during the test")]
    Interrupted = 12,
    /// Entered by a clinician.
    #[strum(to_string = "the person was unable to do the test")]
    Unable = 13,
}
