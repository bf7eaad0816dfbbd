//! Signing in and out, and choosing a password.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use axum::Form;
use axum::extract::{Path, Query, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Redirect, Response};
use axum_extra::extract::cookie::{Cookie, CookieJar, SameSite};
use jiff::Timestamp;
use maud::{Html, html};
use serde::Deserialize;
use tokio::task::spawn_blocking;

use super::guard::COOKIE;
use super::route::{Route, Who};
use super::{App, Failure, Result, layout, proxy};
use crate::hub::Ward;
use crate::hub::access::{self, AccountName, KeyKind, MIN_PASSWORD_CHARS, Role};
use crate::hub::store::Store;

const MAX_FAILURES: u32 = 10;
const FAILURE_MEMORY: Duration = Duration::from_mins(5);

pub fn routes() -> Vec<Route> {
    vec![
        Route::get("/login", Who::Anyone, form),
        Route::post("/login", Who::Anyone, submit),
        Route::post("/login/proxy", Who::Anyone, by_proxy),
        // For idle.js. Passing the guard is all that they do.
        Route::get("/awake", Who::SignedIn, async || StatusCode::NO_CONTENT),
        Route::post("/awake", Who::SignedIn, async || StatusCode::NO_CONTENT),
        Route::asset("/idle.js", "text/javascript", include_str!("idle.js")),
        Route::post("/logout", Who::Anyone, sign_out),
        Route::get("/invitation/{key}", Who::Anyone, invitation),
        Route::post("/invitation/{key}", Who::Anyone, accept_invitation),
        Route::get("/open/{key}", Who::Anyone, by_link),
    ]
}

/// Recent wrong passwords by name. Its lock is held while a password is hashed, which also keeps
/// a crowd of attempts from filling memory.
#[derive(Default)]
pub struct Attempts(HashMap<String, (u32, Instant)>);

impl Attempts {
    /// Counts the attempt as a failure until the name is cleared.
    fn allows(&mut self, name: &str) -> bool {
        self.0.retain(|_, (_, first)| first.elapsed() < FAILURE_MEMORY);
        let (failures, _) = self.0.entry(name.into()).or_insert((0, Instant::now()));
        *failures = failures.saturating_add(1);
        *failures <= MAX_FAILURES
    }
}

async fn holder(app: &App, kind: KeyKind, key: Option<&str>) -> Result<Option<String>> {
    let Some(key) = key.map(String::from) else { return Ok(None) };
    let holder = app.with_store(move |store| store.holder(kind, &key, Timestamp::now())).await?;
    Ok(holder.map(|holder| holder.name))
}

/// The page that someone was going to.
#[derive(Default, Deserialize)]
struct Onward {
    to: Option<String>,
}

impl Onward {
    /// Never one on another site.
    fn path(&self) -> Option<&str> {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "/-_.?&=".contains(c);
        self.to
            .as_deref()
            .filter(|to| to.starts_with('/') && !to.starts_with("//") && to.chars().all(is_plain))
    }

    fn after(&self, action: &str) -> String {
        self.path().map_or(action.into(), |path| format!("{action}?to={}", layout::encoded(path)))
    }
}

async fn form(
    State(app): State<App>,
    headers: HeaderMap,
    Query(onward): Query<Onward>,
) -> Result<Html> {
    let Some(name) = proxy::vouched_name(&app.settings, &headers) else {
        return sign_in_page(&app, "", None, &onward).await;
    };
    let content = html! {
        form method="post" action=(onward.after("/login/proxy")) {
            button.primary autofocus { "Continue as " (name) }
        }
        p.hint { "If that is not you, sign out of the hospital's own sign-on first." }
    };
    Ok(layout::dialog(app.ward, "Sign in", None, content))
}

async fn sign_in_page(
    app: &App,
    name: &str,
    problem: Option<&str>,
    onward: &Onward,
) -> Result<Html> {
    let has_users = app.with_store(|store| store.has_users()).await?;
    let content = html! {
        form method="post" action=(onward.after("/login")) {
            label { "Name" input name="name" value=(name) autocomplete="username" autocapitalize="none" required autofocus[name.is_empty()]; }
            label { "Password" input name="password" type="password" autocomplete="current-password" required autofocus[!name.is_empty()]; }
            button.primary { "Sign in" }
        }
        p.hint {
            @if has_users { "For an account or a new password, ask this hub's administrator for a link." }
            @else { "Nobody has an account yet. On the hub's machine, " code { "gaitd hub invite NAME" } " " code { "--role administrator" } " prints a link that makes one." }
        }
    };
    Ok(layout::dialog(app.ward, "Sign in", problem, content))
}

#[derive(Deserialize)]
struct Credentials {
    name: String,
    password: String,
}

async fn submit(
    State(app): State<App>,
    headers: HeaderMap,
    Query(onward): Query<Onward>,
    Form(Credentials { name, password }): Form<Credentials>,
) -> Result<Response> {
    let name: String =
        name.trim().to_ascii_lowercase().chars().take(AccountName::MAX_LEN).collect();
    let mut attempts = app.attempts.clone().lock_owned().await;
    let known = name.clone();
    let hash = app.with_store(move |store| store.password_hash(&known)).await?;
    // What was typed for a name may be a password, so only an account's is logged.
    let who = if hash.is_some() { name.clone() } else { "an unknown name".into() };
    let (status, problem, what) = if attempts.allows(&name) {
        let check = move || (access::is_right_password(&password, hash.as_deref()), attempts);
        if let (true, mut attempts) = spawn_blocking(check).await? {
            attempts.0.remove(&name);
            return sign_in(&app, &headers, name, "signed in", onward).await;
        }
        (StatusCode::UNAUTHORIZED, "That name and password do not match.", "gave a wrong password")
    } else {
        drop(attempts);
        (
            StatusCode::TOO_MANY_REQUESTS,
            "Too many attempts. Try again in five minutes.",
            "was locked out",
        )
    };
    app.with_store(move |store| store.audit_once(&who, what, None)).await?;
    Ok((status, sign_in_page(&app, &name, Some(problem), &onward).await?).into_response())
}

