//! The demo's patients, and their walks on any day.
//!
//! Each of a patient's gaits is simulated once and measured from exact poses. Their other walks
//! are that one at another pace, which is quick enough for weeks of them.

use anyhow::{Context, Result};
use rand::RngExt;
use rand::rngs::StdRng;
use rand_distr::StandardNormal;

use crate::assessment::{
    Assessment, Finding, Measure, Outcome, Side, TestKind, TimedTest, Timing, WalkId, Walker,
    new_walk_id, rounded,
};
use crate::gait::{self, Camera, Setting};
use crate::nets::pattern::PatternNetwork;
use crate::sim::{Body, Case, Condition, Gait, Person, Scene, Viewpoint};

#[derive(Clone, Copy, PartialEq)]
pub enum Story {
    Steady,
    Recovers,
    /// For the last three days.
    Slows,
    /// In walks that nobody has confirmed.
    SlowsUnseen,
    Limps,
    Stops,
}

pub struct Part {
    pub name: &'static str,
    pub age_years: i16,
    pub story: Story,
    pub aid: &'static str,
    pub bay: &'static str,
    pub bed: &'static str,
    pub height_m: f64,
    speed_m_s: f64,
    condition: Condition,
}

macro_rules! cast {
    ($($name:literal $age_years:literal $story:ident $aid:literal $bay:literal $bed:literal $height_m:literal $speed_m_s:literal $condition:ident;)*) => {
        [$(Part {
            name: $name,
            age_years: $age_years,
            story: Story::$story,
            aid: $aid,
            bay: $bay,
            bed: $bed,
            height_m: $height_m,
            speed_m_s: $speed_m_s,
            condition: Condition::$condition,
        },)*]
    };
}

pub static CAST: [Part; 8] = cast! {
    "Ada Sample" 81 Slows "stick" "bay-a" "1" 1.60 0.86 Normal;
    "Ben Example" 67 Recovers "stick" "bay-a" "2" 1.78 0.80 Hemiplegic;
    "Cleo Mock" 74 Limps "no aid" "bay-a" "3" 1.66 0.98 Normal;
    "Dev Model" 72 Steady "no aid" "bay-b" "4" 1.73 0.88 Parkinsonian;
    "Eva Trial" 88 Stops "rollator" "bay-b" "5" 1.55 0.60 Normal;
    "Finn Tester" 59 Steady "no aid" "bay-b" "6" 1.82 1.02 Neuropathic;
    "Gus Dummy" 79 SlowsUnseen "no aid" "bay-c" "7" 1.70 0.95 Normal;
    "Hana Demo" 70 Recovers "crutches" "bay-c" "8" 1.63 1.00 Normal;
};

pub struct Walkers {
    /// In the order of [`CAST`]: as they usually walk, and as they have lately.
    gaits: Vec<[Assessment; 2]>,
    pub random: StdRng,
}

impl Walkers {
    pub fn new(patterns: &PatternNetwork, random: StdRng) -> Result<Self> {
        let gaits = |(seed, part): (u64, &Part)| {
            let usual = measured(part.person(seed), seed, patterns)?;
            let mut limping = part.person(seed);
            limping.gait = limping.gait.with(&[Side::Left], |leg| leg.swing_time = 1.4);
            let lately = match part.story {
                Story::Limps => measured(limping, seed, patterns)?,
                _ => usual.clone(),
            };
            Ok([usual, lately])
        };
        Ok(Self { gaits: (0..).zip(&CAST).map(gaits).collect::<Result<_>>()?, random })
    }

    pub fn noise(&mut self, sd: f64) -> f64 {
        sd * self.random.sample::<f64, _>(StandardNormal)
    }

