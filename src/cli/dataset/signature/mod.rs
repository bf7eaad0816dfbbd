//! `gaitd dataset OUT signature`: several walks of each person, for the signature network.

mod licensed;

use std::path::{Path, PathBuf};

use anyhow::Result;
use indicatif::ProgressIterator;
use serde::Serialize;

use super::simulated::{Errors, view};
use super::{Labelled, SeenWalk, Watcher, list, pictures};
use crate::assessment::Side;
use crate::cli::models::ModelArgs;
use crate::cli::recordings::read_skeleton;
use crate::nets::Stride;
use crate::nets::dataset::Writer;
use crate::nets::signature::{Clip, Format, NAME, Streams};
use crate::sim::{Body, Outing, Person, Recording, Regular, Scene};

/// Enough for the pipeline to find three or four strides.
const FILMED_STEPS: usize = 6;
/// A depth camera's contacts are too rough to cut at, so recordings are cut into spells of a stride.
const RECORDED_CLIP_S: f64 = 1.1;

#[derive(clap::Subcommand)]
pub enum Source {
    /// One stride of each simulated walk, with the pose network's errors added to the truth
    Simulated {
        #[command(flatten)]
        crowd: Crowd,
        #[command(flatten)]
        errors: Errors,
    },
    /// Simulated walks, rendered and put through the whole pipeline
    Filmed(Crowd),
    /// Videos of one walker each
    Videos {
        /// With the columns file, subject and label; the label names the day or the clothes
        #[arg(value_name = "LIST.csv")]
        list: PathBuf,
    },
    /// Recordings of joint positions, played by a simulated body with the recorded proportions
    Recorded {
        /// As for videos; each file is one straight walk, as for `gaitd simulate --skeleton`
        #[arg(value_name = "LIST.csv")]
        list: PathBuf,
        /// Add the joints in metres; a unit has none, and refuses a model that was trained on them
        #[arg(long)]
        depth: bool,
    },
    /// The silhouettes of CASIA-B
    CasiaB {
        /// Holds 001, 002 and so on
        folder: PathBuf,
    },
    /// The silhouettes of CASIA-C
    CasiaC {
        /// Holds 001, 002 and so on
        folder: PathBuf,
    },
    /// The silhouettes of Gait3D
    Gait3d {
        /// Holds 2D_Silhouettes and Gait3D.json
        folder: PathBuf,
    },
}

#[derive(clap::Args)]
pub struct Crowd {
    #[arg(long, value_name = "N")]
    people: u32,
    /// Of each person
    #[arg(long, value_name = "N", default_value_t = 4)]
    walks: u8,
    /// Datasets with different seeds share nobody
    #[arg(long, default_value_t = 0)]
    seed: u16,
}

#[derive(Clone, Serialize)]
struct Labels {
    source: String,
    subject: String,
    /// Walks of one person with the same label are from the same occasion.
    label: String,
    view: String,
    /// `train`, `gallery` or `probe`, where the dataset has a protocol.
    #[serde(skip_serializing_if = "Option::is_none")]
    role: Option<&'static str>,
}

impl Labels {
    fn listed(super::Labels { source, subject, label, .. }: super::Labels) -> Self {
        Self { source, subject, label, view: "side".into(), role: None }
    }
}

impl Crowd {
    fn outings(&self, steps: usize) -> impl Iterator<Item = (Outing, Labels)> {
        (0..self.people).progress().flat_map(move |person| {
            let seed = u64::from(self.seed) << 32 | u64::from(person);
            let regular = Regular::new(seed);
            (0..self.walks).map(move |number| {
                let outing = regular.outing(number.into(), steps);
                let labels = Labels {
                    source: "simulated".into(),
                    subject: format!("simulated-{seed:x}"),
                    label: number.to_string(),
                    view: view(&outing.scene).to_string(),
                    role: None,
                };
                (outing, labels)
            })
        })
    }
}

struct Dataset {
    format: Format,
    writer: Writer,
}

impl Dataset {
    fn add(&mut self, labels: &Labels, clips: &[Clip]) -> Result<()> {
        self.writer.add(labels, &clips.iter().map(Clip::bytes).collect::<Vec<_>>())
    }

