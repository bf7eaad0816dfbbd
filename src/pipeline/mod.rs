//! Frames in, findings out. `analyze`, `run` and `demo` all use this one pipeline.

mod backlog;
mod reader;

use anyhow::{Context, Result};

use self::backlog::Backlog;
pub use self::reader::Reader;
use self::reader::Readers;
use crate::assessment::{Finding, TestKind};
use crate::calibration::{CameraFile, SceneEdges};
use crate::frame::Frame;
use crate::gait::timed::Stopwatch;
use crate::gait::{Camera, Setting};
pub use crate::model::pose::{Description, PoseNetwork};
pub use crate::nets::evgs::EvgsNetwork;
use crate::nets::pattern;
pub use crate::nets::pattern::PatternNetwork;
pub use crate::nets::signature::SignatureNetwork;
use crate::pose::Pose;
use crate::vision::{KnockWatch, Tracker};

const BAD_CAMERA_FILE: &str = "cannot use the camera file";

#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub camera: Option<CameraFile>,
    /// The walker's standing height, which gives metres from the side where there are no floor marks.
    pub height_m: Option<f64>,
    /// Adds the joint angles of every frame to each walk.
    pub traces: bool,
}

/// The engine and the weights of a pipeline that is made of these networks.
pub fn describe(network: &PoseNetwork, patterns: &PatternNetwork) -> Description {
    let mut description = network.describe();
    description.models.insert(pattern::NAME.into(), patterns.sha256.clone());
    description
}

pub struct Pipeline {
    tracker: Tracker,
    /// Its picture size is that of the last frame.
    setting: Setting,
    marked_camera: Option<Camera>,
    marked_scene: Option<SceneEdges>,
    knock_watch: KnockWatch,
    backlog: Backlog,
    readers: Readers,
    /// `f64::MIN` until a frame has come, and again after `finish`.
    last_frame_s: f64,
    last_poses: Vec<(u64, Pose)>,
    stopwatch: Option<Stopwatch>,
}

impl Pipeline {
    pub fn new(network: PoseNetwork, settings: Settings) -> Result<Self> {
        let Settings { camera: file, height_m, traces } = settings;
        let marked_camera =
            file.as_ref().map(Camera::from_marks).transpose().context(BAD_CAMERA_FILE)?;
        let marked_scene = file.as_ref().and_then(|file| file.scene.clone());
        Ok(Self {
            tracker: Tracker::new(
                network,
                file.as_ref().map(CameraFile::ignored_shares).unwrap_or_default(),
            ),
            setting: Setting {
                image_size: [0, 0],
                camera: None,
                camera_moved: false,
                height_m,
                traces,
            },
            marked_camera,
            knock_watch: KnockWatch::new(marked_scene.clone()),
            marked_scene,
            backlog: Backlog::default(),
            readers: Readers::default(),
            last_frame_s: f64::MIN,
            last_poses: Vec::new(),
            stopwatch: None,
        })
    }

    /// Names each walk's pattern.
    pub fn with_patterns(self, network: PatternNetwork, with_attention: bool) -> Self {
        self.with_reader(Box::new(move |walk, poses| network.read(walk, poses, with_attention)))
    }

    /// Gives each walk a signature. Without a network, nothing is kept or computed for them.
    pub fn with_signatures(mut self, network: Option<SignatureNetwork>) -> Self {
        let Some(network) = network else { return self };
        self.keep_greys();
        self.with_reader(Box::new(move |walk, poses| network.read(walk, poses)))
    }

    /// Adds the network's scores to each walk's measured ones. Without it, nothing is kept for them.
    pub fn with_evgs(mut self, network: Option<EvgsNetwork>) -> Self {
        let Some(network) = network else { return self };
        self.keep_greys();
        self.with_reader(Box::new(move |walk, poses| network.read(walk, poses)))
    }

    /// For readers that look within a silhouette.
    pub fn keep_greys(&mut self) {
        self.tracker.keep_greys();
    }

    pub fn with_reader(mut self, reader: Reader) -> Self {
        self.readers.0.push(reader);
        self
    }

    /// What has become certain with this frame: a walk is reported a few seconds after it ends.
    pub fn push(&mut self, frame: &Frame) -> Result<Vec<Finding>> {
        let mut findings = Vec::new();
        let image_size = [frame.width(), frame.height()];
        if image_size != self.setting.image_size || frame.time_s <= self.last_frame_s {
            let camera = self.marked_camera.as_ref().map(|camera| camera.for_image(image_size));
            let camera = camera.transpose().context(BAD_CAMERA_FILE)?;
            if self.last_frame_s > f64::MIN {
                findings = self.finish();
            }
            self.setting = Setting { image_size, camera, ..self.setting };
        }
        self.last_frame_s = frame.time_s;

        self.last_poses = self.tracker.push(frame)?;
        for (id, pose) in &self.last_poses {
            self.backlog.add(*id, pose.clone());
        }
        if self.marked_camera.is_some() {
            self.knock_watch.check(&self.tracker);
            self.setting.camera_moved = self.knock_watch.has_moved();
        }
        let is_followed = |id: u64| self.tracker.people().any(|followed| followed == id);
        findings.extend(self.backlog.take_findings(is_followed, &self.setting, &mut self.readers));
        let camera = self.setting.camera.as_ref().filter(|_| !self.setting.camera_moved);
        if let Some(test) =
            self.stopwatch.as_mut().and_then(|it| it.watch(frame.time_s, &self.last_poses, camera))
        {
            self.stopwatch = None;
            findings.push(Finding::Test(test.into()));
        }
        Ok(findings)
    }

    /// Reports whatever is under way. Call it when the frames end or break off; more may follow.
    pub fn finish(&mut self) -> Vec<Finding> {
        self.tracker.reset();
        self.last_frame_s = f64::MIN;
        let mut findings = self.backlog.take_findings(|_| false, &self.setting, &mut self.readers);
        findings.extend(self.stopwatch.take().map(|it| Finding::Test(it.finish().into())));
        findings
    }

    /// Forgets what earlier frames showed of the room, so that recordings do not judge each other.
    pub fn start_recording(&mut self) {
        self.knock_watch = KnockWatch::new(self.marked_scene.clone());
    }

    /// Times a test in the frames to come, from `go_s` on their clock or else from the first
    /// movement. Exactly one `Finding::Test` follows, from `finish` at the latest.
    pub fn start_test(&mut self, kind: TestKind, go_s: Option<f64>) {
        self.stopwatch = Some(Stopwatch::new(kind, go_s));
    }

    pub fn is_testing(&self) -> bool {
        self.stopwatch.is_some()
    }

    /// Of the people in the last frame, with their ids.
    pub fn poses(&self) -> &[(u64, Pose)] {
        &self.last_poses
    }

    /// How many people are being followed.
    pub fn people(&self) -> usize {
        self.tracker.people().count()
    }

    /// Whether the camera has been knocked from where its floor marks were placed.
    pub fn camera_moved(&self) -> bool {
        self.setting.camera_moved
    }

    /// What a knock is judged against: the camera file's scene, or else the first clear view of the
    /// empty room. Keep it, and give it back in the camera file, to notice a knock while switched off.
    pub fn scene(&self) -> Option<&SceneEdges> {
        self.knock_watch.reference()
    }
}
