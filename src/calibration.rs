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
    /// The lens's barrel distortion: the fraction by which the picture's corners must move out for
    /// straight lines to look straight. Without it, it is fitted to six or more marks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub barrel: Option<f64>,
    #[serde(default, rename = "floor_point")]
    pub floor_points: Vec<FloorPoint>,
    /// Mirrors, screens and beds: nobody whose hips lie in one of these is followed.
    #[serde(default, rename = "ignore", skip_serializing_if = "Vec::is_empty")]
    pub ignored_zones: Vec<Zone>,
    /// The room as it looked when the marks were placed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scene: Option<SceneEdges>,
}

/// A polygon in the picture.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Zone {
    pub pixels: Vec<[f64; 2]>,
}

impl Zone {
    pub fn contains(&self, [x, y]: [f64; 2]) -> bool {
        let edges = self.pixels.iter().zip(self.pixels.iter().cycle().skip(1));
        let crosses = |(a, b): &(&[f64; 2], &[f64; 2])| {
            (a[1] > y) != (b[1] > y) && x < a[0] + (y - a[1]) / (b[1] - a[1]) * (b[0] - a[0])
        };
        edges.filter(crosses).count() % 2 == 1
    }
}

/// The strength of edges in each column and each row of the picture: enough to tell that the
/// camera has moved, and too little to draw a picture from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SceneEdges {
    pub columns: Vec<u16>,
    pub rows: Vec<u16>,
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
        Self {
            version: FORMAT_VERSION,
            image_size,
            barrel: None,
            floor_points,
            ignored_zones: Vec::new(),
            scene: None,
        }
    }

    /// The ignored zones in shares of the picture's width and height, which hold at any resolution.
    pub fn ignored_shares(&self) -> Vec<Zone> {
        let share =
            |pixel: &[f64; 2]| [0, 1].map(|axis| pixel[axis] / self.image_size[axis] as f64);
        self.ignored_zones
            .iter()
            .map(|zone| Zone { pixels: zone.pixels.iter().map(share).collect() })
            .collect()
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
