//! Ready-made scenes, by name.

use super::{
    Action, Actor, Body, Gait, Garment, Hands, Person, Scene, SideGait, Start, Vehicle, Viewpoint,
};
use crate::pose::Side;

/// Those marked "graded" grow worse with the severity.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Scenario {
    /// A healthy adult, left to right or towards the camera
    Normal,
    /// The same, right to left or away from the camera
    Returning,
    /// From standing, out, a turn and back
    ThereAndBack,
    /// 0.2 m/s
    Slow,
    /// Short, quick, low steps, stooped (graded)
    Shuffling,
    /// Shuffles, freezes for 3 s and starts again
    Freezing,
    /// The heels never come down (graded)
    ToeWalking,
    /// Unequal steps and a stiff, circling right leg (graded)
    Asymmetric,
    /// 1 m tall, 170 steps a minute
    Child,
    /// A gown to the middle of the shin
    Gown,
    /// A coat to below the knee
    LongCoat,
    /// A stick in the right hand
    Stick,
    /// A wheeled walking frame
    Frame,
    /// A helper walks alongside, on the far side
    Helper,
    /// Two people pass each other
    Crossing,
    /// From 0.5 to 1.5 m/s
    SpeedingUp,
    /// From 1.5 to 0.5 m/s
    SlowingDown,
    /// Knees bent in stance, by up to 40 degrees (graded)
    Crouch,
    /// The right knee bends up to 35 degrees less in swing (graded)
    StiffKnee,
    /// The right foot hangs by up to 35 degrees in swing (graded)
    DropFoot,
    /// Both knees bend up to 30 degrees more in swing (graded)
    HighSteps,
    /// No walk: 2.8 m/s with both feet off the floor
    Running,
    /// No walk: rolls past, seated
    Wheelchair,
    /// No walk: rolls past, lying down
    Trolley,
    /// No walk: stands still
    Standing,
    /// No walk: marches on the spot
    Exercising,
    /// Timed Up and Go
    Tug,
    /// Five times sit-to-stand
    Sts5,
    /// The 4 m walk, from standing
    Walk4,
    /// The 10 m walk, from standing
    Walk10,
}

impl Scenario {
    pub const USUAL_SEVERITY: f64 = 0.7;

    pub fn scene(self, viewpoint: Viewpoint, seed: u64) -> Scene {
        self.graded(Self::USUAL_SEVERITY, viewpoint, seed)
    }

    /// `severity` runs from 0, which is normal, to 1.
    pub fn graded(self, severity: f64, viewpoint: Viewpoint, seed: u64) -> Scene {
        let person = self.person(severity, seed);
        let pass = |person, heading_deg| Scene::pass(person, viewpoint, heading_deg, seed);
        let scene = |actor| Scene::new(viewpoint, vec![actor], seed);
        match self {
            Self::Returning => pass(person, 180.0),
            Self::Helper | Self::Crossing => {
                let other = Person::adult(seed.wrapping_add(1)).at_speed(person.gait.speed_m_s);
                let (floor_m, heading_deg) =
                    if self == Self::Helper { ([-4.9, 0.6], 0.0) } else { ([4.7, 0.7], 180.0) };
                let walk = |person, floor_m, heading_deg| {
                    let start = Start { floor_m, heading_deg, time_s: -1.5, seated: false };
                    Actor::new(person, start, &[Action::Walk { distance_m: 9.0 }], seed)
                };
                let actors =
                    vec![walk(person, [-4.7, 0.0], 0.0), walk(other, floor_m, heading_deg)];
                Scene::new(viewpoint, actors, seed)
            }
            Self::Wheelchair | Self::Trolley => {
                let vehicle =
                    if self == Self::Trolley { Vehicle::Trolley } else { Vehicle::Wheelchair };
                let start = Start { floor_m: [-3.5, 0.0], ..Start::default() };
                Scene { duration_s: 7.0, ..scene(Actor::riding(person, vehicle, start, 1.0)) }
            }
            _ => match self.script(&person) {
                Some((from_m, script)) => {
                    let seated = matches!(self, Self::Tug | Self::Sts5);
                    let start = Start { floor_m: [from_m, 0.0], seated, ..Start::default() };
                    let mut scene = scene(Actor::new(person, start, &script, seed));
                    if self == Self::Walk10 {
                        // Twice as far off, to see all ten metres.
                        scene.camera.position.x *= 1.6;
                        scene.camera.position.y *= 2.0;
                    }
                    scene
                }
                None => pass(person, 0.0),
            },
        }
    }

