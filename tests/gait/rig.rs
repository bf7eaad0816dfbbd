//! Two ways to measure a scene: from its pixels, and from the poses that a perfect network would give.

use gaitd::assessment::{Assessment, EventKind, Finding, Measure};
use gaitd::frame::Frame;
use gaitd::gait::{self, Camera, Setting};
use gaitd::model::Options;
use gaitd::model::pose::PoseNetwork;
use gaitd::pipeline::{Pipeline, Settings};
use gaitd::pose::Pose;
use gaitd::sim::{Scene, WalkTruth};

pub fn network() -> PoseNetwork {
    PoseNetwork::load(&Options::default()).unwrap()
}

/// With floor marks, and a sensor's noise.
pub fn filmed(scene: &Scene) -> Vec<Finding> {
    filmed_with(scene, |_| {})
}

pub fn filmed_with(scene: &Scene, mut retouch: impl FnMut(&mut Frame)) -> Vec<Finding> {
    let settings = Settings { camera: Some(scene.camera_file()), ..Settings::default() };
    let mut pipeline = Pipeline::new(network(), settings).unwrap();
    let mut findings = Vec::new();
    for mut frame in (Scene { noise: 2.0, ..scene.clone() }).frames() {
        retouch(&mut frame);
        findings.extend(pipeline.push(&frame).unwrap());
    }
    findings.extend(pipeline.finish());
    findings
}

pub fn marked(scene: &Scene) -> Setting {
    Setting {
        image_size: scene.camera.image_size,
        camera: Some(Camera::from_marks(&scene.camera_file()).unwrap()),
        camera_moved: false,
        height_m: None,
        traces: true,
    }
}

pub fn poses(scene: &Scene) -> Vec<Pose> {
    scene.tracks().swap_remove(0).poses
}

pub fn walks(findings: Vec<Finding>) -> Vec<Assessment> {
    let walk = |finding| if let Finding::Walk(walk) = finding { Some(*walk) } else { None };
    findings.into_iter().filter_map(walk).collect()
}

#[track_caller]
pub fn only_walk(findings: Vec<Finding>) -> Assessment {
    let description = format!("{findings:?}");
    let [walk] =
        walks(findings).try_into().unwrap_or_else(|_| panic!("not one walk: {description}"));
    walk
}

#[track_caller]
pub fn walk_in(poses: &[Pose], setting: &Setting) -> Assessment {
    only_walk(gait::findings(poses, setting))
}

#[track_caller]
pub fn assert_near(walk: &Assessment, measure: Measure, expected: f64, within: f64) {
    let found = walk.measures.get(&measure).unwrap_or_else(|| panic!("{measure:?} in {walk:?}"));
    assert!((found - expected).abs() <= within, "{measure:?} is {found} for {expected:.3}");
}

/// Every contact in the time that both cover is the right foot's, and none is missing.
#[track_caller]
pub fn assert_timed_like(walk: &Assessment, truth: &WalkTruth) {
    const WITHIN_S: f64 = 0.08;
    for (these, those) in [(&walk.events[..], &truth.events[..]), (&truth.events, &walk.events)] {
        let shared_s =
            walk.start_s.max(truth.start_s) + WITHIN_S..walk.end_s.min(truth.end_s) - WITHIN_S;
        for event in these.iter().filter(|it| it.kind == EventKind::InitialContact) {
            let is_matched = those.iter().any(|other| {
                (other.kind, other.side) == (event.kind, event.side)
                    && (other.time_s - event.time_s).abs() < WITHIN_S
            });
            assert!(is_matched || !shared_s.contains(&event.time_s), "{event:?} in {those:?}");
        }
    }
    assert_near(walk, Measure::Cadence, truth.cadence_per_min, 0.025 * truth.cadence_per_min);
}

#[track_caller]
pub fn assert_measured_like(walk: &Assessment, truth: &WalkTruth) {
    assert_timed_like(walk, truth);
    assert_near(walk, Measure::Speed, truth.speed_m_s, 0.04);
    assert_near(walk, Measure::StepLength, truth.step_length_m, 0.03);
}

pub fn truth(scene: &Scene) -> WalkTruth {
    scene.truth().longest.unwrap()
}
