//! From a unit's outbox to the hub's pages, through the binary and a real Mosquitto.

mod access;
mod backup;
mod care;
mod clinician;
mod clips;
mod enrolment;
mod faults;
mod hub;
mod patients;
mod rig;
#[path = "../../src/wire/samples.rs"]
mod samples;
mod scenes;
mod signatures;
mod site;
#[path = "../support/mod.rs"]
mod support;
mod systems;
mod technician;
mod tls;
mod unit;

// For `samples`.
use gaitd::{assessment, clock, wire};
