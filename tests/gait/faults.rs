//! Each kind of fault that other gait tools have had, put into otherwise perfect poses.

use gaitd::assessment::{Finding, Measure, Reason, View};
use gaitd::gait::{Setting, findings};
use gaitd::pose::{Joint, Pose, Side};
use gaitd::sim::{Action, Actor, Person, Scenario, Scene, Start, Viewpoint};
use rand::{RngExt, SeedableRng};

use crate::rig::*;

const LEG: [Joint; 4] = [Joint::Knee, Joint::Ankle, Joint::Heel, Joint::Toe];

fn side_walk() -> Scene {
    Scenario::Normal.scene(Viewpoint::Side, 3)
}

fn random() -> impl RngExt {
    rand::rngs::Xoshiro256PlusPlus::seed_from_u64(7)
}

fn swap(pose: &mut Pose, joint: Joint) {
    pose.landmarks.swap(joint.index(Side::Left), joint.index(Side::Right));
}

#[test]
fn legs_that_swap_alone_or_joint_by_joint_are_put_back() {
    let (scene, mut random) = (side_walk(), random());
    let (clean, mut swapped) = (walk_in(&poses(&scene), &marked(&scene)), poses(&scene));
    for (index, pose) in swapped.iter_mut().enumerate() {
        let is_in_a_swapped_run = index % 60 < 17;
        let joints = LEG.into_iter().filter(|_| is_in_a_swapped_run != random.random_bool(0.15));
        joints.for_each(|joint| swap(pose, joint));
    }
    let walk = walk_in(&swapped, &marked(&scene));

    assert_measured_like(&walk, &truth(&scene));
    for (joint, curve) in &clean.curves_deg {
        let is_alike = curve.iter().zip(&walk.curves_deg[joint]).all(|(a, b)| (a - b).abs() < 4.0);
        assert!(is_alike, "{joint}");
    }
}

#[test]
fn a_back_taken_for_a_front_does_not_swap_the_sides() {
    let scene = Scenario::Returning.scene(Viewpoint::Corridor, 3);
    let mut poses = poses(&scene);
    for pose in poses.iter_mut().skip(60) {
        [Joint::Ear, Joint::Shoulder, Joint::Hip]
            .into_iter()
            .chain(LEG)
            .for_each(|it| swap(pose, it));
    }
    let walk = walk_in(&poses, &marked(&scene));
    assert_eq!(walk.view, View::Back);
    assert_measured_like(&walk, &truth(&scene));
}

#[test]
fn angles_are_the_same_in_both_directions_and_any_shape_of_picture() {
    for (scenario, image_size) in
        [(Scenario::Returning, [1280, 720]), (Scenario::Normal, [900, 1600])]
    {
        let mut scene = scenario.scene(Viewpoint::Side, 3);
        scene.camera.image_size = image_size;
        let truth = scene.truth().angles_deg;
        let traces = walk_in(&poses(&scene), &marked(&scene)).angles_deg.unwrap();
        let first = truth.time_s.partition_point(|time_s| *time_s < traces.time_s[0] - 0.01);
        for (joint, found) in &traces.joints {
            let pairs = found.iter().zip(&truth.joints[joint][first..]);
            let errors: Vec<f64> = pairs.filter_map(|(a, b)| Some(((*a)? - (*b)?).abs())).collect();
            let mean_deg = errors.iter().sum::<f64>() / errors.len() as f64;
            assert!(
                errors.len() > 60 && mean_deg < 3.5,
                "{joint} errs by {mean_deg} in {scenario:?}"
            );
        }
    }
}

#[test]
fn the_network_s_metres_give_no_lengths() {
    let scene = side_walk();
    let mut poses = poses(&scene);
    poses.iter_mut().flat_map(|pose| &mut pose.landmarks).for_each(|it| it.guess_m *= 1.4);
    assert_measured_like(&walk_in(&poses, &marked(&scene)), &truth(&scene));

    let walk = walk_in(&poses, &Setting { camera: None, ..marked(&scene) });
    assert_eq!(walk.withheld[&Measure::Speed], Reason::NoScale);
    assert_eq!(walk.withheld[&Measure::SteadySpeed], Reason::NoScale);
    assert!(walk.steps.iter().all(|step| step.length_m.is_none()));
}

