//! Getting the weights, and what a user is told when that goes wrong.

use std::fs;
use std::io::Write;
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use gaitd::model::Options;
use gaitd::model::store::POSE;
use zip::write::{SimpleFileOptions, ZipWriter};

use crate::support::process::{Process, gaitd, output_of, refusal_of};

/// A machine with an empty cache and no network. Its pip sees only a folder of wheels, and its
/// proxy hangs up.
struct Offline {
    home: tempfile::TempDir,
    proxy: String,
}

impl Offline {
    fn new() -> Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0")?;
        let proxy = format!("http://{}", listener.local_addr()?);
        std::thread::spawn(move || listener.incoming().for_each(drop));
        Ok(Self { home: tempfile::tempdir()?, proxy })
    }

    /// The cache is named, since a machine with gaitd's package would use that instead.
    fn models(&self, action: &str) -> Command {
        let mut command = gaitd();
        command.args(["models", action, "--models"]).arg(self.cache());
        command.env("PIP_NO_INDEX", "1").env("PIP_FIND_LINKS", self.home.path());
        command.env("ALL_PROXY", &self.proxy).env_remove("NO_PROXY").env_remove("no_proxy");
        command
    }

    fn cache(&self) -> PathBuf {
        self.home.path().join("cache")
    }

    fn offer_wheel(&self, weights: &[u8]) -> Result<()> {
        let path = self.home.path().join("mediapipe-0.10.14-py3-none-any.whl");
        let mut wheel = ZipWriter::new(fs::File::create(path)?);
        let about = b"Metadata-Version: 2.1\nName: mediapipe\nVersion: 0.10.14\n";
        for (name, bytes) in [
            ("mediapipe-0.10.14.dist-info/METADATA", &about[..]),
            ("mediapipe-0.10.14.dist-info/WHEEL", b"Wheel-Version: 1.0\n"),
            ("mediapipe/modules/pose_landmark/pose_landmark_full.tflite", weights),
        ] {
            let stored = zip::CompressionMethod::Stored;
            wheel.start_file(name, SimpleFileOptions::default().compression_method(stored))?;
            wheel.write_all(bytes)?;
        }
        wheel.finish()?;
        Ok(())
    }
}

/// The message, which must be the only one besides the log's note that a download has begun.
#[track_caller]
fn complaint_of(command: &mut Command) -> String {
    let log = refusal_of(command.env("GAITD_LOG", "warn"));
    assert!(log.starts_with("gaitd: ") && log.lines().count() == 1, "{log}");
    log
}

fn is_empty(folder: &Path) -> Result<bool> {
    Ok(fs::read_dir(folder)?.next().is_none())
}

#[test]
fn no_network_gives_one_message_with_the_way_around_it() -> Result<()> {
    let machine = Offline::new()?;
    let message = complaint_of(&mut machine.models("fetch"));

    assert!(message.contains("cannot fetch the pose model"), "{message}");
    assert!(message.contains("gaitd models fetch --models DIR"), "{message}");
    assert!(is_empty(&machine.cache())?);
    Ok(())
}

#[test]
fn download_with_other_contents_is_not_kept() -> Result<()> {
    let machine = Offline::new()?;
    machine.offer_wheel(b"TFL3")?;

    assert!(complaint_of(&mut machine.models("fetch")).contains("wrong SHA-256"));
    assert!(is_empty(&machine.cache())?);
    Ok(())
}

#[test]
fn missing_model_is_named_with_its_remedy() -> Result<()> {
    let machine = Offline::new()?;
    let message = complaint_of(&mut machine.models("verify"));

    assert!(message.contains(POSE.file) && message.contains("gaitd models fetch"), "{message}");
    assert!(output_of(&mut machine.models("list")).contains("missing"));
    Ok(())
}

#[test]
fn corrupt_model_is_refused_and_fetching_mends_it() -> Result<()> {
    let (machine, intact) = (Offline::new()?, POSE.load(&Options::default())?);
    let mut flipped = intact.clone();
    flipped[3_000_000] ^= 1;
    fs::create_dir(machine.cache())?;
    for damaged in [&[][..], &intact[..1_000_000], &[&intact[..], b"\n"].concat(), &flipped] {
        fs::write(machine.cache().join(POSE.file), damaged)?;
        let message = complaint_of(gaitd().args(["bench", "--models"]).arg(machine.cache()));
        assert!(message.contains("corrupt") && message.contains("models fetch"), "{message}");
    }

    machine.offer_wheel(&intact)?;
    let together = [(); 2].map(|()| Process::start(&mut machine.models("fetch")));
    let downloads = together.map(|mut fetch| {
        assert!(fetch.wait().success());
        fetch.log().matches("fetching").count()
    });
    assert_eq!(downloads[0] + downloads[1], 1);
    assert!(output_of(&mut machine.models("verify")).contains("pose is intact and runs on tract"));
    Ok(())
}
