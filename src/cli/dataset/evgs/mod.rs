//! `gaitd dataset OUT evgs`: scored walks, for ChildGait-Video.
//!
//! A walk makes two lines in a row: the clips in which the left leg lands, then the right.

mod cgv;
mod children;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use indicatif::ProgressIterator;
use serde::Serialize;
use strum::IntoEnumIterator;

pub use self::children::Children;
use super::simulated::Errors;
use super::{Labelled, SeenWalk, Watcher, list};
use crate::assessment::Side;
use crate::assessment::evgs::{Form, Item, WORST_SCORE};
use crate::cli::models::ModelArgs;
use crate::cli::sheet::Row;
use crate::nets::dataset::Writer;
use crate::nets::evgs::{Format, Landings, NAME, Sight};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    source: Source,
    /// VideoMAE's clips, 224 px in patches of 16, for starting from its weights
    #[arg(long, global = true)]
    paper: bool,
    /// Leave the skeleton off the frames, for the paper's ablation
    #[arg(long, global = true)]
    no_prompts: bool,
}

#[derive(clap::Subcommand)]
enum Source {
    /// Two strides of each simulated child, rendered, with the pose network's errors added to the truth
    Simulated {
        #[command(flatten)]
        children: Children,
        #[command(flatten)]
        errors: Errors,
    },
    /// Simulated children, filmed from four sides and put through the whole pipeline
    Filmed(Children),
    /// Scored videos. Of people who walk together, the scores are taken to be the smallest's
    Videos {
        /// With the columns file and subject, and scores from 0 to 2 under left_initial_contact and so on
        #[arg(value_name = "LIST.csv")]
        list: PathBuf,
    },
    /// Videos in which everyone is healthy, on which false alarms are counted
    Healthy {
        #[arg(required = true, value_name = "VIDEO")]
        videos: Vec<PathBuf>,
    },
    /// The poses and labels of the Children Gait Video dataset
    Cgv {
        /// Holds `dataset` and track1_train.json
        folder: PathBuf,
    },
}

/// What is known about a walker. Items that nobody scored are absent.
#[derive(Clone)]
struct Labels {
    source: String,
    subject: String,
    scores: BTreeMap<(Side, Item), u8>,
    values: BTreeMap<(Side, Item), f64>,
}

struct Dataset {
    format: Format,
    writer: Writer,
}

/// Gives the number of walks.
pub fn write(args: &Args, folder: &Path, models: &ModelArgs) -> Result<usize> {
    let format = if args.paper { Format::PAPER } else { Format::SMALL };
    let format = Format { prompts: !args.no_prompts, ..format };
    // Called only once the input has been found sound, so that a mistake leaves no folder behind.
    let create = || {
        anyhow::Ok(Dataset {
            format,
            writer: Writer::create(folder, NAME, format, &format.inputs())?,
        })
    };
    let dataset = match &args.source {
        Source::Simulated { children, errors } => children.spoiled(&errors.read()?, create()?)?,
        Source::Filmed(children) => {
            let mut dataset = create()?;
            children.film(models, |seed, child, walks| {
                dataset.add_seen(&children::labels(seed, child), &walks)
            })?;
            dataset
        }
        Source::Videos { list } => {
            videos(list::read_with(list, scored)?, Watcher::with_greys(models)?, create()?)?
        }
        Source::Healthy { videos: paths } => videos(
            paths.iter().map(|path| healthy(path)).collect::<Result<_>>()?,
            Watcher::with_greys(models)?,
            create()?,
        )?,
        Source::Cgv { folder } => cgv::read(cgv::find(folder)?, create()?)?,
    };
    Ok(dataset.writer.finish()? / Side::BOTH.len())
}

fn scored(row: &Row) -> Result<Labels> {
    let mut scores = BTreeMap::new();
    for column in row.columns() {
        let Some((side, item)) = leg_and_item(column)? else { continue };
        let Some(text) = row.optional(column) else { continue };
        let number = row.number(column).ok();
        let score = (0..=WORST_SCORE).find(|&score| number == Some(score.into()));
        let score =
            score.with_context(|| format!("`{column}` is {text:?}; give 0, 1 or 2, or nothing"))?;
        scores.insert((side, item), score);
    }
    ensure!(
        !scores.is_empty(),
        "it has no score; give them in columns named like left_initial_contact"
    );
    let (source, subject) = (row.text("file")?.into(), crate::text::tidied(row.text("subject")?));
    Ok(Labels { source, subject, scores, values: BTreeMap::new() })
}

