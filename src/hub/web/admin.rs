//! Accounts, how long unassigned walks are kept, and the audit log.

use axum::Form;
use axum::extract::{Path, Query, State};
use axum::response::{IntoResponse, Redirect, Response};
use jiff::Timestamp;
use maud::{Html, html};
use serde::Deserialize;
use strum::IntoEnumIterator;

use super::{App, Failure, Person, Result, Route, Who, layout};
use crate::hub::access::{Account, AccountName, KeyKind, Role};
use crate::hub::audit::Entry;
use crate::hub::store::Retention;

const USUAL_DAYS: [u16; 5] = [7, 14, 30, 90, 365];
const ENTRIES_TO_A_PAGE: u32 = 100;

pub fn routes() -> Vec<Route> {
    vec![
        Route::get("/admin", Who::Administrator, page),
        Route::post("/admin/retention", Who::Administrator, set_retention),
        Route::post("/admin/accounts", Who::Administrator, add_account),
        Route::get("/admin/accounts/{name}", Who::Administrator, account_page),
        Route::post("/admin/accounts/{name}", Who::Administrator, change_account),
        Route::get("/admin/audit", Who::Administrator, audit_page),
    ]
}

async fn page(State(app): State<App>, person: Person) -> Result<Html> {
    let (accounts, retention) =
        app.with_store(|store| Ok((store.accounts(Timestamp::now())?, store.retention()?))).await?;
    let has_proxy = app.settings.proxy_user_header.is_some();
    let main = html! {
        main.fleet {
            div.heading { h1 { "Administration" } p { "The " a href="/admin/audit" { "audit log" } " tells who has seen or changed what." } }
            section.card { h2 { "Unassigned walks" } (retention_form(retention)) }
            section.card {
                h2 { "Accounts" }
                table.log {
                    thead { tr { @for title in ["Name", "Role", "Signs in with"] { th scope="col" { (title) } } } }
                    tbody { @for account in &accounts { tr {
                        th scope="row" { a href={ "/admin/accounts/" (account.name) } { (account.name) } }
                        td { (account.role) }
                        td { (means(account, has_proxy)) }
                    } } }
                }
            }
            section.card {
                h2 { "Add an account" }
                form.fields method="post" action="/admin/accounts" {
                    label { "Name" input name="name" required autocomplete="off" autocapitalize="none" maxlength=(AccountName::MAX_LEN); }
                    (role_field(Role::Clinician))
                    label { "For" select name="task" {
                        @if has_proxy { option value="set_role" { "a person, through the proxy" } }
                        option value="invite" { "a person, with a password" }
                        option value="token" { "a program, with a token" }
                    } }
                    button.primary { "Add" }
                }
                p.hint { "A clinician sees patients and their walks. A technician sees units, and no patient. An administrator sees both, and this page." }
            }
        }
    };
    Ok(layout::page(app.ward, "Administration", Some(&person), main))
}

fn means(account: &Account, has_proxy: bool) -> String {
    let means = [
        (has_proxy, "the proxy"),
        (account.has_password, "a password"),
        (account.has_token, "a token"),
        (account.is_invited, "a link that is not used yet"),
    ];
    let means: Vec<_> = means.into_iter().filter_map(|(has, words)| has.then_some(words)).collect();
    if means.is_empty() { "nothing yet".into() } else { means.join(", ") }
}

fn role_field(chosen: Role) -> Html {
    html! { label { "Role" select name="role" { @for role in Role::iter() { option selected[role == chosen] { (role) } } } } }
}

fn retention_form(chosen: Option<Retention>) -> Html {
    let mut choices = Vec::from(USUAL_DAYS.map(Retention::Days));
    choices.push(Retention::Forever);
    choices.extend(chosen.filter(|chosen| !choices.contains(chosen)));
    html! {
        @match chosen {
            None => p.notice { strong { "Choose how long they are kept. " } "Until you do, none is deleted." },
            Some(retention) => p { "They are kept " (retention.in_words()) "." },
        }
        form.fields method="post" action="/admin/retention" {
            label { "Keep them" select name="keep" required {
                @if chosen.is_none() { option value="" { "Choose…" } }
                @for choice in choices { option value=(choice) selected[chosen == Some(choice)] { (choice.in_words()) } }
            } }
            button { "Save" }
        }
        p.hint { "Units also measure staff and visitors. A walk that no clinician has confirmed in this time is deleted for good, and a shorter time takes effect within a minute." }
    }
}

#[derive(Deserialize)]
struct Keep {
    keep: String,
}

