//! An endless film of one person walking to and fro.

use rand::{RngExt, SeedableRng};

use super::{Camera, Person, Random, Renderer, Scene, Viewpoint, WalkTruth};
use crate::calibration::CameraFile;
use crate::frame::Frame;

/// A pass and the empty room after it. The slowest pass takes 7 s.
const PERIOD_S: f64 = 9.0;
const FRAMES_PER_S: f64 = 30.0;
const VIEWPOINT: Viewpoint = Viewpoint::Side;

/// Who walks, from the seed and the number of the pass.
type Cast = fn(u64, u64) -> Person;

/// Gives frames for ever, as fast as they are asked for; the first pass begins at once.
pub struct Passes {
    seed: u64,
    cast: Cast,
    renderer: Renderer,
    frames: u64,
    /// The pass being shown, and its number.
    current: (u64, Scene),
}

impl Passes {
    pub fn new(seed: u64) -> Self {
        Self::of(seed, one_adult)
    }

    pub fn of(seed: u64, cast: Cast) -> Self {
        let renderer = Renderer::new(Camera::new(VIEWPOINT), 0.0, seed);
        Self { seed, cast, renderer, frames: 0, current: (0, pass(seed, cast, 0)) }
    }

    pub fn camera_file() -> CameraFile {
        Camera::new(VIEWPOINT).file()
    }

    pub fn number_at(time_s: f64) -> u64 {
        (time_s / PERIOD_S) as u64
    }

    /// The truth about the pass that `Passes::new(seed)` shows at `time_s`. Its own times count
    /// from the start of that pass.
    pub fn truth_at(seed: u64, time_s: f64) -> WalkTruth {
        let scene = pass(seed, one_adult, Self::number_at(time_s));
        scene.walks_of(&scene.actors[0]).pop().expect("every pass crosses the picture")
    }
}

impl Iterator for Passes {
    type Item = Frame;

    fn next(&mut self) -> Option<Frame> {
        let time_s = self.frames as f64 / FRAMES_PER_S;
        self.frames += 1;
        let number = Self::number_at(time_s);
        if number != self.current.0 {
            self.current = (number, pass(self.seed, self.cast, number));
        }
        let mut frame = self.renderer.draw(&self.current.1.actors, time_s % PERIOD_S);
        frame.time_s = time_s;
        Some(frame)
    }
}

fn pass_seed(seed: u64, number: u64) -> u64 {
    seed.rotate_left(32) ^ number
}

fn one_adult(seed: u64, number: u64) -> Person {
    let pass_seed = pass_seed(seed, number);
    let person = Person::adult(seed);
    let speed_m_s =
        person.gait.speed_m_s * Random::seed_from_u64(pass_seed).random_range(0.95..1.05);
    person.at_speed(speed_m_s)
}

fn pass(seed: u64, cast: Cast, number: u64) -> Scene {
    Scene::pass(cast(seed, number), VIEWPOINT, 180.0 * (number % 2) as f64, pass_seed(seed, number))
}
