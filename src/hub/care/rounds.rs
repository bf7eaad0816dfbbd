//! The chores that review patients as walks arrive and time passes, and publish their alerts.

use std::time::Instant;

use anyhow::Result;
use jiff::Timestamp;

use crate::hub::Shared;
use crate::hub::announcements::{self, Announcement};
use crate::hub::store::{Store, visits_unit};

/// Reviews to a commit.
const GROUP: usize = 20;
/// When walks arrive faster than patients can be reviewed, this many times the work is rested.
const REST: u32 = 3;

pub fn review_some(store: &Store, hub: &Shared, now: Timestamp) -> Result<()> {
    let (began, due) = (Instant::now(), store.due_for_review(now, GROUP as u32)?);
    review(store, hub, &due, now)?;
    if due.len() == GROUP {
        std::thread::sleep(began.elapsed() * REST);
    }
    Ok(())
}

pub fn review_all(store: &Store, hub: &Shared, now: Timestamp) -> Result<()> {
    review(store, hub, &store.due_for_review(now, u32::MAX)?, now)
}

fn review(store: &Store, hub: &Shared, patients: &[i64], now: Timestamp) -> Result<()> {
    for group in patients.chunks(GROUP) {
        let reviews = group.iter().map(|&patient| store.examine(patient, &hub.zone, now));
        let reviews: Vec<_> = reviews.collect::<Result<_>>()?;
        store.atomically(|| reviews.iter().flatten().try_for_each(|review| store.keep(review)))?;
    }
    publish(store, hub)
}

/// On the topic of the patient's unit.
pub fn publish(store: &Store, hub: &Shared) -> Result<()> {
    if !store.unpublished_alerts()?.is_empty() {
        store.atomically(|| {
            for alert in store.unpublished_alerts()? {
                let stay = store.patient(alert.patient)?.and_then(|patient| patient.stay);
                let unit = stay.map_or_else(visits_unit, |stay| stay.unit);
                let (kind, at) = (alert.kind.to_string(), alert.raised_at);
                let link = format!("{}/alerts/{}", hub.origin, alert.id);
                store.announce(&unit, &Announcement { kind, link, at })?;
                store.mark_published(alert.id)?;
            }
            Ok(())
        })?;
    }
    announcements::send_due(store, hub, Timestamp::now())
}
