//! Real programs for tests to run against. Include it with `#[path = "../support/mod.rs"]`.

// Each test binary uses only a part.
#![allow(dead_code)]

pub mod browser;
pub mod mosquitto;
pub mod process;

use std::net::TcpListener;
use std::sync::Mutex;
use std::time::{Duration, Instant};

/// Generous, since the machine may be busy. A passing test never waits this long.
pub const PATIENCE: Duration = Duration::from_secs(120);

/// Polls until `check` gives something.
#[track_caller]
pub fn wait_for<T>(what: &str, mut check: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = check() {
            return found;
        }
        assert!(start.elapsed() < PATIENCE, "gave up waiting for {what}");
        std::thread::sleep(
            (start.elapsed() / 10).clamp(Duration::from_millis(5), Duration::from_millis(250)),
        );
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    wait_for(what, || holds().then_some(()));
}

/// Below the ports that the kernel hands out, so that it stays free while its server is down.
pub fn free_port() -> u16 {
    static TAKEN: Mutex<Vec<u16>> = Mutex::new(Vec::new());
    let mut taken = TAKEN.lock().unwrap();
    let is_free =
        |port: &u16| !taken.contains(port) && TcpListener::bind(("127.0.0.1", *port)).is_ok();
    let port = std::iter::repeat_with(|| rand::random_range(12_000..32_000)).find(is_free).unwrap();
    taken.push(port);
    port
}

/// Follows no redirect, uses no proxy, and takes any status for an answer.
pub fn http() -> ureq::Agent {
    let config = ureq::Agent::config_builder().http_status_as_error(false).max_redirects(0);
    config.proxy(None).timeout_global(Some(PATIENCE)).build().into()
}
