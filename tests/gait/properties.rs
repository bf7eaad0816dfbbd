//! What holds for every assessment, however its poses were damaged.

use std::sync::LazyLock;

use gaitd::assessment::Measure;
use gaitd::gait::{Setting, findings};
use gaitd::pose::Pose;
use gaitd::sim::{Scenario, Viewpoint};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::{RngExt, SeedableRng};
use strum::IntoEnumIterator;

use crate::rig::*;

static TRACKS: LazyLock<[(Vec<Pose>, Setting); 3]> = LazyLock::new(|| {
    [Viewpoint::Side, Viewpoint::Corridor, Viewpoint::Oblique].map(|viewpoint| {
        let scene = Scenario::ThereAndBack.scene(viewpoint, 5);
        (poses(&scene), marked(&scene))
    })
});

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 96,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn damaged_poses_give_sound_assessments_or_none(
        view in 0..3usize,
        seed: u64,
        jitter_px in prop_oneof![0.1..10f32, 10.0..400f32],
        dropped in 0.0..0.7,
        collapsed in 0.0..0.2,
        has_marks: bool,
    ) {
        let mut random = rand::rngs::Xoshiro256PlusPlus::seed_from_u64(seed);
        let (mut poses, mut setting) = TRACKS[view].clone();
        (setting.camera, setting.height_m) = (setting.camera.filter(|_| has_marks), Some(1.7));
        poses.retain(|_| !random.random_bool(dropped));
        for pose in &mut poses {
            let (first, collapses) = (pose.landmarks[0], random.random_bool(collapsed));
            for landmark in &mut pose.landmarks {
                landmark.pixel.iter_mut().for_each(|at| *at += random.random_range(-jitter_px..jitter_px));
                landmark.pixel = if collapses { first.pixel } else { landmark.pixel };
            }
        }

        for walk in walks(findings(&poses, &setting)) {
            prop_assert!(walk.steps.len() >= 2 && walk.events.is_sorted_by_key(|it| it.time_s));
            prop_assert!(walk.steps.windows(2).all(|pair| pair[0].side != pair[1].side));
            prop_assert!(walk.steps.iter().all(|step| step.time_s > 0.0));
            prop_assert!(walk.measures.values().all(|value| value.is_finite()));
            for measure in Measure::iter() {
                prop_assert_ne!(walk.measures.contains_key(&measure), walk.withheld.contains_key(&measure));
            }
        }
    }
}
