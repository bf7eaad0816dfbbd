//! Which model of a network runs: one that a clinic installed, or else the one that gaitd ships.

use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::db;
use crate::model::{Options, store};

pub struct ModelFile<Network> {
    pub name: &'static str,
    pub(super) shipped: &'static [u8],
    pub(super) from_onnx: fn(&[u8], &Options) -> Result<Network>,
}

impl<Network> ModelFile<Network> {
    /// In the folder that `options` names; or else in the package's, which the services and every
    /// user share; or else with the user's data, since the cache may be deleted.
    fn path(&self, options: &Options) -> Option<PathBuf> {
        let packaged = || Some(PathBuf::from(store::PACKAGED)).filter(|folder| folder.is_dir());
        let own = || Some(dirs::data_dir()?.join("gaitd"));
        let folder = options.models.clone().or_else(packaged).or_else(own)?;
        Some(folder.join(format!("{}.onnx", self.name)))
    }

    /// Where the model comes from, if it is not the shipped one.
    pub fn installed(&self, options: &Options) -> Option<PathBuf> {
        self.path(options).filter(|path| path.exists())
    }

    /// An installed model that is faulty is an error: the shipped one never stands in for it.
    pub fn load(&self, options: &Options) -> Result<Network> {
        let Some(path) = self.installed(options) else {
            return (self.from_onnx)(self.shipped, options);
        };
        // Every result depends on it, and it may have been installed long ago.
        tracing::info!("using the installed {} model {}", self.name, path.display());
        let load = || (self.from_onnx)(&std::fs::read(&path)?, options);
        load().with_context(|| {
            let (name, path) = (self.name, path.display());
            format!("cannot use the installed {name} model {path}; install another, or remove it to use gaitd's own")
        })
    }

    /// Puts the model where `load` finds it, once it has loaded and run.
    pub fn install(&self, onnx: &[u8], options: &Options) -> Result<()> {
        (self.from_onnx)(onnx, options)?;
        let path = self.path(options).context("this user has no data folder; give --models DIR")?;
        let unwritable =
            || format!("cannot write {}; use sudo, or give --models DIR", path.display());
        std::fs::create_dir_all(path.with_file_name("")).with_context(unwritable)?;
        db::probe_beside(&path).with_context(unwritable)?;
        db::replace_file(&path, onnx)
    }
}
