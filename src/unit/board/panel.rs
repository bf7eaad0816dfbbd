//! The light, the privacy switch and the presence sensor. Each is optional.
//!
//! Faults fall on the safe side: a switch that cannot be read, or whose wire is cut, closes the
//! camera, and a sensor that cannot be read keeps it awake.

use std::sync::mpsc::{self, RecvTimeoutError, SyncSender};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use embedded_hal::digital::{InputPin, OutputPin};

use super::Board;
use crate::camera::{Control, State};
use crate::config;

const POLL: Duration = Duration::from_millis(50);
/// Privacy begins at once, but ends only when the contacts have stopped bouncing.
const SETTLE: Duration = Duration::from_millis(200);
const BLINK: Duration = Duration::from_millis(500);

pub struct Pins<In, Out> {
    /// Lit when high.
    pub light: Option<Out>,
    /// High while the camera is allowed.
    pub privacy: Option<In>,
    /// High while someone is near.
    pub presence: Option<In>,
}

/// Tends the pins on a thread of its own, and turns the light off when dropped.
pub struct Panel {
    running: Option<(SyncSender<()>, JoinHandle<()>)>,
}

impl Panel {
    /// The privacy switch is in force when this returns. A pin that is configured but cannot be
    /// used is an error: people would trust a switch that does nothing.
    pub fn start(board: &Board, wiring: &config::Board, camera: Control) -> Result<Self> {
        let pins = [wiring.light_pin, wiring.privacy_pin, wiring.presence_pin];
        let pins: Vec<u32> = pins.into_iter().flatten().collect();
        for (index, &pin) in pins.iter().enumerate() {
            board.line_name(pin)?;
            ensure!(
                !pins[..index].contains(&pin),
                "header pin {pin} is named twice; give each part its own"
            );
        }
        #[cfg(target_os = "linux")]
        if !pins.is_empty() {
            let stay_awake = Duration::from_secs(wiring.stay_awake_s.into());
            return Self::tend(Tender::new(super::gpio::open(board, wiring)?, stay_awake, camera));
        }
        Ok(Self { running: None })
    }

    fn tend(
        mut tender: Tender<impl InputPin + Send + 'static, impl OutputPin + Send + 'static>,
    ) -> Result<Self> {
        let started = Instant::now();
        tender.step(Duration::ZERO, false);
        let (sightings, sighted) = mpsc::sync_channel(1);
        let thread = std::thread::Builder::new().name("panel".into()).spawn(move || {
            loop {
                match sighted.recv_timeout(POLL) {
                    Err(RecvTimeoutError::Disconnected) => return tender.set_light(false),
                    sighting => tender.step(started.elapsed(), sighting.is_ok()),
                }
            }
        })?;
        Ok(Self { running: Some((sightings, thread)) })
    }

    /// Keeps the camera awake for someone who is too far off, or too still, for the sensor.
    pub fn saw_someone(&self) {
        if let Some((sightings, _)) = &self.running {
            // When full, the same news is on its way.
            let _ = sightings.try_send(());
        }
    }
}

impl Drop for Panel {
    fn drop(&mut self) {
        if let Some((sightings, thread)) = self.running.take() {
            drop(sightings);
            let _ = thread.join();
        }
    }
}

struct Tender<In, Out> {
    pins: Pins<In, Out>,
    stay_awake: Duration,
    camera: Control,
    last_private: Option<Duration>,
    last_presence: Duration,
    lit: Option<bool>,
    failing: [bool; 3],
}

impl<In: InputPin, Out: OutputPin> Tender<In, Out> {
    fn new(pins: Pins<In, Out>, stay_awake: Duration, camera: Control) -> Self {
        let (last_private, last_presence, lit, failing) = Default::default();
        Self { pins, stay_awake, camera, last_private, last_presence, lit, failing }
    }

    fn step(&mut self, now: Duration, saw_someone: bool) {
        if let Some(switch) = &mut self.pins.privacy {
            if noted(switch.is_high(), "privacy switch", &mut self.failing[0]) != Some(true) {
                self.last_private = Some(now);
            }
            self.camera.set_private(self.last_private.is_some_and(|at| now - at < SETTLE));
        }
        if let Some(sensor) = &mut self.pins.presence {
            let near = noted(sensor.is_high(), "presence sensor", &mut self.failing[1]);
            if saw_someone || near != Some(false) {
                self.last_presence = now;
            }
            self.camera.set_deserted(now - self.last_presence > self.stay_awake);
        }
        let blink = (now.as_millis() / BLINK.as_millis()).is_multiple_of(2);
        self.set_light(match self.camera.status().state {
            State::Frozen | State::Stalled | State::Unplugged | State::Failed => blink,
            _ => self.camera.is_open(),
        });
    }

    fn set_light(&mut self, on: bool) {
        if let Some(light) = self.pins.light.as_mut().filter(|_| self.lit != Some(on)) {
            self.lit =
                noted(light.set_state(on.into()), "light", &mut self.failing[2]).map(|()| on);
        }
    }
}

