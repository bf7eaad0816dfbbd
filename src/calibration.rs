//! The camera file: marks on the floor, which turn pixels into metres.

use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};

use crate::config::Name;
use crate::text;

pub const FORMAT_VERSION: u32 = 1;
/// The marks' tolerance grows with the picture, so in an absurd one any marks would fit.
const LONGEST_SIDE_PX: usize = 8192;
const MOST_CORNERS: usize = 200;
/// A larger bed zone was typed in centimetres or pixels, and would take in other beds' walks.
const WIDEST_BED_M: f64 = 20.0;
/// A smaller ignored zone was typed in metres or in shares of the picture.
const NARROWEST_ZONE_PX: f64 = 4.0;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CameraFile {
    #[serde(default = "first_version")]
    pub version: u32,
    /// Width and height of the upright picture that the pixels refer to.
    #[serde(deserialize_with = "image_size")]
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
    /// The error follows the bed's name.
    pub fn check(floor_m: &[[f64; 2]]) -> Result<()> {
        let size = check_polygon(floor_m)?;
        ensure!(
            size.iter().all(|&side| side > 0.0 && side <= WIDEST_BED_M),
            "measures {:.1} by {:.1} m; give its corners in metres",
            size[0],
            size[1]
        );
        Ok(())
    }

    pub fn contains(&self, floor_m: [f64; 2]) -> bool {
        is_inside(&self.floor_m, floor_m)
    }
}

/// Gives its width and height.
fn check_polygon(corners: &[[f64; 2]]) -> Result<[f64; 2]> {
    ensure!(
        (3..=MOST_CORNERS).contains(&corners.len())
            && corners.as_flattened().iter().all(|at| at.is_finite()),
        "is no polygon; give from 3 to {MOST_CORNERS} corners"
    );
    let edges = || corners.iter().zip(corners.iter().cycle().skip(1));
    let separates = |(a, b): (&[f64; 2], &[f64; 2]), (c, d): (&[f64; 2], &[f64; 2])| {
        let side = |p: &[f64; 2]| (b[0] - a[0]) * (p[1] - a[1]) - (b[1] - a[1]) * (p[0] - a[0]);
        side(c) * side(d) < 0.0
    };
    // A rectangle's corners in the order of reading make a bow tie of half its area.
    ensure!(
        !edges().any(|one| edges().any(|other| separates(one, other) && separates(other, one))),
        "crosses itself; give its corners in order around it"
    );
    Ok([0, 1].map(|axis| {
        let places = || corners.iter().map(|corner| corner[axis]);
        places().fold(f64::MIN, f64::max) - places().fold(f64::MAX, f64::min)
    }))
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
            let text = text::read(path, 1).map_err(|error| match error.kind() {
                ErrorKind::InvalidData => anyhow!(error),
                _ => anyhow!("{error}; check its name, or make it with `gaitd calibrate`"),
            })?;
            Self::parse(&text)
        };
        read().with_context(|| format!("cannot read the camera file {}", path.display()))
    }

    pub fn parse(text: &str) -> Result<Self> {
        let file: Self = text::from_toml(text, FORMAT_VERSION)?;
        for (number, Zone { pixels }) in (1..).zip(&file.ignored_zones) {
            let size =
                check_polygon(pixels).map_err(|why| anyhow!("ignored zone {number} {why}"))?;
            ensure!(
                size.iter().all(|&side| side > NARROWEST_ZONE_PX),
                "ignored zone {number} is too small to hide anyone; give its corners in pixels"
            );
        }
        for Bed { name, floor_m } in &file.beds {
            Bed::check(floor_m).map_err(|why| anyhow!("bed {name} {why}"))?;
        }
        Ok(file)
    }

    /// Fails rather than give a file that [`Self::read`] would refuse.
    pub fn to_text(&self) -> Result<String> {
        const HEADER: &str =
            "# Floor marks for one camera. They hold only while it stays where it is.";
        let text = format!("{HEADER}\n{}", toml::to_string(self)?);
        Self::parse(&text).map(|_| text)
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

fn image_size<'de, D: Deserializer<'de>>(deserializer: D) -> Result<[usize; 2], D::Error> {
    let is_picture = |size: &[usize; 2]| size.iter().all(|it| (1..=LONGEST_SIDE_PX).contains(it));
    pair(deserializer).ok().filter(is_picture).ok_or_else(|| {
        D::Error::custom("expected the picture's width and height in pixels, as in [1280, 720]")
    })
}

fn pairs<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<[f64; 2]>, D::Error> {
    Ok(Vec::deserialize(deserializer)?.into_iter().map(|Pair(pair)| pair).collect())
}
