//! `analyze --people`: the height and age of whoever is in each video.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::{AGE_RANGE_YEARS, Video};
use crate::cli::sheet::{self, Row};
use crate::report::Person;
use crate::text;

struct Entry {
    written: String,
    /// The last parts of a video's or a folder's path.
    parts: Vec<String>,
    person: Person,
}

/// Every video must be listed, since a misspelt name would else pass for a missing height.
pub fn describe(videos: &mut [Video], list: &Path) -> Result<()> {
    let entries = sheet::read(list, "video", entry)?;
    // What each entry has been found to name.
    let mut named: Vec<Option<&Path>> = vec![None; entries.len()];
    for Video { path, person } in videos {
        let found = nearest(path, &entries).with_context(|| {
            format!(
                "{} has no row for {}; add one, or one for its folder",
                list.display(),
                path.display()
            )
        })?;
        let (place, Entry { written, parts, person: listed }) = (found.0, &entries[found.1]);
        ensure!(
            entries.iter().all(|it| it.parts != *parts || it.person == *listed),
            "{} has two different rows for {written}; remove one",
            list.display()
        );
        if let Some(other) = named[found.1].replace(place).filter(|&other| other != place) {
            bail!(
                "in {}, {written} may be {} or {}; write its folder before it",
                list.display(),
                other.display(),
                place.display()
            );
        }
        *person = *listed;
    }
    Ok(())
}

fn entry(row: &Row) -> Result<Entry> {
    let written = row.text("video")?;
    let age = |text: &str| {
        let years = text.parse().ok().filter(|&years: &u8| AGE_RANGE_YEARS.contains(&years.into()));
        years.with_context(|| format!("`age` is {text:?}; give whole years, such as 74"))
    };
    let age_years = row.optional("age").map(age).transpose()?;
    let height = |text: &str| {
        text::height_m(text, age_years.map(i16::from)).with_context(|| {
            format!("`height` is {text:?}; give centimetres, such as 168, and a small child's age")
        })
    };
    ensure!(row.has("height"), "no column is headed `height`");
    let person = Person { height_m: row.optional("height").map(height).transpose()?, age_years };
    Ok(Entry { written: written.into(), parts: parts(written), person })
}

fn parts(path: &str) -> Vec<String> {
    path.split(['/', '\\']).map(text::folded).filter(|part| !part.is_empty()).collect()
}

/// The video itself, or else the nearest of its folders, with the entry that spells most of it.
/// File managers hide endings, so a video's may be left out.
fn nearest<'a>(video: &'a Path, entries: &[Entry]) -> Option<(&'a Path, usize)> {
    let bare = video.with_extension("");
    let mut spellings = [(video, video), (video, &*bare)]
        .into_iter()
        .chain(video.ancestors().skip(1).map(|it| (it, it)));
    spellings.find_map(|(place, spelling)| {
        let whole = parts(&spelling.to_string_lossy());
        let fitting = (0..entries.len())
            .filter(|&at| !entries[at].parts.is_empty() && whole.ends_with(&entries[at].parts));
        Some((place, fitting.max_by_key(|&at| entries[at].parts.len())?))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const VIDEOS: [&str; 3] =
        ["clinic/Zoe\u{308}/IMG_1.MOV", "clinic/Zoe\u{308}/IMG_2.MOV", "clinic/Al/IMG_1.MOV"];

    fn heights_cm(list: &str) -> Result<[Option<f64>; 3]> {
        let file = tempfile::NamedTempFile::new()?;
        std::fs::write(&file, list)?;
        let mut videos = VIDEOS.map(|it| Video { path: it.into(), person: Person::default() });
        describe(&mut videos, file.path())?;
        Ok(videos.map(|it| it.person.height_m.map(|height_m| (100.0 * height_m).round())))
    }

    #[test]
    fn a_video_takes_its_own_row_or_else_its_folders() -> Result<()> {
        let list = "Video;Height;Age\r\nzoë\\;1,35;9\r\nimg_2;137 cm;9\r\nAl/IMG_1.MOV;;";
        assert_eq!(heights_cm(list)?, [Some(135.0), Some(137.0), None]);
        Ok(())
    }

    #[test]
    fn a_list_that_could_give_a_video_the_wrong_height_is_refused() {
        for (rows, cause) in [
            ("Zoë,135", "no row for clinic/Al/IMG_1.MOV"),
            ("IMG_1.MOV,135\nIMG_2.MOV,135", "write its folder before it"),
            ("Zoë,135\nAl,180\nAl,181", "two different rows for Al"),
            ("Zoë,135\nAl,71", "line 3: `height` is \"71\""),
        ] {
            let refusal =
                format!("{:#}", heights_cm(&format!("video,height\n{rows}")).unwrap_err());
            assert!(refusal.contains(cause), "{refusal}");
        }
    }
}
