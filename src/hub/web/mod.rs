//! The hub's pages and API.

mod admin;
mod api;
mod clinic;
mod fleet;
mod guard;
mod layout;
mod metrics;
mod protect;
mod proxy;
mod route;
mod sign_in;
mod tls;
mod unit;
mod unit_chart;

use std::net::TcpListener;
use std::ops::Deref;
use std::sync::{Arc, Mutex, PoisonError};

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use tokio::runtime::Runtime;

use self::guard::Person;
use self::route::{Route, Who};
use super::Shared;
use super::store::Store;

fn routes() -> Vec<Route> {
    let single = vec![
        Route::asset(
            "/hub.css",
            "text/css",
            concat!(
                include_str!("hub.css"),
                include_str!("clinic/clinic.css"),
                include_str!("fleet.css")
            ),
        ),
        Route::asset("/report.css", "text/css", crate::report::STYLE),
        Route::asset("/hub.js", "text/javascript", include_str!("hub.js")),
        Route::asset("/icon.svg", "image/svg+xml", include_str!("icon.svg")),
    ];
    #[rustfmt::skip]
    let by_subject = [
        single,
        sign_in::routes(),
        clinic::routes(),
        fleet::routes(),
        unit::routes(),
        admin::routes(),
        metrics::routes(),
        api::routes(),
    ];
    by_subject.into_iter().flatten().collect()
}

/// The method and path of everything that the hub serves.
pub fn addresses() -> Vec<(String, &'static str)> {
    routes().into_iter().map(|route| (route.method.to_string(), route.path)).collect()
}

#[derive(Clone)]
struct App {
    shared: Arc<Shared>,
    store: Arc<Mutex<Store>>,
    attempts: Arc<tokio::sync::Mutex<sign_in::Attempts>>,
}

impl Deref for App {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.shared
    }
}

impl App {
    /// Runs queries off the server's threads.
    async fn with_store<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Store) -> anyhow::Result<T> + Send + 'static,
    ) -> Result<T> {
        let store = self.store.clone();
        // A panic rolls its transaction back, so it need not end every later request.
        let work = move || work(&store.lock().unwrap_or_else(PoisonError::into_inner));
        Ok(tokio::task::spawn_blocking(work).await??)
    }
}

enum Failure {
    NotFound,
    /// The asker's mistake, with the remedy.
    Refused(String),
    /// The hub's own fault. The cause goes to its log, not to the browser.
    Broken(anyhow::Error),
}

type Result<T> = std::result::Result<T, Failure>;

impl<E: Into<anyhow::Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::Broken(error.into())
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let (status, text) = match self {
            Self::NotFound => (StatusCode::NOT_FOUND, "There is nothing at this address.".into()),
            Self::Refused(why) => (StatusCode::BAD_REQUEST, why),
            Self::Broken(error) => {
                tracing::error!("cannot answer a request: {error:#}");
                (StatusCode::INTERNAL_SERVER_ERROR, "The hub failed. Its log says why.".into())
            }
        };
        (status, text + "\n").into_response()
    }
}

/// Serves for as long as the runtime lives.
pub fn serve(listener: TcpListener, store: Store, shared: Arc<Shared>) -> anyhow::Result<Runtime> {
    proxy::check_settings(&shared.settings)?;
    let https = (shared.settings.cert_file.clone(), shared.settings.key_file.clone());
    let app = App { shared, store: Arc::new(store.into()), attempts: Arc::default() };
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
    listener.set_nonblocking(true)?;
    let listener = runtime.block_on(async { tokio::net::TcpListener::from_std(listener) })?;
    let router = route::router(routes(), app);
    match https {
        (None, None) => runtime.spawn(axum::serve(listener, router).into_future()),
        (Some(cert_file), Some(key_file)) => {
            let listener = tls::TlsListener::new(listener, &cert_file, &key_file)?;
            runtime.spawn(axum::serve(listener, router).into_future())
        }
        _ => anyhow::bail!("set both `cert_file` and `key_file` under [hub], or neither"),
    };
    Ok(runtime)
}
