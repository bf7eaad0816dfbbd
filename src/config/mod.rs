//! The configuration file of a unit or a hub. `board/gaitd.toml` shows every key.

mod hardware;
mod models;
mod tuning;
mod values;

use std::io::ErrorKind;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

pub use self::hardware::{Board, Camera, Rotation};
pub use self::models::{Engine, Models};
pub use self::tuning::Tuning;
use self::values::between;
pub use self::values::{BrokerUrl, Name, Secret, socket_address};
use crate::text;

pub const FORMAT_VERSION: u32 = 1;
pub const DEFAULT_PATH: &str = "/etc/gaitd/gaitd.toml";
/// Beside the configuration file, unless that names another.
pub const CAMERA_FILE: &str = "camera.toml";

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    version: Option<u32>,
    pub broker: Broker,
    pub unit: Unit,
    pub camera: Camera,
    pub board: Board,
    pub models: Models,
    pub hub: Hub,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Broker {
    pub url: BrokerUrl,
    pub username: Option<String>,
    pub password: Option<Secret>,
    pub password_file: Option<PathBuf>,
    pub ca_file: Option<PathBuf>,
    pub cert_file: Option<PathBuf>,
    pub key_file: Option<PathBuf>,
    /// Allows `mqtt://` to another machine.
    pub allow_plain: bool,
}

