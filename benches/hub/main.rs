//! A hub with five million records stored, and 1,000 units that come back after an outage.
//!
//! It needs Linux, Mosquitto and 12 GB of disk, and fails if a figure misses its target. Name
//! `ingest` or `pages` for only that part. `GAITD_BENCH_STATE` names a folder in which the filled
//! database is kept for the next run, `GAITD_BENCH_RECORDS` another size for it, and
//! `GAITD_BENCH_BACKLOG` another number of walks for each unit.

// It borrows the tests' rig, and needs only a part.
#![allow(dead_code)]

#[path = "../../tests/delivery/clips.rs"]
mod clips;
mod fill;
mod fleet;
#[path = "../../tests/delivery/rig.rs"]
mod rig;
#[path = "../../src/wire/samples.rs"]
mod samples;
#[path = "../../tests/delivery/site.rs"]
mod site;
#[path = "../../tests/support/mod.rs"]
mod support;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use gaitd::hub::access::Role;
use gaitd::hub::store::Store;
// For `samples`.
use gaitd::{assessment, clock, wire};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use self::fleet::UNITS;
use self::rig::ask;
use self::site::Site;
use self::support::process::{Process, megabytes};
use self::support::{free_port, http};

const LEAST_PER_S: f64 = 5000.0;
const LONGEST_ANSWER: Duration = Duration::from_millis(100);
const MOST_MB: f64 = 150.0;
const REQUESTS_TO_A_PAGE: u32 = 10;

struct Hub {
    process: Process,
    origin: String,
    cookie: String,
}

fn setting(name: &str, usual: usize) -> usize {
    std::env::var(name).map_or(usual, |text| text.parse().expect(name))
}

fn main() {
    let named: Vec<_> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let is_wanted = |part: &str| named.is_empty() || named.iter().any(|word| word == part);
    let most_files = getrlimit(Resource::Nofile).maximum;
    setrlimit(Resource::Nofile, Rlimit { current: most_files, maximum: most_files }).unwrap();
    // Not /tmp, which may be in memory.
    let scratch = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let state = std::env::var_os("GAITD_BENCH_STATE").map_or(scratch.path().into(), PathBuf::from);
    let stored = fill::up_to(&state, setting("GAITD_BENCH_RECORDS", 5_000_000)).unwrap();
    let size_gb = state.join("hub.db").metadata().unwrap().len() as f64 / 1e9;
    println!("stored: {stored} records of {} bytes, in {size_gb:.1} GB", fleet::Walks::of(0).len());

    let mut site = Site::new(&[]);
    fleet::enrol(&site);
    site.start("log_type information");
    let mut hub = start(&site, &state);
    let mut is_met = true;
    if is_wanted("pages") {
        is_met &= pages(&hub);
    }
    if is_wanted("ingest") {
        is_met &= ingest(&mut hub, &site, &state);
    }
    assert!(is_met, "a figure misses its target");
}

/// Someone chooses a password, since hashing it is the hub's largest single need of memory.
fn start(site: &Site, state: &Path) -> Hub {
    let mut serve =
        site.task(&format!("--listen 127.0.0.1:{} --broker {}", free_port(), site.url()));
    let mut process = Process::start(serve.arg("--state").arg(state));
    let origin = process.wait_for_log("serving ");
    process.wait_for_log("connected to the broker");
    let invitation = gaitd::hub::access::KeyKind::Invitation;
    let (link, _) = Store::open(state)
        .unwrap()
        .grant(invitation, &"admin".parse().unwrap(), Role::Administrator)
        .unwrap();
    let password = "a long enough password";
    let answer =
        http().post(link).send_form([("password", password), ("again", password)]).unwrap();
    let cookie = answer.headers()["set-cookie"].to_str().unwrap().split(';').next().unwrap().into();
    Hub { process, origin, cookie }
}

