//! Stands before every route: finds who is asking, holds them to the route's rule, and sees that
//! the audit log has it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use anyhow::Context;
use axum::extract::{FromRequestParts, Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, Uri, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use axum_extra::extract::CookieJar;
use jiff::Timestamp;

use super::layout::encoded;
use super::protect::wants_page;
use super::route::{Rule, Who};
use super::{App, Failure, Result, proxy};
use crate::hub::access::{Holder, KeyKind, Role};
use crate::hub::store::Store;

pub const COOKIE: &str = "gaitd";
/// A key's use is noted this seldom, since each note is a commit.
const NOTE_USE_EVERY: Duration = Duration::from_secs(20);

/// Who is asking. A handler takes it as an argument, on any route that is not for anyone.
#[derive(Clone)]
pub struct Person {
    pub name: String,
    pub role: Role,
    is_only_looking: bool,
    is_audited: Arc<AtomicBool>,
}

impl Person {
    /// Says what this request did, as in "added a note", and to which patient's row id. Without
    /// it, the log has the request's path. `what` must hold no patient's name, number or notes.
    pub fn audit(&self, store: &Store, what: &str, patient: Option<i64>) -> anyhow::Result<()> {
        self.is_audited.store(true, Relaxed);
        match self.is_only_looking {
            true => store.audit_once(&self.name, what, patient),
            false => store.audit(&self.name, what, patient),
        }
    }
}

impl FromRequestParts<App> for Person {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, _: &App) -> Result<Self> {
        Ok(parts.extensions.get().cloned().context("this route asks nobody who they are")?)
    }
}

pub async fn check(
    State((app, rule)): State<(App, Rule)>,
    mut request: Request,
    next: Next,
) -> Result<Response> {
    if rule.who == Who::Anyone {
        return Ok(next.run(request).await);
    }
    let (is_only_looking, path) = (request.method().is_safe(), request.uri().path().to_owned());
    // A page that refreshes itself does not show that anyone is there.
    let is_active = !is_only_looking || wants_page(request.headers());
    let Some(Holder { name, role, .. }) =
        identify(&app, rule, request.headers(), is_active).await?
    else {
        let page = (is_only_looking && is_active).then(|| way_back(request.uri()));
        return Ok(ask_who(rule, page.as_deref()));
    };
    if path == "/" && role == Role::Technician {
        return Ok(Redirect::to("/fleet").into_response());
    }
    let person = Person { name, role, is_only_looking, is_audited: Arc::default() };
    if !rule.who.admits(role) {
        app.with_store(move |store| person.audit(store, &format!("was refused {path}"), None))
            .await?;
        return Ok(
            (StatusCode::FORBIDDEN, format!("This is not open to a {role}.")).into_response()
        );
    }
    request.extensions_mut().insert(person.clone());
    let response = next.run(request).await;
    let is_of_note = match rule.who {
        Who::Anyone | Who::SignedIn => false,
        Who::Technician => !is_only_looking,
        Who::Clinician | Who::Administrator => true,
    };
    let has_failed = response.status().is_client_error() || response.status().is_server_error();
    if is_of_note && !has_failed && !person.is_audited.load(Relaxed) {
        let what = format!("{} {path}", if is_only_looking { "saw" } else { "changed" });
        app.with_store(move |store| person.audit(store, &what, None)).await?;
    }
    Ok(response)
}

async fn identify(
    app: &App,
    rule: Rule,
    headers: &HeaderMap,
    is_active: bool,
) -> Result<Option<Holder>> {
    let token = bearer(headers).filter(|_| rule.takes_tokens).map(|key| (KeyKind::Token, key));
    let jar = CookieJar::from_headers(headers);
    let sign_in = jar.get(COOKIE).map(|cookie| (KeyKind::SignIn, cookie.value()));
    let Some((kind, key)) = token.or(sign_in).map(|(kind, key)| (kind, key.to_owned())) else {
        return Ok(None);
    };
    let idle_limit = Duration::from_mins(app.settings.idle_minutes.into());
    let vouched = proxy::vouched_name(&app.settings, headers);
    app.with_store(move |store| {
        let now = Timestamp::now();
        let is_awake =
            |holder: &Holder| kind == KeyKind::Token || now < holder.used_at + idle_limit;
        let holder = store.holder(kind, &key, now)?.filter(is_awake);
        // On a shared tablet, the proxy may have signed someone else in since.
        let holder = holder
            .filter(|it| kind == KeyKind::Token || vouched.is_none_or(|name| name == it.name));
        if is_active && holder.as_ref().is_some_and(|it| now > it.used_at + NOTE_USE_EVERY)
            // A full disk must not hide the page that says so.
            && let Err(error) = store.mark_used(&key, now)
        {
            tracing::warn!("cannot note a sign-in's use: {error:#}");
        }
        Ok(holder)
    })
    .await
}

fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(token.trim())
}

/// Without its query, unless it cannot do without. A search for a patient must not stay in the
/// address bar of a screen that has been signed out.
fn way_back(page: &Uri) -> String {
    if page.path() == "/compare" { page.to_string() } else { page.path().into() }
}

/// `page` is where to go after signing in.
fn ask_who(rule: Rule, page: Option<&str>) -> Response {
    if !rule.takes_tokens {
        let to = page.filter(|&page| page != "/").map(|page| format!("?to={}", encoded(page)));
        return Redirect::to(&format!("/login{}", to.unwrap_or_default())).into_response();
    }
    let advice =
        "Sign in, or send `Authorization: Bearer TOKEN` with one from `gaitd hub token`.\n";
    (StatusCode::UNAUTHORIZED, [(header::WWW_AUTHENTICATE, "Bearer")], advice).into_response()
}
