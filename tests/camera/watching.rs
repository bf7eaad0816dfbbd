//! Waits for a live camera to do something.

use std::time::{Duration, Instant};

use gaitd::camera::{Capture, Event, Settings, State, Status};
use gaitd::frame::Frame;

const DEADLINE: Duration = Duration::from_secs(90);
const TICK: Duration = Duration::from_millis(50);

pub fn capture(source: &str) -> Capture {
    Capture::start(&Settings { size: [320, 180], ..Settings::new(source.parse().unwrap()) })
        .unwrap()
}

/// Takes frames until the camera is in `state`.
#[track_caller]
pub fn reach(capture: &mut Capture, state: State) -> Status {
    let started = Instant::now();
    loop {
        capture.next(TICK).unwrap();
        let status = capture.control().status();
        if status.state == state {
            return status;
        }
        assert!(started.elapsed() < DEADLINE, "not {state} but {status:?}");
    }
}

/// The next `count` frames with no interruption between them.
#[track_caller]
pub fn frames(capture: &mut Capture, count: usize) -> Vec<Frame> {
    let (started, mut frames) = (Instant::now(), Vec::new());
    while frames.len() < count {
        match capture.next(TICK).unwrap() {
            Event::Frame(frame) => frames.push(frame.clone()),
            Event::Interrupted => frames.clear(),
            Event::Idle | Event::End => {}
        }
        assert!(started.elapsed() < DEADLINE, "{:?}", capture.control().status());
    }
    frames
}
