//! Pieces that several pages have.

use anyhow::Result;
use maud::{Html, html};

use super::desk::{Desk, day};
use crate::assessment::{Measure, Outcome, TimedTest};
use crate::hub::care::standing::AlertKind;
use crate::hub::care::{ASPECTS, Conditions};
use crate::hub::store::{Alert, Assignment, Patient, State, Stay, Store, VISITS};
use crate::report::{capitalised, decimals, number};
use crate::wire::{Record, Subject};

pub fn signed(value: f64, decimals: u8) -> String {
    let digits = number(value, decimals);
    if value > 0.0 && digits != number(0.0, decimals) { format!("+{digits}") } else { digits }
}

/// The ward and the bed.
pub fn place(patient: &Patient) -> String {
    let bed = patient.stay.as_ref().map(|Stay { unit, bed, .. }| match bed.as_str() {
        "" => unit.device.to_string(),
        bed => format!("bed\u{a0}{bed}"),
    });
    let ward = Some(patient.details.ward.clone()).filter(|ward| !ward.is_empty());
    ward.into_iter().chain(bed).collect::<Vec<_>>().join(", ")
}

/// The name, and what tells one patient from another in a list.
pub fn who(desk: &Desk, patient: &Patient) -> Html {
    let age = patient.age_years(desk.today()).map(|years| format!("{years} y"));
    let facts = [Some(patient.details.number.clone()), age, Some(place(patient))];
    let facts: Vec<_> = facts.into_iter().flatten().filter(|fact| !fact.is_empty()).collect();
    html! {
        a.name href={ "/patients/" (patient.id) } { (patient.details.name) }
        small { (facts.join(" · ")) }
    }
}

/// Heads every page that is about one patient, and names them at the foot of each printed sheet.
pub fn banner(desk: &Desk, patient: &Patient, actions: Html) -> Html {
    let details = &patient.details;
    let age = patient.age_years(desk.today()).unwrap_or(0);
    let facts = [
        ("Hospital number", Some(details.number.clone())),
        ("Born", details.born.map(|born| format!("{} ({age} y)", day(born)))),
        ("Height", details.height_m.map(|height_m| format!("{:.0} cm", 100.0 * height_m))),
        ("Where", Some(place(patient)).filter(|place| !place.is_empty())),
        ("Discharged", patient.discharged_at.map(|at| day(desk.date(at)))),
    ];
    html! {
        header.banner {
            div {
                h1 { a href={ "/patients/" (patient.id) } { (details.name) } }
                dl { @for (label, fact) in facts { @if let Some(fact) = fact { div { dt { (label) } dd { (fact) } } } } }
            }
            div.actions { (actions) }
            small.on-paper { (details.name) " · " (details.number) }
        }
    }
}

pub fn print_button() -> Html {
    html! { button type="button" data-print { "Print" } }
}

/// Seen on paper only.
pub fn imprint(desk: &Desk) -> Html {
    html! {
        p.hint.on-paper {
            "Printed by " (desk.person.name) ", " (desk.moment(desk.now)) ". Measured from video by gaitd "
            (env!("CARGO_PKG_VERSION")) ". Signs for a clinician, not a diagnosis."
        }
    }
}

/// A button that posts to `action`, with `field` and its value if it is not empty.
pub fn post_button(action: &str, label: &str, field: (&str, &str)) -> Html {
    html! {
        form method="post" action=(action) {
            button name=[Some(field.0).filter(|name| !name.is_empty())] value=(field.1) { (label) }
        }
    }
}

pub fn condition_fields(conditions: Conditions) -> Html {
    html! {
        @for (aspect, chosen) in ASPECTS.iter().zip(conditions.choices()) {
            label { (aspect.label)
                select name=(aspect.key) {
                    @for &choice in aspect.choices { option value=(choice) selected[choice == chosen] { (capitalised(choice)) } }
                }
            }
        }
    }
}

pub fn patient_field(store: &Store, chosen: Option<i64>) -> Result<Html> {
    Ok(html! {
        label { "Patient"
            select name="patient" required {
                option value="" { "Choose…" }
                @for (id, name, number) in store.current_patients()? {
                    option value=(id) selected[Some(id) == chosen] { (name) " · " (number) }
                }
            }
        }
    })
}

/// `none` names the choice of no unit; without it, one must be chosen.
pub fn unit_field(store: &Store, chosen: Option<&str>, none: Option<&str>) -> Result<Html> {
    Ok(html! {
        label { "Unit"
            select name="unit" required[none.is_none()] {
                option value="" { (none.unwrap_or("Choose…")) }
                @for name in store.unit_names()? { option selected[Some(name.as_str()) == chosen] { (name) } }
            }
        }
    })
}

/// `back` is the page to come back to.
pub fn alert(desk: &Desk, alert: &Alert, back: &str) -> Html {
    let is_review = alert.kind == AlertKind::Review;
    let is_new = alert.acknowledged.is_none();
    html! {
        div.alert.new[is_new && alert.ended_at.is_none()].review[is_review].off-paper[is_review] {
            p {
                strong { (alert.kind.label()) } " " (capitalised(&alert.found)) "."
                small {
                    "Raised " (desk.moment(alert.raised_at))
                    @if let Some(at) = alert.ended_at { " · ended " (desk.moment(at)) }
                    @if let Some(seen) = &alert.acknowledged { " · acknowledged by " (seen.by) ", " (desk.moment(seen.at)) }
                }
            }
            @if is_review {
                a.button href={ "/review?patient=" (alert.patient) } { "Review" }
            } @else if is_new {
                (post_button(&format!("/alerts/{}", alert.id), "Acknowledge", ("back", back)))
            }
        }
    }
}

pub fn title(subject: &Subject) -> &'static str {
    match subject {
        Subject::Walk(_) => "Walk",
        Subject::Test(test) => test.test.label(),
    }
}

/// Where a record came from.
pub fn source(record: &Record) -> String {
    match (&record.subject, record.unit.to_string()) {
        (Subject::Walk(_), unit) if unit == VISITS => "uploaded video".into(),
        (Subject::Test(_), unit) if unit == VISITS => "entered by hand".into(),
        (_, unit) => unit,
    }
}

pub fn test_result(test: &TimedTest) -> Html {
    match &test.outcome {
        Outcome::Timed(timing) => html! { strong { (number(timing.duration_s, 1)) " s" } },
        Outcome::NotTimed { not_timed } => html! { span.withheld { "Not timed: " (not_timed) } },
    }
}

/// A record's main figures, on one line.
pub fn result(subject: &Subject) -> Html {
    let walk = match subject {
        Subject::Walk(walk) => walk,
        Subject::Test(test) => return test_result(test),
    };
    let figure = |measure: Measure| {
        let value = walk.measures.get(&measure)?;
        Some(format!("{}\u{a0}{}", number(*value, decimals(measure)), measure.unit()))
    };
    html! {
        @match figure(Measure::Speed) {
            Some(speed) => strong.speed { (speed) },
            None => span.withheld { "Speed withheld" },
        }
        span.soft {
            @if let Some(cadence) = figure(Measure::Cadence) { " · " (cadence) }
            " · " (walk.steps.len()) "\u{a0}steps"
        }
    }
}

pub fn state(assignment: Option<&Assignment>) -> Html {
    let word = assignment.map_or("unassigned".into(), |it| it.state.to_string());
    html! { span.state data-state=(word) { (capitalised(&word)) } }
}

pub fn is_confirmed(assignment: &Assignment) -> bool {
    assignment.state == State::Confirmed
}