async fn by_proxy(
    State(app): State<App>,
    headers: HeaderMap,
    Query(onward): Query<Onward>,
) -> Result<Response> {
    let name = proxy::vouched_name(&app.settings, &headers).ok_or(Failure::NotFound)?;
    let known = name.clone();
    if app.with_store(move |store| store.role(&known)).await?.is_none() {
        let advice = format!("{name} has no account on this hub. Ask its administrator for one.");
        let what = "came through the proxy, and has no account";
        app.with_store(move |store| store.audit_once(&name, what, None)).await?;
        return Ok((StatusCode::FORBIDDEN, advice).into_response());
    }
    sign_in(&app, &headers, name, "signed in through the proxy", onward).await
}

/// `how` is for the audit log.
async fn sign_in(
    app: &App,
    headers: &HeaderMap,
    name: String,
    how: &'static str,
    onward: Onward,
) -> Result<Response> {
    let is_real = app.ward == Ward::Real;
    let issue = move |store: &Store| {
        store.audit(&name, how, None)?;
        let is_setting_up = is_real
            && store.role(&name)? == Some(Role::Administrator)
            && store.retention()?.is_none();
        Ok((store.issue(KeyKind::SignIn, &name, Timestamp::now())?, is_setting_up))
    };
    let (key, is_setting_up) = app.with_store(issue).await?;
    let is_https = app.settings.cert_file.is_some()
        || headers.get("x-forwarded-proto").is_some_and(|protocol| protocol == "https")
        || headers
            .get(header::ORIGIN)
            .is_some_and(|origin| origin.as_bytes().starts_with(b"https:"));
    let cookie = Cookie::build((COOKIE, key)).path("/").http_only(true).secure(is_https);
    let page = onward.path().unwrap_or(if is_setting_up { "/admin" } else { "/" });
    Ok((CookieJar::new().add(cookie.same_site(SameSite::Lax)), Redirect::to(page)).into_response())
}

/// The demo's link. A wrong key leads to the sign-in form like any other.
async fn by_link(
    State(app): State<App>,
    headers: HeaderMap,
    Path(key): Path<String>,
) -> Result<Response> {
    if app.ward != Ward::Simulated {
        return Err(Failure::NotFound);
    }
    match holder(&app, KeyKind::SignIn, Some(&key)).await? {
        // With a key of its own, so that signing out does not spoil the link.
        Some(name) => sign_in(&app, &headers, name, "signed in by link", Onward::default()).await,
        None => Ok(Redirect::to("/login").into_response()),
    }
}

async fn sign_out(State(app): State<App>, jar: CookieJar) -> Result<Response> {
    if let Some(key) = jar.get(COOKIE).map(|cookie| cookie.value().to_owned()) {
        app.with_store(move |store| store.withdraw(&key)).await?;
    }
    Ok((jar.remove(Cookie::build(COOKIE).path("/")), Redirect::to("/login")).into_response())
}

async fn invitation(State(app): State<App>, Path(key): Path<String>) -> Result<Response> {
    let name = holder(&app, KeyKind::Invitation, Some(&key)).await?;
    Ok(invitation_page(&app, name, None))
}

fn invitation_page(app: &App, name: Option<String>, problem: Option<&str>) -> Response {
    let Some(name) = name else {
        let content = html! {
            p { "A link works once, and for a day. Ask this hub's administrator for another, or " a href="/login" { "sign in" } "." }
        };
        let page = layout::dialog(app.ward, "This link no longer works", None, content);
        return (StatusCode::NOT_FOUND, page).into_response();
    };
    let content = html! {
        form method="post" {
            label { "Name" input value=(name) autocomplete="username" readonly; }
            label { "Password" input name="password" type="password" autocomplete="new-password" minlength=(MIN_PASSWORD_CHARS) required autofocus; }
            label { "Password again" input name="again" type="password" autocomplete="new-password" required; }
            button.primary { "Save and sign in" }
        }
        p.hint { "Use " (MIN_PASSWORD_CHARS) " characters or more. A few unrelated words work well." }
    };
    let status = if problem.is_some() { StatusCode::BAD_REQUEST } else { StatusCode::OK };
    (status, layout::dialog(app.ward, "Choose a password", problem, content)).into_response()
}

#[derive(Deserialize)]
struct NewPassword {
    password: String,
    again: String,
}

async fn accept_invitation(
    State(app): State<App>,
    headers: HeaderMap,
    Path(key): Path<String>,
    Form(NewPassword { password, again }): Form<NewPassword>,
) -> Result<Response> {
    // Held to the end, so that two requests cannot both use one invitation.
    let mut attempts = app.attempts.lock().await;
    let name = holder(&app, KeyKind::Invitation, Some(&key)).await?;
    let problem = if password.chars().count() < MIN_PASSWORD_CHARS {
        Some("That password is too short.")
    } else {
        (password != again).then_some("The two passwords differ.")
    };
    let (Some(name), None) = (name.clone(), problem) else {
        return Ok(invitation_page(&app, name, problem));
    };
    let hash = spawn_blocking(move || access::hash_password(&password)).await??;
    let owner = name.clone();
    app.with_store(move |store| store.set_password(&owner, &hash)).await?;
    attempts.0.remove(&name.to_ascii_lowercase());
    sign_in(&app, &headers, name, "chose a password", Onward::default()).await
}
