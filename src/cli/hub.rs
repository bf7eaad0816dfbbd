//! `gaitd hub`, and the commands that look after one.

use std::io::{BufWriter, IsTerminal, Write};
use std::net::SocketAddr;

use anyhow::{Result, ensure};
use clap::Subcommand;
use jiff::Timestamp;
use sd_notify::NotifyState;
use tracing::{info, warn};

use super::command::CommandArgs;
use super::settings::CommonArgs;
use super::signals;
use crate::config::{self, Config, Name};
use crate::hub::access::{KeyKind, Role};
use crate::hub::export::{self, Format};
use crate::hub::store::Store;
use crate::hub::{Hub, Ward};
use crate::wire::{Endpoint, UnitName};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    task: Option<Task>,
    /// Where to serve pages [default: 127.0.0.1:8080]
    #[arg(long, env = "GAITD_LISTEN", value_name = "ADDR", value_parser = config::socket_address)]
    listen: Option<SocketAddr>,
    #[command(flatten)]
    common: CommonArgs,
}

#[derive(Subcommand)]
enum Task {
    /// Print every stored assessment
    Export {
        #[arg(long, value_enum, default_value_t = Format::Jsonl)]
        format: Format,
    },
    /// Print a link through which NAME chooses a password, for a new account or a forgotten one
    Invite {
        name: Name,
        #[arg(long, default_value = "administrator")]
        role: Role,
    },
    /// Print a new API token for the program NAME, replacing its last
    Token {
        name: Name,
        #[arg(long, default_value = "administrator")]
        role: Role,
    },
    /// Remove NAME's password, sign-ins and token
    Revoke { name: Name },
    /// Store the walks that a renamed or cloned unit delivered under their old name
    Accept {
        #[arg(value_name = "SITE/DEVICE")]
        sender: UnitName,
    },
    /// Send a command to a unit, and print its reply
    Command(CommandArgs),
}

pub fn run(args: Args) -> Result<()> {
    let mut config = args.common.load()?;
    config.hub.listen = args.listen.unwrap_or(config.hub.listen);
    let store = || Store::open(&config.hub.state);
    let mut output = std::io::stdout();
    match args.task {
        None => serve(&config)?,
        Some(Task::Export { format }) => export::write(&store()?, format, BufWriter::new(output))?,
        Some(Task::Invite { name, role }) => {
            writeln!(output, "{}", invitation(&store()?, name.as_str(), role)?)?
        }
        Some(Task::Token { name, role }) => {
            store()?.set_role(name.as_str(), role)?;
            writeln!(
                output,
                "{}",
                store()?.issue(KeyKind::Token, name.as_str(), Timestamp::now())?
            )?;
        }
        Some(Task::Revoke { name }) => {
            ensure!(store()?.revoke(name.as_str())?, "no person or program is named {name}");
        }
        Some(Task::Accept { sender }) => {
            let store = store()?;
            let batch = store.batch(Timestamp::now())?;
            let count = batch.readmit(Some(&sender))?;
            batch.commit()?;
            writeln!(output, "stored {count} of the records that were set aside")?;
        }
        Some(Task::Command(args)) => args.send(Endpoint::new(&config.broker)?)?,
    }
    Ok(())
}

fn serve(config: &Config) -> Result<()> {
    let (state, listen) = (&config.hub.state, config.hub.listen);
    ensure!(
        listen.ip().is_loopback() || config.hub.allow_plain_http,
        "{listen} would send passwords and walks over the network unencrypted; listen on \
         127.0.0.1 behind a proxy that adds TLS, or set `allow_plain_http = true` under [hub]"
    );
    let stop = signals::stop_flag()?;
    let hub = Hub::start(config.hub.clone(), Endpoint::new(&config.broker)?, Ward::Real)?;
    info!("serving {}", hub.origin());
    let store = Store::open(state)?;
    if !store.has_users()? {
        // The link is as good as a password, so it stays out of logs.
        if std::io::stdout().is_terminal() {
            println!(
                "Choose the first password at {}",
                invitation(&store, "admin", Role::Administrator)?
            );
        } else {
            warn!(
                "nobody can sign in yet; run `gaitd hub invite NAME --state {}`",
                state.display()
            );
        }
    }
    drop(store);
    sd_notify::notify(&[NotifyState::Ready])?;
    signals::wait_for(&stop);
    Ok(())
}

fn invitation(store: &Store, name: &str, role: Role) -> Result<String> {
    store.set_role(name, role)?;
    let key = store.issue(KeyKind::Invitation, name, Timestamp::now())?;
    Ok(format!("{}/invitation/{key}", store.origin()?))
}
