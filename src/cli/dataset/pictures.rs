//! Folders of silhouettes, one picture a frame, as the public datasets keep them.

use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_png::PngDecoder;
use zune_png::zune_core::options::DecoderOptions;

use crate::nets::picture::Mask;

/// In order of their numbers. Other files are passed over.
pub fn read_all(folder: &Path) -> Result<Vec<Picture>> {
    let is_picture =
        |path: &PathBuf| [".jpg", ".jpeg", ".png"].iter().any(|end| name(path).ends_with(end));
    let read = |path: PathBuf| {
        Picture::read(&path).with_context(|| format!("cannot read {}", path.display()))
    };
    entries(folder)?.into_iter().filter(is_picture).map(read).collect()
}

pub fn name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// Without hidden files, and in the order of the last number in each name.
pub fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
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

pub struct Picture {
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
