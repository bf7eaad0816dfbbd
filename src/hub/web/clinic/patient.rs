//! One patient. On paper, this page is their report.

use anyhow::Result;
use axum::extract::{Path, Query};
use axum::response::Redirect;
use maud::{Html, html};

use super::desk::{Desk, Fields, day, found};
use super::parts;
use super::{compare, evgs, signature, trends};
use crate::assessment::Verdict;
use crate::hub::care::refuse;
use crate::hub::care::standing::Watch;
use crate::hub::store::{Note, Patient, Store};
use crate::hub::web::{self, Route, Who};
use crate::report::{capitalised, counted};
use crate::wire::Subject;

/// Of patterns, forms and past alerts.
const LATEST: u32 = 12;
const MOST_VISITS: u32 = 40;
const MOST_NOTES: u32 = 200;
const LONGEST_NOTE: usize = 4000;

pub fn routes() -> Vec<Route> {
    vec![
        Route::get("/patients/{id}", Who::Clinician, page),
        Route::post("/patients/{id}/notes", Who::Clinician, add_note),
        Route::post("/patients/{id}/baseline", Who::Clinician, reset_baseline),
    ]
}

async fn page(
    desk: Desk,
    Path(id): Path<i64>,
    Query(choice): Query<trends::Choice>,
) -> web::Result<Html> {
    desk.work(move |desk, store| {
        let patient = desk.see(store, id, "the patient")?;
        let actions = html! {
            a.button.primary href={ "/visits/new?patient=" (id) } { "Start a visit" }
            a.button href={ "/patients/" (id) "/walks" } { "Walks" }
            a.button href={ "/patients/" (id) "/edit" } { "Edit" }
            (parts::print_button())
        };
        let content = html! {
            (parts::banner(desk, &patient, actions))
            @for alert in store.shown_alerts(id)? { (parts::alert(desk, &alert, "")) }
            @if let Watch::Blind(why) = store.watch(&patient, desk.now)? {
                p.notice.off-paper { "No walks are being suggested from their bed: " (why) "." }
            }
            @if patient.glance.suggested > 0 {
                p.hint.off-paper {
                    a href={ "/review?patient=" (id) } { (counted(patient.glance.suggested, "suggested walk")) }
                    " will count once confirmed."
                }
            }
            (trends::walking(desk, store, &patient, &choice)?)
            (trends::timed_tests(desk, store, &patient)?)
            div.pair {
                (patterns(desk, store, id)?)
                (evgs::over_time(desk, &store.signed_forms(id, LATEST)?))
            }
            div.pair { (notes(desk, store, id)?) (visits(desk, store, id)?) }
            (signature::section(desk, store, id)?)
            (baseline(desk, store, &patient)?)
            (parts::imprint(desk))
        };
        Ok(desk.page("Patient", content))
    })
    .await
}

fn patterns(desk: &Desk, store: &Store, id: i64) -> Result<Html> {
    let accepted = store.with_records(store.accepted_patterns(id, LATEST)?)?;
    Ok(html! {
        section.card #patterns {
            h2 { "Gait pattern" }
            @if accepted.is_empty() { p.hint { "None yet. A pattern counts once it is accepted on its walk's page." } }
            table.list { tbody { @for (assignment, record) in &accepted {
                @if let Subject::Walk(walk) = &record.subject { @if let Some(Verdict::Named(pattern)) = &walk.pattern {
                    tr {
                        th scope="row" { a href={ "/walks/" (assignment.record) } { (day(desk.date(record.stamp.at))) } }
                        td {
                            (capitalised(&pattern.to_string()))
                            small { (assignment.walked.conditions) " · accepted by " (assignment.pattern_accepted_by.as_deref().unwrap_or_default()) }
                        }
                    }
                } }
            } } }
        }
    })
}

fn visits(desk: &Desk, store: &Store, id: i64) -> Result<Html> {
    let visits = store.visits(id, MOST_VISITS)?;
    Ok(html! {
        section.card.off-paper #visits {
            h2 { "Visits" }
            @if visits.is_empty() { p.hint { "None yet." } }
            table.list { tbody { @for visit in &visits { tr {
                th scope="row" { a href={ "/visits/" (visit.id) } { (day(desk.date(visit.at))) } }
                td { (visit.conditions) small { (visit.clinician) } }
            } } } }
            @if let [later, earlier, ..] = &visits[..] {
                p { a.button href=(compare::path(earlier, later)) { "Compare two visits" } }
            }
        }
    })
}

fn notes(desk: &Desk, store: &Store, id: i64) -> Result<Html> {
    let notes = store.notes(id, MOST_NOTES)?;
    Ok(html! {
        section.card #notes {
            h2 { "Notes" }
            form.stack method="post" action={ "/patients/" (id) "/notes" } {
                textarea name="text" rows="2" required maxlength=(LONGEST_NOTE) aria-label="A new note" {}
                div { button { "Add note" } }
            }
            @for note in &notes { p.written { (note.text) small { (note.author) ", " (desk.moment(note.at)) } } }
            @if notes.len() == MOST_NOTES as usize { p.hint { "These are the latest " (MOST_NOTES) "." } }
        }
    })
}

fn baseline(desk: &Desk, store: &Store, patient: &Patient) -> Result<Html> {
    Ok(html! {
        section.card.off-paper #baseline {
            div.row.spread {
                div.grow {
                    h2 { "Baseline and past alerts" }
                    p.hint {
                        "Alerts compare the last three walking days with the first fourteen"
                        @if patient.baseline_from.as_second() > 0 { " since " (day(desk.date(patient.baseline_from))) }
                        ", or with a later week that was clearly better. Reset it when a slower walk is the new normal."
                    }
                }
                form.row method="post" action={ "/patients/" (patient.id) "/baseline" } {
                    label { "Start it from" input type="date" name="from" value=(desk.today()) max=(desk.today()) required; }
                    button { "Reset baseline" }
                }
            }
            @for alert in store.past_alerts(patient.id, LATEST)? { (parts::alert(desk, &alert, "")) }
        }
    })
}

async fn add_note(desk: Desk, Path(id): Path<i64>, form: Fields) -> web::Result<Redirect> {
    desk.change(move |desk, store| {
        found(store.patient(id)?)?;
        let text = form.text("text").replace("\r\n", "\n");
        if !(1..=LONGEST_NOTE).contains(&text.chars().count()) {
            refuse!("A note has from 1 to {LONGEST_NOTE} characters.");
        }
        store.add_note(id, &Note { at: desk.now, author: desk.person.name.clone(), text })?;
        desk.person.audit(store, "added a note", Some(id))?;
        Ok(format!("/patients/{id}"))
    })
    .await
}

async fn reset_baseline(desk: Desk, Path(id): Path<i64>, form: Fields) -> web::Result<Redirect> {
    desk.change(move |desk, store| {
        found(store.patient(id)?)?;
        let from = form.parsed("from")?;
        store.reset_baseline(id, desk.start_of(from)?)?;
        desk.changed(store, id, &format!("reset the baseline, from {from}"))?;
        Ok(format!("/patients/{id}"))
    })
    .await
}
