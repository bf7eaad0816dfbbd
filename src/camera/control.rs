//! What the capture thread, the measuring thread and the rest of the daemon share.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::{State, Status, feed};
use crate::frame::Frame;

/// Opens and closes a [`Capture`](super::Capture) and reports on it, from any thread.
#[derive(Clone)]
pub struct Control(Arc<Shared>);

struct Shared {
    started: Instant,
    inner: Mutex<Inner>,
    changed: Condvar,
}

#[derive(Default)]
pub(super) struct Inner {
    pub status: Status,
    /// Frames that wait to be measured. `None` marks a gap in time.
    pub queue: VecDeque<Option<Frame>>,
    pub spare: Vec<Frame>,
    /// When a live camera last sent a frame.
    pub heard: Option<Instant>,
    /// The time of a recording's latest frame.
    pub played_s: Option<f64>,
    pub device_open: bool,
    /// Whether a frame has been asked for yet.
    pub begun: bool,
    pub stopping: bool,
    private: bool,
    unwanted: bool,
    deserted: bool,
}

impl Inner {
    /// Why the camera is to be closed, if it is.
    pub fn closed(&self) -> Option<State> {
        match self {
            Self { private: true, .. } => Some(State::Private),
            Self { unwanted: true, .. } | Self { deserted: true, .. } => Some(State::Asleep),
            _ => None,
        }
    }

    pub fn mark_gap(&mut self) {
        if !matches!(self.queue.back(), Some(None)) {
            self.queue.push_back(None);
        }
    }
}

impl Control {
    /// A camera that is silent this long is reported, even while its driver still waits.
    const STALLED_AFTER: Duration = Duration::from_secs(5);

    pub(super) fn new() -> Self {
        let (inner, changed) = Default::default();
        Self(Arc::new(Shared { started: Instant::now(), inner, changed }))
    }

    pub fn status(&self) -> Status {
        let inner = self.lock();
        let idle = |state, detail| Status { state, detail, rate_hz: 0.0, ..inner.status.clone() };
        match inner.closed() {
            Some(state) => idle(state, None),
            None if inner.heard.is_some_and(|at| at.elapsed() > Self::STALLED_AFTER) => {
                idle(State::Stalled, Some(feed::STALLED.into()))
            }
            None => inner.status.clone(),
        }
    }

    /// The present, on the clock of [`Frame::time_s`]. For a recording, its latest frame.
    pub fn now_s(&self) -> f64 {
        self.lock().played_s.unwrap_or_else(|| self.0.started.elapsed().as_secs_f64())
    }

    /// Whether the camera is open. It stays so for a moment after it is told to close.
    pub fn is_open(&self) -> bool {
        self.lock().device_open
    }

    /// A unit that measures only on request keeps its camera closed in between.
    pub fn set_wanted(&self, wanted: bool) {
        self.change(|inner| inner.unwanted = !wanted);
    }

    /// Closes the camera while a presence sensor finds nobody.
    pub fn set_deserted(&self, deserted: bool) {
        self.change(|inner| inner.deserted = deserted);
    }

    /// Closes the camera whatever else wants it. No frame is handed out after this returns.
    pub fn set_private(&self, private: bool) {
        self.change(|inner| {
            if private && !inner.private {
                inner.queue.clear();
                inner.spare.clear();
                inner.mark_gap();
            }
            inner.private = private;
        });
    }

    pub(super) fn lock(&self) -> MutexGuard<'_, Inner> {
        self.0.inner.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn change(&self, change: impl FnOnce(&mut Inner)) {
        change(&mut self.lock());
        self.0.changed.notify_all();
    }

    /// Returns when `ready` holds or `timeout` has passed.
    pub(super) fn wait(
        &self,
        timeout: Duration,
        ready: impl Fn(&Inner) -> bool,
    ) -> MutexGuard<'_, Inner> {
        let waited = self.0.changed.wait_timeout_while(self.lock(), timeout, |inner| !ready(inner));
        waited.unwrap_or_else(PoisonError::into_inner).0
    }
}
