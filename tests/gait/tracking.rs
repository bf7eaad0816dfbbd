//! The motion gate and the tracker.

use std::collections::{BTreeMap, BTreeSet};

use gaitd::calibration::Zone;
use gaitd::pipeline::{Pipeline, Settings};
use gaitd::pose::Joint;
use gaitd::sim::{Action, Actor, Person, Scenario, Scene, Start, Viewpoint};
use gaitd::vision::Tracker;

use crate::rig::network;

#[test]
fn an_empty_room_costs_no_inference_though_noisy_and_flickering() {
    let scene = Scene { duration_s: 3.0, noise: 6.0, ..Scene::new(Viewpoint::Corridor, vec![], 1) };
    let mut tracker = Tracker::new(network(), Vec::new());
    for (index, mut frame) in scene.frames().enumerate() {
        frame.planes_mut()[0].iter_mut().for_each(|it| *it = it.saturating_add(index as u8 % 7));
        assert_eq!(tracker.push(&frame).unwrap(), []);
    }
    assert_eq!(tracker.looks(), 0);
}

#[test]
fn faint_moving_shadows_cost_few_looks() {
    let scene = Scene { duration_s: 6.0, ..Scene::new(Viewpoint::Corridor, vec![], 1) };
    let mut tracker = Tracker::new(network(), Vec::new());
    for (index, mut frame) in scene.frames().enumerate() {
        let (width, left) = (frame.width(), 100 + 37 * index % 1000);
        for row in frame.planes_mut()[0].chunks_mut(width).skip(500).take(60) {
            row[left..][..60].iter_mut().for_each(|it| *it = it.saturating_sub(12));
        }
        assert_eq!(tracker.push(&frame).unwrap(), []);
    }
    assert!((10..40).contains(&tracker.looks()), "{} looks", tracker.looks());
}

#[test]
fn a_lone_walker_gets_a_mask_in_every_other_frame_unless_a_network_needs_them_all() {
    let carried_share = |keeps_greys: bool| {
        let mut tracker = Tracker::new(network(), Vec::new());
        keeps_greys.then(|| tracker.keep_greys());
        let scene = Scenario::Normal.scene(Viewpoint::Side, 2);
        let frames = scene.frames().skip(50).take(40);
        let poses: Vec<_> = frames.flat_map(|frame| tracker.push(&frame).unwrap()).collect();
        assert!(poses.iter().all(|(_, it)| it.silhouette.covers(it.middle(Joint::Hip))));
        poses.iter().filter(|(_, it)| it.is_silhouette_carried).count() as f64 / poses.len() as f64
    };
    assert!((0.3..=0.5).contains(&carried_share(false)));
    assert_eq!(carried_share(true), 0.0);
}

#[test]
fn three_people_who_cross_are_never_mixed() {
    let walker = |seed, floor_m, heading_deg| {
        let start = Start { floor_m, heading_deg, time_s: -1.0, seated: false };
        Actor::new(Person::adult(seed), start, &[Action::Walk { distance_m: 8.0 }], seed)
    };
    let actors = vec![
        walker(1, [-3.2, 0.0], 0.0),
        walker(2, [3.2, 0.8], 180.0),
        walker(3, [-1.8, 1.6], 0.0),
    ];
    let scene = Scene { duration_s: 4.5, ..Scene::new(Viewpoint::Side, actors, 1) };
    let mut tracker = Tracker::new(network(), Vec::new());
    let (mut actors_by_id, mut most_at_once) = (BTreeMap::<u64, BTreeSet<usize>>::new(), 0);

    for frame in scene.frames() {
        let seen = tracker.push(&frame).unwrap();
        most_at_once = most_at_once.max(seen.len());
        for (id, pose) in seen {
            let is_here = |&actor: &usize| {
                let hips = scene.actors[actor].skeleton(frame.time_s).mid_hip();
                let pixel = scene.camera.project(hips, frame.time_s).unwrap();
                (pixel.cast() - pose.middle(Joint::Hip)).norm() < 60.0
            };
            assert!(pose.silhouette.covers(pose.middle(Joint::Hip)));
            // While two overlap, either would do.
            if let [actor] = (0..3).filter(is_here).collect::<Vec<_>>()[..] {
                actors_by_id.entry(id).or_default().insert(actor);
            }
        }
    }
    assert_eq!(most_at_once, 3);
    assert!(actors_by_id.values().all(|actors| actors.len() == 1), "{actors_by_id:?}");
}

#[test]
fn a_walker_costs_little_more_than_a_look_a_frame_and_none_in_an_ignored_zone() {
    let scene = Scenario::Normal.scene(Viewpoint::Side, 2);
    let left_half = Zone { pixels: vec![[0.0, 0.0], [0.5, 0.0], [0.5, 1.0], [0.0, 1.0]] };
    let (mut tracker, mut poses) = (Tracker::new(network(), vec![left_half]), Vec::new());
    scene.frames().for_each(|frame| poses.extend(tracker.push(&frame).unwrap()));

    assert!(poses.len() > 45 && tracker.looks() < poses.len() as u64 + 40, "{}", tracker.looks());
    assert!(poses.iter().all(|(_, pose)| pose.middle(Joint::Hip).x >= 640.0));
}

#[test]
fn a_tilt_or_turn_of_one_degree_is_noticed_in_any_room_and_dimmed_lights_are_not() {
    for (seed, viewpoint) in
        (0..6).zip([Viewpoint::Corridor, Viewpoint::Oblique, Viewpoint::Side].repeat(2))
    {
        let room = Scene {
            duration_s: 1.5,
            frames_per_s: 4.0,
            noise: 2.0,
            ..Scene::new(viewpoint, vec![], seed)
        };
        let settings = Settings { camera: Some(room.camera_file()), ..Settings::default() };
        let (mut pipeline, mut time_s) = (Pipeline::new(network(), settings).unwrap(), 0.0);
        let mut has_moved_after = |aim_m: [f64; 3], brightness: f32| {
            let mut room = room.clone();
            room.camera.target += nalgebra::Vector3::from(aim_m);
            for mut frame in room.frames() {
                time_s += 0.25;
                frame.time_s = time_s;
                frame.planes_mut()[0]
                    .iter_mut()
                    .for_each(|it| *it = (f32::from(*it) * brightness) as u8);
                pipeline.push(&frame).unwrap();
            }
            pipeline.camera_moved()
        };

        let still = [0.0; 3];
        for knock_m in [[0.0, 0.0, 0.08], [0.0, 0.0, -0.5], [0.08, 0.08, 0.0]] {
            assert!(!has_moved_after(still, 1.0) && !has_moved_after(still, 0.5), "{seed}");
            assert!(has_moved_after(knock_m, 1.0), "{knock_m:?} from the {viewpoint:?}, {seed}");
        }
        pipeline.start_recording();
        assert_eq!(pipeline.scene(), None);
    }
}
