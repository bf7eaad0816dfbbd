//! Stores what units say of themselves: `status`, `info` and `health`.

use anyhow::Result;
use jiff::Timestamp;
use serde::de::DeserializeOwned;

use super::Store;
use super::history::{health_changes, info_changes};
use crate::db::Millis;
use crate::wire::{Health, Info, UnitName};

impl Store {
    pub fn take_status(&self, unit: &UnitName, online: bool, now: Timestamp) -> Result<()> {
        let sql = "UPDATE fleet SET online = ?1 WHERE unit = ?2 AND online != ?1";
        if self.write(sql, (online, self.fleet_id(unit)?))? {
            self.note_event(unit, if online { "Connected" } else { "Disconnected" }, now)?;
        }
        Ok(())
    }

    pub fn take_info(&self, unit: &UnitName, info: &Info, now: Timestamp) -> Result<()> {
        let id = self.fleet_id(unit)?;
        for change in info_changes(self.last_report("info", id)?.as_ref(), info) {
            self.note_event(unit, &change, now)?;
        }
        self.write("UPDATE fleet SET info = ? WHERE unit = ?", (serde_json::to_string(info)?, id))?;
        Ok(())
    }

    /// Also dates the records of a boot whose start has become known.
    pub fn take_health(&self, unit: &UnitName, health: &Health, now: Timestamp) -> Result<()> {
        self.take_status(unit, true, now)?;
        let (id, boot) = (self.add_unit(unit)?, health.sent.boot.into_bytes());
        for change in health_changes(self.last_report("health", id)?.as_ref(), health) {
            self.note_event(unit, &change, now)?;
        }
        self.note_sample(id, health, now)?;
        self.write(
            "UPDATE fleet SET heard_at = ?1, health = ?2, boot = ?3, retired_at = NULL,
                 previous_boot = iif(boot = ?3, previous_boot, boot),
                 twin_heard_at = iif(previous_boot = ?3, ?1, twin_heard_at)
             WHERE unit = ?4",
            (Millis(now), serde_json::to_string(health)?, boot, id),
        )?;
        if let Some(start) = health.boot_started_at {
            self.write("REPLACE INTO boots VALUES (?, ?, ?)", (id, boot, Millis(start)))?;
            self.write(
                "UPDATE records SET at = ?3 + uptime_ms, undated_boot = NULL
                 WHERE unit = ?1 AND undated_boot = ?2 AND ?3 + uptime_ms <= ?4",
                (id, boot, Millis(start), Millis(Timestamp::MAX)),
            )?;
        }
        Ok(())
    }

    fn last_report<T: DeserializeOwned>(&self, column: &str, unit: i64) -> Result<Option<T>> {
        let sql = format!("SELECT {column} FROM fleet WHERE unit = ?");
        let json: Option<String> =
            self.connection.prepare_cached(&sql)?.query_row([unit], |row| row.get(0))?;
        Ok(json.and_then(|json| serde_json::from_str(&json).ok()))
    }
}
