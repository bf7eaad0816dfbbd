//! Walkers who are hard to measure, and people who do not walk, from pixels.

use gaitd::assessment::{Assessment, Doubt, Finding, Label, Measure, Reason, Verdict, View};
use gaitd::gait;
use gaitd::nets::pattern::PatternNetwork;
use gaitd::sim::Scenario::{self, *};
use gaitd::sim::Scene;
use gaitd::sim::Viewpoint::{self, Corridor, Oblique, Side};

use crate::rig::*;

/// Long enough for several strides, and no longer.
fn scene(scenario: Scenario, viewpoint: Viewpoint) -> Scene {
    let scene = scenario.scene(viewpoint, 201);
    Scene { duration_s: scene.duration_s.min(7.0), ..scene }
}

macro_rules! measured {
    ($($name:ident: $scenario:expr, $viewpoint:expr;)*) => {$(
        #[test]
        fn $name() {
            let scene = scene($scenario, $viewpoint);
            assert_measured_like(&only_walk(filmed(&scene)), &truth(&scene));
        }
    )*};
}

measured! {
    a_crawl_from_the_corridor: Slow, Corridor;
    a_shuffle_from_the_side: Shuffling, Side;
    a_shuffle_from_the_corridor: Shuffling, Corridor;
    toe_walking_from_the_side: ToeWalking, Side;
    toe_walking_from_the_corridor: ToeWalking, Corridor;
    a_small_quick_child_from_the_side: Child, Side;
    a_small_quick_child_from_the_corridor: Child, Corridor;
    a_gown_from_the_corridor: Gown, Corridor;
    a_long_coat_from_the_side: LongCoat, Side;
    a_stick_from_the_side: Stick, Side;
    a_frame_from_the_corridor: Frame, Corridor;
    walking_away_along_the_corridor: Returning, Corridor;
    from_a_corner: Normal, Oblique;
}

#[test]
fn a_limp_keeps_its_asymmetry() {
    let scene = scene(Asymmetric, Side);
    let (walk, truth) = (only_walk(filmed(&scene)), truth(&scene));
    let symmetry_pct = |of: fn(&gaitd::assessment::Step) -> f64| {
        let [left, right] = gaitd::pose::Side::BOTH.map(|side| {
            let own: Vec<f64> = truth.steps.iter().filter(|it| it.side == side).map(of).collect();
            own.iter().sum::<f64>() / own.len() as f64
        });
        200.0 * (left - right) / (left + right)
    };

    assert!(symmetry_pct(|step| step.length_m.unwrap()) < -30.0);
    assert_near(&walk, Measure::StepLengthSymmetry, symmetry_pct(|it| it.length_m.unwrap()), 10.0);
    assert_near(&walk, Measure::StepTimeSymmetry, symmetry_pct(|it| it.time_s), 8.0);
}

#[test]
fn a_freeze_ends_one_walk_and_starts_another() {
    let scene = Freezing.scene(Side, 201);
    let (walks, truths) = (walks(filmed(&scene)), scene.truth().walks);
    assert_eq!((walks.len(), truths.len()), (2, 2));
    for (walk, truth) in walks.iter().zip(&truths) {
        assert_timed_like(walk, truth);
    }
}

#[test]
fn a_patient_and_a_helper_each_keep_their_own_steps() {
    let scene = scene(Helper, Corridor);
    let walks = walks(filmed(&scene));
    assert_eq!(walks.len(), 2);
    for actor in &scene.actors {
        let truth = scene.truth_of(actor).longest.unwrap();
        let miss = |walk: &&gaitd::assessment::Assessment| {
            (10.0 * (walk.measures[&Measure::Cadence] - truth.cadence_per_min).abs()) as u32
        };
        assert_measured_like(walks.iter().min_by_key(miss).unwrap(), &truth);
    }
}

#[test]
fn what_is_no_walk_gets_no_measures() {
    for (scenario, viewpoint) in [
        (Running, Side),
        (Running, Corridor),
        (Wheelchair, Side),
        (Trolley, Corridor),
        (Standing, Side),
        (Exercising, Corridor),
    ] {
        let findings = filmed(&scene(scenario, viewpoint));
        let is_running =
            |it: &Finding| matches!(it, Finding::Refusal(it) if it.refused == "running");
        assert_eq!(findings.iter().any(is_running), scenario == Running, "{scenario:?}");
        assert_eq!(walks(findings), [], "{scenario:?} from the {viewpoint:?}");
    }
}

#[test]
fn a_camera_that_pans_or_drifts_gives_times_and_no_metres() {
    for (pan_deg_s, drift_deg) in [(-3.0, 0.0), (0.0, 1.5)] {
        let mut scene = scene(Normal, Side);
        (scene.camera.pan_deg_s, scene.camera.drift_deg) = (pan_deg_s, drift_deg);
        let walk = only_walk(filmed(&scene));

        assert_timed_like(&walk, &truth(&scene));
        assert_eq!((walk.view, walk.withheld[&Measure::Speed]), (View::Side, Reason::CameraMoved));
    }
}

#[test]
fn feet_behind_a_low_wall_give_no_lengths() {
    let scene = scene(Normal, Side);
    for wall_m in [0.15, 0.45] {
        let top = scene.camera.project([0.0, 0.0, wall_m].into(), 0.0).unwrap().y as usize;
        let findings = filmed_with(&scene, |frame| {
            let width = frame.width();
            let [luma, blue, red] = frame.planes_mut();
            luma[top * width..].fill(120);
            [blue, red].into_iter().for_each(|plane| plane[top / 2 * width / 2..].fill(128));
        });

        assert!(!findings.is_empty());
        for finding in findings {
            match finding {
                Finding::Walk(walk) => {
                    assert_eq!(walk.withheld[&Measure::StepLength], Reason::FeetHidden);
                    assert!(walk.steps.iter().all(|step| step.length_m.is_none()));
                    assert_timed_like(&walk, &truth(&scene));
                }
                Finding::Refusal(refusal) => assert_eq!(refusal.refused, "the feet are hidden"),
                Finding::Test(_) => unreachable!(),
            }
        }
    }
}

/// The network is shown a healthy walker's poses, so that it sees nothing wrong.
#[test]
fn a_marked_crouch_or_a_stiff_knee_is_never_called_normal() {
    let network = PatternNetwork::load(&Default::default()).unwrap();
    let watch = |scenario: Scenario| {
        let scene = scenario.scene(Side, 0);
        (only_walk(gait::findings(&poses(&scene), &marked(&scene))), poses(&scene))
    };
    let (healthy, healthy_poses) = watch(Normal);
    let verdict = |scenario| {
        let mut walk = Assessment { events: healthy.events.clone(), ..watch(scenario).0 };
        network.read(&mut walk, &healthy_poses, false);
        walk.pattern.unwrap()
    };
    assert!(matches!(verdict(Normal), Verdict::Named(it) if it.label == Label::Normal));
    for scenario in [Crouch, StiffKnee] {
        assert_eq!(verdict(scenario), Verdict::Withheld(Doubt::Contradicted), "{scenario:?}");
    }
}
