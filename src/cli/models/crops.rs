//! The crops that the pose network would be shown for the people in some videos.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish};
use nalgebra::Point2;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::camera::{Orientation, VideoFile};
use crate::frame::Frame;
use crate::model::Options;
use crate::model::pose::{CROP_BYTES, CROP_PX, PoseNetwork};
use crate::vision::{Area, Crop, Tracker};

#[derive(clap::Args)]
pub struct Videos {
    #[arg(required = true, value_name = "VIDEO")]
    paths: Vec<PathBuf>,
    /// Use one frame in this many
    #[arg(long, default_value = "10", value_name = "N")]
    every: NonZeroUsize,
}

impl Videos {
    pub fn tracked_crops(
        &self,
        options: &Options,
        mut take: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        let mut crop = Crop::default();
        self.squares(options, |frame, square| take(crop.cut(frame, &square)))
    }

    /// Ranges must also hold for what the videos may lack, so half of the crops are altered.
    pub fn varied_crops(
        &self,
        options: &Options,
        mut take: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        let (mut crop, mut random) = (Crop::default(), StdRng::seed_from_u64(0));
        [0, 128, 255].iter().try_for_each(|&level| take(&vec![level; CROP_BYTES]))?;
        self.squares(options, |frame, mut square| {
            let (variation, side_px) = (random.random_range(0..10), square.size().x);
            let [x, y] =
                [frame.width(), frame.height()].map(|side| random.random_range(0.0..side as f32));
            match variation {
                // A search that finds nobody, or part of somebody.
                0 => square = Area::square(Point2::new(x, y), side_px),
                // Somebody small in a first, loose box.
                1 => square = square.grown(0.4 * side_px),
                _ => {}
            }
            let mut rgb = crop.cut(frame, &square).to_vec();
            match variation {
                2 => rgb.as_chunks_mut::<3>().0.iter_mut().for_each(|pixel| *pixel = [pixel[1]; 3]),
                // A dark and noisy room.
                3 => rgb
                    .iter_mut()
                    .for_each(|level| *level = *level / 3 + random.random_range(0..12)),
                // The other way round, in other colours.
                4 => rgb.chunks_mut(3 * CROP_PX).for_each(<[u8]>::reverse),
                _ => {}
            }
            take(&rgb)
        })
    }

    fn squares(
        &self,
        options: &Options,
        mut take: impl FnMut(&Frame, Area) -> Result<()>,
    ) -> Result<()> {
        let mut tracker = Tracker::new(PoseNetwork::load(options)?, Vec::new());
        let progress =
            ProgressBar::new(self.paths.len() as u64).with_finish(ProgressFinish::AndClear);
        for path in progress.wrap_iter(self.paths.iter()) {
            let (mut video, mut frames) = (VideoFile::open(path, Orientation::default())?, 0);
            tracker.reset();
            while let Some(frame) = video.next_frame()? {
                let poses = tracker.push(frame)?;
                frames += 1;
                for (_, pose) in poses.iter().filter(|_| frames % self.every == 0) {
                    take(frame, Area::under(&pose.silhouette))?;
                }
            }
        }
        Ok(())
    }
}
