//! Datasets of simulated people.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use indicatif::ProgressIterator;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

use super::{Affected, Dataset, Labels, Watcher};
use crate::assessment::{Label, Severity, View};
use crate::nets::Stride;
use crate::nets::pattern::OTHER;
use crate::sim::{Case, Condition, PoseErrors, Residuals, Scene};

/// From `gaitd dataset OUT filmed --walks 160 --seed 1`.
const SHIPPED_ERRORS: &str = include_str!("../../../models/pose-errors.json");
/// Enough for the pipeline to find three or four strides.
const FILMED_STEPS: usize = 6;
const SPOILED_STEPS: usize = 4;
/// The others' are blank. Drawing them is most of the cost, and real masks differ from simulated
/// ones more than landmarks do, so nothing may rest on them alone.
const WITH_SILHOUETTES: f64 = 0.25;

#[derive(clap::Args)]
pub struct Seeds {
    /// How many people
    #[arg(long, value_name = "N")]
    walks: u32,
    /// Datasets with different seeds share nobody
    #[arg(long, default_value_t = 0)]
    seed: u16,
}

impl Seeds {
    fn cases(&self) -> impl Iterator<Item = (u64, Case, Labels)> {
        (0..self.walks).progress().map(|walk| {
            let seed = u64::from(self.seed) << 32 | u64::from(walk);
            let case = Case::random(seed);
            let labels = labels(&case, seed);
            (seed, case, labels)
        })
    }
}

fn labels(case: &Case, seed: u64) -> Labels {
    let source = case.condition.to_string();
    let is_named = source.parse::<Label>().is_ok();
    let has_signs = is_named && case.condition != Condition::Normal;
    let severity =
        if case.severity < Case::SEVERE_FROM { Severity::Light } else { Severity::Severe };
    Labels {
        subject: format!("simulated-{seed:x}"),
        label: if is_named { source.clone() } else { OTHER.into() },
        severity: has_signs.then_some(severity),
        side: has_signs.then_some(case.side.map_or(Affected::Both, Affected::One)),
        source,
    }
}

pub fn filmed(
    seeds: &Seeds,
    mut watcher: Watcher,
    mut dataset: Dataset,
    folder: &Path,
) -> Result<Dataset> {
    let mut residuals = Residuals::default();
    for (_, case, labels) in seeds.cases() {
        let scene = case.scene(FILMED_STEPS);
        let walks = watcher.walks_in_scene(&scene)?;
        walks.iter().take(1).for_each(|(_, poses)| residuals.add(&scene, poses));
        dataset.add_seen(&labels, &walks)?;
    }
    let path = folder.join("pose-errors.json");
    std::fs::write(&path, serde_json::to_string_pretty(&residuals.errors())? + "\n")
        .with_context(|| format!("cannot write {}", path.display()))?;
    Ok(dataset)
}

#[derive(clap::Args)]
pub struct Errors {
    /// The pose-errors.json of `gaitd dataset OUT filmed` [default: built in]
    #[arg(long, value_name = "FILE")]
    errors: Option<PathBuf>,
}

impl Errors {
    pub fn read(&self) -> Result<PoseErrors> {
        let shipped = || Ok(serde_json::from_str(SHIPPED_ERRORS)?);
        self.errors.as_deref().map_or_else(shipped, read_errors)
    }
}

pub fn read_errors(path: &Path) -> Result<PoseErrors> {
    let read = || anyhow::Ok(serde_json::from_slice(&std::fs::read(path)?)?);
    read().with_context(|| {
        format!(
            "cannot read the pose errors {}; `gaitd dataset OUT filmed` writes them",
            path.display()
        )
    })
}

pub fn spoiled(seeds: &Seeds, errors: &PoseErrors, mut dataset: Dataset) -> Result<Dataset> {
    for (seed, case, mut labels) in seeds.cases() {
        let (scene, mut random) =
            (case.scene(SPOILED_STEPS), Xoshiro256PlusPlus::seed_from_u64(seed));
        let Some(mut stride) = roughly_timed_stride(&scene, &mut random) else { continue };
        // A step that the pipeline missed or made up must not pass for a limp.
        if random.random_bool(0.02) {
            let stretch = [0.5, 1.5][random.random_range(0..2)];
            stride.end_s = stride.start_s + stretch * (stride.end_s - stride.start_s);
            (labels.source, labels.label) = ("mistimed".into(), OTHER.into());
            (labels.severity, labels.side) = (None, None);
        }
        let pose =
            if random.random_bool(WITH_SILHOUETTES) { Scene::pose } else { Scene::bare_pose };
        let frame_s = 1.0 / scene.frames_per_s;
        let times = scene
            .frame_times()
            .filter(|at| (stride.start_s - frame_s..stride.end_s + frame_s).contains(at));
        let mut poses: Vec<_> =
            times.filter_map(|time_s| pose(&scene, &scene.actors[0], time_s)).collect();
        errors.spoil(&mut poses, seed);
        dataset.add(&labels, view(&scene), &poses, &[stride])?;
    }
    Ok(dataset)
}

/// With errors larger than the pipeline makes in a good picture, and now and then the wrong foot.
fn roughly_timed_stride(scene: &Scene, random: &mut Xoshiro256PlusPlus) -> Option<Stride> {
    let steps = scene.actors[0].motion.footfalls().iter();
    let steps: Vec<_> =
        steps.filter(|step| (0.0..scene.duration_s).contains(&step.contact_s)).collect();
    let [first, _, last] = steps.array_windows().nth(random.random_range(0..2))?;
    let [shift, start, end] =
        [0.045, 0.025, 0.025].map(|sd: f64| sd * random.sample::<f64, _>(StandardNormal));
    let stride_s = last.contact_s - first.contact_s;
    Some(Stride {
        side: if random.random_bool(0.12) { first.side.other() } else { first.side },
        start_s: first.contact_s + (shift + start) * stride_s,
        end_s: last.contact_s + (shift + end) * stride_s,
    })
}

/// Of a walk along x through the origin.
pub fn view(scene: &Scene) -> View {
    let towards_camera = scene.camera.position.xy().coords.normalize();
    crate::gait::view_of(nalgebra::Vector2::new(towards_camera.y, -towards_camera.x))
}
