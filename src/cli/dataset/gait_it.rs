//! Reads the silhouettes of GAIT-IT and GAIT-IST.
//!
//! The layouts are `CLASS/sN/silhouettes/side_view/SEQUENCE/` and `CLASS/subN/silhouettes/SEQUENCE/`.
//! They come from public code that reads these sets, not from the archives themselves.

use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use indicatif::ProgressIterator;
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_png::PngDecoder;
use zune_png::zune_core::options::DecoderOptions;

use super::{Dataset, Labels};
use crate::assessment::{Label, Severity, View};
use crate::nets::picture::Mask;

/// Thought to be other subjects filmed again, so they could put one person on both sides of a split.
const REPEAT_SUBJECTS: [&str; 2] = ["s13", "s21"];

/// Each sequence's folder.
pub fn find(root: &Path) -> Result<Vec<(PathBuf, Labels)>> {
    let mut sequences = Vec::new();
    for class in entries(root)? {
        let Ok(label) = name(&class)
            .replace("parkinsonian", "parkinson")
            .replace("parkinson", "parkinsonian")
            .parse::<Label>()
        else {
            continue;
        };
        for subject in entries(&class)?.iter().filter(|it| !REPEAT_SUBJECTS.contains(&&*name(it))) {
            let holders = ["silhouettes/side_view", "silhouettes"].map(|inner| subject.join(inner));
            let Some(holder) = holders.iter().find(|it| it.is_dir()) else { continue };
            for sequence in
                entries(holder)?.into_iter().filter(|it| it.is_dir() && name(it).contains('_'))
            {
                let levels = [("lvl1", Severity::Light), ("lvl2", Severity::Severe)];
                let labels = Labels {
                    source: name(&sequence),
                    subject: name(subject),
                    label: label.to_string(),
                    severity: levels
                        .into_iter()
                        .find(|it| name(&sequence).contains(it.0))
                        .map(|it| it.1),
                    side: None,
                };
                sequences.push((sequence, labels));
            }
        }
    }
    ensure!(
        !sequences.is_empty(),
        "{} holds no sequences; name the folder that has Normal, Diplegic and the other classes in it",
        root.display()
    );
    Ok(sequences)
}

pub fn read(sequences: Vec<(PathBuf, Labels)>, mut dataset: Dataset) -> Result<Dataset> {
    for (folder, labels) in sequences.iter().progress() {
        let is_picture =
            |path: &PathBuf| [".jpg", ".jpeg", ".png"].iter().any(|end| name(path).ends_with(end));
        let read = |path: PathBuf| {
            Picture::read(&path).with_context(|| format!("cannot read {}", path.display()))
        };
        let frames: Vec<_> =
            entries(folder)?.into_iter().filter(is_picture).map(read).collect::<Result<_>>()?;
        if let Some(walk) = dataset.format.sequence(&frames) {
            dataset.add_clips(labels, View::Side, &walk.clips)?;
        }
    }
    Ok(dataset)
}

fn name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// Without hidden files, and in the order of the last number in each name.
fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let list =
        || folder.read_dir()?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>();
    let mut paths = list().with_context(|| format!("cannot read {}", folder.display()))?;
    paths.retain(|path| !name(path).starts_with('.'));
    paths.sort_by_cached_key(|path| {
        let number = name(path)
            .rsplit(|it: char| !it.is_ascii_digit())
            .find_map(|it| it.parse::<u64>().ok());
        (number, path.clone())
    });
    Ok(paths)
}

struct Picture {
    size: [usize; 2],
    is_person: Vec<bool>,
}

impl Picture {
    fn read(path: &Path) -> Result<Self> {
        let bytes = ZCursor::new(std::fs::read(path)?);
        let (pixels, size) = if name(path).ends_with(".png") {
            let options = DecoderOptions::default().png_set_strip_to_8bit(true);
            let mut decoder = PngDecoder::new_with_options(bytes, options);
            (decoder.decode_raw()?, decoder.dimensions())
        } else {
            let mut decoder = JpegDecoder::new(bytes);
            (decoder.decode()?, decoder.dimensions())
        };
        let (width, height) =
            size.filter(|size| size.0 * size.1 > 0).context("it has no pixels")?;
        // They are grey, so the first channel will do.
        let greys = pixels.iter().step_by(pixels.len() / (width * height));
        Ok(Self { size: [width, height], is_person: greys.map(|&grey| grey > 127).collect() })
    }
}

impl Mask for Picture {
    fn size(&self) -> [usize; 2] {
        self.size
    }

    fn count(&self, row: usize, columns: Range<usize>) -> u32 {
        self.is_person[row * self.size[0]..][columns].iter().map(|&it| u32::from(it)).sum()
    }
}
