//! The one picture that ever leaves a unit. It is kept in memory only.

use std::ops::ControlFlow;

use anyhow::{Context, Result};
use jpeg_encoder::{ColorType, Encoder};

use crate::calibration::SceneEdges;
use crate::camera::{Settings, Source};
use crate::cli::viewfinder;
use crate::config::Config;
use crate::frame::{Frame, rgb_from_yuv};
use crate::vision::scene_edges;

/// The time that a camera needs to find its exposure, and from one still of a recording to the next.
const WAIT_S: f64 = 2.0;

pub struct Still {
    /// How many were taken before it.
    pub number: u32,
    pub size: [usize; 2],
    pub jpeg: Vec<u8>,
    pub scene: SceneEdges,
}

impl Still {
    pub fn take(config: &Config, number: u32) -> Result<Self> {
        let due_s = match Settings::from_config(&config.camera)?.source {
            Source::File(_) => WAIT_S * f64::from(number),
            _ => WAIT_S,
        };
        let mut latest: Option<Frame> = None;
        viewfinder::watch(config, |frame, seen_s| {
            latest = Some(frame.clone());
            Ok(if seen_s < due_s { ControlFlow::Continue(()) } else { ControlFlow::Break(()) })
        })?;
        let frame = latest.context("the source gave no picture")?;
        let size = [frame.width(), frame.height()];
        Ok(Self { number, size, jpeg: jpeg(&frame)?, scene: scene_edges(&frame) })
    }
}

fn jpeg(frame: &Frame) -> Result<Vec<u8>> {
    let (width, [y, u, v]) = (frame.width(), frame.planes());
    let rgb = y.iter().enumerate().flat_map(|(at, &luma)| {
        let half = at / width / 2 * (width / 2) + at % width / 2;
        rgb_from_yuv([luma, u[half], v[half]])
    });
    let (rgb, mut jpeg): (Vec<u8>, _) = (rgb.collect(), Vec::new());
    let (width, height) = (width.try_into()?, frame.height().try_into()?);
    Encoder::new(&mut jpeg, 92).encode(&rgb, width, height, ColorType::Rgb)?;
    Ok(jpeg)
}
