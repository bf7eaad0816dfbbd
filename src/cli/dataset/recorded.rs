//! Datasets of recorded movement, played by the simulator's body.

use std::path::PathBuf;

use anyhow::Result;
use indicatif::ProgressIterator;

use super::simulated::{read_errors, view};
use super::{Dataset, Watcher, list};
use crate::cli::models::ModelArgs;
use crate::cli::recordings::read_skeleton;
use crate::nets::Stride;
use crate::sim::{Person, Recording, Scene};

#[derive(clap::Args)]
pub struct Args {
    /// As for videos; each file is one straight walk, as for `gaitd simulate --skeleton`
    #[arg(value_name = "LIST.csv")]
    list: PathBuf,
    /// Where the camera is: 0 ahead, 90 on the walker's left, 270 on their right. Several take turns
    #[arg(long, value_name = "DEG", value_delimiter = ',', default_value = "90,270")]
    bearing: Vec<u16>,
    /// Add these errors of the pose network to the truth
    #[arg(long, value_name = "FILE")]
    errors: Option<PathBuf>,
    /// Render the walks and put them through the whole pipeline
    #[arg(long, conflicts_with = "errors")]
    filmed: bool,
}

impl Args {
    pub(super) fn play(
        &self,
        models: &ModelArgs,
        create: impl Fn() -> Result<Dataset>,
    ) -> Result<Dataset> {
        let list = list::read(&self.list)?;
        let recordings: Vec<_> =
            list.iter().map(|(path, _)| read_skeleton(path)).collect::<Result<_>>()?;
        let errors = self.errors.as_deref().map(read_errors).transpose()?;
        let mut watcher = self.filmed.then(|| Watcher::new(models)).transpose()?;
        let mut dataset = create()?;
        for (index, ((_, labels), postures)) in list.iter().zip(recordings).enumerate().progress() {
            // Bodies and clothes are dealt at random, so that they say nothing about the label.
            let (seed, bearing_deg) = (index as u64, self.bearing[index % self.bearing.len()]);
            let person = Person::adult(seed);
            let recording = Recording::new(person.body, postures);
            let strides = Stride::all_in(&recording.contacts());
            let scene = Scene::replay(person, recording, seed).seen_from(bearing_deg.into());
            match watcher.as_mut().map(|watcher| watcher.walks_in_scene(&scene)).transpose()? {
                Some(walks) if walks.is_empty() => dataset.add_clips(labels, view(&scene), &[])?,
                Some(walks) => dataset.add_seen(labels, &walks)?,
                None => {
                    let mut poses: Vec<_> =
                        scene.tracks().into_iter().flat_map(|track| track.poses).collect();
                    errors.iter().for_each(|errors| errors.spoil(&mut poses, seed));
                    dataset.add(labels, view(&scene), &poses, &strides)?;
                }
            }
        }
        Ok(dataset)
    }
}
