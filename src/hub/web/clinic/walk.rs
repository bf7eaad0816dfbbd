//! One walk or timed test, and what a clinician decides about it. The record itself never changes.

use anyhow::Result;
use axum::extract::Path;
use axum::response::Redirect;
use maud::{Html, html};

use super::desk::{Desk, Fields, found};
use super::{evgs, parts};
use crate::assessment::{Assessment, Verdict};
use crate::hub::care::refuse;
use crate::hub::store::{Assignment, FormOf, State, Store};
use crate::hub::web::{self, Route, Who};
use crate::report::{self, capitalised};
use crate::wire::Subject;

const LONGEST_REASON: usize = 200;

pub fn routes() -> Vec<Route> {
    vec![
        Route::get("/walks/{seq}", Who::Clinician, page),
        Route::post("/walks/{seq}", Who::Clinician, decide),
    ]
}

async fn page(desk: Desk, Path(seq): Path<i64>) -> web::Result<Html> {
    desk.work(move |desk, store| {
        let (record, assignment) = (found(store.record(seq)?)?, store.assignment(seq)?);
        let see = |it: &Assignment| desk.see(store, it.patient, &format!("record {seq}"));
        let patient = assignment.as_ref().map(see).transpose()?;
        let confirmed = assignment.as_ref().filter(|it| parts::is_confirmed(it));
        let age = confirmed.filter(|it| it.is_standard()).and(patient.as_ref()).and_then(|it| it.age_years(desk.date(record.stamp.at)));
        let title = parts::title(&record.subject);
        let content = html! {
            @if let Some(patient) = &patient {
                div.off-paper[confirmed.is_none()] { (parts::banner(desk, patient, html! { (parts::print_button()) })) }
            }
            section.card {
                header {
                    div {
                        @if patient.is_some() { h2 { (title) ", " (desk.moment(record.stamp.at)) } }
                        @else { h1 { (title) ", " (desk.moment(record.stamp.at)) } }
                        p.hint {
                            "Source: " (parts::source(&record))
                            @if record.stamp.at_uncertain { " · date uncertain, so it is in no trend" }
                            @if let Some(it) = confirmed {
                                " · " (it.walked.conditions)
                                @if it.used_arms { " · " b { "used arms: published readings do not apply" } }
                                @if let Some(visit) = it.visit { " · " a href={ "/visits/" (visit) } { "its visit" } }
                            }
                        }
                    }
                    (parts::state(assignment.as_ref()))
                }
                (whose(desk, store, seq, assignment.as_ref())?)
            }
            section.card.unaccepted[confirmed.is_none_or(|it| it.pattern_accepted_by.is_none())] {
                @match &record.subject {
                    Subject::Walk(walk) => (report::walk(walk, age)),
                    Subject::Test(test) => (report::test(test, age)),
                }
            }
            @if let Subject::Walk(walk) = &record.subject {
                @if let Some(assignment) = confirmed { (pattern(walk, assignment)) }
                @if !walk.evgs.is_empty() {
                    section.card.off-paper {
                        h2 { "Edinburgh Visual Gait Score, as measured" }
                        div.report { (report::evgs::form(&walk.evgs)) }
                    }
                }
                @if confirmed.is_some() { (signed_form(desk, store, seq, walk)?) }
            }
            (parts::imprint(desk))
        };
        Ok(desk.page(title, content))
    })
    .await
}

fn whose(desk: &Desk, store: &Store, seq: i64, assignment: Option<&Assignment>) -> Result<Html> {
    let action = format!("/walks/{seq}");
    let Some(assignment) = assignment else {
        return Ok(html! {
            form.row method="post" { (parts::patient_field(store, None)?) button.primary name="do" value="confirm" { "Assign" } }
        });
    };
    let decided = html! { @if let Some(it) = &assignment.decided { " by " (it.by) ", " (desk.moment(it.at)) } };
    Ok(html! {
        div.row.spread {
            p { @match assignment.state {
                State::Suggested => { "Suggested: " (assignment.reason) "." },
                State::Confirmed => { "Confirmed" (decided) "." },
                State::Excluded => { "Excluded" (decided) ": " (assignment.reason) },
            } }
            div.row {
                @if assignment.state != State::Confirmed {
                    form method="post" {
                        input type="hidden" name="patient" value=(assignment.patient);
                        button.primary name="do" value="confirm" { @if assignment.state == State::Excluded { "Count it again" } @else { "Confirm" } }
                    }
                }
                (parts::post_button(&action, "Not this patient's", ("do", "unassign")))
            }
        }
        @if assignment.state == State::Confirmed {
            details #amend {
                summary { "Exclude it, or change its conditions" }
                form.row method="post" {
                    label.grow { "Why it should not count" input name="reason" required maxlength=(LONGEST_REASON); }
                    button name="do" value="exclude" { "Exclude" }
                }
                @if assignment.visit.is_none() {
                    form.stack method="post" {
                        div.fields { (parts::condition_fields(assignment.walked.conditions)) }
                        div { button name="do" value="conditions" { "Save conditions" } }
                    }
                }
            }
        }
    })
}

