//! A connection to the broker that keeps itself up.
//!
//! It promises nothing about delivery. What is published while it is down, or just before it
//! breaks, is gone; whoever cares keeps a copy until the other end has answered.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use rumqttc::{
    Client, Connection, Event, LastWill, Packet, QoS, SubscribeFilter, SubscribeReasonCode,
};
use tracing::{info, warn};

use super::endpoint::client_id;
use super::{Endpoint, OFFLINE};

/// Longer messages are cut to this, which is still too long for any reader to accept.
const MAX_MESSAGE_BYTES: usize = 16 * 1024;
/// How long closing waits for the last messages to leave.
const CLOSING_TIME: Duration = Duration::from_secs(2);
/// A connection that lasted this long was sound, and the next attempt need not wait long.
const STEADY: Duration = Duration::from_secs(10);

/// Pauses that double, each shortened at random so that a ward's units do not retry in step.
#[derive(Clone, Debug)]
pub struct Backoff {
    first: Duration,
    longest: Duration,
    next: Duration,
}

impl Backoff {
    pub const fn new(first: Duration, longest: Duration) -> Self {
        Self { first, longest, next: first }
    }

    pub fn pause(&mut self) -> Duration {
        let full = self.next;
        self.next = (full * 2).min(self.longest);
        full.mul_f64(rand::random_range(0.5..=1.0))
    }

    pub fn reset(&mut self) {
        self.next = self.first;
    }
}

pub struct Session {
    /// Goes into the client id, for whoever reads the broker's log.
    pub role: &'static str,
    pub subscriptions: Vec<String>,
    /// Where `offline` is retained when the link ends, by us or else by the broker.
    pub status_topic: Option<String>,
}

#[derive(Debug)]
pub enum LinkEvent {
    /// Connected and subscribed.
    Up,
    /// With the cause and the remedy.
    Down(String),
    Message(Message),
}

#[derive(Clone, Debug)]
pub struct Message {
    pub topic: String,
    pub payload: Vec<u8>,
    /// The broker had kept it from before we subscribed.
    pub retained: bool,
}

/// Dropping it says goodbye to the broker.
pub struct Link {
    client: Arc<Mutex<Option<Client>>>,
    status_topic: Option<String>,
    /// Neither carries anything: each side learns that the other has gone.
    open: Option<Sender<()>>,
    running: Mutex<Receiver<()>>,
}

impl Link {
    /// `on_event` runs on the link's own thread, and holds the broker back while it blocks.
    pub fn open(
        endpoint: Endpoint,
        session: Session,
        on_event: impl FnMut(LinkEvent) + Send + 'static,
    ) -> Self {
        Self::start(endpoint, session, false, on_event)
    }

    /// Publishes on a second connection, which comes and goes with the first. On one that is
    /// flooded, rumqttc sends about one packet for every nine that it reads.
    pub fn open_with_outlet(
        endpoint: Endpoint,
        session: Session,
        on_event: impl FnMut(LinkEvent) + Send + 'static,
    ) -> Self {
        Self::start(endpoint, session, true, on_event)
    }

    fn start(
        endpoint: Endpoint,
        session: Session,
        has_outlet: bool,
        on_event: impl FnMut(LinkEvent) + Send + 'static,
    ) -> Self {
        let (open, is_open) = mpsc::channel();
        let (is_running, running) = mpsc::channel();
        let client = Arc::new(Mutex::new(None));
        let status_topic = session.status_topic.clone();
        let id = client_id(session.role);
        let keeper =
            Keeper { endpoint, session, id, has_outlet, client: client.clone(), is_open, on_event };
        std::thread::spawn(move || {
            keeper.run();
            drop(is_running);
        });
        Self { client, status_topic, open: Some(open), running: running.into() }
    }

    pub fn publish(&self, topic: String, payload: impl Into<Vec<u8>>) {
        self.send(topic, payload.into(), false);
    }

    pub fn publish_retained(&self, topic: String, payload: impl Into<Vec<u8>>) {
        self.send(topic, payload.into(), true);
    }

    fn send(&self, topic: String, payload: Vec<u8>, retain: bool) {
        if let Some(client) = &*self.client.lock().unwrap() {
            // A full queue is one more way to lose a message, and is mended the same way.
            let _ = client.try_publish(topic, QoS::AtLeastOnce, retain, payload);
        }
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        if let Some(topic) = self.status_topic.take() {
            self.publish_retained(topic, OFFLINE);
        }
        self.open = None;
        let client = self.client.lock().unwrap().take();
        if client.as_ref().is_some_and(|client| client.try_disconnect().is_ok()) {
            let _ = self.running.lock().unwrap().recv_timeout(CLOSING_TIME);
        }
    }
}

