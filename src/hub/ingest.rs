//! From the broker into the store. A receipt leaves only after the commit that covers it.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread::JoinHandle;
use std::time::Duration;

use anyhow::Result;
use tracing::{error, info, warn};

use super::Shared;
use super::chores::Nudge;
use super::store::{Batch, Store};
use crate::clock::{self, Clock, System};
use crate::wire::{self, Health, LinkEvent, Message, Receipt, Topic, UnitName};

/// Whatever arrives during one commit goes into the next, up to this many messages.
const MAX_BATCH: usize = 2048;

/// What keeps walks from arriving just now, with the remedy.
#[derive(Clone, Debug, Default)]
pub struct Trouble {
    pub broker: Option<String>,
    pub store: Option<String>,
}

/// `None` asks the thread to stop.
type Event = Option<LinkEvent>;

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
        let store = Store::open(&hub.settings.state)?;
        let batch = store.batch(System.wall())?;
        let readmitted = batch.readmit(None)?;
        batch.commit()?;
        if readmitted > 0 {
            info!("stored {readmitted} records that an earlier release had set aside");
        }
        let worker = Worker { store, hub, chores };
        Ok(Self { events, thread: Some(std::thread::spawn(|| worker.run(inbox))) })
    }
}

impl Drop for Ingest {
    fn drop(&mut self) {
        let _ = self.events.send(None);
        self.thread.take().map(JoinHandle::join);
    }
}

struct Worker {
    store: Store,
    hub: Arc<Shared>,
    chores: Nudge,
}

impl Worker {
    fn run(self, inbox: Receiver<Event>) {
        let mut is_stopping = false;
        while !is_stopping && let Ok(first) = inbox.recv() {
            let mut messages = Vec::new();
            for event in [first].into_iter().chain(inbox.try_iter()).take(MAX_BATCH) {
                match event {
                    Some(LinkEvent::Message(message)) => messages.push(message),
                    Some(LinkEvent::Up) => self.hub.trouble.lock().unwrap().broker = None,
                    Some(LinkEvent::Down(why)) => {
                        self.hub.trouble.lock().unwrap().broker = Some(why)
                    }
                    None => is_stopping = true,
                }
            }
            if !messages.is_empty() {
                let outcome = self.store_and_receipt(&messages);
                self.note(outcome);
            }
        }
        // Lets the link's thread go, should it be waiting for room.
        drop(inbox);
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

    fn store_and_receipt(&self, messages: &[Message]) -> Result<()> {
        let batch = self.store.batch(System.wall())?;
        let mut receipts = HashMap::new();
        for message in messages {
            match Topic::parse(&message.topic) {
                Some((unit, topic)) => {
                    take(&batch, &unit, topic, message, receipts.entry(unit.clone()).or_default())?;
                }
                None => warn!("ignored a message on {:?}, which names no unit", message.topic),
            }
        }
        batch.commit()?;
        if receipts.values().any(|receipt: &Receipt| !receipt.ids.is_empty()) {
            self.chores.records_arrived();
        }

        let time = Some(System.wall()).filter(|&now| clock::is_plausible(now));
        for (unit, receipt) in receipts {
            if receipt != Receipt::default() {
                self.hub.post.publish(Topic::Receipt, &unit, &Receipt { time, ..receipt });
            }
        }
        Ok(())
    }
}

/// Adds one message to the batch, and its answer to the unit's receipt.
fn take(
    batch: &Batch,
    unit: &UnitName,
    topic: Topic,
    Message { payload, retained, .. }: &Message,
    receipt: &mut Receipt,
) -> Result<()> {
    let ignore = |error: serde_json::Error| {
        let (line, column) = (error.line(), error.column());
        warn!("ignored {topic} from {unit}: bad JSON at line {line}, column {column}");
    };
    match topic {
        // This is how a retained message is cleared.
        _ if payload.is_empty() => {}
        Topic::Assessment => receipt.ids.extend(batch.assessment(unit, payload)?),
        Topic::Status => {
            let online = payload == wire::ONLINE.as_bytes();
            batch.status(unit, online)?;
            receipt.greeting |= online && *retained;
        }
        Topic::Info => match serde_json::from_slice(payload) {
            Ok(info) => batch.info(unit, &info)?,
            Err(error) => ignore(error),
        },
        Topic::Health => match serde_json::from_slice::<Health>(payload) {
            Ok(health) => {
                batch.health(unit, &health)?;
                receipt.answers = Some(health.sent);
            }
            Err(error) => ignore(error),
        },
        Topic::Receipt | Topic::Command | Topic::Reply | Topic::Alert => {}
    }
    Ok(())
}
