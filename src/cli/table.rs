//! Findings as text for a person at a terminal.

use std::collections::BTreeMap;

use crate::assessment::{Assessment, Finding, Reason};

/// `walk_number` counts the walks so far, this one included.
pub fn describe(finding: &Finding, walk_number: usize) -> String {
    let span = format!("{:.1} to {:.1} s", finding.start_s(), finding.end_s());
    match finding {
        Finding::Walk(walk) => format!(
            "walk {walk_number}, {span}, {} steps, {} view\n{}",
            walk.steps.len(),
            walk.view,
            measures(walk)
        ),
        Finding::Refusal(refusal) => format!("no walk from {span}: {}\n", refusal.refused),
        Finding::Test(test) => format!("{}, {span}\n", test.test),
    }
}

fn measures(walk: &Assessment) -> String {
    let row = |(measure, value): (&crate::assessment::Measure, &f64)| {
        format!(
            "  {:<32}{value:>8.*} {}\n",
            measure.label(),
            measure.decimals().into(),
            measure.unit()
        )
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
