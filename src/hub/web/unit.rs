//! One unit: how it is, how it has been, and what a technician can tell it to do.

use axum::Form;
use axum::extract::{Path, Query, State};
use axum::response::Redirect;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use maud::{Html, html};
use serde::Deserialize;

use super::fleet::{NONE, frame_rate, notices, presence, when};
use super::{App, Failure, Person, Result, Route, Who, layout, unit_chart};
use crate::config::{Mode, Tuning};
use crate::hub::fleet::{needs, path_of};
use crate::hub::store::history::{Event, SAMPLES_KEPT_FOR};
use crate::hub::store::{Presence, Unit};
use crate::wire::{Action, SourceKind, UnitName};

const DAY: SignedDuration = SignedDuration::from_hours(24);
/// Enough of a SHA-256 to tell two models apart.
const HASH_CHARS: usize = 12;

pub fn routes() -> Vec<Route> {
    vec![
        Route::get("/fleet/{site}/{device}", Who::Technician, page),
        Route::post("/fleet/{site}/{device}/command", Who::Technician, command),
        Route::post("/fleet/{site}/{device}/settings", Who::Technician, configure),
        Route::post("/fleet/{site}/{device}/retire", Who::Technician, retire),
    ]
}

#[derive(Clone, Copy, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
enum Order {
    Continuous,
    OnRequest,
    Resend,
    Restart,
}

impl Order {
    fn action(self) -> Action {
        match self {
            Self::Continuous => Action::Set { mode: Mode::Continuous },
            Self::OnRequest => Action::Set { mode: Mode::OnRequest },
            Self::Resend => Action::Resend {},
            Self::Restart => Action::Restart {},
        }
    }

    /// To follow "to".
    fn wish(self) -> &'static str {
        match self {
            Self::Continuous => "measure continuously",
            Self::OnRequest => "measure only on request",
            Self::Resend => "send its kept walks again",
            Self::Restart => "restart",
        }
    }
}

#[derive(Deserialize)]
struct View {
    #[serde(default)]
    fortnight: bool,
    /// What the unit has just agreed to.
    agreed: Option<Order>,
}

async fn page(
    State(app): State<App>,
    person: Person,
    Path(name): Path<UnitName>,
    Query(View { fortnight, agreed }): Query<View>,
) -> Result<Html> {
    let now = Timestamp::now();
    let since = now - if fortnight { SAMPLES_KEPT_FOR } else { DAY };
    let found = app.with_store(move |store| {
        let history = |unit| Ok((store.samples(&unit, since)?, store.events(&unit)?, unit));
        store.unit(&name, now)?.map(history).transpose()
    });
    let (samples, events, unit) = found.await?.ok_or(Failure::NotFound)?;
    let path = path_of(&unit.name);
    let main = html! {
        main.fleet {
            div.heading.unit data-live {
                h1 { (unit.name.device) } (presence(&unit))
                p { a href="/fleet" { "Fleet" } " · " (unit.name.site) @if let Some(at) = unit.heard_at { " · last heard " (when(at, &app.zone, now)) } }
            }
            div.notices data-live { (notices(&needs(&unit, now))) }
            div.halves data-live {
                section.card { h2 { "Now" } (facts(&health_facts(&unit))) }
                section.card { h2 { "Set-up" } (facts(&set_up_facts(&unit, &app.zone))) }
            }
            section.card #controls data-live {
                h2 { "Controls" }
                @if let Some(order) = agreed { p.notice.good role="status" { "The unit agreed to " (order.wish()) "." } }
                (controls(&unit, &path))
            }
            // A live part of its own, so that a new report does not clear what is being typed.
            div.notices data-live {
                @if let (Some(tuning), true) = (unit.info.as_ref().and_then(|it| it.settings), is_reachable(&unit)) {
                    (settings(tuning, &path))
                }
            }
            section.card #health data-live {
                header {
                    h2 { "Health over " (if fortnight { "14 days" } else { "24 hours" }) }
                    a href={ (path) "?fortnight=" (!fortnight) "#health" } { "Show " (if fortnight { "24 hours" } else { "14 days" }) }
                }
                @if samples.is_empty() { p.hint { "It has not reported in that time." } }
                @else { (unit_chart::charts(&samples, [since, now], &app.zone)) }
            }
            section.card data-live { h2 { "History" } (history(&events, &app.zone, now)) }
        }
    };
    Ok(layout::page(app.ward, &unit.name.to_string(), Some(&person), main))
}

