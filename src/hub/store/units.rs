//! The fleet: each unit as it last was, and whether it is expected.

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use rusqlite::Params;

use super::Store;
use crate::db::Millis;
use crate::wire::{Health, Info, UnitName};

/// Three health messages have been missed.
pub const QUIET_AFTER: SignedDuration = SignedDuration::from_secs(100);

pub struct Unit {
    pub(super) id: i64,
    pub name: UnitName,
    pub presence: Presence,
    pub heard_at: Option<Timestamp>,
    pub info: Option<Info>,
    pub health: Option<Health>,
    /// Another machine is using the same name.
    pub has_twin: bool,
    pub certified_until: Option<Timestamp>,
    /// Since the last restore.
    pub has_resent: bool,
    pub records: i64,
}

impl Unit {
    pub fn current_health(&self) -> Option<&Health> {
        self.health.as_ref().filter(|_| self.presence == Presence::Online)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
pub enum Presence {
    Online,
    /// The broker has not seen it leave, but its health messages have stopped.
    Quiet,
    Offline,
    /// It is enrolled, and has never been heard.
    Expected,
}

impl Store {
    /// By name, without those that are retired.
    pub fn units(&self, now: Timestamp) -> Result<Vec<Unit>> {
        self.select_units("ORDER BY name", [], now)
    }

    pub fn unit(&self, name: &UnitName, now: Timestamp) -> Result<Option<Unit>> {
        Ok(self.select_units("AND name = ?", [name.to_string()], now)?.pop())
    }

    fn select_units(&self, rest: &str, params: impl Params, now: Timestamp) -> Result<Vec<Unit>> {
        let sql =
            format!("SELECT * FROM fleet JOIN units ON id = unit WHERE retired_at ISNULL {rest}");
        let is_recent = |time: Option<Timestamp>| {
            time.is_some_and(|time| now.duration_since(time) < QUIET_AFTER)
        };
        self.rows(&sql, params, |row| {
            let time = |column| row.get(column).map(|it: Option<Millis>| it.map(|time| time.0));
            let json = |column| row.get::<_, Option<String>>(column).map(Option::unwrap_or_default);
            let (heard_at, certified_until) = (time("heard_at")?, time("certified_until")?);
            Ok(Unit {
                id: row.get("id")?,
                name: row.get::<_, String>("name")?.parse().map_err(anyhow::Error::msg)?,
                presence: match (row.get("online")?, is_recent(heard_at)) {
                    (true, true) => Presence::Online,
                    (true, false) => Presence::Quiet,
                    _ if heard_at.is_none() && certified_until.is_some() => Presence::Expected,
                    _ => Presence::Offline,
                },
                info: serde_json::from_str(&json("info")?).ok(),
                health: serde_json::from_str(&json("health")?).ok(),
                has_twin: is_recent(time("twin_heard_at")?),
                has_resent: time("resent_at")?.is_some(),
                records: row.get("records")?,
                heard_at,
                certified_until,
            })
        })
    }

    /// The unit's row in `units`, made when it is first heard of.
    pub(super) fn add_unit(&self, name: &UnitName) -> Result<i64> {
        if let Some(id) = self.unit_id(name)? {
            return Ok(id);
        }
        self.write("INSERT INTO units (name) VALUES (?)", [name.to_string()])?;
        Ok(self.connection.last_insert_rowid())
    }

    /// The same, and it has a row in `fleet`.
    pub(super) fn fleet_id(&self, name: &UnitName) -> Result<i64> {
        let id = self.add_unit(name)?;
        self.write("INSERT OR IGNORE INTO fleet (unit) VALUES (?)", [id])?;
        Ok(id)
    }

    /// Lists a unit that has a new certificate, whether or not it ever connects.
    pub fn expect(
        &self,
        name: &UnitName,
        certificate: &str,
        until: Timestamp,
        now: Timestamp,
    ) -> Result<()> {
        let sql = "UPDATE fleet SET certificate = ?1, certified_until = ?2, retired_at = NULL
                   WHERE unit = ?3 AND certificate IS NOT ?1";
        if self.write(sql, (certificate, Millis(until), self.fleet_id(name)?))? {
            self.note_event(name, "Enrolled", now)?;
        }
        Ok(())
    }

    /// Takes a unit off the list until it is heard again. Returns whether it was on it.
    pub fn retire(&self, name: &UnitName, now: Timestamp) -> Result<bool> {
        let sql = "UPDATE fleet SET retired_at = ?, online = 0
                   WHERE retired_at ISNULL AND unit = (SELECT id FROM units WHERE name = ?)";
        let was_listed = self.write(sql, (Millis(now), name.to_string()))?;
        if was_listed {
            self.note_event(name, "Retired", now)?;
        }
        Ok(was_listed)
    }

    pub fn retired_since(&self, since: Timestamp) -> Result<Vec<UnitName>> {
        let sql = "SELECT name FROM fleet JOIN units ON id = unit WHERE retired_at >= ?";
        self.names_of(sql, [Millis(since)])
    }

    /// The units that have gone quiet, and those that have come back, since this was last asked.
    pub fn roll_call(&self, now: Timestamp) -> Result<[Vec<UnitName>; 2]> {
        let sql = "UPDATE fleet SET is_missed = ?1
                   WHERE is_missed != ?1 AND (heard_at <= ?2) = ?1 AND retired_at ISNULL
                   RETURNING (SELECT name FROM units WHERE id = unit)";
        let changed = |is_missed: bool| self.names_of(sql, (is_missed, Millis(now - QUIET_AFTER)));
        self.atomically(|| {
            let (missed, back) = (changed(true)?, changed(false)?);
            missed.iter().try_for_each(|unit| self.note_event(unit, "Alert: gone quiet", now))?;
            back.iter().try_for_each(|unit| self.note_event(unit, "Heard again", now))?;
            Ok([missed, back])
        })
    }

    fn names_of(&self, sql: &str, params: impl Params) -> Result<Vec<UnitName>> {
        self.rows(sql, params, |row| row.get_ref(0)?.as_str()?.parse().map_err(anyhow::Error::msg))
    }
}
