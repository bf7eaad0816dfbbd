//! Stand-ins for the units over the demo's beds. They speak MQTT as a unit does, and see no pixels.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use rand::RngExt;

use super::cast::{CAST, Walkers};
use super::{POLL, SITE};
use crate::assessment::new_walk_id;
use crate::clock::{Clock, System};
use crate::wire::{
    self, Action, Calibration, Command, Endpoint, Health, Info, Link, LinkEvent, Moment, Record,
    Reply, Session, Sight, SourceKind, Stamp, Subject, Topic, UnitName,
};

/// How often they report their health, and one of them a walk.
const PERIOD: Duration = Duration::from_secs(15);
/// From "go" to its result.
const TASK_TIME: Duration = Duration::from_secs(5);

/// Over the bed of the patient at that place in [`CAST`].
pub fn unit_of(who: usize) -> UnitName {
    format!("{SITE}/{}", CAST[who].bay).parse().expect("a valid name")
}

pub fn units() -> BTreeSet<UnitName> {
    (0..CAST.len()).map(unit_of).collect()
}

pub fn health() -> Health {
    Health {
        sent: Moment { boot: System.boot(), uptime_ms: System.uptime() },
        sight: Sight { camera: "live".into(), frames_per_s: 30.0, ..Sight::default() },
        temperature_c: Some(rand::random_range(48.0..52.0_f64).round()),
        ..Health::default()
    }
}

pub fn record(who: usize, subject: Subject, at: Timestamp) -> Record {
    let stamp = Stamp { boot: System.boot(), uptime: System.uptime(), at, at_uncertain: false };
    Record { subject, unit: unit_of(who), stamp }
}

pub fn run(broker: Endpoint, mut walkers: Walkers, stop: &AtomicBool) {
    let subscriptions = units().iter().map(|unit| Topic::Command.of(unit)).collect();
    let (events, inbox) = mpsc::channel();
    let session = Session { role: "bays", subscriptions, status_topic: None };
    let link = Link::open(broker, session, move |event| drop(events.send(event)));
    let (mut due, mut results) = (Instant::now() + PERIOD, Vec::<Record>::new());
    while !stop.load(Relaxed) {
        match inbox.recv_timeout(POLL) {
            Ok(LinkEvent::Up) => introduce(&link),
            Ok(LinkEvent::Message(message)) => {
                let command = serde_json::from_slice(&message.payload).ok();
                if let Some(((unit, _), command)) = Topic::parse(&message.topic).zip(command) {
                    results.extend(obey(&link, &unit, command, &mut walkers));
                }
            }
            _ => {}
        }
        if Instant::now() >= due {
            due = Instant::now() + PERIOD;
            units()
                .iter()
                .for_each(|it| link.publish(Topic::Health.of(it), wire::to_json(&health())));
            let who = walkers.random.random_range(0..CAST.len());
            let walk = match CAST[who].speed_m_s(0) {
                Some(speed_m_s) => walkers.walk(who, 0, speed_m_s),
                // Too tall to be suggested as the patient who has stopped.
                None => walkers.nurses_walk(who, CAST[who].height_m + 0.15),
            };
            results.push(record(who, Subject::Walk(walk.into()), System.wall() - TASK_TIME));
        }
        for record in results.extract_if(.., |it| it.stamp.at + TASK_TIME <= System.wall()) {
            link.publish(Topic::Assessment.of(&record.unit), record.encode());
        }
    }
}

fn introduce(link: &Link) {
    let info = Info {
        version: env!("CARGO_PKG_VERSION").into(),
        board: "stand-in".into(),
        source: SourceKind::Simulated,
        calibration: Some(Calibration { image_size: [1280, 720], floor_marks: 4 }),
        ..Info::default()
    };
    for unit in units() {
        link.publish_retained(Topic::Info.of(&unit), wire::to_json(&info));
    }
}

/// The bay's first patient does whatever is asked.
fn obey(link: &Link, unit: &UnitName, command: Command, walkers: &mut Walkers) -> Option<Record> {
    let who = (0..CAST.len()).find(|&who| unit_of(who) == *unit)?;
    let (speed_m_s, soon) = (CAST[who].speed_m_s(0)?, System.wall() + TASK_TIME);
    let result = match command.action {
        Action::Measure { .. } => {
            Some(record(who, Subject::Walk(walkers.walk(who, 0, speed_m_s).into()), soon))
        }
        Action::TimedTest { test, go_at } => {
            let test = walkers.test(new_walk_id(), test, speed_m_s);
            Some(record(who, Subject::Test(test.into()), go_at.unwrap_or(soon)))
        }
        _ => None,
    };
    let test = result.as_ref().filter(|it| matches!(it.subject, Subject::Test(_)));
    let reply = Reply {
        id: Some(command.id),
        ok: result.is_some(),
        message: format!("this stand-in only measures; {SITE}/corridor is a whole unit"),
        record: test.map(|it| it.subject.id()),
    };
    link.publish(Topic::Reply.of(unit), wire::to_json(&reply));
    result
}
