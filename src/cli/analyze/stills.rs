//! `analyze --stills`: each walk as a payload, with pictures of its walker, for the hub's visits.

use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result};
use jiff::Timestamp;
use jpeg_encoder::{ColorType, Encoder};

use crate::assessment::{Assessment, WalkId};
use crate::camera::VideoFile;
use crate::clock::Uptime;
use crate::frame::{Frame, rgb_from_yuv};
use crate::hub::care::videos::{payload_name, still_name};
use crate::hub::store::visits_unit;
use crate::pipeline::Reader;
use crate::pose::Pose;
use crate::report::overlay::{Figure, draw};
use crate::wire::{Record, Stamp, Subject};

/// A taller crop is thinned to between this and twice as many lines.
const LINES: usize = 480;
/// Half a crop's width and height, in the walker's heights from the eyes to the feet.
const REACH: [f32; 2] = [0.5, 0.66];

/// Known only once a walk has ended, so the video is read a second time for them.
#[derive(Clone, Default)]
pub struct Stills(Arc<Mutex<Vec<Wanted>>>);

struct Wanted {
    walk: Assessment,
    /// By the name of the file.
    poses: Vec<(String, Pose)>,
}

impl Stills {
    /// It must be the pipeline's last, to see what the others have added.
    pub fn reader(&self) -> Reader {
        let wanted = self.0.clone();
        Box::new(move |walk, poses| {
            let items = walk.evgs.iter().filter_map(|(side, item, rating)| {
                Some((Some((side, item)), rating.reading()?.time_s))
            });
            let moments = items.chain([(None, (walk.start_s + walk.end_s) / 2.0)]);
            let nearest = moments.filter_map(|(of, time_s)| {
                let apart_s = |pose: &Pose| (pose.time_s - time_s).abs();
                let pose = poses.iter().min_by(|a, b| apart_s(a).total_cmp(&apart_s(b)))?;
                Some((still_name(walk.id, of), pose.clone()))
            });
            wanted.lock().unwrap().push(Wanted { poses: nearest.collect(), walk: walk.clone() });
        })
    }

    /// `video` is the one that was analysed, opened anew.
    pub fn write(
        &self,
        mut video: VideoFile,
        filmed: Option<Timestamp>,
        folder: &Path,
    ) -> Result<()> {
        let save = |name: &str, bytes: Vec<u8>| {
            let path = folder.join(name);
            std::fs::write(&path, bytes).with_context(|| super::cannot_write(&path))
        };
        let mut poses = Vec::new();
        for Wanted { walk, poses: own } in std::mem::take(&mut *self.0.lock().unwrap()) {
            poses.extend(own);
            save(&payload_name(walk.id), record(walk, filmed).encode())?;
        }
        poses.sort_by(|a, b| b.1.time_s.total_cmp(&a.1.time_s));
        while !poses.is_empty() {
            let frame =
                video.next_frame()?.context("the video has changed since it was analysed")?;
            while let Some((name, pose)) = poses.pop_if(|(_, pose)| pose.time_s <= frame.time_s) {
                let mut frame = frame.clone();
                draw(&mut frame, &[Figure::new(0, &pose)], &[]);
                save(&name, jpeg_around(&pose, &frame)?)?;
            }
        }
        Ok(())
    }
}

/// Its date is the file's, and its uptime the time into the video.
fn record(walk: Assessment, filmed: Option<Timestamp>) -> Record {
    let uptime = Uptime(0) + Duration::from_secs_f64(walk.start_s.max(0.0));
    let stamp = Stamp {
        boot: WalkId::nil(),
        uptime,
        at: filmed.unwrap_or_default(),
        at_uncertain: filmed.is_none(),
    };
    Record { subject: Subject::Walk(walk.into()), unit: visits_unit(), stamp }
}

/// Black where it reaches beyond the picture.
fn jpeg_around(pose: &Pose, frame: &Frame) -> Result<Vec<u8>> {
    let [[left, right], [top, bottom]] = [0, 1].map(|axis| {
        let places = pose.landmarks.iter().map(|landmark| landmark.pixel[axis]);
        [places.clone().fold(f32::MAX, f32::min), places.fold(f32::MIN, f32::max)]
    });
    let height_px = (bottom - top).clamp(16.0, frame.height() as f32);
    let stride = ((2.0 * REACH[1] * height_px) as usize / LINES).max(1);
    let [columns, rows] =
        [(left + right, REACH[0]), (top + bottom, REACH[1])].map(|(ends, reach)| {
            let [from, to] = [-reach, reach].map(|reach| (ends / 2.0 + reach * height_px) as isize);
            (from..to).step_by(stride).map(|at| usize::try_from(at).ok()).collect::<Vec<_>>()
        });
    let (width, [luma, u, v]) = (frame.width(), frame.planes());
    let colour = |x: Option<usize>, y: Option<usize>| {
        let (x, y) = (x.filter(|&x| x < width)?, y.filter(|&y| y < frame.height())?);
        let half = y / 2 * (width / 2) + x / 2;
        Some(rgb_from_yuv([luma[y * width + x], u[half], v[half]]))
    };
    let pixels = rows.iter().flat_map(|&y| columns.iter().map(move |&x| (x, y)));
    let rgb: Vec<u8> = pixels.flat_map(|(x, y)| colour(x, y).unwrap_or_default()).collect();
    let mut jpeg = Vec::new();
    Encoder::new(&mut jpeg, 88).encode(
        &rgb,
        columns.len().try_into()?,
        rows.len().try_into()?,
        ColorType::Rgb,
    )?;
    Ok(jpeg)
}
