//! The only way to serve an address: together with who may use it.

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::handler::Handler;
use axum::http::{Method, header};
use axum::middleware::from_fn_with_state;
use axum::routing::{self, MethodRouter};

use super::{App, Failure, guard, protect};
use crate::hub::access::Role;

/// Ample for a form.
const USUAL_BODY_BYTES: usize = 64 * 1024;

/// An administrator may use every route.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Who {
    Anyone,
    SignedIn,
    Clinician,
    Technician,
    Administrator,
}

impl Who {
    pub fn admits(self, role: Role) -> bool {
        match self {
            Self::Anyone | Self::SignedIn => true,
            Self::Clinician => role.includes(Role::Clinician),
            Self::Technician => role.includes(Role::Technician),
            Self::Administrator => role.includes(Role::Administrator),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Rule {
    pub who: Who,
    pub takes_tokens: bool,
}

pub struct Route {
    pub method: Method,
    pub path: &'static str,
    rule: Rule,
    body_bytes: usize,
    handler: MethodRouter<App>,
}

impl Route {
    /// It must change nothing, since another site can make a browser ask for it.
    pub fn get<T: 'static>(path: &'static str, who: Who, handler: impl Handler<T, App>) -> Self {
        Self::new(Method::GET, path, who, routing::get(handler))
    }

    pub fn post<T: 'static>(path: &'static str, who: Who, handler: impl Handler<T, App>) -> Self {
        Self::new(Method::POST, path, who, routing::post(handler))
    }

    /// A file that is the same for everyone.
    pub fn asset(path: &'static str, kind: &'static str, text: &'static str) -> Self {
        Self::get(path, Who::Anyone, move || async move { ([(header::CONTENT_TYPE, kind)], text) })
    }

    fn new(method: Method, path: &'static str, who: Who, handler: MethodRouter<App>) -> Self {
        let rule = Rule { who, takes_tokens: false };
        Self { method, path, rule, body_bytes: USUAL_BODY_BYTES, handler }
    }

    /// Also for programs whose token has the role.
    pub fn with_tokens(self) -> Self {
        Self { rule: Rule { takes_tokens: true, ..self.rule }, ..self }
    }

    pub fn with_body_bytes(self, body_bytes: usize) -> Self {
        Self { body_bytes, ..self }
    }
}

pub fn router(routes: Vec<Route>, app: App) -> Router {
    let add = |router: Router<App>, Route { path, rule, body_bytes, handler, .. }| {
        let guarded = handler
            .route_layer(DefaultBodyLimit::max(body_bytes))
            .route_layer(from_fn_with_state((app.clone(), rule), guard::check));
        router.route(path, guarded)
    };
    let router = routes.into_iter().fold(Router::new(), add).fallback(async || Failure::NotFound);
    router.layer(from_fn_with_state(app.clone(), protect::every_request)).with_state(app)
}
