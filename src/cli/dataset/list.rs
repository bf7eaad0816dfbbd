//! A clinic's list of files and their labels.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;

use super::Labels;
use crate::cli::sheet::{self, Row};

pub fn read(list: &Path) -> Result<Vec<(PathBuf, Labels)>> {
    read_with(list, |row| {
        Ok(Labels {
            source: row.text("file")?.into(),
            subject: row.text("subject")?.into(),
            label: row.text("label")?.to_lowercase(),
            severity: choice(row, "severity", "light or severe")?,
            side: choice(row, "side", "left, right or both")?,
        })
    })
}

/// Files are named from the list's own folder.
pub fn read_with<T>(list: &Path, labels: impl Fn(&Row) -> Result<T>) -> Result<Vec<(PathBuf, T)>> {
    let mut listed = BTreeSet::new();
    sheet::read(list, |row| {
        let source = row.text("file")?;
        let path = list.with_file_name("").join(source);
        ensure!(path.is_file(), "there is no file {}", path.display());
        ensure!(listed.insert(path.clone()), "{source} is listed twice");
        Ok((path, labels(row)?))
    })
}

fn choice<T: DeserializeOwned>(row: &Row, column: &str, choices: &str) -> Result<Option<T>> {
    let parse = |text: &str| {
        let choice = serde_json::from_value(text.to_lowercase().into()).ok();
        choice.with_context(|| format!("the {column} is {text:?}; give {choices}, or nothing"))
    };
    row.optional(column).map(parse).transpose()
}
