//! Frames in, findings out. `analyze`, `run` and `demo` all use this one pipeline.

mod backlog;

use anyhow::{Context, Result};

use self::backlog::Backlog;
use crate::assessment::Finding;
use crate::calibration::{CameraFile, SceneEdges};
use crate::frame::Frame;
use crate::gait::{Camera, Setting};
use crate::model::pose::PoseNetwork;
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

pub struct Pipeline {
    tracker: Tracker,
    /// Its picture size is that of the last frame.
    setting: Setting,
    marked_camera: Option<Camera>,
    knock_watch: KnockWatch,
    backlog: Backlog,
    last_frame_s: f64,
}

impl Pipeline {
    pub fn new(network: PoseNetwork, settings: Settings) -> Result<Self> {
        let Settings { camera: file, height_m, traces } = settings;
        let marked_camera =
            file.as_ref().map(Camera::from_marks).transpose().context(BAD_CAMERA_FILE)?;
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
            knock_watch: KnockWatch::new(file.and_then(|file| file.scene)),
            backlog: Backlog::default(),
            last_frame_s: f64::MIN,
        })
    }

    /// What has become certain with this frame: a walk is reported a few seconds after it ends.
    pub fn push(&mut self, frame: &Frame) -> Result<Vec<Finding>> {
        let mut findings = Vec::new();
        let image_size = [frame.width(), frame.height()];
        if image_size != self.setting.image_size || frame.time_s <= self.last_frame_s {
            let camera = self.marked_camera.as_ref().map(|camera| camera.for_image(image_size));
            let camera = camera.transpose().context(BAD_CAMERA_FILE)?;
            findings = self.finish();
            self.setting = Setting { image_size, camera, ..self.setting };
        }
        self.last_frame_s = frame.time_s;

        for (id, pose) in self.tracker.push(frame)? {
            self.backlog.add(id, pose);
        }
        if self.marked_camera.is_some() {
            self.knock_watch.check(&self.tracker);
            self.setting.camera_moved = self.knock_watch.has_moved();
        }
        let is_followed = |id: u64| self.tracker.people().any(|followed| followed == id);
        findings.extend(self.backlog.take_findings(is_followed, &self.setting));
        Ok(findings)
    }

    /// Reports whatever is under way. Call it when the frames end or break off; more may follow.
    pub fn finish(&mut self) -> Vec<Finding> {
        self.tracker.reset();
        self.backlog.take_findings(|_| false, &self.setting)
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
