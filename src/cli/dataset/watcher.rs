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

/// An adult who helps a child looks at least this many times as large.
const CLEARLY_LARGER: f32 = 1.1;

/// With all that the pipeline held of the walker.
pub type SeenWalk = (Assessment, Vec<Pose>);

/// How large one person looked, at each time that they were followed.
type Sizes = Vec<(f64, f32)>;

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

    /// Warns of a video that gives nothing to train on.
    pub fn walks_in_video(&mut self, path: &Path) -> Result<Vec<SeenWalk>> {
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
        let mistimed = walks.extract_if(.., |(walk, _)| walk.withholds_for(Reason::WrongClock));
        if mistimed.count() > 0 {
            tracing::warn!("a walk in {name} is left out, since {}", Reason::WrongClock);
        }
        Ok(walks)
    }

    /// Only those of a walker who is alone, or beside people who all look clearly larger.
    pub fn smallest_walks_in_video(&mut self, path: &Path) -> Result<Vec<SeenWalk>> {
        let mut walks = self.walks_in_video(path)?;
        let any_was_found = !walks.is_empty();
        walks.retain(|(walk, poses)| {
            let is_during = |pose: &&Pose| (walk.start_s..walk.end_s).contains(&pose.time_s);
            let own: Sizes = poses.iter().filter(is_during).map(size).collect();
            self.people.values().all(|other| !rivals(other, &own))
        });
        if any_was_found && walks.is_empty() {
            tracing::warn!("no walk in {} is by one clearly smallest walker", path.display());
        }
        Ok(walks)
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

/// Whether `other` is somebody else, seen at the same time, who does not look clearly larger.
fn rivals(other: &Sizes, own: &Sizes) -> bool {
    let excess = |&(time_s, own): &(f64, f32)| {
        let at = other.binary_search_by(|it| it.0.total_cmp(&time_s)).ok()?;
        (other[at].1 != own).then(|| other[at].1 / own - CLEARLY_LARGER)
    };
    own.iter().filter_map(excess).sum::<f32>() < 0.0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_child_or_a_peer_alongside_keeps_the_scores_from_a_walker() {
        let seen = |frames: std::ops::Range<u8>, size| frames.map(|at| (at.into(), size)).collect();
        let (adult, child): (Sizes, Sizes) = (seen(0..9, 3.0), seen(4..7, 2.0));
        assert!(rivals(&child, &adult) && rivals(&seen(0..9, 3.1), &adult));
        assert!(!rivals(&adult, &child) && !rivals(&child, &child));
        assert!(!rivals(&seen(9..20, 2.0), &adult));
    }
}