/// Logs a failure once, when it begins.
fn noted<T>(result: Result<T, impl std::fmt::Debug>, part: &str, failing: &mut bool) -> Option<T> {
    if let (Err(error), false) = (&result, *failing) {
        tracing::error!("the {part}'s pin has failed ({error:?}); restart the unit");
    }
    *failing = result.is_err();
    result.ok()
}

#[cfg(test)]
mod tests {
    use embedded_hal_mock::eh1::MockError;
    use embedded_hal_mock::eh1::digital::State::{High, Low};
    use embedded_hal_mock::eh1::digital::{Mock, Transaction};

    use super::super::tests::{PI_4, board};
    use super::*;
    use crate::camera::{Capture, Settings, Source};

    const NONE: Pins<Mock, Mock> = Pins { light: None, privacy: None, presence: None };
    const STAY_AWAKE: Duration = Duration::from_secs(60);

    fn broken() -> Transaction {
        Transaction::get(High).with_error(MockError::Io(std::io::ErrorKind::Other))
    }

    /// A camera that has given a frame.
    fn working() -> Capture {
        let mut capture =
            Capture::replay(std::iter::repeat(crate::frame::Frame::black(2, 2)), false);
        capture.next(Duration::ZERO).unwrap();
        capture
    }

    /// Steps through (milliseconds, the pin's reading, whether the camera saw someone, the state after).
    fn assert_states(
        wire: impl Fn(Mock) -> Pins<Mock, Mock>,
        script: &[(u64, Transaction, bool, State)],
    ) {
        let (capture, mut pin) = (working(), Mock::new(script.iter().map(|step| &step.1)));
        let mut tender = Tender::new(wire(pin.clone()), STAY_AWAKE, capture.control());
        for &(milliseconds, _, saw_someone, state) in script {
            tender.step(Duration::from_millis(milliseconds), saw_someone);
            assert_eq!(capture.control().status().state, state, "at {milliseconds} ms");
        }
        pin.done();
    }

    #[test]
    fn the_switch_closes_the_camera_at_once_and_opens_it_when_settled() {
        let script = [
            (0, Transaction::get(High), false, State::Live),
            (50, Transaction::get(Low), true, State::Private),
            (100, Transaction::get(High), true, State::Private),
            (250, Transaction::get(High), false, State::Live),
            (300, broken(), false, State::Private),
        ];
        assert_states(|pin| Pins { privacy: Some(pin), ..NONE }, &script);
    }

    #[test]
    fn the_camera_sleeps_when_neither_it_nor_the_sensor_finds_anyone() {
        let script = [
            (0, Transaction::get(Low), false, State::Live),
            (61_000, Transaction::get(Low), false, State::Asleep),
            (62_000, Transaction::get(High), false, State::Live),
            (120_000, Transaction::get(Low), true, State::Live),
            (170_000, Transaction::get(Low), false, State::Live),
            (181_000, Transaction::get(Low), false, State::Asleep),
            (182_000, broken(), false, State::Live),
        ];
        assert_states(|pin| Pins { presence: Some(pin), ..NONE }, &script);
    }

    #[test]
    fn the_light_goes_out_only_once_the_camera_has_really_closed() {
        let mut capture = working();
        let mut light = Mock::new(&[Transaction::set(High)]);
        let pins = Pins { light: Some(light.clone()), ..NONE };
        let mut tender = Tender::new(pins, STAY_AWAKE, capture.control());
        tender.step(Duration::ZERO, false);
        capture.control().set_private(true);
        tender.step(POLL, false);
        light.update_expectations(&[Transaction::set(Low)]);
        capture.next(Duration::ZERO).unwrap();
        tender.step(2 * POLL, false);
        light.done();
    }

    #[test]
    fn the_light_blinks_for_a_fault() {
        let unusable = Settings { size: [100, 100], ..Settings::new(Source::PiCamera(0)) };
        let mut capture = Capture::start(&unusable).unwrap();
        while capture.control().status().state != State::Failed {
            capture.next(POLL).unwrap();
        }
        let mut light = Mock::new(&[High, Low, High].map(Transaction::set));
        let pins = Pins { light: Some(light.clone()), ..NONE };
        let mut tender = Tender::new(pins, STAY_AWAKE, capture.control());
        (0..6).for_each(|half| tender.step(BLINK / 2 * half, false));
        light.done();
    }

    #[test]
    fn a_panel_lights_up_before_it_returns_and_goes_dark_when_dropped() {
        let (capture, mut light) = (working(), Mock::new(&[High, Low].map(Transaction::set)));
        let pins = Pins { light: Some(light.clone()), ..NONE };
        drop(Panel::tend(Tender::new(pins, STAY_AWAKE, capture.control())).unwrap());
        light.done();
    }

    #[test]
    fn wiring_that_cannot_work_is_refused() {
        let refusal = |compatible, wiring| {
            Panel::start(&board(compatible, &[]).0, wiring, working().control())
                .err()
                .unwrap()
                .to_string()
        };
        let twice =
            config::Board { light_pin: Some(32), privacy_pin: Some(32), ..Default::default() };
        assert!(refusal(PI_4, &twice).contains("pin 32 is named twice"));
        assert!(refusal("", &twice).contains("knows no header pins"));
    }
}
