//! A visit: supervised walks and timed tests, results entered by hand, and its EVGS form.

use anyhow::Result;
use axum::extract::{Path, Query};
use axum::response::Redirect;
use jiff::SignedDuration;
use jiff::civil::Date;
use maud::{Html, html};
use serde::Deserialize;
use strum::IntoEnumIterator;

use super::desk::{Desk, Fields, day, failure, found};
use super::{compare, evgs, parts, video};
use crate::assessment::{
    Assessment, NotTimed, Outcome, TestKind, TimedTest, Timing, new_walk_id, rounded,
};
use crate::hub::care::refuse;
use crate::hub::care::videos::{self, Video};
use crate::hub::store::{
    Assignment, Attempt, FormOf, Patient, Signature, State, Store, Stored, Visit,
};
use crate::hub::web::{self, Failure, Route, Who};
use crate::wire::{Action, Record, Subject, UnitName};

/// Time for a sleeping camera to wake, and for the therapist to look up.
const COUNTDOWN: SignedDuration = SignedDuration::from_secs(5);
const WALKING_TIME: SignedDuration = SignedDuration::from_secs(90);
const TESTING_TIME: SignedDuration = SignedDuration::from_mins(5);
const OLDEST_VISIT_YEARS: i16 = 5;
const STOPWATCH_S: std::ops::RangeInclusive<f64> = 1.0..=600.0;

pub fn routes() -> Vec<Route> {
    vec![
        Route::get("/visits/new", Who::Clinician, new),
        Route::post("/visits/new", Who::Clinician, start),
        Route::get("/visits/{id}", Who::Clinician, page),
        Route::post("/visits/{id}/go", Who::Clinician, go),
        Route::post("/visits/{id}/results", Who::Clinician, decide),
        Route::post("/visits/{id}/stopwatch", Who::Clinician, enter),
        Route::post("/visits/{id}/form", Who::Clinician, sign),
        Route::post("/visits/{id}/delete", Who::Clinician, delete),
    ]
}

#[derive(Deserialize)]
struct Chosen {
    patient: Option<i64>,
}

async fn new(desk: Desk, Query(chosen): Query<Chosen>) -> web::Result<Html> {
    desk.work(move |desk, store| {
        let Some(id) = chosen.patient else {
            return Ok(desk.page("Start a visit", html! {
                div.heading { h1 { "Start a visit" } p { "For a supervised walk, a timed test or a phone video." } }
                form.card {
                    div.row { (parts::patient_field(store, None)?) button.primary { "Next" } }
                    p.hint { "Not in the list? " a href="/patients/new" { "Add a patient" } ", or " a href="/patients" { "find" } " a discharged one." }
                }
            }));
        };
        let patient = desk.see(store, id, "the patient's details")?;
        let conditions = store.visits(id, 1)?.pop().map_or(patient.conditions, |last| last.conditions);
        let content = html! {
            (parts::banner(desk, &patient, html! {}))
            form.card method="post" {
                h2 { "How will they walk?" }
                input type="hidden" name="patient" value=(id);
                div.fields {
                    (parts::condition_fields(conditions))
                    label { "Day" input type="date" name="day" value=(desk.today()) max=(desk.today()) required; }
                }
                p.hint { "A visit has one set of conditions. To compare barefoot with orthoses, make two. For a video, give the day on which it was filmed." }
                div { button.primary { "Start the visit" } }
            }
        };
        Ok(desk.page("Start a visit", content))
    })
    .await
}

async fn start(desk: Desk, form: Fields) -> web::Result<Redirect> {
    desk.change(move |desk, store| {
        let Patient { id: patient, details, .. } = found(store.patient(form.parsed("patient")?)?)?;
        let date: Date = form.parsed("day")?;
        if Some(date) < details.born || desk.today().year() - date.year() > OLDEST_VISIT_YEARS {
            refuse!("{} is before their birth, or many years ago. Check the year.", day(date));
        }
        let at = if date == desk.today() { desk.now } else { desk.noon_of(date)? };
        let id =
            store.start_visit(patient, form.conditions(), &Signature { at, ..desk.signature() })?;
        desk.person.audit(store, &format!("started visit {id}"), Some(patient))?;
        Ok(format!("/visits/{id}"))
    })
    .await
}

