//! The command line: one file per command, holding its flags, wiring and printing.
//!
//! Results go to standard output; logs and progress go to standard error.

mod analyze;
mod bench;
mod calibrate;
mod dataset;
mod decode;
mod demo;
mod doctor;
mod hub;
mod manual;
pub mod models;
mod recordings;
mod run;
pub mod settings;
mod sheet;
mod signals;
mod simulate;
mod table;
mod viewfinder;

use std::io::IsTerminal;
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use tracing_subscriber::EnvFilter;

/// Measures walks through one camera and reports them to a clinic hub.
#[derive(Parser)]
#[command(name = "gaitd", version)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Watch a simulated walker be measured, sent to a hub and shown on its dashboard
    Demo(demo::Args),
    /// Assess the walks in recordings
    Analyze(analyze::Args),
    /// Write a synthetic recording, with its camera file and its ground truth
    Simulate(simulate::Args),
    /// Run a unit: measure walks, and deliver them to the hub
    Run(run::Args),
    /// Write network inputs for the training workshop
    Dataset(dataset::Args),
    /// Run the clinic hub, or look after one
    Hub(hub::Args),
    /// Turn CBOR payloads on standard input into JSON lines
    Decode,
    /// Fetch, list, verify and measure the networks
    Models(models::Args),
    /// Time this machine
    Bench(bench::Args),
    /// Mark the floor in a browser, so that the camera measures metres
    Calibrate(calibrate::Args),
    /// Find what is wrong with a unit, and the remedy
    Doctor(doctor::Args),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// Write the man pages into a directory
    Manual { dir: std::path::PathBuf },
}

/// Exits 0 on success, 1 when input or environment is at fault, and 2 for wrong usage.
pub fn main() -> ExitCode {
    let cli = Cli::parse();
    // The demo tells its own story.
    let is_demo = matches!(cli.command, Command::Demo(_));
    start_logging(if is_demo { "gaitd=warn,gaitd::model=info" } else { "gaitd=info" });
    let outcome: anyhow::Result<()> = match cli.command {
        Command::Analyze(args) => analyze::run(&args),
        Command::Simulate(args) => simulate::run(&args),
        Command::Demo(args) => demo::run(&args),
        Command::Run(args) => run::run(&args),
        Command::Dataset(args) => dataset::run(&args),
        Command::Hub(args) => hub::run(args),
        Command::Decode => decode::run(),
        Command::Models(args) => models::run(&args),
        Command::Bench(args) => bench::run(&args),
        Command::Calibrate(args) => calibrate::run(&args),
        Command::Doctor(args) => doctor::run(&args),
        Command::Completions { shell } => manual::completions(shell),
        Command::Manual { dir } => manual::pages(&dir),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if is_closed_output(&error) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("gaitd: {error:#}");
            ExitCode::FAILURE
        }
    }
}

/// As after `| head`: the reader has what it wanted.
fn is_closed_output(error: &anyhow::Error) -> bool {
    let io = error.downcast_ref::<std::io::Error>();
    io.is_some_and(|io| io.kind() == std::io::ErrorKind::BrokenPipe)
}

fn start_logging(usual_filter: &str) {
    let filter =
        EnvFilter::try_from_env("GAITD_LOG").unwrap_or_else(|_| EnvFilter::new(usual_filter));
    tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_writer(std::io::stderr)
        .with_ansi(std::io::stderr().is_terminal())
        .with_target(false)
        .init();
}
