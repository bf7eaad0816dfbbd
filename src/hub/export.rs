//! Every stored record, streamed in the order of arrival.

use std::io::Write;

use anyhow::Result;
use strum::IntoEnumIterator;

use super::fhir;
use super::store::Store;
use crate::assessment::{Measure, Outcome};
use crate::wire::{Record, Subject};

/// Read at a time, so that an export neither fills memory nor holds up the database's upkeep.
const PAGE: u32 = 500;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// One JSON object a line, as from `gaitd analyze --json`
    Jsonl,
    /// One row a record, with a column for each measure
    Csv,
    /// One FHIR R4 Bundle of Observations
    Fhir,
}

pub fn write(store: &Store, format: Format, mut output: impl Write) -> Result<()> {
    match format {
        Format::Jsonl => {
            for_each(store, |record| Ok(writeln!(output, "{}", serde_json::to_string(record)?)?))?;
        }
        Format::Csv => {
            output.write_all(&csv_line(csv_heading())?)?;
            for_each(store, |record| Ok(output.write_all(&csv_line(csv_row(record))?)?))?;
        }
        Format::Fhir => {
            write!(output, r#"{{"resourceType":"Bundle","type":"collection""#)?;
            // FHIR forbids an empty list.
            let mut is_first = true;
            for_each(store, |record| {
                let before = if std::mem::take(&mut is_first) { r#","entry":["# } else { "," };
                Ok(write!(output, "{before}\n{}", fhir::entry(record))?)
            })?;
            writeln!(output, "{}}}", if is_first { "" } else { "\n]" })?;
        }
    }
    Ok(output.flush()?)
}

fn for_each(store: &Store, mut visit: impl FnMut(&Record) -> Result<()>) -> Result<()> {
    let mut seq = 0;
    loop {
        let page = store.records_after(seq, PAGE)?;
        let Some(last) = page.last() else { return Ok(()) };
        seq = last.seq;
        page.iter().try_for_each(|stored| visit(&stored.record))?;
    }
}

fn csv_line(cells: Vec<String>) -> Result<Vec<u8>> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(cells)?;
    Ok(writer.into_inner()?)
}

fn csv_heading() -> Vec<String> {
    let first =
        ["id", "site", "device", "at", "at_uncertain", "kind", "duration_s", "view", "steps"];
    let names = first.into_iter().chain(Measure::iter().map(Measure::name));
    names.chain(["started_by", "stopped_by", "withheld"]).map(String::from).collect()
}

/// No cell can pass for a formula: names start with a letter or digit, and the rest is ours.
fn csv_row(Record { subject, unit, stamp }: &Record) -> Vec<String> {
    let mut row = vec![
        subject.id().to_string(),
        unit.site.to_string(),
        unit.device.to_string(),
        stamp.at.to_string(),
        stamp.at_uncertain.to_string(),
    ];
    match subject {
        Subject::Walk(walk) => {
            row.extend(["walk".into(), format!("{:.3}", walk.end_s - walk.start_s)]);
            row.extend([walk.view.to_string(), walk.steps.len().to_string()]);
            let cell = |measure| walk.measures.get(&measure).map(f64::to_string);
            row.extend(Measure::iter().map(cell).map(Option::unwrap_or_default));
            let reasons = walk.withheld.iter().map(|(m, reason)| format!("{}: {reason}", m.name()));
            row.extend([String::new(), String::new(), reasons.collect::<Vec<_>>().join("; ")]);
        }
        // Its speed is not put among the walks': a standing start makes it another measure.
        Subject::Test(test) => {
            let (duration, last) = match &test.outcome {
                Outcome::Timed(timing) => {
                    let [start, stop] =
                        [timing.started_by, timing.stopped_by].map(|by| by.label().into());
                    (timing.duration_s.to_string(), [start, stop, String::new()])
                }
                Outcome::NotTimed { not_timed } => (
                    String::new(),
                    [String::new(), String::new(), format!("duration_s: {not_timed}")],
                ),
            };
            row.extend([test.test.to_string(), duration]);
            row.extend(std::iter::repeat_n(String::new(), 2 + Measure::iter().len()).chain(last));
        }
    }
    row
}
