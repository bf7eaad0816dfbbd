//! The pose network, through the library and the binary.

mod bench;
mod engines;
mod pose;
mod store;
#[path = "../support/mod.rs"]
mod support;
