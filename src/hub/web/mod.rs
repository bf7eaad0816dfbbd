//! The hub's HTTP routes, and who may use each.

mod api;
mod layout;
mod metrics;
mod sign_in;
mod ward;

use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::extract::{DefaultBodyLimit, Request};
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::{Next, from_fn, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use tokio::runtime::Runtime;

use super::Ward;
use super::ingest::Trouble;
use super::store::Store;

/// Only the sign-in forms have a body.
const MAX_BODY_BYTES: usize = 4096;

#[derive(Clone)]
struct App {
    store: Arc<Mutex<Store>>,
    trouble: Arc<Mutex<Trouble>>,
    attempts: Arc<tokio::sync::Mutex<sign_in::Attempts>>,
    ward: Ward,
}

impl App {
    /// Runs queries off the server's threads.
    async fn with_store<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Store) -> anyhow::Result<T> + Send + 'static,
    ) -> Result<T> {
        let store = self.store.clone();
        Ok(tokio::task::spawn_blocking(move || work(&store.lock().unwrap())).await??)
    }
}

/// The hub's own fault. The cause goes to its log, not to the browser.
struct Failure(anyhow::Error);

type Result<T> = std::result::Result<T, Failure>;

impl<E: Into<anyhow::Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        tracing::error!("cannot answer a request: {:#}", self.0);
        (StatusCode::INTERNAL_SERVER_ERROR, "The hub failed. Its log says why.\n").into_response()
    }
}

/// Serves for as long as the runtime lives.
pub fn serve(
    listener: TcpListener,
    store: Store,
    trouble: Arc<Mutex<Trouble>>,
    ward: Ward,
) -> anyhow::Result<Runtime> {
    let app = App { store: Arc::new(store.into()), trouble, attempts: Arc::default(), ward };
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
    listener.set_nonblocking(true)?;
    let listener = runtime.block_on(async { tokio::net::TcpListener::from_std(listener) })?;
    runtime.spawn(axum::serve(listener, routes(app)).into_future());
    Ok(runtime)
}

fn routes(app: App) -> Router {
    let pages = Router::new()
        .route("/", get(ward::page))
        .route_layer(from_fn_with_state(app.clone(), sign_in::require_person));
    let data = Router::new()
        .route("/api/v1/assessments", get(api::assessments))
        .route("/fhir/Observation", get(api::observations))
        .route("/metrics", get(metrics::text))
        .route_layer(from_fn_with_state(app.clone(), sign_in::require_person_or_token));
    let asset = |kind, text: &'static str| {
        get(move || async move { ([(header::CONTENT_TYPE, kind)], text) })
    };
    let mut public = Router::new()
        .route("/login", get(sign_in::form).post(sign_in::submit))
        .route("/logout", post(sign_in::sign_out))
        .route("/invitation/{key}", get(sign_in::invitation).post(sign_in::accept_invitation))
        .route("/hub.css", asset("text/css", include_str!("hub.css")))
        .route("/hub.js", asset("text/javascript", include_str!("hub.js")))
        .route("/icon.svg", asset("image/svg+xml", include_str!("icon.svg")));
    if app.ward == Ward::Simulated {
        public = public.route("/open/{key}", get(sign_in::by_link));
    }
    pages
        .merge(data)
        .merge(public)
        .layer(from_fn(protect))
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .with_state(app)
}

/// Refuses forms posted by other sites, and keeps pages out of frames and caches.
async fn protect(request: Request, next: Next) -> Response {
    if !request.method().is_safe() && is_from_another_site(&request) {
        return (StatusCode::FORBIDDEN, "This form came from another site.\n").into_response();
    }
    let mut response = next.run(request).await;
    for (name, value) in [
        (
            header::CONTENT_SECURITY_POLICY,
            "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
        ),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "same-origin"),
        (header::CACHE_CONTROL, "no-store"),
    ] {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

/// Browsers send the first header over HTTPS and loopback, and the second with any form.
fn is_from_another_site(request: &Request) -> bool {
    let header = |name| request.headers().get(name).map(|value| value.to_str().unwrap_or_default());
    match (header("sec-fetch-site"), header("origin")) {
        (Some(site), _) => site != "same-origin",
        (None, Some(origin)) => origin.split_once("://").map(|(_, host)| host) != header("host"),
        (None, None) => false,
    }
}
