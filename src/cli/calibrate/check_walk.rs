//! The check walk: someone stands at one tape, walks, and stands at another.
//!
//! It goes through the same pipeline as a patient's walk, so it catches what a good fit can hide:
//! a mistyped distance, or a zone that covers the walker.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;

use anyhow::{Result, ensure};
use serde::Serialize;

use crate::assessment::{Finding, Measure};
use crate::calibration::CameraFile;
use crate::cli::viewfinder;
use crate::config::Config;
use crate::gait::Camera;
use crate::gait::timed::standing_places;
use crate::model::Options;
use crate::model::pose::PoseNetwork;
use crate::pipeline::{Pipeline, Settings};
use crate::pose::Pose;

/// Over less, where the toes were put matters as much as the calibration.
const TAPED_RANGE_M: std::ops::RangeInclusive<f64> = 2.0..=20.0;
/// At a usual pace this is 0.04 m/s, under the 0.05 that matters to a patient.
const TOLERANCE_PCT: f64 = 3.0;
/// Less is a shuffle into place.
const SHORTEST_LEG_M: f64 = 1.0;
const REVIEW_EVERY_S: f64 = 0.5;
const LONGEST_S: f64 = 180.0;

#[derive(Clone, Default, Serialize)]
pub struct Progress {
    running: bool,
    people: usize,
    /// Walking to the first tape and back from the second may be among them.
    legs: Vec<Leg>,
    /// For each walk, its speed or why that is withheld.
    speeds: Vec<String>,
    fault: Option<String>,
}

/// From one place where someone stood to the next.
#[derive(Clone, Copy, Serialize)]
pub struct Leg {
    pub measured_m: f64,
    pub error_pct: f64,
    agrees: bool,
}

/// Runs until a leg agrees with the tape, the time is up, or it is dropped.
pub struct CheckWalk {
    pub file: CameraFile,
    progress: Arc<Mutex<Progress>>,
    stop: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
}

impl CheckWalk {
    pub fn start(
        config: &Config,
        models: &Options,
        file: CameraFile,
        taped_m: f64,
    ) -> Result<Self> {
        ensure!(TAPED_RANGE_M.contains(&taped_m), "Tape a distance from 2 to 20 metres.");
        let progress = Arc::new(Mutex::new(Progress { running: true, ..Progress::default() }));
        let stop = Arc::new(AtomicBool::new(false));
        let watcher = Watcher {
            camera: Camera::from_marks(&file)?,
            taped_m,
            tracks: BTreeMap::new(),
            progress: progress.clone(),
            stop: stop.clone(),
        };
        let (config, models, used) = (config.clone(), models.clone(), file.clone());
        let outcome = progress.clone();
        let thread = std::thread::spawn(move || {
            let fault = watcher.watch(&config, &models, used).err();
            let mut progress = outcome.lock().unwrap();
            (progress.running, progress.fault) = (false, fault.map(|error| format!("{error:#}")));
        });
        Ok(Self { file, progress, stop, thread: Some(thread) })
    }

    pub fn progress(&self) -> Progress {
        self.progress.lock().unwrap().clone()
    }

    pub fn agreeing_leg(&self) -> Option<Leg> {
        self.progress().legs.into_iter().find(|leg| leg.agrees)
    }
}

impl Drop for CheckWalk {
    /// Returns once the camera is closed.
    fn drop(&mut self) {
        self.stop.store(true, Ordering::Relaxed);
        if let Some(thread) = self.thread.take() {
            let _ = thread.join();
        }
    }
}

struct Watcher {
    camera: Camera,
    taped_m: f64,
    tracks: BTreeMap<u64, Vec<Pose>>,
    progress: Arc<Mutex<Progress>>,
    stop: Arc<AtomicBool>,
}

impl Watcher {
    fn watch(mut self, config: &Config, models: &Options, file: CameraFile) -> Result<()> {
        let settings = Settings { camera: Some(file), ..Settings::default() };
        let mut pipeline = Pipeline::new(PoseNetwork::load(models)?, settings)?;
        let mut reviewed_s = 0.0;
        viewfinder::watch(config, |frame, seen_s| {
            self.note(&pipeline.push(frame)?);
            for (id, pose) in pipeline.poses() {
                self.tracks.entry(*id).or_default().push(pose.clone());
            }
            let mut is_over = seen_s > LONGEST_S || self.stop.load(Ordering::Relaxed);
            if seen_s - reviewed_s >= REVIEW_EVERY_S {
                reviewed_s = seen_s;
                is_over |= self.review(pipeline.people());
            }
            Ok(if is_over { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
        })?;
        self.note(&pipeline.finish());
        self.review(0);
        Ok(())
    }

    /// Whether a leg agrees.
    fn review(&self, people: usize) -> bool {
        let mut legs = Vec::new();
        for poses in self.tracks.values() {
            for [from, to] in standing_places(poses, &self.camera).array_windows() {
                let measured_m = (to - from).norm();
                let error_pct = 100.0 * (measured_m / self.taped_m - 1.0);
                if measured_m >= SHORTEST_LEG_M {
                    legs.push(Leg {
                        measured_m,
                        error_pct,
                        agrees: error_pct.abs() <= TOLERANCE_PCT,
                    });
                }
            }
        }
        let mut progress = self.progress.lock().unwrap();
        (progress.people, progress.legs) = (people, legs);
        progress.legs.iter().any(|leg| leg.agrees)
    }

    fn note(&self, findings: &[Finding]) {
        let speeds = findings.iter().filter_map(|finding| {
            let Finding::Walk(walk) = finding else { return None };
            Some(match walk.measures.get(&Measure::Speed) {
                Some(speed_m_s) => format!("{speed_m_s:.2} m/s"),
                None => format!("withheld ({})", walk.withheld.get(&Measure::Speed)?),
            })
        });
        self.progress.lock().unwrap().speeds.extend(speeds);
    }
}
