//! A walk's Edinburgh Visual Gait Score in whole numbers. Its figures are left behind.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{from_whole, to_whole};
use crate::assessment::Side;
use crate::assessment::evgs::{Form, Item, Rating, Reading, Source, WORST_SCORE};

/// For each leg, by item.
#[derive(Serialize, Deserialize)]
pub(super) struct PackedForm([BTreeMap<u8, PackedRating>; 2]);

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum PackedRating {
    Network(u8),
    /// Score, tenths, percent of the cycle, milliseconds after the walk's start, strides, whether
    /// it is the far leg, and the network's score.
    Measured(u8, i16, u8, i32, u8, bool, Option<u8>),
}

impl PackedForm {
    pub(super) fn pack(form: &Form, after_start: impl Fn(f64) -> i32) -> Option<Self> {
        let pack = |rating: &Rating| match rating.reading() {
            None => PackedRating::Network(rating.score),
            Some(it) => PackedRating::Measured(
                rating.score,
                to_whole(it.value, 1) as i16,
                it.cycle_pct,
                after_start(it.time_s),
                it.strides,
                it.far_leg,
                it.network_score,
            ),
        };
        let leg = |side| form.leg(side).iter().map(|(&item, it)| (item as u8, pack(it))).collect();
        (!form.is_empty()).then(|| Self(Side::BOTH.map(leg)))
    }

    pub(super) fn unpack(self, time_s: impl Fn(i32) -> f64) -> Result<Form, &'static str> {
        let mut form = Form::default();
        for (side, leg) in Side::BOTH.into_iter().zip(self.0) {
            for (code, packed) in leg {
                let rating = match packed {
                    PackedRating::Network(score) => Rating { score, source: Source::Network },
                    PackedRating::Measured(
                        score,
                        tenths,
                        cycle_pct,
                        at,
                        strides,
                        far_leg,
                        second,
                    ) => {
                        let reading = Reading {
                            value: from_whole(tenths, 1),
                            cycle_pct,
                            time_s: time_s(at),
                            strides: strides.max(1),
                            far_leg,
                            network_score: second.filter(|&score| score <= WORST_SCORE),
                            walk: None,
                            figure: None,
                        };
                        Rating { score, source: Source::Measured(reading.into()) }
                    }
                };
                let item = Item::from_repr(code).filter(|_| rating.score <= WORST_SCORE);
                form.insert(side, item.ok_or("no such EVGS item or score")?, rating);
            }
        }
        Ok(form)
    }
}