impl Hub {
    fn time(&self, path: &str) -> (u16, Duration) {
        let began = Instant::now();
        let status =
            ask("GET", &format!("{}{path}", self.origin), &[("cookie", &self.cookie)], "").status;
        (status, began.elapsed())
    }

    fn is_small(&self) -> bool {
        let peak_mb = megabytes(self.process.pid(), "VmHWM:").unwrap();
        println!("memory: the hub's peak so far is {peak_mb:.0} MB");
        peak_mb < MOST_MB
    }
}

/// Every address that can be fetched, for the patient and the unit with the longest history.
fn pages(hub: &Hub) -> bool {
    let patterns = gaitd::hub::addresses().into_iter().filter(|(method, _)| method == "GET");
    let filled = patterns.map(|(_, pattern)| {
        let pattern = pattern
            .replace("{site}/{device}", &fleet::name(0).to_string())
            .replace("{name}", "admin");
        Vec::from_iter(pattern.split('/').map(|it| if it.starts_with('{') { "1" } else { it }))
            .join("/")
    });
    let mut slowest = (Duration::ZERO, String::new());
    for path in filled.chain(fill::QUERIES.map(String::from)) {
        let before_s = hub.process.processor_s();
        let mut answers: Vec<_> = (0..REQUESTS_TO_A_PAGE).map(|_| hub.time(&path)).collect();
        let processor_ms =
            1e3 * (hub.process.processor_s() - before_s) / f64::from(REQUESTS_TO_A_PAGE);
        answers.sort();
        let [(_, median), (status, longest)] =
            [answers[answers.len() / 2], answers[answers.len() - 1]];
        println!(
            "  {status} {median:>8.1?} median {longest:>8.1?} slowest {processor_ms:>3.0} ms of processor  {path}"
        );
        assert!(status < 500 && (status == 200 || !fill::QUERIES.contains(&&path[..])));
        slowest = slowest.max((longest, path));
    }
    println!("pages: the slowest answer took {:.0?}, for {}", slowest.0, slowest.1);
    for largest in ["/fhir/Observation?_count=500", "/api/v1/assessments?limit=500"] {
        println!("  {:.0?} for {largest}, which has no target", hub.time(largest).1);
    }
    hub.is_small() && slowest.0 < LONGEST_ANSWER
}

/// The hub is killed as the last receipt arrives, so only what it had committed is found.
fn ingest(hub: &mut Hub, site: &Site, state: &Path) -> bool {
    let (before_s, backlog) = (hub.process.processor_s(), setting("GAITD_BENCH_BACKLOG", 200));
    let mut answers = Vec::new();
    let delivered = std::thread::scope(|scope| {
        let units = scope.spawn(|| fleet::deliver(site, backlog));
        for path in
            ["/", "/fleet", "/patients/1"].iter().cycle().take_while(|_| !units.is_finished())
        {
            answers.push(hub.time(path).1);
            std::thread::sleep(Duration::from_millis(500));
        }
        units.join().unwrap()
    });
    let (processor_s, is_small) = (hub.process.processor_s() - before_s, hub.is_small());
    hub.process.kill();

    let database = rusqlite::Connection::open(state.join("hub.db")).unwrap();
    let mut query = database.prepare("SELECT 1 FROM records WHERE id = ?").unwrap();
    let lost = delivered.ids.iter().filter(|id| !query.exists([id.into_bytes()]).unwrap()).count();
    let count = delivered.ids.len() as f64;
    let per_s = count / delivered.took.as_secs_f64();
    answers.sort();
    println!(
        "ingest: {UNITS} units with {backlog} walks each, over TLS: {per_s:.0} a second, {lost} lost, \
         {} sent again; {:.0} µs of the hub's processor time for each; meanwhile pages took {:.0?}, \
         and {:.0?} at most",
        delivered.sent_again,
        1e6 * processor_s / count,
        answers[answers.len() / 2],
        answers[answers.len() - 1],
    );
    is_small && lost == 0 && per_s >= LEAST_PER_S
}
