//! Reads a CSV file by the names of its columns, as a spreadsheet or a person saves it.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use csv::StringRecord;

pub struct Row<'a> {
    /// In lower case.
    header: &'a [String],
    cells: StringRecord,
}

impl Row<'_> {
    pub fn columns(&self) -> &[String] {
        self.header
    }

    pub fn has(&self, column: &str) -> bool {
        self.header.iter().any(|name| name == column)
    }

    pub fn optional(&self, column: &str) -> Option<&str> {
        let cell = self.cells.get(self.header.iter().position(|name| name == column)?);
        cell.filter(|text| !text.is_empty())
    }

    pub fn text(&self, column: &str) -> Result<&str> {
        ensure!(
            self.has(column),
            "the first line must name the columns, with commas between, and `{column}` is not among them"
        );
        self.optional(column).with_context(|| format!("`{column}` is empty"))
    }

    pub fn number(&self, column: &str) -> Result<f64> {
        let text = self.text(column)?;
        let number = text.parse().ok().filter(|number: &f64| number.is_finite());
        number.with_context(|| format!("`{column}` is {text:?}; give a number such as 1.25"))
    }
}

/// Gives at least one row. Empty rows are passed over.
pub fn read<T>(path: &Path, mut parse: impl FnMut(&Row) -> Result<T>) -> Result<Vec<T>> {
    let mut rows = || {
        let text = String::from_utf8(std::fs::read(path)?)
            .ok()
            .context("it is not UTF-8; save it as \"CSV UTF-8\"")?;
        let mut reader = csv::ReaderBuilder::new();
        let reader = reader
            .has_headers(false)
            .flexible(true)
            .trim(csv::Trim::All)
            .from_reader(text.as_bytes());
        let mut records = reader.into_records().collect::<Result<Vec<_>, _>>()?;
        records.retain(|cells| cells.iter().any(|cell| !cell.is_empty()));
        ensure!(records.len() > 1, "it needs a line that names the columns, and rows below that");
        let header: Vec<_> = records.remove(0).iter().map(str::to_lowercase).collect();
        let row = |cells: StringRecord| {
            let line = cells.position().map_or(0, csv::Position::line);
            let is_too_long = cells.iter().skip(header.len()).any(|cell| !cell.is_empty());
            let parsed =
                parse(&Row { header: &header, cells }).with_context(|| format!("line {line}"))?;
            ensure!(
                !is_too_long,
                "line {line} has more cells than there are columns; quote text that has a comma"
            );
            Ok(parsed)
        };
        records.into_iter().map(row).collect::<Result<_>>()
    };
    rows().with_context(|| format!("cannot read {}", path.display()))
}
