//! A timed test in whole numbers. Durations are milliseconds.

use serde::{Deserialize, Serialize};

use super::{TIMES_MS, Unreadable, from_whole, to_whole};
use crate::assessment::{
    CHAIR_RISES, NotTimed, Outcome, TestKind, TimedTest, Timing, Trigger, TugPhases, WalkId,
};

#[derive(Serialize, Deserialize)]
pub(super) struct Test {
    kind: u8,
    start: i64,
    end: i64,
    /// Exactly one of these two is present.
    #[serde(skip_serializing_if = "Option::is_none")]
    timed: Option<Timed>,
    #[serde(skip_serializing_if = "Option::is_none")]
    not_timed: Option<u8>,
}

#[derive(Serialize, Deserialize)]
struct Timed {
    duration: i64,
    started_by: u8,
    stopped_by: u8,
    rises: heapless::Vec<i64, CHAIR_RISES>,
    to_fifth_stand: Option<i64>,
    phases: Option<[i64; 5]>,
    /// Millimetres a second.
    speed: Option<i64>,
}

impl Timed {
    fn numbers(&self) -> impl Iterator<Item = &i64> {
        let lists = self.rises.iter().chain(self.phases.iter().flatten());
        lists.chain([&self.duration]).chain(&self.to_fifth_stand).chain(&self.speed)
    }
}

impl Test {
    fn is_possible(&self) -> bool {
        let mut numbers =
            self.timed.iter().flat_map(Timed::numbers).chain([&self.start, &self.end]);
        numbers.all(|number| TIMES_MS.contains(number))
            && self.start <= self.end
            && self.timed.as_ref().is_none_or(|timed| timed.duration > 0)
    }

    pub(super) fn pack(test: &TimedTest) -> Self {
        let whole = |value| to_whole(value, 3);
        let timed = |timing: &Timing| Timed {
            duration: whole(timing.duration_s),
            started_by: timing.started_by as u8,
            stopped_by: timing.stopped_by as u8,
            rises: timing.rises_s.iter().copied().map(whole).collect(),
            to_fifth_stand: timing.to_fifth_stand_s.map(whole),
            phases: timing
                .phases_s
                .map(|p| [p.rise, p.walk_out, p.turn, p.walk_back, p.sit].map(whole)),
            speed: timing.speed_m_s.map(whole),
        };
        let (timed, not_timed) = match &test.outcome {
            Outcome::Timed(timing) => (Some(timed(timing)), None),
            Outcome::NotTimed { not_timed } => (None, Some(*not_timed as u8)),
        };
        let (start, end) = (whole(test.start_s), whole(test.end_s));
        Self { kind: test.test as u8, start, end, timed, not_timed }
    }

    /// A time means nothing without its test and triggers, so an unknown code withholds it all.
    pub(super) fn unpack(self, id: WalkId) -> Result<TimedTest, Unreadable> {
        if !self.is_possible() {
            return Err(Unreadable::Malformed("the test's times are impossible".into()));
        }
        let real = |value: i64| from_whole(value, 3);
        let outcome = match (self.timed, self.not_timed) {
            (Some(timed), None) => Outcome::Timed(Timing {
                duration_s: real(timed.duration),
                started_by: Trigger::from_repr(timed.started_by).ok_or(Unreadable::Newer)?,
                stopped_by: Trigger::from_repr(timed.stopped_by).ok_or(Unreadable::Newer)?,
                rises_s: timed.rises.into_iter().map(real).collect(),
                to_fifth_stand_s: timed.to_fifth_stand.map(real),
                phases_s: timed.phases.map(|phases| {
                    let [rise, walk_out, turn, walk_back, sit] = phases.map(real);
                    TugPhases { rise, walk_out, turn, walk_back, sit }
                }),
                speed_m_s: timed.speed.map(real),
            }),
            (None, Some(code)) => {
                Outcome::NotTimed { not_timed: NotTimed::from_repr(code).ok_or(Unreadable::Newer)? }
            }
            _ => return Err(Unreadable::Malformed("a test is either timed or not".into())),
        };
        let test = TestKind::from_repr(self.kind).ok_or(Unreadable::Newer)?;
        Ok(TimedTest { id, test, start_s: real(self.start), end_s: real(self.end), outcome })
    }
}
