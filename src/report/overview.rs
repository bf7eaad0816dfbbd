//! Several recordings at a glance, with a row for each walk and test.

use maud::{Html, html};

use super::{Recording, decimals, number};
use crate::assessment::{Finding, Measure, Outcome, Verdict};

const SHOWN: [Measure; 4] =
    [Measure::Speed, Measure::Cadence, Measure::StepLength, Measure::StepTimeSymmetry];
/// After the first: the steps, the measures and the pattern.
const COLUMNS: usize = SHOWN.len() + 2;

pub fn table(recordings: &[Recording]) -> Html {
    html! {
        div.report {
            table.overview {
                thead { tr {
                    td {}
                    th scope="col" { "Steps" }
                    @for measure in SHOWN { th scope="col" { (measure.label()) span.note { (measure.unit()) } } }
                    th scope="col" { "Pattern" }
                } }
                @for recording in recordings { tbody {
                    tr { th.video scope="rowgroup" colspan=(COLUMNS + 1) { (recording.source().join(" · ")) } }
                    @for (walk_number, finding) in recording.numbered() { tr { (cells(walk_number, finding)) } }
                    @match &recording.fault {
                        Some(fault) => tr { (remark("Fault", fault)) },
                        None if recording.findings.is_empty() => tr { (remark("No walk", "nobody was seen walking")) },
                        None => {}
                    }
                } }
            }
            p.note { "A dash is a withheld figure. The walk's own sheet says why." }
        }
    }
}

fn cells(walk_number: Option<usize>, finding: &Finding) -> Html {
    match finding {
        Finding::Walk(walk) => html! {
            th scope="row" { "Walk " (walk_number.unwrap_or_default()) ", " (walk.view) }
            td { (walk.steps.len()) }
            @for measure in SHOWN {
                td { (walk.measures.get(&measure).map_or("–".into(), |&it| number(it, decimals(measure)))) }
            }
            td { @match &walk.pattern { Some(Verdict::Named(pattern)) => (pattern), _ => "–" } }
        },
        Finding::Test(test) => match &test.outcome {
            Outcome::Timed(timing) => {
                remark(test.test.label(), &format!("{:.1} s", timing.duration_s))
            }
            Outcome::NotTimed { not_timed } => {
                remark(test.test.label(), &format!("not timed: {not_timed}"))
            }
        },
        Finding::Refusal(it) => remark("No walk", it.refused),
    }
}

fn remark(heading: &str, text: &str) -> Html {
    html! { th scope="row" { (heading) } td.remark colspan=(COLUMNS) { (text) } }
}
