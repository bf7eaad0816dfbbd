//! The capture thread: keeps a camera open, and never waits for its frames to be measured.
//!
//! Frames wait in a short queue, which rides out a slow moment. When measuring is behind for
//! good, the queue stays full and admits one frame for each that is taken, so the frames that are
//! measured stay evenly spread.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};

use super::feed::{self, Feed};
use super::finder::Finder;
use super::watch::{DARK, Timebase, Watch};
use super::{Control, Orientation, Settings, Source, State};
use crate::frame::Frame;

/// A third of a second of 720p.
const QUEUE_BYTES: usize = 14 << 20;
const QUEUE_FRAMES: (usize, usize) = (2, 15);
const FIRST_RETRY: Duration = Duration::from_millis(250);
const LONGEST_RETRY: Duration = Duration::from_secs(8);
/// A sensor's noise makes each frame differ, but a network camera's encoder hides the noise of a
/// still room until the next key frame.
const FROZEN_AFTER_S: f64 = 10.0;
const STREAM_FROZEN_AFTER_S: f64 = 120.0;

const FROZEN: &str = "the picture is frozen; if restarting the camera does not help, cut its power";

pub struct Live {
    control: Control,
    orientation: Orientation,
    watch: Watch,
    last_s: f64,
    retry: Duration,
}

impl Live {
    pub fn run(control: Control, settings: &Settings) {
        let frozen_after_s = match settings.source {
            Source::Rtsp(_) => STREAM_FROZEN_AFTER_S,
            _ => FROZEN_AFTER_S,
        };
        let mut finder = Finder::new(settings.source.clone());
        Self::new(control, settings.orientation, frozen_after_s)
            .keep_open(|| feed::open(&finder.find()?, settings));
    }

    pub fn new(control: Control, orientation: Orientation, frozen_after_s: f64) -> Self {
        let watch = Watch::new(frozen_after_s);
        Self { control, orientation, watch, last_s: -1.0, retry: FIRST_RETRY }
    }

    /// Until the capture is dropped.
    pub fn keep_open(&mut self, mut open: impl FnMut() -> Result<Box<dyn Feed>>) {
        loop {
            let forever = Duration::from_secs(u32::MAX.into());
            let mut inner =
                self.control.wait(forever, |it| it.stopping || it.begun && it.closed().is_none());
            if inner.stopping {
                return;
            }
            inner.device_open = true;
            drop(inner);
            // The camera libraries panic on some replies of some drivers.
            let ended = catch_unwind(AssertUnwindSafe(|| self.pump(open()?.as_mut())))
                .unwrap_or_else(|_| Err(anyhow!("the camera's driver failed; unplug the camera")));
            let mut closed = false;
            self.control.change(|inner| {
                closed = inner.stopping || inner.closed().is_some();
                if inner.heard.take().is_some() {
                    inner.mark_gap();
                    inner.status.restarts += u64::from(!closed);
                }
                (inner.device_open, inner.status.rate_hz) = (false, 0.0);
                if closed {
                    (inner.status.state, inner.status.detail) = (State::Starting, None);
                }
            });
            if closed {
                continue;
            }
            if let Err(error) = ended {
                let (state, detail) = feed::diagnose(&error);
                self.report(state, Some(detail));
            }
            drop(self.control.wait(self.retry, |inner| inner.stopping));
            self.retry = (2 * self.retry).min(LONGEST_RETRY);
        }
    }

    /// Returns `Ok` when the camera is to be closed or restarted.
    fn pump(&mut self, feed: &mut dyn Feed) -> Result<()> {
        let (mut frame, mut scratch) = (Frame::black(2, 2), Vec::new());
        let mut timebase = Timebase::default();
        let mut after_break = false;
        loop {
            let lost = feed.read(&mut frame)?;
            if frame.time_s.is_nan() {
                continue;
            }
            let placed = timebase.place(frame.time_s, self.control.now_s())?;
            after_break |= placed.after_break;
            if placed.time_s <= self.last_s {
                continue;
            }
            (frame.time_s, self.last_s) = (placed.time_s, placed.time_s);
            self.orientation.apply(&mut frame, &mut scratch);

            let look = self.watch.see(&frame, after_break);
            if !self.offer(&mut frame, std::mem::take(&mut after_break), lost) {
                return Ok(());
            }
            let Some(look) = look else { continue };
            self.retry = FIRST_RETRY;
            self.control.change(|inner| {
                inner.status.rate_hz = (look.rate_hz * 10.0).round() / 10.0;
                inner.status.brightness = Some((look.brightness * 100.0).round() / 100.0);
            });
            let detail = match look.state {
                State::Dark => Some(DARK.into()),
                State::Frozen => Some(FROZEN.into()),
                _ => None,
            };
            self.report(look.state, detail);
            if look.restart {
                return Ok(());
            }
        }
    }

    /// Queues or drops the frame, and leaves a buffer in its place. False if the camera is to close.
    fn offer(&self, frame: &mut Frame, after_break: bool, lost: u32) -> bool {
        let room = (QUEUE_BYTES / frame.bytes().len()).clamp(QUEUE_FRAMES.0, QUEUE_FRAMES.1);
        let mut open = false;
        self.control.change(|inner| {
            open = !inner.stopping && inner.closed().is_none();
            if !open {
                return;
            }
            if inner.heard.replace(Instant::now()).is_some() && after_break {
                inner.mark_gap();
            }
            inner.status.size = Some([frame.width(), frame.height()]);
            inner.status.dropped += u64::from(lost);
            if inner.queue.len() < room {
                let buffer = inner.spare.pop().unwrap_or_else(|| Frame::black(2, 2));
                inner.queue.push_back(Some(std::mem::replace(frame, buffer)));
            } else {
                inner.status.dropped += 1;
            }
        });
        open
    }

    /// Logs a state once, however long it lasts.
    fn report(&self, state: State, detail: Option<String>) {
        let status = &mut self.control.lock().status;
        if (status.state, &status.detail) != (state, &detail) {
            match (&detail, status.size) {
                (Some(detail), _) => tracing::warn!("camera {state}: {detail}"),
                (None, size) => {
                    let [width, height] = size.unwrap_or_default();
                    let rate_hz = status.rate_hz;
                    tracing::info!(
                        "camera {state}: {width} x {height}, {rate_hz:.0} frames a second"
                    );
                }
            }
            (status.state, status.detail) = (state, detail);
        }
    }
}
