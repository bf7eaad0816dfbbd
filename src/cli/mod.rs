//! The command line: one file per command, holding its flags, wiring and printing.
//!
//! Results go to standard output; logs and progress go to standard error.

pub mod models;
mod simulate;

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
    /// Write a synthetic recording, with its camera file and its ground truth
    Simulate(simulate::Args),
}

/// Exits 0 on success, 1 when input or environment is at fault, and 2 for wrong usage.
pub fn main() -> ExitCode {
    let cli = Cli::parse();
    start_logging();
    let outcome: anyhow::Result<()> = match cli.command {
        Command::Simulate(args) => simulate::run(&args),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("gaitd: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn start_logging() {
    let filter =
        EnvFilter::try_from_env("GAITD_LOG").unwrap_or_else(|_| EnvFilter::new("gaitd=info"));
    tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_writer(std::io::stderr)
        .with_ansi(std::io::stderr().is_terminal())
        .with_target(false)
        .init();
}