type Fact = (&'static str, Option<String>);

fn facts(facts: &[Fact]) -> Html {
    html! { dl.pairs { @for (name, value) in facts { dt { (name) } dd { (value.as_deref().unwrap_or(NONE)) } } } }
}

fn health_facts(unit: &Unit) -> [Fact; 7] {
    let health = unit.current_health();
    let mode = |mode| if mode == Mode::OnRequest { "on request" } else { "continuously" }.into();
    let slowed =
        if health.is_some_and(|it| it.throttled == Some(true)) { ", throttled" } else { "" };
    [
        ("Camera", health.map(|it| it.sight.camera.clone())),
        ("Measures", health.and_then(|it| it.mode.map(mode))),
        ("Frame rate", health.and_then(frame_rate).map(|rate| format!("{rate:.1} a second"))),
        ("Frames dropped", health.map(|it| it.sight.dropped_frames.to_string())),
        ("Temperature", health.and_then(|it| Some(format!("{:.0} °C{slowed}", it.temperature_c?)))),
        (
            "Waiting to be sent",
            health.map(|it| format!("{}; outbox {:.0}% full", it.outbox_depth, it.outbox_used_pct)),
        ),
        ("Stored at the hub", Some(unit.records.to_string())),
    ]
}

fn set_up_facts(unit: &Unit, zone: &TimeZone) -> [Fact; 7] {
    let info = unit.info.as_ref();
    let source = info.map(|info| match info.source {
        SourceKind::Camera => "a camera",
        SourceKind::Recording => "a recording",
        SourceKind::Simulated => "a simulated walker",
    });
    let marks = info.map(|info| match &info.calibration {
        Some(it) => format!("{}, at {} × {}", it.floor_marks, it.image_size[0], it.image_size[1]),
        None => "none".into(),
    });
    let models =
        info.map(|it| it.models.iter().map(|(name, hash)| format!("{name} {hash:.HASH_CHARS$}")));
    let until = |until| zone.to_datetime(until).strftime("until %-d %b %Y").to_string();
    [
        ("Version", info.map(|it| format!("gaitd {}", it.version))),
        ("Board", info.map(|it| it.board.clone())),
        ("Source", source.map(String::from)),
        ("Floor marks", marks),
        ("Engine", info.map(|it| format!("{}, {}", it.engine, it.kernels))),
        ("Models", models.map(|lines| Vec::from_iter(lines).join("\n"))),
        ("Certificate", unit.certified_until.map(until)),
    ]
}

fn is_reachable(unit: &Unit) -> bool {
    matches!(unit.presence, Presence::Online | Presence::Quiet)
}

fn settings(tuning: Tuning, path: &str) -> Html {
    let numbers = [
        ("stay_awake_s", "Seconds awake after presence", tuning.stay_awake_s, [10, 86400]),
        ("keep_days", "Days to keep delivered walks", tuning.keep_days, [0, 90]),
    ];
    let switches = [
        ("evgs_network", "EVGS network", tuning.evgs_network),
        ("home_assistant", "Home Assistant", tuning.home_assistant),
    ];
    html! {
        form.card #settings method="post" action={ (path) "/settings" } {
            h2 { "Settings" }
            div.fields {
                @for (name, label, value, [least, most]) in numbers {
                    label { (label) input type="number" name=(name) value=(value) min=(least) max=(most) required; }
                }
                @for (name, label, is_on) in switches {
                    label { (label) select name=(name) {
                        option value="false" { "Off" }
                        option value="true" selected[is_on] { "On" }
                    } }
                }
                button { "Save and restart" }
            }
            p.hint { "They hold until one of them is changed in the unit's configuration file. The broker, the picture's size, rate and turn, and gait signatures are set only there." }
        }
    }
}

