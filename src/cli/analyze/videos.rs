//! The videos that the command line names, with folders opened.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

/// In a folder, anything else is a photo, a note or an earlier result.
const ENDINGS: &str =
    "mp4 mov m4v 3gp mkv webm avi mts m2ts ts mpg mpeg wmv asf flv ogv mxf dv dav y4m";

pub fn list(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut videos = Vec::new();
    for path in paths {
        if path.is_dir() {
            let found =
                in_folder(path).with_context(|| format!("cannot read {}", path.display()))?;
            ensure!(!found.is_empty(), "the folder {} holds no video", path.display());
            videos.extend(found);
        } else {
            videos.push(path.clone());
        }
    }
    Ok(videos)
}

/// With those of the folders within, by name. Hidden files, such as a Mac's `._` ones, are left out.
fn in_folder(folder: &Path) -> std::io::Result<Vec<PathBuf>> {
    let mut entries: Vec<_> = folder.read_dir()?.collect::<Result<_, _>>()?;
    entries.retain(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    entries.sort_by_key(std::fs::DirEntry::file_name);
    let mut videos = Vec::new();
    for entry in entries {
        let path = entry.path();
        let ending = path.extension().unwrap_or_default();
        if entry.file_type()?.is_dir() {
            videos.extend(in_folder(&path)?);
        } else if ENDINGS.split(' ').any(|known| ending.eq_ignore_ascii_case(known)) {
            videos.push(path);
        }
    }
    Ok(videos)
}
