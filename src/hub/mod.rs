//! The clinic hub: stores what units send, and shows it to those who have signed in.
//!
//! Ingest, chores and the web server each have their own connection to the database, so any of them
//! works without the others.

pub mod access;
mod announcements;
pub mod audit;
pub mod care;
mod chores;
pub mod enrolment;
pub mod export;
mod fhir;
mod fleet;
#[cfg(test)]
mod fuzzed;
mod ingest;
pub mod post;
pub mod store;
mod web;

use std::fs::File;
use std::net::{SocketAddr, TcpListener};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use jiff::tz::TimeZone;

use self::chores::Chores;
use self::ingest::{Event, Ingest, Trouble};
use self::post::Post;
use self::store::Store;
pub use self::web::addresses;
use crate::wire::Endpoint;
use crate::{config, db};

/// Whose walks a hub holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ward {
    Real,
    /// Pages say so, and a link can sign in.
    Simulated,
}

/// What pages, ingest and chores have in common.
pub struct Shared {
    pub settings: config::Hub,
    pub ward: Ward,
    /// The clinic's. Every day and time of day is in it.
    pub zone: TimeZone,
    /// The start of a link to this hub.
    pub origin: String,
    pub post: Post,
    trouble: Mutex<Trouble>,
}

/// Runs until it is dropped.
pub struct Hub {
    shared: Arc<Shared>,
    web: Option<tokio::runtime::Runtime>,
    _ingest: Ingest,
    _chores: Chores,
    _lock: File,
}

impl Hub {
    pub fn start(settings: config::Hub, broker: Endpoint, ward: Ward) -> Result<Self> {
        let listen = settings.listen;
        let listener = TcpListener::bind(listen)
            .with_context(|| format!("cannot listen on {listen} (choose another with --listen)"))?;
        let origin = settings.url.clone().unwrap_or(origin_of(listener.local_addr()?, &settings));
        db::create_state_dir(&settings.state)?;
        let lock = store::lock(&settings.state)?;
        if !settings.signatures {
            Store::erase_signatures(&settings.state)?;
        }
        let store = Store::create(&settings.state)?.with_signatures(&settings)?;
        store.set("origin", &origin)?;

        let connecting = Some(format!("connecting to the broker at {broker}"));
        let inbox = ingest::inbox();
        let events = inbox.0.clone();
        let shared = Arc::new(Shared {
            zone: settings.time_zone.clone().unwrap_or_else(TimeZone::system),
            post: Post::open(broker, move |event| {
                _ = Event::of(event).map(|it| events.send(it).is_ok())
            }),
            trouble: Mutex::new(Trouble { broker: connecting, ..Trouble::default() }),
            settings,
            ward,
            origin,
        });
        let (chores, nudge) = Chores::start(shared.clone())?;
        let ingest = Ingest::start(shared.clone(), inbox, nudge)?;
        let web = web::serve(listener, store, shared.clone())?;
        Ok(Self { shared, web: Some(web), _ingest: ingest, _chores: chores, _lock: lock })
    }

    pub fn origin(&self) -> &str {
        &self.shared.origin
    }
}

impl Drop for Hub {
    fn drop(&mut self) {
        // A request changes nothing that a transaction does not cover, so none is waited for.
        if let Some(web) = self.web.take() {
            web.shutdown_background();
        }
    }
}

fn origin_of(address: SocketAddr, settings: &config::Hub) -> String {
    let scheme = if settings.cert_file.is_some() { "https" } else { "http" };
    match address.ip().is_unspecified() {
        true => format!("{scheme}://localhost:{}", address.port()),
        false => format!("{scheme}://{address}"),
    }
}
