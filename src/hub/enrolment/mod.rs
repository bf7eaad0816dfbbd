//! A folder of keys for one Mosquitto: its authority, its settings, and who may use which topics.
//!
//! It is apart from the hub's database. The hub's own user cannot read the authority's key, and
//! restoring a backup neither brings a revoked unit back nor drops a new one.

mod authority;
mod client;

use std::fs::{self, File, OpenOptions, Permissions};
use std::io::Write;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use self::authority::{Authority, Credentials};
pub use self::client::{Client, FROM_UNIT};
use self::client::{Enrolled, TO_UNIT};
use super::store::Store;
use crate::config::{BrokerUrl, Name};
use crate::db;

const REGISTER: &str = "enrolled.json";
const AUTHORITY_KEY: &str = "authority.key";
/// X.509's limit on a common name is 64, and a random part follows.
const LONGEST_NAME_IN_CERTIFICATE: usize = 50;

#[derive(Serialize, Deserialize)]
struct Register {
    /// Where clients reach the broker.
    url: String,
    clients: Vec<Enrolled>,
}

/// Nobody else can change the folder while this is held.
pub struct Keys {
    dir: PathBuf,
    register: Register,
    _lock: File,
}

impl Keys {
    pub fn exist(dir: &Path) -> bool {
        dir.join(REGISTER).exists()
    }

    /// Certifies the broker and the hub. In a folder that has been set up before, the authority and
    /// every other client stay.
    pub fn set_up(
        dir: &Path,
        url: &BrokerUrl,
        other_hosts: &[String],
        now: Timestamp,
    ) -> Result<Self> {
        fs::create_dir_all(dir)
            .with_context(|| format!("cannot create {}; use sudo", dir.display()))?;
        if !Self::exist(dir) {
            fs::set_permissions(dir, Permissions::from_mode(0o755))?;
            write_credentials(
                &dir.join("ca.pem"),
                &dir.join(AUTHORITY_KEY),
                &Authority::found(now)?,
            )?;
            let register = Register { url: url.to_string(), clients: Vec::new() };
            write_public(&dir.join(REGISTER), &serde_json::to_vec(&register)?)?;
        }
        let mut keys = Self::open(dir)?;
        keys.register.url = url.to_string();
        let host = url.host.to_string().trim_matches(['[', ']']).to_owned();
        let hosts = [&[host, "localhost".into()], other_hosts].concat();
        let broker = keys.authority(now)?.certify("broker", &hosts, now)?;
        write_credentials(&dir.join("broker.pem"), &dir.join("broker.key"), &broker)?;
        write_credentials(
            &dir.join("hub.pem"),
            &dir.join("hub.key"),
            &keys.admit(Client::Hub, now)?,
        )?;
        let settings = include_str!("mosquitto.conf").replace("PORT", &url.port.to_string());
        let settings = settings.replace("KEYS", &keys.dir.to_string_lossy());
        write_public(&dir.join("mosquitto.conf"), settings.as_bytes())?;
        keys.save()?;
        Ok(keys)
    }

