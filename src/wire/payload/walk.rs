//! A walk in whole numbers, which CBOR writes in one to three bytes each.
//!
//! Nothing is lost: an [`Assessment`] is already rounded to the precision kept here.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::evgs::PackedForm;
use super::pattern::PackedVerdict;
use super::{TIMES_MS, from_whole, to_whole};
use crate::assessment::{
    Assessment, CURVE_POINTS, Event, EventKind, LegJoint, MAX_EVENTS, MAX_STEPS, Measure, Reason,
    Side, Step, View, WalkId, Walker,
};
use crate::config::Name;

/// Each event's code is its place here.
const EVENT_CODES: [(EventKind, Side); 4] = [
    (EventKind::InitialContact, Side::Left),
    (EventKind::InitialContact, Side::Right),
    (EventKind::ToeOff, Side::Left),
    (EventKind::ToeOff, Side::Right),
];

#[derive(Serialize, Deserialize)]
pub(super) struct Walk {
    start: i64,
    /// This and the times below are milliseconds after `start`.
    end: i32,
    view: View,
    /// Code and time.
    events: heapless::Vec<(u8, i32), MAX_EVENTS>,
    /// Side, end, duration and length.
    steps: heapless::Vec<(u8, i32, i32, Option<i32>), MAX_STEPS>,
    measures: BTreeMap<u8, i32>,
    withheld: BTreeMap<u8, u8>,
    /// Tenths of a degree, each less the one before.
    curves: BTreeMap<u8, heapless::Vec<i16, CURVE_POINTS>>,
    /// Height in centimetres, and bed.
    #[serde(skip_serializing_if = "Option::is_none")]
    walker: Option<(u8, Option<Name>)>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pattern: Option<PackedVerdict>,
    #[serde(skip_serializing_if = "Option::is_none")]
    evgs: Option<PackedForm>,
}

fn code_of<T: PartialEq>(codes: &[T], value: T) -> u8 {
    codes.iter().position(|coded| *coded == value).expect("every value has a code") as u8
}

impl Walk {
    pub(super) fn pack(walk: &Assessment) -> Self {
        let start = to_whole(walk.start_s, 3);
        let after_start = |time_s| (to_whole(time_s, 3) - start) as i32;
        let thousandths = |value| to_whole(value, 3) as i32;
        let event = |event: &Event| {
            (code_of(&EVENT_CODES, (event.kind, event.side)), after_start(event.time_s))
        };
        let step = |step: &Step| {
            let side = code_of(&Side::BOTH, step.side);
            (
                side,
                after_start(step.end_s),
                thousandths(step.time_s),
                step.length_m.map(thousandths),
            )
        };
        let measure = |(&measure, &value): (&Measure, &f64)| {
            (measure as u8, to_whole(value, measure.decimals()) as i32)
        };
        let curve = |(&joint, angles): (&LegJoint, &Vec<f64>)| {
            let tenths = angles.iter().take(CURVE_POINTS).map(|&angle| to_whole(angle, 1));
            let changes = tenths.scan(0, |last, now| Some(now - std::mem::replace(last, now)));
            (joint as u8, changes.map(|change| change as i16).collect())
        };
        Self {
            start,
            end: after_start(walk.end_s),
            view: walk.view,
            events: walk.events.iter().map(event).collect(),
            steps: walk.steps.iter().map(step).collect(),
            measures: walk.measures.iter().map(measure).collect(),
            withheld: walk.withheld.iter().map(|(&m, &reason)| (m as u8, reason as u8)).collect(),
            curves: walk.curves_deg.iter().map(curve).collect(),
            walker: walk.walker.clone().map(|it| (to_whole(it.height_m, 2) as u8, it.bed)),
            pattern: walk.pattern.as_ref().map(PackedVerdict::pack),
            evgs: PackedForm::pack(&walk.evgs, after_start),
        }
    }

    /// Leaves out measures, reasons and joints that only a later release knows.
    pub(super) fn unpack(self, id: WalkId) -> Result<Assessment, &'static str> {
        if self.end < 0 || !TIMES_MS.contains(&self.start) {
            return Err("the walk's times are impossible");
        }
        if self.curves.values().any(|curve| curve.len() != CURVE_POINTS) {
            return Err("a joint curve is too short");
        }
        let time_s = |after_start: i32| from_whole(self.start + i64::from(after_start), 3);
        let event = |&(code, time): &(u8, i32)| {
            let &(kind, side) = EVENT_CODES.get(usize::from(code))?;
            Some(Event { kind, side, time_s: time_s(time) })
        };
        let step = |&(side, end, duration, length): &(u8, i32, i32, Option<i32>)| {
            Some(Step {
                side: *Side::BOTH.get(usize::from(side))?,
                end_s: time_s(end),
                time_s: from_whole(duration, 3),
                length_m: length.map(|length| from_whole(length, 3)),
            })
        };
        let measure = |(&code, &value): (&u8, &i32)| {
            let measure = Measure::from_repr(code)?;
            Some((measure, from_whole(value, measure.decimals())))
        };
        let withheld = |(&measure, &reason): (&u8, &u8)| {
            Some((Measure::from_repr(measure)?, Reason::from_repr(reason)?))
        };
        let curves_deg = self.curves.iter().filter_map(|(&code, changes)| {
            let angles = changes.iter().scan(0, |tenths, &change| {
                *tenths += i32::from(change);
                Some(from_whole(*tenths, 1))
            });
            Some((LegJoint::from_repr(code)?, angles.collect()))
        });
        Ok(Assessment {
            id,
            start_s: time_s(0),
            end_s: time_s(self.end),
            view: self.view,
            events: self.events.iter().map(event).collect::<Option<_>>().ok_or("unknown event")?,
            steps: self.steps.iter().map(step).collect::<Option<_>>().ok_or("unknown side")?,
            measures: self.measures.iter().filter_map(measure).collect(),
            withheld: self.withheld.iter().filter_map(withheld).collect(),
            curves_deg: curves_deg.collect(),
            walker: self.walker.map(|(cm, bed)| Walker { height_m: from_whole(cm, 2), bed }),
            pattern: self.pattern.and_then(PackedVerdict::unpack),
            evgs: self.evgs.map(|form| form.unpack(time_s)).transpose()?.unwrap_or_default(),
            signature: None,
            angles_deg: None,
        })
    }
}
