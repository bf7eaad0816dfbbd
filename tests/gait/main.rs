//! Walks as they are measured, against the simulator's truth.

mod accuracy;
mod analyze;
mod evgs;
mod evgs_join;
mod faults;
mod properties;
mod rig;
#[allow(dead_code)]
#[path = "../../src/wire/samples.rs"]
mod samples;
#[path = "../support/mod.rs"]
mod support;
mod tracking;
mod walkers;

// For `samples`.
use gaitd::{assessment, clock, wire};
