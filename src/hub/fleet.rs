//! What each unit needs from a technician, and the alert when one goes quiet.

use std::time::Duration;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};

use super::Shared;
use super::announcements::{self, Announcement};
use super::store::{Presence, Store, Unit};
use crate::wire::{SourceKind, Topic, UnitName};

const RENEW_WITHIN: SignedDuration = SignedDuration::from_hours(30 * 24);
/// Units take up to 15 s to return to a broker that has been away.
const TIME_TO_RETURN: Duration = Duration::from_secs(30);
/// Long enough for several tries, should the broker be away.
const CLEARED_FOR: SignedDuration = SignedDuration::from_mins(10);

/// Each with its remedy, the gravest first.
pub fn needs(unit: &Unit, now: Timestamp) -> Vec<String> {
    let absence = match unit.presence {
        Presence::Online => None,
        Presence::Expected => Some(
            "it is enrolled but has never connected; run `gaitd doctor` on it, which checks its \
             certificate and its way to the broker",
        ),
        Presence::Offline => Some(
            "it has left the broker; check its power and network, then run `gaitd doctor` on it",
        ),
        Presence::Quiet => {
            Some("its reports have stopped; restart it, or run `gaitd doctor` on it")
        }
    };
    let mut needs: Vec<String> = absence.into_iter().map(String::from).collect();
    if unit.has_twin {
        needs.push("two machines use this name; enrol one of them under another".into());
    }
    if let Some(health) = unit.current_health() {
        needs.extend(health.warnings.iter().cloned());
        if let (Some(fault), []) = (health.sight.fault(), &health.warnings[..]) {
            needs.push(format!("its camera is {fault}; run `gaitd doctor` on it"));
        }
    }
    if unit
        .info
        .as_ref()
        .is_some_and(|it| it.source == SourceKind::Camera && it.calibration.is_none())
    {
        needs.push(
            "it has no floor marks, so it measures no speed; run `gaitd calibrate` on it".into(),
        );
    }
    if unit.certified_until.is_some_and(|until| until.duration_since(now) < RENEW_WITHIN) {
        needs.push(format!(
            "its certificate is running out; run `gaitd hub enrol {} --renew`",
            unit.name
        ));
    }
    needs
}

pub fn path_of(unit: &UnitName) -> String {
    format!("/fleet/{unit}")
}

/// While the hub itself has no broker, every unit is quiet and no alert could leave.
pub fn alert_of_quiet_units(store: &Store, hub: &Shared, now: Timestamp) -> Result<()> {
    if hub.trouble.lock().unwrap().connected_at.is_none_or(|at| at.elapsed() < TIME_TO_RETURN) {
        return Ok(());
    }
    store.atomically(|| {
        for (kind, units) in ["unit_quiet", "unit_back"].into_iter().zip(store.roll_call(now)?) {
            for unit in units {
                let link = format!("{}{}", hub.origin, path_of(&unit));
                store.announce(&unit, &Announcement { kind: kind.into(), link, at: now })?;
            }
        }
        Ok(())
    })?;
    announcements::send_due(store, hub, now)
}

/// The broker would otherwise show a retired unit to every dashboard for ever.
pub fn forget_retired_units(store: &Store, hub: &Shared, now: Timestamp) -> Result<()> {
    for unit in store.retired_since(now - CLEARED_FOR)? {
        [Topic::Status, Topic::Info].into_iter().for_each(|topic| hub.post.clear(topic, &unit));
    }
    Ok(())
}
