//! Suggested walks, confirmed many at a time.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use axum::extract::Query;
use axum::response::Redirect;
use jiff::Timestamp;
use maud::{Html, html};
use serde::Deserialize;

use super::desk::{Desk, Fields};
use super::parts;
use crate::assessment::Measure;
use crate::hub::store::{Assignment, Patient, State, Store};
use crate::hub::web::layout::encoded;
use crate::hub::web::{self, Route, Who};
use crate::report::{capitalised, number};

const MOST_PATIENTS: usize = 12;
const WALKS_A_PATIENT: u32 = 60;
/// A walk this much faster than the patient's usual is likelier a nurse's, and is not ticked. A
/// slower one always is: it may be the decline that we are looking for.
const TOO_FAST_M_S: f64 = 0.3;

pub fn routes() -> Vec<Route> {
    vec![
        Route::get("/review", Who::Clinician, page),
        Route::post("/review", Who::Clinician, decide),
    ]
}

#[derive(Deserialize)]
struct Choice {
    #[serde(default)]
    ward: String,
    patient: Option<i64>,
}

impl Choice {
    fn waiting(&self, store: &Store) -> Result<Vec<i64>> {
        if let Some(patient) = self.patient {
            let has_any = !store.walks(patient, State::Suggested, 1)?.is_empty();
            return Ok(Vec::from_iter(has_any.then_some(patient)));
        }
        let listed = store.ward_order(Some(self.ward.as_str()).filter(|ward| !ward.is_empty()))?;
        Ok(listed.iter().filter(|it| it.has_suggestions).map(|it| it.patient).collect())
    }

    fn query(&self) -> String {
        let ward = || format!("?ward={}", encoded(&self.ward));
        self.patient.map_or_else(ward, |patient| format!("?patient={patient}"))
    }
}

async fn page(desk: Desk, Query(choice): Query<Choice>) -> web::Result<Html> {
    desk.work(move |desk, store| {
        let waiting = choice.waiting(store)?;
        let shown = &waiting[..waiting.len().min(MOST_PATIENTS)];
        let patients: Vec<Patient> = store.atomically(|| {
            shown.iter().map(|&id| desk.see(store, id, "suggested walks")).collect()
        })?;
        let content = html! {
            div.heading {
                h1 { "Confirm walks" }
                p { "Units measure whoever passes. Untick any walk that was a nurse's or a visitor's." }
            }
            @if waiting.is_empty() {
                section.card.empty { h2 { "Nothing to confirm" } p { a href="/" { "Back to the ward" } } }
            } @else {
                form.stack method="post" action={ "/review" (choice.query()) } {
                    @for patient in &patients { (suggestions(desk, store, patient)?) }
                    div.row.spread.sticky {
                        span.hint {
                            "Unticked walks become nobody's."
                            @if waiting.len() > shown.len() { " " (waiting.len() - shown.len()) " more patients follow." }
                        }
                        button.primary { "Confirm the ticked walks" }
                    }
                }
            }
        };
        Ok(desk.page("Confirm walks", content))
    })
    .await
}

fn suggestions(desk: &Desk, store: &Store, patient: &Patient) -> Result<Html> {
    let mut walks =
        store.assigned(patient.id, (State::Suggested, "walk"), Timestamp::MAX, WALKS_A_PATIENT)?;
    walks.reverse();
    let speed_m_s = |walk: &Assignment| walk.walked.figures.get(Measure::Speed);
    let usual_m_s = usual_m_s(patient, walks.iter().filter_map(speed_m_s).collect());
    let restored_at = store.restored_at()?;
    let date = |walk: &Assignment| desk.date(walk.walked.at);
    Ok(html! {
        section.card {
            header {
                div { (parts::who(desk, patient)) }
                span.hint {
                    @if let Some(usual) = usual_m_s { "Usually " (number(usual, 2)) " m/s · " }
                    (patient.conditions) " · " a href={ "/patients/" (patient.id) "/edit#conditions" } { "change" }
                }
            }
            @for day in walks.chunk_by(|a, b| date(a) == date(b)) {
                fieldset.picks {
                    legend { (date(&day[0]).strftime("%A %-d %B")) }
                    @for walk in day {
                        @let is_fast = speed_m_s(walk).zip(usual_m_s).is_some_and(|(it, usual)| it > usual + TOO_FAST_M_S);
                        // The restore has lost whatever changes of bed were made since its backup.
                        @let is_refetched = Some(walk.walked.at) < restored_at;
                        label.pick {
                            input type="hidden" name="shown" value={ (walk.record) ":" (patient.id) };
                            input type="checkbox" name="yes" value=(walk.record) checked[!is_fast && !is_refetched];
                            span {
                                a href={ "/walks/" (walk.record) } { (desk.time(walk.walked.at, "%H:%M")) } " "
                                b { @match speed_m_s(walk) { Some(speed) => { (number(speed, 2)) " m/s" }, None => "no speed" } }
                                small { (capitalised(&walk.reason)) }
                                @if is_fast { small.down { "Much faster than usual" } }
                                @if is_refetched { small.down { "From before a restore: was this still their bed?" } }
                            }
                        }
                    }
                }
            }
        }
    })
}

/// The baseline or the recent speed, whichever is higher. For a newcomer, the lower quartile of the
/// suggestions, since staff walk faster than patients.
fn usual_m_s(patient: &Patient, mut suggested_m_s: Vec<f64>) -> Option<f64> {
    suggested_m_s.sort_by(f64::total_cmp);
    (patient.glance.change_m_s.map(|[baseline, recent]| baseline.max(recent)))
        .or(patient.glance.speeds_m_s.last().map(|latest| latest.1))
        .or(suggested_m_s.get(suggested_m_s.len() / 4).copied())
}

async fn decide(desk: Desk, Query(choice): Query<Choice>, form: Fields) -> web::Result<Redirect> {
    desk.change(move |desk, store| {
        let ticked: BTreeSet<i64> = form.all("yes").filter_map(|seq| seq.parse().ok()).collect();
        let shown = form.all("shown").filter_map(|pair| {
            let (record, patient) = pair.split_once(':')?;
            record.parse::<i64>().ok().zip(patient.parse::<i64>().ok())
        });
        let mut counts = BTreeMap::<i64, [usize; 2]>::new();
        for (record, patient) in shown {
            // Somebody else may have decided since the page was drawn.
            let is_waiting = |it: Assignment| (it.state, it.patient) == (State::Suggested, patient);
            if store.assignment(record)?.is_some_and(is_waiting) {
                let is_ticked = ticked.contains(&record);
                match is_ticked {
                    true => store.confirm(record, patient, &desk.signature())?,
                    false => store.unassign(record)?,
                }
                counts.entry(patient).or_default()[usize::from(is_ticked)] += 1;
            }
        }
        for (patient, [refused, confirmed]) in counts {
            desk.changed(
                store,
                patient,
                &format!("confirmed {confirmed} walks and refused {refused}"),
            )?;
        }
        Ok(match (choice.waiting(store)?.is_empty(), choice.patient) {
            (false, _) => format!("/review{}", choice.query()),
            (true, Some(patient)) => format!("/patients/{patient}"),
            (true, None) => format!("/{}", choice.query()),
        })
    })
    .await
}
