//! `gaitd demo`: a simulated ward, its units, a broker and a hub in one process.
//!
//! The corridor's unit is a whole one, and gets only pixels and floor marks. The simulator's truth
//! is used for printing alone. The units over the beds are stand-ins.

mod bays;
mod broker;
mod cast;
mod history;
mod recognition;

use std::io::{Write, stdout};
use std::net::SocketAddr;
use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use rand::SeedableRng;
use rand::rngs::StdRng;

use self::cast::Walkers;
use super::models::ModelArgs;
use super::signals;
use crate::assessment::{Assessment, Measure};
use crate::camera::{Capture, Source};
use crate::clock::{Clock, System};
use crate::config::{self, Config};
use crate::hub::access::{KeyKind, Role};
use crate::hub::store::Store;
use crate::hub::{Hub, Ward};
use crate::model::pose::PoseNetwork;
use crate::nets::pattern::PatternNetwork;
use crate::nets::{evgs, signature};
use crate::sim::Passes;
use crate::unit::{self, Exit, Parts};
use crate::wire::{Endpoint, Subject};

const SEED: u64 = 0;
const SITE: &str = "demo-ward";
const CORRIDOR: &str = "corridor";
const POLL: Duration = Duration::from_millis(100);

#[derive(clap::Args)]
pub struct Args {
    /// Where to serve the dashboard; port 0 is any free one
    #[arg(long, default_value = "127.0.0.1:0", value_name = "ADDR", value_parser = config::socket_address)]
    listen: SocketAddr,
    /// Stop after this many walks [default: at Ctrl-C]
    #[arg(long, value_name = "N")]
    walks: Option<NonZeroUsize>,
    /// Turn gait signatures on: enrolled patients and strangers take turns in the corridor
    #[arg(long)]
    signatures: bool,
    #[command(flatten)]
    models: ModelArgs,
}

pub fn run(args: &Args) -> Result<()> {
    let network = PoseNetwork::load(&args.models.options())?;
    let (stop, state) = (signals::stop_flag()?, tempfile::tempdir()?);
    let patterns = PatternNetwork::load(&args.models.options())?;
    let mut walkers = Walkers::new(&patterns, StdRng::seed_from_u64(SEED))?;
    let (listen, signatures) = (args.listen, args.signatures);
    let settings =
        config::Hub { state: state.path().into(), listen, signatures, ..Default::default() };
    let store = Store::create(state.path())?.with_signatures(&settings)?;
    history::write(&store, &mut walkers, &TimeZone::system(), System.wall())?;
    if signatures {
        eprintln!("Filming three walks each of two patients, to enrol them.");
        recognition::enrol_patients(&store, &args.models.options())?;
    }
    let seen = store.records_before(i64::MAX, None, 1)?.pop().map_or(0, |last| last.seq);
    let broker = broker::start()?;
    let hub = Hub::start(settings, broker.clone(), Ward::Simulated)?;
    store.set_role("visitor", Role::Administrator)?;
    let key = store.issue(KeyKind::SignIn, "visitor", Timestamp::now())?;
    writeln!(
        stdout(),
        "The ward, its patients and their history are simulated. In its corridor, a simulated\n\
         person walks past a camera. A unit measures the pictures on {},\n\
         and sends each walk over MQTT to a hub. The simulator's true values are in brackets.\n\n\
         Dashboard: {}/open/{key}\n",
        network.describe(),
        hub.origin(),
    )?;

    // Whichever ends first stops the other.
    let then_stop = |outcome: Result<()>| {
        stop.store(true, Relaxed);
        outcome
    };
    std::thread::scope(|scope| {
        scope.spawn(|| bays::run(broker.clone(), walkers, &stop));
        let printer = scope.spawn(|| then_stop(print_walks(store, seen, args, &stop)));
        let measured = then_stop(run_corridor(args, network, state.path(), &broker, &stop));
        measured.and(printer.join().expect("printing does not panic"))
    })
}

/// The whole unit, started again whenever its page asks for that.
fn run_corridor(
    args: &Args,
    mut network: PoseNetwork,
    state: &Path,
    broker: &Endpoint,
    stop: &Arc<AtomicBool>,
) -> Result<()> {
    let (mut configured, models) = (Config::default(), args.models.options());
    configured.unit.state = state.into();
    configured.unit.site = SITE.parse().expect("a valid name");
    configured.unit.device = CORRIDOR.parse().expect("a valid name");
    loop {
        let config = unit::tuned(configured.clone());
        let parts = Parts {
            evgs: config.unit.evgs_network.then(|| evgs::FILE.load(&models)).transpose()?,
            source: Source::Simulated,
            capture: Capture::replay(
                if args.signatures { recognition::passes() } else { Passes::new(SEED) },
                true,
            ),
            camera_file: Some(Passes::camera_file()),
            clock: Arc::new(System),
            patterns: PatternNetwork::load(&models)?,
            signatures: args.signatures.then(|| signature::FILE.load(&models)).transpose()?,
            network,
            broker: broker.clone(),
        };
        if unit::run(&config, parts, stop.clone())? == Exit::Done {
            return Ok(());
        }
        network = PoseNetwork::load(&models)?;
    }
}

/// The corridor's, as the hub stores them after `seq`.
fn print_walks(store: Store, mut seq: i64, args: &Args, stop: &AtomicBool) -> Result<()> {
    let mut count = 0;
    while args.walks.is_none_or(|limit| count < limit.get()) && !stop.load(Relaxed) {
        let Some(stored) = store.records_after(seq, 1)?.pop() else {
            std::thread::sleep(POLL);
            continue;
        };
        seq = stored.seq;
        if let Subject::Walk(walk) = &stored.record.subject
            && stored.record.unit.device.as_str() == CORRIDOR
        {
            count += 1;
            let line = match args.signatures {
                true => recognition::outcome(&store, seq, walk)?,
                false => beside_truth(walk),
            };
            writeln!(stdout(), "walk {count}: {line}")?;
        }
    }
    Ok(())
}

fn beside_truth(walk: &Assessment) -> String {
    let truth = Passes::truth_at(SEED, (walk.start_s + walk.end_s) / 2.0);
    let pairs = [
        (Measure::Speed, truth.speed_m_s),
        (Measure::Cadence, truth.cadence_per_min),
        (Measure::StepLength, truth.step_length_m),
    ];
    let cells = pairs.map(|(measure, true_value)| {
        let decimals = usize::from(measure.decimals());
        let measured = walk.measures.get(&measure).map(|value| format!("{value:.decimals$}"));
        let (label, unit) = (measure.label().to_lowercase(), measure.unit());
        let measured = measured.as_deref().unwrap_or("withheld");
        format!("{label} {measured} ({true_value:.decimals$}) {unit}")
    });
    cells.join(", ")
}
