//! `gaitd analyze`: assess the walks in recordings.

mod filmed;
mod form;
mod overlay;
mod people;
mod print;
mod stills;
mod videos;
mod watch;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use jiff::tz::TimeZone;

use self::print::Printer;
use super::models::ModelArgs;
use crate::assessment::TestKind;
use crate::camera::Rotation;
use crate::report::{self, Person, Recording, counted};

const HEIGHT_RANGE_M: std::ops::RangeInclusive<f64> = 0.5..=2.5;
const AGE_RANGE_YEARS: std::ops::RangeInclusive<i64> = 1..=120;

#[derive(clap::Args)]
pub struct Args {
    /// Recordings, in any format that ffmpeg reads, or folders of them
    #[arg(required = true, value_name = "VIDEO")]
    videos: Vec<PathBuf>,
    /// Floor marks, which give speed and lengths from any view
    #[arg(long, value_name = "FILE")]
    camera: Option<PathBuf>,
    /// The walker's height, which gives speed and lengths from the side
    #[arg(long, value_name = "METRES", value_parser = parse_height_m)]
    height: Option<f64>,
    /// A spreadsheet with the columns video, height and age, for videos of different people
    #[arg(long, value_name = "FILE.csv", conflicts_with_all = ["height", "age", "evgs"])]
    people: Option<PathBuf>,
    /// Turn the picture clockwise first
    #[arg(long, value_name = "90|180|270")]
    rotate: Option<Rotation>,
    /// The picture is a mirror image, as from a phone's front camera
    #[arg(long)]
    mirror: bool,
    /// Print one line of JSON for each walk
    #[arg(long)]
    json: bool,
    /// Add each frame's joint angles to the JSON
    #[arg(long, requires = "json")]
    traces: bool,
    /// Add the pattern network's attention over the gait cycle to the JSON and the report
    #[arg(long)]
    attention: bool,
    /// Add each walk's gait signature to the JSON; it is biometric data
    #[arg(long, requires = "json")]
    signature: bool,
    /// Time a clinical test, and print that in place of the walks
    #[arg(long, value_name = "TEST")]
    test: Option<TestKind>,
    /// Join the walks, which are one person's, into one Edinburgh Visual Gait Score form
    #[arg(long, conflicts_with = "test")]
    evgs: bool,
    /// Join only these walks, numbered as they are printed
    #[arg(long, value_name = "N,N", value_delimiter = ',', requires = "evgs")]
    walks: Vec<usize>,
    /// Also write the results as a spreadsheet, with a row for each walk
    #[arg(long, value_name = "FILE.csv", value_parser = ending_in(&[".csv"]))]
    csv: Option<PathBuf>,
    /// Also write the results as one printable page
    #[arg(long, value_name = "FILE.html", value_parser = ending_in(&[".html", ".htm"]))]
    report: Option<PathBuf>,
    /// The person's age, which gives the report its norms
    #[arg(long, value_name = "YEARS", requires = "report", value_parser = clap::value_parser!(u8).range(AGE_RANGE_YEARS))]
    age: Option<u8>,
    /// Also write the video with the skeleton and the events drawn on; the file must be new
    #[arg(long, value_name = "FILE.mp4")]
    overlay: Option<PathBuf>,
    /// Also write each walk's payload, and a picture of each EVGS item's moment, as the hub does
    #[arg(long, value_name = "DIR", conflicts_with = "test")]
    stills: Option<PathBuf>,
    #[command(flatten)]
    models: ModelArgs,
}

struct Video {
    path: PathBuf,
    person: Person,
}

impl Args {
    /// Otherwise memory stays level, however long the videos are.
    fn keeps_findings(&self) -> bool {
        self.evgs || self.report.is_some() || self.csv.is_some()
    }
}

fn parse_height_m(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|height_m| HEIGHT_RANGE_M.contains(height_m))
        .ok_or("give metres from 0.5 to 2.5, such as 1.72")
}

/// Were the name forgotten, the first video would take its place and be overwritten.
fn ending_in(endings: &'static [&str]) -> impl Fn(&str) -> Result<PathBuf, String> + Clone {
    |text| {
        let fits = endings.iter().any(|ending| text.to_lowercase().ends_with(ending));
        fits.then(|| text.into()).ok_or_else(|| format!("give a name that ends in {}", endings[0]))
    }
}

