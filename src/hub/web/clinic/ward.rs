//! The first page: every patient, those who need attention first. Also the answer to an alert.

use anyhow::Result;
use axum::extract::{Path, Query};
use axum::response::Redirect;
use jiff::ToSpan;
use maud::{Html, html};
use serde::Deserialize;

use super::chart;
use super::desk::{Desk, Fields, found};
use super::parts;
use crate::hub::care::standing::{GLANCE_DAYS, Watch};
use crate::hub::store::{Listed, Store, Stored};
use crate::hub::web::layout::{encoded, pager};
use crate::hub::web::{self, Route, Who};
use crate::report::{counted, number};

const PATIENTS_A_PAGE: usize = 40;
const LATEST_RECORDS: u32 = 5;
/// A small meaningful change (Perera 2006). A smaller one gets no arrow.
const NOTABLE_M_S: f64 = 0.05;

pub fn routes() -> Vec<Route> {
    vec![
        Route::get("/", Who::Clinician, page),
        Route::get("/alerts/{id}", Who::Clinician, follow_link),
        Route::post("/alerts/{id}", Who::Clinician, acknowledge),
    ]
}

#[derive(Deserialize)]
struct Choice {
    #[serde(default)]
    ward: String,
    #[serde(default)]
    page: usize,
}

async fn page(desk: Desk, Query(Choice { ward, page }): Query<Choice>) -> web::Result<Html> {
    desk.work(move |desk, store| {
        desk.person.audit(store, "saw the ward", None)?;
        let listed = store.ward_order(Some(ward.as_str()).filter(|ward| !ward.is_empty()))?;
        let pages = listed.len().div_ceil(PATIENTS_A_PAGE);
        let page = page.min(pages.saturating_sub(1));
        let shown = listed.chunks(PATIENTS_A_PAGE).nth(page).unwrap_or_default();
        let (urgent, others) = shown.split_at(shown.partition_point(|it| it.has_new_alert));
        let query = format!("?ward={}", encoded(&ward));
        let link = |page| format!("/{query}&page={page}");
        let count = |has: fn(&Listed) -> bool| listed.iter().filter(|it| has(it)).count();
        let to_review = count(|it| it.has_suggestions);
        let trouble = desk.app.trouble.lock().unwrap().clone();
        let wards = store.wards()?;
        let content = html! {
            div.heading.row.spread {
                div {
                    h1 { @if ward.is_empty() { "Ward" } @else { (ward) } }
                    p { (desk.today().strftime("%A %-d %B %Y")) }
                }
                @if wards.len() > 1 {
                    form.row {
                        select name="ward" aria-label="Ward" {
                            option value="" { "All wards" }
                            @for name in &wards { option selected[*name == ward] { (name) } }
                        }
                        button { "Show" }
                    }
                }
            }
            div.stack data-live {
                @if trouble.broker.is_some() || trouble.store.is_some() {
                    p.notice { strong { "No walks are arriving." } " Units keep them meanwhile. Tell a technician." }
                }
                @if listed.is_empty() {
                    section.card.empty {
                        h2 { "No patients here yet" }
                        p { "Add patients by hand or from a spreadsheet, and give each a bed." }
                        p { a.button.primary href="/patients" { "Add patients" } }
                    }
                } @else {
                    div.tiles {
                        p { b { (count(|it| it.has_new_alert)) } " needing attention" }
                        a href={ "/review" (query) } { b { (to_review) } " with walks to confirm" }
                        p { b { (listed.len()) } " in all" }
                    }
                    (group(desk, store, "Needs attention", urgent, &link(page))?)
                    (group(desk, store, if urgent.is_empty() { "Patients" } else { "Everyone else" }, others, &link(page))?)
                    (pager(page, pages, link))
                }
            }
            (latest(desk, store)?)
            (parts::imprint(desk))
        };
        Ok(desk.page("Ward", content))
    })
    .await
}

