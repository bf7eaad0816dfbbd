//! What a unit knows of the date: when its boot began, and how well.
//!
//! The hub's clock is the reference, since commands come with its times. A time server stands in
//! while the hub is away. The unit's own wall clock is never more than a guess.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use crate::clock::{self, Clock, Uptime};
use crate::wire::{Moment, Stamp};

/// An answer that took longer has been queued somewhere, and says little about the present.
const LONGEST_ROUND_TRIP: Duration = Duration::from_secs(10);
/// Twice what a board's crystal is specified to drift.
const DRIFT: f64 = 100e-6;
const TIME_SERVER_ERROR: Duration = Duration::from_millis(50);
const HUB_AWAY_AFTER: Duration = Duration::from_mins(5);

#[derive(Clone, Copy)]
struct Fix {
    boot_start: Timestamp,
    error: Duration,
    taken: Uptime,
}

pub struct Calendar {
    clock: Arc<dyn Clock>,
    fix: Option<Fix>,
    hub_heard: Option<Uptime>,
}

impl Calendar {
    /// `boot_start` is what an earlier process learnt during this boot.
    pub fn new(clock: Arc<dyn Clock>, boot_start: Option<Timestamp>) -> Self {
        let taken = clock.uptime();
        let fix = boot_start.map(|boot_start| Fix { boot_start, error: LONGEST_ROUND_TRIP, taken });
        let mut calendar = Self { clock, fix, hub_heard: None };
        calendar.consult_time_server();
        calendar
    }

    pub fn moment(&self) -> Moment {
        Moment { boot: self.clock.boot(), uptime_ms: self.clock.uptime() }
    }

    pub fn boot_start(&self) -> Option<Timestamp> {
        self.fix.map(|fix| fix.boot_start)
    }

    /// How far [`Self::trusted_now`] may be off.
    pub fn error(&self) -> Option<Duration> {
        self.fix.map(|fix| fix.error + self.clock.uptime().since(fix.taken).mul_f64(DRIFT))
    }

    pub fn trusted_now(&self) -> Option<Timestamp> {
        self.clock.uptime().date(self.boot_start()?)
    }

    pub fn best_now(&self) -> Timestamp {
        self.trusted_now().unwrap_or_else(|| self.clock.wall())
    }

    /// For something that began at `uptime`, during this boot.
    pub fn stamp(&self, uptime: Uptime) -> Stamp {
        let trusted = self.boot_start().and_then(|start| uptime.date(start));
        let guess = || self.clock.wall() - self.clock.uptime().since(uptime);
        let (at, at_uncertain) = (trusted.unwrap_or_else(guess), trusted.is_none());
        Stamp { boot: self.clock.boot(), uptime, at, at_uncertain }
    }

    /// The hub's clock showed `time` at some point between `asked` and now.
    pub fn hear_hub(&mut self, time: Timestamp, asked: Moment) {
        let now = self.clock.uptime();
        let round_trip = now.since(asked.uptime_ms);
        let is_ours = asked.boot == self.clock.boot() && asked.uptime_ms <= now;
        if !is_ours || round_trip > LONGEST_ROUND_TRIP || !clock::is_plausible(time) {
            return;
        }
        let error = round_trip / 2;
        let Some(boot_start) = (now - error).boot_start(time) else { return };
        // A slow answer must not spoil a good fix, but a hub whose clock was corrected must win.
        let adds_nothing = self.boot_start().zip(self.error()).is_some_and(|(held, held_error)| {
            held_error < error
                && held.duration_until(boot_start).unsigned_abs() <= held_error + error
        });
        if !adds_nothing {
            self.fix = Some(Fix { boot_start, error, taken: now });
        }
        self.hub_heard = Some(now);
    }

    pub fn consult_time_server(&mut self) {
        let (now, wall) = (self.clock.uptime(), self.clock.wall());
        if self.hub_heard.is_none_or(|heard| now.since(heard) > HUB_AWAY_AFTER)
            && self.clock.is_synchronised()
            && clock::is_plausible(wall)
            && let Some(boot_start) = now.boot_start(wall)
        {
            self.fix = Some(Fix { boot_start, error: TIME_SERVER_ERROR, taken: now });
        }
    }
}
