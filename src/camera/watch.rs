//! Judges a live camera by what it sends: its clock, its rate, and whether the picture is alive.

use std::hash::{DefaultHasher, Hash, Hasher};

use anyhow::{Result, ensure};

use super::State;
use crate::frame::Frame;

/// Nobody can be made out in a picture of less [`brightness`].
pub const DARK_BELOW: f64 = 0.08;
pub const DARK: &str = "the picture is too dark; uncover the lens, or light the room";

/// Places a camera's timestamps on the unit's clock, keeping the intervals between them.
#[derive(Default)]
pub struct Timebase {
    offset_s: Option<f64>,
    last_stamp_s: f64,
    began_s: Option<f64>,
}

pub struct Placed {
    pub time_s: f64,
    /// The interval since the frame before is not a true one.
    pub after_break: bool,
}

impl Timebase {
    /// Ten times the error of a quartz clock, and too little to show in a walking speed.
    const MAX_DRIFT: f64 = 5e-4;
    /// Frames this early show that the first ones were stale, or that the camera's clock jumped.
    const MAX_EARLY_S: f64 = 0.25;
    /// A decoder's first frames are always somewhat stale. Whatever is not taken out at the start
    /// is added to a timed test, so less is let pass then.
    const STARTING_S: f64 = 1.0;
    const MAX_EARLY_AT_START_S: f64 = 0.03;
    const MAX_LATE_S: f64 = 3.0;

    pub fn place(&mut self, stamp_s: f64, now_s: f64) -> Result<Placed> {
        let interval_s = stamp_s - std::mem::replace(&mut self.last_stamp_s, stamp_s);
        let late_s = self.offset_s.map(|offset_s| now_s - stamp_s - offset_s);
        let is_starting = now_s - *self.began_s.get_or_insert(now_s) < Self::STARTING_S;
        let max_early_s = if is_starting { Self::MAX_EARLY_AT_START_S } else { Self::MAX_EARLY_S };
        match (&mut self.offset_s, late_s) {
            (Some(offset_s), Some(late_s)) if interval_s >= 0.0 && late_s > -max_early_s => {
                ensure!(
                    late_s < Self::MAX_LATE_S,
                    "the camera's frames arrive later and later; \
                     lower its resolution or bit rate, or check its network"
                );
                let slew_s = Self::MAX_DRIFT * interval_s;
                *offset_s += late_s.clamp(-slew_s, slew_s);
                Ok(Placed { time_s: stamp_s + *offset_s, after_break: false })
            }
            _ => {
                self.offset_s = Some(now_s - stamp_s);
                Ok(Placed { time_s: now_s, after_break: true })
            }
        }
    }
}

/// Looks at one frame a second. It outlives a restart, which alone mends nothing.
pub struct Watch {
    frozen_after_s: f64,
    looked_s: f64,
    frames_since_look: u32,
    hash: u64,
    changed_s: f64,
    bright_s: f64,
    restarted_s: f64,
}

pub struct Look {
    pub state: State,
    pub rate_hz: f64,
    pub brightness: f64,
    pub restart: bool,
}

impl Watch {
    const INTERVAL_S: f64 = 1.0;
    /// Longer than someone takes to pass in front of the lens, or a camera to find its exposure.
    const DARK_AFTER_S: f64 = 3.0;
    /// Darkness is usually just night, but a hung camera can look the same.
    const RESTART_WHEN_DARK_S: f64 = 600.0;

    pub fn new(frozen_after_s: f64) -> Self {
        Self {
            frozen_after_s,
            looked_s: 0.0,
            frames_since_look: 0,
            hash: 0,
            changed_s: 0.0,
            bright_s: f64::NAN,
            restarted_s: 0.0,
        }
    }

    pub fn see(&mut self, frame: &Frame, after_break: bool) -> Option<Look> {
        let now_s = frame.time_s;
        self.frames_since_look += 1;
        if after_break {
            (self.looked_s, self.frames_since_look, self.restarted_s) = (now_s, 0, now_s);
        }
        if now_s - self.looked_s < Self::INTERVAL_S {
            return None;
        }
        let rate_hz = f64::from(self.frames_since_look) / (now_s - self.looked_s);
        (self.looked_s, self.frames_since_look) = (now_s, 0);

        let brightness = brightness(frame);
        let mut hasher = DefaultHasher::new();
        frame.luma().hash(&mut hasher);
        let dark = brightness < DARK_BELOW;
        if std::mem::replace(&mut self.hash, hasher.finish()) != self.hash || dark {
            self.changed_s = now_s;
        }
        if !dark || self.bright_s.is_nan() {
            self.bright_s = now_s;
        }
        let (state, restart_after_s) = if now_s - self.bright_s >= Self::DARK_AFTER_S {
            (State::Dark, Self::RESTART_WHEN_DARK_S)
        } else if now_s - self.changed_s >= self.frozen_after_s {
            (State::Frozen, self.frozen_after_s)
        } else {
            (State::Live, f64::INFINITY)
        };
        let restart =
            now_s - self.restarted_s.max(self.bright_s.min(self.changed_s)) >= restart_after_s;
        Some(Look { state, rate_hz, brightness, restart })
    }
}

