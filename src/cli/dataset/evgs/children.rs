//! Simulated children, through the whole pipeline or by a short cut.

use anyhow::Result;
use indicatif::ProgressIterator;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

use super::{Dataset, Labels};
use crate::assessment::evgs::Form;
use crate::assessment::{Event, EventKind, View};
use crate::cli::dataset::{SeenWalk, Watcher};
use crate::cli::models::ModelArgs;
use crate::nets::evgs::CLIP_S;
use crate::pose::Pose;
use crate::sim::{Child, PoseErrors, Scene, SeenFrom};
use crate::vision::{Area, Crop};

/// The sensor's, in grey levels.
const FILMED_NOISE: f64 = 1.5;

#[derive(clap::Args)]
pub struct Children {
    /// How many
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    children: u32,
    /// Different seeds share nobody
    #[arg(long, default_value_t = 0)]
    seed: u16,
}

impl Children {
    fn each(&self) -> impl Iterator<Item = (u64, Child)> {
        (0..self.children).progress().map(|number| {
            let seed = u64::from(self.seed) << 32 | u64::from(number);
            (seed, Child::random(seed))
        })
    }

    /// `take` gets each child's seed, and their walks from all four sides as the pipeline found
    /// them. The truth tells them from the adult's.
    pub fn film(
        &self,
        models: &ModelArgs,
        mut take: impl FnMut(u64, &Child, Vec<SeenWalk>) -> Result<()>,
    ) -> Result<()> {
        let mut watcher = Watcher::with_greys(models)?;
        for (seed, child) in self.each() {
            let mut walks = Vec::new();
            for seen_from in SeenFrom::ALL {
                let scene = Scene { noise: FILMED_NOISE, ..child.scene(seen_from) };
                let seen = watcher.walks_in_scene(&scene)?.into_iter();
                walks.extend(seen.filter(|(_, poses)| scene.shows_first_actor(poses)));
            }
            take(seed, &child, walks)?;
        }
        Ok(())
    }

    /// One stride from a side, and one from the front or from behind.
    pub(super) fn spoiled(&self, errors: &PoseErrors, mut dataset: Dataset) -> Result<Dataset> {
        let mut crop = Crop::default();
        for (seed, child) in self.each() {
            let (labels, random) =
                (labels(seed, &child), &mut Xoshiro256PlusPlus::seed_from_u64(seed));
            let views = [
                [(SeenFrom::Left, View::Side), (SeenFrom::Right, View::Side)],
                [(SeenFrom::Front, View::Front), (SeenFrom::Back, View::Back)],
            ];
            for choices in views {
                let (seen_from, view) = choices[random.random_range(0..2)];
                let scene = cheaply_filmed(child.scene(seen_from), view, random);
                let contacts = roughly_timed_contacts(&scene, view, random);
                let span_s =
                    contacts[0].time_s + CLIP_S[0] - 0.02..contacts[1].time_s + CLIP_S[1] + 0.02;
                let times = scene.frame_times().filter(|time_s| span_s.contains(time_s));
                let mut poses: Vec<_> =
                    times.filter_map(|at| scene.pose(&scene.actors[0], at)).collect();
                add_greys(&mut poses, &scene, &mut crop, random.random_bool(0.3));
                errors.spoil_over_picture(&mut poses, random.random());
                dataset.add(
                    &labels,
                    &Form::default(),
                    dataset.format.clips(view, &contacts, &poses),
                )?;
            }
        }
        Ok(dataset)
    }
}

pub(super) fn labels(seed: u64, child: &Child) -> Labels {
    let form = child.form();
    Labels {
        source: "simulated".into(),
        subject: format!("child-{seed:x}"),
        scores: Form::places().map(|key| (key, form.get(key.0, key.1).score)).collect(),
        values: Form::places().map(|key| (key, form.get(key.0, key.1).value)).collect(),
    }
}

/// With about as many pixels on the child as the network gets, and now and then from high on a wall.
fn cheaply_filmed(mut scene: Scene, view: View, random: &mut Xoshiro256PlusPlus) -> Scene {
    let camera = &mut scene.camera;
    if view == View::Side {
        let ninths = 2 * random.random_range(7..12);
        camera.image_size = [16 * ninths, 9 * ninths];
    } else {
        camera.image_size = [2 * random.random_range(90..140); 2];
        camera.focal *= 16.0 / 9.0;
    }
    if random.random_bool(0.3) {
        camera.position.z = random.random_range(1.2..2.3);
        camera.position.y += random.random_range(-0.8..0.8);
    }
    scene.noise = random.random_range(0.0..5.0);
    scene.frames_per_s = if random.random_bool(0.25) { 25.0 } else { 30.0 };
    scene
}

/// Two in a row, with errors larger than the pipeline makes in a good picture.
fn roughly_timed_contacts(
    scene: &Scene,
    view: View,
    random: &mut Xoshiro256PlusPlus,
) -> [Event; 2] {
    let steps = scene.actors[0].motion.footfalls();
    let first = steps.partition_point(|step| step.contact_s < 0.0) + random.random_range(1..5);
    let sd_s = if view == View::Side { 0.022 } else { 0.04 };
    [first, first + 1].map(|index| Event {
        kind: EventKind::InitialContact,
        side: steps[index].side,
        time_s: steps[index].contact_s + sd_s * random.sample::<f64, _>(StandardNormal),
    })
}

/// Cut as the tracker cuts them. The simulated room is light, so a `negative` stands for a dark one.
fn add_greys(poses: &mut [Pose], scene: &Scene, crop: &mut Crop, negative: bool) {
    let mut renderer = scene.renderer();
    for pose in poses {
        let square = Area::under(&pose.silhouette);
        crop.cut_luma(&renderer.draw(&scene.actors, pose.time_s), &square);
        let mut greys = crop.greys();
        if negative {
            greys.0.iter_mut().for_each(|grey| *grey = !*grey);
        }
        pose.greys = Some(greys);
    }
}
