//! An endless film of one person walking to and fro.

use rand::{RngExt, SeedableRng};

use super::{Camera, Person, Random, Renderer, Scene, Viewpoint, WalkTruth};
use crate::calibration::CameraFile;
use crate::frame::Frame;

/// A pass and the empty room after it. The slowest pass takes 7 s.
const PERIOD_S: f64 = 9.0;
const FRAMES_PER_S: f64 = 30.0;
const VIEWPOINT: Viewpoint = Viewpoint::Side;

/// Gives frames for ever, as fast as they are asked for; the first pass begins at once.
pub struct Passes {
    seed: u64,
    renderer: Renderer,
    frames: u64,
    /// The pass being shown, and its number.
    current: (u64, Scene),
}

impl Passes {
    pub fn new(seed: u64) -> Self {
        let renderer = Renderer::new(Camera::new(VIEWPOINT), 0.0, seed);
        Self { seed, renderer, frames: 0, current: (0, pass(seed, 0)) }
    }

    pub fn camera_file() -> CameraFile {
        Camera::new(VIEWPOINT).file()
    }

    /// The truth about the pass that `Passes::new(seed)` shows at `time_s`. Its own times count
    /// from the start of that pass.
    pub fn truth_at(seed: u64, time_s: f64) -> WalkTruth {
        let scene = pass(seed, (time_s / PERIOD_S) as u64);
        scene.walks_of(&scene.actors[0]).pop().expect("every pass crosses the picture")
    }
}

impl Iterator for Passes {
    type Item = Frame;

    fn next(&mut self) -> Option<Frame> {
        let time_s = self.frames as f64 / FRAMES_PER_S;
        self.frames += 1;
        let number = (time_s / PERIOD_S) as u64;
        if number != self.current.0 {
            self.current = (number, pass(self.seed, number));
        }
        let mut frame = self.renderer.draw(&self.current.1.actors, time_s % PERIOD_S);
        frame.time_s = time_s;
        Some(frame)
    }
}

fn pass(seed: u64, number: u64) -> Scene {
    let pass_seed = seed.rotate_left(32) ^ number;
    let person = Person::adult(seed);
    let speed_m_s =
        person.gait.speed_m_s * Random::seed_from_u64(pass_seed).random_range(0.95..1.05);
    Scene::pass(person.at_speed(speed_m_s), VIEWPOINT, 180.0 * (number % 2) as f64, pass_seed)
}
