//! `gaitd models score`: runs the pattern network over a dataset, as the unit would.

use std::io::{Write, stdout};
use std::path::Path;

use anyhow::{Result, ensure};
use serde::Serialize;

use crate::assessment::Verdict;
use crate::nets::dataset::Reader;
use crate::nets::pattern::{Clip, Clips, OTHER, PatternNetwork, Scores};

#[derive(Serialize)]
struct Line<'a> {
    #[serde(flatten)]
    labels: &'a serde_json::Value,
    likeliest: Option<&'a str>,
    #[serde(flatten)]
    verdict: Option<Verdict>,
    scores: Vec<Scores>,
}

pub fn run(network: &PatternNetwork, folder: &Path, json: bool) -> Result<()> {
    let format = network.format();
    let mut dataset = Reader::open(folder, format, &format.inputs())?;
    let [mut walks, mut right, mut named, mut named_right, mut false_alarms] = [0; 5];
    while let Some((labels, clips)) = dataset.next_walk()? {
        let walk =
            Clips { clips: clips.into_iter().map(Clip::from_bytes).collect(), mirrored: false };
        let scores = network.scores(&walk.clips)?;
        let is_seen = !scores.is_empty();
        let likeliest = is_seen.then(|| network.likeliest(&scores).map_or(OTHER, Into::into));
        let verdict = is_seen.then(|| network.verdict(&walk, &scores));
        let label = labels["label"].as_str();
        walks += 1;
        right += usize::from(likeliest == label);
        if let Some(Verdict::Named(_)) = verdict {
            named += 1;
            named_right += usize::from(likeliest == label);
            false_alarms += usize::from(likeliest != label && label == Some("normal"));
        }
        if json {
            writeln!(
                stdout(),
                "{}",
                serde_json::to_string(&Line { labels: &labels, likeliest, verdict, scores })?
            )?;
        }
    }
    ensure!(walks > 0, "{} holds no walk", folder.display());
    if !json {
        writeln!(
            stdout(),
            "accuracy {:.1}% ({right} of {walks} walks); {named} named, {named_right} of them rightly; {false_alarms} false alarms on healthy walks",
            100.0 * right as f64 / walks as f64
        )?;
    }
    Ok(())
}
