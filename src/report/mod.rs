//! Pages about walks and timed tests, for `analyze --report` and the hub alike.
//!
//! The markup holds no script and no inline style, and loads nothing.

pub mod curves;
pub mod evgs;
mod footfalls;
mod measures;
pub mod overlay;
mod overview;
mod pattern;
mod pen;
pub mod spreadsheet;
pub mod svg;
mod timed;

use std::collections::BTreeMap;
use std::path::Path;

use jiff::civil::Date;
use maud::{DOCTYPE, Html, html};

pub use self::measures::decimals;
pub use self::spreadsheet::spreadsheet;
pub use self::timed::test;
use crate::assessment::evgs::Form;
use crate::assessment::{Assessment, EventKind, Finding, Measure, Reason, Side, View};
use crate::clinical;

/// Applies only inside `.report`.
pub const STYLE: &str = include_str!("report.css");
const PAGE_STYLE: &str = include_str!("page.css");

/// What is known of whoever is in a recording.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Person {
    pub height_m: Option<f64>,
    pub age_years: Option<u8>,
}

/// What was found in one recording.
pub struct Recording {
    pub name: String,
    /// As the file states it.
    pub filmed: Option<Date>,
    pub person: Person,
    pub findings: Vec<Finding>,
    /// Why it could not be read to its end.
    pub fault: Option<String>,
    /// Its walks are numbered on from here.
    pub walks_before: usize,
}

pub struct JoinedForm {
    pub form: Form,
    /// As in "walk 1 (side.mp4), walk 3 (front.mp4)".
    pub walks_named: String,
}

impl Recording {
    /// By its whole path, since two patients' folders may hold files of one name.
    pub fn named(video: &Path, walks_before: usize) -> Self {
        let (filmed, person, findings, fault) = Default::default();
        Self { name: video.display().to_string(), filmed, person, findings, fault, walks_before }
    }

    /// The walks among them have the numbers by which they are printed.
    fn numbered(&self) -> impl Iterator<Item = (Option<usize>, &Finding)> {
        let mut numbers = self.walks_before + 1..;
        self.findings
            .iter()
            .map(move |it| (matches!(it, Finding::Walk(_)).then(|| numbers.next()).flatten(), it))
    }

    /// Its name, and what a reader must know to trust its figures.
    fn source(&self) -> Vec<String> {
        let facts = [
            Some(self.name.clone()),
            self.filmed.map(|date| date.strftime("dated %-d %b %Y").to_string()),
            self.person.height_m.map(|height_m| format!("height {height_m:.2} m")),
        ];
        facts.into_iter().flatten().collect()
    }
}

/// A whole document, which prints a joined form, each walk and each test on sheets of their own.
pub fn page(recordings: &[Recording], form: Option<&JoinedForm>) -> Html {
    let names: Vec<_> = recordings.iter().map(|recording| recording.name.as_str()).collect();
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                title { "Gait report: " (names.join(", ")) }
                style { (Html::from_already_escaped_const(PAGE_STYLE)) (Html::from_already_escaped_const(STYLE)) }
            }
            body {
                @if let Some(JoinedForm { form, walks_named }) = form {
                    (sheet("Edinburgh Visual Gait Score", &capitalised(walks_named), html! { div.report { (evgs::form(form)) } }))
                }
                @if recordings.len() > 1 {
                    (sheet("Overview", &counted(recordings.len(), "video"), overview::table(recordings)))
                }
                @for recording in recordings {
                    // Of one with nothing measured, the overview has said all.
                    @if recordings.len() == 1 || recording.findings.iter().any(|it| !matches!(it, Finding::Refusal(_))) {
                        (sheets(recording))
                    }
                }
            }
        }
    }
}

fn sheet(title: &str, source: &str, content: Html) -> Html {
    html! {
        article {
            header { h1 { (title) } p { (source) } }
            (content)
            footer { "Measured from video by gaitd " (env!("CARGO_PKG_VERSION")) ". Signs for a clinician, not a diagnosis." }
        }
    }
}

