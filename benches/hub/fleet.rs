//! Simulated units. Each has its own certificate and connection, and delivers as a real one does:
//! a window of walks, sent again until the hub's receipt.

use std::sync::Arc;
use std::time::{Duration, Instant};

use gaitd::assessment::{Walker, walk_id_at};
use gaitd::hub::enrolment::{Client, Keys};
use gaitd::unit::delivery::{RESEND, Reach};
use gaitd::wire::{self, Health, Receipt, Sight, Subject, Topic, UnitName};
use jiff::Timestamp;
use rumqttc::{AsyncClient, Event, EventLoop, MqttOptions, Packet, QoS, Transport};
use tokio::sync::Barrier;
use tokio::task::JoinSet;
use uuid::Uuid;

use crate::samples;
use crate::site::Site;

pub const UNITS: usize = 1000;
pub const PATIENT_HEIGHT_M: f64 = 1.6;
/// One walk in this many is of the patient in the unit's room.
pub const PATIENTS_SHARE: usize = 10;
const PATIENCE: Duration = Duration::from_mins(5);
const QUEUED_REQUESTS: usize = 256;

pub fn name(unit: usize) -> UnitName {
    format!("ward-{}/room-{}", unit / 25, unit % 25).parse().unwrap()
}

pub fn health() -> Health {
    let sight = Sight { camera: "live".into(), frames_per_s: 29.9, ..Sight::default() };
    Health { sight, temperature_c: Some(55.0), ..Health::default() }
}

/// A unit's payloads of twelve steps with every finding. Encoding each anew would take more of the
/// machine than the hub does, so only the id and the date are changed.
pub struct Walks {
    /// The patient's, and a passer-by's.
    payloads: [Vec<u8>; 2],
    id_at: usize,
    date_at: usize,
}

impl Walks {
    pub fn of(unit: usize) -> Self {
        let mut record = samples::record(unit as u64);
        record.unit = name(unit);
        let payloads = [PATIENT_HEIGHT_M, 1.85].map(|height_m| {
            let mut walk = samples::walk(unit as u64, 12);
            walk.walker = Some(Walker { height_m, bed: None });
            walk.withheld.clear();
            walk.measures.insert(gaitd::assessment::Measure::Speed, 0.9);
            record.subject = Subject::Walk(walk.into());
            record.encode()
        });
        let find =
            |bytes: &[u8]| payloads[0].windows(bytes.len()).position(|it| it == bytes).unwrap();
        let (id_at, date_at) = (
            find(record.subject.id().as_bytes()),
            find(&record.stamp.at.as_millisecond().to_be_bytes()),
        );
        Self { payloads, id_at, date_at }
    }

    pub fn len(&self) -> usize {
        self.payloads[0].len()
    }

    pub fn payload(&self, id: Uuid, at: Timestamp, is_patients: bool) -> Vec<u8> {
        let mut payload = self.payloads[usize::from(!is_patients)].clone();
        payload[self.id_at..][..16].copy_from_slice(id.as_bytes());
        payload[self.date_at..][..8].copy_from_slice(&at.as_millisecond().to_be_bytes());
        payload
    }
}

pub fn enrol(site: &Site) {
    let mut keys = Keys::open(&site.path("keys")).unwrap();
    for unit in 0..UNITS {
        keys.enrol(Client::Unit(name(unit)), &site.path(&unit.to_string()), Timestamp::now())
            .unwrap();
    }
}

pub struct Delivered {
    pub ids: Vec<Uuid>,
    pub sent_again: usize,
    /// From when all were connected until the last receipt.
    pub took: Duration,
}

