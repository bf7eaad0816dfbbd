//! `gait/v1/SITE/DEVICE/TOPIC`.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::config::Name;

const PREFIX: &str = "gait/v1/";

/// Written `SITE/DEVICE`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct UnitName {
    pub site: Name,
    pub device: Name,
}

impl FromStr for UnitName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (site, device) = text.split_once('/').ok_or("a unit is named SITE/DEVICE")?;
        Ok(Self { site: site.parse()?, device: device.parse()? })
    }
}

impl fmt::Display for UnitName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.site, self.device)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Topic {
    Status,
    Info,
    Health,
    Assessment,
    /// An assessment with its gait signature, which only the hub may read.
    Signature,
    Receipt,
    Command,
    Reply,
    Alert,
    Ping,
}

impl Topic {
    pub fn of(self, unit: &UnitName) -> String {
        format!("{PREFIX}{unit}/{self}")
    }

    pub fn of_site(self, site: &Name) -> String {
        format!("{PREFIX}{site}/+/{self}")
    }

    pub fn of_every_unit(self) -> String {
        format!("{PREFIX}+/+/{self}")
    }

    pub fn parse(path: &str) -> Option<(UnitName, Self)> {
        let (unit, topic) = path.strip_prefix(PREFIX)?.rsplit_once('/')?;
        Some((unit.parse().ok()?, topic.parse().ok()?))
    }
}

/// Its ids allow no dot, so one becomes `_d`; `_` is escaped too, to keep different names apart.
pub fn home_assistant_id(unit: &UnitName) -> String {
    let name = unit.to_string().replace('_', "__").replace('.', "_d").replace('/', "_-");
    format!("gaitd-{name}")
}

/// Where a unit announces its sensors.
pub fn home_assistant_topic(unit: &UnitName) -> String {
    format!("homeassistant/device/{}/config", home_assistant_id(unit))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn topics_are_as_documented_and_names_cannot_widen_them() {
        let unit: UnitName = "ward-3/bed.2".parse().unwrap();
        assert_eq!(Topic::Assessment.of(&unit), "gait/v1/ward-3/bed.2/assessment");
        assert_eq!(Topic::parse("gait/v1/ward-3/bed.2/health"), Some((unit, Topic::Health)));
        for name in ["a/+", "a/#", "a/b/c", "/b", "a/", "a/=1", "a/-b", "a/<b>"] {
            assert!(name.parse::<UnitName>().is_err(), "{name}");
        }
    }

    #[test]
    fn fuzzed_topics_are_refused_or_are_exactly_one_units() {
        crate::fuzz::run(1000, |fuzz| {
            let path = fuzz.text("gait/v1/ward-3/bed.2/health");
            let Some((unit, topic)) = Topic::parse(&path) else { return false };
            assert!(topic.of(&unit) == path && !path.contains(['+', '#', '\0']));
            true
        });
    }
}
