//! Time on a board that may boot offline with no clock battery.
//!
//! Only [`Uptime`] orders events and measures intervals. The wall clock may start at 1970 and may
//! step at any moment, so it dates a walk only when something vouches for it.

use std::ops::{Add, Sub};
use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

/// Names one run of the machine, from power-on to power-off.
pub type BootId = Uuid;

/// The start of 2026. gaitd did not exist before, so a clock that says less has never been set.
const EARLIEST_PLAUSIBLE: Timestamp = Timestamp::constant(1_767_225_600, 0);

pub fn is_plausible(time: Timestamp) -> bool {
    time >= EARLIEST_PLAUSIBLE
}

/// Milliseconds since a boot. It never steps, and means nothing in another boot.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Uptime(pub u64);

impl Uptime {
    /// The date of this moment, in a boot that began at `boot_start`.
    pub fn date(self, boot_start: Timestamp) -> Option<Timestamp> {
        boot_start.checked_add(Duration::from_millis(self.0)).ok()
    }

    /// When the boot began, if this moment had `date`.
    pub fn boot_start(self, date: Timestamp) -> Option<Timestamp> {
        date.checked_sub(Duration::from_millis(self.0)).ok()
    }

    /// Zero if `earlier` is later.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_millis(self.0.saturating_sub(earlier.0))
    }
}

impl Add<Duration> for Uptime {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self(self.0.saturating_add(duration.as_millis() as u64))
    }
}

impl Sub<Duration> for Uptime {
    type Output = Self;

    fn sub(self, duration: Duration) -> Self {
        Self(self.0.saturating_sub(duration.as_millis() as u64))
    }
}

/// Passed in, so that tests can reboot and step it.
pub trait Clock: Send + Sync {
    fn boot(&self) -> BootId;
    fn uptime(&self) -> Uptime;
    fn wall(&self) -> Timestamp;
    /// Whether a time server has set the wall clock during this boot.
    fn is_synchronised(&self) -> bool;
}

/// This machine's clocks.
#[derive(Clone, Copy, Debug)]
pub struct System;

impl Clock for System {
    fn boot(&self) -> BootId {
        // Where the kernel does not name its boots, each process counts as one.
        static BOOT: LazyLock<BootId> = LazyLock::new(|| {
            std::fs::read_to_string("/proc/sys/kernel/random/boot_id")
                .ok()
                .and_then(|text| text.trim().parse().ok())
                .unwrap_or_else(Uuid::new_v4)
        });
        *BOOT
    }

    fn uptime(&self) -> Uptime {
        // Linux's monotonic clock stands still during suspend.
        #[cfg(target_os = "linux")]
        let id = rustix::time::ClockId::Boottime;
        #[cfg(not(target_os = "linux"))]
        let id = rustix::time::ClockId::Monotonic;
        let time = rustix::time::clock_gettime(id);
        Uptime(time.tv_sec as u64 * 1000 + time.tv_nsec as u64 / 1_000_000)
    }

    fn wall(&self) -> Timestamp {
        Timestamp::from_millisecond(Timestamp::now().as_millisecond()).expect("it was in range")
    }

    fn is_synchronised(&self) -> bool {
        // Raspberry Pi OS and Jetson Linux both run systemd-timesyncd. Asking the kernel instead
        // needs a system call that the service's sandbox forbids.
        Path::new("/run/systemd/timesync/synchronized").exists()
    }
}
