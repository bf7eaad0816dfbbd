//! From the broker into the store. A receipt leaves only after the commit that covers it.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::Timestamp;
use tracing::{error, info, warn};
use uuid::Uuid;

use super::Shared;
use super::chores::Nudge;
use super::store::{Parcel, Store};
use crate::clock::{self, Clock, System};
use crate::wire::{self, Action, Health, LinkEvent, Message, Receipt, Reply, Topic, UnitName};

/// Whatever arrives during one commit goes into the next, up to this many messages.
const MAX_BATCH: usize = 2048;
/// Between commits, so that a page that has something to write gets its turn.
const PAUSE: Duration = Duration::from_millis(2);
/// In a flood, receipts wait this long, so that each covers several walks. Units resend after 2 s.
const GATHER_FOR: Duration = Duration::from_millis(500);
/// Begins the id of the command that fetches records again after a restore.
const RESEND_ID: &str = "restored-";
/// A unit follows each reply with a health message, so asking at each would never end.
const ASK_AGAIN_AFTER: Duration = Duration::from_secs(20);

/// What keeps walks from arriving just now, with the remedy.
#[derive(Clone, Debug, Default)]
pub struct Trouble {
    pub broker: Option<String>,
    pub store: Option<String>,
    pub connected_at: Option<Instant>,
}

pub enum Event {
    /// Connected, or else why not.
    Broker(Option<String>),
    Arrived(UnitName, Arrival),
    Stop,
}

pub enum Arrival {
    Parcel(Box<Parcel>),
    Other(Topic, Message),
}

impl Event {
    /// Records are read here, on the link's thread, while ingest's own waits for the disk.
    pub fn of(event: LinkEvent) -> Option<Self> {
        let message = match event {
            LinkEvent::Up => return Some(Self::Broker(None)),
            LinkEvent::Down(why) => return Some(Self::Broker(Some(why))),
            LinkEvent::Message(message) => message,
        };
        let Some((unit, topic)) = Topic::parse(&message.topic) else {
            warn!("ignored a message on {:?}, which names no unit", message.topic);
            return None;
        };
        let arrival = match topic {
            // This is how a retained message is cleared.
            _ if message.payload.is_empty() => return None,
            Topic::Assessment | Topic::Signature => {
                Arrival::Parcel(Parcel::open(&message.payload).into())
            }
            _ => Arrival::Other(topic, message),
        };
        Some(Self::Arrived(unit, arrival))
    }
}

/// Runs until it is dropped.
pub struct Ingest {
    events: SyncSender<Event>,
    thread: Option<JoinHandle<()>>,
}

/// Holds the broker back when it is full.
pub fn inbox() -> (SyncSender<Event>, Receiver<Event>) {
    mpsc::sync_channel(MAX_BATCH)
}

impl Ingest {
    pub fn start(
        hub: Arc<Shared>,
        (events, inbox): (SyncSender<Event>, Receiver<Event>),
        chores: Nudge,
    ) -> Result<Self> {
        let store =
            Store::open(&hub.settings.state)?.with_large_cache()?.with_signatures(&hub.settings)?;
        let batch = store.batch(System.wall())?;
        let readmitted = batch.readmit(None)?;
        batch.commit()?;
        if readmitted > 0 {
            info!("stored {readmitted} records that an earlier release had set aside");
        }
        let worker = Worker {
            store,
            hub,
            chores,
            unsent: HashMap::new(),
            sent_at: Instant::now(),
            asked: HashMap::new(),
        };
        Ok(Self { events, thread: Some(std::thread::spawn(|| worker.run(inbox))) })
    }
}

impl Drop for Ingest {
    fn drop(&mut self) {
        let _ = self.events.send(Event::Stop);
        self.thread.take().map(JoinHandle::join);
    }
}

struct Worker {
    store: Store,
    hub: Arc<Shared>,
    chores: Nudge,
    /// For what has been committed.
    unsent: HashMap<UnitName, Receipt>,
    sent_at: Instant,
    /// When each unit was last asked for the records that a restore has lost.
    asked: HashMap<UnitName, Instant>,
}

impl Worker {
    fn run(mut self, inbox: Receiver<Event>) {
        let mut is_stopping = false;
        while !is_stopping {
            let first = self.unsent.is_empty().then(|| inbox.recv().unwrap_or(Event::Stop));
            let mut messages = Vec::new();
            for event in first.into_iter().chain(inbox.try_iter()).take(MAX_BATCH) {
                match event {
                    Event::Arrived(unit, arrival) => messages.push((unit, arrival)),
                    Event::Broker(failure) => self.note_broker(failure),
                    Event::Stop => is_stopping = true,
                }
            }
            let is_behind = messages.len() == MAX_BATCH && !is_stopping;
            if !messages.is_empty() {
                let outcome = self.store(messages);
                self.note(outcome);
            }
            // In a flood, walks come first; each minute's chores catch up with them.
            if !is_behind && self.unsent.values().any(|receipt| !receipt.ids.is_empty()) {
                self.chores.records_arrived();
            }
            if !is_behind || self.sent_at.elapsed() >= GATHER_FOR {
                self.send_receipts();
            }
            std::thread::sleep(PAUSE);
        }
        // Lets the link's thread go, should it be waiting for room.
        drop(inbox);
    }

