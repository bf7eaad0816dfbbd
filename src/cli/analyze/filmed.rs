//! When a recording says that it was made.

use std::fs::File;
use std::path::Path;
use std::process::Command;

use jiff::Timestamp;
use serde_json::Value;

/// An iPhone keeps the first through an export, which sets the second anew.
const TAGS: [&str; 2] = ["com.apple.quicktime.creationdate", "creation_time"];
/// Cameras whose clock was never set give 1970, 2000 or the like.
const EARLIEST: Timestamp = Timestamp::constant(1_104_537_600, 0);

/// `None` if it does not say, as after a messenger has stripped it. Faults are the decoder's to tell.
pub fn at(video: &Path) -> Option<Timestamp> {
    let file = video.is_file().then(|| File::open(video).ok())??;
    let flags = "-v quiet -protocol_whitelist file -format_whitelist mov,matroska \
        -show_entries format_tags -of json file:/dev/fd/0";
    let output = Command::new("ffprobe").args(flags.split(' ')).stdin(file).output().ok()?;
    let about: Value = serde_json::from_slice(&output.stdout).ok()?;
    let stated = TAGS.iter().find_map(|tag| about["format"]["tags"][tag].as_str()?.parse().ok());
    stated.filter(|at| (EARLIEST..=Timestamp::now()).contains(at))
}
