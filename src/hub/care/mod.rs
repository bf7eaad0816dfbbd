//! What the hub makes of a patient's walks: daily figures, trends and alerts.

pub mod change;
mod conditions;
pub mod figures;
pub mod roster;
pub(super) mod rounds;
mod scores;
pub mod standing;
pub mod videos;

pub use self::conditions::{ASPECTS, Conditions};
pub use self::scores::Scores;

/// Something that a user asked for and cannot have. Its words go to them, with the remedy.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Refused(pub String);

/// Returns a [`Refused`] with these words.
macro_rules! refuse {
    ($($words:tt)*) => { return Err($crate::hub::care::Refused(format!($($words)*)).into()) };
}
pub(super) use refuse;
