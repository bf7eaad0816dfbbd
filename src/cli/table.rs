//! Findings as text for a person at a terminal.

use std::collections::BTreeMap;

use strum::IntoEnumIterator;

use crate::assessment::evgs::{Form, Item};
use crate::assessment::{Assessment, Finding, Outcome, Reason, Side, TimedTest, Verdict};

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

pub fn evgs(form: &Form, walks_named: &str) -> String {
    let line = |label: &str, [left, right]: [String; 2]| {
        format!("  {label:<34}{left:<26}{right}").trim_end().to_owned() + "\n"
    };
    let cell = |side, item: Item| {
        let Some(rating) = form.get(side, item) else { return "not scored".into() };
        let marks = [
            (rating.is_proposal(item), "?"),
            (rating.is_near_edge(item), "~"),
            (rating.is_disputed(), "!"),
        ];
        let marks: String = marks.iter().filter(|mark| mark.0).map(|mark| mark.1).collect();
        let network = if rating.score > 0 { "or 2, network" } else { "network" };
        let basis = rating.reading().map_or(network.into(), |it| item.rule().describe(it.value));
        format!("{}{marks:<3} {basis}", rating.score)
    };
    let row = |item: Item| {
        line(
            &format!("{:>2} {}", item as u8, item.rule().label),
            Side::BOTH.map(|it| cell(it, item)),
        )
    };
    format!(
        "Edinburgh Visual Gait Score of {walks_named}\n{}{}{}{}  ? a proposal, for a clinician to accept; ~ near a band's edge; ! the network disagrees\n",
        line("", Side::BOTH.map(|side| side.to_string())),
        Item::iter().map(row).collect::<String>(),
        line("Total", Side::BOTH.map(|side| form.total(side).to_string())),
        line("With proposals", Side::BOTH.map(|side| form.total_with_proposals(side).to_string())),
    )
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
