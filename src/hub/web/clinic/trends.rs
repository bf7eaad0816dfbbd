//! A patient's charts. They hold only confirmed walks and tests, and only like with like.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use jiff::civil::Date;
use jiff::{Timestamp, ToSpan};
use maud::{Html, html};
use serde::Deserialize;

use super::chart::Trend;
use super::desk::{Desk, day};
use super::parts;
use crate::assessment::{Measure, NotTimed, Outcome, TimedTest};
use crate::clinical;
use crate::hub::care::Conditions;
use crate::hub::care::change::SLOWING;
use crate::hub::care::figures::{Day, Diary, POOLED_STRIDES, TRENDED};
use crate::hub::care::standing::current_conditions;
use crate::hub::store::{Assignment, MOST_WALKS, Patient, State, Store};
use crate::hub::web::layout::encoded;
use crate::report::{self, capitalised, counted, number};
use crate::wire::{Record, Subject};

const SPANS: [(&str, u16); 3] = [("4 weeks", 28), ("3 months", 91), ("All", u16::MAX)];
const MOST_TESTS: u32 = 60;
/// Under each test's chart.
const LISTED_TESTS: usize = 4;

#[derive(Deserialize)]
pub struct Choice {
    /// As [`Conditions`] print.
    conditions: Option<String>,
    days: Option<u16>,
}

pub fn walking(desk: &Desk, store: &Store, patient: &Patient, choice: &Choice) -> Result<Html> {
    let zone = &desk.app.zone;
    let walks = store.walks(patient.id, State::Confirmed, MOST_WALKS)?;
    let Some(&current) = current_conditions(&walks, zone).first() else {
        return Ok(
            html! { section.card.empty { h2 { "No confirmed walks yet" } p { "Trends begin with the first." } } },
        );
    };
    let all: BTreeSet<Conditions> = walks.iter().map(|walk| walk.conditions).collect();
    let chosen = all.iter().find(|it| Some(it.to_string()) == choice.conditions);
    let conditions = chosen.copied().unwrap_or(current);
    let like: Vec<_> = walks.iter().filter(|it| it.conditions == conditions).copied().collect();
    let [first, last] = [0, like.len() - 1].map(|at| desk.date(like[at].at));
    let end = if patient.discharged_at.is_some() { last } else { desk.today().max(last) };
    let days =
        choice.days.unwrap_or(if (end - last).get_days() < 28 { SPANS[1].1 } else { u16::MAX });
    let dates = span(first.max(end.saturating_sub(i32::from(days).days())), end);

    let diary = Diary::of(&like, conditions, zone);
    let since_reset = &like[like.partition_point(|walk| walk.at < patient.baseline_from)..];
    let change = SLOWING.judge(&Diary::of(since_reset, conditions, zone).means(Measure::Speed));
    let age = patient.age_years(end);
    let within = |days: Vec<Day>| -> Vec<_> {
        days.iter().filter(|it| it.date >= dates[0]).map(|it| (it.date, it.mean)).collect()
    };
    let chart = |measure: Measure| {
        let decimals = report::decimals(measure);
        let normed = if measure == Measure::Speed { Measure::SteadySpeed } else { measure };
        let norm = age
            .filter(|_| conditions.is_at_usual_pace())
            .and_then(|age| clinical::norm(normed, age));
        let usual = norm.map(|norm| norm.usual());
        let baseline = change.filter(|_| measure == Measure::Speed).map(|change| change.baseline);
        let words = [
            usual.map(|[low, high]| {
                format!(
                    "Shaded: usual for their age, {} to {}.",
                    number(low, decimals),
                    number(high, decimals)
                )
            }),
            baseline.map(|baseline| format!("Dashed: baseline, {}.", number(baseline, decimals))),
            (measure.unit() == "%").then(|| "0 is even; above it the left is longer.".into()),
        ];
        let least_range = match measure {
            Measure::Speed => 0.4,
            Measure::StepLength => 0.2,
            _ => 30.0,
        };
        let (title, unit, values) = (measure.label(), measure.unit(), within(diary.means(measure)));
        let caption = words
            .into_iter()
            .flatten()
            .filter(|_| !values.is_empty())
            .collect::<Vec<_>>()
            .join(" ");
        Trend { title, unit, decimals, values, dates, least_range, usual, baseline, caption }.draw()
    };
    let link = |conditions: Conditions, days: u16| {
        format!("?conditions={}&days={days}", encoded(&conditions.to_string()))
    };
    let shown = like.iter().filter(|walk| desk.date(walk.at) >= dates[0]).count();
    Ok(html! {
        section.card #trends {
            header {
                div {
                    h2 { "Walking" }
                    p.hint { (capitalised(&conditions.to_string())) " · daily means of " (counted(shown, "confirmed walk")) }
                }
                nav.tabs aria-label="Time shown" {
                    @for (label, span) in SPANS { a href=(link(conditions, span)) aria-current=[(span == days).then_some("true")] { (label) } }
                }
            }
            @if all.len() > 1 {
                nav.tabs aria-label="Conditions" {
                    @for &other in &all { a href=(link(other, days)) aria-current=[(other == conditions).then_some("true")] { (capitalised(&other.to_string())) } }
                }
            }
            div.trends {
                @for (measure, _) in TRENDED { (chart(measure)) }
                (variability(&diary, dates))
            }
            p.hint {
                @if age.is_none() { "Without a date of birth there are no norms." }
                @else { "Norms are for healthy people's steady walking at their own pace; a short walk from standing reads slower." }
                @if walks.len() == MOST_WALKS as usize { " Only the latest " (MOST_WALKS) " walks are used." }
            }
        }
    })
}

