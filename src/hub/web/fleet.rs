//! The first page: each unit, what it needs, and its latest walks.

use axum::extract::State;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use maud::{Markup, html};

use super::{App, Person, Result, Route, Who, layout};
use crate::assessment::{Assessment, Measure, Outcome, rounded};
use crate::hub::store::{Cause, Presence, SetAside, Stored, Unit};
use crate::wire::{SourceKind, Stamp, Subject};

const LATEST_WALKS: u32 = 5;
const LATEST_TESTS: u32 = 3;
const COLUMNS: [Measure; 5] = [
    Measure::Speed,
    Measure::Cadence,
    Measure::StepLength,
    Measure::DoubleSupport,
    Measure::StepTimeSymmetry,
];

struct Card {
    unit: Unit,
    needs: Vec<String>,
    walks: Vec<Stored>,
    tests: Vec<Stored>,
}

pub fn routes() -> Vec<Route> {
    vec![Route::get("/fleet", Who::Administrator, page)]
}

pub async fn page(State(app): State<App>, person: Person) -> Result<Markup> {
    let now = Timestamp::now();
    let (mut cards, set_aside) = app
        .with_store(move |store| {
            let card = |unit| {
                let walks = store.latest(&unit, "walk", LATEST_WALKS)?;
                let tests = store.latest(&unit, "test", LATEST_TESTS)?;
                Ok(Card { needs: needs(&unit), walks, tests, unit })
            };
            let cards: anyhow::Result<Vec<_>> = store.units(now)?.into_iter().map(card).collect();
            Ok((cards?, store.set_aside()?))
        })
        .await?;
    cards.sort_by_key(|card| card.needs.is_empty() && card.unit.presence == Presence::Online);
    let trouble = app.trouble.lock().unwrap().clone();
    let online = cards.iter().filter(|card| card.unit.presence == Presence::Online).count();
    let records: i64 = cards.iter().map(|card| card.unit.records).sum();
    let main = html! {
        main data-live {
            div.heading {
                h1 { "Units and latest walks" }
                p { (online) " of " (counted(cards.len() as i64, "unit")) " online · " (counted(records, "assessment")) " stored" }
            }
            @for trouble in [trouble.broker, trouble.store].iter().flatten() {
                p.notice { strong { "No walks are arriving: " } (trouble) "." }
            }
            @for aside in &set_aside { p.notice { (explain(aside)) } }
            @for card in &cards { (unit_card(card, now)) }
            @if cards.is_empty() {
                section.card.empty {
                    h2 { "No unit has reported yet" }
                    p { "A unit appears here as soon as " code { "gaitd run" } " reaches this hub's broker." }
                }
            }
            p.hint { "A unit measures whoever walks past, staff and visitors too. A dash marks a value that was withheld." }
        }
    };
    Ok(layout::page(app.ward, "Units", Some(&person), main))
}

/// What someone should do about a unit.
fn needs(unit: &Unit) -> Vec<String> {
    let twin = "two machines use this name; give one of them another `device`";
    let warnings = unit.current_health().into_iter().flat_map(|health| health.warnings.clone());
    unit.has_twin.then(|| twin.into()).into_iter().chain(warnings).collect()
}

fn explain(SetAside { cause, sender, count }: &SetAside) -> Markup {
    html! {
        strong { "Set aside: " } (counted(*count, "message")) " from " (sender)
        @match cause {
            Cause::Newer => ", written by a newer gaitd. Upgrade the hub to see what is in them.",
            Cause::OtherUnit => {
                ", measured under another name. If that unit was renamed or cloned, "
                code { "gaitd hub accept " (sender) } " stores them."
            }
            Cause::Malformed | Cause::Unidentified => " that could not be read.",
        }
    }
}

fn unit_card(Card { unit, needs, walks, tests }: &Card, now: Timestamp) -> Markup {
    html! {
        section.card {
            header {
                h2 { (unit.name.device) " " span.site { (unit.name.site) } }
                span.presence data-presence=(unit.presence) { (unit.presence) }
                p.facts { (facts(unit, now).join(" · ")) }
            }
            @for need in needs { p.notice { strong { "Needs attention: " } (need) "." } }
            @if walks.is_empty() { p.hint { "No walks yet." } } @else { (walk_table(walks, now)) }
            @if !tests.is_empty() { (test_table(tests, now)) }
        }
    }
}

