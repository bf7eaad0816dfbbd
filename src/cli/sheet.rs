//! Reads a CSV file by the names of its columns, as a spreadsheet or a person saves it.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::text::{self, Table, TableRow};

/// Ten minutes of a skeleton at 240 frames a second.
const LARGEST_MB: u64 = 200;

pub struct Row<'a> {
    /// As in `left_hip_x`, however they were cased and spaced.
    columns: &'a [String],
    /// The places of those that nobody has asked for.
    unread: &'a RefCell<BTreeSet<usize>>,
    cells: &'a TableRow,
}

impl Row<'_> {
    pub fn columns(&self) -> &[String] {
        self.columns
    }

    pub fn has(&self, column: &str) -> bool {
        self.columns.iter().any(|name| name == column)
    }

    pub fn optional(&self, column: &str) -> Option<&str> {
        let place = self.columns.iter().position(|name| name == column)?;
        self.unread.borrow_mut().remove(&place);
        Some(self.cells.cell(place)).filter(|text| !text.is_empty())
    }

    pub fn text(&self, column: &str) -> Result<&str> {
        ensure!(self.has(column), "no column is headed `{column}`");
        self.optional(column).with_context(|| format!("`{column}` is empty"))
    }

    /// No number in these files reaches a thousand, so a comma is a decimal one.
    pub fn number(&self, column: &str) -> Result<f64> {
        let text = self.text(column)?;
        let number = text::plain(text)
            .replace(',', ".")
            .parse()
            .ok()
            .filter(|number: &f64| number.is_finite());
        number.with_context(|| format!("`{column}` is {text:?}; give a number such as 1.25"))
    }
}

fn column_name(heading: &str) -> String {
    text::folded(heading).replace([' ', '-'], "_")
}

/// The headings are the line that has `key`. Gives at least one row.
pub fn read<T>(path: &Path, key: &str, mut parse: impl FnMut(&Row) -> Result<T>) -> Result<Vec<T>> {
    let mut read = || {
        let has_key = |row: &[String]| row.iter().any(|heading| column_name(heading) == key);
        let Table { headings, rows } = Table::find(&text::read(path, LARGEST_MB)?, has_key)?
            .with_context(|| format!("no column is headed `{key}`"))?;
        ensure!(!rows.is_empty(), "it has no rows below its headings");
        let columns: Vec<_> = headings.iter().map(|heading| column_name(heading)).collect();
        let (mut named, unread) = (BTreeSet::new(), RefCell::new(BTreeSet::new()));
        for (place, column) in columns.iter().enumerate().filter(|(_, it)| !it.is_empty()) {
            ensure!(named.insert(column), "two columns are headed `{column}`; remove one");
            unread.borrow_mut().insert(place);
        }
        let row = |cells: &TableRow| {
            parse(&Row { columns: &columns, unread: &unread, cells })
                .with_context(|| format!("line {}", cells.line))
        };
        let parsed = rows.iter().map(row).collect::<Result<_>>()?;
        // One of them may be a misspelt column that is not required.
        let unread: Vec<_> = unread.take().into_iter().map(|place| &headings[place]).collect();
        if !unread.is_empty() {
            tracing::warn!("passed over the columns {unread:?} of {}", path.display());
        }
        Ok(parsed)
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}
