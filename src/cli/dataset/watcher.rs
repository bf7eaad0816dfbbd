//! The unit's own pipeline, with the place of the networks taken by a collector.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::mpsc;

use anyhow::{Context, Result};

use crate::assessment::{Assessment, Reason};
use crate::camera::{Orientation, VideoFile};
use crate::cli::models::ModelArgs;
use crate::model::pose::PoseNetwork;
use crate::pipeline::{Pipeline, Settings};
use crate::pose::Pose;
use crate::sim::Scene;
use crate::statistics::mean;

/// An adult who helps a child looks at least this many times as large.
const CLEARLY_LARGER: f64 = 1.1;

/// With all that the pipeline held of the walker.
pub type SeenWalk = (Assessment, Vec<Pose>);

/// How large one person looked, at each time that they were followed.
type Sizes = Vec<(f64, f32)>;

/// Whom a video's label is about.
#[derive(Clone, Copy)]
pub enum Labelled {
    /// Others may pass, but not keep them company for half of a walk.
    OnlyWalker,
    /// A child: everyone who is seen with them looks clearly larger.
    Smallest,
}

impl Labelled {
    /// Why the label may be `other`'s. That may also be the walker, who is no cause for doubt.
    fn doubt(self, own: &Sizes, other: &Sizes) -> Option<&'static str> {
        let ratio = |&(time_s, own): &(f64, f32)| {
            let at = other.binary_search_by(|it| it.0.total_cmp(&time_s)).ok()?;
            (other[at].1 != own).then(|| f64::from(other[at].1 / own))
        };
        let ratios: Vec<f64> = own.iter().filter_map(ratio).collect();
        match self {
            Self::OnlyWalker => {
                (2 * ratios.len() > own.len()).then_some("somebody else is in view")
            }
            Self::Smallest => (mean(ratios)? < CLEARLY_LARGER)
                .then_some("its walker is not clearly the smallest in view"),
        }
    }
}

pub struct Watcher {
    pipeline: Pipeline,
    walks: mpsc::Receiver<SeenWalk>,
    /// Everyone in the last video, whether or not a walk of theirs was found.
    people: BTreeMap<u64, Sizes>,
}

impl Watcher {
    pub fn new(models: &ModelArgs) -> Result<Self> {
        let (collector, walks) = mpsc::channel();
        let pipeline = Pipeline::new(PoseNetwork::load(&models.options())?, Settings::default())?;
        let pipeline = pipeline.with_reader(Box::new(move |walk, poses| {
            collector
                .send((walk.clone(), poses.to_vec()))
                .expect("the watcher outlives its pipeline");
        }));
        Ok(Self { pipeline, walks, people: BTreeMap::new() })
    }

    /// For networks that look within a silhouette.
    pub fn with_greys(models: &ModelArgs) -> Result<Self> {
        let mut watcher = Self::new(models)?;
        watcher.pipeline.keep_greys();
        Ok(watcher)
    }

    /// Only those that the video's label is surely about. Warns of the others.
    pub fn walks_in_video(&mut self, path: &Path, labelled: Labelled) -> Result<Vec<SeenWalk>> {
        let (mut video, name) = (VideoFile::open(path, Orientation::default())?, path.display());
        self.people.clear();
        while let Some(frame) = video.next_frame()? {
            self.pipeline.push(frame).with_context(|| format!("cannot analyse {name}"))?;
            for (id, pose) in self.pipeline.poses() {
                self.people.entry(*id).or_default().push(size(pose));
            }
        }
        let mut walks = self.finish();
        if walks.is_empty() {
            tracing::warn!("no walk was found in {name}");
        }
        walks.retain(|seen| {
            let doubt = self.doubt(seen, labelled);
            let start_s = seen.0.start_s;
            doubt
                .inspect(|why| {
                    tracing::warn!("the walk at {start_s:.1} s in {name} is left out: {why}")
                })
                .is_none()
        });
        Ok(walks)
    }

    fn doubt(&self, (walk, poses): &SeenWalk, labelled: Labelled) -> Option<&'static str> {
        if walk.withholds_for(Reason::WrongClock) {
            return Some("the video is slowed or sped up");
        }
        let is_during = |pose: &&Pose| (walk.start_s..walk.end_s).contains(&pose.time_s);
        let own: Sizes = poses.iter().filter(is_during).map(size).collect();
        self.people.values().find_map(|other| labelled.doubt(&own, other))
    }

    pub fn walks_in_scene(&mut self, scene: &Scene) -> Result<Vec<SeenWalk>> {
        scene.frames().try_for_each(|frame| self.pipeline.push(&frame).map(drop))?;
        Ok(self.finish())
    }

    fn finish(&mut self) -> Vec<SeenWalk> {
        self.pipeline.finish();
        self.walks.try_iter().collect()
    }
}

fn size(pose: &Pose) -> (f64, f32) {
    (pose.time_s, pose.silhouette.cell_px)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_never_goes_to_whoever_walks_alongside() {
        let seen = |frames: std::ops::Range<u8>, size| frames.map(|at| (at.into(), size)).collect();
        let [adult, peer, child, later]: [Sizes; 4] =
            [seen(0..9, 3.0), seen(0..9, 3.1), seen(2..8, 2.0), seen(8..20, 3.4)];
        for (own, other, as_only, as_smallest) in [
            (&adult, &child, false, false),
            (&adult, &peer, false, false),
            (&child, &adult, false, true),
            (&adult, &later, true, true),
            (&child, &child, true, true),
        ] {
            let is_kept =
                [Labelled::OnlyWalker, Labelled::Smallest].map(|it| it.doubt(own, other).is_none());
            assert_eq!(is_kept, [as_only, as_smallest], "{own:?} beside {other:?}");
        }
    }
}
