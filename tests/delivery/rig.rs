//! A hub, a unit, and a client that listens in on their topics.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, Mutex};

use gaitd::clock::{Clock, System};
use gaitd::config::{Broker, Config};
use gaitd::hub::access::{KeyKind, Role};
use gaitd::hub::store::Store;
use gaitd::unit::delivery::Delivery;
use gaitd::wire::{Endpoint, Link, LinkEvent, Message, Session};
use serde_json::Value;
use tempfile::TempDir;

use crate::clips::Clip;
use crate::samples::record;
use crate::support::mosquitto::Mosquitto;
use crate::support::process::{Process, gaitd, output_of};
use crate::support::{free_port, http, wait_for, wait_until};

/// The name in `samples`.
pub const UNIT: &str = "ward-3/corridor";

pub struct Hub {
    pub process: Process,
    pub origin: String,
    pub state: TempDir,
    serve: Command,
    broker: String,
}

impl Hub {
    pub fn start(broker: &Mosquitto) -> Self {
        let mut hub = Self::without_waiting(&broker.url(), "/dev/null");
        hub.process.wait_for_log("connected to the broker");
        hub
    }

    /// It is serving, but may not have reached the broker.
    pub fn without_waiting(broker: &str, config: &str) -> Self {
        let (state, address) = (TempDir::new().unwrap(), format!("127.0.0.1:{}", free_port()));
        let mut serve = gaitd();
        serve.args(["hub", "--config", config, "--broker", broker, "--listen", &address]);
        let mut process = Process::start(serve.arg("--state").arg(state.path()));
        let origin = process.wait_for_log("serving ");
        Self { process, origin, state, serve, broker: broker.into() }
    }

    /// Kills it first, if it is running.
    pub fn restart(&mut self) {
        self.process.kill();
        self.process = Process::start(&mut self.serve);
    }

    /// `gaitd hub` with these words after it.
    pub fn task(&self, words: &str) -> Command {
        let mut command = gaitd();
        command.arg("hub").args(words.split(' ')).args(["--broker", &self.broker]);
        command.arg("--state").arg(self.state.path());
        command
    }

    #[track_caller]
    pub fn ask(&self, words: &str) -> String {
        output_of(&mut self.task(words)).trim_end().into()
    }

    pub fn store(&self) -> Store {
        Store::open(self.state.path()).unwrap()
    }

    /// Signs someone in, without the time that a password takes.
    pub fn cookie(&self, name: &str, role: Role) -> String {
        let store = self.store();
        store.set_role(name, role).unwrap();
        format!("gaitd={}", store.issue(KeyKind::SignIn, name, System.wall()).unwrap())
    }

    pub fn export(&self) -> Vec<Value> {
        self.ask("export").lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    #[track_caller]
    pub fn wait_for_records(&self, count: usize) -> Vec<Value> {
        wait_for("records at the hub", || Some(self.export()).filter(|all| all.len() >= count))
    }
}

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    pub body: String,
    headers: ureq::http::HeaderMap,
}

impl Answer {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(|value| value.to_str().unwrap())
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_else(|_| panic!("{self:?}"))
    }
}

/// One HTTP request, whose body is a form.
pub fn ask(method: &str, url: &str, headers: &[(&str, &str)], form: &str) -> Answer {
    let kind = ("content-type", "application/x-www-form-urlencoded");
    let request = ureq::http::Request::builder().method(method).uri(url);
    let request =
        headers.iter().chain([&kind]).fold(request, |it, &(name, value)| it.header(name, value));
    let (head, mut body) = http().run(request.body(form).unwrap()).unwrap().into_parts();
    Answer {
        status: head.status.into(),
        body: body.read_to_string().unwrap(),
        headers: head.headers,
    }
}

pub struct Spy {
    pub link: Link,
    heard: Arc<Mutex<Vec<Message>>>,
}

impl Spy {
    pub fn start(broker: &Mosquitto) -> Self {
        Self::with(&Broker { url: broker.url().parse().unwrap(), ..Broker::default() })
    }

    pub fn with(settings: &Broker) -> Self {
        let session = Session { role: "spy", subscriptions: vec!["#".into()], status_topic: None };
        let heard = Arc::new(Mutex::new(Vec::new()));
        let (keep, (up, is_up)) = (heard.clone(), std::sync::mpsc::channel());
        let link =
            Link::open(Endpoint::new(settings).unwrap(), session, move |event| match event {
                LinkEvent::Message(message) => keep.lock().unwrap().push(message),
                LinkEvent::Up => _ = up.send(()),
                LinkEvent::Down(_) => {}
            });
        wait_until("the spy to connect", || is_up.try_recv().is_ok());
        Self { link, heard }
    }

