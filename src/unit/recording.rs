//! Ids for the walks of a recording, which are the same each time that this unit plays it.
//!
//! A unit that was killed plays its file again, and the hub keeps one record for each id. The ids
//! come from a random key in the state directory, so another unit or a new outbox repeats none.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use anyhow::{Context, Result};
use sha2::{Digest, Sha256};
use tracing::{info, warn};
use uuid::Uuid;

use super::remembered::Remembered;
use crate::assessment::WalkId;
use crate::wire::UnitName;

pub struct RecordingIds {
    /// Has taken in the key, the unit's name and the file.
    hash: Sha256,
    walks: u64,
}

impl RecordingIds {
    pub fn new(video: &Path, state: &Path, unit: &UnitName) -> Result<Self> {
        let mut hash = Sha256::new_with_prefix(format!("{} {unit}\n", key(state)));
        let mut take_in_file = || -> std::io::Result<()> {
            let mut file = BufReader::new(File::open(video)?);
            while let length @ 1.. = file.fill_buf()?.len() {
                hash.update(file.buffer());
                file.consume(length);
            }
            Ok(())
        };
        take_in_file().with_context(|| format!("cannot read the video {}", video.display()))?;
        Ok(Self { hash, walks: 0 })
    }

    pub fn next_id(&mut self) -> WalkId {
        self.walks += 1;
        let digest = self.hash.clone().chain_update(self.walks.to_le_bytes()).finalize();
        let bytes = *digest.first_chunk().expect("a digest is longer than an id");
        uuid::Builder::from_random_bytes(bytes).into_uuid()
    }
}

fn key(state: &Path) -> Uuid {
    let kept = Remembered::new(state, "recordings");
    if let Some(key) = kept.read() {
        info!("if this file was played before with this --state, the hub keeps its first walks");
        return key;
    }
    let key = Uuid::new_v4();
    if let Err(error) = kept.write(&key) {
        warn!("{error:#}; playing this file again would double its walks");
    }
    key
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn ids_repeat_only_for_the_same_contents_on_the_same_unit() {
        let [here, elsewhere] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let ids = |contents: &str, state: &Path, unit: &str| {
            let video = tempfile::NamedTempFile::new().unwrap();
            std::fs::write(&video, "0".repeat(20_000) + contents).unwrap();
            let mut ids = RecordingIds::new(video.path(), state, &unit.parse().unwrap()).unwrap();
            [ids.next_id(), ids.next_id()]
        };
        let first = ids("a", here.path(), "w/1");
        assert_eq!(ids("a", here.path(), "w/1"), first);

        let others = [("b", &here, "w/1"), ("a", &here, "w/2"), ("a", &elsewhere, "w/1")];
        let others = others.into_iter().flat_map(|(text, dir, unit)| ids(text, dir.path(), unit));
        assert_eq!(others.chain(first).collect::<BTreeSet<_>>().len(), 8);
    }
}