fn group(desk: &Desk, store: &Store, title: &str, listed: &[Listed], back: &str) -> Result<Html> {
    Ok(html! {
        @if !listed.is_empty() {
            section.card {
                header { h2 { (title) } span.hint { "Speed over three weeks; the baseline is dashed" } }
                ul.patients { @for one in listed { (line(desk, store, one.patient, back)?) } }
            }
        }
    })
}

fn line(desk: &Desk, store: &Store, id: i64, back: &str) -> Result<Html> {
    let Some(patient) = store.patient(id)? else { return Ok(html! {}) };
    let glance = &patient.glance;
    let dates = [desk.today() - GLANCE_DAYS.days(), desk.today()];
    let latest_m_s = glance.speeds_m_s.last().map(|latest| latest.1);
    Ok(html! {
        li {
            div { (parts::who(desk, &patient)) }
            div.spark { (chart::sparkline(&glance.speeds_m_s, dates, glance.change_m_s.map(|it| it[0]))) }
            div {
                @if let Some(speed_m_s) = glance.change_m_s.map(|it| it[1]).or(latest_m_s) {
                    b.figure { (number(speed_m_s, 2)) } " m/s"
                }
                @match glance.change_m_s.map(|[baseline, recent]| recent - baseline) {
                    Some(change) if change <= -NOTABLE_M_S => small.down { "▼ " (number(-change, 2)) " below baseline" },
                    Some(change) if change >= NOTABLE_M_S => small.up { "▲ " (number(change, 2)) " above baseline" },
                    Some(_) => small { "at baseline" },
                    None => small { "no baseline yet" },
                }
                @if latest_m_s.is_some() && glance.conditions != patient.conditions.to_string() { small { (glance.conditions) } }
            }
            div.last {
                @match glance.last_walk_at {
                    Some(at) => { span.soft { "Walked " } (desk.recent(at)) },
                    None => span.soft { "No confirmed walk" },
                }
                @if glance.suggested > 0 {
                    small.off-paper { a href={ "/review?patient=" (id) } { (counted(glance.suggested, "walk")) " to confirm" } }
                }
                @if let Watch::Blind(why) = store.watch(&patient, desk.now)? { small.down { "Not watched: " (why) } }
            }
            @for alert in store.shown_alerts(id)? { (parts::alert(desk, &alert, back)) }
        }
    })
}

fn latest(desk: &Desk, store: &Store) -> Result<Html> {
    Ok(html! {
        section.card.off-paper #latest data-live {
            header { h2 { "Latest to arrive" } a href="/walks" { "All walks" } }
            @let records = store.records_before(i64::MAX, None, LATEST_RECORDS)?;
            @if records.is_empty() { p.hint { "Nothing has arrived yet." } }
            table.list { tbody { @for Stored { seq, record } in records {
                tr {
                    th scope="row" { a href={ "/walks/" (seq) } { (parts::title(&record.subject)) ", " (desk.recent(record.stamp.at)) } }
                    td { (parts::result(&record.subject)) }
                    td.soft.whole { (parts::source(&record)) }
                    td { (parts::state(store.assignment(seq)?.as_ref())) }
                }
            } } }
        }
    })
}

/// The link that MQTT carries, which tells nothing of the patient. An alert that asked for a
/// review is gone once that is done.
async fn follow_link(desk: Desk, Path(id): Path<i64>) -> web::Result<Redirect> {
    let alert = desk.work(move |_, store| store.alert(id)).await?;
    Ok(Redirect::to(&alert.map_or("/".into(), |alert| format!("/patients/{}", alert.patient))))
}

async fn acknowledge(desk: Desk, Path(id): Path<i64>, form: Fields) -> web::Result<Redirect> {
    desk.change(move |desk, store| {
        let patient = found(store.alert(id)?)?.patient;
        store.acknowledge(id, &desk.signature())?;
        desk.person.audit(store, &format!("acknowledged alert {id}"), Some(patient))?;
        let is_ward =
            |back: &&str| back.starts_with("/?") && back.bytes().all(|it| it.is_ascii_graphic());
        Ok(Some(form.text("back"))
            .filter(is_ward)
            .map_or(format!("/patients/{patient}"), String::from))
    })
    .await
}