    fn add_seen(&mut self, labels: &Labels, walks: Vec<SeenWalk>) -> Result<()> {
        walks.iter().try_for_each(|(walk, poses)| {
            let clips = self.format.clips(poses, &Stride::all_in(&walk.events));
            self.add(&Labels { view: walk.view.to_string(), ..labels.clone() }, &clips)
        })
    }

    fn add_silhouettes(mut self, sequences: Vec<(PathBuf, Labels)>) -> Result<Self> {
        for (folder, labels) in sequences.iter().progress() {
            self.add(labels, &self.format.sequence(&pictures::read_all(folder)?))?;
        }
        Ok(self)
    }

    fn add_played(&mut self, labels: &Labels, recording: Recording, body: Body) -> Result<()> {
        let starts = 0..(2.0 * recording.duration_s() / RECORDED_CLIP_S - 1.0).max(1.0) as usize;
        let spell = |half: usize| {
            let start_s = half as f64 * RECORDED_CLIP_S / 2.0;
            Stride { side: Side::Left, start_s, end_s: start_s + RECORDED_CLIP_S }
        };
        // Everyone wears the same, so that only the recording tells them apart.
        let scene =
            Scene::replay(Person { body, ..Person::adult(0) }, recording, 0).seen_from(270.0);
        let poses: Vec<_> = scene.tracks().into_iter().flat_map(|track| track.poses).collect();
        self.add(labels, &self.format.clips(&poses, &starts.map(spell).collect::<Vec<_>>()))
    }
}

/// Gives the number of walks written.
pub fn write(source: &Source, out: &Path, height_px: usize, models: &ModelArgs) -> Result<usize> {
    // Called only once the input has been found sound, so that a mistake leaves no folder behind.
    let create = |streams| {
        let format = Format::new(streams, height_px);
        anyhow::Ok(Dataset { format, writer: Writer::create(out, NAME, format, &format.inputs())? })
    };
    let silhouettes = |sequences| create(Streams::Silhouettes)?.add_silhouettes(sequences);
    let watcher = || Watcher::with_greys(models);
    let dataset = match source {
        Source::Simulated { crowd, errors } => {
            let (errors, mut dataset) = (errors.read()?, create(Streams::Camera)?);
            for (outing, labels) in crowd.outings(2) {
                let Some(([start_s, end_s], poses)) = outing.stride(&errors) else { continue };
                let stride = Stride { side: Side::Left, start_s, end_s };
                dataset.add(&labels, &dataset.format.clips(&poses, &[stride]))?;
            }
            dataset
        }
        Source::Filmed(crowd) => {
            let (mut watcher, mut dataset) = (watcher()?, create(Streams::Camera)?);
            for (outing, labels) in crowd.outings(FILMED_STEPS) {
                dataset.add_seen(&labels, watcher.walks_in_scene(&outing.scene)?)?;
            }
            dataset
        }
        Source::Videos { list } => {
            let list = list::read(list)?;
            let (mut watcher, mut dataset) = (watcher()?, create(Streams::Camera)?);
            for (path, labels) in list.into_iter().progress() {
                let walks = watcher.walks_in_video(&path, Labelled::OnlyWalker)?;
                dataset.add_seen(&Labels::listed(labels), walks)?;
            }
            dataset
        }
        Source::Recorded { list, depth } => {
            let list = list::read(list)?;
            let recordings: Vec<_> =
                list.iter().map(|(path, _)| read_skeleton(path)).collect::<Result<_>>()?;
            let mut dataset = create(if *depth { Streams::Depth } else { Streams::Camera })?;
            for ((_, labels), postures) in list.into_iter().zip(recordings).progress() {
                let body = Body::measured(&postures);
                dataset.add_played(
                    &Labels::listed(labels),
                    Recording::new(body, postures),
                    body,
                )?;
            }
            dataset
        }
        Source::CasiaB { folder } => silhouettes(licensed::casia_b(folder)?)?,
        Source::CasiaC { folder } => silhouettes(licensed::casia_c(folder)?)?,
        Source::Gait3d { folder } => silhouettes(licensed::gait3d(folder)?)?,
    };
    dataset.writer.finish()
}
