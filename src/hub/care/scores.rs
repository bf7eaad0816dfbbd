//! An EVGS form as a clinician has signed it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::assessment::Side;
use crate::assessment::evgs::{Form, Item, Total};

/// For the left leg and the right. An item that nobody could judge is absent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Scores([BTreeMap<Item, u8>; 2]);

impl Scores {
    pub fn get(&self, side: Side, item: Item) -> Option<u8> {
        self.0[side as usize].get(&item).copied()
    }

    pub fn is_empty(&self) -> bool {
        self.0.iter().all(BTreeMap::is_empty)
    }

    pub fn total(&self, side: Side) -> Total {
        self.total_shared_with(side, &[])
    }

    /// Over the items that all the others have too.
    pub fn total_shared_with(&self, side: Side, others: &[&Self]) -> Total {
        let is_shared = |item| others.iter().all(|other| other.get(side, item).is_some());
        let shared = self.0[side as usize].iter().filter(|(item, _)| is_shared(**item));
        shared.map(|(_, &score)| score).collect()
    }
}

impl FromIterator<(Side, Item, u8)> for Scores {
    fn from_iter<I: IntoIterator<Item = (Side, Item, u8)>>(scores: I) -> Self {
        let mut legs = Self::default();
        for (side, item, score) in scores {
            legs.0[side as usize].insert(item, score);
        }
        legs
    }
}

/// With its proposals.
impl From<&Form> for Scores {
    fn from(form: &Form) -> Self {
        form.iter().map(|(side, item, rating)| (side, item, rating.score)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_item_that_one_form_lacks_counts_in_neither_total() {
        let before =
            Scores::from_iter([Item::HeelLift, Item::FootRotation].map(|it| (Side::Left, it, 2)));
        let after = Scores::from_iter([(Side::Left, Item::HeelLift, 1)]);
        assert_eq!(before.total(Side::Left), Total { score: 4, items: 2 });
        assert_eq!(before.total_shared_with(Side::Left, &[&after]), Total { score: 2, items: 1 });
    }
}