/// At least a week, so that a first day has an axis.
fn span(first: Date, last: Date) -> [Date; 2] {
    [first.min(last.saturating_sub(6.days())), last]
}

fn variability(diary: &Diary, dates: [Date; 2]) -> Html {
    let mut pools = diary.variability();
    pools.retain(|pool| pool.date >= dates[0]);
    let caption = match pools.last() {
        Some(latest) => format!(
            "Each point pools {POOLED_STRIDES} strides or more; the latest, {}. It includes the camera's own error.",
            latest.count
        ),
        None => format!("It takes {POOLED_STRIDES} strides."),
    };
    Trend {
        title: "Stride time variability",
        unit: "%",
        decimals: 1,
        values: pools.iter().map(|pool| (pool.date, pool.mean)).collect(),
        dates,
        least_range: 4.0,
        usual: None,
        baseline: None,
        caption,
    }
    .draw()
}

pub fn timed_tests(desk: &Desk, store: &Store, patient: &Patient) -> Result<Html> {
    let assigned =
        store.assigned(patient.id, (State::Confirmed, "test"), Timestamp::MAX, MOST_TESTS)?;
    let tests = store.with_records(assigned)?;
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (assignment, record) in &tests {
        if let Subject::Test(test) = &record.subject
            && !record.stamp.at_uncertain
        {
            let like = (test.test as u8, assignment.walked.conditions, assignment.used_arms);
            groups.entry(like).or_default().push((assignment, record, &**test));
        }
    }
    Ok(html! {
        @if !groups.is_empty() {
            section.card #tests {
                h2 { "Timed tests" }
                div.trends { @for group in groups.values() { (test_chart(desk, patient, group)) } }
            }
        }
    })
}

/// `tests` are alike, and newest first.
fn test_chart(
    desk: &Desk,
    patient: &Patient,
    tests: &[(&Assignment, &Record, &TimedTest)],
) -> Html {
    let (latest, _, TimedTest { test: kind, .. }) = tests[0];
    let [first, last] = [tests.len() - 1, 0].map(|at| desk.date(tests[at].1.stamp.at));
    let age = patient.age_years(last).filter(|_| latest.is_standard());
    let is_timed = tests.iter().any(|it| matches!(it.2.outcome, Outcome::Timed(_)));
    let limit_s = age.filter(|_| is_timed).and_then(|age| clinical::usual_limit_s(*kind, age));
    let times = tests.iter().rev().filter_map(|(_, record, test)| match &test.outcome {
        Outcome::Timed(timing) => Some((desk.date(record.stamp.at), timing.duration_s)),
        Outcome::NotTimed { .. } => None,
    });
    let arms = if latest.used_arms { "; used arms, so no norm applies" } else { "" };
    let norm =
        limit_s.map(|limit_s| format!(" Shaded: usual for their age, up to {limit_s:.1} s."));
    let trend = Trend {
        title: kind.label(),
        unit: "s",
        decimals: 1,
        values: times.collect(),
        dates: span(first, last),
        least_range: 6.0,
        usual: limit_s.map(|limit_s| [0.0, limit_s]),
        baseline: None,
        caption: format!(
            "{}{arms}.{}",
            capitalised(&latest.walked.conditions.to_string()),
            norm.unwrap_or_default()
        ),
    };
    html! {
        div {
            (trend.draw())
            table.list.tight { tbody { @for (assignment, record, test) in tests.iter().take(LISTED_TESTS) { tr {
                th scope="row" { a href={ "/walks/" (assignment.record) } { (day(desk.date(record.stamp.at))) } }
                td { @match test.outcome {
                    Outcome::NotTimed { not_timed: NotTimed::Unable } => "Unable",
                    Outcome::NotTimed { .. } => span.withheld { "Not timed" },
                    Outcome::Timed(_) => (parts::test_result(test)),
                } }
                td.soft.whole { (parts::source(record)) }
            } } } }
        }
    }
}
