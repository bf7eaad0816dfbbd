//! Lists of walks and tests: everybody's, and one patient's.

use axum::extract::{Path, Query};
use axum::response::Redirect;
use jiff::Timestamp;
use maud::{Html, html};
use serde::Deserialize;

use super::desk::{Desk, Fields, found};
use super::parts;
use crate::hub::store::{State, Stored};
use crate::hub::web::layout::encoded;
use crate::hub::web::{self, Route, Who};
use crate::report::capitalised;

const A_PAGE: u32 = 50;

pub fn routes() -> Vec<Route> {
    vec![
        Route::get("/walks", Who::Clinician, everybodys),
        Route::get("/patients/{id}/walks", Who::Clinician, one_patients),
        Route::post("/patients/{id}/walks", Who::Clinician, take_back),
    ]
}

#[derive(Deserialize)]
struct OfUnit {
    #[serde(default)]
    unit: String,
    before: Option<i64>,
}

async fn everybodys(
    desk: Desk,
    Query(OfUnit { unit, before }): Query<OfUnit>,
) -> web::Result<Html> {
    desk.work(move |desk, store| {
        let chosen = Some(unit.as_str()).filter(|unit| !unit.is_empty());
        let records = store.records_before(before.unwrap_or(i64::MAX), chosen, A_PAGE)?;
        let content = html! {
            div.heading.row.spread {
                div { h1 { "Walks" } p { "Whoever passed a unit, staff and visitors too. Open one to assign it." } }
                form.row { (parts::unit_field(store, chosen, Some("All units"))?) button { "Show" } }
            }
            section.card data-live {
                @if records.is_empty() { p.hint { "There are none." } } @else {
                    table.list {
                        thead { tr { @for title in ["When", "Result", "From", "Whose"] { th scope="col" { (title) } } } }
                        tbody { @for Stored { seq, record } in &records { tr {
                            th scope="row" {
                                a href={ "/walks/" (seq) } { (desk.moment(record.stamp.at)) }
                                @if record.stamp.at_uncertain { small { "date uncertain" } }
                            }
                            td { (parts::title(&record.subject)) " " (parts::result(&record.subject)) }
                            td.soft.whole { (parts::source(record)) }
                            td {
                                @let assignment = store.assignment(*seq)?;
                                (parts::state(assignment.as_ref()))
                                @if let Some(patient) = assignment.map(|it| store.patient(it.patient)).transpose()?.flatten() {
                                    small { (patient.details.name) }
                                }
                            }
                        } } }
                    }
                }
                @if let Some(last) = records.get(A_PAGE as usize - 1) {
                    p { a.button href={ "?unit=" (encoded(&unit)) "&before=" (last.seq) } { "Earlier" } }
                }
            }
        };
        Ok(desk.page("Walks", content))
    })
    .await
}

#[derive(Deserialize)]
struct OfPatient {
    #[serde(default)]
    excluded: bool,
    #[serde(default)]
    tests: bool,
    before: Option<Timestamp>,
}

async fn one_patients(
    desk: Desk,
    Path(id): Path<i64>,
    Query(choice): Query<OfPatient>,
) -> web::Result<Html> {
    desk.work(move |desk, store| {
        let patient = desk.see(store, id, "the patient's walks")?;
        let link = |excluded, tests| format!("?excluded={excluded}&tests={tests}");
        let which = |excluded, tests| {
            (if excluded { State::Excluded } else { State::Confirmed }, if tests { "test" } else { "walk" })
        };
        let before = choice.before.unwrap_or(Timestamp::MAX);
        let rows = store.with_records(store.assigned(id, which(choice.excluded, choice.tests), before, A_PAGE)?)?;
        let content = html! {
            (parts::banner(desk, &patient, html! {}))
            form.card method="post" action={ "/patients/" (id) "/walks" } {
                nav.tabs aria-label="Which" { @for (excluded, tests) in [(false, false), (false, true), (true, false), (true, true)] {
                    @let (state, kind) = which(excluded, tests);
                    a href=(link(excluded, tests)) aria-current=[((excluded, tests) == (choice.excluded, choice.tests)).then_some("true")] {
                        (capitalised(&format!("{state} {kind}s")))
                    }
                } }
                @if rows.is_empty() { p.hint { "There are none." } } @else {
                    table.list { tbody { @for (assignment, record) in &rows { tr {
                        td.tick { input type="checkbox" name="record" value=(assignment.record) aria-label="Not this patient's"; }
                        th scope="row" { a href={ "/walks/" (assignment.record) } { (desk.moment(record.stamp.at)) } }
                        td {
                            @if choice.tests { (parts::title(&record.subject)) " " }
                            (parts::result(&record.subject))
                            @if choice.excluded { small { "Excluded: " (assignment.reason) } }
                        }
                        td.soft { (assignment.walked.conditions) }
                    } } } }
                    div.row.spread.sticky {
                        button { "The ticked ones are not this patient's" }
                        @if let Some((last, _)) = rows.get(A_PAGE as usize - 1) {
                            a.button href={ (link(choice.excluded, choice.tests)) "&before=" (last.walked.at) } { "Earlier" }
                        }
                    }
                }
            }
        };
        Ok(desk.page("Patient's walks", content))
    })
    .await
}

async fn take_back(desk: Desk, Path(id): Path<i64>, form: Fields) -> web::Result<Redirect> {
    desk.change(move |desk, store| {
        found(store.patient(id)?)?;
        for record in form.all("record").filter_map(|seq| seq.parse().ok()) {
            if store.assignment(record)?.is_some_and(|it| it.patient == id) {
                store.unassign(record)?;
                desk.person.audit(store, &format!("unassigned record {record}"), Some(id))?;
            }
        }
        store.review(id, &desk.app.zone, desk.now)?;
        Ok(format!("/patients/{id}/walks"))
    })
    .await
}
