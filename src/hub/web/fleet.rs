//! Every unit at a glance, with those that need a visit first. No walk appears here.

use axum::Json;
use axum::extract::{Query, State};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use maud::{Html, html};
use serde::{Deserialize, Serialize};

use super::layout::{encoded, pager};
use super::{App, Person, Result, Route, Who, layout};
use crate::hub::fleet::{needs, path_of};
use crate::hub::store::{Cause, Presence, SetAside, Unit};
use crate::report::counted;
use crate::wire::{Health, Info, UnitName};

const UNITS_TO_A_PAGE: usize = 50;
const MOST_SET_ASIDE_SHOWN: usize = 5;
/// In a cell that has no value.
pub const NONE: &str = "–";

pub fn routes() -> Vec<Route> {
    vec![
        Route::get("/fleet", Who::Technician, page),
        Route::get("/api/v1/units", Who::Technician, as_json).with_tokens(),
    ]
}

#[derive(Deserialize)]
struct Choice {
    /// Part of a name.
    #[serde(default)]
    find: String,
    #[serde(default)]
    page: usize,
}

async fn page(
    State(app): State<App>,
    person: Person,
    Query(choice): Query<Choice>,
) -> Result<Html> {
    let now = Timestamp::now();
    let (units, set_aside, restored_at) = app
        .with_store(move |store| Ok((store.units(now)?, store.set_aside()?, store.restored_at()?)))
        .await?;
    let mut units: Vec<_> = units.into_iter().map(|unit| (needs(&unit, now), unit)).collect();
    units.sort_by_key(|(needs, unit)| (needs.is_empty(), unit.presence == Presence::Online));
    let online = units.iter().filter(|(_, unit)| unit.presence == Presence::Online).count();
    let in_need = units.iter().filter(|(needs, _)| !needs.is_empty()).count();
    let owing =
        units.iter().filter(|(_, unit)| unit.heard_at.is_some() && !unit.has_resent).count();
    let wanted = choice.find.trim().to_ascii_lowercase();
    let is_wanted =
        |(_, unit): &&(_, Unit)| unit.name.to_string().to_ascii_lowercase().contains(&wanted);
    let found: Vec<_> = units.iter().filter(is_wanted).collect();
    let pages = found.len().div_ceil(UNITS_TO_A_PAGE);
    let page = choice.page.min(pages.saturating_sub(1));
    let trouble = app.trouble.lock().unwrap().clone();
    let main = html! {
        main.fleet {
            div.heading data-live {
                h1 { "Fleet" }
                p hidden[units.is_empty()] {
                    (online) " of " (counted(units.len(), "unit")) " online · "
                    @match in_need { 0 => "none needs attention", 1 => "1 needs attention", _ => { (in_need) " need attention" } }
                }
            }
            div.notices data-live {
                @for trouble in [trouble.broker, trouble.store].iter().flatten() {
                    p.notice { strong { "No walks are arriving: " } (with_code(trouble)) "." }
                }
                @if let (Some(at), 1..) = (restored_at, owing) {
                    p.notice { strong { "Restored " (when(at, &app.zone, now)) ". " } "Yet to send the walks since the backup: " (counted(owing, "unit")) "." }
                }
                @for aside in set_aside.iter().take(MOST_SET_ASIDE_SHOWN) { p.notice { (explain(aside)) } }
                @if set_aside.len() > MOST_SET_ASIDE_SHOWN {
                    p.notice { "More has been set aside from other units. " a href="/metrics" { "The metrics" } " list it all." }
                }
            }
            @if units.is_empty() {
                section.card.empty {
                    h2 { "No unit has reported yet" }
                    p { "A unit appears here once " code { "gaitd hub enrol" } " has named it, or " code { "gaitd run" } " reaches this hub's broker." }
                }
            } @else {
                section.card {
                    @if units.len() > UNITS_TO_A_PAGE || !wanted.is_empty() {
                        form.fields role="search" { label { "Site or unit" input type="search" name="find" value=(choice.find); } button { "Find" } }
                    }
                    div.scrolls data-live { table.units {
                        thead { tr {
                            @for title in ["Unit", "State", "Camera"] { th scope="col" { (title) } }
                            @for title in ["Frames/s", "°C", "Waiting", "Version"] { th.number scope="col" { (title) } }
                        } }
                        @for (needs, unit) in found.iter().skip(page * UNITS_TO_A_PAGE).take(UNITS_TO_A_PAGE) { (rows(unit, needs, &app.zone, now)) }
                    } }
                    @if found.is_empty() { p.hint { "No unit has that in its name." } }
                    (pager(page, pages, |page| format!("/fleet?find={}&page={page}", encoded(&choice.find))))
                }
            }
        }
    };
    Ok(layout::page(app.ward, "Fleet", Some(&person), main))
}

