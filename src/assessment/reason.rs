//! Why a measure was withheld.

/// The numbers are stored and sent, so they never change. The wording may.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    strum::Display,
    strum::EnumIter,
    strum::FromRepr,
)]
#[repr(u8)]
pub enum Reason {
    #[strum(to_string = "needs floor marks or the walker's height")]
    NoScale = 0,
    #[strum(to_string = "needs floor marks, or a height and a side view")]
    NeedsFloorMarks = 1,
    #[strum(to_string = "needs a view from the side")]
    NeedsSideView = 2,
    #[strum(to_string = "needs a view along the walk")]
    NeedsViewAlong = 3,
    #[strum(to_string = "too few strides")]
    TooFewStrides = 4,
    #[strum(to_string = "too short for steady walking")]
    NotSteady = 5,
    #[strum(to_string = "the feet are hidden")]
    FeetHidden = 6,
    #[strum(to_string = "the limb is hidden")]
    LimbHidden = 7,
    #[strum(to_string = "the walker is too small in the picture")]
    TooSmall = 8,
    #[strum(to_string = "the camera has moved")]
    CameraMoved = 9,
    #[strum(to_string = "the walker does not fit the floor marks")]
    OffTheFloor = 10,
    #[strum(to_string = "nobody steps at that pace: the video is slowed or sped up")]
    WrongClock = 11,
    #[strum(to_string = "needs this leg on the camera's side")]
    FarLeg = 12,
}
