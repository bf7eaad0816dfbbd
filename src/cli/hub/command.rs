//! `gaitd hub command`: one command to one unit, and its reply.

use std::io::Write;
use std::sync::mpsc;
use std::time::Instant;

use anyhow::{Result, bail, ensure};
use clap::Subcommand;
use jiff::{SignedDuration, Timestamp};
use uuid::Uuid;

use crate::assessment::TestKind;
use crate::clock::{Clock, System};
use crate::config::Mode;
use crate::hub::post::{self, PATIENCE};
use crate::wire::{self, Action, Endpoint, Link, LinkEvent, Reply, Session, Topic, UnitName};

#[derive(clap::Args)]
pub struct CommandArgs {
    #[arg(value_name = "SITE/DEVICE")]
    unit: UnitName,
    #[command(subcommand)]
    request: Request,
}

#[derive(Subcommand)]
enum Request {
    /// Open the camera of a unit that measures on request
    Measure {
        /// For how long; 0 closes it
        #[arg(long, default_value_t = 120)]
        seconds: u32,
    },
    /// Count down to "go", and time a test from it; the result goes to the hub
    Test {
        test: TestKind,
        /// Seconds until "go"
        #[arg(long, default_value_t = 5, value_parser = 1..=60)]
        countdown: i64,
    },
    /// Measure continuously, or only on request
    Mode { mode: Mode },
    /// Send again the delivered walks that the unit still has
    Resend,
    /// Restart the unit's daemon
    Restart,
}

impl Request {
    fn action(&self) -> Action {
        match *self {
            Self::Measure { seconds } => Action::Measure { duration_s: seconds },
            Self::Test { test, countdown } => {
                let go_at = System.wall() + SignedDuration::from_secs(countdown);
                Action::TimedTest { test, go_at: Some(go_at) }
            }
            Self::Mode { mode } => Action::Set { mode },
            Self::Resend => Action::Resend {},
            Self::Restart => Action::Restart {},
        }
    }
}

impl CommandArgs {
    pub fn send(&self, broker: Endpoint) -> Result<()> {
        broker.probe()?;
        let (unit, id) = (&self.unit, Uuid::new_v4().to_string());
        let subscriptions = vec![Topic::Reply.of(unit)];
        let session = Session { role: "command", subscriptions, status_topic: None };
        let (sender, events) = mpsc::channel();
        let link = Link::open(broker, session, move |event| drop(sender.send(event)));
        let deadline = Instant::now() + PATIENCE;
        let command = post::expiring(id, self.request.action());
        let reply = loop {
            match events.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
                Err(_) => break None,
                Ok(LinkEvent::Up) => link.publish(Topic::Command.of(unit), wire::to_json(&command)),
                Ok(LinkEvent::Down(cause)) => bail!(cause),
                Ok(LinkEvent::Message(message)) => {
                    if let Ok(reply) = serde_json::from_slice::<Reply>(&message.payload)
                        && reply.id.as_ref() == Some(&command.id)
                    {
                        break Some(reply);
                    }
                }
            }
        };
        let reply = post::outcome(unit, reply).map_err(anyhow::Error::msg)?;
        writeln!(std::io::stdout(), "{}", reply.message)?;
        match command.action {
            Action::TimedTest { go_at: Some(go_at), .. } => count_down(go_at),
            _ => Ok(()),
        }
    }
}

/// Whoever reads this says "go" when the unit's clock starts.
fn count_down(go_at: Timestamp) -> Result<()> {
    let left = || System.wall().duration_until(go_at);
    ensure!(
        !left().is_negative(),
        "the reply came after \"go\"; let this test run out, and repeat it"
    );
    for second in (0..=left().as_secs()).rev() {
        std::thread::sleep(
            (left() - SignedDuration::from_secs(second)).try_into().unwrap_or_default(),
        );
        match second {
            0 => writeln!(std::io::stdout(), "Go!")?,
            _ => writeln!(std::io::stdout(), "{second}")?,
        }
    }
    Ok(())
}
