//! How many records a unit has on their way at once.
//!
//! A unit alone empties its outbox fastest with many. A thousand that come back together would
//! queue for longer than they wait for a receipt, and bury the hub in what they send again.

use std::time::Duration;

/// With fewer, more of the hub's work goes on receipts.
const LEAST: usize = 6;
/// Few enough that a hub's absence costs little traffic, and enough to keep its commits large.
pub const MOST: usize = 64;
const PROMPT: Duration = Duration::from_millis(400);
const LATE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy)]
pub struct Reach(usize);

impl Default for Reach {
    fn default() -> Self {
        Self(LEAST)
    }
}

impl Reach {
    pub fn records(self) -> usize {
        self.0
    }

    pub fn note_receipt(&mut self, since_sending: Duration) {
        if since_sending < PROMPT {
            self.0 = (2 * self.0).min(MOST);
        } else if since_sending > LATE {
            self.0 = (self.0 / 2).max(LEAST);
        }
    }
}
