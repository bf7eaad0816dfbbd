//! A Mosquitto of the test's own, on loopback.

use std::process::Command;

use tempfile::NamedTempFile;

use super::free_port;
use super::process::Process;

pub struct Mosquitto {
    pub port: u16,
    config: NamedTempFile,
    process: Option<Process>,
}

impl Mosquitto {
    pub fn running() -> Self {
        let mut broker = Self::stopped();
        broker.start();
        broker
    }

    pub fn stopped() -> Self {
        Self::configured("allow_anonymous true")
    }

    /// Not yet started. `settings` are lines of mosquitto.conf for its listener.
    pub fn configured(settings: &str) -> Self {
        let (port, config) = (free_port(), NamedTempFile::new().unwrap());
        // Run by root, it would otherwise become a user who cannot read the test's files.
        let text =
            format!("user root\nset_tcp_nodelay true\nlistener {port} 127.0.0.1\n{settings}\n");
        std::fs::write(&config, text).unwrap();
        Self { port, config, process: None }
    }

    pub fn url(&self) -> String {
        format!("mqtt://127.0.0.1:{}", self.port)
    }

    pub fn start(&mut self) {
        let path = format!("{}:/usr/sbin", std::env::var("PATH").unwrap_or_default());
        let mut command = Command::new("mosquitto");
        command.env("PATH", path).arg("-c").arg(self.config.path());
        self.process.insert(Process::start(&mut command)).wait_for_log(" running");
    }

    pub fn restart(&mut self) {
        self.kill();
        self.start();
    }

    /// It keeps nothing for its next start.
    pub fn kill(&mut self) {
        self.process = None;
    }
}
