//! Uploaded videos, from their arrival until they are deleted.
//!
//! Each has a folder, `videos/VISIT/ID` in the state directory, which `gaitd analyze --stills`
//! fills in a process of its own: a bad file cannot harm the hub, and the hub's memory stays small.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use jiff::{SignedDuration, Timestamp};
use uuid::Uuid;

use super::refuse;
use crate::assessment::evgs::Item;
use crate::assessment::{Side, WalkId};
use crate::hub::Shared;
use crate::hub::store::Store;
use crate::wire::{Record, Subject};

/// The video itself. It is locked until its analysis has ended.
pub const FILM: &str = "film";
/// Empty once the analysis has succeeded, or else why it failed.
const OUTCOME: &str = "outcome";
const LOG: &str = "log";
const LARGEST_BYTES: u64 = 1 << 30;
const MOST_A_VISIT: usize = 8;
/// Left free for the walks of the units.
const SPARE_BYTES: u64 = 1 << 30;
const LONGEST_ANALYSIS: Duration = Duration::from_mins(20);
const KEPT_FOR: SignedDuration = SignedDuration::from_hours(24);

pub fn payload_name(walk: WalkId) -> String {
    format!("{walk}.cbor")
}

/// Of an item's moment, or of the middle of the walk.
pub fn still_name(walk: WalkId, of: Option<(Side, Item)>) -> String {
    of.map_or(format!("{walk}.jpg"), |(side, item)| format!("{walk}-{side}-{}.jpg", item as u8))
}

pub struct Video {
    pub id: Uuid,
    pub progress: Progress,
}

pub enum Progress {
    Analysing,
    Failed(String),
    Done {
        /// Everyone's, in order of time.
        walks: Vec<Subject>,
        /// As the file states it.
        filmed: Option<Timestamp>,
    },
}

impl Video {
    pub fn walks(&self) -> &[Subject] {
        if let Progress::Done { walks, .. } = &self.progress { walks } else { &[] }
    }
}

fn root(hub: &Shared) -> PathBuf {
    hub.settings.state.join("videos")
}

fn folder(hub: &Shared, visit: i64, video: Option<Uuid>) -> PathBuf {
    root(hub).join(visit.to_string()).join(video.map(|id| id.to_string()).unwrap_or_default())
}

/// A folder that is not there has nothing in it.
fn contents(folder: &Path) -> Result<Vec<PathBuf>> {
    match fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        entries => entries?.map(|entry| Ok(entry?.path())).collect(),
    }
}

fn name_of<T: std::str::FromStr>(path: &Path) -> Option<T> {
    path.file_name()?.to_str()?.parse().ok()
}

/// Oldest first.
pub fn of_visit(hub: &Shared, visit: i64) -> Result<Vec<Video>> {
    let mut folders = contents(&folder(hub, visit, None))?;
    folders
        .sort_by_cached_key(|it| it.join(FILM).metadata().and_then(|about| about.modified()).ok());
    let read = |folder: &PathBuf| {
        let id = name_of(folder)?;
        Some(progress(folder).map(|progress| Video { id, progress }))
    };
    folders.iter().filter_map(read).collect()
}

fn progress(folder: &Path) -> Result<Progress> {
    if File::open(folder.join(FILM)).is_ok_and(|film| film.try_lock_shared().is_err()) {
        return Ok(Progress::Analysing);
    }
    let interrupted =
        |_| "The upload or its analysis was cut short. Upload the video again.".into();
    let outcome = fs::read_to_string(folder.join(OUTCOME)).unwrap_or_else(interrupted);
    if !outcome.is_empty() {
        return Ok(Progress::Failed(outcome));
    }
    let mut walks = Vec::new();
    for path in contents(folder)?.iter().filter(|it| it.extension().is_some_and(|it| it == "cbor"))
    {
        walks.push(Record::decode(&fs::read(path)?)?);
    }
    walks.sort_by_key(|walk| walk.stamp.uptime);
    let filmed = walks.first().filter(|it| !it.stamp.at_uncertain).map(|it| it.stamp.at);
    Ok(Progress::Done { walks: walks.into_iter().map(|walk| walk.subject).collect(), filmed })
}

