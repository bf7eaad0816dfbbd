//! Recordings of a simulated room, whose camera and walker are known exactly.

use std::path::{Path, PathBuf};

use gaitd::camera::VideoWriter;
use gaitd::sim::{Actor, Scene, Viewpoint};

pub const SIZE: [usize; 2] = [640, 360];

/// Small, to be drawn quickly.
pub fn scene(viewpoint: Viewpoint, actors: Vec<Actor>, frames_per_s: f64) -> Scene {
    let mut scene = Scene { frames_per_s, ..Scene::new(viewpoint, actors, 1) };
    scene.camera.image_size = SIZE;
    scene.duration_s = scene.duration_s.max(1.5);
    scene
}

pub fn film(scene: &Scene, dir: &Path, name: &str) -> PathBuf {
    let path = dir.join(name);
    let mut video = VideoWriter::create(&path, SIZE, scene.frames_per_s).unwrap();
    scene.frames().for_each(|frame| video.write(&frame).unwrap());
    video.finish().unwrap();
    path
}
