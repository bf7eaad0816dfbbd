//! The `[models]` table.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use serde::{Deserialize, Deserializer};

use super::values::between;

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Models {
    pub dir: Option<PathBuf>,
    #[serde(deserialize_with = "threads")]
    pub threads: Option<NonZeroUsize>,
    pub engine: Engine,
    pub onnxruntime: Option<PathBuf>,
}

fn threads<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<NonZeroUsize>, D::Error> {
    Ok(NonZeroUsize::new(between::<1, 64, D>(deserializer)? as usize))
}

/// What runs the networks.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, clap::ValueEnum, strum::Display,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Engine {
    /// Int8 on the processor, with gaitd's own kernels
    #[default]
    Tract,
    /// The network as published, unquantised: the reference, and many times slower
    TractF32,
    /// Int8 on a Jetson's GPU, through ONNX Runtime
    Tensorrt,
    /// Int8 on the processor through ONNX Runtime: for checking an installation of it
    Onnxruntime,
}
