//! The pose network, through the library and the binary.

mod engines;
mod figure;
mod pose;
mod store;
#[path = "../support/mod.rs"]
mod support;
