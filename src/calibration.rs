//! The camera file: marks on the floor, which turn pixels into metres.

use std::fs::File;
use std::io::{ErrorKind, Read};
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};

use crate::config::Name;

pub const FORMAT_VERSION: u32 = 1;
const MAX_BYTES: u64 = 1 << 20;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CameraFile {
    #[serde(default = "first_version")]
    pub version: u32,
    /// Width and height of the upright picture that the pixels refer to.
    #[serde(deserialize_with = "pair")]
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
    #[serde(default, rename = "bed", skip_serializing_if = "Vec::is_empty")]
    pub beds: Vec<Bed>,
    /// The room as it looked when the marks were placed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scene: Option<SceneEdges>,
}

/// A polygon in the picture.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Zone {
    #[serde(deserialize_with = "pairs")]
    pub pixels: Vec<[f64; 2]>,
}

impl Zone {
    pub fn contains(&self, pixel: [f64; 2]) -> bool {
        is_inside(&self.pixels, pixel)
    }
}

/// The floor beside a bed. A walk that begins there carries the bed's name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Bed {
    pub name: Name,
    /// A polygon, measured like the floor marks.
    #[serde(deserialize_with = "pairs")]
    pub floor_m: Vec<[f64; 2]>,
}

impl Bed {
    pub fn contains(&self, floor_m: [f64; 2]) -> bool {
        is_inside(&self.floor_m, floor_m)
    }
}

fn is_polygon(corners: &[[f64; 2]]) -> bool {
    corners.len() >= 3 && corners.as_flattened().iter().all(|at| at.is_finite())
}

fn is_inside(polygon: &[[f64; 2]], [x, y]: [f64; 2]) -> bool {
    let edges = polygon.iter().zip(polygon.iter().cycle().skip(1));
    let crosses = |(a, b): &(&[f64; 2], &[f64; 2])| {
        (a[1] > y) != (b[1] > y) && x < a[0] + (y - a[1]) / (b[1] - a[1]) * (b[0] - a[0])
    };
    edges.filter(crosses).count() % 2 == 1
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
    #[serde(deserialize_with = "pair")]
    pub pixel: [f64; 2],
    #[serde(deserialize_with = "pair")]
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
            beds: Vec::new(),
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
        let read = || {
            let mut text = String::new();
            File::open(path)
                .and_then(|file| file.take(MAX_BYTES).read_to_string(&mut text))
                .map_err(|error| match error.kind() {
                    ErrorKind::InvalidData => anyhow!("it is not UTF-8 text; save it as UTF-8"),
                    _ => anyhow!("{error}; check its name, or make it with `gaitd calibrate`"),
                })?;
            ensure!((text.len() as u64) < MAX_BYTES, "it is over 1 MB, which no camera file is");
            Self::parse(&text)
        };
        read().with_context(|| format!("cannot read the camera file {}", path.display()))
    }

    fn parse(text: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            #[serde(default = "first_version")]
            version: u32,
        }
        // First, because a newer file's keys would be refused as misspelt.
        let Versioned { version } = toml::from_str(text)?;
        ensure!(
            version <= FORMAT_VERSION,
            "it has format version {version}, and this gaitd reads up to {FORMAT_VERSION}; upgrade gaitd"
        );
        let file: Self = toml::from_str(text)?;
        for (number, Zone { pixels }) in (1..).zip(&file.ignored_zones) {
            ensure!(
                is_polygon(pixels),
                "ignored zone {number} is no polygon; give the pixels of three or more corners"
            );
        }
        for Bed { name, floor_m } in &file.beds {
            ensure!(is_polygon(floor_m), "bed {name} is no polygon; give three or more corners");
        }
        Ok(file)
    }

    pub fn to_text(&self) -> Result<String> {
        const HEADER: &str =
            "# Floor marks for one camera. They hold only while it stays where it is.";
        Ok(format!("{HEADER}\n{}", toml::to_string(self)?))
    }
}

/// An array would pass over further numbers, and read `[2,5, 0]` as `[2, 5]`.
struct Pair<T>([T; 2]);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Pair<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let two = Vec::deserialize(deserializer)?.try_into().map(Self);
        two.map_err(|_| D::Error::custom("expected two numbers, with a point for decimals"))
    }
}

fn pair<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    deserializer: D,
) -> Result<[T; 2], D::Error> {
    Ok(Pair::deserialize(deserializer)?.0)
}

fn pairs<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<[f64; 2]>, D::Error> {
    Ok(Vec::deserialize(deserializer)?.into_iter().map(|Pair(pair)| pair).collect())
}
