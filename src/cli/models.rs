//! `gaitd models`, and the flags of every command that runs a network.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use crate::model::Options;

#[derive(Clone, Debug, Default, clap::Args)]
pub struct ModelArgs {
    /// A folder that holds the weights, for sites with no network [default: fetch and cache them]
    #[arg(long, env = "GAITD_MODELS", value_name = "DIR")]
    pub models: Option<PathBuf>,

    /// Threads for one run of a network [default: 1]
    #[arg(long, env = "GAITD_THREADS", value_name = "N")]
    pub threads: Option<NonZeroUsize>,
}

impl ModelArgs {
    pub fn options(&self) -> Options {
        Options { models: self.models.clone(), threads: self.threads }
    }
}
