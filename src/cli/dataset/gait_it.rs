//! Reads the silhouettes of GAIT-IT and GAIT-IST.
//!
//! The layouts are `CLASS/sN/silhouettes/side_view/SEQUENCE/` and `CLASS/subN/silhouettes/SEQUENCE/`.
//! They come from public code that reads these sets, not from the archives themselves.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use indicatif::ProgressIterator;

use super::pictures::{entries, name, read_all};
use super::{Dataset, Labels};
use crate::assessment::{Label, Severity, View};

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
        if let Some(walk) = dataset.format.sequence(&read_all(folder)?) {
            dataset.add_clips(labels, View::Side, &walk.clips)?;
        }
    }
    Ok(dataset)
}