fn facts(unit: &Unit, now: Timestamp) -> Vec<String> {
    let mut facts = Vec::new();
    if let Some(health) = unit.current_health() {
        facts.push(format!("camera {}", health.sight.camera.replace('_', " ")));
        let rate = health.sight.frames_per_s;
        facts.extend((rate > 0.0).then(|| format!("{rate:.0} frames/s")));
        facts.extend(health.temperature_c.map(|celsius| format!("{celsius:.0} °C")));
        facts.extend((health.outbox_depth > 0).then(|| format!("{} to send", health.outbox_depth)));
    } else {
        facts.extend(unit.heard_at.map(|at| format!("last heard {}", local(at, now))));
    }
    if let Some(info) = &unit.info {
        facts.extend(match info.source {
            SourceKind::Camera => None,
            SourceKind::Recording => Some("from a recording".into()),
            SourceKind::Simulated => Some("simulated walker".into()),
        });
        facts.extend(info.calibration.is_none().then(|| "no floor marks".into()));
        facts.push(format!("gaitd {}", info.version));
    }
    facts
}

fn walk_table(walks: &[Stored], now: Timestamp) -> Markup {
    html! {
        div.scrolls { table.walks {
            thead { tr {
                th scope="col" { "Walk" }
                @for measure in COLUMNS { th scope="col" { (measure.label()) small { (measure.unit()) } } }
                th scope="col" { "Steps" }
                th scope="col" { "View" }
            } }
            tbody { @for Stored { record, .. } in walks {
                @if let Subject::Walk(walk) = &record.subject { tr {
                    th scope="row" { (date(&record.stamp, now)) }
                    @for measure in COLUMNS { (cell(walk, measure)) }
                    td { (walk.steps.len()) }
                    td { (walk.view) }
                } }
            } }
        } }
    }
}

fn test_table(tests: &[Stored], now: Timestamp) -> Markup {
    html! {
        table.tests {
            thead { tr { @for title in ["Timed test", "Kind", "Result"] { th scope="col" { (title) } } } }
            tbody { @for Stored { record, .. } in tests {
                @if let Subject::Test(test) = &record.subject { tr {
                    th scope="row" { (date(&record.stamp, now)) }
                    td { (test.test.label()) }
                    @match &test.outcome {
                        Outcome::Timed(timing) => td {
                            strong { (format!("{:.1} s", timing.duration_s)) }
                            small { "from " (timing.started_by.label()) " to " (timing.stopped_by.label()) }
                        },
                        Outcome::NotTimed { not_timed } => td.withheld { "Not timed: " (not_timed) },
                    }
                } }
            } }
        }
    }
}

fn cell(walk: &Assessment, measure: Measure) -> Markup {
    // The last stored digit is below what a camera can tell.
    let decimals = usize::from(measure.decimals().saturating_sub(1));
    let why = walk.withheld.get(&measure).map(|reason| format!("Withheld: {reason}"));
    html! {
        @match walk.measures.get(&measure) {
            Some(&value) => td { (format!("{:.decimals$}", rounded(value, decimals as u8))) },
            None => td.withheld title=[why] { "–" },
        }
    }
}

fn date(stamp: &Stamp, now: Timestamp) -> Markup {
    html! {
        time datetime=(stamp.at) { (local(stamp.at, now)) }
        @if stamp.at_uncertain { small { "date uncertain" } }
    }
}

fn local(at: Timestamp, now: Timestamp) -> String {
    let zone = TimeZone::system();
    let at = zone.to_datetime(at);
    let is_today = at.date() == zone.to_datetime(now).date();
    at.strftime(if is_today { "today %H:%M:%S" } else { "%-d %b %Y, %H:%M" }).to_string()
}

fn counted(count: i64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
