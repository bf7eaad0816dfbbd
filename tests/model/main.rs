//! The pose network, through the library and the binary.

mod figure;
mod pose;
