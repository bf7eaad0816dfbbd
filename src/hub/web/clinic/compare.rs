//! Two visits of one patient, side by side.

use anyhow::Result;
use axum::extract::Query;
use maud::{Html, html};
use serde::Deserialize;
use strum::IntoEnumIterator;

use super::desk::{Desk, day, found};
use super::parts;
use super::{evgs, visit};
use crate::assessment::evgs::Item;
use crate::assessment::{Assessment, LegJoint, Measure, NotTimed, Outcome, Side, TestKind};
use crate::hub::care::{Scores, refuse};
use crate::hub::store::{Assignment, FormOf, Store, Visit};
use crate::hub::web::{self, Route, Who};
use crate::report::{self, capitalised, counted, number};
use crate::wire::{Record, Subject};

const MOST_CHOICES: u32 = 200;

pub fn routes() -> Vec<Route> {
    vec![Route::get("/compare", Who::Clinician, page)]
}

#[derive(Deserialize)]
struct Pair {
    a: i64,
    b: i64,
}

/// To the visit beside the one before it, or the first beside the second.
pub fn link(store: &Store, visit: &Visit) -> Result<Option<String>> {
    let visits = store.visits(visit.patient, MOST_CHOICES)?;
    let has_it = |pair: &&[Visit]| pair.iter().any(|it| it.id == visit.id);
    let pair = visits.windows(2).rfind(has_it);
    Ok(pair.map(|pair| path(&pair[1], &pair[0])))
}

pub fn path(a: &Visit, b: &Visit) -> String {
    format!("/compare?a={}&b={}", a.id, b.id)
}

struct Column {
    visit: Visit,
    results: Vec<(Assignment, Record)>,
    scores: Option<Scores>,
}

impl Column {
    fn read(store: &Store, id: i64) -> Result<Self> {
        let mut results = store.results(id)?;
        results.retain(|(assignment, _)| parts::is_confirmed(assignment));
        let scores = store.signed_form(FormOf::Visit(id))?.map(|form| form.scores);
        Ok(Self { visit: found(store.visit(id)?)?, results, scores })
    }

    /// A longer walk weighs more.
    fn mean(&self, measure: Measure) -> Option<f64> {
        let walks = visit::accepted_walks(&self.results).into_iter();
        weighted(walks.filter_map(|it| Some((*it.measures.get(&measure)?, it.steps.len() as f64))))
    }

    /// The walk that shows most of that leg, which is one with it on the camera's side.
    fn best_view_of(&self, side: Side) -> Option<&Assessment> {
        let joints = |walk: &Assessment| {
            LegJoint::of(side).iter().filter(|it| walk.curves_deg.contains_key(it)).count()
        };
        let walks = visit::accepted_walks(&self.results).into_iter().filter(|it| joints(it) > 0);
        walks.max_by_key(|walk| (joints(walk), walk.steps.len()))
    }

    fn outcomes(&self, (kind, used_arms): (TestKind, bool)) -> impl Iterator<Item = &Outcome> {
        self.results.iter().filter_map(move |(assignment, record)| match &record.subject {
            Subject::Test(it) if it.test == kind && assignment.used_arms == used_arms => {
                Some(&it.outcome)
            }
            _ => None,
        })
    }

    fn time_s(&self, test: (TestKind, bool)) -> Option<f64> {
        weighted(self.outcomes(test).filter_map(|outcome| match outcome {
            Outcome::Timed(timing) => Some((timing.duration_s, 1.0)),
            Outcome::NotTimed { .. } => None,
        }))
    }

    fn was_unable(&self, test: (TestKind, bool)) -> bool {
        self.outcomes(test).any(|it| *it == Outcome::NotTimed { not_timed: NotTimed::Unable })
    }
}

fn weighted(values: impl Iterator<Item = (f64, f64)>) -> Option<f64> {
    let (sum, total) =
        values.fold((0.0, 0.0), |sums, (it, weight)| (sums.0 + it * weight, sums.1 + weight));
    (total > 0.0).then(|| sum / total)
}

