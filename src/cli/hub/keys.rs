//! `gaitd hub keys`, `enrol` and `revoke`: who may connect to the broker.

use std::io::{Write, stdout};
use std::os::unix::fs::{MetadataExt, chown};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};
use jiff::Timestamp;

use crate::config::{self, BrokerUrl};
use crate::hub::audit::COMMAND_LINE;
use crate::hub::enrolment::{self, Client, Keys};
use crate::hub::store::Store;

const RELOAD: &str = "sudo systemctl reload mosquitto";

#[derive(clap::Args)]
pub struct KeysArgs {
    /// The name or address at which units reach the broker; the port is 8883 unless given
    #[arg(value_name = "HOST[:PORT]", value_parser = broker_url)]
    address: BrokerUrl,
    /// Other names and addresses of the same machine
    #[arg(value_name = "HOST")]
    other_hosts: Vec<String>,
}

fn broker_url(address: &str) -> Result<BrokerUrl, String> {
    format!("mqtts://{}", address.trim_start_matches("mqtts://")).parse()
}

#[derive(clap::Args)]
pub struct EnrolArgs {
    /// SITE/DEVICE for a unit, SITE for a bridge, and else any name
    name: String,
    #[arg(long = "as", value_enum, default_value_t = Kind::Unit)]
    kind: Kind,
    /// The folder to make [default: the name, here]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Replace the certificate of one that is enrolled already
    #[arg(long)]
    renew: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Kind {
    /// Uses its own topics only
    Unit,
    /// Reads status and health only
    Dashboard,
    /// Reads walks and alerts too
    Subscriber,
    /// Another site's broker, which uses that site's topics only
    Bridge,
}

pub fn set_up(KeysArgs { address, other_hosts }: &KeysArgs, hub: &config::Hub) -> Result<()> {
    let keys = Keys::set_up(&hub.keys, address, other_hosts, Timestamp::now())?;
    let (dir, port) = (keys.dir().display(), address.port);
    Ok(writeln!(
        stdout(),
        "The keys are in {dir}. Keep a copy of that folder in a safe place.\n\n\
         Start the broker with them:\n    \
         sudo chgrp mosquitto {dir}/broker.key && sudo chgrp gaitd {dir}/hub.key\n    \
         sudo chmod 640 {dir}/broker.key {dir}/hub.key\n    \
         sudo ln -sf {dir}/mosquitto.conf /etc/mosquitto/conf.d/gaitd.conf\n    \
         sudo systemctl restart mosquitto\n\n\
         Set these under [broker] in the hub's configuration file, and restart the hub:\n    \
         url = \"mqtts://localhost:{port}\"\n    \
         ca_file = \"{dir}/ca.pem\"\n    \
         cert_file = \"{dir}/hub.pem\"\n    \
         key_file = \"{dir}/hub.key\""
    )?)
}

pub fn enrol(EnrolArgs { name, kind, out, renew }: EnrolArgs, hub: &config::Hub) -> Result<()> {
    let client = match kind {
        Kind::Unit => name.parse().map(Client::Unit),
        Kind::Dashboard => name.parse().map(Client::Dashboard),
        Kind::Subscriber => name.parse().map(Client::Subscriber),
        Kind::Bridge => name.parse().map(Client::Bridge),
    };
    let client = client.map_err(|cause| anyhow!("cannot enrol {name}: {cause}"))?;
    let (mut keys, now) = (Keys::open(&hub.keys)?, Timestamp::now());
    let is_renewal = keys.has(&name);
    ensure!(
        renew || !is_renewal,
        "{name} is enrolled already; --renew gives it a new certificate, and stops its present one"
    );
    let (out, store) = (out.unwrap_or(name.replace('/', ".").into()), own_store(hub)?);
    keys.enrol(client, &out, now)?;
    hand_over(&out)?;
    if let Some(store) = store {
        enrolment::expect_units(&hub.keys, &store, now)?;
        store.audit(COMMAND_LINE, &format!("enrolled {name}"), None)?;
    }
    let install = match kind {
        // The folder's configuration file would replace the unit's own, privacy settings and all.
        Kind::Unit if is_renewal => {
            "Move that folder to the unit, and there:\n    \
             sudo install -m 640 -g gaitd FOLDER/unit.pem FOLDER/unit.key /etc/gaitd/\n    \
             sudo systemctl restart gaitd"
        }
        Kind::Unit => {
            "Move that folder to the unit, and there:\n    sudo install -m 640 -g gaitd FOLDER/* /etc/gaitd/"
        }
        Kind::Bridge => {
            "Move that folder to the site's broker, and there:\n    \
             sudo install -D -m 640 -g mosquitto -t /etc/mosquitto/gaitd-bridge FOLDER/*\n    \
             sudo ln -sf /etc/mosquitto/gaitd-bridge/bridge.conf /etc/mosquitto/conf.d/gaitd-bridge.conf\n    \
             sudo systemctl restart mosquitto"
        }
        Kind::Dashboard | Kind::Subscriber => {
            "Give it ca.pem, client.pem and client.key. It needs no password."
        }
    };
    let install = install.replace("FOLDER", &out.file_name().unwrap_or_default().to_string_lossy());
    Ok(writeln!(
        stdout(),
        "The credentials of {name} are in {}. Let the broker know:\n    {RELOAD}\n{install}",
        out.display()
    )?)
}

/// To whoever owns the folder that it is in, who ran this with sudo and must copy it without.
fn hand_over(folder: &Path) -> std::io::Result<()> {
    let owner = folder.join("..").metadata()?;
    if rustix::process::geteuid().is_root() {
        for file in folder.read_dir()? {
            chown(file?.path(), Some(owner.uid()), Some(owner.gid()))?;
        }
        chown(folder, Some(owner.uid()), Some(owner.gid()))?;
    }
    Ok(())
}

/// Whatever has the name: an account, a client of the broker, a unit on the fleet's page.
pub fn revoke(name: &str, hub: &config::Hub) -> Result<()> {
    let mut done = Vec::new();
    if Keys::exist(&hub.keys) && Keys::open(&hub.keys)?.revoke(name)? {
        done.push(format!("{name} may use no topic, once the broker knows:\n    {RELOAD}"));
    }
    if let Some(store) = own_store(hub)? {
        if store.revoke(name)? {
            done.push(format!("{name} has no account any longer."));
        }
        if let Ok(unit) = name.parse()
            && store.retire(&unit, Timestamp::now())?
        {
            done.push(format!("{name} is off the fleet's page. Its walks stay."));
        }
        if !done.is_empty() {
            store.audit(COMMAND_LINE, &format!("revoked {name}"), None)?;
        }
    }
    ensure!(!done.is_empty(), "no person, program or unit is named {name}");
    Ok(writeln!(stdout(), "{}", done.join("\n"))?)
}

/// `None` on a machine that has a broker and no hub, or whose hub has yet to run.
fn own_store(hub: &config::Hub) -> Result<Option<Store>> {
    Store::exists(&hub.state)?.then(|| Store::open(&hub.state)).transpose()
}