async fn set_retention(
    State(app): State<App>,
    person: Person,
    Form(Keep { keep }): Form<Keep>,
) -> Result<Redirect> {
    let retention = keep
        .parse()
        .map_err(|why| Failure::Refused(format!("For how long walks are kept, {why}.")))?;
    app.with_store(move |store| {
        store.atomically(|| person.audit(store, &store.set_retention(retention)?, None))
    })
    .await?;
    Ok(Redirect::to("/admin"))
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Task {
    SetRole,
    Invite,
    Token,
    Remove,
}

#[derive(Deserialize)]
struct Change {
    #[serde(default)]
    name: String,
    role: Role,
    task: Task,
}

async fn add_account(
    State(app): State<App>,
    person: Person,
    Form(change): Form<Change>,
) -> Result<Response> {
    let name: AccountName = change
        .name
        .parse()
        .map_err(|why| Failure::Refused(format!("That name will not do: {why}.")))?;
    if find(&app, name.as_str()).await?.is_some() {
        return Err(Failure::Refused(format!(
            "There is an account named {} already.",
            name.as_str()
        )));
    }
    carry_out(app, person, name, change).await
}

async fn change_account(
    State(app): State<App>,
    person: Person,
    Path(name): Path<String>,
    Form(change): Form<Change>,
) -> Result<Response> {
    let account = find(&app, &name).await?.ok_or(Failure::NotFound)?;
    // So that there is always an administrator.
    if account.name == person.name && (change.task == Task::Remove || change.role != person.role) {
        return Err(Failure::Refused(
            "Only another administrator can remove you or change your role.".into(),
        ));
    }
    carry_out(app, person, account.name.parse().map_err(anyhow::Error::msg)?, change).await
}

async fn find(app: &App, name: &str) -> Result<Option<Account>> {
    let accounts = app.with_store(|store| store.accounts(Timestamp::now())).await?;
    Ok(accounts.into_iter().find(|account| account.name == name))
}

async fn carry_out(
    app: App,
    person: Person,
    name: AccountName,
    Change { role, task, .. }: Change,
) -> Result<Response> {
    let (asker, account) = (person.clone(), name.clone());
    let secret = app.with_store(move |store| {
        store.atomically(|| {
            let name = account.as_str();
            let grant =
                |kind| store.grant(kind, &account, role).map(|(key, what)| (Some(key), what));
            let (secret, what) = match task {
                Task::SetRole => store
                    .set_role(name, role)
                    .map(|()| (None, format!("gave {name} the role {role}")))?,
                Task::Remove => store.revoke(name).map(|_| (None, format!("removed {name}")))?,
                Task::Invite => grant(KeyKind::Invitation)?,
                Task::Token => grant(KeyKind::Token)?,
            };
            asker.audit(store, &what, None)?;
            Ok(secret)
        })
    });
    let Some(secret) = secret.await? else { return Ok(Redirect::to("/admin").into_response()) };
    let (title, advice) = match task {
        Task::Token => (
            "Token",
            "The program sends it as “Authorization: Bearer” and the token. Any earlier token has stopped working.",
        ),
        _ => ("Link", "Through it they choose their password. It works once, and for a day."),
    };
    let main = html! {
        main.fleet {
            div.heading { h1 { (title) " for " (name.as_str()) } p { a href="/admin" { "Administration" } " · " (role) } }
            section.card { p { "Copy it now. It is not shown again." } p.secret { (secret) } p.hint { (advice) } }
        }
    };
    Ok(layout::page(app.ward, title, Some(&person), main).into_response())
}

async fn account_page(
    State(app): State<App>,
    person: Person,
    Path(name): Path<String>,
) -> Result<Html> {
    let account = find(&app, &name).await?.ok_or(Failure::NotFound)?;
    let main = html! {
        main.fleet {
            div.heading {
                h1 { (name) }
                p { a href="/admin" { "Administration" } " · signs in with " (means(&account, app.settings.proxy_user_header.is_some())) " · " a href={ "/admin/audit?who=" (name) } { "audit log" } }
            }
            section.card {
                form.fields method="post" { (role_field(account.role)) button name="task" value="set_role" { "Save" } }
                form.fields method="post" {
                    input type="hidden" name="role" value=(account.role);
                    button name="task" value="invite" { "New link for a password" }
                    button name="task" value="token" { "New token" }
                    @if name != person.name { button.danger name="task" value="remove" { "Remove the account" } }
                }
                p.hint { "Each takes effect at once. What a removed account has signed or noted stays." }
            }
        }
    };
    Ok(layout::page(app.ward, &name, Some(&person), main))
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Filter {
    who: String,
    /// The id in the address of the patient's page, so that no hospital number is in a link.
    patient: String,
    before: Option<i64>,
}

async fn audit_page(
    State(app): State<App>,
    person: Person,
    Query(filter): Query<Filter>,
) -> Result<Html> {
    let who = Some(filter.who.trim().to_owned()).filter(|who| !who.is_empty());
    let patient =
        Some(filter.patient.trim()).filter(|id| !id.is_empty()).map(str::parse).transpose();
    let patient = patient.map_err(|_| {
        Failure::Refused("A patient's id is the number in the address of their page.".into())
    })?;
    let before = filter.before.unwrap_or(i64::MAX);
    let entries = app
        .with_store(move |store| {
            store.audit_before(before, who.as_deref(), patient, ENTRIES_TO_A_PAGE)
        })
        .await?;
    let older = entries.last().filter(|_| entries.len() == ENTRIES_TO_A_PAGE as usize);
    let main = html! {
        main.fleet {
            div.heading { h1 { "Audit log" } p { a href="/admin" { "Administration" } " · newest first" } }
            section.card {
                form.fields #filter role="search" {
                    label { "Who" input name="who" value=(filter.who) autocapitalize="none"; }
                    label { "Patient's id" input name="patient" value=(filter.patient) inputmode="numeric"; }
                    button { "Filter" }
                }
                table.log {
                    thead { tr { @for title in ["When", "Who", "What", "Patient"] { th scope="col" { (title) } } } }
                    tbody { @for Entry { at, who, what, patient, .. } in &entries { tr {
                        th scope="row" { (app.zone.to_datetime(*at).strftime("%-d %b %Y, %H:%M:%S")) }
                        td { (who) }
                        td { (what) }
                        td { @if let Some(id) = patient { a href={ "/patients/" (id) } { (id) } } }
                    } } }
                }
                @if entries.is_empty() { p.hint { "Nothing matches." } }
                @if let Some(last) = older { p { button form="filter" name="before" value=(last.seq) { "Older entries" } } }
            }
        }
    };
    Ok(layout::page(app.ward, "Audit log", Some(&person), main))
}
