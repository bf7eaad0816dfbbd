//! Frames through the pipeline, and its findings to the daemon. It never waits for the network.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::SyncSender;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::board::Panel;
use super::daemon::News;
use super::duty::{Duty, Test};
use super::recording::RecordingIds;
use super::remembered::SceneMemory;
use crate::assessment::Finding;
use crate::camera::{Capture, Event};
use crate::clock::Clock;
use crate::pipeline::Pipeline;
use crate::wire::Subject;

/// How long a wait for a frame may keep us from noticing a signal or the end of a request.
const POLL: Duration = Duration::from_millis(200);
/// A test is given up when the camera has been silent for this long after "go".
const BLIND_TEST: Duration = Duration::from_secs(5);

/// What the two threads see of each other.
#[derive(Default)]
pub struct Progress {
    stop: Arc<AtomicBool>,
    /// The daemon wants measuring to end.
    pub halt: AtomicBool,
    /// Set whenever a frame has been measured, or waited for in vain. The watchdog clears it.
    pub advanced: AtomicBool,
    pub camera_moved: AtomicBool,
}

impl Progress {
    pub fn new(stop: Arc<AtomicBool>) -> Self {
        Self { stop, ..Self::default() }
    }

    pub fn is_stopping(&self) -> bool {
        self.stop.load(Relaxed) || self.halt.load(Relaxed)
    }
}

pub struct Measuring {
    // Before the panel, so that the light stays on until the camera is closed.
    pub capture: Capture,
    pub panel: Panel,
    pub pipeline: Pipeline,
    pub duty: Arc<Mutex<Duty>>,
    pub progress: Arc<Progress>,
    pub recording: Option<RecordingIds>,
    pub scene: Option<SceneMemory>,
    pub clock: Arc<dyn Clock>,
}

impl Measuring {
    /// Until the frames end or fail, or the unit stops.
    pub fn run(mut self, news: &SyncSender<News>) -> Result<()> {
        let outcome = self.measure(news);
        // A walk that a stop cuts short would take the id of the whole one in the next playing.
        if self.recording.is_none() || !self.progress.is_stopping() {
            self.follow_duty();
            let findings = self.pipeline.finish();
            self.report(findings, news)?;
        }
        if outcome.is_err() && self.recording.is_none() {
            self.progress.halt.store(true, Relaxed);
        }
        drop(self);
        tell(news, News::Ended).and(outcome)
    }

    fn measure(&mut self, news: &SyncSender<News>) -> Result<()> {
        let mut last_frame = Instant::now();
        while !self.progress.is_stopping() {
            let test = self.follow_duty();
            let is_blind = |test: Test| test.go.max(last_frame).elapsed() > BLIND_TEST;
            let findings = match self.capture.next(POLL)? {
                Event::Frame(frame) => {
                    last_frame = Instant::now();
                    self.pipeline.push(frame)?
                }
                Event::Interrupted => self.break_off(test),
                Event::Idle if test.is_some_and(is_blind) => self.pipeline.finish(),
                Event::Idle => Vec::new(),
                Event::End => break,
            };
            self.report(findings, news)?;
            if let Some(scene) = self.pipeline.scene()
                && let Some(memory) = self.scene.take()
            {
                memory.keep(scene);
            }
            self.progress.camera_moved.store(self.pipeline.camera_moved(), Relaxed);
            self.progress.advanced.store(true, Relaxed);
        }
        Ok(())
    }

    /// A camera that has just woken may break off a few times, so a test that still waits for its
    /// "go" is not given up: `follow_duty` starts it anew.
    fn break_off(&mut self, test: Option<Test>) -> Vec<Finding> {
        let mut findings = self.pipeline.finish();
        if test.is_some_and(|test| self.capture.control().now_s() < test.go_s) {
            findings.retain(|finding| !matches!(finding, Finding::Test(_)));
        }
        findings
    }

    /// Returns the test that is under way.
    fn follow_duty(&mut self) -> Option<Test> {
        let duty = self.duty.lock().unwrap();
        duty.steer_camera();
        if duty.is_requested() || self.pipeline.people() > 0 {
            self.panel.saw_someone();
        }
        let test = duty.test()?;
        if !self.pipeline.is_testing() {
            self.pipeline.start_test(test.kind, Some(test.go_s));
        }
        Some(test)
    }

    fn report(&mut self, findings: Vec<Finding>, news: &SyncSender<News>) -> Result<()> {
        for finding in findings {
            // Nothing says when a recording was made, so its walks are dated as they are found.
            let age_s = match self.recording {
                Some(_) => 0.0,
                None => (self.capture.control().now_s() - finding.start_s()).max(0.0),
            };
            let subject = match finding {
                Finding::Refusal(refusal) => {
                    tracing::info!("someone passed and was not measured: {}", refusal.refused);
                    continue;
                }
                Finding::Walk(mut walk) => {
                    walk.id = self.recording.as_mut().map_or(walk.id, RecordingIds::next_id);
                    Subject::Walk(walk)
                }
                Finding::Test(mut test) => {
                    let commanded = self.duty.lock().unwrap().end_test();
                    test.id = commanded.map_or(test.id, |commanded| commanded.id);
                    Subject::Test(test)
                }
            };
            let began = self.clock.uptime() - Duration::from_secs_f64(age_s);
            tell(news, News::Measured(subject, began))?;
        }
        Ok(())
    }
}

fn tell(daemon: &SyncSender<News>, news: News) -> Result<()> {
    daemon.send(news).ok().context("the outbox's thread has failed")
}
