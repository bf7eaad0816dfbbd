//! Records for tests.

use jiff::Timestamp;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use strum::IntoEnumIterator;
use uuid::Uuid;

use crate::assessment::evgs::{Form, Rating, Reading};
use crate::assessment::*;
use crate::clock::Uptime;
use crate::wire::{Record, Stamp, Subject};

/// A walk of `steps` steps with every measure and curve, whose numbers depend on `seed`.
pub fn walk(seed: u64, steps: usize) -> Assessment {
    let mut random = StdRng::seed_from_u64(seed);
    let id = Uuid::from_bytes(random.random());
    let mut number = |low: f64, high, decimals| rounded(random.random_range(low..high), decimals);
    // Up to a year after the camera was opened.
    let start_s = number(0.0, 3.2e7, 3);
    let side = |index: usize| Side::BOTH[index % 2];
    let moment = |index: usize| rounded(start_s + 0.283 * index as f64, 3);
    let kinds = [EventKind::InitialContact, EventKind::ToeOff];
    // No view measures more items than the side's eleven; the network has its say on all 17.
    let mut evgs = Form::default();
    for (side, item) in Form::places() {
        if item as u8 <= 11 {
            let reading = Reading { time_s: moment(steps), ..reading(number(-30.0, 80.0, 1)) };
            evgs.insert(side, item, Rating::measured(item, reading));
        }
        evgs.add_network_score(side, item, number(0.0, 2.0, 0) as u8);
    }
    Assessment {
        id,
        start_s,
        end_s: moment(2 * steps + 4),
        view: View::Oblique,
        events: (0..2 * steps + 4)
            .map(|i| Event { kind: kinds[i % 2], side: side(i.div_ceil(2)), time_s: moment(i) })
            .collect(),
        steps: (1..=steps)
            .map(|i| Step {
                side: side(i),
                end_s: moment(2 * i),
                time_s: number(0.3, 2.0, 3),
                length_m: (i != 2).then_some(number(-0.1, 1.0, 3)),
            })
            .collect(),
        measures: Measure::iter().skip(1).map(|m| (m, number(-60.0, 60.0, m.decimals()))).collect(),
        withheld: [(Measure::Speed, Reason::CameraMoved)].into(),
        curves_deg: LegJoint::iter()
            .map(|joint| (joint, (0..CURVE_POINTS).map(|_| number(10.0, 35.0, 1)).collect()))
            .collect(),
        walker: Some(Walker { height_m: 1.72, bed: "4a".parse().ok() }),
        pattern: Some(match seed % 3 {
            0 => Verdict::Withheld(Doubt::UnlikeAll),
            sided => Verdict::Named(Pattern {
                label: Label::Neuropathic,
                probability: number(0.8, 0.99, 2),
                severity: Some(Severity::Severe),
                side: (sided == 1).then_some(Side::Right),
                attention: Vec::new(),
            }),
        }),
        evgs,
        signature: None,
        angles_deg: None,
    }
}

pub fn reading(value: f64) -> Reading {
    Reading {
        value,
        cycle_pct: 72,
        time_s: 1.5,
        strides: 3,
        far_leg: false,
        network_score: None,
        walk: None,
        figure: None,
    }
}

/// Every optional part is filled in, which no real test's is.
pub fn timed_test(seed: u64) -> TimedTest {
    let timing = Timing {
        duration_s: 11.234,
        started_by: Trigger::Go,
        stopped_by: Trigger::Seated,
        rises_s: [101.5, 103.001].into(),
        to_fifth_stand_s: Some(10.5),
        phases_s: Some(TugPhases {
            rise: 1.5,
            walk_out: 3.0,
            turn: 1.734,
            walk_back: 2.9,
            sit: 2.1,
        }),
        speed_m_s: Some(0.987),
    };
    let (id, outcome) = (Uuid::from_u64_pair(1, seed), Outcome::Timed(timing));
    TimedTest { id, test: TestKind::Tug, start_s: 100.0, end_s: 111.234, outcome }
}

pub fn record(seed: u64) -> Record {
    Record {
        subject: Subject::Walk(walk(seed, 12).into()),
        unit: "ward-3/corridor".parse().unwrap(),
        stamp: Stamp {
            boot: Uuid::from_u128(7),
            uptime: Uptime(1000 * (seed % 1_000_000)),
            at: Timestamp::from_second(1_800_000_000 + (seed % 1_000_000) as i64).unwrap(),
            at_uncertain: false,
        },
    }
}

/// Those of different seeds are unlike each other.
pub fn signature(seed: u64) -> GaitSignature {
    let mut random = StdRng::seed_from_u64(seed);
    let model = SignatureModel { tag: [1; 8], match_from_thousandths: 700 };
    GaitSignature::new(model, [(); SIGNATURE_VALUES].map(|()| random.random_range(-1.0..1.0)))
        .expect("it has a direction")
}
