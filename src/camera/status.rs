//! How the camera is doing, for health reports and the doctor.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum State {
    #[default]
    Starting,
    Live,
    /// Frames come, but too dark to see anyone in.
    Dark,
    /// Frames come, but all the same.
    Frozen,
    /// The camera is there, but no frames come.
    Stalled,
    /// The device is gone, or the network camera cannot be reached.
    Unplugged,
    /// The camera cannot be used for another reason.
    Failed,
    /// Closed by the privacy switch.
    Private,
    /// Closed until the presence sensor or a request wakes it.
    Asleep,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Status {
    pub state: State,
    /// Cause and remedy, when the state is a fault.
    pub detail: Option<String>,
    /// Frames a second that the camera delivers, over the last few seconds.
    pub rate_hz: f64,
    /// Frames passed on to be measured, since the start.
    pub frames: u64,
    /// Frames that were damaged, or came while measuring was behind, since the start.
    pub dropped: u64,
    /// Times that a working camera had to be closed and opened again.
    pub restarts: u64,
    /// Of the upright picture.
    pub size: Option<[usize; 2]>,
    /// Of the brightest twentieth of the picture, from 0 for black to 1 for white.
    pub brightness: Option<f64>,
}
