//! Walks as they are measured, against the simulator's truth.

mod accuracy;
mod analyze;
mod evgs;
mod faults;
mod properties;
mod rig;
#[path = "../support/mod.rs"]
mod support;
mod tracking;
mod walkers;
