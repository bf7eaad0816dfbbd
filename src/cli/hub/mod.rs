//! `gaitd hub`, and the commands that look after one.

mod command;
mod keys;

use std::io::{BufWriter, IsTerminal, Write, stdout};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Subcommand;
use jiff::Timestamp;
use sd_notify::NotifyState;
use tracing::{info, warn};

use self::command::CommandArgs;
use self::keys::{EnrolArgs, KeysArgs};
use super::settings::CommonArgs;
use super::signals;
use crate::config::{self, Config};
use crate::hub::access::{AccountName, KeyKind, Role};
use crate::hub::audit::COMMAND_LINE;
use crate::hub::export::{self, Format};
use crate::hub::store::{REPLACED_KEPT_DAYS, Restored, Retention, Store};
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
    /// Make the certificates and settings of a Mosquitto with TLS
    Keys(KeysArgs),
    /// Give a unit, a dashboard, a subscriber or a bridge its credentials for the broker
    Enrol(EnrolArgs),
    /// Print a link through which NAME chooses a password, for a new account or a forgotten one
    Invite(AccountArgs),
    /// Print a new API token for the program NAME, replacing its last
    Token(AccountArgs),
    /// Take away what `enrol`, `invite` or `token` gave NAME
    Revoke { name: String },
    /// Choose how long walks are kept that no clinician has assigned to a patient
    Retention {
        #[arg(value_name = "DAYS|forever")]
        retention: Retention,
    },
    /// Print every stored assessment
    Export {
        #[arg(long, value_enum, default_value_t = Format::Jsonl)]
        format: Format,
    },
    /// Print the audit log as CSV
    Audit,
    /// Copy the database to a new file, also while the hub runs
    Backup { file: PathBuf },
    /// Go back to a backup. The hub then fetches the walks since from the units
    Restore { file: PathBuf },
    /// Store the walks that a renamed or cloned unit delivered under their old name
    Accept {
        #[arg(value_name = "SITE/DEVICE")]
        sender: UnitName,
    },
    /// Send a command to a unit, and print its reply
    Command(CommandArgs),
}

#[derive(clap::Args)]
struct AccountArgs {
    name: AccountName,
    /// Needed for a new account
    #[arg(long)]
    role: Option<Role>,
}

impl AccountArgs {
    fn issue(&self, kind: KeyKind, store: &Store) -> Result<String> {
        let name = self.name.as_str();
        let role = self.role.or(store.role(name)?).with_context(|| {
            format!("{name} is new, so add --role clinician, technician or administrator")
        })?;
        let (key, what) = store.grant(kind, &self.name, role)?;
        store.audit(COMMAND_LINE, &what, None)?;
        Ok(key)
    }
}

pub fn run(args: Args) -> Result<()> {
    let mut config = args.common.load()?;
    config.hub.listen = args.listen.unwrap_or(config.hub.listen);
    let (hub, store) = (&config.hub, || Store::open(&config.hub.state));
    let print = |line: String| Ok(writeln!(stdout(), "{line}")?);
    let Some(task) = args.task else { return serve(&config) };
    match task {
        Task::Keys(args) => keys::set_up(&args, hub),
        Task::Enrol(args) => keys::enrol(args, hub),
        Task::Revoke { name } => keys::revoke(&name, hub),
        Task::Invite(account) => print(account.issue(KeyKind::Invitation, &store()?)?),
        Task::Token(account) => print(account.issue(KeyKind::Token, &store()?)?),
        Task::Retention { retention } => {
            let store = store()?;
            store.audit(COMMAND_LINE, &store.set_retention(retention)?, None)?;
            print(format!("Unassigned walks are kept {}.", retention.in_words()))
        }
        Task::Export { format } => export::write(
            &audited(store()?, "exported every record"),
            hub,
            format,
            BufWriter::new(stdout()),
        ),
        Task::Audit => store()?.write_audit(stdout()),
        Task::Backup { file } => audited(store()?, "made a backup").back_up(&file),
        Task::Restore { file } => print(restore(&file, &hub.state)?),
        Task::Accept { sender } => {
            let store = audited(store()?, &format!("accepted what {sender} had delivered"));
            let batch = store.batch(Timestamp::now())?;
            let count = batch.readmit(Some(&sender))?;
            batch.commit()?;
            print(format!("stored {count} of the records that were set aside"))
        }
        Task::Command(args) => args.send(Endpoint::new(&config.broker)?),
    }
}

/// Whoever can run this can read the database anyway, so a full disk must not keep its data in.
fn audited(store: Store, what: &str) -> Store {
    if let Err(error) = store.audit_once(COMMAND_LINE, what, None) {
        warn!("cannot write the audit log: {error:#}");
    }
    store
}

fn restore(file: &Path, state: &Path) -> Result<String> {
    let Restored { records, not_carried_over, replaced } =
        Store::restore(file, state, Timestamp::now())?;
    audited(Store::open(state)?, "restored a backup");
    let mut lines = vec![format!(
        "Restored {records} records. Start the hub: it asks each unit for the walks since.\n\
         Have a clinician enter again each admission, move and discharge made since the backup."
    )];
    lines.extend(not_carried_over.map(|cause| {
        format!("Accounts and the audit log are as they were at the backup: {cause:#}.\nRepeat any revocation, and any erasure of a patient, made since, and have other systems fetch everything again.")
    }));
    lines.extend(replaced.map(|dir| {
        format!(
            "The replaced database is in {}. The hub deletes it after {REPLACED_KEPT_DAYS} days.",
            dir.display()
        )
    }));
    Ok(lines.join("\n"))
}

fn serve(config: &Config) -> Result<()> {
    let config::Hub { state, listen, allow_plain_http, cert_file, .. } = &config.hub;
    ensure!(
        listen.ip().is_loopback() || cert_file.is_some() || *allow_plain_http,
        "{listen} would send passwords and walks over the network unencrypted; under [hub], set \
         `cert_file` and `key_file`, or listen on 127.0.0.1 behind a proxy that adds TLS, or set \
         `allow_plain_http = true`"
    );
    let stop = signals::stop_flag()?;
    let hub = Hub::start(config.hub.clone(), Endpoint::new(&config.broker)?, Ward::Real)?;
    info!("serving {}", hub.origin());
    advise(&Store::open(state)?, config)?;
    sd_notify::notify(&[NotifyState::Ready])?;
    signals::wait_for(&stop);
    Ok(())
}

/// Of what is left to set up.
fn advise(store: &Store, config: &Config) -> Result<()> {
    let state = config.hub.state.display();
    if !store.has_users()? && config.hub.proxy_user_header.is_none() {
        // The link is as good as a password, so it stays out of logs.
        if stdout().is_terminal() {
            let first = AccountArgs {
                name: "admin".parse().expect("a valid name"),
                role: Some(Role::Administrator),
            };
            println!("Choose the first password at {}", first.issue(KeyKind::Invitation, store)?);
        } else {
            warn!(
                "nobody can sign in yet; run `gaitd hub invite NAME --role administrator --state {state}`"
            );
        }
    }
    if store.retention()?.is_none() {
        warn!(
            "unassigned walks are kept until you choose for how long, under Admin or with `gaitd hub retention DAYS --state {state}`"
        );
    }
    Ok(())
}
