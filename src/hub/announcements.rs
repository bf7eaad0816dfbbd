//! Alerts on their way to MQTT.
//!
//! The hub subscribes to its own alerts, and sends each until it has come back. A broker's
//! acknowledgement proves nothing: Mosquitto gives one for a message that it refuses.

use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Shared;
use super::store::Store;
use crate::db::Millis;
use crate::wire::{Topic, UnitName};

/// In a flood of walks, an alert comes back behind them.
const TIME_TO_COME_BACK: Duration = Duration::from_secs(30);

/// It names no patient and holds no value. A repeat is the same in every field.
#[derive(Serialize, Deserialize)]
pub struct Announcement {
    pub kind: String,
    pub link: String,
    pub at: Timestamp,
}

impl Store {
    /// Call it in the transaction that notes the alert as told.
    pub fn announce(&self, unit: &UnitName, alert: &Announcement) -> Result<()> {
        let sql = "INSERT INTO announcements (unit, kind, link, at) VALUES (?, ?, ?, ?)";
        self.write(sql, (unit.to_string(), &alert.kind, &alert.link, Millis(alert.at))).map(drop)
    }

    pub fn take_echo(&self, Announcement { kind, link, at }: &Announcement) -> Result<()> {
        let sql = "DELETE FROM announcements WHERE link = ? AND kind = ? AND at = ?";
        self.write(sql, (link, kind, Millis(*at))).map(drop)
    }
}

/// Only the oldest for each link, so that a repeat never puts "quiet" after "back".
pub fn send_due(store: &Store, hub: &Shared, now: Timestamp) -> Result<()> {
    let Some(connected_at) = hub.trouble.lock().unwrap().connected_at else { return Ok(()) };
    let lost_before = Millis(now - connected_at.elapsed().min(TIME_TO_COME_BACK));
    let sql = "SELECT seq, unit, kind, link, at FROM announcements WHERE sent_at < ?
        AND seq IN (SELECT min(seq) FROM announcements GROUP BY link) ORDER BY seq";
    let due = store.rows(sql, [lost_before], |row| {
        let (seq, unit, kind, link, Millis(at)): (i64, String, _, _, _) = row.try_into()?;
        Ok((seq, unit.parse().map_err(anyhow::Error::msg)?, Announcement { kind, link, at }))
    })?;
    if due.is_empty() {
        return Ok(());
    }
    store.atomically(|| {
        for (seq, unit, alert) in &due {
            hub.post.publish(Topic::Alert, unit, alert);
            store
                .write("UPDATE announcements SET sent_at = ? WHERE seq = ?", (Millis(now), seq))?;
        }
        Ok(())
    })
}
