//! Walks and timed tests as rows of a spreadsheet, for `analyze --csv` and the hub alike.

use anyhow::Result;
use strum::IntoEnumIterator;

use super::Recording;
use crate::assessment::{Assessment, Finding, Measure, Outcome, TimedTest, Verdict};

/// Without it, Excel reads UTF-8 in the machine's old code page.
const BYTE_ORDER_MARK: &str = "\u{feff}";

/// A row for each walk and test, and one that says why for a recording with neither, or a fault.
pub fn spreadsheet(recordings: &[Recording]) -> Result<Vec<u8>> {
    let mut writer = csv::Writer::from_writer(BYTE_ORDER_MARK.as_bytes().to_vec());
    let first = ["video", "dated", "height_m", "walk", "start_s"];
    writer.write_record(first.into_iter().chain(heading()).chain(["pattern"]))?;
    for recording in recordings {
        let row = |walk: Option<usize>,
                   start_s: Option<f64>,
                   cells: Vec<String>,
                   pattern: String| {
            let Recording { name, filmed, person, .. } = recording;
            let first =
                [as_text(name), cell(*filmed), cell(person.height_m), cell(walk), cell(start_s)];
            first.into_iter().chain(cells).chain([pattern])
        };
        for (walk_number, finding) in recording.numbered() {
            let (cells, pattern) = match finding {
                Finding::Walk(walk) => (walk_cells(walk), pattern(walk)),
                Finding::Test(test) => (test_cells(test), String::new()),
                Finding::Refusal(it) => (only("no walk", it.refused), String::new()),
            };
            writer.write_record(row(walk_number, Some(finding.start_s()), cells, pattern))?;
        }
        let lack = match &recording.fault {
            Some(fault) => only("fault", &as_text(fault)),
            None if recording.findings.is_empty() => only("no walk", "nobody was seen walking"),
            None => continue,
        };
        writer.write_record(row(None, None, lack, String::new()))?;
    }
    Ok(writer.into_inner()?)
}

fn cell(value: Option<impl ToString>) -> String {
    value.map(|it| it.to_string()).unwrap_or_default()
}

/// Keeps a spreadsheet from running users' text as a formula.
pub fn as_text(text: &str) -> String {
    let could_run = text.trim_start().starts_with(['=', '+', '-', '@']);
    if could_run { format!("'{text}") } else { text.into() }
}

pub fn heading() -> impl Iterator<Item = &'static str> {
    let first = ["kind", "duration_s", "view", "steps"].into_iter();
    first.chain(Measure::iter().map(Measure::name)).chain(["started_by", "stopped_by", "withheld"])
}

pub fn walk_cells(walk: &Assessment) -> Vec<String> {
    let duration = format!("{:.3}", walk.end_s - walk.start_s);
    let mut row =
        vec!["walk".into(), duration, walk.view.to_string(), walk.steps.len().to_string()];
    row.extend(Measure::iter().map(|measure| cell(walk.measures.get(&measure))));
    let reasons = walk.withheld.iter().map(|(it, reason)| format!("{}: {reason}", it.name()));
    row.extend([String::new(), String::new(), reasons.collect::<Vec<_>>().join("; ")]);
    row
}

/// Its speed is not put among the walks': a standing start makes it another measure.
pub fn test_cells(test: &TimedTest) -> Vec<String> {
    let kind = test.test.to_string();
    match &test.outcome {
        Outcome::NotTimed { not_timed } => only(&kind, &format!("duration_s: {not_timed}")),
        Outcome::Timed(timing) => {
            let mut row = only(&kind, "");
            let triggers = row.len() - 3;
            row[1] = timing.duration_s.to_string();
            row[triggers] = timing.started_by.label().into();
            row[triggers + 1] = timing.stopped_by.label().into();
            row
        }
    }
}

/// A row with nothing but its kind, and why.
fn only(kind: &str, withheld: &str) -> Vec<String> {
    let between = heading().skip(2).map(|_| String::new());
    [kind.into()].into_iter().chain(between).chain([withheld.into()]).collect()
}

fn pattern(walk: &Assessment) -> String {
    match &walk.pattern {
        Some(Verdict::Named(pattern)) => pattern.to_string(),
        Some(Verdict::Withheld(doubt)) => format!("withheld: {doubt}"),
        None => String::new(),
    }
}
