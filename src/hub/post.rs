//! The hub's connection to the broker: what it publishes, and commands with their replies.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde::Serialize;
use tokio::sync::oneshot;
use uuid::Uuid;

use crate::clock::{Clock, System};
use crate::wire::{
    self, Action, Command, Endpoint, Link, LinkEvent, Message, Reply, Session, Topic, UnitName,
};

/// A command expires when we stop waiting, so one that got no reply is not carried out later.
const PATIENCE: Duration = Duration::from_secs(10);

/// By unit and command id, so that no unit can answer for another.
type Waiting = Mutex<HashMap<(UnitName, String), oneshot::Sender<Reply>>>;

pub struct Post {
    link: Link,
    waiting: Arc<Waiting>,
}

impl Post {
    /// Everything but replies goes to `on_event`.
    pub(super) fn open(broker: Endpoint, on_event: impl Fn(LinkEvent) + Send + 'static) -> Self {
        let topics = [Topic::Assessment, Topic::Health, Topic::Info, Topic::Status, Topic::Reply];
        let subscriptions = topics.map(Topic::of_every_unit).into();
        let session = Session { role: "hub", subscriptions, status_topic: None };
        let waiting = Arc::<Waiting>::default();
        let askers = waiting.clone();
        let link = Link::open(broker, session, move |event| match event {
            LinkEvent::Message(message) if message.topic.ends_with("/reply") => {
                hand_over(&message, &askers);
            }
            event => on_event(event),
        });
        Self { link, waiting }
    }

    /// As JSON. It is lost if the broker is away.
    pub fn publish(&self, topic: Topic, unit: &UnitName, message: &impl Serialize) {
        self.link.publish(topic.of(unit), wire::to_json(message));
    }

    /// The reply of a unit that has carried the command out, or else a sentence that says why not.
    pub async fn command(&self, unit: &UnitName, action: Action) -> Result<Reply, String> {
        let id = Uuid::new_v4().to_string();
        let (sender, reply) = oneshot::channel();
        {
            let mut waiting = self.waiting.lock().unwrap();
            waiting.retain(|_, asker| !asker.is_closed());
            waiting.insert((unit.clone(), id.clone()), sender);
        }
        let expires_at = System.wall() + PATIENCE;
        self.publish(Topic::Command, unit, &Command { id, expires_at, action });
        match tokio::time::timeout(PATIENCE, reply).await {
            Ok(Ok(reply)) if reply.ok => Ok(reply),
            Ok(Ok(reply)) => Err(format!("{unit} refused: {}", reply.message)),
            _ => Err(format!("{unit} did not reply; check that it is online")),
        }
    }
}

fn hand_over(message: &Message, waiting: &Waiting) {
    if let Some((unit, _)) = Topic::parse(&message.topic)
        && let Ok(reply) = serde_json::from_slice::<Reply>(&message.payload)
        && let Some(id) = reply.id.clone()
        && let Some(asker) = waiting.lock().unwrap().remove(&(unit, id))
    {
        let _ = asker.send(reply);
    }
}
