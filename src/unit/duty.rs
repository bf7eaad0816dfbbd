//! What the camera has been asked to do: its mode, a request to measure, and a timed test.

use std::time::{Duration, Instant};

use tracing::info;

use super::commands::Done;
use super::remembered::{Commanded, Remembered};
use crate::assessment::{TestKind, WalkId, new_walk_id};
use crate::camera::{Control, State};
use crate::config::{self, Mode};

/// A request that is forgotten must not leave a camera open for the day.
const LONGEST_REQUEST_S: u32 = 3600;
/// A closed camera needs this long to start and to settle its exposure.
const WAKING: Duration = Duration::from_secs(3);

#[derive(Clone, Copy)]
pub struct Test {
    pub id: WalkId,
    pub kind: TestKind,
    /// The same moment, on the frames' clock and on ours.
    pub go_s: f64,
    pub go: Instant,
}

pub struct Duty {
    camera: Control,
    is_recording: bool,
    mode: Mode,
    mode_at_start: Mode,
    kept: Remembered<Commanded<Mode>>,
    requested_until: Instant,
    test: Option<Test>,
}

impl Duty {
    /// The camera obeys the mode when this returns.
    pub fn new(settings: &config::Unit, camera: Control, is_recording: bool) -> Self {
        let kept = Remembered::<Commanded<Mode>>::new(&settings.state, "mode");
        let mode = kept.in_force(settings.mode);
        if mode != settings.mode {
            info!("an earlier command's mode is in force: it {}", describe(mode));
        }
        let requested_until = Instant::now();
        let duty = Self {
            camera,
            is_recording,
            mode,
            mode_at_start: mode,
            kept,
            requested_until,
            test: None,
        };
        duty.steer_camera();
        duty
    }

    pub fn mode(&self) -> Mode {
        if self.is_recording { Mode::Continuous } else { self.mode }
    }

    /// Whether someone has asked for the camera, and it must not doze off.
    pub fn is_requested(&self) -> bool {
        self.test.is_some() || Instant::now() < self.requested_until
    }

    pub fn steer_camera(&self) {
        self.camera.set_wanted(self.mode() == Mode::Continuous || self.is_requested());
    }

    pub fn test(&self) -> Option<Test> {
        self.test
    }

    pub fn end_test(&mut self) -> Option<Test> {
        self.test.take()
    }

    pub fn set_mode(&mut self, mode: Mode) -> Result<Done, String> {
        self.check_is_camera()?;
        let saved = self.kept.command(self.mode_at_start, mode);
        (self.mode, self.requested_until) = (mode, Instant::now());
        self.steer_camera();
        let caveat = saved.err().map(|error| format!(", but only until it restarts: {error:#}"));
        Ok(format!("the unit now {}{}", describe(mode), caveat.unwrap_or_default()).into())
    }

    pub fn measure(&mut self, duration_s: u32) -> Result<Done, String> {
        if duration_s > LONGEST_REQUEST_S {
            return Err(format!("`duration_s` is at most {LONGEST_REQUEST_S}"));
        } else if duration_s > 0 {
            self.check_camera_can_see()?;
        }
        self.requested_until = Instant::now() + Duration::from_secs(duration_s.into());
        self.steer_camera();
        Ok(match (self.mode(), duration_s) {
            (Mode::Continuous, _) => "the unit measures continuously, and goes on doing so".into(),
            (Mode::OnRequest, 0) => "the request is over".into(),
            (Mode::OnRequest, _) => format!("measuring for {duration_s} s").into(),
        })
    }

    pub fn start_test(&mut self, kind: TestKind, until_go: Duration) -> Result<Done, String> {
        let state = self.check_camera_can_see()?;
        if let Some(Test { kind, .. }) = self.test {
            return Err(format!("a test is under way ({}); wait for its result", kind.label()));
        } else if state != State::Live && until_go < WAKING {
            return Err(format!("the camera is {state}; put \"go\" at least {WAKING:?} ahead"));
        }
        let (id, go_s) = (new_walk_id(), self.camera.now_s() + until_go.as_secs_f64());
        self.test = Some(Test { id, kind, go_s, go: Instant::now() + until_go });
        self.steer_camera();
        let message = format!("{}: the result will go to the hub as {id}", kind.label());
        Ok(Done { message, record: Some(id) })
    }

    fn check_is_camera(&self) -> Result<(), String> {
        if self.is_recording { Err("the unit is playing a recording".into()) } else { Ok(()) }
    }

    fn check_camera_can_see(&self) -> Result<State, String> {
        self.check_is_camera()?;
        let status = self.camera.status();
        match (status.state, status.detail) {
            (State::Private, _) => Err("the privacy switch has closed the camera".into()),
            (state, Some(detail)) => Err(format!("the camera is {state}: {detail}")),
            (state, None) => Ok(state),
        }
    }
}

fn describe(mode: Mode) -> &'static str {
    match mode {
        Mode::Continuous => "measures continuously",
        Mode::OnRequest => "measures only on request",
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::camera::Capture;

    fn started(state: &Path, mode: Mode) -> (Duty, Capture) {
        let capture = Capture::replay(std::iter::empty(), false);
        let settings = config::Unit { state: state.into(), mode, ..Default::default() };
        (Duty::new(&settings, capture.control(), false), capture)
    }

    #[test]
    fn a_commanded_mode_lasts_until_the_configuration_changes() {
        let dir = tempfile::tempdir().unwrap();
        let state_at_start = |mode| started(dir.path(), mode).1.control().status().state;
        assert!(started(dir.path(), Mode::Continuous).0.set_mode(Mode::OnRequest).is_ok());

        let states = [Mode::Continuous, Mode::OnRequest, Mode::Continuous].map(state_at_start);

        assert_eq!(states, [State::Asleep, State::Asleep, State::Starting]);
    }

    #[test]
    fn no_command_overrides_the_privacy_switch() {
        let dir = tempfile::tempdir().unwrap();
        let (mut duty, capture) = started(dir.path(), Mode::OnRequest);
        capture.control().set_private(true);

        for outcome in [duty.measure(60), duty.start_test(TestKind::Tug, WAKING)] {
            assert!(outcome.is_err_and(|why| why.contains("privacy switch")));
        }
        assert!(duty.set_mode(Mode::Continuous).is_ok());
        assert_eq!(capture.control().status().state, State::Private);
    }
}
