//! Which pattern model runs: one that a clinic installed, or else the one that gaitd ships.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::PatternNetwork;
use crate::db;
use crate::model::Options;

const FILE: &str = "pattern.onnx";
/// `models/pattern.md` says what it was trained on, and how it did.
const SHIPPED: &[u8] = include_bytes!("../../../models/pattern.onnx");

/// In the folder that `options` names, or else with the user's data: the cache may be deleted.
fn installed_path(options: &Options) -> Option<PathBuf> {
    Some(options.models.clone().or_else(|| Some(dirs::data_dir()?.join("gaitd")))?.join(FILE))
}

impl PatternNetwork {
    /// Where the model comes from, if it is not the shipped one.
    pub fn installed(options: &Options) -> Option<PathBuf> {
        installed_path(options).filter(|path| path.exists())
    }

    /// An installed model that is faulty is an error: the shipped one never stands in for it.
    pub fn load(options: &Options) -> Result<Self> {
        let Some(path) = Self::installed(options) else { return Self::from_onnx(SHIPPED, options) };
        let load = || Self::from_onnx(&std::fs::read(&path)?, options);
        load().with_context(|| {
            format!("cannot use the installed pattern model {}; install another, or remove it to use gaitd's own", path.display())
        })
    }

    /// Copies the model to where `load` finds it, once it has loaded and run.
    pub fn install(file: &Path, options: &Options) -> Result<()> {
        let checked = || {
            let onnx = std::fs::read(file)?;
            Self::from_onnx(&onnx, options)?;
            anyhow::Ok(onnx)
        };
        let onnx = checked().with_context(|| format!("cannot install {}", file.display()))?;
        let path =
            installed_path(options).context("this user has no data folder; give --models DIR")?;
        let write = || {
            std::fs::create_dir_all(path.with_file_name(""))?;
            db::replace_file(&path, &onnx)
        };
        write().with_context(|| format!("cannot write {}", path.display()))
    }
}
