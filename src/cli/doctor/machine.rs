//! The doctor's checks of the computer: speed, heat and power, clock and disk.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};

use super::Verdict;
use crate::clock::Clock;
use crate::config;
use crate::model::pose::{CROP_BYTES, PoseNetwork};
use crate::unit::board::Thermal;

/// Of the camera and of the network alike. Below the first, steps cannot be timed at all.
pub const LEAST_PER_S: f64 = 9.5;
pub const ENOUGH_PER_S: f64 = 24.0;

const SPEED_RUNS: usize = 30;
const SPEED_TIME: Duration = Duration::from_secs(2);
/// A Raspberry Pi begins to throttle ten degrees above this.
const HOT_C: f64 = 70.0;
/// The outbox's log and a rebuilt outbox need room too.
const LEAST_FREE_MB: u64 = 100;

pub fn speed(network: &mut PoseNetwork) -> Result<Verdict> {
    let (crop, began) = (vec![128; CROP_BYTES], Instant::now());
    let mut times = Vec::new();
    while times.is_empty() || times.len() < SPEED_RUNS && began.elapsed() < SPEED_TIME {
        let start = Instant::now();
        network.run(&crop)?;
        times.push(start.elapsed());
    }
    times.sort();
    judge_speed(1.0 / times[times.len() / 2].as_secs_f64())
}

fn judge_speed(per_s: f64) -> Result<Verdict> {
    const REMEDY: &str =
        "stop other programs, raise `threads` under [models], or use a faster board";
    let found = format!("{per_s:.0} poses a second");
    ensure!(per_s >= LEAST_PER_S, "{found} are too few to time steps; {REMEDY}");
    Ok(if per_s < ENOUGH_PER_S {
        Verdict::Warning(format!("{found}, so frames will be dropped; {REMEDY}"))
    } else {
        Verdict::Good(found)
    })
}

pub fn board(name: &str, thermal: Thermal) -> Result<Verdict> {
    const COOL: &str = "fit a heat sink or a fan, and keep the case's vents clear";
    let Thermal { temperature_c, throttled, under_voltage } = thermal;
    let found = temperature_c.map_or(name.into(), |now| format!("{name} at {now:.0} °C"));
    ensure!(
        under_voltage != Some(true),
        "{found} has too low a voltage; use its maker's power supply, with no extension lead"
    );
    ensure!(throttled != Some(true), "{found} is being slowed down; {COOL}");
    Ok(match temperature_c {
        Some(HOT_C..) => Verdict::Warning(format!("{found} is hot; {COOL}")),
        _ => Verdict::Good(found),
    })
}

pub fn clock(clock: &dyn Clock) -> Verdict {
    const REMEDY: &str = "set NTP= in /etc/systemd/timesyncd.conf to a time server that this \
        machine can reach, and run `sudo timedatectl set-ntp true`";
    let now = clock.wall().strftime("%Y-%m-%d %H:%M UTC");
    if clock.is_synchronised() {
        Verdict::Good(format!("{now}, from a time server"))
    } else {
        Verdict::Warning(format!(
            "{now}, not set by systemd-timesyncd, so only the hub can date walks; {REMEDY}"
        ))
    }
}

/// Makes nothing: the state directory is the daemon's to create.
pub fn disk(unit: &config::Unit) -> Result<Verdict> {
    let state = std::path::absolute(&unit.state)?;
    let existing = state.ancestors().find(|path| path.exists()).unwrap_or(&state);
    tempfile::tempfile_in(existing).map_err(|error| {
        anyhow!(
            "cannot write in {} ({}); give it to the unit's user, or choose another `state` under \
             [unit]. A card that has turned read-only must be replaced",
            existing.display(),
            error.kind()
        )
    })?;
    let disk = rustix::fs::statvfs(existing).context("cannot measure the disk")?;
    let found = format!("free for {}", state.display());
    judge_space((disk.f_bavail * disk.f_frsize) >> 20, unit.outbox_mb.into(), &found)
}

fn judge_space(free_mb: u64, outbox_mb: u64, found: &str) -> Result<Verdict> {
    const REMEDY: &str =
        "make room (`sudo apt clean`, `sudo journalctl --vacuum-size=50M`), or use a larger disk";
    ensure!(free_mb >= LEAST_FREE_MB, "only {free_mb} MB are {found}; {REMEDY}");
    Ok(if free_mb < outbox_mb {
        Verdict::Warning(format!(
            "{free_mb} MB {found}, less than the {outbox_mb} MB that the outbox may need; {REMEDY}"
        ))
    } else {
        Verdict::Good(format!("{free_mb} MB {found}"))
    })
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;

    use super::*;
    use crate::clock::{BootId, Uptime};

    /// The kind of verdict, after checking that a bad one gives a remedy.
    fn kind(verdict: Result<Verdict>) -> &'static str {
        let (kind, text) = match verdict {
            Ok(Verdict::Warning(text)) => ("warn", text),
            Ok(_) => return "ok",
            Err(error) => ("fail", error.to_string()),
        };
        assert!(text.contains("; "), "{text}");
        kind
    }

    #[test]
    fn a_slow_network_and_a_filling_disk_warn_before_they_fail() {
        let expected = ["ok", "warn", "fail"];
        assert_eq!([31.0, 15.0, 6.0].map(|per_s| kind(judge_speed(per_s))), expected);
        assert_eq!([600, 300, 20].map(|free_mb| kind(judge_space(free_mb, 512, ""))), expected);
    }

    #[test]
    fn heat_warns_and_throttling_or_a_weak_supply_fails() {
        let judged = |temperature_c, throttled, under_voltage| {
            kind(board("Pi", Thermal { temperature_c, throttled, under_voltage }))
        };
        assert_eq!(judged(None, None, None), "ok");
        assert_eq!(judged(Some(55.0), Some(false), Some(false)), "ok");
        assert_eq!(judged(Some(76.0), Some(false), Some(false)), "warn");
        assert_eq!(judged(Some(85.0), Some(true), Some(false)), "fail");
        assert_eq!(judged(Some(55.0), Some(false), Some(true)), "fail");
    }

    #[test]
    fn a_clock_at_1970_only_warns_since_the_hub_tells_the_time() {
        struct Fixed(Timestamp, bool);
        impl Clock for Fixed {
            fn boot(&self) -> BootId {
                BootId::nil()
            }
            fn uptime(&self) -> Uptime {
                Uptime(0)
            }
            fn wall(&self) -> Timestamp {
                self.0
            }
            fn is_synchronised(&self) -> bool {
                self.1
            }
        }
        let (unset, set) = (Timestamp::UNIX_EPOCH, "2030-01-01T00:00Z".parse().unwrap());
        let clocks = [Fixed(set, true), Fixed(set, false), Fixed(unset, false)];
        assert_eq!(clocks.map(|it| kind(Ok(clock(&it)))), ["ok", "warn", "warn"]);
    }
}