fn pattern(walk: &Assessment, assignment: &Assignment) -> Html {
    let action = format!("/walks/{}", assignment.record);
    html! {
        @if let Some(Verdict::Named(pattern)) = &walk.pattern {
            section.card.off-paper[assignment.pattern_accepted_by.is_none()] #pattern { div.row.spread {
                div {
                    h2 { (capitalised(&pattern.to_string())) }
                    p.hint { @match &assignment.pattern_accepted_by {
                        Some(by) => { "Pattern accepted by " (by) "." },
                        None => "The network's pattern stays out of trends, printouts and FHIR until you accept it.",
                    } }
                }
                @match assignment.pattern_accepted_by {
                    Some(_) => (parts::post_button(&action, "Take back", ("do", "doubt_pattern"))),
                    None => (parts::post_button(&action, "Accept the pattern", ("do", "accept_pattern"))),
                }
            } }
        }
    }
}

fn signed_form(desk: &Desk, store: &Store, seq: i64, walk: &Assessment) -> Result<Html> {
    let signed = store.signed_form(FormOf::Walk(seq))?;
    Ok(html! {
        section.card.off-paper[signed.is_none()] #evgs {
            h2 { "Edinburgh Visual Gait Score, " @if signed.is_some() { "as signed" } @else { "not yet signed" } }
            @if let Some(signed) = &signed { (evgs::signed(desk, signed)) }
            details {
                summary { "Correct the scores, and sign" }
                form.stack method="post" {
                    (evgs::editor(&walk.evgs, signed.as_ref(), |_, _| None))
                    div.row.spread.sticky {
                        span.hint { "Signing accepts the proposals that you leave. What was measured stays." }
                        button.primary name="do" value="sign" { "Sign as " (desk.person.name) }
                    }
                }
            }
        }
    })
}

#[derive(Clone, Copy, PartialEq, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
enum Decision {
    Confirm,
    Unassign,
    Exclude,
    Conditions,
    AcceptPattern,
    DoubtPattern,
    Sign,
}

async fn decide(desk: Desk, Path(seq): Path<i64>, form: Fields) -> web::Result<Redirect> {
    desk.change(move |desk, store| {
        found(store.record(seq)?)?;
        let (decision, signature) = (form.parsed("do")?, desk.signature());
        let before = store.assignment(seq)?;
        let patient = match (decision, &before) {
            (Decision::Confirm, _) => found(store.patient(form.parsed("patient")?)?)?.id,
            (_, Some(it)) if decision == Decision::Unassign || parts::is_confirmed(it) => {
                it.patient
            }
            _ => refuse!("This is no longer confirmed as a patient's. Load its page again."),
        };
        let (done, what) = match decision {
            Decision::Confirm if before.is_some_and(|it| it.patient != patient) => {
                refuse!("This has been given to another patient meanwhile. Load its page again.")
            }
            Decision::Confirm => (store.confirm(seq, patient, &signature), "confirmed"),
            Decision::Unassign => (store.unassign(seq), "unassigned"),
            Decision::Exclude
                if !(1..=LONGEST_REASON).contains(&form.text("reason").chars().count()) =>
            {
                refuse!("Say why it should not count, in up to {LONGEST_REASON} characters.")
            }
            Decision::Exclude => (store.exclude(seq, form.text("reason"), &signature), "excluded"),
            Decision::Conditions => {
                (store.set_walk_conditions(seq, form.conditions()), "changed the conditions of")
            }
            Decision::AcceptPattern => {
                (store.accept_pattern(seq, Some(&signature.by)), "accepted the pattern of")
            }
            Decision::DoubtPattern => (store.accept_pattern(seq, None), "took back the pattern of"),
            Decision::Sign => (
                store.sign_form(patient, FormOf::Walk(seq), &evgs::read(&form)?, &signature),
                "signed the EVGS of",
            ),
        };
        done?;
        desk.changed(store, patient, &format!("{what} record {seq}"))?;
        Ok(format!("/walks/{seq}"))
    })
    .await
}
