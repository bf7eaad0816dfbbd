//! The doctor's checks of what the unit sees: camera, frame rate, light and calibration.

use std::ops::ControlFlow;

use anyhow::{Context, Result, ensure};

use super::machine::{ENOUGH_PER_S, LEAST_PER_S};
use super::{Chart, Verdict, needs};
use crate::calibration::CameraFile;
use crate::camera::{self, Status};
use crate::cli::viewfinder::{self, ServiceHasCamera};
use crate::config::Config;
use crate::gait::Camera;
use crate::model::pose::PoseNetwork;
use crate::pipeline::{Pipeline, Settings};

/// Long enough for the exposure to settle, and for a knock to be noticed.
const WATCH_S: f64 = 3.0;
/// In a picture dimmer than this, cameras lengthen their exposure and a swinging foot is a blur.
const DIM_BELOW: f64 = 0.25;

struct Seen {
    status: Status,
    size: [usize; 2],
    brightness: f64,
    /// `None` when there was nothing to judge it by.
    moved: Option<bool>,
}

pub fn examine(config: &Config, network: Option<PoseNetwork>, chart: &mut Chart) -> Result<()> {
    let file = camera::marks(&config.camera);
    let with_scene = file.iter().flatten().find(|file| file.scene.is_some());
    // What is wrong with the file is for the calibration's own check to say.
    let pipeline = network.zip(with_scene).and_then(|(network, file)| {
        Pipeline::new(network, Settings { camera: Some(file.clone()), ..Settings::default() }).ok()
    });
    let seen = match look(config, pipeline) {
        Err(error) if error.is::<ServiceHasCamera>() => {
            chart.note("camera", Ok(Verdict::Skipped(error.to_string())))?;
            None
        }
        seen => chart.keep("camera", seen, |it| format!("{} x {}", it.size[0], it.size[1]))?,
    };
    let of_camera =
        |judge: fn(&Seen) -> Result<Verdict>| seen.as_ref().map_or_else(|| needs("camera"), judge);
    chart.note("frame rate", of_camera(frame_rate))?;
    chart.note("light", of_camera(light))?;
    chart.note("calibration", file.and_then(|file| calibration(file, seen.as_ref())))
}

fn look(config: &Config, mut pipeline: Option<Pipeline>) -> Result<Seen> {
    let (mut size, mut brightness) = ([0, 0], 0.0);
    let status = viewfinder::watch(config, |frame, seen_s| {
        (size, brightness) = ([frame.width(), frame.height()], camera::brightness(frame));
        pipeline.take_if(|pipeline| pipeline.push(frame).is_err());
        Ok(if seen_s < WATCH_S { ControlFlow::Continue(()) } else { ControlFlow::Break(()) })
    })?;
    Ok(Seen { status, size, brightness, moved: pipeline.as_ref().map(Pipeline::camera_moved) })
}

fn frame_rate(seen: &Seen) -> Result<Verdict> {
    const REMEDY: &str = "light the room better, lower `width` and `height` under [camera], \
        or set 30 in a network camera's own menu";
    let rate_hz = seen.status.rate_hz;
    let found = format!("{rate_hz:.0} frames a second");
    ensure!(rate_hz >= LEAST_PER_S, "{found} are too few to time steps; {REMEDY}");
    Ok(if rate_hz < ENOUGH_PER_S {
        Verdict::Warning(format!("{found} time steps coarsely; {REMEDY}"))
    } else {
        Verdict::Good(found)
    })
}

fn light(seen: &Seen) -> Result<Verdict> {
    ensure!(seen.brightness >= camera::DARK_BELOW, camera::DARK);
    let found = format!("the brightest parts are at {:.0}%", 100.0 * seen.brightness);
    Ok(if seen.brightness < DIM_BELOW {
        Verdict::Warning(format!("{found}, which is dim; light the room better"))
    } else {
        Verdict::Good(found)
    })
}

fn calibration(file: Option<CameraFile>, seen: Option<&Seen>) -> Result<Verdict> {
    let Some(file) = file else {
        return Ok(Verdict::Warning(
            "there is no camera file, so speed and lengths are withheld; run `gaitd calibrate`"
                .into(),
        ));
    };
    let size = seen.map_or(file.image_size, |seen| seen.size);
    let camera = Camera::from_marks(&file)
        .and_then(|camera| camera.for_image(size).and(Ok(camera)))
        .context("cannot use the camera file")?;
    let moved = seen.and_then(|seen| seen.moved);
    ensure!(
        moved != Some(true),
        "the camera has moved since it was calibrated; put it back, or run `gaitd calibrate`"
    );
    Ok(Verdict::Good(format!(
        "{} marks fit to {:.1} px, with the camera {:.2} m above the floor{}",
        file.floor_points.len(),
        camera.fit_error_px(&file),
        camera.position().z,
        if moved.is_some() { "; it has not moved" } else { "" }
    )))
}