#[test]
fn a_height_gives_metres_from_the_side_only() {
    let by_height = |scene: &Scene| {
        let height_m = Some(scene.truth().height_m);
        walk_in(&poses(scene), &Setting { camera: None, height_m, ..marked(scene) })
    };
    let speed_m_s = truth(&side_walk()).speed_m_s;
    assert_near(&by_height(&side_walk()), Measure::Speed, speed_m_s, 0.05 * speed_m_s);
    let along = Scenario::Normal.scene(Viewpoint::Corridor, 3);
    let unmeasured = walk_in(&poses(&along), &Setting { camera: None, ..marked(&along) });
    for walk in [by_height(&along), unmeasured] {
        assert_eq!(walk.withheld[&Measure::Speed], Reason::NeedsFloorMarks);
    }
}

#[test]
fn uneven_and_low_frame_rates_give_the_same_walk() {
    let (scene, mut random) = (Scene { frames_per_s: 60.0, ..side_walk() }, random());
    let mut uneven = poses(&scene);
    uneven.retain(|pose| random.random_bool(if pose.time_s < 2.5 { 0.3 } else { 0.9 }));
    assert_measured_like(&walk_in(&uneven, &marked(&scene)), &truth(&scene));

    let every = |nth| poses(&scene).into_iter().step_by(nth).collect::<Vec<_>>();
    assert_measured_like(&walk_in(&every(6), &marked(&scene)), &truth(&scene));
    assert_eq!(walks(findings(&every(10), &marked(&scene))), []);
}

#[test]
fn slow_motion_and_time_lapse_give_no_cadence_or_speed() {
    for (slowed, frames_per_s) in [(4.0, 120.0), (0.4, 30.0), (0.25, 7.5)] {
        let scene = Scene { frames_per_s, ..side_walk() };
        let mut poses = poses(&scene);
        poses.iter_mut().for_each(|pose| pose.time_s *= slowed);
        let walk = walk_in(&poses, &marked(&scene));
        for measure in [Measure::Cadence, Measure::Speed] {
            assert_eq!(walk.withheld[&measure], Reason::WrongClock, "slowed {slowed} times");
        }
    }
}

#[test]
fn jitter_adds_no_steps_and_delays_none() {
    let mut random = random();
    let mut jittered = |scene: &Scene| {
        let mut poses = poses(scene);
        let pixels =
            poses.iter_mut().flat_map(|it| &mut it.landmarks).flat_map(|it| it.pixel.iter_mut());
        pixels.for_each(|at| *at += random.random_range(-7.0..7.0));
        findings(&poses, &marked(scene))
    };
    let scene = side_walk();
    let (clean, walk) = (walk_in(&poses(&scene), &marked(&scene)), only_walk(jittered(&scene)));
    assert_measured_like(&walk, &truth(&scene));
    let delay_s = |step: &gaitd::assessment::Step| {
        clean.steps.iter().map(|it| step.end_s - it.end_s).find(|delay_s| delay_s.abs() < 0.1)
    };
    let delays_s: Vec<f64> = walk.steps.iter().filter_map(delay_s).collect();
    assert!((delays_s.iter().sum::<f64>() / delays_s.len() as f64).abs() < 0.01, "{delays_s:?}");

    for viewpoint in [Viewpoint::Side, Viewpoint::Corridor] {
        assert_eq!(walks(jittered(&Scenario::Standing.scene(viewpoint, 3))), []);
    }
}

