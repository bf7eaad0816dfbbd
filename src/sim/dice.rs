//! Seeded draws, in the few shapes that the simulator needs.

use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

use super::Random;
use super::curve::mix;
use crate::pose::Side;

pub(super) struct Dice(pub Random);

impl Dice {
    /// Dice with the same seed and another `purpose` are unrelated.
    pub fn new(seed: u64, purpose: u8) -> Self {
        Self(Random::seed_from_u64(seed ^ u64::from(purpose) << 56))
    }

    pub fn between(&mut self, from: f64, to: f64) -> f64 {
        mix(from, to, self.0.random())
    }

    /// Normal, and held within 2.5 standard deviations.
    pub fn around(&mut self, mean: f64, sd: f64) -> f64 {
        mean + sd * self.0.sample::<f64, _>(StandardNormal).clamp(-2.5, 2.5)
    }

    /// A factor around 1 whose logarithm has that standard deviation.
    pub fn factor(&mut self, sd: f64) -> f64 {
        self.around(0.0, sd).exp()
    }

    pub fn chance(&mut self, probability: f64) -> bool {
        self.0.random::<f64>() < probability
    }

    pub fn side(&mut self) -> Side {
        Side::BOTH[usize::from(self.chance(0.5))]
    }

    /// Of any brightness, and seldom garish.
    pub fn colour(&mut self) -> [u8; 3] {
        let grey = self.between(30.0, 215.0);
        [(); 3].map(|()| self.around(grey, 30.0) as u8)
    }

    /// One of the choices, each as likely as its weight.
    pub fn weighted<T: Copy>(&mut self, choices: &[(T, f64)]) -> T {
        use rand::seq::IndexedRandom;
        choices.choose_weighted(&mut self.0, |choice| choice.1).expect("weights are positive").0
    }
}
