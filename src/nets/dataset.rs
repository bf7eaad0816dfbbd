//! The folder that the workshop trains on, the same for every network.
//!
//! `walks.jsonl` has a line for each walk, with its labels and its number of clips. `NAME.bin` has
//! one input of every clip, in that order and little-endian. `dataset.json` describes them; it is
//! written last, so a folder without it is unfinished.

use std::fs::{self, DirBuilder, File};
use std::io::{BufRead, BufReader, BufWriter, Lines, Read, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use serde_json::json;

/// One of a network's inputs, for one clip.
#[derive(Clone, Debug, Serialize)]
pub struct Input {
    pub name: &'static str,
    /// As NumPy calls it.
    pub dtype: &'static str,
    pub shape: Vec<usize>,
}

impl Input {
    fn file(&self) -> String {
        format!("{}.bin", self.name)
    }
}

pub struct Writer {
    folder: PathBuf,
    header: serde_json::Value,
    index: BufWriter<File>,
    inputs: Vec<BufWriter<File>>,
    walks: usize,
}

#[derive(Serialize)]
struct Line<T> {
    #[serde(flatten)]
    labels: T,
    clips: usize,
}

impl Writer {
    /// `format` says how the inputs were made; a model trained on them carries it back to the unit.
    pub fn create(
        folder: &Path,
        network: &str,
        format: impl Serialize,
        inputs: &[Input],
    ) -> Result<Self> {
        let failed = || format!("cannot write to {}", folder.display());
        // For its owner alone: it may hold pictures of patients.
        DirBuilder::new().recursive(true).mode(0o700).create(folder).with_context(failed)?;
        ensure!(
            fs::read_dir(folder).with_context(failed)?.next().is_none(),
            "{} is not empty; remove it, or name a new folder",
            folder.display()
        );
        let create =
            |name: &str| File::create(folder.join(name)).map(BufWriter::new).with_context(failed);
        Ok(Self {
            folder: folder.into(),
            header: json!({ "network": network, "format": format, "inputs": inputs }),
            index: create("walks.jsonl")?,
            inputs: inputs.iter().map(|input| create(&input.file())).collect::<Result<_>>()?,
            walks: 0,
        })
    }

    /// Each clip is the bytes of its inputs. A walk may have none, so that it counts as missed.
    pub fn add(&mut self, labels: impl Serialize, clips: &[Vec<&[u8]>]) -> Result<()> {
        let line = serde_json::to_string(&Line { labels, clips: clips.len() })?;
        let mut write = || {
            for (file, bytes) in clips.iter().flat_map(|clip| clip.iter().enumerate()) {
                self.inputs[file].write_all(bytes)?;
            }
            writeln!(self.index, "{line}")
        };
        write().with_context(|| format!("cannot write to {}", self.folder.display()))?;
        self.walks += usize::from(!clips.is_empty());
        Ok(())
    }

    /// Gives the number of walks that have a clip.
    pub fn finish(mut self) -> Result<usize> {
        ensure!(self.walks > 0, "no walk was found, so there is nothing to train on");
        let header = serde_json::to_string_pretty(&self.header)? + "\n";
        let flushed = self.inputs.iter_mut().chain([&mut self.index]).try_for_each(Write::flush);
        flushed
            .and_then(|()| fs::write(self.folder.join("dataset.json"), header))
            .with_context(|| format!("cannot write to {}", self.folder.display()))?;
        Ok(self.walks)
    }
}

/// A walk's line of labels, and the bytes of each input of each of its clips.
pub type StoredWalk = (serde_json::Value, Vec<Vec<Vec<u8>>>);

pub struct Reader {
    folder: PathBuf,
    index: Lines<BufReader<File>>,
    /// With the bytes of one clip.
    inputs: Vec<(File, usize)>,
}

impl Reader {
    /// Refuses a dataset that was made in another way.
    pub fn open(folder: &Path, format: impl Serialize, inputs: &[Input]) -> Result<Self> {
        let open = || {
            let header = fs::read(folder.join("dataset.json"))
                .context("it is not a finished dataset; make it with `gaitd dataset`")?;
            let (header, wanted): (serde_json::Value, _) =
                (serde_json::from_slice(&header)?, json!(format));
            ensure!(
                header["format"] == wanted,
                "it has the format {}, and the model needs {wanted}",
                header["format"]
            );
            let input = |input: &Input| {
                let value_bytes = if input.dtype == "uint8" { 1 } else { size_of::<f32>() };
                Ok((
                    File::open(folder.join(input.file()))?,
                    value_bytes * input.shape.iter().product::<usize>(),
                ))
            };
            Ok(Self {
                folder: folder.into(),
                index: BufReader::new(File::open(folder.join("walks.jsonl"))?).lines(),
                inputs: inputs.iter().map(input).collect::<Result<_>>()?,
            })
        };
        open().with_context(|| format!("cannot read {}", folder.display()))
    }

    pub fn next_walk(&mut self) -> Result<Option<StoredWalk>> {
        let read = |line: std::io::Result<String>| {
            let labels: serde_json::Value = serde_json::from_str(&line?)?;
            let input = |(file, size): &mut (File, usize)| {
                let mut bytes = vec![0; *size];
                file.read_exact(&mut bytes).context("an input's file is cut short")?;
                Ok(bytes)
            };
            let clips = 0..labels["clips"].as_u64().context("a walk has no number of clips")?;
            let clips = clips
                .map(|_| self.inputs.iter_mut().map(input).collect())
                .collect::<Result<_>>()?;
            anyhow::Ok((labels, clips))
        };
        self.index
            .next()
            .map(read)
            .transpose()
            .with_context(|| format!("cannot read {}", self.folder.display()))
    }
}

/// The values of a `float32` input.
pub fn floats(bytes: &[u8]) -> Vec<f32> {
    bytes.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect()
}
