//! The `[camera]` and `[board]` sections.

use std::path::PathBuf;

use serde::Deserialize;

use super::values::{Secret, between};

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Camera {
    /// An RTSP address may hold a password.
    pub source: Option<Secret>,
    /// The camera file, with the floor marks.
    pub file: Option<PathBuf>,
    pub rotate: Rotation,
    pub mirror: bool,
    #[serde(deserialize_with = "between::<128, 4096, _>")]
    pub width: u32,
    #[serde(deserialize_with = "between::<96, 4096, _>")]
    pub height: u32,
    #[serde(deserialize_with = "between::<10, 240, _>")]
    pub fps: u32,
}

impl Default for Camera {
    fn default() -> Self {
        let (source, file, rotate, mirror) = Default::default();
        Self { source, file, rotate, mirror, width: 1280, height: 720, fps: 30 }
    }
}

/// Pins are numbered by their place on the 40-pin header.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Board {
    pub light_pin: Option<u32>,
    pub privacy_pin: Option<u32>,
    pub presence_pin: Option<u32>,
    /// How long the camera stays open after the last sign of anyone.
    #[serde(deserialize_with = "between::<10, 86400, _>")]
    pub stay_awake_s: u32,
}

impl Default for Board {
    fn default() -> Self {
        Self { light_pin: None, privacy_pin: None, presence_pin: None, stay_awake_s: 120 }
    }
}

/// Clockwise. Parses from its degrees.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(try_from = "u16")]
pub enum Rotation {
    #[default]
    None = 0,
    Quarter = 90,
    Half = 180,
    ThreeQuarters = 270,
}

#[derive(Debug, thiserror::Error)]
#[error("the rotation must be 0, 90, 180 or 270 degrees, clockwise")]
pub struct BadRotation;

impl Rotation {
    pub const ALL: [Self; 4] = [Self::None, Self::Quarter, Self::Half, Self::ThreeQuarters];
}

impl TryFrom<u16> for Rotation {
    type Error = BadRotation;

    fn try_from(degrees: u16) -> Result<Self, BadRotation> {
        Self::ALL.into_iter().find(|&rotation| rotation as u16 == degrees).ok_or(BadRotation)
    }
}

impl std::str::FromStr for Rotation {
    type Err = BadRotation;

    fn from_str(text: &str) -> Result<Self, BadRotation> {
        text.parse::<u16>().map_err(|_| BadRotation)?.try_into()
    }
}
