//! The flags of every command that runs a network.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use crate::config;
use crate::model::{Engine, Kernels, Options};

#[derive(Clone, Debug, Default, clap::Args)]
pub struct ModelArgs {
    /// A folder that holds the weights, for sites with no network [default: fetch and cache them]
    #[arg(long, env = "GAITD_MODELS", value_name = "DIR", global = true, help_heading = "Models")]
    models: Option<PathBuf>,
    /// Threads for one run of a network [default: 1]
    #[arg(long, env = "GAITD_THREADS", value_name = "N", global = true, help_heading = "Models")]
    threads: Option<NonZeroUsize>,
    /// What runs the networks [default: tract]
    #[arg(long, env = "GAITD_ENGINE", global = true, help_heading = "Models")]
    engine: Option<Engine>,
    /// Forces the tract engine's instruction set [default: the fastest that this processor has]
    #[arg(long, env = "GAITD_KERNELS", global = true, help_heading = "Models")]
    kernels: Option<Kernels>,
    /// ONNX Runtime's library, for the engines that need it [default: libonnxruntime.so]
    #[arg(
        long,
        env = "GAITD_ONNXRUNTIME",
        value_name = "FILE",
        global = true,
        help_heading = "Models"
    )]
    onnxruntime: Option<PathBuf>,
}

impl ModelArgs {
    /// For commands that read no configuration file.
    pub fn options(&self) -> Options {
        self.over(&config::Models::default())
    }

    pub fn over(&self, config: &config::Models) -> Options {
        let (flags, config) = (self.clone(), config.clone());
        Options {
            models: flags.models.or(config.dir),
            threads: flags.threads.or(config.threads),
            engine: flags.engine.unwrap_or(config.engine),
            kernels: flags.kernels,
            onnxruntime: flags.onnxruntime.or(config.onnxruntime),
        }
    }
}
