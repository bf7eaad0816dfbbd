//! gaitd measures walks through one camera and reports them to a clinic hub over MQTT.
//!
//! `docs/architecture.md` describes the layers, and `tests/layers.rs` holds them.

pub mod assessment;
pub mod calibration;
pub mod camera;
pub mod cli;
pub mod clinical;
pub mod clock;
pub mod config;
pub mod db;
pub mod frame;
#[cfg(test)]
mod fuzz;
pub mod gait;
pub mod hub;
pub mod model;
pub mod nets;
pub mod pipeline;
pub mod pose;
pub mod report;
pub mod sim;
pub mod statistics;
pub mod text;
pub mod unit;
pub mod vision;
pub mod wire;
