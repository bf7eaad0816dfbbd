//! The result of a timed test.

use maud::{Html, html};

use super::svg::{Scale, drawing};
use super::{capitalised, number};
use crate::assessment::{Outcome, TimedTest, Timing, Trigger, TugPhases};
use crate::clinical;

const WIDTH: f64 = 700.0;

/// Everything about one test but a heading.
pub fn test(test: &TimedTest, age_years: Option<u8>) -> Html {
    html! {
        div.report {
            @match &test.outcome {
                Outcome::NotTimed { not_timed } => p.reading { "Not timed. " (capitalised(&not_timed.to_string())) "." },
                Outcome::Timed(timing) => (timed(test, timing, age_years)),
            }
        }
    }
}

fn timed(test: &TimedTest, timing: &Timing, age_years: Option<u8>) -> Html {
    let x = Scale { values: [0.0, timing.duration_s], places: [0.0, WIDTH] };
    html! {
        dl.headlines {
            @for (label, value, unit) in timing.labelled() {
                div { dt { (label) } dd { b { (number(value, 2)) } " " (unit) } }
            }
        }
        p {
            "Timed from " (timing.started_by.label()) " to " (timing.stopped_by.label()) "."
            @if matches!(timing.started_by, Trigger::FirstMovement | Trigger::FirstSight) {
                " That leaves out the time to react, which a test timed from “go” includes."
            }
        }
        @if let Some(phases) = timing.phases_s {
            section { h2 { "Phases" } (phases_chart(phases, x)) }
        }
        @if !timing.rises_s.is_empty() {
            section { h2 { "Rises" } div.wide { (rises_chart(test.start_s, &timing.rises_s, x)) } }
        }
        @let readings = clinical::test_readings(test.test, timing, age_years);
        @if !readings.is_empty() {
            section { h2 { "Reading" } @for reading in readings { p { (reading) } } }
        }
    }
}

fn phases_chart(phases: TugPhases, x: Scale) -> Html {
    let phases = phases.labelled();
    let starts = phases
        .iter()
        .scan(0.0, |so_far_s, (_, time_s)| Some(std::mem::replace(so_far_s, *so_far_s + time_s)));
    let bars = html! {
        @for (index, (start_s, (_, time_s))) in starts.zip(phases).enumerate() {
            rect.phase.walking[index % 2 == 1] x=(x.at(start_s)) width=(x.between(0.0, time_s)) height="18" {}
        }
    };
    html! {
        (drawing([WIDTH, 18.0], "The phases to scale", bars))
        dl.phases { @for (label, time_s) in phases { div { dt { (label) } dd { (number(time_s, 1)) " s" } } } }
    }
}

fn rises_chart(start_s: f64, rises_s: &[f64], x: Scale) -> Html {
    let x = Scale { places: [16.0, WIDTH - 16.0], ..x };
    let content = html! {
        line.axis x1=(x.places[0]) x2=(x.places[1]) y1="8" y2="8" {}
        @for rise_s in rises_s.iter().map(|rise_s| rise_s - start_s) {
            circle.dot cx=(x.at(rise_s)) cy="8" r="5" {}
            text.middle x=(x.at(rise_s)) y="27" { (number(rise_s, 1)) " s" }
        }
    };
    let caption = "When each rise was half done, from the start of the clock";
    html! { figure { figcaption { (caption) } (drawing([WIDTH, 30.0], caption, content)) } }
}