pub fn accepted_walks(results: &[(Assignment, Record)]) -> Vec<&Assessment> {
    let accepted = results.iter().filter(|(assignment, _)| parts::is_confirmed(assignment));
    accepted
        .filter_map(
            |(_, it)| if let Subject::Walk(walk) = &it.subject { Some(&**walk) } else { None },
        )
        .collect()
}

async fn page(desk: Desk, Path(id): Path<i64>) -> web::Result<Html> {
    desk.work(move |desk, store| {
        let visit = found(store.visit(id)?)?;
        let patient = desk.see(store, visit.patient, &format!("visit {id}"))?;
        let (results, attempts) = (store.results(id)?, store.attempts(id)?);
        let videos = videos::of_visit(&desk.app, id)?;
        let can_go = desk.date(visit.at) == desk.today() && !store.unit_names()?.is_empty();
        let video_card = video::card(desk, &visit, &patient, &videos, &results);
        let actions = html! {
            @if let Some(link) = compare::link(store, &visit)? { a.button href=(link) { "Compare" } }
            (parts::print_button())
        };
        let content = html! {
            (parts::banner(desk, &patient, actions))
            div.heading { h2 { "Visit of " (day(desk.date(visit.at))) } p { (visit.conditions) " · " (visit.clinician) } }
            @if can_go {
                div.pair.off-paper { (go_card(store, &visit, &patient, attempts.first())?) (stopwatch_card(id)) }
            } @else { (video_card) }
            section.card #results data-live {
                h2 { "Results" }
                @for attempt in &attempts { (arrivals(desk, store, &visit, attempt)?) }
                @if results.is_empty() { p.hint { "Nothing has been accepted yet." } }
                table.list { tbody { @for (assignment, record) in &results {
                    tr.off-paper[!parts::is_confirmed(assignment)] {
                        th scope="row" { a href={ "/walks/" (assignment.record) } { (parts::title(&record.subject)) } }
                        td { (parts::result(&record.subject)) @if assignment.used_arms { " · used arms" } }
                        td.soft.whole { (parts::source(record)) }
                        td { (parts::state(Some(assignment))) }
                    }
                } } }
            }
            @if can_go { (video_card) }
            (form_card(desk, store, id, &results, &videos)?)
            @if !can_go { div.pair.off-paper { (stopwatch_card(id)) } }
            details.off-paper #delete {
                summary { "Delete this visit" }
                div.row {
                    p.hint.grow { "Its forms, videos and entries are deleted. What units measured becomes nobody's." }
                    (parts::post_button(&format!("/visits/{id}/delete"), "Delete the visit", ("", "")))
                }
            }
            (parts::imprint(desk))
        };
        Ok(desk.page("Visit", content))
    })
    .await
}

fn go_card(
    store: &Store,
    visit: &Visit,
    patient: &Patient,
    last: Option<&Attempt>,
) -> Result<Html> {
    let unit = last
        .map(|it| &it.unit)
        .or(patient.stay.as_ref().map(|it| &it.unit))
        .map(UnitName::to_string);
    let units = parts::unit_field(store, unit.as_deref(), None)?;
    // Last, and by the clock of this moment, since any delay goes into the test's time.
    let go_in = last
        .map(|it| jiff::Timestamp::now().duration_until(it.go_at))
        .filter(|it| it.is_positive());
    Ok(html! {
        form.card #go method="post" action={ "/visits/" (visit.id) "/go" } {
            h2 { "Measure with a unit" }
            div.fields {
                (units)
                label { "Task" select name="task" { option value="" { "Walk" } (test_options()) } }
            }
            div.row {
                button.primary.large { "Go" }
                @match go_in {
                    Some(wait) => output.countdown data-go-in-ms=(wait.as_millis()) aria-live="assertive" {},
                    None => span.hint.grow { "Counts down from " (COUNTDOWN.as_secs()) ". Say “go” when the screen does." },
                }
            }
        }
    })
}

fn test_options() -> Html {
    html! { @for kind in TestKind::iter() { option value=(kind) { (kind.label()) } } }
}

fn test_kind(name: &str) -> Option<TestKind> {
    TestKind::iter().find(|kind| kind.to_string() == name)
}

