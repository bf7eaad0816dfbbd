//! A person as the camera saw them: landmarks and a silhouette for each frame.

use nalgebra::{Point2, Vector2, Vector3};
use serde::{Deserialize, Serialize};

/// The walker's own left or right.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, strum::Display,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Side {
    Left,
    Right,
}

impl Side {
    pub const BOTH: [Self; 2] = [Self::Left, Self::Right];

    pub fn other(self) -> Self {
        match self {
            Self::Left => Self::Right,
            Self::Right => Self::Left,
        }
    }
}

/// A landmark that comes in a pair, numbered as BlazePose numbers the left one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Joint {
    Ear = 7,
    Shoulder = 11,
    Elbow = 13,
    Wrist = 15,
    Hip = 23,
    Knee = 25,
    Ankle = 27,
    Heel = 29,
    Toe = 31,
}

impl Joint {
    pub fn index(self, side: Side) -> usize {
        self as usize + side as usize
    }
}

pub const LANDMARKS: usize = 33;
pub const NOSE: usize = 0;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Landmark {
    /// In the upright picture, from the top left corner of its first pixel.
    pub pixel: Point2<f32>,
    /// The network's rough guess in 3-D, from mid-hip: x right, y down, z away from the camera.
    /// It gives directions, never lengths.
    pub guess_m: Vector3<f32>,
    /// From 0 to 1. Zero outside the picture.
    pub visibility: f32,
}

/// The person mask over the network's crop, one bit a cell.
#[derive(Clone, Debug, PartialEq)]
pub struct Silhouette {
    /// The top left corner of the crop in the picture.
    pub origin: Point2<f32>,
    pub cell_px: f32,
    /// Bit `x` of row `y` is set where the person is.
    pub rows: Box<[u128; Self::SIDE]>,
}

impl Silhouette {
    pub const SIDE: usize = 128;

    /// A row in which those cells are set. The range lies within a row.
    pub fn bits(cells: std::ops::Range<usize>) -> u128 {
        u128::MAX.unbounded_shr((Self::SIDE - cells.len()) as u32).unbounded_shl(cells.start as u32)
    }

    pub fn covers(&self, pixel: Point2<f32>) -> bool {
        let cell = (pixel - self.origin) / self.cell_px;
        let inside = |at: f32| (0.0..Self::SIDE as f32).contains(&at);
        inside(cell.x) && inside(cell.y) && self.rows[cell.y as usize] >> (cell.x as usize) & 1 == 1
    }
}

/// The luma over a silhouette's square.
#[derive(Clone, PartialEq)]
pub struct Greys(pub Box<[u8; Self::SIDE * Self::SIDE]>);

impl Greys {
    pub const SIDE: usize = 64;
}

/// Leaves the pixels out, so that no picture can reach a log.
impl std::fmt::Debug for Greys {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Greys")
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Pose {
    pub time_s: f64,
    pub landmarks: [Landmark; LANDMARKS],
    pub silhouette: Silhouette,
    /// The silhouette is the frame before's, moved along: right for the trunk, and not for the feet.
    pub is_silhouette_carried: bool,
    /// Only where the signature or the EVGS network runs.
    pub greys: Option<Greys>,
    /// How far the background has slid across the picture since the start, as a camera pans.
    pub scene_shift_px: Vector2<f32>,
}

impl Pose {
    pub fn joint(&self, joint: Joint, side: Side) -> &Landmark {
        &self.landmarks[joint.index(side)]
    }

    /// Whether the person is inside the picture from shoulders to ankles. A limb that is behind the
    /// other is inside, and has a little visibility.
    pub fn is_whole(&self) -> bool {
        let is_inside =
            |joint| Side::BOTH.iter().all(|&side| self.joint(joint, side).visibility > 0.0);
        is_inside(Joint::Ankle) && is_inside(Joint::Shoulder)
    }

    /// The pixel halfway between a left and a right joint.
    pub fn middle(&self, joint: Joint) -> Point2<f32> {
        nalgebra::center(
            &self.joint(joint, Side::Left).pixel,
            &self.joint(joint, Side::Right).pixel,
        )
    }
}

/// One person, followed without doubt about who they are. Frames may be missing.
#[derive(Clone, Debug, PartialEq)]
pub struct Track {
    /// Counts the people followed since the start. It is no identity: who returns gets a new one.
    pub id: u64,
    pub image_size: [usize; 2],
    pub poses: Vec<Pose>,
}