#[test]
fn a_turn_splits_a_walk_and_closing_steps_are_no_asymmetry() {
    for viewpoint in [Viewpoint::Side, Viewpoint::Corridor] {
        let scene = Scenario::ThereAndBack.scene(viewpoint, 3);
        let (walks, truths) =
            (walks(findings(&poses(&scene), &marked(&scene))), scene.truth().walks);
        assert_eq!((walks.len(), truths.len()), (2, 2));
        for (walk, truth) in walks.iter().zip(&truths) {
            assert_timed_like(walk, truth);
            let pace_m_s = scene.actors[0].motion.person().gait.speed_m_s;
            assert_near(walk, Measure::SteadySpeed, pace_m_s, 0.04);
            match viewpoint {
                Viewpoint::Side => assert_near(walk, Measure::StepLengthSymmetry, 0.0, 6.0),
                _ => assert_eq!(walk.withheld[&Measure::StepLengthSymmetry], Reason::NeedsSideView),
            }
        }
    }
}

#[test]
fn a_hesitation_ends_a_walk_and_is_no_limp() {
    let scene = Scene::pass(Person::adult(3).at_speed(0.9), Viewpoint::Side, 0.0, 3);
    for held_s in [0.3, 0.5] {
        let from_s = truth(&scene).steps[3].end_s + 0.05;
        let mut hesitant = poses(&scene);
        let held = hesitant.partition_point(|pose| pose.time_s < from_s);
        let frames = (30.0 * held_s) as usize;
        hesitant.splice(held..held, vec![hesitant[held].clone(); frames]);
        let first_s = hesitant[0].time_s;
        (0..)
            .zip(&mut hesitant)
            .for_each(|(index, pose)| pose.time_s = first_s + f64::from(index) / 30.0);

        let walks = walks(findings(&hesitant, &marked(&scene)));
        assert!(walks.len() == 2 && walks[0].end_s < walks[1].start_s, "{walks:?}");
        for walk in walks {
            assert_near(&walk, Measure::Cadence, truth(&scene).cadence_per_min, 4.0);
            assert_near(&walk, Measure::Speed, truth(&scene).speed_m_s, 0.05);
        }
    }
}

#[test]
fn walking_backwards_is_refused() {
    for viewpoint in [Viewpoint::Side, Viewpoint::Corridor] {
        let scene = Scenario::Normal.scene(viewpoint, 3);
        let reversed: Vec<Pose> = poses(&scene)
            .into_iter()
            .rev()
            .map(|pose| Pose { time_s: 9.0 - pose.time_s, ..pose })
            .collect();
        let found = findings(&reversed, &marked(&scene));
        assert!(
            matches!(&found[..], [Finding::Refusal(it)] if it.refused == "walking backwards"),
            "{found:?}"
        );
    }
}

#[test]
fn changing_pace_is_neither_steady_nor_a_limp() {
    for scenario in [Scenario::SpeedingUp, Scenario::SlowingDown] {
        let scene = scenario.scene(Viewpoint::Side, 3);
        let walk = walk_in(&poses(&scene), &marked(&scene));
        assert_eq!(walk.withheld.get(&Measure::SteadySpeed), Some(&Reason::NotSteady), "{walk:?}");
        assert_near(&walk, Measure::StepLengthSymmetry, 0.0, 8.0);
        let unscaled = walk_in(&poses(&scene), &Setting { camera: None, ..marked(&scene) });
        assert_eq!(unscaled.withheld[&Measure::SteadySpeed], Reason::NotSteady);
    }
}

#[test]
fn where_a_clip_starts_changes_no_angle() {
    let scene = side_walk();
    let (poses, setting) = (poses(&scene), marked(&scene));
    let whole = walk_in(&poses, &setting);
    for skipped in [7, 16, 25] {
        let walk = walk_in(&poses[skipped..], &setting);
        for peak in
            [Measure::LeftHipFlexion, Measure::RightKneeFlexion, Measure::RightAnkleDorsiflexion]
        {
            assert_near(&walk, peak, whole.measures[&peak], 1.5);
        }
    }
}

#[test]
fn fewer_than_three_contacts_are_no_walk() {
    let scene = side_walk();
    for length in [0, 1, 2, 3, 25] {
        assert_eq!(findings(&poses(&scene)[40..][..length], &marked(&scene)), []);
    }
}