async fn page(desk: Desk, Query(Pair { a, b }): Query<Pair>) -> web::Result<Html> {
    desk.work(move |desk, store| {
        let both = [Column::read(store, a)?, Column::read(store, b)?];
        if both[0].visit.patient != both[1].visit.patient {
            refuse!("These visits are of different patients.");
        }
        let patient = desk.see(store, both[0].visit.patient, &format!("visits {a} and {b}"))?;
        let visits = store.visits(patient.id, MOST_CHOICES)?;
        let date = |visit: &Visit| match desk.noon_of(desk.date(visit.at)).ok() == Some(visit.at) {
            true => html! { (day(desk.date(visit.at))) },
            false => desk.moment(visit.at),
        };
        let age_years = patient.age_years(desk.date(both[1].visit.at));
        let head = html! {
            thead { tr {
                td {}
                @for Column { visit, .. } in &both {
                    th scope="col" { a href={ "/visits/" (visit.id) } { (date(visit)) } small { (visit.conditions) } }
                }
                th scope="col" { "Change" }
            } }
        };
        let content = html! {
            (parts::banner(desk, &patient, parts::print_button()))
            form.row {
                @for (name, label, id) in [("a", "Compare", a), ("b", "with", b)] {
                    label.grow { (label) select name=(name) {
                        @for visit in &visits { option value=(visit.id) selected[visit.id == id] { (date(visit)) " · " (visit.conditions) } }
                    } }
                }
                button { "Show" }
            }
            @if both[0].visit.conditions != both[1].visit.conditions {
                p.notice { strong { "The conditions differ," } " so a change may be theirs rather than the patient's." }
            }
            section.card { h2 { "Measures" } table.sides { (head) tbody { (measures(&both)) } } }
            @match both.each_ref().map(|it| it.scores.as_ref()) {
                [Some(before), Some(after)] => section.card {
                    h2 { "Edinburgh Visual Gait Score" }
                    table.sides { (head) tbody { (scores([before, after])) } }
                },
                [None, None] => {}
                [first, _] => {
                    @let unsigned = &both[usize::from(first.is_some())].visit;
                    p.hint.off-paper {
                        "To compare the Edinburgh Visual Gait Score too, " a href={ "/visits/" (unsigned.id) "#evgs" } { "sign the form of " (date(unsigned)) } "."
                    }
                }
            }
            @for side in Side::BOTH {
                @let walks = both.each_ref().map(|it| it.best_view_of(side));
                @if walks.iter().any(Option::is_some) {
                    section.card {
                        @if both.iter().any(|it| !it.visit.conditions.is_at_usual_pace()) {
                            p.notice { "A visit was at a fast pace, and the bands are for the usual one." }
                        }
                        div.report { (report::curves::compared(side, walks, both.each_ref().map(|it| date(&it.visit)), age_years)) }
                    }
                }
            }
            (parts::imprint(desk))
        };
        Ok(desk.page("Two visits", content))
    })
    .await
}

fn measures(both: &[Column; 2]) -> Html {
    let row = |label: &str, unit: &str, decimals, values: [Option<f64>; 2], absent: [&str; 2]| {
        // As printed, so that the row adds up.
        let values = values.map(|value| value.map(|it| crate::assessment::rounded(it, decimals)));
        html! { @if values != [None; 2] || absent != ["–"; 2] { tr {
            th scope="row" { (label) "\u{a0}" span.soft { (unit) } }
            @for (value, absent) in values.iter().zip(absent) { td { (value.map_or(absent.into(), |it| number(it, decimals))) } }
            td { @if let [Some(before), Some(after)] = values { b { (parts::signed(after - before, decimals)) } } }
        } } }
    };
    let tests = TestKind::iter().flat_map(|kind| [(kind, false), (kind, true)]);
    html! {
        tr {
            th scope="row" { "Rests on" }
            @for column in both {
                @let walks = visit::accepted_walks(&column.results);
                td { (counted(walks.len(), "walk")) ", " (counted(walks.iter().map(|it| it.steps.len()).sum(), "step")) }
            }
            td {}
        }
        @for test in tests {
            @let absent = both.each_ref().map(|it| if it.was_unable(test) { "unable" } else { "–" });
            @let label = format!("{}{}", test.0.label(), if test.1 { ", with arms" } else { "" });
            (row(&label, "s", 1, both.each_ref().map(|it| it.time_s(test)), absent))
        }
        @for measure in Measure::iter().filter(|&it| it != Measure::SpeedUncertainty) {
            (row(measure.label(), measure.unit(), report::decimals(measure), both.each_ref().map(|it| it.mean(measure)), ["–"; 2]))
        }
    }
}

/// Totals over the items that both have, and the items that changed.
fn scores(both: [&Scores; 2]) -> Html {
    let change = |before: u8, after: u8| parts::signed(f64::from(after) - f64::from(before), 0);
    html! { @for side in Side::BOTH {
        @let [before, after] = both.map(|scores| scores.total_shared_with(side, &both));
        tr {
            th scope="row" { b { (capitalised(&side.to_string())) " leg" } }
            @for scores in both { td { (evgs::total(scores, side, &both)) } }
            td { @if before.items > 0 { b { (change(before.score, after.score)) } } }
        }
        @for item in Item::iter() {
            @if let [Some(before), Some(after)] = both.map(|scores| scores.get(side, item)) { @if before != after {
                tr { th scope="row" { (item as u8) ". " (item.rule().label) } td { (before) } td { (after) } td { (change(before, after)) } }
            } }
        }
    } }
}