/// Each unit has `backlog` walks.
pub fn deliver(site: &Site, backlog: usize) -> Delivered {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(async {
        let (start, mut units) = (Arc::new(Barrier::new(UNITS + 1)), JoinSet::new());
        for unit in 0..UNITS {
            units.spawn(drain(unit, backlog, connect(site, unit).await, start.clone()));
        }
        start.wait().await;
        let began = Instant::now();
        let done = tokio::time::timeout(PATIENCE, units.join_all()).await;
        let (ids, sent_again): (Vec<_>, Vec<_>) =
            done.expect("the hub is not getting through the backlog").into_iter().unzip();
        Delivered { took: began.elapsed(), ids: ids.concat(), sent_again: sent_again.iter().sum() }
    })
}

async fn connect(site: &Site, unit: usize) -> (AsyncClient, EventLoop) {
    let read = |file| std::fs::read(site.path(&format!("{unit}/{file}"))).unwrap();
    let mut options = MqttOptions::new(format!("unit-{unit}"), "localhost", site.broker.port);
    options.set_keep_alive(Duration::from_mins(10));
    options.set_transport(Transport::tls(
        read("ca.pem"),
        Some((read("unit.pem"), read("unit.key"))),
        None,
    ));
    let (client, mut events) = AsyncClient::new(options, QUEUED_REQUESTS);
    events.network_options.set_connection_timeout(60).set_tcp_nodelay(true);
    client.try_subscribe(Topic::Receipt.of(&name(unit)), QoS::AtLeastOnce).unwrap();
    while !matches!(events.poll().await.unwrap(), Event::Incoming(Packet::SubAck(_))) {}
    (client, events)
}

/// Returns the ids that were receipted, and how many payloads were sent again.
async fn drain(
    unit: usize,
    backlog: usize,
    (client, mut events): (AsyncClient, EventLoop),
    start: Arc<Barrier>,
) -> (Vec<Uuid>, usize) {
    let (receipts, mut inbox) = tokio::sync::mpsc::unbounded_channel();
    tokio::spawn(async move {
        while let Ok(event) = events.poll().await {
            if let Event::Incoming(Packet::Publish(message)) = event {
                let _ = receipts.send(serde_json::from_slice::<Receipt>(&message.payload).unwrap());
            }
        }
    });
    let (walks, name) = (Walks::of(unit), name(unit));
    let now = Timestamp::now();
    let date = |index: usize| now - Duration::from_mins(5) * (backlog - index) as u32;
    let ids: Vec<_> = (0..backlog).map(|index| walk_id_at(date(index))).collect();
    let publish =
        |topic: Topic, payload| client.publish(topic.of(&name), QoS::AtLeastOnce, false, payload);
    let send = |index: usize| {
        publish(
            Topic::Assessment,
            walks.payload(ids[index], date(index), index.is_multiple_of(PATIENTS_SHARE)),
        )
    };
    start.wait().await;
    publish(Topic::Health, wire::to_json(&health())).await.unwrap();

    // The first `sent` of those that wait are on their way.
    let (mut waiting, mut sent, mut sent_again) = (Vec::from_iter(0..backlog), 0, 0);
    let (mut backoff, mut reach, mut sent_at) = (RESEND, Reach::default(), Instant::now());
    let mut resend_at = Instant::now() + backoff.pause();
    while !waiting.is_empty() {
        while sent < reach.records().min(waiting.len()) {
            send(waiting[sent]).await.unwrap();
            (sent, sent_at) = (sent + 1, Instant::now());
        }
        if let Ok(receipt) = tokio::time::timeout_at(resend_at.into(), inbox.recv()).await {
            let receipt = receipt.expect("the broker has gone");
            let is_receipted = |index: &usize| receipt.ids.contains(&ids[*index]);
            if !waiting.iter().any(is_receipted) {
                continue;
            }
            sent -= waiting[..sent].iter().copied().filter(is_receipted).count();
            waiting.retain(|index| !is_receipted(index));
            reach.note_receipt(sent_at.elapsed());
            backoff.reset();
        } else {
            sent_again += std::mem::take(&mut sent);
            reach = Reach::default();
        }
        resend_at = Instant::now() + backoff.pause();
    }
    (ids.clone(), sent_again)
}