fn stopwatch_card(id: i64) -> Html {
    html! {
        form.card #stopwatch method="post" action={ "/visits/" (id) "/stopwatch" } {
            h2 { "Enter by hand" }
            div.fields {
                label { "Test" select name="test" { (test_options()) } }
                label { "Seconds" input name="seconds" inputmode="decimal" autocomplete="off"; }
            }
            div.row {
                button { "Add" }
                label.check { input type="checkbox" name="unable"; "Unable" }
                label.check { input type="checkbox" name="used_arms"; "Used arms" }
            }
        }
    }
}

/// Those on which nobody has decided.
fn arrivals(desk: &Desk, store: &Store, visit: &Visit, attempt: &Attempt) -> Result<Html> {
    let (arrived, discards) = (store.arrivals(attempt)?, store.discards(visit.id)?);
    let is_awaited = desk.now < attempt.until && (attempt.test.is_none() || arrived.is_empty());
    Ok(html! {
        @if is_awaited {
            p.waiting.off-paper role="status" { (attempt.unit) " is measuring. A result comes a few seconds after the last step." }
        } @else if arrived.is_empty() {
            p.hint.off-paper { "Nothing has come from " (attempt.unit) " for the “go” of " (desk.time(attempt.go_at, "%H:%M")) "." }
        }
        @for Stored { seq, record } in &arrived {
            @let assignment = store.assignment(*seq)?;
            @if discards.contains(seq) {
                p.hint.off-paper { "Discarded: " a href={ "/walks/" (seq) } { (parts::title(&record.subject)) ", " (desk.time(record.stamp.at, "%H:%M:%S")) } }
            } @else if assignment.as_ref().is_none_or(|it| it.state == State::Suggested) {
                form.row.arrival.off-paper method="post" action={ "/visits/" (visit.id) "/results" } {
                    input type="hidden" name="record" value=(seq);
                    p.grow {
                        a href={ "/walks/" (seq) } { (parts::title(&record.subject)) ", " (desk.time(record.stamp.at, "%H:%M:%S")) }
                        " " (parts::result(&record.subject))
                        @if let Subject::Walk(walk) = &record.subject { @if let Some(walker) = &walk.walker {
                            small { "The walker was about " (format!("{:.2}", walker.height_m)) " m tall" }
                        } }
                        @if assignment.is_some_and(|it| it.patient != visit.patient) { small.down { "Suggested as another patient's" } }
                    }
                    @if matches!(&record.subject, Subject::Test(test) if test.test.forbids_arms()) {
                        label.check { input type="checkbox" name="used_arms"; "Used arms" }
                    }
                    button.primary { "Accept" }
                    button name="discard" value="yes" { "Discard" }
                }
            }
        }
    })
}

fn form_card(
    desk: &Desk,
    store: &Store,
    id: i64,
    results: &[(Assignment, Record)],
    videos: &[Video],
) -> Result<Html> {
    let walks = accepted_walks(results);
    let found = store.found_form(FormOf::Visit(id))?;
    let signed = store.signed_form(FormOf::Visit(id))?;
    let still = |side, item| {
        let walk = found.get(side, item)?.reading()?.walk?;
        video::still(id, videos, walk, Some((side, item)))
    };
    Ok(html! {
        @if !walks.is_empty() || !videos.is_empty() || signed.is_some() {
            section.card.off-paper[signed.is_none()] #evgs {
                h2 { "Edinburgh Visual Gait Score" }
                @if let Some(signed) = &signed { (evgs::signed(desk, signed)) }
                details open[!walks.is_empty() && !videos.is_empty()] {
                    summary { "Review each item, and sign" }
                    form.stack method="post" action={ "/visits/" (id) "/form" } {
                        (evgs::editor(&found, signed.as_ref(), still))
                        div.row.spread.sticky {
                            span.hint {
                                "Signing accepts the proposals that you leave"
                                @if !videos.is_empty() { ", and deletes the video" }
                                @if videos.len() > 1 { "s: use the walks of each first" } "."
                            }
                            button.primary { "Sign as " (desk.person.name) }
                        }
                    }
                }
            }
        }
    })
}

