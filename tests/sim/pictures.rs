//! The simulator's pictures, tracks and files agree with its truth.

use std::process::Command;

use anyhow::Result;
use gaitd::calibration::CameraFile;
use gaitd::camera::{Orientation, VideoFile};
use gaitd::model::Options;
use gaitd::model::pose::PoseNetwork;
use gaitd::pose::{Joint, Side};
use gaitd::sim::{Camera, Passes, Renderer, Scenario, Viewpoint};
use gaitd::vision::Tracker;

#[test]
fn pose_network_finds_the_true_joints_from_the_side_the_front_and_the_back() -> Result<()> {
    for (scenario, viewpoint) in [
        (Scenario::Normal, Viewpoint::Side),
        (Scenario::Normal, Viewpoint::Corridor),
        (Scenario::Returning, Viewpoint::Corridor),
    ] {
        let scene = scenario.scene(viewpoint, 0);
        let mut tracker = Tracker::new(PoseNetwork::load(&Options::default())?, Vec::new());
        let mut misses = Vec::new();
        for frame in scene.frames().skip(40).take(60) {
            for (_, pose) in tracker.push(&frame)? {
                let skeleton = scene.actors[0].skeleton(pose.time_s);
                for side in Side::BOTH {
                    let pixel =
                        |joint| scene.camera.project(skeleton.joint(joint, side), 0.0).unwrap();
                    let leg_px = (pixel(Joint::Hip) - pixel(Joint::Ankle)).norm();
                    misses.extend(
                        [Joint::Hip, Joint::Knee, Joint::Ankle, Joint::Heel, Joint::Toe].map(
                            |joint| {
                                (pose.joint(joint, side).pixel.cast() - pixel(joint)).norm()
                                    / leg_px
                            },
                        ),
                    );
                }
            }
        }
        misses.sort_by(f64::total_cmp);
        assert!(misses.len() > 400, "{scenario:?} {viewpoint:?}: {} landmarks", misses.len());
        let median = misses[misses.len() / 2];
        assert!(median < 0.05, "{scenario:?} {viewpoint:?}: off by {median:.3} legs");
    }
    Ok(())
}

#[test]
fn a_track_lies_on_the_person_in_the_picture() {
    let mut scene = Scenario::Normal.scene(Viewpoint::Oblique, 1);
    (scene.camera.barrel, scene.camera.pan_deg_s) = (0.15, -2.0);
    let tracks = scene.tracks();
    let pose = &tracks[0].poses[70];
    let mut renderer = Renderer::new(scene.camera, 0.0, scene.seed);
    let [with, without] = [&scene.actors[..], &[]].map(|actors| renderer.draw(actors, pose.time_s));

    assert_eq!(tracks.len(), 1);
    assert!(pose.scene_shift_px.x < -50.0, "{}", pose.scene_shift_px);
    for joint in [Joint::Shoulder, Joint::Hip, Joint::Knee, Joint::Ankle] {
        let pixel = pose.joint(joint, Side::Left).pixel;
        let at = pixel.y as usize * with.width() + pixel.x as usize;
        assert!(pose.silhouette.covers(pixel), "{joint:?}");
        assert_ne!(with.luma()[at], without.luma()[at], "{joint:?}");
    }
}

#[test]
fn floor_marks_give_back_the_camera() -> Result<()> {
    for viewpoint in [Viewpoint::Side, Viewpoint::Corridor, Viewpoint::Oblique] {
        for barrel in [0.0, 0.15] {
            let camera = Camera { barrel, ..Camera::new(viewpoint) };
            let fitted = gaitd::gait::Camera::from_marks(&camera.file())?;
            assert!((fitted.position() - camera.position).norm() < 0.03, "{camera:?}: {fitted:?}");
        }
    }
    Ok(())
}

#[test]
fn passes_repeat_with_their_seed_and_differ_from_one_another() {
    let frame = |seed| Passes::new(seed).nth(30).expect("they never end");
    assert_eq!(frame(5), frame(5));
    assert_ne!(frame(5), frame(6));
    for seed in 0..20 {
        let [first, second] = [3.0, 12.0].map(|time_s| Passes::truth_at(seed, time_s));
        assert!(first.steps.len() >= 5 && second.steps.len() >= 5);
        assert_ne!(first.speed_m_s, second.speed_m_s);
    }
}

#[test]
fn simulate_writes_a_video_with_its_camera_file_and_truth() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let video = folder.path().join("-a: walk.mp4");
    let simulate = |video| {
        let flags = "simulate --scenario child --lines 180 --fps 25 --noise 2".split(' ');
        Command::new(env!("CARGO_BIN_EXE_gaitd")).args(flags).arg(video).output()
    };
    assert!(simulate(video.clone())?.status.success());

    let truth: serde_json::Value =
        serde_json::from_slice(&std::fs::read(video.with_extension("truth.json"))?)?;
    assert_eq!((&truth["view"], &truth["height_m"]), (&"side".into(), &1.0.into()));
    assert!(truth["steps"][0]["length_m"].is_f64() && truth["speed_m_s"].is_f64());
    assert_eq!(CameraFile::read(&video.with_extension("camera.toml"))?.image_size, [320, 180]);
    let mut frames = VideoFile::open(&video, Orientation::default())?;
    for time_s in truth["angles_deg"]["time_s"].as_array().expect("times") {
        let frame = frames.next_frame()?.expect("a frame for each time");
        assert!((frame.time_s - time_s.as_f64().expect("a time")).abs() < 1e-3);
    }
    assert!(frames.next_frame()?.is_none());

    let refused = simulate(folder.path().join("no such folder/walk.mp4"))?;
    assert_eq!(refused.status.code(), Some(1));
    assert!(String::from_utf8(refused.stderr)?.contains("cannot write the video"));
    Ok(())
}
