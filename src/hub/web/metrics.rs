//! The fleet's health in Prometheus's text format. No measure of any walk appears here.

use std::fmt::Write;

use axum::extract::State;
use axum::http::header;
use axum::response::IntoResponse;
use jiff::Timestamp;

use super::{App, Result, Route, Who};
use crate::hub::store::{Presence, Unit};
use crate::wire::Health;

/// A name, its help text, and how to read it.
type Metric<T> = (&'static str, &'static str, fn(&T) -> Option<f64>);

#[rustfmt::skip]
const OF_EVERY_UNIT: &[Metric<Unit>] = &[
    ("unit_up", "Whether the unit is online and reporting.", |u| Some((u.presence == Presence::Online).into())),
    ("unit_last_heard_timestamp_seconds", "When its last health message came.", |u| Some(u.heard_at?.as_second() as f64)),
    ("unit_certificate_expiry_timestamp_seconds", "When its certificate from the hub runs out.", |u| Some(u.certified_until?.as_second() as f64)),
    ("unit_records", "Walks and timed tests stored, less those deleted.", |u| Some(u.records as f64)),
];

/// Left out for a unit that is not online, whose last word would pass for current.
#[rustfmt::skip]
const OF_ONLINE_UNITS: &[Metric<Health>] = &[
    ("unit_frames_per_second", "Frames analysed.", |h| Some(h.sight.frames_per_s)),
    ("unit_dropped_frames_total", "Frames that the board had no time for.", |h| Some(h.sight.dropped_frames as f64)),
    ("unit_camera_fault", "Whether the camera is gone, stalled, frozen or failing.", |h| Some(h.sight.fault().is_some_and(|it| it != "dark").into())),
    ("unit_camera_moved", "Whether the camera was knocked.", |h| Some(h.sight.camera_moved.into())),
    ("unit_temperature_celsius", "The board's temperature.", |h| h.temperature_c),
    ("unit_throttled", "Whether the board is slowing itself.", |h| h.throttled.map(f64::from)),
    ("unit_outbox_records", "Records that wait for a receipt.", |h| Some(h.outbox_depth as f64)),
    ("unit_outbox_used_ratio", "How much of the outbox they fill.", |h| Some(h.outbox_used_pct / 100.0)),
    ("unit_lost_records_total", "Records that could be neither stored nor sent.", |h| Some(h.lost as f64)),
    ("unit_warnings", "Things that need a person.", |h| Some(h.warnings.len() as f64)),
];

pub fn routes() -> Vec<Route> {
    vec![Route::get("/metrics", Who::Technician, text).with_tokens()]
}

async fn text(State(app): State<App>) -> Result<impl IntoResponse> {
    let (units, set_aside) =
        app.with_store(|store| Ok((store.units(Timestamp::now())?, store.set_aside()?))).await?;
    let trouble = app.trouble.lock().unwrap().clone();
    let mut text = String::new();
    let mut family = |name: &str, help: &str, samples: Vec<(String, f64)>| {
        let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
        writeln!(text, "# HELP gaitd_{name} {help}\n# TYPE gaitd_{name} {kind}")?;
        samples
            .iter()
            .try_for_each(|(labels, value)| writeln!(text, "gaitd_{name}{labels} {value}"))
    };
    let flag = |is_set: bool| vec![(String::new(), is_set.into())];
    family("hub_broker_up", "Whether the hub is connected.", flag(trouble.broker.is_none()))?;
    family("hub_store_up", "Whether its last commit worked.", flag(trouble.store.is_none()))?;
    let disk = rustix::fs::statvfs(&app.settings.state)?;
    let free_bytes = vec![(String::new(), disk.f_bavail as f64 * disk.f_frsize as f64)];
    family("hub_disk_free_bytes", "Room for its database to grow.", free_bytes)?;
    // Names hold nothing that a label would have to escape.
    let counts = set_aside.iter().map(|aside| {
        let cause: &str = aside.cause.into();
        (format!(r#"{{sender="{}",cause="{cause}"}}"#, aside.sender), aside.count as f64)
    });
    family("set_aside_payloads", "Payloads kept but not stored as records.", counts.collect())?;
    let labels =
        |unit: &Unit| format!(r#"{{site="{}",device="{}"}}"#, unit.name.site, unit.name.device);
    for (name, help, read) in OF_EVERY_UNIT {
        family(name, help, units.iter().filter_map(|u| Some((labels(u), read(u)?))).collect())?;
    }
    for (name, help, read) in OF_ONLINE_UNITS {
        let sample = |unit| Some((labels(unit), read(unit.current_health()?)?));
        family(name, help, units.iter().filter_map(sample).collect())?;
    }
    Ok(([(header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], text))
}
