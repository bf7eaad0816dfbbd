//! Every stored record, streamed in the order of arrival.

use std::io::Write;

use anyhow::Result;

use super::fhir::{self, Fhir};
use super::store::{Confirmed, Exported, Store};
use crate::config;
use crate::report::spreadsheet::{self, as_text};
use crate::wire::{Record, Subject};

/// Read at a time, so that an export neither fills memory nor holds up the database's upkeep.
const PAGE: u32 = 500;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// One JSON object a line, as from `gaitd analyze --json`
    Jsonl,
    /// One row a record, with a column for each measure
    Csv,
    /// One FHIR R4 Bundle, of what clinicians have confirmed
    Fhir,
}

pub fn write(
    store: &Store,
    hub: &config::Hub,
    format: Format,
    mut output: impl Write,
) -> Result<()> {
    let records = || pages(|after| store.exported_after(after, PAGE), |it| it.seq);
    match format {
        Format::Jsonl => {
            for page in records() {
                for record in page? {
                    writeln!(output, "{}", serde_json::to_string(&record)?)?;
                }
            }
        }
        Format::Csv => {
            output.write_all(&csv(&[], true)?)?;
            for page in records() {
                output.write_all(&csv(&page?, false)?)?;
            }
        }
        Format::Fhir => {
            let fhir =
                Fhir { origin: store.origin()?, patient_system: hub.patient_number_system.clone() };
            write!(output, r#"{{"resourceType":"Bundle","type":"collection""#)?;
            // FHIR forbids an empty list.
            let mut is_first = true;
            for page in pages(|after| store.decisions_after(after, None, PAGE), |it| it.seq) {
                for decision in page?.iter().filter(|it| fhir::stands(it)) {
                    let before = if std::mem::take(&mut is_first) { r#","entry":["# } else { "," };
                    write!(output, "{before}\n{}", fhir.entry(decision))?;
                }
            }
            writeln!(output, "{}}}", if is_first { "" } else { "\n]" })?;
        }
    }
    Ok(output.flush()?)
}

/// Each is read from after the place of the last one's last item, until one is empty.
pub(super) fn pages<T>(
    read: impl Fn(i64) -> Result<Vec<T>>,
    place: impl Fn(&T) -> i64,
) -> impl Iterator<Item = Result<Vec<T>>> {
    let mut after = 0;
    std::iter::from_fn(move || {
        let page = read(after);
        if let Ok(items) = &page {
            after = place(items.last()?);
        }
        Some(page)
    })
}

pub(super) fn csv(records: &[Exported], with_heading: bool) -> Result<Vec<u8>> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    let rows = records.iter().map(|it| [csv_row(&it.record), decision_cells(it)].concat());
    for row in with_heading.then(csv_heading).into_iter().chain(rows) {
        writer.write_record(row)?;
    }
    Ok(writer.into_inner()?)
}

fn decision_cells(Exported { confirmed, excluded, .. }: &Exported) -> Vec<String> {
    let cells = confirmed.as_ref().map(|Confirmed { patient, conditions, used_arms, .. }| {
        [as_text(patient), conditions.to_string(), used_arms.to_string()]
    });
    cells.unwrap_or_default().into_iter().chain([excluded.to_string()]).collect()
}

fn csv_heading() -> Vec<String> {
    let origin = ["id", "site", "device", "at", "at_uncertain"].into_iter();
    let decided = ["patient", "conditions", "used_arms", "excluded"];
    origin.chain(spreadsheet::heading()).chain(decided).map(String::from).collect()
}

/// No cell can pass for a formula: names start with a letter or digit, and the rest is ours.
fn csv_row(Record { subject, unit, stamp }: &Record) -> Vec<String> {
    let origin = [
        subject.id().to_string(),
        unit.site.to_string(),
        unit.device.to_string(),
        stamp.at.to_string(),
        stamp.at_uncertain.to_string(),
    ];
    let cells = match subject {
        Subject::Walk(walk) => spreadsheet::walk_cells(walk),
        Subject::Test(test) => spreadsheet::test_cells(test),
    };
    origin.into_iter().chain(cells).collect()
}
