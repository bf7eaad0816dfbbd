//! `gaitd dataset`: network inputs for the training workshop.

mod evgs;
mod gait_it;
mod list;
mod pictures;
mod recorded;
mod signature;
mod simulated;
mod watcher;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use indicatif::ProgressIterator;
use serde::Serialize;

pub use self::evgs::Children;
use self::simulated::Errors;
use self::watcher::{Labelled, SeenWalk, Watcher};
use super::models::ModelArgs;
use crate::assessment::{Severity, Side, View};
use crate::nets::Stride;
use crate::nets::dataset::Writer;
use crate::nets::pattern::{self, Clip, Format, Sampling};
use crate::pose::Pose;

#[derive(clap::Args)]
pub struct Args {
    /// A new folder for the dataset; write ./videos for one that is named like a command
    #[arg(value_name = "OUT")]
    folder: PathBuf,
    #[command(subcommand)]
    source: Source,
    /// The height of a picture [default: 32, or 48 for signatures; the papers' are 224 and 128]
    #[arg(long, global = true, value_name = "PIXELS", value_parser = clap::value_parser!(u16).range(16..=224))]
    size: Option<u16>,
    #[command(flatten)]
    models: ModelArgs,
}

#[derive(clap::Subcommand)]
enum Source {
    /// Simulated people, rendered and put through the whole pipeline; also measures the pose network's errors
    Filmed(simulated::Seeds),
    /// One stride each of simulated people, with the pose network's errors added to the truth; far quicker
    Simulated {
        #[command(flatten)]
        seeds: simulated::Seeds,
        #[command(flatten)]
        errors: Errors,
    },
    /// Labelled videos of one walker each
    Videos {
        /// With the columns file, subject and label, and perhaps severity and side
        #[arg(value_name = "LIST.csv")]
        list: PathBuf,
    },
    /// Labelled recordings of joint positions, played by the simulator's body
    Recorded(recorded::Args),
    /// The side-view silhouettes of GAIT-IT or GAIT-IST
    #[command(visible_alias = "gait-ist")]
    GaitIt {
        /// The folder that holds a folder for each class
        folder: PathBuf,
    },
    /// For the signature network: several walks of each person
    #[command(subcommand)]
    Signature(signature::Source),
    /// For the EVGS network: walks with their Edinburgh Visual Gait Scores
    Evgs(evgs::Args),
}

/// What is known about a walk.
#[derive(Clone, Debug, Serialize)]
struct Labels {
    /// The file or the simulated condition that it came from.
    source: String,
    subject: String,
    label: String,
    severity: Option<Severity>,
    side: Option<Affected>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
enum Affected {
    Both,
    #[serde(untagged)]
    One(Side),
}

struct Dataset {
    format: Format,
    writer: Writer,
}

pub fn run(args: &Args) -> Result<()> {
    let sampling = match args.source {
        Source::GaitIt { .. } => Sampling::Sequence,
        _ => Sampling::Strides,
    };
    // Called only once the input has been found sound, so that a mistake leaves no folder behind.
    let create = || {
        let format = Format::new(sampling, args.size.unwrap_or(32).into());
        let writer = Writer::create(&args.folder, pattern::NAME, format, &format.inputs())?;
        Ok(Dataset { format, writer })
    };
    let dataset = match &args.source {
        Source::Filmed(seeds) => {
            simulated::filmed(seeds, Watcher::new(&args.models)?, create()?, &args.folder)?
        }
        Source::Simulated { seeds, errors } => {
            simulated::spoiled(seeds, &errors.read()?, create()?)?
        }
        Source::Videos { list } => {
            videos(list::read(list)?, Watcher::new(&args.models)?, create()?)?
        }
        Source::Recorded(recorded) => recorded.play(&args.models, create)?,
        Source::GaitIt { folder } => gait_it::read(gait_it::find(folder)?, create()?)?,
        Source::Evgs(evgs) => {
            ensure!(
                args.size.is_none(),
                "EVGS clips have two sizes; give --paper in place of --size"
            );
            return tell(evgs::write(evgs, &args.folder, &args.models)?, args);
        }
        Source::Signature(source) => {
            let height_px = args.size.unwrap_or(48).into();
            return tell(signature::write(source, &args.folder, height_px, &args.models)?, args);
        }
    };
    tell(dataset.writer.finish()?, args)
}

fn tell(walks: usize, args: &Args) -> Result<()> {
    tracing::info!("wrote {walks} walks to {}", args.folder.display());
    Ok(())
}

fn videos(
    list: Vec<(PathBuf, Labels)>,
    mut watcher: Watcher,
    mut dataset: Dataset,
) -> Result<Dataset> {
    for (path, labels) in list.iter().progress() {
        dataset.add_seen(labels, &watcher.walks_in_video(path, Labelled::OnlyWalker)?)?;
    }
    Ok(dataset)
}

impl Dataset {
    fn add_seen(&mut self, labels: &Labels, walks: &[SeenWalk]) -> Result<()> {
        walks.iter().try_for_each(|(walk, poses)| {
            self.add(labels, walk.view, poses, &Stride::all_in(&walk.events))
        })
    }

    fn add(
        &mut self,
        labels: &Labels,
        view: View,
        poses: &[Pose],
        strides: &[Stride],
    ) -> Result<()> {
        let walk = self.format.clips(poses, strides).unwrap_or_default();
        let side = labels.side.map(|side| match side {
            Affected::One(side) => Affected::One(walk.seen(side)),
            both => both,
        });
        self.add_clips(&Labels { side, ..labels.clone() }, view, &walk.clips)
    }

    fn add_clips(&mut self, labels: &Labels, view: View, clips: &[Clip]) -> Result<()> {
        #[derive(Serialize)]
        struct Line<'a> {
            #[serde(flatten)]
            labels: &'a Labels,
            view: View,
        }
        self.writer.add(Line { labels, view }, &clips.iter().map(Clip::bytes).collect::<Vec<_>>())
    }
}
