//! The JSON messages. Readers pass over keys that they do not know, except in commands.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::assessment::{TestKind, WalkId};
use crate::clock::{BootId, Uptime};
use crate::config::{Mode, Tuning};

pub const ONLINE: &str = "online";
pub const OFFLINE: &str = "offline";

/// What a unit is. It changes only with a restart.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Info {
    pub version: String,
    pub board: String,
    pub source: SourceKind,
    /// The engine and kernels that really run.
    pub engine: String,
    pub kernels: String,
    /// SHA-256 by model.
    pub models: BTreeMap<String, String>,
    pub calibration: Option<Calibration>,
    pub settings: Option<Tuning>,
}

/// Where a unit's frames come from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SourceKind {
    Recording,
    Simulated,
    #[default]
    #[serde(other)]
    Camera,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Calibration {
    pub image_size: [usize; 2],
    pub floor_marks: usize,
}

/// A moment on one unit's own clock.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Moment {
    pub boot: BootId,
    pub uptime_ms: Uptime,
}

/// How a unit is doing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Health {
    #[serde(flatten)]
    pub sent: Moment,
    /// Known once the hub or a time server has told the unit the time.
    pub boot_started_at: Option<Timestamp>,
    pub mode: Option<Mode>,
    #[serde(flatten)]
    pub sight: Sight,
    pub temperature_c: Option<f64>,
    pub throttled: Option<bool>,
    /// Records that wait for the hub's receipt.
    pub outbox_depth: u64,
    pub outbox_used_pct: f64,
    /// Records that could be neither stored nor sent since the daemon started.
    pub lost: u64,
    /// Each names something that needs a person, and the remedy.
    pub warnings: Vec<String>,
}

/// The camera's part of [`Health`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Sight {
    /// Text, so that an older hub can show a newer unit's states.
    pub camera: String,
    pub camera_moved: bool,
    /// Of the frames that were analysed.
    pub frames_per_s: f64,
    pub dropped_frames: u64,
}

impl Sight {
    /// The camera's state, unless that is one that a sound camera has.
    pub fn fault(&self) -> Option<&str> {
        let sound = ["", "starting", "live", "private", "asleep"];
        Some(self.camera.as_str()).filter(|state| !sound.contains(state))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Receipt {
    /// Stored or set aside, and on the hub's disk. The unit need not send them again.
    pub ids: Vec<WalkId>,
    /// Absent while the hub's own clock is unset.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time: Option<Timestamp>,
    /// The health message that this answers, from which the unit knows how old `time` is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answers: Option<Moment>,
    /// The hub has just connected, and may have missed what was sent before.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub greeting: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Command {
    /// Comes back in the reply. A command that arrives twice is carried out once.
    pub id: String,
    pub expires_at: Timestamp,
    #[serde(flatten)]
    pub action: Action,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "command", rename_all = "snake_case", deny_unknown_fields)]
pub enum Action {
    /// Opens the camera of a unit that measures on request.
    Measure {
        duration_s: u32,
    },
    Set {
        mode: Mode,
    },
    /// The unit restarts with them.
    Configure {
        settings: Tuning,
    },
    /// Without `go_at`, "go" is the moment at which the command arrives.
    TimedTest {
        test: TestKind,
        go_at: Option<Timestamp>,
    },
    /// Sends the receipted records that the unit still has.
    Resend {},
    Restart {},
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    /// `None` when the command had no readable id.
    pub id: Option<String>,
    pub ok: bool,
    pub message: String,
    /// The id that a timed test's result will have.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub record: Option<WalkId>,
}

pub fn to_json(message: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(message).expect("messages have only text keys")
}
