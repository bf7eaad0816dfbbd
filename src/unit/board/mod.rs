//! The computer on the wall: which it is, how hot it runs, and what is wired to its header.

#[cfg(target_os = "linux")]
mod gpio;
mod panel;
mod thermal;

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Deserialize;

pub use self::panel::Panel;
pub use self::thermal::Thermal;

const PROFILES: [&str; 3] = [
    include_str!("../../../board/pi4.toml"),
    include_str!("../../../board/pi5.toml"),
    include_str!("../../../board/jetson.toml"),
];

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Profile {
    name: String,
    /// The start of an entry in the device tree's `compatible` list.
    compatible: String,
    /// For one run of a network, unless the configuration says otherwise.
    threads: Option<NonZeroUsize>,
    /// Where the firmware throttles without the kernel's knowledge.
    throttles_at_c: Option<f64>,
    /// A file under `/sys`.
    firmware_flags: Option<PathBuf>,
    header: Option<Header>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Header {
    compatible: String,
    /// From a pin's place on the 40-pin header to the kernel's name for its line.
    lines: BTreeMap<u32, String>,
}

#[derive(Clone, Debug)]
pub struct Board {
    pub name: String,
    profile: Profile,
    sys: PathBuf,
}

impl Board {
    /// Any other computer gets a profile without pins.
    pub fn detect() -> Self {
        Self::detect_in(Path::new("/sys"))
    }

    fn detect_in(sys: &Path) -> Self {
        let entries = read(&sys.join("firmware/devicetree/base/compatible")).unwrap_or_default();
        let is = |start: &str| entries.split('\0').any(|entry| entry.starts_with(start));
        let mut profile = PROFILES
            .iter()
            .map(|text| toml::from_str::<Profile>(text).expect("the tests read each profile"))
            .find(|profile| is(&profile.compatible))
            .unwrap_or_else(|| Profile {
                name: format!("{} computer", std::env::consts::ARCH),
                ..Profile::default()
            });
        profile.header = profile.header.filter(|header| is(&header.compatible));
        Self { name: profile.name.clone(), profile, sys: sys.into() }
    }

    /// How many threads this board needs to follow a walker at the camera's rate.
    pub fn threads(&self) -> Option<NonZeroUsize> {
        self.profile.threads
    }

    fn line_name(&self, pin: u32) -> Result<&str> {
        let header = self.profile.header.as_ref().with_context(|| {
            format!(
                "gaitd knows no header pins on this {}; remove the pins from [board] in the configuration",
                self.name
            )
        })?;
        header.lines.get(&pin).map(String::as_str).with_context(|| {
            format!("header pin {pin} cannot be used; choose from {:?}", header.lines.keys())
        })
    }
}

/// Files under `/sys` come and go with kernel versions and drivers.
fn read(path: &Path) -> Option<String> {
    Some(std::fs::read_to_string(path).ok()?.trim().to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    pub const PI_4: &str = "raspberrypi,4-model-b\0brcm,bcm2711\0";
    pub const PI_5: &str = "raspberrypi,5-model-b\0brcm,bcm2712\0";
    pub const ORIN_NANO: &str =
        "nvidia,p3768-0000+p3767-0005\0nvidia,p3767-0005\0nvidia,tegra234\0";
    const AGX_ORIN: &str = "nvidia,p3737-0000+p3701-0000\0nvidia,p3701-0000\0nvidia,tegra234\0";

    /// A board whose `/sys` holds these files, for as long as the directory is kept.
    pub fn board(compatible: &str, files: &[(&str, &str)]) -> (Board, tempfile::TempDir) {
        let sys = tempfile::tempdir().unwrap();
        for (path, text) in
            [("firmware/devicetree/base/compatible", compatible)].iter().chain(files)
        {
            let path = sys.path().join(path);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, format!("{text}\n")).unwrap();
        }
        (Board::detect_in(sys.path()), sys)
    }

    #[test]
    fn each_board_is_detected_with_its_own_lines() {
        for (compatible, name, line) in [
            (PI_4, "Raspberry Pi 4", Some("GPIO12")),
            (PI_5, "Raspberry Pi 5", Some("GPIO12")),
            (ORIN_NANO, "NVIDIA Jetson", Some("PG.06")),
            (AGX_ORIN, "NVIDIA Jetson", None),
            ("rockchip,rk3588\0", &format!("{} computer", std::env::consts::ARCH), None),
        ] {
            let board = board(compatible, &[]).0;
            assert_eq!((board.name.as_str(), board.line_name(32).ok()), (name, line));
        }
    }

    #[test]
    fn slower_boards_get_more_threads() {
        let threads = |compatible| board(compatible, &[]).0.threads().map(NonZeroUsize::get);
        assert_eq!([PI_4, PI_5, ORIN_NANO, ""].map(threads), [Some(3), Some(2), Some(2), None]);
    }

    #[test]
    fn a_power_pin_is_refused_with_the_pins_that_would_do() {
        let error = board(PI_4, &[]).0.line_name(2).unwrap_err().to_string();
        assert!(
            error.starts_with("header pin 2 cannot be used; choose from [7, 11, 13,"),
            "{error}"
        );
    }
}