    fn person(self, severity: f64, seed: u64) -> Person {
        const BOTH: &[Side] = &Side::BOTH;
        const RIGHT: &[Side] = &[Side::Right];
        let mut person = Person::adult(seed);
        match self {
            Self::Child => person.body = Body::new(1.0, 1.15),
            Self::Gown => (person.look.garment, person.look.top) = (Garment::Gown, [128, 170, 196]),
            Self::LongCoat => person.look.garment = Garment::LongCoat,
            Self::Stick => person.hands = Hands::Stick(Side::Right),
            Self::Frame => person.hands = Hands::Frame,
            Self::Sts5 => person.hands = Hands::Folded,
            _ => {}
        }
        let at = |speed_m_s| Gait::normal(&person.body, speed_m_s);
        let stiff = |side: &mut SideGait| {
            side.knee_swing_deg = -35.0 * severity;
            side.circumduction_m = 0.1 * severity;
            side.hip_hike_deg = 9.0 * severity;
            side.clearance_m = 0.004;
        };
        person.gait = match self {
            Self::Slow => Gait { cadence_per_min: 54.0, ..at(0.2) },
            Self::Shuffling | Self::Freezing => {
                let trunk_lean_deg = 2.0 + 23.0 * severity;
                Gait { cadence_per_min: 120.0, trunk_lean_deg, ..at(1.1 - 0.8 * severity) }.with(
                    BOTH,
                    |side| {
                        side.crouch_deg = 12.0 * severity;
                        side.clearance_m = 0.012 - 0.008 * severity;
                        side.arm_swing = 1.0 - 0.9 * severity;
                        side.elbow_deg += 35.0 * severity;
                    },
                )
            }
            Self::ToeWalking => Gait { cadence_per_min: 115.0, ..at(0.9) }
                .with(BOTH, |side| side.tiptoe_deg = 35.0 * severity),
            Self::Asymmetric => at(1.0 - 0.55 * severity).with(RIGHT, stiff).with(RIGHT, |side| {
                side.step_length = 1.0 + 0.7 * severity;
                side.swing_time = 1.0 + 0.6 * severity;
                side.arm_swing = 1.0 - severity;
                side.elbow_deg += 70.0 * severity;
            }),
            Self::Child => Gait { cadence_per_min: 170.0, ..at(1.0) },
            Self::Gown | Self::Helper => at(0.8),
            Self::Stick => at(0.7),
            Self::Frame => Gait { trunk_lean_deg: 14.0, ..at(0.45) },
            Self::Crouch => at(0.9).with(BOTH, |side| side.crouch_deg = 40.0 * severity),
            Self::StiffKnee => at(0.9).with(RIGHT, stiff),
            Self::DropFoot => at(0.9).with(RIGHT, |side| side.ankle_swing_deg = -35.0 * severity),
            Self::HighSteps => at(0.9).with(BOTH, |side| {
                side.knee_swing_deg = 30.0 * severity;
                side.clearance_m += 0.12 * severity;
            }),
            Self::Running => {
                let run =
                    Gait { running: true, cadence_per_min: 165.0, trunk_lean_deg: 8.0, ..at(2.8) };
                run.with(BOTH, |side| (side.elbow_deg, side.arm_swing) = (75.0, 1.4))
            }
            _ => person.gait,
        };
        person
    }

    /// Where along x it starts, and what happens; `None` for a steady pass.
    fn script(self, person: &Person) -> Option<(f64, Vec<Action>)> {
        let walk = |distance_m| Action::Walk { distance_m };
        let wait = |duration_s| Action::Wait { duration_s };
        let about = Action::Turn { degrees: 180.0 };
        // Slower walkers are slower to rise and to sit, too.
        let effort = 1.25 / person.gait.speed_m_s;
        let (rise, sit) =
            (Action::Rise { duration_s: 1.1 * effort }, Action::Sit { duration_s: 1.2 * effort });
        let paces = |speeds: [f64; 6]| {
            let pace = |speed_m_s| {
                [Action::Adopt(Gait::normal(&person.body, speed_m_s).into()), walk(1.15)]
            };
            speeds.into_iter().flat_map(pace).collect()
        };
        Some(match self {
            Self::ThereAndBack => (-2.2, vec![wait(1.0), walk(4.4), about, walk(4.4), wait(1.0)]),
            Self::Freezing => {
                (-2.2, vec![walk(2.2), Action::Freeze { duration_s: 3.0 }, walk(2.2)])
            }
            Self::SpeedingUp => (-3.2, paces([0.5, 0.7, 0.9, 1.1, 1.3, 1.5])),
            Self::SlowingDown => (-4.0, paces([1.5, 1.5, 1.25, 1.0, 0.75, 0.5])),
            Self::Standing => (0.0, vec![wait(6.0)]),
            Self::Exercising => (0.0, vec![wait(0.5), Action::March { steps: 12 }, wait(0.5)]),
            Self::Tug => (
                -1.4,
                vec![wait(1.5), rise, walk(3.0), about.clone(), walk(3.0), about, sit, wait(1.5)],
            ),
            Self::Sts5 => {
                (0.5, [vec![wait(1.5)], vec![[rise, sit]; 5].concat(), vec![wait(1.5)]].concat())
            }
            Self::Walk4 => (-2.4, vec![wait(1.5), walk(5.0), wait(0.5)]),
            Self::Walk10 => (-5.0, vec![wait(1.5), walk(10.0), wait(0.5)]),
            _ => return None,
        })
    }
}
