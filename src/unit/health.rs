//! Gathers how the unit is doing, and says in the log what needs a person.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use tracing::warn;

use super::board::{Board, Thermal};
use super::delivery::Delivery;
use super::measuring::Progress;
use crate::assessment::rounded;
use crate::camera::{Control, State};
use crate::config::Mode;
use crate::wire::{Health, Sight};

const RATE_PERIOD: Duration = Duration::from_secs(5);
/// A step then has only seven frames or so.
const TOO_FEW_FRAMES_PER_S: f64 = 15.0;
/// A board falls behind only while someone is in view, and the warning must outlast their walk.
const BEHIND_SHOWN_FOR: Duration = Duration::from_mins(10);
/// So that a warning that still holds is in the newest part of the log.
const LOG_AGAIN_AFTER: Duration = Duration::from_hours(1);

const MOVED: &str = "the camera has moved since its floor marks were placed, so speeds and \
                     lengths are withheld; put it back, or run `gaitd calibrate`";
const THROTTLED: &str = "the board is slowing itself; give it a fan or more air";
const UNDER_VOLTAGE: &str = "the board's voltage is too low; use its maker's power supply";
const BEHIND: &str = "the board is too slow for its camera, and measures under 15 frames a \
                      second; raise `threads` under [models], or ask for a smaller picture";

/// What the hub is told as soon as it changes. It is cheap to find out.
#[derive(Clone, Copy, PartialEq)]
pub struct Headline {
    mode: Mode,
    camera: State,
    camera_moved: bool,
    has_frames: bool,
    has_unsaved: bool,
    is_dated: bool,
}

/// The camera's counts at one moment.
struct Tally {
    at: Instant,
    frames: u64,
    dropped: u64,
}

pub struct Monitor {
    board: Board,
    camera: Control,
    progress: Arc<Progress>,
    tally: Tally,
    frames_per_s: f64,
    behind_at: Option<Instant>,
    logged: Vec<(String, Instant)>,
}

impl Monitor {
    pub fn new(board: Board, camera: Control, progress: Arc<Progress>) -> Self {
        let tally = Tally { at: Instant::now(), frames: 0, dropped: 0 };
        let (frames_per_s, behind_at, logged) = Default::default();
        Self { board, camera, progress, tally, frames_per_s, behind_at, logged }
    }

    /// Call it every second or more often: it also times the frames.
    pub fn headline(&mut self, delivery: &Delivery, mode: Mode) -> Headline {
        let status = self.camera.status();
        let now = Tally { at: Instant::now(), frames: status.frames, dropped: status.dropped };
        if !matches!(status.state, State::Live | State::Dark | State::Frozen) {
            (self.tally, self.frames_per_s) = (now, 0.0);
        } else if now.at - self.tally.at >= RATE_PERIOD {
            let then = std::mem::replace(&mut self.tally, now);
            let per_s = |count: u64| count as f64 / then.at.elapsed().as_secs_f64();
            self.frames_per_s = per_s(status.frames - then.frames);
            let dropped_per_s = per_s(status.dropped - then.dropped);
            if self.frames_per_s < TOO_FEW_FRAMES_PER_S && dropped_per_s >= 1.0 {
                self.behind_at = Some(Instant::now());
            }
        }
        Headline {
            mode,
            camera: status.state,
            camera_moved: self.progress.camera_moved.load(Relaxed),
            has_frames: self.frames_per_s > 0.0,
            has_unsaved: delivery.outbox.unsaved() > 0,
            is_dated: delivery.calendar.boot_start().is_some(),
        }
    }

    pub fn health(&mut self, delivery: &mut Delivery, mode: Mode) -> Health {
        let (status, outbox) = (self.camera.status(), delivery.outbox.report());
        let Thermal { temperature_c, throttled, under_voltage } = self.board.thermal();
        let camera_moved = self.progress.camera_moved.load(Relaxed);
        let is_starved = under_voltage == Some(true);
        let conditions = [
            (camera_moved, MOVED),
            (is_starved, UNDER_VOLTAGE),
            (throttled == Some(true) && !is_starved, THROTTLED),
            (self.behind_at.is_some_and(|at| at.elapsed() < BEHIND_SHOWN_FOR), BEHIND),
        ];
        let mut warnings = outbox.warnings;
        warnings.extend(conditions.iter().filter(|(holds, _)| *holds).map(|&(_, it)| it.into()));
        self.log(&warnings);
        // The camera logs its own faults.
        warnings.extend(status.detail);
        Health {
            sent: delivery.calendar.moment(),
            boot_started_at: delivery.calendar.boot_start(),
            mode: Some(mode),
            sight: Sight {
                camera: status.state.to_string(),
                camera_moved,
                frames_per_s: rounded(self.frames_per_s, 1),
                dropped_frames: status.dropped,
            },
            temperature_c,
            throttled,
            outbox_depth: outbox.waiting,
            outbox_used_pct: outbox.used_pct,
            lost: outbox.lost,
            warnings,
        }
    }

    fn log(&mut self, warnings: &[String]) {
        self.logged.retain(|(text, at)| warnings.contains(text) && at.elapsed() < LOG_AGAIN_AFTER);
        for warning in warnings {
            if self.logged.iter().all(|(text, _)| text != warning) {
                warn!("{warning}");
                self.logged.push((warning.clone(), Instant::now()));
            }
        }
    }
}