/// Fails for a heading that looks like a score's and is none, since its scores would be lost.
fn leg_and_item(column: &str) -> Result<Option<(Side, Item)>> {
    let names: Vec<&str> = Item::iter().map(Into::into).collect();
    let of_side = |side| Some((side, column.strip_prefix(&format!("{side}_"))?));
    match Side::BOTH.into_iter().find_map(of_side) {
        Some((_, "total")) => Ok(None),
        Some((side, item)) => item.parse().ok().map(|item| Some((side, item))).with_context(|| {
            format!("the column `{column}` names no item; they are {}", names.join(", "))
        }),
        None => match names.iter().find(|name| column.contains(*name)) {
            Some(name) => bail!("head the column `{column}` with left_{name} or right_{name}"),
            None => Ok(None),
        },
    }
}

fn healthy(path: &Path) -> Result<(PathBuf, Labels)> {
    ensure!(path.is_file(), "there is no file {}", path.display());
    let source = super::pictures::name(path);
    let scores = Form::places().map(|item| (item, 0)).collect();
    Ok((path.into(), Labels { subject: source.clone(), source, scores, values: BTreeMap::new() }))
}

fn videos(
    list: Vec<(PathBuf, Labels)>,
    mut watcher: Watcher,
    mut dataset: Dataset,
) -> Result<Dataset> {
    for (path, labels) in list.iter().progress() {
        dataset.add_seen(labels, &watcher.walks_in_video(path, Labelled::Smallest)?)?;
    }
    Ok(dataset)
}

#[derive(Serialize)]
struct Line<'a> {
    source: &'a str,
    subject: &'a str,
    /// How the landing leg is seen.
    label: Sight,
    /// All 17 in order; `None` for those that this view does not show.
    items: BTreeMap<Item, Option<Known>>,
}

/// Pairs are the landing leg, then the other.
#[derive(Serialize)]
struct Known {
    scores: [Option<u8>; 2],
    values: [Option<f64>; 2],
    /// The landing leg's score as gaitd measured it.
    measured: Option<u8>,
}

impl Dataset {
    fn add_seen(&mut self, labels: &Labels, walks: &[SeenWalk]) -> Result<()> {
        walks.iter().try_for_each(|(walk, poses)| {
            self.add(labels, &walk.evgs, self.format.clips(walk.view, &walk.events, poses))
        })
    }

    fn add(&mut self, labels: &Labels, measured: &Form, legs: Option<[Landings; 2]>) -> Result<()> {
        for (side, Landings { sight, clips }) in
            Side::BOTH.into_iter().zip(legs.into_iter().flatten())
        {
            let known = |item: Item| {
                let keys = [(side, item), (side.other(), item)];
                (item.rule().plane == sight.plane()).then(|| Known {
                    scores: keys.map(|key| labels.scores.get(&key).copied()),
                    values: keys.map(|key| labels.values.get(&key).copied()),
                    measured: measured.get(side, item).map(|rating| rating.score),
                })
            };
            let Labels { source, subject, .. } = labels;
            let items = Item::iter().map(|item| (item, known(item))).collect();
            let clips: Vec<_> = clips.iter().map(|clip| clip.bytes()).collect();
            self.writer.add(Line { source, subject, label: sight, items }, &clips)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scores_under_headings_that_a_person_typed_are_kept_or_refused_but_never_lost() -> Result<()>
    {
        let file = tempfile::NamedTempFile::new()?;
        let scores = |heading: &str| {
            std::fs::write(&file, format!("File;Subject;left_heel_lift;{heading}\na;7;1;2,0"))?;
            anyhow::Ok(crate::cli::sheet::read(file.path(), "file", scored)?.remove(0).scores)
        };
        let both = [((Side::Left, Item::HeelLift), 1), ((Side::Right, Item::HeelLift), 2)];
        assert_eq!(scores("Right heel lift")?, both.into());
        for heading in ["Heel lift (R)", "R_heel_lift", "Right heel", "Left heel-lift"] {
            assert!(format!("{:#}", scores(heading).unwrap_err()).contains("column"), "{heading}");
        }
        Ok(())
    }
}
