//! From a unit's outbox to the hub's pages, through the binary and a real Mosquitto.

mod clips;
mod faults;
mod hub;
mod pages;
mod rig;
#[path = "../../src/wire/samples.rs"]
mod samples;
mod scenes;
#[path = "../support/mod.rs"]
mod support;
mod tls;
mod unit;

// For `samples`.
use gaitd::{assessment, clock, wire};
