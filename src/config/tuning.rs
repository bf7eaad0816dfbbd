//! The settings that a technician may change from the hub.
//!
//! None can cut a unit off from its broker, spoil its floor marks or turn gait signatures on. The
//! frame rate is none of them, since a camera may give another picture at another rate.

use serde::{Deserialize, Serialize};

use super::Config;
use super::values::between;

/// Each is the key of that name in the configuration file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tuning {
    #[serde(deserialize_with = "between::<10, 86400, _>")]
    pub stay_awake_s: u32,
    #[serde(deserialize_with = "between::<0, 90, _>")]
    pub keep_days: u32,
    pub evgs_network: bool,
    pub home_assistant: bool,
}

impl Config {
    pub fn tuning(&self) -> Tuning {
        Tuning {
            stay_awake_s: self.board.stay_awake_s,
            keep_days: self.unit.keep_days,
            evgs_network: self.unit.evgs_network,
            home_assistant: self.unit.home_assistant,
        }
    }

    pub fn tune(&mut self, tuning: Tuning) {
        Tuning {
            stay_awake_s: self.board.stay_awake_s,
            keep_days: self.unit.keep_days,
            evgs_network: self.unit.evgs_network,
            home_assistant: self.unit.home_assistant,
        } = tuning;
    }
}
