//! A look through the unit's camera, for the commands that an installer runs beside it.
//!
//! The privacy switch and the light work as they do for the daemon. Unlike the daemon, it does not
//! wait for a camera at fault to recover.

use std::ops::ControlFlow;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, bail, ensure};

use crate::camera::{Capture, Event, Settings, Source, State, Status};
use crate::config::Config;
use crate::frame::Frame;
use crate::unit::board::{Board, Panel};

/// systemd keeps this for as long as the service runs.
const SERVICE_RUNTIME_DIR: &str = "/run/gaitd";
const TICK: Duration = Duration::from_millis(100);

#[derive(Debug, thiserror::Error)]
#[error(
    "the gaitd service is using the camera; stop it with `sudo systemctl stop gaitd`, \
     and start it again afterwards"
)]
pub struct ServiceHasCamera;

/// Shows frames to `see`, with their seconds since the first, until it breaks or a recording ends.
/// The camera is closed on return.
pub fn watch(
    config: &Config,
    mut see: impl FnMut(&Frame, f64) -> Result<ControlFlow<()>>,
) -> Result<Status> {
    let settings = Settings::from_config(&config.camera)?;
    let is_shared =
        matches!(settings.source, Source::File(_) | Source::Simulated | Source::Rtsp(_));
    ensure!(is_shared || !Path::new(SERVICE_RUNTIME_DIR).exists(), ServiceHasCamera);
    let mut capture = Capture::start(&settings)?;
    let control = capture.control();
    let panel = Panel::start(&Board::detect(), &config.board, capture.control())?;
    let mut first_s = None;
    loop {
        panel.saw_someone();
        match capture.next(TICK)? {
            Event::Frame(frame) => {
                let seen_s = frame.time_s - *first_s.get_or_insert(frame.time_s);
                if see(frame, seen_s)?.is_break() {
                    return Ok(control.status());
                }
            }
            Event::End => return Ok(control.status()),
            Event::Interrupted | Event::Idle => match control.status() {
                Status { state: State::Private, .. } => {
                    bail!(
                        "the privacy switch has closed the camera; switch it back, or check its wires"
                    )
                }
                Status {
                    state: State::Stalled | State::Unplugged | State::Failed,
                    detail: Some(detail),
                    ..
                } => bail!(detail),
                _ => {}
            },
        }
    }
}
