//! A Mosquitto of the test's own, on loopback.

use std::process::Command;

use rustix::process::{Signal, kill_process};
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
        let broker =
            Self { port: free_port(), config: NamedTempFile::new().unwrap(), process: None };
        broker.configure(settings);
        broker
    }

    pub fn configure(&self, settings: &str) {
        // Run by root, it would otherwise become a user who cannot read the test's files.
        let head = format!("user root\nset_tcp_nodelay true\nlistener {} 127.0.0.1", self.port);
        std::fs::write(&self.config, format!("{head}\n{settings}\n")).unwrap();
    }

    /// As `systemctl reload` does. It works once.
    pub fn reload(&mut self) {
        let process = self.process.as_mut().unwrap();
        kill_process(process.pid(), Signal::HUP).unwrap();
        process.wait_for_log("Reloading config");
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