    /// Of the patient at that place in [`CAST`], from their bed, at about that speed.
    pub fn walk(&mut self, who: usize, days_ago: i32, speed_m_s: f64) -> Assessment {
        let mut walk = self.gaits[who][usize::from(days_ago < 4)].clone();
        let ratio = (speed_m_s * (1.0 + self.noise(0.05)) / walk.measures[&Measure::Speed]).sqrt();
        let retimed = |time_s: f64| rounded(time_s / ratio, 3);
        (walk.id, walk.start_s, walk.end_s) =
            (new_walk_id(), retimed(walk.start_s), retimed(walk.end_s));
        walk.events.iter_mut().for_each(|event| event.time_s = retimed(event.time_s));
        for step in &mut walk.steps {
            (step.end_s, step.time_s) =
                (retimed(step.end_s), retimed(step.time_s + self.noise(0.01)));
            step.length_m = step.length_m.map(|length_m| length_m * ratio);
        }
        for (measure, value) in &mut walk.measures {
            use Measure::*;
            match measure {
                Speed | SteadySpeed => *value *= ratio * ratio,
                Cadence | StepLength | StrideLength => *value *= ratio,
                StepTime | StrideTime => *value /= ratio,
                StepTimeSymmetry | StepLengthSymmetry => *value += self.noise(2.5),
                _ => {}
            }
        }
        let height_m = CAST[who].height_m - 0.02 + self.noise(0.012);
        walk.walker = Some(Walker { height_m, bed: CAST[who].bed.parse().ok() });
        walk
    }

    /// Of a nurse who sets off from that patient's bed.
    pub fn nurses_walk(&mut self, who: usize, height_m: f64) -> Assessment {
        let healthy = CAST.iter().position(|part| part.condition == Condition::Normal);
        let mut walk = self.walk(healthy.expect("somebody is"), i32::MAX, 1.45);
        walk.walker = Some(Walker { height_m, bed: CAST[who].bed.parse().ok() });
        walk
    }

    pub fn test(&mut self, id: WalkId, test: TestKind, speed_m_s: f64) -> TimedTest {
        let usual_s = match test {
            TestKind::Tug => 4.0 + 7.5 / speed_m_s,
            TestKind::Sts5 => 6.0 + 7.0 / speed_m_s,
            TestKind::Walk4 => 0.6 + 4.0 / speed_m_s,
            TestKind::Walk10 => 6.0 / speed_m_s,
        };
        let end_s = rounded(usual_s * (1.0 + self.noise(0.03)), 2);
        TimedTest {
            id,
            test,
            start_s: 0.0,
            end_s,
            outcome: Outcome::Timed(Timing::by_protocol(test, end_s)),
        }
    }
}

impl Part {
    /// `None` on a day without walks.
    pub fn speed_m_s(&self, days_ago: i32) -> Option<f64> {
        match (self.story, days_ago) {
            (Story::Stops, ..3) => None,
            (Story::Slows | Story::SlowsUnseen, ..4) => Some(self.speed_m_s - 0.19),
            (Story::Recovers, _) => Some(self.speed_m_s - 0.012 * f64::from(days_ago)),
            _ => Some(self.speed_m_s),
        }
    }

    fn person(&self, seed: u64) -> Person {
        if self.condition != Condition::Normal {
            return Case::new(self.condition, 0.45, seed).person;
        }
        let body = Body::new(self.height_m, 1.0);
        Person { gait: Gait::normal(&body, self.speed_m_s), body, ..Person::adult(seed) }
    }
}

fn measured(person: Person, seed: u64, patterns: &PatternNetwork) -> Result<Assessment> {
    let scene = Scene::pass(person, Viewpoint::Side, 0.0, seed);
    let poses = scene.tracks().pop().context("a simulated patient stayed out of sight")?.poses;
    let setting = Setting {
        image_size: scene.camera.image_size,
        camera: Some(Camera::from_marks(&scene.camera_file())?),
        camera_moved: false,
        height_m: None,
        traces: false,
    };
    let walk = gait::findings(&poses, &setting).into_iter().find_map(|finding| match finding {
        Finding::Walk(walk) if walk.measures.contains_key(&Measure::Speed) => Some(*walk),
        _ => None,
    });
    let mut walk = walk.context("a simulated patient's walk was not measured")?;
    patterns.read(&mut walk, &poses, false);
    Ok(walk)
}
