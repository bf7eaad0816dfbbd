//! Header pins, through Linux's GPIO character devices.

use anyhow::{Context, Result};
use linux_embedded_hal::CdevPin;
use linux_embedded_hal::gpio_cdev::{self, LineRequestFlags};

use super::Board;
use super::panel::Pins;
use crate::config;

pub fn open(board: &Board, wiring: &config::Board) -> Result<Pins<CdevPin, CdevPin>> {
    let open = |pin: Option<u32>, flags| {
        let open_one = |pin| {
            let name = board.line_name(pin)?;
            request(name, flags).with_context(|| {
                format!(
                    "cannot use header pin {pin} ({name}); add the user to the `gpio` group, \
                     and stop any other program that uses the pin"
                )
            })
        };
        pin.map(open_one).transpose()
    };
    Ok(Pins {
        light: open(wiring.light_pin, LineRequestFlags::OUTPUT)?,
        privacy: open(wiring.privacy_pin, LineRequestFlags::INPUT)?,
        presence: open(wiring.presence_pin, LineRequestFlags::INPUT)?,
    })
}

/// By name, since a chip's number changes between boards and between kernels.
fn request(name: &str, flags: LineRequestFlags) -> Result<CdevPin> {
    let is_named = |line: &gpio_cdev::Line| line.info().is_ok_and(|info| info.name() == Some(name));
    let line = (gpio_cdev::chips()?.flatten().find_map(|chip| chip.lines().find(is_named)))
        .context("no /dev/gpiochip that this user can open has that line")?;
    Ok(CdevPin::new(line.request(flags, 0, "gaitd")?)?)
}
