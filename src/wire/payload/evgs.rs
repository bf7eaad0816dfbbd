//! A walk's Edinburgh Visual Gait Score in whole numbers. Its figures are left behind.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{from_whole, to_whole};
use crate::assessment::Side;
use crate::assessment::evgs::{Form, Item, Rating, Reading, Source, WORST_SCORE};

/// For each leg, by item: the score, and the reading unless the score is the network's.
#[derive(Serialize, Deserialize)]
pub(super) struct PackedForm([BTreeMap<u8, (u8, Option<PackedReading>)>; 2]);

/// Tenths, percent of the cycle, milliseconds after the walk's start, strides, whether it is the
/// far leg, and the network's score.
type PackedReading = (i16, u8, i32, u8, bool, Option<u8>);

impl PackedForm {
    pub(super) fn pack(form: &Form, after_start: impl Fn(f64) -> i32) -> Option<Self> {
        let reading = |it: &Reading| {
            let (tenths, at) = (to_whole(it.value, 1) as i16, after_start(it.time_s));
            (tenths, it.cycle_pct, at, it.strides, it.far_leg, it.network_score)
        };
        let pack = |rating: &Rating| (rating.score, rating.reading().map(reading));
        let leg = |side| form.leg(side).iter().map(|(&item, it)| (item as u8, pack(it))).collect();
        (!form.is_empty()).then(|| Self(Side::BOTH.map(leg)))
    }

    pub(super) fn unpack(self, time_s: impl Fn(i32) -> f64) -> Result<Form, &'static str> {
        let reading = |(tenths, cycle_pct, at, strides, far_leg, second): PackedReading| Reading {
            value: from_whole(tenths, 1),
            cycle_pct,
            time_s: time_s(at),
            strides: strides.max(1),
            far_leg,
            network_score: second.filter(|&score| score <= WORST_SCORE),
            walk: None,
            figure: None,
        };
        let mut form = Form::default();
        for (side, leg) in Side::BOTH.into_iter().zip(self.0) {
            for (code, (score, packed)) in leg {
                let source =
                    packed.map_or(Source::Network, |it| Source::Measured(reading(it).into()));
                let rating = Rating { score, source };
                let item = Item::from_repr(code).filter(|_| rating.score <= WORST_SCORE);
                form.insert(side, item.ok_or("no such EVGS item or score")?, rating);
            }
        }
        Ok(form)
    }
}
