//! The thread that owns the outbox and talks to the hub: records, health, commands and replies.
//!
//! It also feeds systemd's watchdog, but only while measuring advances, so that a hang of either
//! thread restarts the unit. A camera that is gone is no hang: a restart would not mend it.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use sd_notify::NotifyState;
use tracing::{info, warn};

use super::commands::Commands;
use super::delivery::Delivery;
use super::duty::Duty;
use super::health::{Headline, Monitor};
use super::measuring::Progress;
use super::remembered::{Commanded, Remembered};
use super::{Exit, commands, home_assistant};
use crate::clock::Uptime;
use crate::config::Tuning;
use crate::wire::{
    self, Action, Endpoint, Info, Link, LinkEvent, Message, Session, Subject, Topic,
};

const TICK: Duration = Duration::from_millis(200);
const HEALTH_PERIOD: Duration = Duration::from_secs(30);
/// A camera that flickers between two states must not flood the hub.
const HEADLINE_PAUSE: Duration = Duration::from_secs(1);
/// A hub answers each health message, so one that has not in this time is away.
const HUB_PATIENCE: Duration = Duration::from_secs(10);
/// How long a stopping unit tries to deliver the records that the disk has refused.
const LAST_CHANCE: Duration = Duration::from_secs(5);
const QUEUED_NEWS: usize = 256;

pub enum News {
    Link(LinkEvent),
    /// With the moment at which it began.
    Measured(Subject, Uptime),
    /// Nothing more will be measured.
    Ended,
}

pub struct Daemon {
    pub delivery: Delivery,
    pub monitor: Monitor,
    pub duty: Arc<Mutex<Duty>>,
    pub progress: Arc<Progress>,
    pub info: Info,
    pub tuning: Tuning,
    pub kept_tuning: Remembered<Commanded<Tuning>>,
}

impl Daemon {
    /// The thread ends after [`News::Ended`], once the outbox is empty or the unit is stopping.
    pub fn start(self, broker: Endpoint) -> Result<(JoinHandle<Result<Exit>>, SyncSender<News>)> {
        let unit = self.delivery.unit();
        let session = Session {
            role: "unit",
            subscriptions: [Topic::Receipt, Topic::Command].map(|topic| topic.of(unit)).into(),
            status_topic: Some(Topic::Status.of(unit)),
        };
        let (news, inbox) = mpsc::sync_channel(QUEUED_NEWS);
        let sender = news.clone();
        let running = Running {
            inbox,
            link: Link::open(broker, session, move |event| drop(sender.send(News::Link(event)))),
            unit: self,
            hub: HubLink::Down,
            commands: Commands::default(),
            told: None,
            tidied: Instant::now(),
            is_measuring: true,
            exit: Exit::Done,
        };
        Ok((std::thread::Builder::new().name("daemon".into()).spawn(|| running.run())?, news))
    }
}

#[derive(Clone, Copy, PartialEq)]
enum HubLink {
    /// There is no broker.
    Down,
    Answering,
    AskedAt(Instant),
    Away,
}

struct Running {
    // Before the link, whose thread may be waiting for room in it when both are dropped.
    inbox: Receiver<News>,
    link: Link,
    unit: Daemon,
    hub: HubLink,
    commands: Commands,
    /// In the last health message. `None` makes the next one due at once.
    told: Option<(Headline, Instant)>,
    tidied: Instant,
    is_measuring: bool,
    exit: Exit,
}

impl Running {
    fn run(mut self) -> Result<Exit> {
        let mut watchdog = Watchdog::new();
        while self.is_measuring
            || !(self.unit.delivery.is_done() || self.unit.progress.is_stopping())
        {
            self.turn();
            watchdog
                .feed_if(|| self.unit.progress.advanced.swap(false, Relaxed) || !self.is_measuring);
        }
        self.close()
    }

    fn turn(&mut self) {
        match self.inbox.recv_timeout(TICK) {
            Ok(News::Link(event)) => self.hear(event),
            Ok(News::Measured(subject, began)) => {
                let (kind, id) = (subject.kind(), subject.id());
                self.unit.delivery.submit(subject, began);
                // No measure goes into the log, which more people can read than the hub's pages.
                info!("measured {kind} {id}");
            }
            Ok(News::Ended) => {
                self.is_measuring = false;
                if !self.unit.delivery.is_done() && !self.unit.progress.is_stopping() {
                    info!("the recording is over; waiting for the hub's receipts");
                }
            }
            Err(_) => {}
        }
        if self.tidied.elapsed() >= HEALTH_PERIOD {
            self.tidied = Instant::now();
            self.unit.delivery.tidy();
            // After a quick restart, the broker publishes the last process's will over our status.
            self.link.publish_retained(self.topic(Topic::Status), wire::ONLINE);
            self.told = None;
        }
        self.tell_health_if_due();
        if self.hub != HubLink::Down {
            for payload in self.unit.delivery.due() {
                for (topic, payload) in wire::payload::by_topic(&payload) {
                    self.link.publish(self.topic(topic), payload);
                }
            }
        }
        if matches!(self.hub, HubLink::AskedAt(at) if at.elapsed() > HUB_PATIENCE) {
            self.hub = HubLink::Away;
            warn!(
                "no hub answers on this broker; start `gaitd hub`, and check that the broker lets \
                 it and this unit use their topics. Nothing is lost"
            );
        }
    }

