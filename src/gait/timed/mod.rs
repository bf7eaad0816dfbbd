//! Times the clinical tests from poses. `docs/measures.md` gives the rules.

mod chair;
mod course;
mod trace;
mod up_and_go;

use std::collections::BTreeMap;

pub use self::course::standing_places;
use self::trace::{Sample, Trace};
use super::Camera;
use crate::assessment::{
    NotTimed, Outcome, TestKind, TimedTest, Timing, Trigger, new_walk_id, rounded,
};
use crate::pose::{Joint, Pose};

/// A test that is not over this long after its "go" was not completed.
pub const LONGEST_TEST_S: f64 = 120.0;
/// A finish counts once this much has been seen after it, so that it is no longer revised.
const SETTLE_S: f64 = 1.0;
const LOOK_EVERY_S: f64 = 0.5;
/// Someone unseen for this long is not coming back under the same id.
const GONE_S: f64 = 2.0;
/// Over five minutes at the highest rate; of a longer stay, the latest part is kept.
const MAX_SAMPLES: usize = 24_000;
/// People whose times agree this well, like a patient and a helper at their arm, give one result.
const SAME_TIME: f64 = 0.03;

/// Watches everyone in the picture for one test.
pub struct Stopwatch {
    kind: TestKind,
    go_s: Option<f64>,
    watched_s: Option<[f64; 2]>,
    looked_s: f64,
    people: BTreeMap<u64, Person>,
    /// Of those who have left.
    verdict: Verdict,
}

struct Person {
    first_seen_s: f64,
    /// The latest pose's time, and its hips.
    last_seen: (f64, nalgebra::Point2<f32>),
    samples: Vec<Sample>,
}

/// The clock's start and stop, with what caused each.
type Mark = (f64, Trigger);

#[derive(Clone)]
struct Attempt {
    start_s: f64,
    end_s: f64,
    timing: Timing,
}

type Verdict = Result<Attempt, NotTimed>;

impl Stopwatch {
    /// `go_s` is on the frames' clock. Without it, the clock starts at the first movement.
    pub fn new(kind: TestKind, go_s: Option<f64>) -> Self {
        let (people, verdict) = (BTreeMap::new(), Err(NotTimed::NobodySeen));
        Self { kind, go_s, watched_s: None, looked_s: f64::MIN, people, verdict }
    }

    /// Takes the poses of one frame, with their people's ids. After a "go", it gives the result as
    /// soon as there is one; a recording is watched to its end.
    pub fn watch(
        &mut self,
        time_s: f64,
        poses: &[(u64, Pose)],
        camera: Option<&Camera>,
    ) -> Option<TimedTest> {
        self.watched_s.get_or_insert([time_s; 2])[1] = time_s;
        poses.iter().for_each(|(id, pose)| self.see(*id, pose, camera));
        if time_s < self.looked_s + LOOK_EVERY_S {
            return None;
        }
        self.looked_s = time_s;
        let gone = self.people.extract_if(.., |_, person| person.last_seen.0 < time_s - GONE_S);
        for (_, person) in gone.collect::<Vec<_>>() {
            self.verdict = combined(self.verdict.clone(), self.judge(&person, time_s));
        }
        let (go_s, verdict) = (self.go_s?, self.verdict());
        let is_over = match &verdict {
            // The first to finish may be a helper, so anyone else who is under way is waited for.
            Ok(attempt) => {
                time_s > attempt.end_s + SETTLE_S
                    && !self.people.values().any(|person| self.is_under_way(person, time_s))
            }
            Err(why) => matches!(
                why,
                NotTimed::FalseStart | NotTimed::NeedsFloorMarks | NotTimed::SeveralPeople
            ),
        };
        (is_over || time_s > go_s + LONGEST_TEST_S).then(|| self.result(verdict))
    }

    /// The result when no more frames will come.
    pub fn finish(self) -> TimedTest {
        // Only a camera, never the person, ends a test after a "go" this way.
        let verdict =
            self.verdict().map_err(|why| self.go_s.map_or(why, |_| NotTimed::Interrupted));
        self.result(verdict)
    }