/// The film or a still, if `name` is one that is there.
pub fn shown_file(hub: &Shared, visit: i64, video: Uuid, name: &str) -> Option<PathBuf> {
    let is_plain = |stem: &str| stem.chars().all(|it| it.is_ascii_alphanumeric() || it == '-');
    let is_shown = name == FILM || name.strip_suffix(".jpg").is_some_and(is_plain);
    Some(folder(hub, visit, Some(video)).join(name)).filter(|path| is_shown && path.exists())
}

/// One video of a visit, or all, with their stills.
pub fn delete(hub: &Shared, visit: i64, video: Option<Uuid>) -> Result<()> {
    match fs::remove_dir_all(folder(hub, visit, video)) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(error.into()),
        _ => Ok(()),
    }
}

/// Deletes videos that have been forgotten, and those whose visit is gone.
pub fn sweep(store: &Store, hub: &Shared, now: Timestamp) -> Result<()> {
    for visit in contents(&root(hub))?.iter().filter_map(|folder| name_of(folder)) {
        if store.visit(visit)?.is_none() {
            delete(hub, visit, None)?;
        }
        for video in contents(&folder(hub, visit, None))? {
            if now.duration_since(video.metadata()?.modified()?.try_into()?) > KEPT_FOR {
                fs::remove_dir_all(video)?;
            }
        }
    }
    Ok(())
}

pub struct Upload {
    pub film: File,
    folder: PathBuf,
}

impl Upload {
    pub fn begin(hub: &Shared, visit: i64, size_bytes: Option<u64>) -> Result<Self> {
        let Some(size_bytes @ 1..=LARGEST_BYTES) = size_bytes else {
            refuse!("A video must not be empty or over 1 GB. Trim it to the walk.");
        };
        if contents(&folder(hub, visit, None))?.len() >= MOST_A_VISIT {
            refuse!("A visit holds {MOST_A_VISIT} videos at a time. Delete one first.");
        }
        let disk = rustix::fs::statvfs(&hub.settings.state)?;
        if disk.f_bavail * disk.f_frsize < size_bytes + SPARE_BYTES {
            refuse!("The hub's disk is too full for this video. Tell a technician.");
        }
        let folder = folder(hub, visit, Some(Uuid::new_v4()));
        crate::db::create_state_dir(&folder)?;
        let film = File::create_new(folder.join(FILM))?;
        film.lock()?;
        Ok(Self { film, folder })
    }

    /// In the background, one video at a time.
    pub fn analyse(self, height_m: Option<f64>) {
        static TURN: Mutex<()> = Mutex::new(());
        std::thread::spawn(move || {
            let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
            let failure =
                self.run(height_m).err().map(|it| format!("The analysis failed: {it:#}."));
            // It fails only if the video has been deleted meanwhile, or else shows as cut short.
            let _ = fs::write(self.folder.join(OUTCOME), failure.unwrap_or_default());
        });
    }

    fn run(&self, height_m: Option<f64>) -> Result<()> {
        let (film, log) = (self.folder.join(FILM), self.folder.join(LOG));
        let mut command = Command::new(std::env::current_exe()?);
        command.arg("analyze").arg("--stills").arg(&self.folder);
        command.args(height_m.map(|height_m| format!("--height={height_m}"))).arg("--").arg(&film);
        let mut child = command
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(File::create(&log)?)
            .spawn()?;
        let began = Instant::now();
        let status = loop {
            if let Some(status) = child.try_wait()? {
                break status;
            }
            if !film.exists() || began.elapsed() > LONGEST_ANALYSIS {
                child.kill()?;
                child.wait()?;
                bail!("it took too long; trim the video to the walk");
            }
            std::thread::sleep(Duration::from_millis(100));
        };
        if !status.success() {
            let log = fs::read_to_string(log)?.replace(&format!(" {}", film.display()), "");
            let said = log.lines().rev().find_map(|line| line.strip_prefix("gaitd: "));
            bail!("{}", said.map_or(status.to_string(), String::from));
        }
        Ok(())
    }
}
