//! The few things besides walks that a unit keeps through a restart, each in a small JSON file.

use std::marker::PhantomData;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tracing::warn;

use crate::calibration::{CameraFile, FloorPoint, SceneEdges};
use crate::db;

pub struct Remembered<T>(PathBuf, PhantomData<T>);

impl<T: Serialize + DeserializeOwned> Remembered<T> {
    pub fn new(state: &Path, name: &str) -> Self {
        Self(state.join(name).with_extension("json"), PhantomData)
    }

    pub fn read(&self) -> Option<T> {
        let value = serde_json::from_slice(&std::fs::read(&self.0).ok()?);
        value.inspect_err(|_| warn!("{} is damaged, and is ignored", self.0.display())).ok()
    }

    pub fn write(&self, value: &T) -> Result<()> {
        db::replace_file(&self.0, &serde_json::to_vec(value)?)
    }
}

/// A setting that a command has changed. That outlasts a power cut, but not a change of the same
/// setting in the configuration.
#[derive(Serialize, Deserialize)]
pub struct Commanded<T> {
    configured: T,
    in_force: T,
}

impl<T: Copy + PartialEq + Serialize + DeserializeOwned> Remembered<Commanded<T>> {
    pub fn in_force(&self, configured: T) -> T {
        match self.read() {
            Some(earlier) if earlier.configured == configured => return earlier.in_force,
            Some(_) => {
                let forgotten = self.write(&Commanded { configured, in_force: configured });
                forgotten.unwrap_or_else(|error| warn!("{error:#}"));
            }
            None => {}
        }
        configured
    }

    /// `at_start` is what [`Self::in_force`] gave.
    pub fn command(&self, at_start: T, in_force: T) -> Result<()> {
        let configured = self.read().map_or(at_start, |earlier| earlier.configured);
        self.write(&Commanded { configured, in_force })
    }
}

/// Keeps the first view of the room for a camera file that has none, so that a knock is noticed
/// even if it comes while the unit is off. Other marks start afresh.
pub struct SceneMemory {
    kept: Remembered<(Vec<FloorPoint>, SceneEdges)>,
    marks: Vec<FloorPoint>,
}

impl SceneMemory {
    /// Fills in the file's scene. `None` if it now has one, so that there is nothing to keep.
    pub fn recall(state: &Path, file: &mut CameraFile) -> Option<Self> {
        let (kept, marks) = (Remembered::new(state, "scene"), file.floor_points.clone());
        let memory = Self { kept, marks };
        if file.scene.is_none() {
            let kept = memory.kept.read().filter(|(marks, _)| *marks == memory.marks);
            file.scene = kept.map(|(_, scene)| scene);
        }
        file.scene.is_none().then_some(memory)
    }

    pub fn keep(self, scene: &SceneEdges) {
        if let Err(error) = self.kept.write(&(self.marks, scene.clone())) {
            warn!("{error:#}; a knock while the unit is off would go unnoticed");
        }
    }
}