    pub fn open(dir: &Path) -> Result<Self> {
        ensure!(Self::exist(dir), "{} holds no keys; run `gaitd hub keys` first", dir.display());
        let lock = File::open(dir)?;
        lock.lock()?;
        Ok(Self { dir: std::path::absolute(dir)?, register: read_register(dir)?, _lock: lock })
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn has(&self, name: &str) -> bool {
        self.register.clients.iter().any(|it| it.client.name() == name)
    }

    /// Writes all that the client needs into the new folder `out`. Its last certificate stops working.
    pub fn enrol(&mut self, client: Client, out: &Path, now: Timestamp) -> Result<()> {
        ensure!(client.name() != Client::Hub.name(), "`hub` is the hub's own name; choose another");
        ensure!(
            !out.exists(),
            "{} is there already; remove it, or give another --out",
            out.display()
        );
        let credentials = self.admit(client.clone(), now)?;
        db::create_state_dir(out).with_context(|| format!("cannot create {}", out.display()))?;
        fs::copy(self.dir.join("ca.pem"), out.join("ca.pem"))?;
        let stem = if matches!(client, Client::Unit(_)) { "unit" } else { "client" };
        let [certificate, key] = ["pem", "key"].map(|kind| out.join(stem).with_extension(kind));
        write_credentials(&certificate, &key, &credentials)?;
        match &client {
            Client::Unit(unit) => {
                let settings = [
                    ("url", &self.register.url[..]),
                    ("ca_file", "ca.pem"),
                    ("cert_file", "unit.pem"),
                    ("key_file", "unit.key"),
                    ("site", unit.site.as_str()),
                    ("device", unit.device.as_str()),
                    ("state", "/var/lib/gaitd"),
                ];
                fs::write(out.join("gaitd.toml"), unit_configuration(&settings))?;
            }
            Client::Bridge(site) => {
                fs::write(out.join("bridge.conf"), self.bridge_settings(site)?)?
            }
            _ => {}
        }
        self.save()
    }

    /// Returns whether there was such a client.
    pub fn revoke(&mut self, name: &str) -> Result<bool> {
        let is_it = |it: &mut Enrolled| it.client != Client::Hub && it.client.name() == name;
        let was_enrolled = self.register.clients.extract_if(.., is_it).count() > 0;
        self.save()?;
        Ok(was_enrolled)
    }

    fn authority(&self, now: Timestamp) -> Result<Authority> {
        let path = self.dir.join(AUTHORITY_KEY);
        let key = crate::text::read(&path, 1)
            .with_context(|| format!("cannot read {}; use sudo", path.display()))?;
        Authority::with_key(&key, now)
    }

    fn admit(&mut self, client: Client, now: Timestamp) -> Result<Credentials> {
        let name = client.name();
        let readable = name.replace('/', ".");
        let user = format!(
            "{readable:.LONGEST_NAME_IN_CERTIFICATE$}.{:012x}",
            rand::random::<u64>() >> 16
        );
        let credentials = self.authority(now)?.certify(&user, &[], now)?;
        self.register.clients.retain(|it| it.client.name() != name);
        self.register.clients.push(Enrolled { client, user, until: credentials.until });
        Ok(credentials)
    }

    fn save(&self) -> Result<()> {
        let mut rules = format!(
            "# Written from {REGISTER} by `gaitd hub enrol`, which overwrites any change.\n"
        );
        for Enrolled { client, user, .. } in &self.register.clients {
            rules += &format!("\nuser {user}\n{}\n", client.rules().join("\n"));
        }
        write_public(&self.dir.join("acl"), rules.as_bytes())?;
        write_public(&self.dir.join(REGISTER), &serde_json::to_vec_pretty(&self.register)?)
    }

    fn bridge_settings(&self, site: &Name) -> Result<String> {
        let url: BrokerUrl = self.register.url.parse().map_err(anyhow::Error::msg)?;
        let address = format!("{}:{}", url.host, url.port);
        let mut settings =
            include_str!("bridge.conf").replace("ADDRESS", &address).replace("SITE", site.as_str());
        for (topics, direction) in [(&FROM_UNIT[..], "out"), (&TO_UNIT, "in")] {
            settings.extend(
                topics.iter().map(|it| format!("topic {} {direction} 1\n", it.of_site(site))),
            );
        }
        Ok(settings)
    }
}

/// Puts every enrolled unit on the hub's list, so that one that never connects is missed.
pub fn expect_units(dir: &Path, store: &Store, now: Timestamp) -> Result<()> {
    if !Keys::exist(dir) {
        return Ok(());
    }
    let register = read_register(dir)?;
    store.atomically(|| {
        register.clients.iter().try_for_each(|enrolled| match &enrolled.client {
            Client::Unit(unit) => store.expect(unit, &enrolled.user, enrolled.until, now),
            _ => Ok(()),
        })
    })
}

fn read_register(dir: &Path) -> Result<Register> {
    let path = dir.join(REGISTER);
    let read = || -> Result<Register> { Ok(serde_json::from_slice(&fs::read(&path)?)?) };
    read().with_context(|| format!("cannot read {}", path.display()))
}

/// Mosquitto and the hub read it as users of their own, whatever root's umask is.
fn write_public(path: &Path, contents: &[u8]) -> Result<()> {
    db::replace_file(path, contents)?;
    Ok(fs::set_permissions(path, Permissions::from_mode(0o644))?)
}

/// A key that replaces another keeps that one's group and permissions.
fn write_credentials(certificate: &Path, key: &Path, credentials: &Credentials) -> Result<()> {
    let write_key = || {
        let mut file =
            OpenOptions::new().write(true).create(true).truncate(true).mode(0o600).open(key)?;
        file.write_all(credentials.key.as_bytes())?;
        file.sync_all()
    };
    write_key().with_context(|| format!("cannot write {}; use sudo", key.display()))?;
    write_public(certificate, credentials.certificate.as_bytes())
}

/// The example file, with its explanations, and the first of each of these keys set.
fn unit_configuration(settings: &[(&str, &str)]) -> String {
    let mut text = include_str!("../../../board/gaitd.toml").to_owned();
    for (key, value) in settings {
        let start = text.find(&format!("\n#{key} = ")).expect("the example has every key") + 1;
        let length = text[start..].find('\n').expect("its lines end");
        text.replace_range(start..start + length, &format!("{key} = \"{value}\""));
    }
    text
}