#[test]
fn a_distant_walker_gets_times_and_no_angles() {
    let mut scene = side_walk();
    scene.camera.position.y *= 5.0;
    let walk = walk_in(&poses(&scene), &Setting { camera: None, ..marked(&side_walk()) });
    assert_timed_like(&walk, &truth(&scene));
    assert_eq!(walk.withheld[&Measure::LeftKneeFlexion], Reason::TooSmall);
}

#[test]
fn confident_feet_off_the_silhouette_are_not_believed() {
    let scene = side_walk();
    let mut poses = poses(&scene);
    for pose in &mut poses {
        let knee_row =
            (pose.middle(Joint::Knee).y - pose.silhouette.origin.y) / pose.silhouette.cell_px;
        pose.silhouette.rows[knee_row as usize..].fill(0);
    }
    let found = findings(&poses, &marked(&scene));
    assert!(matches!(&found[..], [Finding::Refusal(it)] if it.refused == "the feet are hidden"));
}

#[test]
fn a_long_walk_is_split_to_fit_a_payload() {
    let start = Start { floor_m: [-3.0, 0.0], ..Start::default() };
    let mut person = Person::adult(3).at_speed(0.25);
    person.gait.cadence_per_min = 130.0;
    let actor = Actor::new(person, start, &[Action::Walk { distance_m: 6.0 }], 3);
    let scene = Scene::new(Viewpoint::Side, vec![actor], 3);
    let steps: Vec<usize> =
        walks(findings(&poses(&scene), &marked(&scene))).iter().map(|it| it.steps.len()).collect();
    assert!(steps.len() == 2 && steps.iter().sum::<usize>() > 42, "{steps:?}");
}

#[test]
fn posture_follows_the_truth_where_the_view_shows_it() {
    let measured = |viewpoint, change: fn(&mut gaitd::sim::Gait)| {
        let mut person = Person::adult(3);
        change(&mut person.gait);
        let scene = Scene::pass(person, viewpoint, 0.0, 3);
        (walk_in(&poses(&scene), &marked(&scene)), scene)
    };
    let (stooped, scene) = measured(Viewpoint::Side, |gait| {
        (gait.trunk_lean_deg, gait.sides[1].arm_swing, gait.sides[1].clearance_m) =
            (20.0, 0.0, 0.08);
    });
    assert_near(&stooped, Measure::TrunkLean, 20.0, 3.0);
    assert_near(&stooped, Measure::RightArmSwing, 0.0, 8.0);
    assert_near(&stooped, Measure::LeftArmSwing, 38.0, 12.0);
    let swing = scene.actors[0]
        .motion
        .footfalls()
        .iter()
        .find(|it| it.side == Side::Right && it.toe_off_s > 2.0)
        .unwrap();
    let toe_m = |phase: f64| {
        let time_s = swing.toe_off_s + phase * (swing.contact_s - swing.toe_off_s);
        scene.actors[0].skeleton(time_s).joint(Joint::Toe, Side::Right).z
    };
    let least_m = [0.4, 0.5, 0.6, 0.7].map(toe_m).into_iter().fold(f64::MAX, f64::min) - toe_m(1.6);
    assert!(least_m > 0.04);
    assert_near(&stooped, Measure::RightFootClearance, least_m, 0.015);
    assert_eq!(stooped.withheld[&Measure::LeftKneeFlexion], Reason::FarLeg);
    assert_eq!(stooped.withheld[&Measure::StepWidth], Reason::NeedsViewAlong);

    let (rolling, _) = measured(Viewpoint::Corridor, |gait| {
        (gait.step_width_m, gait.trunk_sway_deg) = (0.25, 6.0)
    });
    assert_near(&rolling, Measure::StepWidth, 0.25, 0.02);
    assert_near(&rolling, Measure::TrunkSway, 12.0, 3.0);
    assert_eq!(rolling.withheld[&Measure::TrunkLean], Reason::NeedsSideView);
}
