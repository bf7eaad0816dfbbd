//! Findings as text for a person at a terminal.

use std::collections::BTreeMap;

use crate::assessment::{Assessment, Finding, Outcome, Reason, TimedTest, Verdict};

/// `walk_number` counts the walks so far, this one included.
pub fn describe(finding: &Finding, walk_number: usize) -> String {
    let span = format!("{:.1} to {:.1} s", finding.start_s(), finding.end_s());
    match finding {
        Finding::Walk(walk) => format!(
            "walk {walk_number}, {span}, {} steps, {} view\n{}{}",
            walk.steps.len(),
            walk.view,
            pattern(walk),
            measures(walk)
        ),
        Finding::Refusal(refusal) => format!("no walk from {span}: {}\n", refusal.refused),
        Finding::Test(test) => format!("{}, {span}\n{}", test.test.label(), timing(test)),
    }
}

fn pattern(walk: &Assessment) -> String {
    match &walk.pattern {
        Some(Verdict::Named(it)) => {
            format!("  Pattern: {it} (probability {:.2})\n", it.probability)
        }
        Some(Verdict::Withheld(doubt)) => format!("  Pattern withheld: {doubt}\n"),
        None => String::new(),
    }
}

fn timing(test: &TimedTest) -> String {
    let timing = match &test.outcome {
        Outcome::Timed(timing) => timing,
        Outcome::NotTimed { not_timed } => return format!("  Not timed: {not_timed}\n"),
    };
    let phases = timing.phases_s.into_iter().flat_map(|phases| phases.labelled());
    let figures = timing.labelled().chain(phases.map(|(label, time_s)| (label, time_s, "s")));
    let rows: String = figures.map(|(label, value, unit)| row(label, value, 2, unit)).collect();
    format!("{rows}  Timed from {} to {}.\n", timing.started_by.label(), timing.stopped_by.label())
}

fn row(label: &str, value: f64, decimals: u8, unit: &str) -> String {
    format!("  {label:<32}{value:>8.*} {unit}\n", decimals.into())
}

fn measures(walk: &Assessment) -> String {
    let row = |(measure, value): (&crate::assessment::Measure, &f64)| {
        row(measure.label(), *value, measure.decimals(), measure.unit())
    };
    let mut withheld: BTreeMap<Reason, Vec<String>> = BTreeMap::new();
    for (measure, reason) in &walk.withheld {
        withheld.entry(*reason).or_default().push(measure.label().to_lowercase());
    }
    let note = |(reason, labels): (&Reason, &Vec<String>)| {
        format!("  Withheld ({reason}): {}\n", labels.join("; "))
    };
    walk.measures.iter().map(row).chain(withheld.iter().map(note)).collect()
}
