//! Simulated recordings, each made once in a run of the tests.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use gaitd::camera::VideoWriter;
use gaitd::sim::{Scenario, Scene, Viewpoint};

pub static TWO_WALKS: LazyLock<Clip> = LazyLock::new(|| Clip::of(small(Scenario::ThereAndBack)));
pub static ONE_WALK: LazyLock<Clip> = LazyLock::new(|| Clip::of(small(Scenario::Normal)));
pub static NOBODY: LazyLock<Clip> = LazyLock::new(|| {
    Clip::of(Scene { actors: Vec::new(), duration_s: 0.5, ..small(Scenario::Normal) })
});

/// Cheap to draw and to measure.
pub fn small(scenario: Scenario) -> Scene {
    let mut scene = scenario.scene(Viewpoint::Side, 1);
    (scene.camera.image_size, scene.frames_per_s) = ([640, 360], 20.0);
    scene
}

pub struct Clip {
    pub scene: Scene,
    mp4: Vec<u8>,
}

impl Clip {
    pub fn of(scene: Scene) -> Self {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("clip.mp4");
        let mut video =
            VideoWriter::create(&path, scene.camera.image_size, scene.frames_per_s).unwrap();
        scene.frames().for_each(|frame| video.write(&frame).unwrap());
        video.finish().unwrap();
        Self { mp4: std::fs::read(path).unwrap(), scene }
    }

    /// Each take shows the same, but is another recording to a unit.
    pub fn write(&self, dir: &Path, take: u32) -> PathBuf {
        let padding = [&12u32.to_be_bytes()[..], b"free", &take.to_be_bytes()].concat();
        let path = dir.join("clip.mp4");
        std::fs::write(&path, [&self.mp4[..], &padding].concat()).unwrap();
        path
    }
}
