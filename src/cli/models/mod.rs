//! `gaitd models`: fetches, installs, checks and measures the networks.

mod crops;
mod evgs;
mod flags;
mod score;
mod sign;

use std::io::{Write, stdout};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use self::crops::Videos;
pub use self::flags::ModelArgs;
use super::dataset::Children;
use crate::config::Config;
use crate::db;
use crate::model::pose::{self, Agreement, PoseNetwork};
use crate::model::{Engine, Network, Options, store};
use crate::nets::evgs::{FILE as EVGS_FILE, NAME as EVGS_NAME};
use crate::nets::file::ModelFile;
use crate::nets::pattern::{self, PatternNetwork};
use crate::nets::signature;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    models: ModelArgs,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show each model, where it is kept and whether it is intact [default]
    List,
    /// Download the models that are missing or corrupt
    Fetch,
    /// Check the models' hashes, and that the chosen engine starts and finds a drawn person
    Verify,
    /// Write the pose network as the ONNX file that the chosen engine loads
    Export { file: PathBuf },
    /// Compare the chosen engine with the unquantised network, on the people in videos
    Measure {
        #[command(flatten)]
        videos: Videos,
        /// One line of JSON for all videos together
        #[arg(long)]
        json: bool,
    },
    /// Print a new table of activation ranges, for models/pose-ranges.jsonl in gaitd's source
    Calibrate(Videos),
    /// Check a model from the workshop, and use it from the next start on
    Install {
        file: PathBuf,
        /// A unit's configuration, whose `[models] dir` then gets the model [default: /etc/gaitd/gaitd.toml, if there is one]
        #[arg(long, env = "GAITD_CONFIG", value_name = "FILE")]
        config: Option<PathBuf>,
    },
    /// Run the pattern model over a folder from `gaitd dataset`, and count how often it is right
    Score {
        dataset: PathBuf,
        /// One line of JSON for each walk, with the network's outputs
        #[arg(long)]
        json: bool,
    },
    /// Print each walk of a folder from `gaitd dataset OUT signature` as JSON, with its signature
    Sign { dataset: PathBuf },
    /// Print each line of a folder from `gaitd dataset OUT evgs` as JSON, with the network's outputs
    Rate { dataset: PathBuf },
    /// Film simulated children from four sides, and count how often each EVGS item comes out right
    ScoreChildren(Children),
}

pub fn run(args: &Args) -> Result<()> {
    let (options, weights) = (args.models.options(), &store::POSE);
    match args.action.as_ref().unwrap_or(&Action::List) {
        Action::List => list(&options),
        Action::Fetch => weights.fetch(&weights.path(&options)?).and_then(|()| list(&options)),
        Action::Verify => {
            weights.read(&weights.path(&options)?)?;
            let mut network = PoseNetwork::load(&options)?;
            network.verify()?;
            PatternNetwork::load(&options)?;
            signature::FILE.load(&options)?;
            EVGS_FILE.load(&options)?;
            Ok(writeln!(stdout(), "{} is intact and runs on {}", weights.name, network.describe())?)
        }
        Action::Export { file } => db::replace_file(file, &pose::export(&options)?),
        Action::Measure { videos, json } => measure(videos, *json, &options),
        Action::Score { dataset, json } => {
            score::run(&PatternNetwork::load(&options)?, dataset, *json)
        }
        Action::Install { file, config } => {
            let options = match (&options.models, config) {
                (Some(_), None) => options,
                _ => args.models.over(&Config::load(config.as_deref())?.models),
            };
            install(file, &options)
                .with_context(|| format!("cannot install {}", file.display()))?;
            list(&options)
        }
        Action::Sign { dataset } => sign::run(&signature::FILE.load(&options)?, dataset),
        Action::Rate { dataset } => evgs::rate(&EVGS_FILE.load(&options)?, dataset),
        Action::ScoreChildren(children) => {
            evgs::score_children(&EVGS_FILE.load(&options)?, children, &args.models)
        }
        Action::Calibrate(videos) => {
            let mut calibration = pose::calibration(&options)?;
            videos.varied_crops(&options, |crop| calibration.observe(crop))?;
            Ok(stdout().write_all(calibration.into_table()?.as_bytes())?)
        }
    }
}

fn list(options: &Options) -> Result<()> {
    let (weights, path) = (&store::POSE, store::POSE.path(options)?);
    let state = match weights.read(&path) {
        Ok(_) => "intact",
        Err(_) if path.exists() => "corrupt or unreadable",
        Err(_) => "missing",
    };
    writeln!(stdout(), "{}  {state}  {}  sha256:{}", weights.name, path.display(), weights.sha256)?;
    list_trained(&pattern::FILE, |network| network.sha256, options)?;
    list_trained(&EVGS_FILE, |network| network.sha256, options)?;
    list_trained(&signature::FILE, |network| network.sha256, options)
}

fn list_trained<N>(file: &ModelFile<N>, sha256: fn(N) -> String, options: &Options) -> Result<()> {
    let place = file.installed(options).map_or("built in".into(), |it| it.display().to_string());
    Ok(writeln!(
        stdout(),
        "{}  intact  {place}  sha256:{}",
        file.name,
        sha256(file.load(options)?)
    )?)
}

fn install(file: &Path, options: &Options) -> Result<()> {
    let onnx = std::fs::read(file)?;
    match Network::name_in(&onnx)?.as_deref() {
        Some(signature::NAME) => signature::FILE.install(&onnx, options),
        Some(EVGS_NAME) => EVGS_FILE.install(&onnx, options),
        _ => pattern::FILE.install(&onnx, options),
    }
}

fn measure(videos: &Videos, json: bool, options: &Options) -> Result<()> {
    let mut network = PoseNetwork::load(options)?;
    let mut reference =
        PoseNetwork::load(&Options { engine: Engine::TractF32, ..options.clone() })?;
    let mut agreement = Agreement::default();
    videos.tracked_crops(options, |crop| {
        agreement.add(&network.run(crop)?, &reference.run(crop)?);
        Ok(())
    })?;
    ensure!(!agreement.is_empty(), "nobody was found in the videos; give some that show a walk");
    let summary = agreement.summary();
    if json {
        return Ok(writeln!(stdout(), "{}", serde_json::to_string(&summary)?)?);
    }
    Ok(writeln!(
        stdout(),
        "{} against tract-f32, on {} crops of {} px\n\
         leg landmarks  median {:.2} px, nine in ten within {:.2} px\n\
         mask overlap   mean {:.3}",
        network.describe(),
        summary.crops,
        pose::CROP_PX,
        summary.leg_median_px,
        summary.leg_p90_px,
        summary.mask_overlap
    )?)
}
