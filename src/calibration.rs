//! The camera file: marks on the floor, which turn pixels into metres.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

pub const FORMAT_VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CameraFile {
    #[serde(default = "first_version")]
    pub version: u32,
    /// Width and height of the upright picture that the pixels refer to.
    pub image_size: [usize; 2],
    #[serde(default, rename = "floor_point")]
    pub floor_points: Vec<FloorPoint>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FloorPoint {
    pub pixel: [f64; 2],
    pub floor_m: [f64; 2],
}

fn first_version() -> u32 {
    1
}

impl CameraFile {
    pub fn new(image_size: [usize; 2], floor_points: Vec<FloorPoint>) -> Self {
        Self { version: FORMAT_VERSION, image_size, floor_points }
    }

    /// Checks the file's form. Whether its marks make a camera is for `gait::Camera::from_marks`.
    pub fn read(path: &Path) -> Result<Self> {
        let parse = || {
            let file: Self = toml::from_str(&std::fs::read_to_string(path)?)?;
            ensure!(
                file.version <= FORMAT_VERSION,
                "it has format version {}, and this gaitd reads up to {FORMAT_VERSION}; upgrade gaitd",
                file.version
            );
            Ok(file)
        };
        parse().with_context(|| format!("cannot read the camera file {}", path.display()))
    }
}
