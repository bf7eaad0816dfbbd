//! Actors before a camera, for a stretch of time.

use nalgebra::Point2;

use super::camera::Shot;
use super::render::silhouette;
use super::{
    Action, Actor, Camera, Clutter, Person, Point, Recording, Renderer, Skeleton, Start, Viewpoint,
};
use crate::calibration::CameraFile;
use crate::frame::Frame;
use crate::pose::{Joint, Landmark, Pose, Silhouette, Track};

#[derive(Clone, Debug)]
pub struct Scene {
    /// What the truth calls the view; `camera` may have been changed since.
    pub viewpoint: Viewpoint,
    pub camera: Camera,
    /// The first is the one that the scene is about.
    pub actors: Vec<Actor>,
    pub clutter: Vec<Clutter>,
    pub duration_s: f64,
    pub frames_per_s: f64,
    /// The standard deviation of the sensor's noise, in grey levels.
    pub noise: f64,
    /// Sets the room's colours and the noise.
    pub seed: u64,
}

/// Far enough to be at full pace on arriving, and to be so until leaving.
const RUN_UP_M: f64 = 2.5;
/// Slow walkers cover less ground, so that a pass takes no longer than this.
const LONGEST_PASS_S: f64 = 14.0;

impl Scene {
    /// 720p at 30 frames a second, until the first actor's script has ended.
    pub fn new(viewpoint: Viewpoint, actors: Vec<Actor>, seed: u64) -> Self {
        Self {
            viewpoint,
            camera: Camera::new(viewpoint),
            duration_s: actors.first().map_or(0.0, |actor| actor.motion.end_s()),
            actors,
            clutter: Vec::new(),
            frames_per_s: 30.0,
            noise: 0.0,
            seed,
        }
    }

    /// One steady walk through the origin, under way from the first frame to the last. At a
    /// heading of 0 it goes from left to right, or towards a corridor camera; at 180, back.
    pub fn pass(person: Person, viewpoint: Viewpoint, heading_deg: f64, seed: u64) -> Self {
        let speed_m_s = person.gait.speed_m_s;
        let span_m = (speed_m_s * LONGEST_PASS_S).min(7.0);
        let (sin, cos) = heading_deg.to_radians().sin_cos();
        let back_m = span_m / 2.0 + RUN_UP_M;
        let start =
            Start { floor_m: [-back_m * cos, -back_m * sin], heading_deg, ..Start::default() };
        let script = [Action::Walk { distance_m: 2.0 * back_m }];
        let rehearsal = Actor::new(person.clone(), start, &script, seed);
        let arrival_s = (0..)
            .map(|tick| f64::from(tick) * 0.02)
            .find(|&time_s| rehearsal.skeleton(time_s).mid_hip().xy().coords.norm() < span_m / 2.0)
            .expect("the walk leads through the origin");
        let actor = Actor::new(person, Start { time_s: -arrival_s, ..start }, &script, seed);
        Self { duration_s: span_m / speed_m_s, ..Self::new(viewpoint, vec![actor], seed) }
    }

    /// For as long as the recording lasts, from the side.
    pub fn replay(person: Person, recording: Recording, seed: u64) -> Self {
        let duration_s = recording.duration_s();
        Self {
            duration_s,
            ..Self::new(Viewpoint::Side, vec![Actor::replaying(person, recording)], seed)
        }
    }

    /// With a small camera at chest height that sees the first actor's whole walk through the
    /// origin. A bearing of 0 is ahead of them, and 90 on their left.
    pub fn seen_from(self, bearing_deg: f64) -> Self {
        let first = self.actors[0].skeleton(0.0);
        let span_m = 2.0 * first.mid_hip().x.abs() + 1.2;
        let (sin, cos) = bearing_deg.to_radians().sin_cos();
        let position = Point::new(cos * (span_m + 2.0), sin * (span_m + 2.0), 1.2);
        let camera = Camera { image_size: [640, 360], position, ..Camera::new(Viewpoint::Side) };
        Self { camera: camera.zoomed_to(span_m, first.body.height_m), ..self }
    }