    /// On one of [`UNIT`]'s topics.
    pub fn publish(&self, topic: &str, payload: impl Into<Vec<u8>>) {
        self.link.publish(format!("gait/v1/{UNIT}/{topic}"), payload);
    }

    /// `DEVICE/TOPIC` of each message that has not been forgotten.
    pub fn topics(&self) -> Vec<String> {
        let heard = self.heard.lock().unwrap();
        let topics = heard.iter().map(|it| it.topic.splitn(4, '/').last().unwrap().into());
        BTreeSet::from_iter(topics).into_iter().collect()
    }

    /// Forgets nothing.
    pub fn wait_for_topic(&self, topic: &str, payload: &str) {
        let is_it = |it: &Message| it.topic.ends_with(topic) && it.payload == payload.as_bytes();
        wait_until(topic, || self.heard.lock().unwrap().iter().any(is_it));
    }

    /// Waits for a message whose topic ends in `topic` and that is `wanted`, and forgets it and
    /// those before it on that topic. A payload that is not JSON is given as a string.
    #[track_caller]
    pub fn expect(&self, topic: &str, wanted: impl Fn(&Value) -> bool) -> Value {
        wait_for(&format!("a message on {topic}"), || {
            let mut heard = self.heard.lock().unwrap();
            let mut values =
                heard.extract_if(.., |message| message.topic.ends_with(topic)).map(|message| {
                    serde_json::from_slice(&message.payload)
                        .unwrap_or_else(|_| String::from_utf8_lossy(&message.payload).into())
                });
            values.find(&wanted)
        })
    }
}

/// A unit named [`UNIT`], with its state directory.
pub struct Unit {
    pub dir: TempDir,
    broker: String,
}

impl Unit {
    pub fn new(broker: &str) -> Self {
        let unit = Self { dir: TempDir::new().unwrap(), broker: broker.into() };
        unit.configure("");
        unit
    }

    pub fn state(&self) -> PathBuf {
        self.dir.path().join("state")
    }

    fn config_file(&self) -> PathBuf {
        self.dir.path().join("gaitd.toml")
    }

    /// `lines` go on from the middle of the `[unit]` table.
    pub fn configure(&self, lines: &str) {
        let text = "[unit]\nsite = 'ward-3'\ndevice = 'corridor'\nstate = 'state'\n";
        std::fs::write(self.config_file(), [text, lines].concat()).unwrap();
    }

    pub fn config(&self) -> Config {
        let mut config = Config::load(Some(&self.config_file())).unwrap();
        config.broker.url = self.broker.parse().unwrap();
        config
    }

    pub fn run(&self, source: impl AsRef<OsStr>) -> Command {
        let mut command = gaitd();
        command.args(["run", "--broker", &self.broker, "--source"]).arg(source);
        command.arg("--config").arg(self.config_file());
        command
    }

    pub fn play(&self, clip: &Clip) -> Command {
        self.run(clip.write(self.dir.path(), 0))
    }

    /// Puts walks into the outbox of a unit that is not running, and returns their ids.
    pub fn fill(&self, count: usize) -> Vec<String> {
        let mut delivery = Delivery::open(&self.config().unit, Arc::new(System)).unwrap();
        let submit = |_| {
            let subject = record(rand::random()).subject;
            let id = subject.id().to_string();
            delivery.submit(subject, System.uptime());
            id
        };
        (0..count).map(submit).collect()
    }
}

/// The ids of the walks that a unit's log says are in its outbox.
pub fn measured(unit: &Process) -> Vec<String> {
    unit.log()
        .lines()
        .filter_map(|line| Some(line.split_once("measured walk ")?.1.into()))
        .collect()
}

/// Whatever their order.
#[track_caller]
pub fn assert_same_ids(records: &[Value], ids: &[String]) {
    let stored: BTreeSet<_> = records.iter().map(|record| record["id"].as_str().unwrap()).collect();
    let lost = ids.iter().filter(|id| !stored.contains(id.as_str())).count();
    assert_eq!((lost, records.len()), (0, ids.len()), "lost, and stored");
}