impl Default for Broker {
    fn default() -> Self {
        Self {
            url: "mqtt://localhost:1883".parse().expect("a valid address"),
            username: None,
            password: None,
            password_file: None,
            ca_file: None,
            cert_file: None,
            key_file: None,
            allow_plain: false,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Unit {
    pub site: Name,
    pub device: Name,
    pub state: PathBuf,
    pub mode: Mode,
    #[serde(deserialize_with = "between::<1, 65536, _>")]
    pub outbox_mb: u32,
    /// How long a walk stays on the unit after the hub's receipt.
    #[serde(deserialize_with = "between::<0, 90, _>")]
    pub keep_days: u32,
    pub home_assistant: bool,
    /// Sends a gait signature with each walk.
    pub signatures: bool,
    /// Adds the network's Edinburgh Visual Gait Scores to the measured ones.
    pub evgs_network: bool,
}

impl Default for Unit {
    fn default() -> Self {
        let name = |text: &str| text.parse::<Name>();
        let host = name(&rustix::system::uname().nodename().to_string_lossy());
        Self {
            site: name("clinic").expect("a valid name"),
            device: host.or_else(|_| name("unit")).expect("a valid name"),
            state: default_state_dir(),
            mode: Mode::Continuous,
            // 100,000 payloads of 2,048 bytes fill less than half, where the warning starts.
            outbox_mb: 512,
            keep_days: 7,
            home_assistant: false,
            evgs_network: false,
            signatures: false,
        }
    }
}

/// When a unit's camera is open.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
#[value(rename_all = "snake_case")]
pub enum Mode {
    Continuous,
    OnRequest,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Hub {
    pub state: PathBuf,
    #[serde(deserialize_with = "values::listen")]
    pub listen: SocketAddr,
    /// Allows `listen` to be an address that other machines can reach.
    pub allow_plain_http: bool,
    /// Where people reach the hub, if not at `listen`. It has no slash at its end.
    #[serde(deserialize_with = "values::origin")]
    pub url: Option<String>,
    /// The machine's own, if none is named.
    #[serde(deserialize_with = "values::time_zone")]
    pub time_zone: Option<TimeZone>,
    #[serde(deserialize_with = "between::<1, 720, _>")]
    pub idle_minutes: u32,
    /// Takes gait signatures. Without it they are dropped as they arrive, and those kept are erased.
    pub signatures: bool,
    /// For HTTPS.
    pub cert_file: Option<PathBuf>,
    pub key_file: Option<PathBuf>,
    /// The header in which a proxy names whoever it has signed in.
    pub proxy_user_header: Option<Name>,
    /// What that proxy sends as `Gaitd-Proxy-Secret`, which nobody who goes around it knows.
    pub proxy_secret: Option<Secret>,
    /// The URI by which FHIR knows the hospital's patient numbers.
    #[serde(deserialize_with = "values::uri")]
    pub patient_number_system: Option<String>,
    /// The folder of `gaitd hub keys`.
    pub keys: PathBuf,
}

impl Default for Hub {
    fn default() -> Self {
        Self {
            state: default_state_dir(),
            listen: (Ipv4Addr::LOCALHOST, 8080).into(),
            allow_plain_http: false,
            url: None,
            time_zone: None,
            idle_minutes: 15,
            signatures: false,
            cert_file: None,
            key_file: None,
            proxy_user_header: None,
            proxy_secret: None,
            patient_number_system: None,
            keys: "keys".into(),
        }
    }
}

/// The one that systemd made for the service, or else the user's own.
fn default_state_dir() -> PathBuf {
    std::env::var_os("STATE_DIRECTORY")
        .map(PathBuf::from)
        .or_else(|| Some(dirs::state_dir().or_else(dirs::data_local_dir)?.join("gaitd")))
        .unwrap_or_else(|| "/var/lib/gaitd".into())
}

impl Config {
    /// Reads `path`, or else [`DEFAULT_PATH`] if there is such a file.
    pub fn load(path: Option<&Path>) -> Result<Self> {
        let Some(path) = Self::locate(path) else { return Ok(Self::default()) };
        let read = || -> Result<Self> {
            let text = text::read(path, 1).map_err(|error| match error.kind() {
                ErrorKind::InvalidData => anyhow!(error),
                ErrorKind::PermissionDenied => {
                    anyhow!("{error}; use sudo, or name another file with --config")
                }
                _ => anyhow!("{error}; check the file, or name another with --config"),
            })?;
            let mut config = Self::parse(&text)?;
            config.resolve_paths(path.parent().unwrap_or(path))?;
            let calibrated = Some(path.with_file_name(CAMERA_FILE)).filter(|file| file.exists());
            config.camera.file = config.camera.file.or(calibrated);
            Ok(config)
        };
        read().with_context(|| format!("cannot use the configuration file {}", path.display()))
    }

    /// The file that [`Self::load`] reads.
    pub fn locate(path: Option<&Path>) -> Option<&Path> {
        path.or(Some(Path::new(DEFAULT_PATH)).filter(|path| path.exists()))
    }

    pub fn parse(text: &str) -> Result<Self> {
        text::from_toml(text, FORMAT_VERSION)
    }

    /// A service's working directory is nobody's guess, so paths start at the file's.
    fn resolve_paths(&mut self, dir: &Path) -> Result<()> {
        let Broker { password_file, ca_file, cert_file, key_file, .. } = &mut self.broker;
        let optional = [password_file, ca_file, cert_file, key_file, &mut self.camera.file];
        let optional =
            optional.into_iter().chain([&mut self.models.dir, &mut self.models.onnxruntime]);
        let optional = optional.chain([&mut self.hub.cert_file, &mut self.hub.key_file]);
        let states = [&mut self.unit.state, &mut self.hub.state, &mut self.hub.keys];
        for path in optional.flatten().chain(states) {
            // Either would quietly name a place beside the file.
            ensure!(path != Path::new(""), "a path is empty; fill it in, or remove its line");
            ensure!(
                !path.as_os_str().as_encoded_bytes().starts_with(b"~"),
                "only a shell knows the `~` in {}; write the whole path",
                path.display()
            );
            *path = dir.join(&path);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const EXAMPLE: &str = include_str!("../../board/gaitd.toml");

    /// A commented key has no space after its `#`; an explanation has.
    fn every_key() -> Vec<&'static str> {
        let lines = EXAMPLE.lines().filter(|line| !line.starts_with("# "));
        lines.map(|line| line.trim_start_matches('#')).collect()
    }

    fn refusal(text: &str) -> String {
        Config::parse(text).unwrap_err().to_string()
    }

    #[test]
    fn the_example_changes_nothing_and_each_of_its_commented_keys_is_valid() -> Result<()> {
        let defaults = Config { version: Some(FORMAT_VERSION), ..Config::default() };
        assert_eq!(Config::parse(EXAMPLE)?, defaults);

        assert_eq!(Config::parse(&every_key().join("\n"))?.unit.site.as_str(), "ward-3");
        Ok(())
    }

    #[test]
    fn mistakes_are_refused_with_line_and_reason() {
        for (text, expected) in [
            ("[unit]\n\nsight = 'a'", "line 3, `sight`: unknown field `sight`, expected one of"),
            ("[unit]\nsite = 'ward 3'", "line 2, `site`: a name is up to 64 letters"),
            ("[unit]\nmode = 'always'", "line 2, `mode`: unknown variant `always`"),
            ("[unit]\nkeep_days = -1", "line 2, `keep_days`: expected a whole number from 0 to 90"),
            ("[broker]\nurl = 'http://a'", "line 2, `url`: a broker's address looks like"),
            ("\n[brokers]", "line 2: unknown field `brokers`"),
            ("[models]\nthreads = 1000", "line 2, `threads`: expected a whole number from 1 to 64"),
            (
                "[hub]\npatient_number_system = 'St Mary'",
                "line 2, `patient_number_system`: expected",
            ),
            (
                "[broker]\npassword = \"a\\tb\"",
                "line 2, `password`: it has a control code; text with",
            ),
            ("version = 2\n[future]", "it has format version 2"),
        ] {
            assert!(refusal(text).starts_with(expected), "{}", refusal(text));
        }
    }

    #[test]
    fn a_line_copied_from_a_document_is_refused_with_that_cause() {
        for line in ["site =\u{a0}'a'", "site = “a”"] {
            assert!(refusal(&format!("[unit]\n{line}")).ends_with("so type it again"), "{line}");
        }
    }

    #[test]
    fn no_message_repeats_a_password() -> Result<()> {
        for line in [
            "password = 73519",
            "password = x73519",
            "password = \"73519",
            "pasword = '73519'",
            "url = 'mqtt://me:73519@'",
            "url = 'mqtt://me:7351/9@host'",
            "url = 'tcp://me:73519@host'",
        ] {
            let message = refusal(&format!("[broker]\n{line}"));
            assert!(message.starts_with("line 2") && !message.contains("7351"), "{message}");
        }
        let config = Config::parse("[broker]\nurl = 'mqtts://me:7351%409@[::1]'")?;
        assert_eq!(config.broker.url.to_string(), "mqtts://[::1]:8883");
        assert_eq!(config.broker.url.password.as_ref().map(Secret::expose), Some("7351@9"));
        assert!(!format!("{config:?}").contains("7351"));
        Ok(())
    }

    #[test]
    fn a_file_from_windows_reads_the_same_and_its_paths_start_beside_it() -> Result<()> {
        let dir = tempfile::tempdir()?;
        let path = dir.path().join("gaitd.toml");
        std::fs::write(&path, "\u{feff}[broker]\r\nca_file = 'ca.pem'\r\nkey_file = '/k.pem'\r\n")?;

        let broker = Config::load(Some(&path))?.broker;

        assert_eq!(broker.ca_file, Some(dir.path().join("ca.pem")));
        assert_eq!(broker.key_file, Some("/k.pem".into()));
        Ok(())
    }

    #[test]
    fn an_empty_path_or_a_tilde_makes_no_folder_beside_the_file() -> Result<()> {
        for (path, cause) in [("", "a path is empty"), ("~/walks", "write the whole path")] {
            let mut config = Config::parse(&format!("unit.state = '{path}'"))?;
            let refusal = config.resolve_paths("/etc/gaitd".as_ref()).unwrap_err().to_string();
            assert!(refusal.contains(cause), "{refusal}");
        }
        Ok(())
    }

    #[test]
    fn fuzzed_files_are_read_or_refused_without_their_secrets() {
        // A damaged `listen` would be looked up in the DNS.
        let lines = every_key().into_iter().filter(|line| !line.starts_with("listen"));
        let lines: Vec<_> = lines.filter(|line| !line.is_empty()).collect();
        let clean = lines.join("\n").replace("the password", "XYZZYXYZZY");
        crate::fuzz::run(400, |fuzz| {
            let text = fuzz.text(&clean);
            let outcome = Config::parse(&text);
            let is_in_place =
                |line: &str| line.starts_with("password = ") || !line.contains("XYZZY");
            if text.lines().all(is_in_place) {
                assert!(!format!("{outcome:?}").contains("XYZZY"), "{outcome:?}");
            }
            outcome.is_ok()
        });
    }

    #[test]
    fn fuzzed_broker_addresses_print_as_the_same_place() {
        crate::fuzz::run(1000, |fuzz| {
            let clean = fuzz.pick(&[
                "mqtts://me:p%40ss@a.example:8883",
                "mqtt://[::1]:1",
                "mqtt://127.0.0.1",
            ]);
            let Ok(url) = fuzz.text(clean).parse::<BrokerUrl>() else { return false };
            assert_ne!(url.port, 0);
            let again = url.to_string().parse();
            assert_eq!(again, Ok(BrokerUrl { username: None, password: None, ..url }));
            true
        });
    }
}