fn controls(unit: &Unit, path: &str) -> Html {
    let is_on_request = unit.health.as_ref().is_some_and(|it| it.mode == Some(Mode::OnRequest));
    let mode = match is_on_request {
        true => (Order::Continuous, "Measure continuously"),
        false => (Order::OnRequest, "Measure only on request"),
    };
    html! {
        @if is_reachable(unit) {
            form.fields method="post" action={ (path) "/command" } {
                @for (order, label) in [mode, (Order::Resend, "Send kept walks again"), (Order::Restart, "Restart")] {
                    button name="order" value=(order) { (label) }
                }
            }
            p.hint { "A restart reads the unit's configuration and floor marks anew. Walks that wait are kept." }
        } @else {
            form.fields method="post" action={ (path) "/retire" } { button { "Take off the list" } }
            p.hint { "For a unit that is gone for good. Its walks stay, and it returns to the list if it is heard again. To withdraw its certificate too, run " code { "gaitd hub revoke " (unit.name) } "." }
        }
    }
}

fn history(events: &[Event], zone: &TimeZone, now: Timestamp) -> Html {
    html! {
        table.log { tbody { @for Event { at, what } in events {
            tr { th scope="row" { time datetime=(at) { (when(*at, zone, now)) } } td { (what) } }
        } } }
    }
}

#[derive(Deserialize)]
struct Given {
    order: Order,
}

async fn command(
    State(app): State<App>,
    person: Person,
    Path(name): Path<UnitName>,
    Form(Given { order }): Form<Given>,
) -> Result<Redirect> {
    tell(app, person, name, order.action(), order.wish().into(), order).await
}

async fn configure(
    State(app): State<App>,
    person: Person,
    Path(name): Path<UnitName>,
    Form(settings): Form<Tuning>,
) -> Result<Redirect> {
    let wish = format!("restart with {}", in_words(settings));
    tell(app, person, name, Action::Configure { settings }, wish, Order::Restart).await
}

/// By the keys of the configuration file.
fn in_words(tuning: Tuning) -> String {
    serde_json::json!(tuning)
        .to_string()
        .replace(['{', '}', '"'], "")
        .replace(':', " = ")
        .replace(',', ", ")
}

/// The unit's page then says that it has `agreed`.
async fn tell(
    app: App,
    person: Person,
    name: UnitName,
    action: Action,
    wish: String,
    agreed: Order,
) -> Result<Redirect> {
    let unit = name.clone();
    let listed = app.with_store(move |store| {
        let now = Timestamp::now();
        let is_listed = store.unit(&unit, now)?.is_some();
        if is_listed {
            person.audit(store, &format!("told {unit} to {wish}"), None)?;
            store.note_event(&unit, &format!("Told by {} to {wish}", person.name), now)?;
        }
        Ok(is_listed.then_some(()))
    });
    listed.await?.ok_or(Failure::NotFound)?;
    app.post.command(&name, action).await.map_err(|why| Failure::Refused(why + "."))?;
    Ok(Redirect::to(&format!("{}?agreed={agreed}#controls", path_of(&name))))
}

async fn retire(
    State(app): State<App>,
    person: Person,
    Path(name): Path<UnitName>,
) -> Result<Redirect> {
    app.with_store(move |store| match store.retire(&name, Timestamp::now())? {
        true => person.audit(store, &format!("took {name} off the list"), None),
        false => Ok(()),
    })
    .await?;
    Ok(Redirect::to("/fleet"))
}
