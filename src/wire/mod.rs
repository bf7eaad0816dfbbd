//! What units and the hub say to each other, and the MQTT connection that carries it.
//!
//! `docs/mqtt.md` and `docs/assessment.cddl` describe the same for other programs.

mod endpoint;
mod link;
mod messages;
pub mod payload;
pub mod pem;
mod topic;
mod verifier;

pub use self::endpoint::Endpoint;
pub use self::link::{Backoff, Link, LinkEvent, Message, Session};
pub use self::messages::*;
pub use self::payload::{Header, Record, Stamp, Subject};
pub use self::topic::{Topic, UnitName, home_assistant_id, home_assistant_topic};

#[cfg(test)]
pub(crate) mod samples;
