//! The hub's connection to the broker: what it publishes, and commands with their replies.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde::Serialize;
use tokio::sync::oneshot;
use uuid::Uuid;

use super::enrolment::FROM_UNIT;
use crate::clock::{Clock, System};
use crate::wire::{
    self, Action, Command, Endpoint, Link, LinkEvent, Message, Reply, Session, Topic, UnitName,
};

/// A command expires when we stop waiting, so one that got no reply is not carried out later.
pub const PATIENCE: Duration = Duration::from_secs(10);

/// By unit and command id, so that no unit can answer for another.
type Waiting = Mutex<HashMap<(UnitName, String), oneshot::Sender<Reply>>>;

pub struct Post {
    link: Link,
    waiting: Arc<Waiting>,
}

impl Post {
    /// Everything but the replies that someone waits for goes to `on_event`.
    pub(super) fn open(broker: Endpoint, on_event: impl Fn(LinkEvent) + Send + 'static) -> Self {
        let topics = FROM_UNIT.into_iter().chain([Topic::Alert]);
        let subscriptions = topics.map(Topic::of_every_unit).collect();
        let session = Session { role: "hub", subscriptions, status_topic: None };
        let waiting = Arc::<Waiting>::default();
        let askers = waiting.clone();
        let link = Link::open_with_outlet(broker, session, move |event| match event {
            LinkEvent::Message(message) if hand_over(&message, &askers).is_some() => {}
            event => on_event(event),
        });
        Self { link, waiting }
    }

    /// As JSON. It is lost if the broker is away.
    pub fn publish(&self, topic: Topic, unit: &UnitName, message: &impl Serialize) {
        self.link.publish(topic.of(unit), wire::to_json(message));
    }

    /// Removes the message that the broker has retained.
    pub fn clear(&self, topic: Topic, unit: &UnitName) {
        self.link.publish_retained(topic.of(unit), []);
    }

    /// Waits for no reply.
    pub fn send(&self, unit: &UnitName, id: String, action: Action) {
        self.publish(Topic::Command, unit, &expiring(id, action));
    }

    /// Gives its [`outcome`].
    pub async fn command(&self, unit: &UnitName, action: Action) -> Result<Reply, String> {
        let id = Uuid::new_v4().to_string();
        let (sender, reply) = oneshot::channel();
        {
            let mut waiting = self.waiting.lock().unwrap();
            waiting.retain(|_, asker| !asker.is_closed());
            waiting.insert((unit.clone(), id.clone()), sender);
        }
        self.send(unit, id, action);
        outcome(unit, tokio::time::timeout(PATIENCE, reply).await.ok().and_then(Result::ok))
    }
}

pub fn expiring(id: String, action: Action) -> Command {
    Command { id, expires_at: System.wall() + PATIENCE, action }
}

/// The reply of a unit that has carried a command out, or else a sentence that says why not.
pub fn outcome(unit: &UnitName, reply: Option<Reply>) -> Result<Reply, String> {
    match reply {
        Some(reply) if reply.ok => Ok(reply),
        Some(reply) => Err(format!("{unit} refused: {}", reply.message)),
        None => Err(format!("{unit} did not reply; check that it is online")),
    }
}

/// `None` unless the message is a reply that someone waits for.
fn hand_over(message: &Message, waiting: &Waiting) -> Option<()> {
    let (unit, Topic::Reply) = Topic::parse(&message.topic)? else { return None };
    let reply: Reply = serde_json::from_slice(&message.payload).ok()?;
    waiting.lock().unwrap().remove(&(unit, reply.id.clone()?))?.send(reply).ok()
}