async fn go(desk: Desk, Path(id): Path<i64>, form: Fields) -> web::Result<Redirect> {
    let visit = desk.work(move |_, store| found(store.visit(id)?)).await?;
    if desk.date(visit.at) != desk.today() {
        return Err(Failure::Refused("This visit was on another day. Start a new one.".into()));
    }
    let unit: UnitName = form.parsed("unit").map_err(failure)?;
    let go_at = desk.now + COUNTDOWN;
    let (action, time) = match test_kind(form.text("task")) {
        Some(test) => (Action::TimedTest { test, go_at: Some(go_at) }, TESTING_TIME),
        None => (
            Action::Measure { duration_s: (COUNTDOWN + WALKING_TIME).as_secs() as u32 },
            WALKING_TIME,
        ),
    };
    let reply =
        desk.app.post.command(&unit, action).await.map_err(|why| Failure::Refused(why + "."))?;
    desk.change(move |desk, store| {
        desk.person.audit(
            store,
            &format!("pressed Go on {unit} in visit {id}"),
            Some(visit.patient),
        )?;
        store.add_attempt(id, &Attempt { unit, go_at, until: go_at + time, test: reply.record })?;
        Ok(format!("/visits/{id}"))
    })
    .await
}

async fn decide(desk: Desk, Path(id): Path<i64>, form: Fields) -> web::Result<Redirect> {
    desk.change(move |desk, store| {
        let (visit, seq) = (found(store.visit(id)?)?, form.parsed("record")?);
        found(store.record(seq)?)?;
        match form.has("discard") {
            true => store.discard(seq, &visit)?,
            false => store.accept(seq, &visit, form.has("used_arms"), &desk.signature())?,
        }
        let what = if form.has("discard") { "discarded" } else { "accepted" };
        desk.changed(store, visit.patient, &format!("{what} record {seq}"))?;
        Ok(format!("/visits/{id}"))
    })
    .await
}

async fn enter(desk: Desk, Path(id): Path<i64>, form: Fields) -> web::Result<Redirect> {
    desk.work(move |desk, store| {
        let (visit, test) = (found(store.visit(id)?)?, found(test_kind(form.text("test")))?);
        let seconds = form.text("seconds").replace(',', ".").parse().ok();
        let (end_s, outcome) =
            match (seconds.filter(|it| STOPWATCH_S.contains(it)), form.has("unable")) {
                (Some(seconds), false) => {
                    (rounded(seconds, 3), Outcome::Timed(Timing::by_protocol(test, seconds)))
                }
                (None, true) if !form.has("seconds") => {
                    (0.0, Outcome::NotTimed { not_timed: NotTimed::Unable })
                }
                _ => refuse!(
                    "Give either a time from 1 to 600 seconds, such as 12.4, or tick “Unable”."
                ),
            };
        let result = TimedTest { id: new_walk_id(), test, start_s: 0.0, end_s, outcome };
        let used_arms = form.has("used_arms") && test.forbids_arms();
        store.enter(Subject::Test(result.into()), &visit, used_arms, &desk.signature())?;
        desk.changed(store, visit.patient, &format!("entered a test in visit {id}"))?;
        Ok(Redirect::to(&format!("/visits/{id}")))
    })
    .await
}

async fn sign(desk: Desk, Path(id): Path<i64>, form: Fields) -> web::Result<Redirect> {
    desk.work(move |desk, store| {
        let patient = found(store.visit(id)?)?.patient;
        store.sign_form(patient, FormOf::Visit(id), &evgs::read(&form)?, &desk.signature())?;
        desk.person.audit(store, &format!("signed the EVGS of visit {id}"), Some(patient))?;
        videos::delete(&desk.app, id, None)?;
        Ok(Redirect::to(&format!("/visits/{id}")))
    })
    .await
}

async fn delete(desk: Desk, Path(id): Path<i64>) -> web::Result<Redirect> {
    desk.change(move |desk, store| {
        let patient = found(store.visit(id)?)?.patient;
        store.delete_visit(id)?;
        desk.changed(store, patient, &format!("deleted visit {id}"))?;
        videos::delete(&desk.app, id, None)?;
        Ok(format!("/patients/{patient}"))
    })
    .await
}
