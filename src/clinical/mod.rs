//! What healthy people do, and what clinicians read into a result. `docs/measures.md` gives the sources.

mod bands;
pub mod evgs;
mod norms;
mod readings;
mod signs;

pub use self::bands::{BAND_POINTS, joint_band};
pub use self::norms::{is_comparable, norm};
pub use self::readings::{speed_reading, test_readings, usual_limit_s};
pub use self::signs::{Sign, signs};

/// From this age on, the adults' figures hold.
pub const ADULT_YEARS: u8 = 18;

/// How a figure is spread among healthy people.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Norm {
    pub mean: f64,
    pub sd: f64,
}

impl Norm {
    /// Two standard deviations either way, which holds about 19 healthy people in 20.
    pub fn usual(self) -> [f64; 2] {
        self.within(2.0)
    }

    pub fn within(self, deviations: f64) -> [f64; 2] {
        [self.mean - deviations * self.sd, self.mean + deviations * self.sd]
    }
}
