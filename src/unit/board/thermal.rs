//! Temperature, throttling and power, as the kernel reports them.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Board, read};

/// Each is `None` where the board does not tell.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Thermal {
    pub temperature_c: Option<f64>,
    /// The processor is being slowed now.
    pub throttled: Option<bool>,
    pub under_voltage: Option<bool>,
}

/// Bits of a Raspberry Pi's firmware flags.
const UNDER_VOLTAGE: u32 = 0b1;
const CAPPED_THROTTLED_OR_HOT: u32 = 0b1110;

impl Board {
    pub fn thermal(&self) -> Thermal {
        let zones = self.readings("thermal", "type", "temp", &["cpu", "soc", "x86_pkg"]);
        let temperature_c = zones.into_iter().max().map(|milli| (milli / 100) as f64 / 10.0);
        let flags = (self.profile.firmware_flags.as_ref())
            .and_then(|path| u32::from_str_radix(&read(&self.sys.join(path))?, 16).ok());
        let flag = |bits| flags.map(|flags| flags & bits != 0);
        let is_set = |reading: i64| reading > 0;

        // Fans are cooling devices too, but slow nothing.
        let brakes = self.readings("thermal", "type", "cur_state", &["cpufreq", "devfreq"]);
        let too_hot =
            temperature_c.zip(self.profile.throttles_at_c).map(|(now, limit)| now >= limit);
        let throttled =
            brakes.into_iter().map(is_set).chain(too_hot).chain(flag(CAPPED_THROTTLED_OR_HOT));
        let alarms = self.readings("hwmon", "name", "in0_lcrit_alarm", &["rpi_volt"]);
        let under_voltage = alarms.into_iter().map(is_set).chain(flag(UNDER_VOLTAGE));
        Thermal { temperature_c, throttled: throttled.max(), under_voltage: under_voltage.max() }
    }

    /// The number in file `value` of each device of a class whose file `label` holds one of `words`.
    fn readings(&self, class: &str, label: &str, value: &str, words: &[&str]) -> Vec<i64> {
        let is_wanted = |device: &PathBuf| {
            let label = read(&device.join(label)).unwrap_or_default().to_lowercase();
            words.iter().any(|word| label.contains(word))
        };
        let devices = std::fs::read_dir(self.sys.join("class").join(class)).into_iter().flatten();
        let wanted = devices.flatten().map(|device| device.path()).filter(is_wanted);
        wanted.filter_map(|device| read(&device.join(value))?.parse().ok()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::super::tests::{ORIN_NANO, PI_4, PI_5, board};

    fn thermal(
        compatible: &str,
        files: &[(&str, &str)],
    ) -> (Option<f64>, Option<bool>, Option<bool>) {
        let (board, _sys) = board(compatible, files);
        let thermal = board.thermal();
        (thermal.temperature_c, thermal.throttled, thermal.under_voltage)
    }

    const ZONE: (&str, &str) = ("class/thermal/thermal_zone0/type", "cpu-thermal");
    const TEMPERATURE: &str = "class/thermal/thermal_zone0/temp";

    #[test]
    fn a_pi_4_reports_its_present_flags_not_its_past_ones() {
        let flagged = |flags| {
            let flags = ("devices/platform/soc/soc:firmware/get_throttled", flags);
            thermal(PI_4, &[ZONE, (TEMPERATURE, "61344"), flags])
        };
        assert_eq!(flagged("50000"), (Some(61.3), Some(false), Some(false)));
        assert_eq!(flagged("50005"), (Some(61.3), Some(true), Some(true)));
    }

    #[test]
    fn a_pi_5_without_firmware_flags_is_judged_by_temperature_and_voltage_alarm() {
        let sensor = ("class/hwmon/hwmon2/name", "rpi_volt");
        let alarm = ("class/hwmon/hwmon2/in0_lcrit_alarm", "0");
        let files = [ZONE, (TEMPERATURE, "83000"), sensor, alarm];
        assert_eq!(thermal(PI_5, &files), (Some(83.0), Some(true), Some(false)));
    }

    #[test]
    fn a_jetson_is_throttled_by_its_clocks_not_its_fan() {
        let braked = |state| {
            let files = [
                ("class/thermal/cooling_device0/type", "cpufreq-cpu0"),
                ("class/thermal/cooling_device0/cur_state", state),
                ("class/thermal/cooling_device1/type", "pwm-fan"),
                ("class/thermal/cooling_device1/cur_state", "2"),
            ];
            thermal(ORIN_NANO, &files).1
        };
        assert_eq!([braked("0"), braked("3")], [Some(false), Some(true)]);
    }

    #[test]
    fn what_a_board_does_not_tell_is_unknown() {
        assert_eq!(thermal("", &[]), (None, None, None));
    }
}