struct Keeper<F> {
    endpoint: Endpoint,
    session: Session,
    id: String,
    has_outlet: bool,
    client: Arc<Mutex<Option<Client>>>,
    is_open: Receiver<()>,
    on_event: F,
}

impl<F: FnMut(LinkEvent)> Keeper<F> {
    fn run(mut self) {
        let mut backoff = Backoff::new(Duration::from_millis(100), Duration::from_secs(15));
        let mut last_logged = String::new();
        loop {
            let began = Instant::now();
            let failure = self.converse();
            let was_up = self.client.lock().unwrap().take().is_some();
            if self.closes_within(Duration::ZERO) {
                return;
            }
            if was_up && began.elapsed() >= STEADY {
                backoff.reset();
            }
            if was_up || failure != last_logged {
                warn!("{failure}. Nothing is lost; trying again");
                last_logged.clone_from(&failure);
            }
            (self.on_event)(LinkEvent::Down(failure));
            if self.closes_within(backoff.pause()) {
                return;
            }
        }
    }

    fn closes_within(&self, time: Duration) -> bool {
        self.is_open.recv_timeout(time) == Err(RecvTimeoutError::Disconnected)
    }

    /// Makes one connection, and returns why it ended. Each has a new client, so that nothing
    /// that rumqttc queued for the last one comes out late.
    fn converse(&mut self) -> String {
        let mut options = self.endpoint.options(&self.id);
        if let Some(topic) = &self.session.status_topic {
            options.set_last_will(LastWill::new(topic, OFFLINE, QoS::AtLeastOnce, true));
        }
        let (client, connection) = self.endpoint.connect(options);
        if !self.has_outlet {
            return self.listen(&client, connection, &client);
        }
        match self.open_outlet(client.clone()) {
            Ok(outlet) => {
                let failure = self.listen(&client, connection, &outlet);
                let _ = outlet.disconnect();
                failure
            }
            Err(failure) => failure,
        }
    }

    /// When it ends, it ends the `inlet` too.
    fn open_outlet(&self, inlet: Client) -> Result<Client, String> {
        let options = self.endpoint.options(&format!("{}-out", self.id));
        let (outlet, mut connection) = self.endpoint.connect(options);
        if let Some(Err(error)) = connection.iter().next() {
            return Err(self.endpoint.explain(&error));
        }
        std::thread::spawn(move || {
            connection.iter().find(Result::is_err);
            let _ = inlet.try_disconnect();
        });
        Ok(outlet)
    }

    fn listen(&mut self, client: &Client, mut connection: Connection, outlet: &Client) -> String {
        let filters = self.session.subscriptions.iter();
        let filters = filters.map(|topic| SubscribeFilter::new(topic.clone(), QoS::AtLeastOnce));
        let (broker, mut is_up) = (&self.endpoint, false);
        for event in connection.iter() {
            match event {
                Ok(Event::Incoming(Packet::ConnAck(_))) => {
                    let _ = client.try_subscribe_many(filters.clone());
                    // Retained messages may come before the subscription's acknowledgement.
                    *self.client.lock().unwrap() = Some(outlet.clone());
                }
                Ok(Event::Incoming(Packet::SubAck(ack))) => {
                    if ack.return_codes.contains(&SubscribeReasonCode::Failure) {
                        let topics = self.session.subscriptions.join(", ");
                        return format!(
                            "the broker at {broker} refused a subscription; let this user read {topics}"
                        );
                    }
                    if self.closes_within(Duration::ZERO) {
                        break;
                    }
                    info!("connected to the broker at {broker}");
                    is_up = true;
                    (self.on_event)(LinkEvent::Up);
                }
                Ok(Event::Incoming(Packet::Publish(publish))) => {
                    let length = publish.payload.len().min(MAX_MESSAGE_BYTES);
                    (self.on_event)(LinkEvent::Message(Message {
                        topic: publish.topic,
                        payload: publish.payload[..length].to_vec(),
                        retained: publish.retain,
                    }));
                }
                Ok(_) => {}
                Err(error) if is_up => return format!("lost the broker at {broker} ({error})"),
                Err(error) => return broker.explain(&error),
            }
        }
        "the link was closed".into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pauses_double_up_to_a_limit_and_differ_between_units() {
        let pauses = || {
            let mut backoff = Backoff::new(Duration::from_secs(2), Duration::from_secs(10));
            [(); 5].map(|()| backoff.pause().as_secs_f64())
        };
        for (pause, full) in pauses().into_iter().zip([2.0, 4.0, 8.0, 10.0, 10.0]) {
            assert!((full / 2.0..=full).contains(&pause), "{pause} s for {full} s");
        }
        assert_ne!(pauses(), pauses());
    }
}
