//! The simulated body moves as a body can, and its truth says what it did.

use clap::ValueEnum;
use gaitd::assessment::{EventKind, LegJoint};
use gaitd::pose::{Joint, Side};
use gaitd::sim::{Person, Scenario, Scene, Skeleton, Viewpoint};

const TICK_S: f64 = 0.005;

/// Every scenario on foot, at three severities and with three bodies.
fn scenes() -> impl Iterator<Item = (String, Scene)> {
    let on_wheels = [Scenario::Wheelchair, Scenario::Trolley];
    let on_foot = Scenario::value_variants().iter().filter(move |it| !on_wheels.contains(it));
    on_foot.flat_map(|scenario| {
        [(0, 0.3), (1, 0.7), (2, 1.0)].map(|(seed, severity)| {
            (format!("{scenario:?} {seed}"), scenario.graded(severity, Viewpoint::Side, seed))
        })
    })
}

fn ticks(scene: &Scene) -> Vec<(f64, Skeleton)> {
    let times = (0..(scene.duration_s / TICK_S) as u32).map(|tick| f64::from(tick) * TICK_S);
    times.map(|time_s| (time_s, scene.actors[0].skeleton(time_s))).collect()
}

#[test]
fn bones_keep_their_length_and_feet_neither_slide_nor_sink_nor_jump() {
    for (name, scene) in scenes() {
        let motion = &scene.actors[0].motion;
        let body = motion.person().body;
        let fastest_m_s = 3.0 + 3.0 * motion.person().gait.speed_m_s;
        for [(time_s, now), (next_s, next)] in ticks(&scene).array_windows() {
            for side in Side::BOTH {
                let at = |joint| now.joint(joint, side);
                let moved = |joint| (next.joint(joint, side) - at(joint)).norm();
                let place = || format!("{name}, {side} at {time_s:.3} s");
                let sole = now.feet[side as usize].translation.vector;
                assert!((at(Joint::Ankle).coords - sole).norm() < 1e-6, "{}", place());
                assert!(((at(Joint::Hip) - at(Joint::Knee)).norm() - body.thigh_m).abs() < 1e-9);
                assert!(((at(Joint::Ankle) - at(Joint::Knee)).norm() - body.shank_m).abs() < 1e-9);
                for joint in [Joint::Hip, Joint::Knee, Joint::Heel, Joint::Toe, Joint::Wrist] {
                    assert!(moved(joint) < fastest_m_s * TICK_S, "{joint:?} jumps: {}", place());
                }

                let gap_m = at(Joint::Heel).z.min(at(Joint::Toe).z) - body.sole_m();
                let steps = || motion.footfalls().iter().filter(|step| step.side == side);
                if steps().any(|step| step.toe_off_s + 1e-4 < *time_s && *next_s < step.contact_s) {
                    assert!(gap_m > 0.0, "scuffs: {}", place());
                } else if steps().all(|step| *next_s < step.toe_off_s || step.contact_s < *time_s) {
                    assert!(gap_m.abs() < 1e-9, "floats or sinks: {}", place());
                    assert!(
                        moved(Joint::Heel).min(moved(Joint::Toe)) < 1e-4,
                        "slides: {}",
                        place()
                    );
                }
            }
        }
    }
}

/// The expected values are the free-pace means of Schwartz et al. 2008, at every tenth of the cycle.
#[test]
fn normal_joint_curves_are_those_of_real_people() {
    let real_deg = [
        [36.0, 32.5, 23.0, 11.5, 2.0, -5.0, -1.0, 17.5, 32.0, 37.0],
        [6.0, 18.0, 16.0, 10.0, 6.0, 11.5, 34.0, 58.0, 50.0, 19.0],
        [-2.0, -2.0, 5.0, 8.5, 11.0, 10.0, -14.0, -11.5, 1.0, 1.0],
    ];
    for seed in 0..4 {
        let scene = Scene::pass(Person::adult(seed).at_speed(1.3), Viewpoint::Side, 0.0, seed);
        let steps = &scene.actors[0].motion.footfalls()[5..8];
        for (joint, real_deg) in real_deg.iter().enumerate() {
            let miss_deg = |(tenth, real_deg): (usize, &f64)| {
                let stride_s = steps[2].contact_s - steps[0].contact_s;
                let skeleton =
                    scene.actors[0].skeleton(steps[0].contact_s + stride_s * tenth as f64 / 10.0);
                (skeleton.angles_deg(steps[0].side)[joint] - real_deg).abs()
            };
            let mean_deg = real_deg.iter().enumerate().map(miss_deg).sum::<f64>() / 10.0;
            assert!(mean_deg < 3.0, "joint {joint} of person {seed} is off by {mean_deg:.1}");
        }
    }
}

#[test]
fn truth_gives_the_pace_that_was_asked_for_from_every_viewpoint() {
    for (scenario, speed_m_s, cadence) in
        [(Scenario::Slow, 0.2, 54.0), (Scenario::Child, 1.0, 170.0)]
    {
        for &viewpoint in Viewpoint::value_variants() {
            let walk = scenario.scene(viewpoint, 3).truth().longest.expect("a walk");
            assert!((walk.speed_m_s / speed_m_s - 1.0).abs() < 0.02, "{walk:?}");
            assert!((walk.cadence_per_min / cadence - 1.0).abs() < 0.02, "{walk:?}");
            assert!(walk.events.is_sorted_by_key(|event| event.time_s));
            let contacts = walk.events.iter().filter(|it| it.kind == EventKind::InitialContact);
            assert_eq!(contacts.count(), walk.steps.len() + 1);
        }
    }
}

#[test]
fn turns_and_stops_end_a_walk_and_other_movement_is_none() {
    use Scenario::*;
    let walks = |scenario: Scenario| scenario.scene(Viewpoint::Side, 0).truth().walks.len();
    assert_eq!([ThereAndBack, Freezing, Tug].map(walks), [2; 3]);
    assert_eq!([Running, Wheelchair, Trolley, Standing, Exercising, Sts5].map(walks), [0; 6]);
}

#[test]
fn severity_moves_the_peak_that_it_is_about() {
    let (lowest, highest) = (f64::min as fn(f64, f64) -> f64, f64::max as fn(f64, f64) -> f64);
    for (scenario, joint, extreme, change_deg) in [
        (Scenario::Crouch, LegJoint::RightKnee, lowest, 40.0),
        (Scenario::StiffKnee, LegJoint::RightKnee, highest, -25.0),
        (Scenario::DropFoot, LegJoint::RightAnkle, lowest, -25.0),
        (Scenario::HighSteps, LegJoint::RightKnee, highest, 30.0),
    ] {
        let [normal, mild, severe] = [0.0, 0.5, 1.0].map(|severity| {
            let angles = scenario.graded(severity, Viewpoint::Side, 0).truth().angles_deg;
            angles.joints[&joint].iter().flatten().copied().reduce(extreme).expect("frames")
        });
        let shares = [mild, severe].map(|peak| (peak - normal) / change_deg);
        assert!((0.3..0.8).contains(&shares[0]) && shares[1] > 0.9, "{scenario:?}: {shares:?}");
    }
}
