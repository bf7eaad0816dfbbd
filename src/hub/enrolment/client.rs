//! Whatever may connect to the broker, and the topics that each kind may use.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::config::Name;
use crate::wire::{Topic, UnitName, home_assistant_topic};

pub const FROM_UNIT: [Topic; 7] = [
    Topic::Status,
    Topic::Info,
    Topic::Health,
    Topic::Assessment,
    Topic::Signature,
    Topic::Reply,
    Topic::Ping,
];
pub const TO_UNIT: [Topic; 2] = [Topic::Receipt, Topic::Command];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Client {
    Hub,
    Unit(UnitName),
    /// Reads how units are, and no walk.
    Dashboard(Name),
    /// Reads walks and alerts too, and no gait signature.
    Subscriber(Name),
    /// The broker of another site, which speaks for all of that site's units.
    Bridge(Name),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Enrolled {
    pub client: Client,
    /// The certificate's common name, and so the broker's name for its holder. Each certificate
    /// has its own, so that an earlier one for the same client has no rights.
    pub user: String,
    pub until: Timestamp,
}

impl Client {
    /// What it is revoked by.
    pub fn name(&self) -> String {
        match self {
            Self::Hub => "hub".into(),
            Self::Unit(unit) => unit.to_string(),
            Self::Dashboard(name) | Self::Subscriber(name) | Self::Bridge(name) => name.to_string(),
        }
    }

    /// Lines of Mosquitto's `acl_file`.
    pub fn rules(&self) -> Vec<String> {
        let allow = |access: &str, topics: &[Topic], of: &dyn Fn(Topic) -> String| -> Vec<_> {
            topics.iter().map(|&topic| format!("topic {access} {}", of(topic))).collect()
        };
        let state = allow("read", &[Topic::Status, Topic::Health], &Topic::of_every_unit);
        match self {
            Self::Hub => [
                allow("read", &FROM_UNIT, &Topic::of_every_unit),
                allow("write", &TO_UNIT, &Topic::of_every_unit),
                allow("readwrite", &[Topic::Alert], &Topic::of_every_unit),
                // It clears what a retired unit has left retained.
                allow("write", &[Topic::Status, Topic::Info], &Topic::of_every_unit),
            ]
            .concat(),
            Self::Unit(unit) => [
                allow("write", &FROM_UNIT, &|topic| topic.of(unit)),
                allow("read", &TO_UNIT, &|topic| topic.of(unit)),
                vec![format!("topic write {}", home_assistant_topic(unit))],
            ]
            .concat(),
            Self::Dashboard(_) => [state, vec!["topic read homeassistant/#".into()]].concat(),
            Self::Subscriber(_) => {
                let more = [Topic::Info, Topic::Assessment, Topic::Alert];
                [state, allow("read", &more, &Topic::of_every_unit)].concat()
            }
            Self::Bridge(site) => [
                allow("write", &FROM_UNIT, &|topic| topic.of_site(site)),
                allow("read", &TO_UNIT, &|topic| topic.of_site(site)),
            ]
            .concat(),
        }
    }
}
