//! Versioned TOML files, with errors that name the line and never quote it.

use anyhow::{Result, anyhow, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;

/// A file without `version` has version 1.
pub fn from_toml<T: DeserializeOwned>(text: &str, newest_version: u32) -> Result<T> {
    #[derive(Deserialize)]
    struct Versioned {
        version: Option<u32>,
    }
    // First, because a newer file's keys would be refused as misspelt.
    let Versioned { version } = toml::from_str(text).map_err(|error| at_line(text, &error))?;
    let version = version.unwrap_or(1);
    ensure!(
        version <= newest_version,
        "it has format version {version}, and this gaitd reads up to {newest_version}; upgrade gaitd"
    );
    toml::from_str(text).map_err(|error| at_line(text, &error))
}

/// The library's own message quotes the line, password and all.
fn at_line(text: &str, error: &toml::de::Error) -> anyhow::Error {
    let offset = error.span().map_or(0, |span| span.start).min(text.len());
    let index = text.as_bytes()[..offset].iter().filter(|&&byte| byte == b'\n').count();
    let line = text.lines().nth(index).unwrap_or_default();
    let (key, value) = line.split_once('=').unwrap_or_default();
    let key = key.trim();
    let is_key = |it: char| it.is_ascii_alphanumeric() || "_-.".contains(it);
    let key =
        if !key.is_empty() && key.chars().all(is_key) { format!(", `{key}`") } else { "".into() };
    let hint = hint(line, value.trim()).map(|hint| format!("; {hint}")).unwrap_or_default();
    anyhow!("line {}{key}: {}{hint}", index + 1, error.message())
}

/// For lines that look right, where the parser's reason does not help.
fn hint(line: &str, value: &str) -> Option<&'static str> {
    let is_digits = |text: &str| text.parse::<i64>().is_ok();
    if line.contains(['\u{a0}', '\u{200b}', '\u{feff}', '‘', '’', '“', '”', '„', '–', '−'])
    {
        Some("the line has curly quotes, a long dash or an invisible character, so type it again")
    } else if line.starts_with("{\\rtf") {
        Some("this is rich text, so save the file as plain text")
    } else if line.starts_with("```") {
        Some("remove the lines of backticks")
    } else if value.starts_with('"') && value.contains('\\') {
        Some("text with a backslash goes in single quotes")
    } else if value.split_once(',').is_some_and(|(whole, part)| is_digits(whole) && is_digits(part))
    {
        Some("decimals take a point")
    } else {
        None
    }
}
