//! A clinic's list of files and their labels.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;

use super::Labels;
use crate::cli::sheet::{self, Row};
use crate::text;

pub fn read(list: &Path) -> Result<Vec<(PathBuf, Labels)>> {
    read_with(list, |row| {
        Ok(Labels {
            source: row.text("file")?.into(),
            subject: text::tidied(row.text("subject")?),
            label: text::folded(row.text("label")?),
            severity: choice(row, "severity", "light or severe")?,
            side: choice(row, "side", "left, right or both")?,
        })
    })
}

/// Files are named from the list's own folder.
pub fn read_with<T>(list: &Path, labels: impl Fn(&Row) -> Result<T>) -> Result<Vec<(PathBuf, T)>> {
    let (mut listed, mut spellings) = (BTreeSet::new(), HashMap::new());
    sheet::read(list, "file", |row| {
        let source = row.text("file")?;
        // A list may have been made on Windows.
        let path = list.with_file_name("").join(source.replace('\\', "/"));
        ensure!(path.is_file(), "there is no file {}", path.display());
        ensure!(listed.insert(path.canonicalize()?), "{source} is listed twice");
        // One person under two names could be both trained and tested on.
        let subject = text::tidied(row.text("subject")?);
        let key = text::folded(&subject).trim_start_matches('0').to_owned();
        let first = spellings.entry(key).or_insert_with(|| subject.clone());
        ensure!(
            *first == subject,
            "the subject {subject:?} was {first:?} before; write it one way"
        );
        Ok((path, labels(row)?))
    })
}

fn choice<T: DeserializeOwned>(row: &Row, column: &str, choices: &str) -> Result<Option<T>> {
    let parse = |text: &str| {
        let choice = serde_json::from_value(text::folded(text).into()).ok();
        choice.with_context(|| format!("the {column} is {text:?}; give {choices}, or nothing"))
    };
    row.optional(column).map(parse).transpose()
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLEAN: &str = "file,subject,label,severity,side\n\
        in/a.mp4,007,hemiplegic,light,right\nb.mp4,Zoë,normal,,\n";

    fn read_in(dir: &Path, list: impl AsRef<[u8]>) -> Result<String, String> {
        std::fs::create_dir_all(dir.join("in")).unwrap();
        for (name, bytes) in [("in/a.mp4", &[][..]), ("b.mp4", &[]), ("list.csv", list.as_ref())] {
            std::fs::write(dir.join(name), bytes).unwrap();
        }
        let rows = read(&dir.join("list.csv")).map_err(|error| format!("{error:#}"))?;
        let rows =
            rows.into_iter().map(|(path, it)| (path, it.subject, it.label, it.severity, it.side));
        Ok(format!("{:?}", rows.collect::<Vec<_>>()))
    }

    #[test]
    fn a_list_reads_the_same_however_it_was_saved_and_each_person_has_one_name() {
        let dir = tempfile::tempdir().unwrap();
        let read = |list: &str| read_in(dir.path(), list);
        let from_windows = "\u{feff}Monday's clinic\r\nSide;File;Subject;Label;Severity\r\n\
            Right;in\\a.mp4;=\"007\";Hemiplegic.;Light\r\n;;;;\r\n;b.mp4;Zoe\u{308};normal\r\n";
        assert_eq!(read(from_windows), Ok(read(CLEAN).unwrap()));
        for (from, to, cause) in [
            ("Zoë", "7", "line 3: the subject \"7\" was \"007\" before"),
            ("b.mp4", "in/../in/a.mp4", "listed twice"),
            ("severity", "Side", "two columns are headed `side`"),
            ("file", "video", "no column is headed `file`"),
        ] {
            let refusal = read(&CLEAN.replace(from, to)).unwrap_err();
            assert!(refusal.contains(cause), "{refusal}");
        }
    }

    #[test]
    fn fuzzed_lists_are_read_or_refused() {
        let dir = tempfile::tempdir().unwrap();
        crate::fuzz::run(200, |fuzz| read_in(dir.path(), fuzz.bytes(CLEAN.as_bytes())).is_ok());
    }
}