    fn hear(&mut self, event: LinkEvent) {
        match event {
            LinkEvent::Up => self.announce(),
            LinkEvent::Down(_) => self.hub = HubLink::Down,
            // This is how a retained message is cleared.
            LinkEvent::Message(message) if message.payload.is_empty() => {}
            LinkEvent::Message(message) => match Topic::parse(&message.topic) {
                Some((_, Topic::Receipt)) => self.take_receipt(&message),
                Some((_, Topic::Command)) => self.obey(&message),
                _ => {}
            },
        }
    }

    fn announce(&mut self) {
        let Daemon { delivery, info, tuning, .. } = &mut self.unit;
        let unit = delivery.unit();
        self.link.publish_retained(Topic::Info.of(unit), wire::to_json(info));
        self.link.publish_retained(Topic::Status.of(unit), wire::ONLINE);
        if tuning.home_assistant {
            let discovery = wire::to_json(&home_assistant::discovery(unit, info));
            self.link.publish_retained(wire::home_assistant_topic(unit), discovery);
        }
        delivery.start_over();
        (self.hub, self.told) = (HubLink::Answering, None);
    }

    fn take_receipt(&mut self, message: &Message) {
        let Ok(receipt) = serde_json::from_slice::<wire::Receipt>(&message.payload) else {
            return warn!("ignored a receipt that is not in the hub's form");
        };
        self.unit.delivery.take_receipt(&receipt);
        if self.hub == HubLink::Away {
            info!("the hub answers again");
        }
        if self.hub != HubLink::Down {
            self.hub = HubLink::Answering;
        }
        if receipt.greeting {
            self.told = None;
        }
    }

    fn obey(&mut self, message: &Message) {
        let Daemon { delivery, duty, progress, info, tuning, kept_tuning, .. } = &mut self.unit;
        let reply = self.commands.answer(message, delivery.calendar.best_now(), |action| {
            let mut duty = duty.lock().unwrap();
            match action {
                _ if !self.is_measuring && action != (Action::Resend {}) => {
                    Err("the unit has finished measuring".into())
                }
                Action::Measure { duration_s } => duty.measure(duration_s),
                Action::Set { mode } => duty.set_mode(mode),
                Action::TimedTest { test, go_at } => {
                    let has_marks =
                        info.calibration.is_some() && !progress.camera_moved.load(Relaxed);
                    commands::check_marks(test, has_marks)?;
                    duty.start_test(test, commands::until_go(go_at, &delivery.calendar)?)
                }
                Action::Resend {} => {
                    let count = delivery.resend_kept().ok_or("the outbox cannot be written")?;
                    Ok(format!("kept records to send again: {count}").into())
                }
                Action::Restart {} | Action::Configure { .. } if delivery.outbox.unsaved() > 0 => {
                    Err("that would lose the walks that wait in memory; make room first".into())
                }
                Action::Restart {} | Action::Configure { .. } => {
                    if let Action::Configure { settings } = action {
                        kept_tuning.command(*tuning, settings).map_err(|it| format!("{it:#}"))?;
                    }
                    self.exit = Exit::Restart;
                    progress.halt.store(true, Relaxed);
                    Ok("restarting".into())
                }
            }
        });
        let verdict = if reply.ok { "carried out" } else { "refused" };
        info!("{verdict} a command: {}", reply.message.replace(char::is_control, " "));
        self.link.publish(self.topic(Topic::Reply), wire::to_json(&reply));
        // The hub's answer also sets our clock anew, which a refused `go_at` may have lacked.
        self.told = None;
    }

    fn tell_health_if_due(&mut self) {
        let Daemon { delivery, monitor, duty, .. } = &mut self.unit;
        let mode = duty.lock().unwrap().mode();
        let headline = monitor.headline(delivery, mode);
        if self.told.is_some_and(|(told, at)| told == headline || at.elapsed() < HEADLINE_PAUSE) {
            return;
        }
        self.told = Some((headline, Instant::now()));
        let health = monitor.health(delivery, mode);
        self.link.publish(self.topic(Topic::Health), wire::to_json(&health));
        if self.hub == HubLink::Answering {
            self.hub = HubLink::AskedAt(Instant::now());
        }
    }

    fn close(mut self) -> Result<Exit> {
        if self.exit == Exit::Done {
            notify(NotifyState::Stopping);
        }
        self.unit.delivery.tidy();
        let deadline = Instant::now() + LAST_CHANCE;
        while self.unit.delivery.outbox.unsaved() > 0 && Instant::now() < deadline {
            self.turn();
        }
        // It may let the hub date walks that were sent before the time was known.
        self.told = None;
        self.tell_health_if_due();
        let outbox = &mut self.unit.delivery.outbox;
        let (lost, waiting) = (outbox.unsaved(), outbox.report().waiting);
        ensure!(lost == 0, "{lost} records were lost: neither the disk nor the hub took them");
        match waiting {
            0 => info!("nothing waits to be sent"),
            _ => info!("{waiting} records wait in the outbox for the next start"),
        }
        Ok(self.exit)
    }

    fn topic(&self, topic: Topic) -> String {
        topic.of(self.unit.delivery.unit())
    }
}

struct Watchdog {
    /// `None` unless systemd is watching.
    period: Option<Duration>,
    fed: Instant,
}

impl Watchdog {
    fn new() -> Self {
        Self { period: sd_notify::watchdog_enabled().map(|limit| limit / 4), fed: Instant::now() }
    }

    fn feed_if(&mut self, is_well: impl FnOnce() -> bool) {
        if self.period.is_some_and(|period| self.fed.elapsed() >= period) && is_well() {
            self.fed = Instant::now();
            notify(NotifyState::Watchdog);
        }
    }
}

fn notify(state: NotifyState) {
    if let Err(error) = sd_notify::notify(&[state]) {
        warn!("cannot reach systemd: {error}");
    }
}
