//! Files that people write or save. This is the one place where their bytes become text.

mod settings;
mod table;

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::Path;

use icu_normalizer::ComposingNormalizerBorrowed as Normalizer;

pub use self::settings::from_toml;
pub use self::table::{Table, TableRow};

#[derive(Debug, thiserror::Error)]
#[error("it is not UTF-8 text; save it as UTF-8, which a spreadsheet calls CSV UTF-8")]
pub struct NotText;

/// UTF-8, or the UTF-16 that a byte-order mark announces. No other encoding is guessed at.
pub fn decode(bytes: &[u8]) -> Result<String, NotText> {
    let (text, _, had_errors) = encoding_rs::UTF_8.decode(bytes);
    if had_errors { Err(NotText) } else { Ok(text.into_owned()) }
}

/// The limit keeps a video that was named by mistake out of memory.
pub fn read(path: &Path, most_mb: u64) -> io::Result<String> {
    let (mut bytes, most_bytes) = (Vec::new(), most_mb << 20);
    if File::open(path)?.take(most_bytes + 1).read_to_end(&mut bytes)? as u64 > most_bytes {
        let cause = format!("it is over {most_mb} MB, which no such file is");
        return Err(io::Error::new(ErrorKind::FileTooLarge, cause));
    }
    decode(&bytes).map_err(|cause| io::Error::new(ErrorKind::InvalidData, cause))
}

/// One form for what looks the same: single spaces, composed accents, and none of the invisible
/// marks that come along with copied text. Joiners stay, since some scripts spell with them.
pub fn tidied(text: &str) -> String {
    let is_invisible = |it| {
        matches!(it, '\u{ad}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}')
            || matches!(it, '\u{2060}' | '\u{2066}'..='\u{2069}' | '\u{feff}')
    };
    let visible = text.replace(is_invisible, "");
    let words: Vec<_> = visible.split_whitespace().collect();
    Normalizer::new_nfc().normalize(&words.join(" ")).into_owned()
}

/// For codes and keywords: also without full-width forms and a word processor's dashes.
pub fn plain(text: &str) -> String {
    tidied(&Normalizer::new_nfkc().normalize(text)).replace(['‐', '‒', '–', '—', '−'], "-")
}

/// Equal for two spellings that a reader would take for one keyword.
pub fn folded(text: &str) -> String {
    plain(text).trim_end_matches('.').to_lowercase()
}

/// A person's height as typed, in centimetres or metres. `None` unless it suits their age.
pub fn height_m(text: &str, age_years: Option<i16>) -> Option<f64> {
    let digits = folded(text).trim_end_matches(['c', 'm', ' ']).replace(',', ".");
    // A bare 1 is what a comma leaves of 1,68.
    let number: f64 = digits.parse().ok().filter(|_| text != "1")?;
    // A schoolchild's or an adult's height in inches is a toddler's in centimetres.
    let least_m = if age_years.is_some_and(|years| years < 8) { 0.6 } else { 0.9 };
    let height_m = if number < 3.0 { number } else { number / 100.0 };
    (least_m..=2.5).contains(&height_m).then(|| crate::assessment::rounded(height_m, 2))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_windows_saves_as_unicode_is_read_and_its_code_pages_are_refused() {
        let units = || "\u{feff}Zoë".encode_utf16();
        let utf8 = "\u{feff}Zoë".into();
        let little: Vec<_> = units().flat_map(u16::to_le_bytes).collect();
        for bytes in [utf8, little, units().flat_map(u16::to_be_bytes).collect()] {
            assert_eq!(decode(&bytes).unwrap(), "Zoë");
        }
        assert!(decode(b"Zo\xeb").is_err());
    }
}