fn rows(unit: &Unit, needs: &[String], zone: &TimeZone, now: Timestamp) -> Html {
    let health = unit.current_health();
    let cell = |read: fn(&Health) -> Option<String>| health.and_then(read).unwrap_or(NONE.into());
    html! {
        tbody {
            tr {
                th scope="row" { a href=(path_of(&unit.name)) { (unit.name.device) } small { (unit.name.site) } }
                td {
                    (presence(unit))
                    @if let (None, Some(at)) = (health, unit.heard_at) { small { "heard " (when(at, zone, now)) } }
                }
                td { (cell(|it| Some(it.sight.camera.clone()))) }
                td.number { (cell(|it| Some(format!("{:.0}", frame_rate(it)?)))) }
                td.number { (cell(|it| Some(format!("{:.0}", it.temperature_c?)))) }
                td.number { (cell(|it| Some(it.outbox_depth.to_string()))) }
                td.number { (unit.info.as_ref().map_or(NONE, |info| &info.version)) }
            }
            @if !needs.is_empty() { tr { td.needs colspan="7" { (notices(needs)) } } }
        }
    }
}

/// A camera that is closed has none.
pub fn frame_rate(health: &Health) -> Option<f64> {
    Some(health.sight.frames_per_s).filter(|&rate| rate > 0.0)
}

pub fn presence(unit: &Unit) -> Html {
    html! { span.presence data-presence=(unit.presence) { (unit.presence) } }
}

pub fn notices(needs: &[String]) -> Html {
    html! { @for need in needs { p.notice { strong { "Needs attention: " } (with_code(need)) "." } } }
}

/// Messages are written for a terminal too, with commands in backticks.
fn with_code(message: &str) -> Html {
    html! {
        @for (index, part) in message.split('`').enumerate() {
            @if index % 2 == 1 { code { (part) } } @else { (part) }
        }
    }
}

fn explain(SetAside { cause, sender, count }: &SetAside) -> Html {
    html! {
        strong { "Set aside: " } (counted(*count as usize, "message")) " from " (sender)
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

async fn as_json(State(app): State<App>) -> Result<Json<impl Serialize>> {
    #[derive(Serialize)]
    struct Entry {
        #[serde(flatten)]
        name: UnitName,
        state: Presence,
        heard_at: Option<Timestamp>,
        needs: Vec<String>,
        info: Option<Info>,
        health: Option<Health>,
    }
    let now = Timestamp::now();
    let entry = |unit: Unit| Entry {
        needs: needs(&unit, now),
        health: unit.current_health().cloned(),
        name: unit.name,
        state: unit.presence,
        heard_at: unit.heard_at,
        info: unit.info,
    };
    let units = app.with_store(move |store| store.units(now)).await?;
    Ok(Json(std::collections::BTreeMap::from([(
        "units",
        Vec::from_iter(units.into_iter().map(entry)),
    )])))
}

pub fn when(at: Timestamp, zone: &TimeZone, now: Timestamp) -> String {
    let at = zone.to_datetime(at);
    let is_today = at.date() == zone.to_datetime(now).date();
    at.strftime(if is_today { "today %H:%M" } else { "%-d %b %Y, %H:%M" }).to_string()
}
