//! The signatures of walks that wait for the hub.
//!
//! They are held in memory alone, since a memory card cannot be made to forget. So a restart
//! loses them, and the walks go on without.

use std::collections::VecDeque;

use crate::assessment::{GaitSignature, SIGNATURE_LIFETIME, WalkId};
use crate::clock::Uptime;

/// A day of a busy corridor, in under a megabyte.
const MOST: usize = 5000;

/// Oldest first, each with the end of its lifetime.
#[derive(Default)]
pub struct Signatures(VecDeque<(WalkId, Uptime, GaitSignature)>);

impl Signatures {
    pub fn hold(&mut self, walk: WalkId, began: Uptime, signature: GaitSignature) {
        if self.0.len() == MOST {
            self.0.pop_front();
        }
        self.0.push_back((walk, began + SIGNATURE_LIFETIME, signature));
    }

    pub fn of(&self, walk: WalkId) -> Option<&GaitSignature> {
        self.0.iter().find(|(held, ..)| *held == walk).map(|(.., signature)| signature)
    }

    pub fn forget(&mut self, walks: &[WalkId]) {
        self.0.retain(|(held, ..)| !walks.contains(held));
    }

    pub fn expire(&mut self, now: Uptime) {
        self.0.retain(|(_, until, _)| now < *until);
    }
}