    pub fn camera_file(&self) -> CameraFile {
        self.camera.file()
    }

    pub fn frame_times(&self) -> impl ExactSizeIterator<Item = f64> + use<> {
        let frames_per_s = self.frames_per_s;
        (0..(self.duration_s * frames_per_s).ceil() as usize).map(move |n| n as f64 / frames_per_s)
    }

    pub fn renderer(&self) -> Renderer {
        Renderer::new(self.camera, self.noise, self.seed).with_clutter(&self.clutter)
    }

    pub fn frames(&self) -> impl ExactSizeIterator<Item = Frame> {
        let mut renderer = self.renderer();
        self.frame_times().map(move |time_s| renderer.draw(&self.actors, time_s))
    }

    /// What a perfect pose network would give: a track for each stay of an actor's hips in the
    /// picture. It sees through whatever hides a joint.
    pub fn tracks(&self) -> Vec<Track> {
        let mut tracks = Vec::new();
        for actor in &self.actors {
            let mut poses = self.frame_times().map(|time_s| self.pose(actor, time_s)).peekable();
            while poses.peek().is_some() {
                let poses: Vec<_> = poses.by_ref().map_while(|pose| pose).collect();
                if !poses.is_empty() {
                    let id = tracks.len() as u64;
                    tracks.push(Track { id, image_size: self.camera.image_size, poses });
                }
            }
        }
        tracks
    }

    /// `None` while the hips are out of the picture.
    pub fn pose(&self, actor: &Actor, time_s: f64) -> Option<Pose> {
        let look = &actor.motion.person().look;
        self.pose_with(actor, time_s, |skeleton, shot| silhouette(skeleton, look, shot))
    }

    /// With an empty silhouette, which saves nine tenths of the time.
    pub fn bare_pose(&self, actor: &Actor, time_s: f64) -> Option<Pose> {
        let rows = Box::new([0; Silhouette::SIDE]);
        self.pose_with(actor, time_s, |_, _| Silhouette {
            origin: Point2::origin(),
            cell_px: 1.0,
            rows,
        })
    }

    /// Whether poses that the pose network found are mostly of the first actor, and not of another.
    pub fn shows_first_actor(&self, poses: &[Pose]) -> bool {
        let is_nearest = |seen: &&Pose| {
            let miss_px = |actor| {
                self.bare_pose(actor, seen.time_s).map_or(f32::MAX, |truth| {
                    (truth.middle(Joint::Hip) - seen.middle(Joint::Hip)).norm()
                })
            };
            self.actors[1..].iter().all(|other| miss_px(&self.actors[0]) < miss_px(other))
        };
        2 * poses.iter().filter(is_nearest).count() > poses.len()
    }

    fn pose_with(
        &self,
        actor: &Actor,
        time_s: f64,
        draw: impl FnOnce(&Skeleton, &Shot) -> Silhouette,
    ) -> Option<Pose> {
        let (shot, skeleton) = (self.camera.shot(time_s), actor.skeleton(time_s));
        shot.sees(skeleton.mid_hip())?;
        let silhouette = draw(&skeleton, &shot);
        let (target, _) = self.camera.shot(0.0).project(self.camera.target)?;
        let scene_shift_px = (shot.project(self.camera.target)?.0 - target).cast();
        Some(Pose {
            is_silhouette_carried: false,
            time_s,
            landmarks: landmarks(&skeleton, &shot),
            silhouette,
            greys: None,
            scene_shift_px,
        })
    }
}

fn landmarks(skeleton: &Skeleton, shot: &Shot) -> [Landmark; crate::pose::LANDMARKS] {
    skeleton.landmarks().map(|point| Landmark {
        pixel: shot.project(point).map_or(Point2::origin(), |(pixel, _)| pixel.cast()),
        guess_m: (shot.to_view * (point - skeleton.mid_hip())).cast(),
        visibility: if shot.sees(point).is_some() { 1.0 } else { 0.0 },
    })
}
