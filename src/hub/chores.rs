//! Work that no request and no receipt waits for, on a thread of its own.
//!
//! A chore finds what it has to do in the database, so one that fails or is cut short by a crash is
//! made good the next time. It keeps its transactions short, since ingest waits for each.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::Timestamp;

use super::Shared;
use super::care::{rounds, videos};
use super::store::Store;
use super::{enrolment, fleet};

const MINUTE: Duration = Duration::from_mins(1);

/// What it does, to follow "cannot" in the log, and how.
type Chore = (&'static str, fn(&Store, &Shared, Timestamp) -> Result<()>);

/// Soon after records are committed, once for any number of them; and before [`EVERY_MINUTE`].
const AFTER_RECORDS: &[Chore] = &[("review patients", rounds::review_some)];

/// Also at the start.
const EVERY_MINUTE: &[Chore] = &[
    ("list the enrolled units", |store, hub, now| {
        enrolment::expect_units(&hub.settings.keys, store, now)
    }),
    ("look for quiet units", fleet::alert_of_quiet_units),
    ("forget retired units", fleet::forget_retired_units),
    ("review patients", rounds::review_all),
    ("delete unclaimed walks", |store, _, now| store.delete_unclaimed(now)),
    ("delete old videos", videos::sweep),
    ("delete old signatures", |store, _, now| store.expire_signatures(now)),
    ("delete replaced databases", |_, hub, now| Store::delete_replaced(&hub.settings.state, now)),
    // Last, so that they cover what the others have deleted.
    ("rid the database of erased rows", |store, hub, now| {
        store.rebuild_by_night(hub.zone.to_datetime(now))
    }),
    ("clear deleted data from the disk", |store, _, _| store.scrub()),
];

enum Call {
    RecordsArrived,
    Stop,
}

/// Runs until it is dropped.
pub struct Chores {
    calls: SyncSender<Call>,
    thread: Option<JoinHandle<()>>,
}

pub struct Nudge(SyncSender<Call>);

impl Nudge {
    pub fn records_arrived(&self) {
        // A call that is already waiting covers these records too.
        let _ = self.0.try_send(Call::RecordsArrived);
    }
}

impl Chores {
    pub fn start(hub: Arc<Shared>) -> Result<(Self, Nudge)> {
        let store = Store::open(&hub.settings.state)?.with_signatures(&hub.settings)?;
        let (calls, inbox) = mpsc::sync_channel(1);
        let thread = Some(std::thread::spawn(move || run(&store, &hub, &inbox)));
        Ok((Self { calls: calls.clone(), thread }, Nudge(calls)))
    }
}

impl Drop for Chores {
    fn drop(&mut self) {
        let _ = self.calls.send(Call::Stop);
        self.thread.take().map(JoinHandle::join);
    }
}

fn run(store: &Store, hub: &Shared, inbox: &Receiver<Call>) {
    let carry_out = |chores: &[Chore]| {
        for (job, chore) in chores {
            if let Err(error) = chore(store, hub, Timestamp::now()) {
                tracing::error!("cannot {job}: {error:#}");
            }
        }
    };
    let mut due = Instant::now();
    loop {
        carry_out(AFTER_RECORDS);
        if Instant::now() >= due {
            carry_out(EVERY_MINUTE);
            due = Instant::now() + MINUTE;
        }
        if let Ok(Call::Stop) = inbox.recv_timeout(due.saturating_duration_since(Instant::now())) {
            return;
        }
    }
}
