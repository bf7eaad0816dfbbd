//! Finds the sequences of CASIA-B, CASIA-C and Gait3D, and gives each its role in the usual protocol.
//!
//! The layouts come from public code that reads these sets, not from the archives themselves.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::Labels;
use crate::cli::dataset::pictures::{entries, name};

/// The last subject to train on. For CASIA-C it is the paper's largest setting.
const CASIA_B_TRAINING: u32 = 74;
const CASIA_C_TRAINING: u32 = 100;

/// `001/nm-01/090/`
pub fn casia_b(root: &Path) -> Result<Vec<(PathBuf, Labels)>> {
    sequences(root, 3, "001/nm-01/090", |[subject, take, view]| {
        let (kind, number) =
            take.split_once('-').filter(|it| ["nm", "bg", "cl"].contains(&it.0))?;
        let is_gallery = kind == "nm" && number.parse::<u8>().ok()? <= 4;
        Some((
            subject,
            kind,
            view,
            role(subject.parse::<u32>().ok()? <= CASIA_B_TRAINING, is_gallery),
        ))
    })
}

/// `001/fn00/`, or `001/001/fn00/`
pub fn casia_c(root: &Path) -> Result<Vec<(PathBuf, Labels)>> {
    let at_depth = |depth| {
        sequences(root, depth, "001/fn00", |[subject, second, third]| {
            let take = if second == subject { third } else { second };
            let kind = take.get(..2).filter(|kind| ["fn", "fs", "fq", "fb"].contains(kind))?;
            let trains = subject.parse::<u32>().ok()? <= CASIA_C_TRAINING;
            Some((subject, kind, "side", role(trains, ["fn00", "fn01"].contains(&take))))
        })
    };
    at_depth(2).or_else(|_| at_depth(3))
}

/// `2D_Silhouettes/0000/camid0_videoid2/seq0/`
pub fn gait3d(root: &Path) -> Result<Vec<(PathBuf, Labels)>> {
    #[derive(Deserialize)]
    #[serde(rename_all = "SCREAMING_SNAKE_CASE")]
    struct Split {
        train_set: BTreeSet<String>,
        test_set: BTreeSet<String>,
        probe_set: BTreeSet<String>,
    }
    let path = root.join("Gait3D.json");
    let read = || anyhow::Ok(serde_json::from_slice(&std::fs::read(&path)?)?);
    let split: Split =
        read().with_context(|| format!("cannot read the split {}", path.display()))?;
    let example = "0000/camid0_videoid2/seq0";
    sequences(&root.join("2D_Silhouettes"), 3, example, |[subject, video, take]| {
        let trains = split.train_set.contains(subject);
        let is_probe = split.probe_set.contains(&format!("{subject}-{video}-{take}"));
        let is_listed = trains || split.test_set.contains(subject);
        is_listed.then_some((subject, "wild", video, role(trains, !is_probe)))
    })
}

fn role(trains: bool, is_gallery: bool) -> &'static str {
    match (trains, is_gallery) {
        (true, _) => "train",
        (false, true) => "gallery",
        (false, false) => "probe",
    }
}

/// The folders `depth` below `root` whose names `read` turns into subject, label, view and role.
fn sequences(
    root: &Path,
    depth: usize,
    example: &str,
    read: impl Fn([&str; 3]) -> Option<(&str, &str, &str, &'static str)>,
) -> Result<Vec<(PathBuf, Labels)>> {
    let mut folders = vec![root.to_path_buf()];
    for _ in 0..depth {
        folders = folders.iter().map(|it| entries(it)).collect::<Result<Vec<_>>>()?.concat();
        folders.retain(|path| path.is_dir());
    }
    let labelled = |folder: PathBuf| {
        let mut names: Vec<_> = folder.ancestors().take(depth).map(name).collect();
        names.reverse();
        let (subject, label, view, role) =
            read([0, 1, 2].map(|level| names.get(level).map_or("", String::as_str)))?;
        let [subject, label, view] = [subject, label, view].map(String::from);
        Some((folder, Labels { source: names.join("/"), subject, label, view, role: Some(role) }))
    };
    let found: Vec<_> = folders.into_iter().filter_map(labelled).collect();
    ensure!(
        !found.is_empty(),
        "{} holds no sequences; it should have folders like {example}",
        root.display()
    );
    Ok(found)
}
