//! From a unit's outbox to the hub's pages, through the binary and a real Mosquitto.

mod hub;
mod pages;
mod rig;
#[path = "../../src/wire/samples.rs"]
mod samples;
#[path = "../support/mod.rs"]
mod support;

// For `samples`.
use gaitd::{assessment, clock, wire};
