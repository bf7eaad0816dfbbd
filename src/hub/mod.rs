//! The clinic hub: stores what units send, and shows it to those who have signed in.
//!
//! Ingest and the web server share nothing but the database, so either works without the other.

pub mod access;
pub mod export;
mod fhir;
mod ingest;
pub mod store;
mod web;

use std::net::{SocketAddr, TcpListener};
use std::path::Path;

use anyhow::{Context, Result};

use self::ingest::Ingest;
use self::store::Store;
use crate::wire::Endpoint;

/// Whose walks a hub holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ward {
    Real,
    /// Pages say so, and a link can sign in.
    Simulated,
}

/// Runs until it is dropped.
pub struct Hub {
    address: SocketAddr,
    web: Option<tokio::runtime::Runtime>,
    _ingest: Ingest,
}

impl Hub {
    pub fn start(state: &Path, broker: Endpoint, listen: SocketAddr, ward: Ward) -> Result<Self> {
        let listener = TcpListener::bind(listen)
            .with_context(|| format!("cannot listen on {listen} (choose another with --listen)"))?;
        let address = listener.local_addr()?;
        let store = Store::create(state)?;
        store.remember_address(address)?;
        let ingest = Ingest::start(Store::open(state)?, broker)?;
        let web = web::serve(listener, store, ingest.trouble(), ward)?;
        Ok(Self { address, web: Some(web), _ingest: ingest })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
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

/// The start of a link to a hub that listens on `address`.
pub fn origin(address: SocketAddr) -> String {
    match address.ip().is_unspecified() {
        true => format!("http://localhost:{}", address.port()),
        false => format!("http://{address}"),
    }
}
