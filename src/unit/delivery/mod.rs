//! Decides what to send to the hub and when. It does no networking, and its clock is passed in.
//!
//! A window of the oldest records is sent, and sent again after growing pauses, until the hub's
//! receipt. The broker's acknowledgement plays no part: it comes even when no hub is listening.

mod reach;
mod signatures;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;

pub use self::reach::Reach;
use self::signatures::Signatures;
use super::calendar::Calendar;
use super::outbox::{Entry, Outbox};
use crate::clock::{Clock, Uptime};
use crate::config;
use crate::wire::{Backoff, Header, Receipt, Record, Subject, UnitName, payload};

pub const RESEND: Backoff = Backoff::new(Duration::from_secs(4), Duration::from_secs(60));
/// How long an undated unit holds back on a new connection, for the hub to tell it the time.
const WAIT_FOR_TIME: Duration = Duration::from_secs(1);
/// A smaller correction of the boot's start is not worth a write to the card.
const WORTH_SAVING: Duration = Duration::from_secs(2);

pub struct Delivery {
    pub outbox: Outbox,
    pub calendar: Calendar,
    unit: UnitName,
    keep: Duration,
    window: Vec<Entry>,
    signatures: Signatures,
    /// How many at the front of the window have been sent since the last pause.
    sent: usize,
    sent_at: Uptime,
    reach: Reach,
    backoff: Backoff,
    resend_at: Uptime,
    hold_until: Uptime,
}

impl Delivery {
    pub fn open(settings: &config::Unit, clock: Arc<dyn Clock>) -> Result<Self> {
        let mut outbox = Outbox::open(&settings.state, settings.outbox_mb)?;
        let boot_start = outbox.boot_start(clock.boot());
        let mut delivery = Self {
            outbox,
            calendar: Calendar::new(clock, boot_start),
            unit: UnitName { site: settings.site.clone(), device: settings.device.clone() },
            keep: Duration::from_hours(24) * settings.keep_days,
            window: Vec::new(),
            signatures: Signatures::default(),
            sent: 0,
            sent_at: Uptime(0),
            reach: Reach::default(),
            backoff: RESEND,
            resend_at: Uptime(0),
            hold_until: Uptime(0),
        };
        delivery.tidy();
        Ok(delivery)
    }

    pub fn unit(&self) -> &UnitName {
        &self.unit
    }

    /// Commits something that began at `began`.
    pub fn submit(&mut self, mut subject: Subject, began: Uptime) {
        let id = subject.id();
        if let Subject::Walk(walk) = &mut subject
            && let Some(signature) = walk.signature.take()
        {
            self.signatures.hold(id, began, signature);
        }
        let record = Record { subject, unit: self.unit.clone(), stamp: self.calendar.stamp(began) };
        self.outbox.push(Entry { id, payload: record.encode() });
        self.top_up();
    }

    /// Whatever was sent before may not have reached the hub.
    pub fn start_over(&mut self) {
        self.sent = 0;
        self.reach = Reach::default();
        self.backoff.reset();
        self.hold_until = self.now() + WAIT_FOR_TIME;
    }

    pub fn take_receipt(&mut self, receipt: &Receipt) {
        if let Some((time, asked)) = receipt.time.zip(receipt.answers) {
            self.calendar.hear_hub(time, asked);
            self.save_boot_start();
        }
        if receipt.greeting {
            self.start_over();
        }
        // Other ids are from an earlier run, or meant for a clone.
        let is_receipted = |entry: &&Entry| receipt.ids.contains(&entry.id);
        let ids: Vec<_> = self.window.iter().filter(is_receipted).map(|entry| entry.id).collect();
        if !ids.is_empty() {
            self.sent -= self.window[..self.sent].iter().filter(is_receipted).count();
            self.window.retain(|entry| !ids.contains(&entry.id));
            self.signatures.forget(&ids);
            let now = self.calendar.trusted_now().or(receipt.time);
            self.outbox.mark_receipted(&ids, now.unwrap_or_else(|| self.calendar.best_now()));
            let waited_ms = self.now().0.saturating_sub(self.sent_at.0);
            self.reach.note_receipt(Duration::from_millis(waited_ms));
            self.backoff.reset();
            // With nothing on its way, the next sending takes the first pause.
            if self.sent > 0 {
                self.resend_at = self.now() + self.backoff.pause();
            }
            self.top_up();
        }
    }

    /// Counts the kept records that now wait again. `None` if the disk refuses.
    pub fn resend_kept(&mut self) -> Option<usize> {
        let count = self.outbox.forget_receipts()?;
        self.top_up();
        Some(count)
    }

    /// The payloads to publish now.
    pub fn due(&mut self) -> Vec<Vec<u8>> {
        let now = self.now();
        if self.window.is_empty() || (now < self.hold_until && self.calendar.boot_start().is_none())
        {
            return Vec::new();
        }
        if self.sent > 0 && now >= self.resend_at {
            (self.sent, self.reach) = (0, Reach::default());
        }
        if self.sent == 0 {
            self.resend_at = now + self.backoff.pause();
        }
        let until = self.reach.records().clamp(self.sent, self.window.len());
        let unsent = self.window[self.sent..until].to_vec();
        self.sent = until;
        if !unsent.is_empty() {
            self.sent_at = now;
        }
        let ready = |Entry { id, payload }| {
            let payload = self.dated(&payload).unwrap_or(payload);
            let signature = self.signatures.of(id);
            signature.and_then(|it| payload::with_signature(&payload, it)).unwrap_or(payload)
        };
        unsent.into_iter().map(ready).collect()
    }

    pub fn is_done(&self) -> bool {
        self.window.is_empty()
    }

    /// Upkeep, for every half minute or so.
    pub fn tidy(&mut self) {
        self.signatures.expire(self.now());
        self.calendar.consult_time_server();
        self.save_boot_start();
        let until = self.calendar.trusted_now().and_then(|now| now.checked_sub(self.keep).ok());
        self.outbox.tidy(self.calendar.best_now(), until);
        self.top_up();
    }

    fn top_up(&mut self) {
        self.outbox.top_up(&mut self.window, reach::MOST);
    }

    fn now(&self) -> Uptime {
        self.calendar.moment().uptime_ms
    }

    /// The payload with its true date, if it lacked one and its boot's start has been learnt.
    fn dated(&mut self, payload: &[u8]) -> Option<Vec<u8>> {
        let header = Header::decode(payload).ok().filter(|header| !header.dated)?;
        let this_boot =
            self.calendar.boot_start().filter(|_| header.boot == self.calendar.moment().boot);
        let start = this_boot.or_else(|| self.outbox.boot_start(header.boot))?;
        payload::dated(payload, header.uptime.date(start)?).ok()
    }

    /// So that this boot's records can still be dated after a power cut.
    fn save_boot_start(&mut self) {
        let Some(start) = self.calendar.boot_start() else { return };
        let boot = self.calendar.moment().boot;
        let differs = |saved: Timestamp| saved.duration_until(start).unsigned_abs() > WORTH_SAVING;
        if self.outbox.boot_start(boot).is_none_or(differs) {
            self.outbox.set_boot_start(boot, start);
        }
    }
}

#[cfg(test)]
mod tests;
