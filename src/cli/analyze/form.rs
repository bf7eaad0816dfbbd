//! `analyze --evgs`: which walks go into the form.

use anyhow::{Result, bail};

use crate::assessment::evgs::Form;
use crate::assessment::{Assessment, Finding};
use crate::clinical::evgs::join;
use crate::report::Recording;

/// The pieces of one long walk share a swing. Walks that share this much time are two people's.
const TWO_PEOPLE_S: f64 = 1.2;
/// Two people, where floor marks give their heights.
const TWO_HEIGHTS_SHARE: f64 = 0.12;

/// `chosen` counts walks from 1, over all the recordings; empty for all of them.
pub fn joined(recordings: &[Recording], chosen: &[usize]) -> Result<Form> {
    let mut walks: Vec<(usize, &Recording, &Assessment)> = Vec::new();
    for recording in recordings {
        for finding in &recording.findings {
            if let Finding::Walk(walk) = finding {
                walks.push((walks.len() + 1, recording, walk));
            }
        }
    }
    if let Some(number) = chosen.iter().find(|number| !(1..=walks.len()).contains(number)) {
        bail!("--walks names walk {number}, but {} were found", walks.len());
    }
    walks.retain(|(number, ..)| chosen.is_empty() || chosen.contains(number));
    for (index, &(number, recording, walk)) in walks.iter().enumerate() {
        for &(earlier, other_recording, other) in &walks[..index] {
            let shared_s = walk.end_s.min(other.end_s) - walk.start_s.max(other.start_s);
            let heights = walk.walker.as_ref().zip(other.walker.as_ref());
            let cause = if std::ptr::eq(recording, other_recording) && shared_s > TWO_PEOPLE_S {
                "at the same time"
            } else if chosen.is_empty()
                && heights
                    .is_some_and(|(a, b)| (a.height_m / b.height_m).ln().abs() > TWO_HEIGHTS_SHARE)
            {
                "by people of different heights"
            } else {
                continue;
            };
            bail!(
                "no form is filled in, since walks {earlier} and {number} are {cause}; \
                 name the patient's walks with --walks, such as --walks {number}"
            );
        }
    }
    Ok(join(walks.iter().map(|(.., walk)| *walk)))
}
