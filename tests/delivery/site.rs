//! A Mosquitto as `gaitd hub keys` sets it up.

use std::path::PathBuf;
use std::process::Command;

use gaitd::config::Broker;
use tempfile::TempDir;

use crate::rig::{Hub, Spy};
use crate::support::mosquitto::Mosquitto;
use crate::support::process::{gaitd, output_of};

/// A broker with its folder of keys, and the hub's configuration beside that.
pub struct Site {
    dir: TempDir,
    pub broker: Mosquitto,
}

impl Site {
    pub fn new(enrolments: &[&str]) -> Self {
        let site = Self { dir: TempDir::new().unwrap(), broker: Mosquitto::stopped() };
        let files =
            "ca_file = 'keys/ca.pem'\ncert_file = 'keys/hub.pem'\nkey_file = 'keys/hub.key'";
        std::fs::write(site.path("hub.toml"), format!("hub.state = 'none'\n[broker]\n{files}"))
            .unwrap();
        output_of(&mut site.task(&format!("keys localhost:{}", site.broker.port)));
        for words in enrolments {
            output_of(&mut site.task(&format!("enrol {words}")));
        }
        site
    }

    pub fn start(&mut self, more: &str) {
        let settings = std::fs::read_to_string(self.path("keys/mosquitto.conf")).unwrap();
        let listener = format!("listener {}\n", self.broker.port);
        assert!(settings.contains(&listener));
        self.broker.configure(&(settings.replace(&listener, "") + more));
        self.broker.start();
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    pub fn url(&self) -> String {
        format!("mqtts://localhost:{}", self.broker.port)
    }

    pub fn task(&self, words: &str) -> Command {
        let mut command = gaitd();
        command.current_dir(&self.dir).args(["hub", "--config", "hub.toml"]).args(words.split(' '));
        command
    }

    pub fn hub(&self) -> Hub {
        let mut hub = Hub::without_waiting(&self.url(), self.path("hub.toml").to_str().unwrap());
        hub.process.wait_for_log("connected to the broker");
        hub
    }

    /// With the credentials in that folder.
    pub fn spy(&self, folder: &str, stem: &str) -> Spy {
        let file = |name: &str| Some(self.path(folder).join(name));
        let (cert_file, key_file) = (file(&format!("{stem}.pem")), file(&format!("{stem}.key")));
        let url = self.url().parse().unwrap();
        Spy::with(&Broker {
            url,
            ca_file: file("ca.pem"),
            cert_file,
            key_file,
            ..Broker::default()
        })
    }
}
