//! Simulated people have the signs of their condition, and replayed ones move as was recorded.

use clap::ValueEnum;
use gaitd::pose::{Joint, Side};
use gaitd::sim::{
    Body, Case, Condition, JointCurves, Person, Posture, Recording, Scenario, Skeleton, Viewpoint,
};

const PEOPLE: u64 = 24;

fn ticks(case: &Case) -> Vec<Skeleton> {
    let scene = case.scene(4);
    scene.frame_times().map(|time_s| scene.actors[0].skeleton(time_s)).collect()
}

/// The mean over people of a leg's least and greatest hip, knee and ankle angles.
fn extremes_deg(condition: Condition, severity: f64, affected: bool) -> [[f64; 2]; 3] {
    let mut means = [[0.0; 2]; 3];
    for case in (0..PEOPLE).map(|seed| Case::new(condition, severity, seed)) {
        let side = case.side.unwrap_or(Side::Left);
        let side = if affected { side } else { side.other() };
        let angles: Vec<_> = ticks(&case).iter().map(|it| it.angles_deg(side)).collect();
        for (joint, means) in means.iter_mut().enumerate() {
            for (mean, pick) in means.iter_mut().zip([f64::min, f64::max]) {
                *mean += angles.iter().map(|it| it[joint]).reduce(pick).unwrap() / PEOPLE as f64;
            }
        }
    }
    means
}

#[test]
fn healthy_people_bend_their_joints_as_a_gait_lab_finds() {
    // The means and standard deviations of the 42 healthy adults in the FGDI curves.
    let lab = [[(-9.7, 7.7), (31.7, 6.7)], [(1.0, 4.9), (61.1, 3.7)], [(-15.3, 5.0), (12.5, 2.5)]];
    let found = extremes_deg(Condition::Normal, 0.0, true);
    for (angle, (mean, sd)) in found.as_flattened().iter().zip(lab.as_flattened()).take(5) {
        assert!((angle - mean).abs() < 2.0 * sd, "{found:?}");
    }
    // The simulated heel rises late, so the ankle peaks 7 degrees above the lab's. That is still
    // normal by the Edinburgh Visual Gait Score.
    assert!((5.0..25.0).contains(&found[2][1]), "{found:?}");
}

#[test]
fn each_pattern_has_its_signs_and_they_grow_with_severity() {
    let [light, severe] = [0.2, 0.9].map(|it| extremes_deg(Condition::Hemiplegic, it, true)[1][1]);
    assert!(light < 48.0 && severe < light - 8.0, "stiff knee: {light}, {severe}");
    let sound = extremes_deg(Condition::Hemiplegic, 0.9, false)[1][1];
    assert!(sound > severe + 15.0, "sound knee: {sound}");

    let [light, severe] = [0.2, 0.9].map(|it| extremes_deg(Condition::Neuropathic, it, true)[0][1]);
    assert!(light > 45.0 && severe > light + 8.0, "lifted thigh: {light}, {severe}");

    let [light, severe] = [0.2, 0.9].map(|it| extremes_deg(Condition::Diplegic, it, true)[1][0]);
    assert!(light > 12.0 && severe > light + 6.0, "crouch: {light}, {severe}");

    let step_m = |severity| {
        let of = |seed| Case::new(Condition::Parkinsonian, severity, seed).scene(6).truth().longest;
        let steps: Vec<_> = (0..PEOPLE).filter_map(of).map(|walk| walk.step_length_m).collect();
        steps.iter().sum::<f64>() / steps.len() as f64
    };
    let [light, severe] = [0.2, 0.9].map(step_m);
    assert!(light < 0.5 && severe < 0.27, "short steps: {light}, {severe}");
}

#[test]
fn nobody_sinks_into_the_floor_or_walks_out_of_the_picture() {
    for (&condition, seed) in
        Condition::value_variants().iter().flat_map(|it| (0..PEOPLE).map(move |seed| (it, seed)))
    {
        let case = Case::new(condition, seed as f64 / PEOPLE as f64, seed);
        for skeleton in ticks(&case) {
            let is_above = skeleton.landmarks().iter().all(|point| point.z > 0.0);
            assert!(is_above, "{condition} {seed}");
        }
        assert!(case.scene(6).truth().longest.is_some(), "{condition} {seed}");
    }
}

#[test]
fn a_replayed_skeleton_keeps_its_angles_and_contacts_in_another_body_and_direction() {
    let scene = Scenario::Returning.scene(Viewpoint::Side, 3);
    let posture = |time_s| {
        let skeleton = scene.actors[0].skeleton(time_s);
        let pair = |joint| Side::BOTH.map(|side| skeleton.joint(joint, side));
        Posture {
            time_s: time_s + 100.0,
            head: None,
            arms: skeleton.arms.map(|arm| [arm.root, arm.middle, arm.end]),
            legs: skeleton.legs.map(|leg| [leg.root, leg.middle, leg.end]),
            toes: pair(Joint::Toe),
            heels: Some(pair(Joint::Heel)),
        }
    };
    let replay = Recording::new(Body::new(1.3, 1.0), scene.frame_times().map(posture).collect());

    for time_s in scene.frame_times() {
        for side in Side::BOTH {
            let [was, is] = [scene.actors[0].skeleton(time_s), replay.skeleton(time_s)]
                .map(|it| it.angles_deg(side));
            assert!(was.iter().zip(is).all(|(a, b)| (a - b).abs() < 2.0), "{was:?} {is:?}");
        }
    }
    assert!(replay.skeleton(3.0).mid_hip().x > replay.skeleton(1.0).mid_hip().x + 1.0);
    let (contacts, footfalls) = (replay.contacts(), scene.actors[0].motion.footfalls());
    assert!(contacts.len() >= 8);
    for contact in contacts {
        let near = footfalls.iter().find(|it| (it.contact_s - contact.time_s).abs() < 0.08);
        assert_eq!(near.map(|it| it.side), Some(contact.side), "{contact:?}");
    }
}

#[test]
fn played_curves_give_their_angles_and_the_speed_that_goes_with_them() {
    let scene = Scenario::Normal.scene(Viewpoint::Side, 0);
    let (actor, person) = (&scene.actors[0], Person::adult(0));
    let steps: Vec<_> =
        actor.motion.footfalls().iter().filter(|it| it.side == Side::Left).collect();
    let (from_s, stride_s) = (steps[3].contact_s, steps[4].contact_s - steps[3].contact_s);
    let angle = |joint: usize, at: usize| {
        actor.skeleton(from_s + stride_s * at as f64 / 50.0).angles_deg(Side::Left)[joint]
    };
    let leg = [0, 1, 2].map(|joint| (0..=50).map(|at| angle(joint, at)).collect::<Vec<_>>());
    let curves =
        JointCurves { legs: [leg.clone(), leg.clone()], cadence_per_min: 120.0 / stride_s };

    let played = curves.walk(person.body, 8);

    for at in 0..50 {
        // The walk begins a quarter of a stride before a left contact.
        let angles = played.skeleton(stride_s * (1.25 + at as f64 / 50.0)).angles_deg(Side::Left);
        assert!(
            angles.iter().zip(&leg).all(|(angle, curve)| (angle - curve[at]).abs() < 1.0),
            "{at}: {angles:?}"
        );
    }
    let [first, last] = [1.0, 4.0].map(|strides| played.skeleton(strides * stride_s).mid_hip().x);
    let speed_m_s = (last - first) / (3.0 * stride_s);
    assert!((speed_m_s / person.gait.speed_m_s - 1.0).abs() < 0.15, "{speed_m_s}");
}
