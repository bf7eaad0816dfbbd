//! Random people with a known condition, before random cameras: the source of training data.

mod healthy;
mod signs;

use super::dice::Dice;
use super::{Action, Actor, Camera, Person, Point, Scene, Start, Vector, Viewpoint};
use crate::pose::Side;

/// The five patterns that have a name in an assessment, then abnormal gaits that have none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Condition {
    Normal,
    Diplegic,
    Hemiplegic,
    Neuropathic,
    Parkinsonian,
    /// Wide, uneven steps and a reeling trunk
    Ataxic,
    /// Hurries off a painful leg
    Antalgic,
    /// The pelvis drops and the trunk rolls over the standing leg
    Waddling,
    /// The trunk is thrown back or forward over a weak leg
    Lurching,
    /// Large departures that follow no pattern
    Odd,
}

/// Healthy walks are the commonest, since a false alarm is the costliest mistake.
const PREVALENCE: [(Condition, f64); 10] = [
    (Condition::Normal, 36.0),
    (Condition::Diplegic, 9.0),
    (Condition::Hemiplegic, 15.0),
    (Condition::Neuropathic, 12.0),
    (Condition::Parkinsonian, 10.0),
    (Condition::Ataxic, 7.0),
    (Condition::Antalgic, 3.0),
    (Condition::Waddling, 2.5),
    (Condition::Lurching, 2.5),
    (Condition::Odd, 3.0),
];

#[derive(Clone, Debug)]
pub struct Case {
    pub condition: Condition,
    /// From 0, the lightest that has the pattern, to 1.
    pub severity: f64,
    /// `None` when both sides are affected, or neither.
    pub side: Option<Side>,
    pub person: Person,
    seed: u64,
}

impl Case {
    /// From this severity on, a pattern is called severe.
    pub const SEVERE_FROM: f64 = 0.5;

    pub fn random(seed: u64) -> Self {
        let mut dice = Dice::new(seed, 1);
        Self::new(dice.weighted(&PREVALENCE), dice.between(0.0, 1.0), seed)
    }

    /// `seed` chooses the person, the side, and how much each sign shows.
    pub fn new(condition: Condition, severity: f64, seed: u64) -> Self {
        let mut dice = Dice::new(seed, 2);
        let mut person = healthy::person(&mut dice, condition);
        let side = signs::add(&mut person, condition, severity, &mut dice);
        Self { condition, severity, side, person, seed }
    }

    /// That many steps and the contact before them, before a camera that sees them all.
    pub fn scene(&self, steps: usize) -> Scene {
        let mut dice = Dice::new(self.seed, 3);
        // In a small room, a walk is seen from its first steps.
        let run_up = if dice.chance(0.15) { 1.0 } else { 3.0 };
        let gait = &self.person.gait;
        let (step_s, step_m) = (gait.step_time_s(), gait.speed_m_s * gait.step_time_s());
        let script = [Action::Walk { distance_m: step_m * (run_up + steps as f64 + 2.5) }];
        let start = Start {
            time_s: -step_s * (run_up - 0.1),
            floor_m: [-step_m * (run_up - 0.8 + steps as f64 / 2.0), 0.0],
            ..Start::default()
        };
        let actor = Actor::new(self.person.clone(), start, &script, self.seed);
        let span_m = step_m * (steps as f64 + 2.0);
        Scene {
            camera: camera(&mut dice, self.person.body.height_m, span_m),
            duration_s: step_s * (steps as f64 + 1.0),
            frames_per_s: dice.weighted(&[(15.0, 1.0), (24.0, 1.0), (25.0, 2.0), (30.0, 2.0)]),
            noise: dice.between(0.0, 4.0),
            ..Scene::new(Viewpoint::Side, vec![actor], self.seed)
        }
    }
}

/// From any direction and from hip to ceiling height, on a walk of `span_m` through the origin.
fn camera(dice: &mut Dice, height_m: f64, span_m: f64) -> Camera {
    let bearing_deg = match dice.chance(0.45) {
        true => dice.around(90.0, 14.0),
        false => dice.between(0.0, 180.0),
    };
    let (across, along) = bearing_deg.to_radians().sin_cos();
    let distance_m = 2.4 + span_m / 2.0 * along.abs() + dice.between(0.0, 2.0).powi(2);
    let up_m = if dice.chance(0.65) { dice.between(0.8, 1.7) } else { dice.between(1.7, 2.7) };
    let toward = Vector::new(along, across * super::leftward(dice.side()), 0.0);
    let lines = dice.weighted(&[(144, 1.0), (216, 1.0), (360, 2.0)]);
    let camera = Camera {
        image_size: [lines * 16 / 9, lines],
        position: Point::new(0.0, 0.0, up_m) + toward * distance_m,
        target: Point::new(0.0, 0.0, height_m * dice.between(0.42, 0.55)),
        ..Camera::new(Viewpoint::Side)
    };
    camera.zoomed_to(span_m, height_m)
}