    fn see(&mut self, id: u64, pose: &Pose, camera: Option<&Camera>) {
        let (last_seen, sample) =
            ((pose.time_s, pose.middle(Joint::Hip)), Sample::new(pose, camera));
        if !self.people.contains_key(&id) {
            // The first looks at someone of whom only a part has moved can fail, and cost them their id.
            let is_first_look = |other: &&Person| {
                let apart_px = f64::from((other.last_seen.1 - last_seen.1).norm());
                pose.time_s - other.first_seen_s < 1.0
                    && sample.is_some_and(|it| apart_px < it.leg_px)
            };
            let first_seen_s =
                self.people.values().find(is_first_look).map_or(pose.time_s, |it| it.first_seen_s);
            self.people.insert(id, Person { first_seen_s, last_seen, samples: Vec::new() });
        }
        let person = self.people.get_mut(&id).expect("just inserted");
        person.last_seen = last_seen;
        person.samples.extend(sample);
        if person.samples.len() > MAX_SAMPLES {
            person.samples.drain(..MAX_SAMPLES / 2);
            person.first_seen_s = person.samples[0].time_s;
        }
    }

    fn verdict(&self) -> Verdict {
        let now_s = self.watched_s.map_or(0.0, |[_, end_s]| end_s);
        let verdicts = self.people.values().map(|person| self.judge(person, now_s));
        verdicts.fold(self.verdict.clone(), combined)
    }

    fn is_under_way(&self, person: &Person, now_s: f64) -> bool {
        let trace = Trace::new(&person.samples, person.first_seen_s, self.go_s);
        trace.is_ok_and(|trace| !trace.ends_still())
            && self.judge(person, now_s).is_err_and(is_unfinished)
    }

    fn judge(&self, person: &Person, now_s: f64) -> Verdict {
        let trace = Trace::new(&person.samples, person.first_seen_s, self.go_s)?;
        let verdict = match self.kind {
            TestKind::Sts5 => chair::five_rises(&trace),
            TestKind::Tug => up_and_go::time(&trace),
            TestKind::Walk4 => course::four_metres(&trace),
            TestKind::Walk10 => course::ten_metres(&trace),
        };
        let was_lost = trace.end_s() < now_s - GONE_S && !trace.ends_still();
        // Walking out of the picture too soon is better told as that.
        let is_explained = |why| is_unfinished(why) && why != NotTimed::TooShort && was_lost;
        verdict.map_err(|why| if is_explained(why) { NotTimed::LostFromSight } else { why })
    }

    fn result(&self, verdict: Verdict) -> TimedTest {
        let ([start_s, end_s], outcome) = match verdict {
            Ok(Attempt { start_s, end_s, timing }) => ([start_s, end_s], Outcome::Timed(timing)),
            Err(not_timed) => {
                let watched_s = self.watched_s.unwrap_or([self.go_s.unwrap_or(0.0); 2]);
                (watched_s, Outcome::NotTimed { not_timed })
            }
        };
        let [start_s, end_s] = [start_s, end_s].map(to_ms);
        TimedTest { id: new_walk_id(), test: self.kind, start_s, end_s, outcome }
    }
}

impl Attempt {
    fn new((start_s, started_by): Mark, (end_s, stopped_by): Mark) -> Self {
        let timing = Timing {
            duration_s: to_ms(to_ms(end_s) - to_ms(start_s)),
            started_by,
            stopped_by,
            rises_s: heapless::Vec::new(),
            to_fifth_stand_s: None,
            phases_s: None,
            speed_m_s: None,
        };
        Self { start_s, end_s, timing }
    }
}

/// What two people's verdicts come to: a time if it is beyond doubt, or else the reason of
/// whoever got further.
fn combined(first: Verdict, second: Verdict) -> Verdict {
    use NotTimed::*;
    let progress = |why: &NotTimed| match why {
        NobodySeen => 0,
        NoRise | NoStandingStart => 1,
        TooFewRises | NoReturn | TooShort => 2,
        _ => 3,
    };
    match (first, second) {
        (Err(SeveralPeople), _) => Err(SeveralPeople),
        (Ok(a), Ok(b)) if (a.timing.duration_s / b.timing.duration_s - 1.0).abs() > SAME_TIME => {
            Err(SeveralPeople)
        }
        (Ok(attempt), _) | (_, Ok(attempt)) => Ok(attempt),
        (Err(a), Err(b)) => Err(std::cmp::max_by_key(b, a, progress)),
    }
}

fn is_unfinished(why: NotTimed) -> bool {
    use NotTimed::*;
    matches!(why, TooFewRises | NoReturn | NotSeatedAgain | TooShort)
}

fn to_ms(time_s: f64) -> f64 {
    rounded(time_s, 3)
}
