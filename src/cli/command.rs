//! `gaitd hub command`: one command to one unit, and its reply.

use std::io::Write;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use clap::Subcommand;
use uuid::Uuid;

use crate::clock::{Clock, System};
use crate::config::Mode;
use crate::wire::{
    self, Action, Command, Endpoint, Link, LinkEvent, Reply, Session, Topic, UnitName,
};

/// The command expires when we stop waiting, so one that got no reply is not carried out later.
const PATIENCE: Duration = Duration::from_secs(10);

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
        let mut deadline = Instant::now() + PATIENCE;
        let reply = loop {
            let event = events.recv_timeout(deadline.saturating_duration_since(Instant::now()));
            match event
                .ok()
                .with_context(|| format!("{unit} did not reply; check that it is online"))?
            {
                LinkEvent::Up => {
                    deadline = Instant::now() + PATIENCE;
                    let (expires_at, action) = (System.wall() + PATIENCE, self.request.action());
                    let command = Command { id: id.clone(), expires_at, action };
                    link.publish(Topic::Command.of(unit), wire::to_json(&command));
                }
                LinkEvent::Down(cause) => bail!(cause),
                LinkEvent::Message(message) => {
                    if let Ok(reply) = serde_json::from_slice::<Reply>(&message.payload)
                        && reply.id.as_ref() == Some(&id)
                    {
                        break reply;
                    }
                }
            }
        };
        ensure!(reply.ok, "{unit} refused: {}", reply.message);
        Ok(writeln!(std::io::stdout(), "{}", reply.message)?)
    }
}
