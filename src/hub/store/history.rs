//! How each unit has been: samples of its health, and what has happened to it. Both are bounded.

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};

use super::{Store, Unit};
use crate::config::Mode;
use crate::db::Millis;
use crate::wire::{Health, Info, UnitName};

pub const SAMPLE_PERIOD: SignedDuration = SignedDuration::from_mins(10);
pub const SAMPLES_KEPT_FOR: SignedDuration = SignedDuration::from_hours(14 * 24);
const EVENTS_KEPT: u32 = 100;
const LONGEST_EVENT_CHARS: usize = 300;

/// The worst of one [`SAMPLE_PERIOD`].
#[derive(Debug, PartialEq)]
pub struct Sample {
    pub at: Timestamp,
    pub frames_per_s: f64,
    pub temperature_c: Option<f64>,
    pub outbox_depth: i64,
}

pub struct Event {
    pub at: Timestamp,
    pub what: String,
}

impl Store {
    /// Oldest first.
    pub fn samples(&self, unit: &Unit, since: Timestamp) -> Result<Vec<Sample>> {
        let sql = "SELECT at, frames_per_s, temperature_c, outbox_depth FROM unit_samples
             WHERE unit = ? AND at >= ? ORDER BY at";
        self.rows(sql, (unit.id, Millis(since)), |row| {
            let (Millis(at), frames_per_s, temperature_c, outbox_depth) = row.try_into()?;
            Ok(Sample { at, frames_per_s, temperature_c, outbox_depth })
        })
    }

    /// Newest first.
    pub fn events(&self, unit: &Unit) -> Result<Vec<Event>> {
        let sql = "SELECT at, what FROM unit_events WHERE unit = ? ORDER BY seq DESC";
        self.rows(sql, [unit.id], |row| {
            let (Millis(at), what) = row.try_into()?;
            Ok(Event { at, what })
        })
    }

    pub fn note_event(&self, unit: &UnitName, what: &str, now: Timestamp) -> Result<()> {
        let (unit, what) =
            (self.add_unit(unit)?, String::from_iter(what.chars().take(LONGEST_EVENT_CHARS)));
        self.write(
            "INSERT INTO unit_events (unit, at, what) VALUES (?, ?, ?)",
            (unit, Millis(now), what),
        )?;
        self.write(
            "DELETE FROM unit_events WHERE seq IN
             (SELECT seq FROM unit_events WHERE unit = ? ORDER BY seq DESC LIMIT -1 OFFSET ?)",
            (unit, EVENTS_KEPT),
        )?;
        Ok(())
    }

    pub(super) fn note_sample(&self, unit: i64, health: &Health, now: Timestamp) -> Result<()> {
        let now_ms = now.as_millisecond();
        let at = now_ms - now_ms % SAMPLE_PERIOD.as_millis() as i64;
        let depth = i64::try_from(health.outbox_depth).unwrap_or(i64::MAX);
        // A camera that is closed has no rate, so its zero counts only if it was never open.
        self.write(
            "INSERT INTO unit_samples VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT DO UPDATE SET
                 frames_per_s = iif(min(frames_per_s, ?3) > 0, min(frames_per_s, ?3), max(frames_per_s, ?3)),
                 temperature_c = coalesce(max(temperature_c, ?4), temperature_c, ?4),
                 outbox_depth = max(outbox_depth, ?5)",
            (unit, at, health.sight.frames_per_s, health.temperature_c, depth),
        )?;
        let oldest = Millis(now - SAMPLES_KEPT_FOR);
        self.write("DELETE FROM unit_samples WHERE unit = ? AND at < ?", (unit, oldest))?;
        Ok(())
    }
}

pub(super) fn info_changes(before: Option<&Info>, info: &Info) -> Vec<String> {
    let Some(before) = before else { return vec![format!("Runs gaitd {}", info.version)] };
    let marks = if info.calibration.is_some() { "New floor marks" } else { "Lost its floor marks" };
    happened([
        (
            before.version != info.version,
            format!("From gaitd {} to {}", before.version, info.version),
        ),
        (before.settings != info.settings, "Other settings".into()),
        (before.models != info.models, "Other models".into()),
        (before.engine != info.engine, format!("Engine now {}", info.engine)),
        (before.calibration != info.calibration, marks.into()),
    ])
}

/// A camera that sleeps and wakes is left out: that is routine, and tells when people pass.
pub(super) fn health_changes(before: Option<&Health>, health: &Health) -> Vec<String> {
    let well = Health { sent: health.sent, mode: health.mode, ..Health::default() };
    let before = before.unwrap_or(&well);
    let (was, is) = (&before.sight, &health.sight);
    let camera = format!("Camera {}", is.camera);
    let moved = if is.camera_moved { "Camera moved" } else { "Camera fits its floor marks again" };
    let mode = if health.mode == Some(Mode::OnRequest) { "on request" } else { "continuously" };
    let is_throttled = |health: &Health| health.throttled == Some(true);
    happened([
        (before.sent.boot != health.sent.boot, "The board has booted".into()),
        (was.fault() != is.fault(), camera),
        (was.camera_moved != is.camera_moved, moved.into()),
        (before.mode != health.mode, format!("Now measures {mode}")),
        (is_throttled(health) && !is_throttled(before), "The board is slowing itself".into()),
        (health.lost > before.lost, format!("Has lost {} records", health.lost)),
    ])
}

fn happened<const N: usize>(events: [(bool, String); N]) -> Vec<String> {
    events.into_iter().filter_map(|(has_happened, what)| has_happened.then_some(what)).collect()
}