pub fn run(args: &Args) -> Result<()> {
    let person = Person { height_m: args.height, age_years: args.age };
    let videos = videos::list(&args.videos)?.into_iter().map(|path| Video { path, person });
    let mut videos: Vec<_> = videos.collect();
    check_before_the_work(args, &videos)?;
    if let Some(list) = &args.people {
        people::describe(&mut videos, list)?;
    }
    if let (Some(height_m), count @ 2.., false) = (args.height, videos.len(), args.evgs) {
        eprintln!(
            "Everyone in these {count} videos is taken to be {height_m} m tall. For different people, give --people."
        );
    }
    let mut printer = Printer::new(args);
    let mut recordings = Vec::new();
    watch::all(&videos, args, &printer.progress.clone(), |video, arrivals| {
        let Video { path, person } = video;
        let filmed =
            (args.report.is_some() || args.csv.is_some()).then(|| filmed::at(path)).flatten();
        let filmed = filmed.map(|at| TimeZone::system().to_datetime(at).date());
        let mut recording =
            Recording { filmed, person: *person, ..Recording::named(path, printer.start(path)) };
        // One bad file must not cost the results of the others.
        for arrival in arrivals {
            match arrival {
                Ok(finding) => {
                    printer.print(&finding)?;
                    if args.keeps_findings() {
                        recording.findings.push(finding);
                    }
                }
                Err(error) => recording.fault = Some(format!("{error:#}")),
            }
        }
        match (&recording.fault, videos.len()) {
            (None, _) => printer.finish()?,
            (Some(fault), 2..) => printer.progress.suspend(|| eprintln!("gaitd: {fault}")),
            _ => {}
        }
        recordings.push(recording);
        Ok(())
    })?;

    let form = args.evgs.then(|| form::joined(&recordings, &args.walks)).transpose();
    if recordings.iter().any(|it| it.fault.is_none() || !it.findings.is_empty()) {
        let form = form.as_ref().ok().and_then(Option::as_ref);
        form.iter().try_for_each(|form| printer.print_form(form))?;
        write(&args.report, &recordings, |it| {
            Ok(report::page(it, form).into_string().into_bytes())
        })?;
        write(&args.csv, &recordings, report::spreadsheet)?;
    }
    let faults: Vec<_> = recordings.iter().filter_map(|it| it.fault.as_ref()).collect();
    let fault = match (&faults[..], videos.len()) {
        ([], _) => return form.map(drop),
        ([fault], 1) => fault.to_string(),
        (_, videos) => format!("{} of {videos} videos could not be analysed", faults.len()),
    };
    form.context(fault.clone())?;
    bail!(fault)
}

fn write(
    path: &Option<PathBuf>,
    recordings: &[Recording],
    content: impl Fn(&[Recording]) -> Result<Vec<u8>>,
) -> Result<()> {
    let Some(path) = path else { return Ok(()) };
    std::fs::write(path, content(recordings)?).with_context(|| cannot_write(path))?;
    eprintln!("Wrote {}, from {}.", path.display(), counted(recordings.len(), "video"));
    Ok(())
}

fn check_before_the_work(args: &Args, videos: &[Video]) -> Result<()> {
    ensure!(
        args.camera.is_some() || !matches!(args.test, Some(TestKind::Walk4 | TestKind::Walk10)),
        "a walk test needs floor marks to find its lines; give --camera FILE, made by `gaitd calibrate`"
    );
    if let Some(folder) = &args.stills {
        ensure!(videos.len() == 1, "--stills takes one video; give one at a time");
        tempfile::tempfile_in(folder).with_context(|| cannot_write(folder))?;
    }
    if let Some(path) = &args.overlay {
        ensure!(videos.len() == 1, "--overlay draws on one video; give one at a time");
        // It may be a recording.
        ensure!(
            !path.exists(),
            "{} already exists; remove it, or give the overlay another name",
            path.display()
        );
    }
    let real = |path: &Option<PathBuf>| path.as_ref()?.canonicalize().ok();
    ensure!(
        real(&args.people).is_none() || real(&args.people) != real(&args.csv),
        "--csv would overwrite the list of people; give it another name"
    );
    for path in [&args.report, &args.csv, &args.overlay].into_iter().flatten() {
        crate::db::probe_beside(path).with_context(|| cannot_write(path))?;
    }
    Ok(())
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}
