//! `gaitd models sign`: runs the signature network over a dataset, as the unit would.

use std::io::{Write, stdout};
use std::path::Path;

use anyhow::Result;
use serde::Serialize;

use crate::assessment::GaitSignature;
use crate::nets::dataset::{Reader, floats};
use crate::nets::signature::{Clip, SignatureNetwork};

#[derive(Serialize)]
struct Line {
    #[serde(flatten)]
    labels: serde_json::Value,
    #[serde(flatten)]
    signature: Option<GaitSignature>,
}

pub fn run(network: &SignatureNetwork, folder: &Path) -> Result<()> {
    let mut dataset = Reader::open(folder, network.format, &network.format.inputs())?;
    while let Some((labels, clips)) = dataset.next_walk()? {
        let clip =
            |inputs: &Vec<Vec<u8>>| Clip { pictures: inputs[0].clone(), pose: floats(&inputs[1]) };
        let signature = network.of_clips(&clips.iter().map(clip).collect::<Vec<_>>())?;
        writeln!(stdout(), "{}", serde_json::to_string(&Line { labels, signature })?)?;
    }
    Ok(())
}