/// The 95th percentile, so that neither a night light nor a camera's clock overlay counts.
pub fn brightness(frame: &Frame) -> f64 {
    // A prime, so that the samples do not line up in columns.
    let mut samples: Vec<u8> = frame.luma().iter().copied().step_by(97).collect();
    let rank = samples.len() * 95 / 100;
    ((f64::from(*samples.select_nth_unstable(rank).1) - 16.0) / 219.0).clamp(0.0, 1.0)
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn intervals_survive_jitter_and_a_day_of_drift() {
        let mut random = rand::rngs::StdRng::seed_from_u64(1);
        let (mut timebase, mut last_s) = (Timebase::default(), 0.0);
        for frame in 0..864_000 {
            let true_s = f64::from(frame) / 10.0;
            let arrival_s = true_s + random.random_range(0.0..0.2);
            let placed = timebase.place(5e3 + true_s * 1.0001, arrival_s).unwrap();
            assert!(!placed.after_break || true_s < 1.2);
            assert!(placed.after_break || (placed.time_s - last_s - 0.1).abs() < 1e-4);
            assert!((placed.time_s - true_s).abs() < 0.25);
            last_s = placed.time_s;
        }
    }

    #[test]
    fn stale_first_frames_do_not_make_the_later_ones_late() {
        let mut timebase = Timebase::default();
        let times_s = (0..60).map(|frame| f64::from(frame) / 30.0);
        let late_s = times_s.map(|s| timebase.place(s, s.max(0.2)).unwrap().time_s - s);
        assert!(late_s.collect::<Vec<_>>()[30..].iter().all(|late_s| late_s.abs() < 0.031));
    }

    #[test]
    fn a_jump_of_the_cameras_clock_is_a_break_and_a_backlog_an_error() {
        let mut timebase = Timebase::default();
        let mut breaks =
            |stamp_s, now_s| timebase.place(stamp_s, now_s).map(|at| at.after_break).ok();
        assert_eq!(breaks(100.0, 1.0), Some(true));
        assert_eq!(breaks(100.1, 1.1), Some(false));
        assert_eq!(breaks(900.0, 1.2), Some(true));
        assert_eq!(breaks(7.0, 1.3), Some(true));
        assert_eq!(breaks(7.1, 9.0), None);
    }

    /// The states over `seconds`, with repeats left out, and the times of restarts.
    fn watched(seconds: u32, luma_at: impl Fn(f64) -> u8) -> (Vec<State>, Vec<f64>) {
        let (mut watch, mut frame) = (Watch::new(10.0), Frame::black(32, 32));
        let (mut states, mut restarts, mut after_break) = (Vec::new(), Vec::new(), true);
        for tick in 0..seconds * 8 {
            frame.time_s = f64::from(tick) / 8.0;
            let luma = luma_at(frame.time_s);
            frame.planes_mut()[0].fill(luma);
            if let Some(look) = watch.see(&frame, std::mem::take(&mut after_break)) {
                assert_eq!(look.rate_hz, 8.0);
                states.push(look.state);
                after_break = look.restart;
                restarts.extend(look.restart.then_some(frame.time_s.floor()));
            }
        }
        states.dedup();
        (states, restarts)
    }

    #[test]
    fn a_frozen_camera_is_restarted_until_its_picture_moves() {
        let (states, restarts) =
            watched(60, |s| if (5.0..30.0).contains(&s) { 200 } else { 99 + s as u8 });
        assert_eq!(states, [State::Live, State::Frozen, State::Live]);
        assert_eq!(restarts, [15.0, 25.0]);
    }

    #[test]
    fn a_black_picture_is_dark_not_frozen_and_a_passing_shadow_is_neither() {
        let lit = |s: f64| 99 + (s % 50.0) as u8;
        let (states, restarts) =
            watched(700, |s| if (5.0..650.0).contains(&s) { 16 } else { lit(s) });
        assert_eq!(states, [State::Live, State::Dark, State::Live]);
        assert_eq!(restarts, [604.0]);
        assert_eq!(
            watched(20, |s| if (5.0..7.0).contains(&s) { 16 } else { lit(s) }).0,
            [State::Live]
        );
    }
}
