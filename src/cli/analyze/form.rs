//! `analyze --evgs`: which walks go into the form.

use anyhow::{Result, bail};

use crate::assessment::{Assessment, Finding};
use crate::clinical::evgs::join;
use crate::report::{JoinedForm, Recording};

/// The pieces of one long walk share a swing. What shares this much time, or this share of the
/// shorter one's, is two people's.
const TWO_PEOPLE_S: f64 = 1.2;
const TWO_PEOPLE_SHARE: f64 = 0.6;
/// Two people, where floor marks give their heights.
const TWO_HEIGHTS_SHARE: f64 = 0.12;

struct Numbered<'a> {
    number: usize,
    recording: &'a Recording,
    walk: &'a Assessment,
}

/// `chosen` counts walks from 1, over all the recordings; empty for all of them.
pub fn joined(recordings: &[Recording], chosen: &[usize]) -> Result<JoinedForm> {
    let mut walks = Vec::new();
    for recording in recordings {
        for finding in &recording.findings {
            if let Finding::Walk(walk) = finding {
                walks.push(Numbered { number: walks.len() + 1, recording, walk });
            }
        }
    }
    if let Some(number) = chosen.iter().find(|number| !(1..=walks.len()).contains(number)) {
        bail!("--walks names walk {number}, but {} were found", walks.len());
    }
    walks.retain(|it| chosen.is_empty() || chosen.contains(&it.number));
    if let Some(cause) = walks.iter().find_map(|it| doubt(it, &walks, chosen.is_empty())) {
        bail!("no form is filled in, since {cause}; name the patient's walks, as in --walks 1,3");
    }
    let names = walks.iter().map(|it| format!("walk {} ({})", it.number, it.recording.name));
    let walks_named = names.collect::<Vec<_>>().join(", ");
    Ok(JoinedForm { form: join(walks.iter().map(|it| it.walk)), walks_named })
}

/// Why the walk may be another person's. Chosen walks are doubted only if they cannot all be one's.
fn doubt(one: &Numbered, all: &[Numbered], is_unchosen: bool) -> Option<String> {
    let Numbered { number, recording, walk } = *one;
    let is_alongside = |start_s: f64, end_s: f64| {
        let shared_s = walk.end_s.min(end_s) - walk.start_s.max(start_s);
        let shorter_s = (walk.end_s - walk.start_s).min(end_s - start_s);
        shared_s > TWO_PEOPLE_S.min(TWO_PEOPLE_SHARE * shorter_s)
    };
    for other in all.iter().filter(|other| other.number > number) {
        let both = format!("walks {number} and {}", other.number);
        let is_same_video = std::ptr::eq(recording, other.recording);
        if is_same_video && is_alongside(other.walk.start_s, other.walk.end_s) {
            return Some(format!("{both} are at the same time"));
        }
        if let (Some(a), Some(b), true) = (&walk.walker, &other.walk.walker, is_unchosen)
            && (a.height_m / b.height_m).ln().abs() > TWO_HEIGHTS_SHARE
        {
            return Some(format!("{both} are by people of different heights"));
        }
    }
    let is_beside =
        |it: &Finding| matches!(it, Finding::Refusal(it) if is_alongside(it.start_s, it.end_s));
    (is_unchosen && recording.findings.iter().any(is_beside))
        .then(|| format!("someone beside walk {number} could not be measured"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::assessment::Refusal;
    use crate::wire::samples;

    fn walk([start_s, end_s]: [f64; 2]) -> Finding {
        Finding::Walk(Assessment { start_s, end_s, walker: None, ..samples::walk(1, 4) }.into())
    }

    fn outcome(findings: Vec<Finding>, chosen: &[usize]) -> String {
        let recording = Recording { findings, ..Recording::named("a.mp4".as_ref(), 0) };
        joined(&[recording], chosen).map_or_else(|error| error.to_string(), |it| it.walks_named)
    }

    #[test]
    fn a_helper_never_joins_the_form_unasked() {
        let (adult, child) = (walk([0.0, 5.0]), walk([2.0, 3.0]));
        assert!(outcome(vec![adult.clone(), child.clone()], &[]).contains("at the same time"));
        assert_eq!(outcome(vec![adult.clone(), child], &[2]), "walk 2 (a.mp4)");

        let unmeasured = Finding::Refusal(Refusal { start_s: 1.0, end_s: 4.0, refused: "running" });
        assert!(outcome(vec![adult.clone(), unmeasured], &[]).contains("someone beside walk 1"));

        let goes_on = walk([4.6, 9.0]);
        assert_eq!(outcome(vec![adult, goes_on], &[]), "walk 1 (a.mp4), walk 2 (a.mp4)");
    }
}
