//! How someone walked. Walks are compared only under the same conditions.

use std::fmt;

use rusqlite::ToSql;
use rusqlite::types::{FromSql, FromSqlError, FromSqlResult, ToSqlOutput, ValueRef};

pub struct Aspect {
    pub key: &'static str,
    pub label: &'static str,
    /// A choice is stored by its place, so the lists only grow at the end.
    pub choices: &'static [&'static str],
}

const UNKNOWN: &str = "not recorded";
const USUAL_PACE: &str = "usual pace";

pub const ASPECTS: [Aspect; 5] = [
    Aspect {
        key: "aid",
        label: "Walking aid",
        choices: &[UNKNOWN, "no aid", "stick", "two sticks", "crutches", "frame", "rollator"],
    },
    Aspect {
        key: "assistance",
        label: "Assistance",
        choices: &[UNKNOWN, "independent", "supervised", "one helper", "two helpers"],
    },
    Aspect {
        key: "orthosis",
        label: "Orthosis",
        choices: &[UNKNOWN, "no orthosis", "left AFO", "right AFO", "both AFOs", "other orthosis"],
    },
    Aspect {
        key: "footwear",
        label: "Footwear",
        choices: &[UNKNOWN, "shoes", "slippers", "socks", "barefoot"],
    },
    Aspect { key: "pace", label: "Pace", choices: &[USUAL_PACE, "fast pace"] },
];

/// One choice for each of [`ASPECTS`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Conditions([u8; ASPECTS.len()]);

impl Conditions {
    /// An aspect that none of the words names gets its first choice.
    pub fn named<'a>(words: impl IntoIterator<Item = &'a str> + Clone) -> Self {
        Self(ASPECTS.map(|Aspect { choices, .. }| {
            let is_named = |choice: &&str| words.clone().into_iter().any(|word| word == *choice);
            // From the end, since every aspect begins with the same words for "unknown".
            choices.iter().rposition(is_named).unwrap_or(0) as u8
        }))
    }

    /// Norms hold for no other.
    pub fn is_at_usual_pace(self) -> bool {
        self.choices().contains(&USUAL_PACE)
    }

    pub fn choices(self) -> [&'static str; ASPECTS.len()] {
        std::array::from_fn(|aspect| ASPECTS[aspect].choices[usize::from(self.0[aspect])])
    }
}

/// As in "stick, supervised, usual pace".
impl fmt::Display for Conditions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let choices = self.choices();
        let known: Vec<_> = choices.into_iter().filter(|&choice| choice != UNKNOWN).collect();
        let gap = if choices[0] == UNKNOWN { "aid not recorded, " } else { "" };
        write!(f, "{gap}{}", known.join(", "))
    }
}

impl ToSql for Conditions {
    fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
        self.0.to_sql()
    }
}

impl FromSql for Conditions {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        let places = <[u8; ASPECTS.len()]>::column_result(value)?;
        let is_known = places.iter().zip(ASPECTS).all(|(&at, it)| it.choices.len() > at.into());
        is_known.then_some(Self(places)).ok_or(FromSqlError::InvalidType)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_choice_names_one_aspect_alone() {
        for (aspect, Aspect { choices, .. }) in ASPECTS.iter().enumerate() {
            for (place, &choice) in choices.iter().enumerate() {
                let mut expected = Conditions::default();
                expected.0[aspect] = place as u8;
                assert_eq!(Conditions::named([choice]), expected);
                assert_eq!(Conditions::named(expected.choices()), expected);
            }
        }
        assert_eq!(Conditions::default().to_string(), "aid not recorded, usual pace");
    }
}