    fn note_broker(&self, failure: Option<String>) {
        let mut trouble = self.hub.trouble.lock().unwrap();
        trouble.connected_at = failure.is_none().then(Instant::now);
        trouble.broker = failure;
        // Alerts may have been waiting for the broker.
        self.chores.records_arrived();
    }

    fn note(&self, outcome: Result<()>) {
        let failure = outcome.err().map(|error| {
            format!(
                "cannot store walks: {error:#}. Units keep them meanwhile; check the hub's disk"
            )
        });
        let before =
            std::mem::replace(&mut self.hub.trouble.lock().unwrap().store, failure.clone());
        match (before, failure) {
            (Some(_), Some(_)) => std::thread::sleep(Duration::from_millis(100)),
            (None, Some(failure)) => error!("{failure}"),
            (Some(_), None) => info!("storing walks again"),
            (None, None) => {}
        }
    }

    fn store(&mut self, messages: Vec<(UnitName, Arrival)>) -> Result<()> {
        let now = System.wall();
        let batch = self.store.batch(now)?;
        // Should the batch fail, they are all dropped, and the units send those records again.
        let mut receipts = std::mem::take(&mut self.unsent);
        for (unit, arrival) in messages {
            match arrival {
                Arrival::Parcel(parcel) => {
                    if let Some(id) = batch.parcel(&unit, *parcel)? {
                        receipts.entry(unit).or_default().ids.push(id);
                    }
                }
                Arrival::Other(topic, message) => {
                    self.take(&unit, topic, &message, now, &mut receipts)?
                }
            }
        }
        batch.commit()?;
        self.unsent = receipts;
        Ok(())
    }

    fn send_receipts(&mut self) {
        self.sent_at = Instant::now();
        let time = Some(System.wall()).filter(|&now| clock::is_plausible(now));
        for (unit, receipt) in std::mem::take(&mut self.unsent) {
            let is_answer = receipt.answers.is_some();
            self.hub.post.publish(Topic::Receipt, &unit, &Receipt { time, ..receipt });
            // After the answer, which sets the clock by which the unit judges a command.
            if is_answer && self.store.owes_records(&unit).unwrap_or(false) {
                self.ask_for_records(unit);
            }
        }
    }

    /// Adds one message to the batch, and its answer to the unit's receipt.
    fn take(
        &self,
        unit: &UnitName,
        topic: Topic,
        Message { payload, retained, .. }: &Message,
        now: Timestamp,
        receipts: &mut HashMap<UnitName, Receipt>,
    ) -> Result<()> {
        let mut answer =
            |add: &dyn Fn(&mut Receipt)| add(receipts.entry(unit.clone()).or_default());
        match topic {
            Topic::Status => {
                let online = payload == wire::ONLINE.as_bytes();
                self.store.take_status(unit, online, now)?;
                if online && *retained {
                    answer(&|receipt| receipt.greeting = true);
                }
            }
            Topic::Info => {
                if let Some(info) = parse(unit, topic, payload) {
                    self.store.take_info(unit, &info, now)?;
                }
            }
            Topic::Health => {
                if let Some(health) = parse::<Health>(unit, topic, payload) {
                    self.store.take_health(unit, &health, now)?;
                    answer(&|receipt| receipt.answers = Some(health.sent));
                }
            }
            Topic::Reply => {
                if let Some(Reply { id: Some(id), ok: true, message, .. }) =
                    parse(unit, topic, payload)
                    && id.starts_with(RESEND_ID)
                {
                    self.store.mark_resent(unit, &message, now)?;
                }
            }
            Topic::Ping => answer(&|_| {}),
            Topic::Alert => {
                if let Some(alert) = parse(unit, topic, payload) {
                    self.store.take_echo(&alert)?;
                }
            }
            Topic::Assessment | Topic::Signature | Topic::Receipt | Topic::Command => {}
        }
        Ok(())
    }

    fn ask_for_records(&mut self, unit: UnitName) {
        if self.asked.get(&unit).is_none_or(|at| at.elapsed() > ASK_AGAIN_AFTER) {
            self.hub.post.send(&unit, format!("{RESEND_ID}{}", Uuid::new_v4()), Action::Resend {});
            self.asked.insert(unit, Instant::now());
        }
    }
}

fn parse<T: serde::de::DeserializeOwned>(unit: &UnitName, topic: Topic, json: &[u8]) -> Option<T> {
    let ignore = |error: &serde_json::Error| {
        let (line, column) = (error.line(), error.column());
        warn!("ignored {topic} from {unit}: bad JSON at line {line}, column {column}");
    };
    serde_json::from_slice(json).inspect_err(ignore).ok()
}