fn sheets(recording: &Recording) -> Html {
    let age_years = recording.person.age_years;
    let (mut parts, mut refusals) = (Vec::new(), Vec::new());
    for finding in &recording.findings {
        match finding {
            Finding::Walk(it) => parts.push(("Walk", [it.start_s, it.end_s], walk(it, age_years))),
            Finding::Test(it) => {
                parts.push((it.test.label(), [it.start_s, it.end_s], test(it, age_years)))
            }
            Finding::Refusal(it) => {
                refusals.push(format!("{} ({})", it.refused, span([it.start_s, it.end_s])))
            }
        }
    }
    let sheet = |title: &str, when: Option<String>, is_last: bool, content: &Html| {
        let source: Vec<_> = recording.source().into_iter().chain(when).collect();
        let content = html! {
            @if let Some(fault) = &recording.fault { p.fault { (fault) } }
            (content)
            @if is_last && !refusals.is_empty() { p.refused { "Seen, but not a walk: " (refusals.join("; ")) "." } }
        };
        sheet(title, &source.join(" · "), content)
    };
    html! {
        @for (index, (label, times, content)) in parts.iter().enumerate() {
            @let title = if recording.walks_before + parts.len() > 1 { format!("{label} {}", recording.walks_before + index + 1) } else { label.to_string() };
            (sheet(&title, Some(span(*times)), index + 1 == parts.len(), content))
        }
        @if parts.is_empty() {
            (sheet("No walk found", None, true, &html! {
                p { "A walk needs one person, seen from head to foot, for three or more foot contacts in one direction." }
            }))
        }
    }
}

fn span([start_s, end_s]: [f64; 2]) -> String {
    format!("{start_s:.1} to {end_s:.1} s")
}

/// Everything about one walk but a heading. Without an age, no measure is held against a norm.
pub fn walk(walk: &Assessment, age_years: Option<u8>) -> Html {
    let norm_age = age_years.filter(|_| clinical::is_comparable(walk));
    let view = match walk.view {
        View::Side => "from the side",
        View::Front => "from the front",
        View::Back => "from behind",
        View::Oblique => "at an angle",
    };
    let steady_m_s = walk.measures.get(&Measure::SteadySpeed);
    html! {
        div.report {
            (measures::headlines(walk))
            @if let Some(reading) = steady_m_s.and_then(|&speed| clinical::speed_reading(speed, age_years)) {
                p.reading { (reading) }
            }
            p.note {
                (walk.steps.len()) " steps, seen " (view) ". "
                @match (age_years, norm_age) {
                    (_, Some(age)) => { "Usual ranges hold about 19 in 20 healthy people aged " (age) " at their own pace." }
                    (Some(_), None) => "The walk was too short for steady walking, so it is not held against norms.",
                    (None, None) => "No age was given, so the measures are not held against norms.",
                }
                @if walk.steps.len() < RELIABLE_STEPS { " Means are reliable from " (RELIABLE_STEPS) " steps: pool several walks." }
            }
            (pattern::section(walk))
            (measures::tables(walk, norm_age))
            (curves::section(walk, age_years))
            (footfalls::section(walk))
            (withheld(walk))
        }
    }
}

/// Ten strides (König 2014).
const RELIABLE_STEPS: usize = 20;

fn withheld(walk: &Assessment) -> Html {
    let mut by_reason: BTreeMap<Reason, Vec<&str>> = BTreeMap::new();
    for (measure, &reason) in &walk.withheld {
        by_reason.entry(reason).or_default().push(measure.label());
    }
    html! {
        @if !by_reason.is_empty() {
            section {
                h2 { "Withheld" }
                dl.withheld {
                    @for (reason, labels) in by_reason {
                        dt { (capitalised(&reason.to_string())) }
                        dd { (labels.join(" · ")) }
                    }
                }
            }
        }
    }
}

/// When a foot was on the floor. A stance that the walk's start or end cuts off runs a little beyond.
fn stances_s(walk: &Assessment, side: Side) -> Vec<[f64; 2]> {
    const BEYOND_S: f64 = 0.1;
    let (mut stances, mut down_s) = (Vec::new(), Some(walk.start_s - BEYOND_S));
    for event in walk.events.iter().filter(|event| event.side == side) {
        match event.kind {
            EventKind::InitialContact => down_s = Some(event.time_s),
            EventKind::ToeOff => stances.extend(down_s.take().map(|from_s| [from_s, event.time_s])),
        }
    }
    stances.extend(down_s.map(|from_s| [from_s, walk.end_s + BEYOND_S]));
    stances
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub fn capitalised(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

/// With a true minus sign, and none on a zero.
pub fn number(value: f64, decimals: u8) -> String {
    let value = crate::assessment::rounded(value, decimals);
    format!("{value:.*}", decimals.into()).replace('-', "−")
}
