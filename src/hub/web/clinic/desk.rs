//! What every clinician's handler works with: who asks, when, and the forms that they post.

use std::str::FromStr;

use anyhow::Result;
use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::request::Parts;
use axum::response::Redirect;
use jiff::civil::Date;
use jiff::{SignedDuration, Timestamp};
use maud::{Html, html};

use crate::hub::care::{ASPECTS, Conditions, Refused, refuse, rounds};
use crate::hub::store::{Patient, Signature, Store};
use crate::hub::web::{self, App, Failure, Person, layout};

#[derive(Debug, thiserror::Error)]
#[error("not found")]
struct Missing;

/// Turns what is not there into a 404.
pub fn found<T>(thing: Option<T>) -> Result<T> {
    Ok(thing.ok_or(Missing)?)
}

#[derive(Clone)]
pub struct Desk {
    pub(in crate::hub::web) app: App,
    pub person: Person,
    pub now: Timestamp,
}

impl FromRequestParts<App> for Desk {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> web::Result<Self> {
        let person = Person::from_request_parts(parts, app).await?;
        Ok(Self { app: app.clone(), person, now: Timestamp::now() })
    }
}

/// Tells the asker's mistakes from the hub's.
pub(in crate::hub::web) fn failure(error: anyhow::Error) -> Failure {
    match error.downcast::<Refused>() {
        Ok(Refused(why)) => Failure::Refused(why),
        Err(error) if error.is::<Missing>() => Failure::NotFound,
        Err(error) => Failure::Broken(error),
    }
}

impl Desk {
    pub(in crate::hub::web) async fn work<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self, &Store) -> Result<T> + Send + 'static,
    ) -> web::Result<T> {
        let desk = self.clone();
        self.app.with_store(move |store| Ok(work(&desk, store))).await?.map_err(failure)
    }

    /// All of `work` or none, and then on to the page that it names.
    pub(in crate::hub::web) async fn change(
        &self,
        work: impl FnOnce(&Self, &Store) -> Result<String> + Send + 'static,
    ) -> web::Result<Redirect> {
        self.work(|desk, store| {
            let next = store.atomically(|| work(desk, store))?;
            rounds::publish(store, &desk.app)?;
            Ok(Redirect::to(&next))
        })
        .await
    }

    /// For a page that shows the patient, which the audit log is told.
    pub fn see(&self, store: &Store, id: i64, what: &str) -> Result<Patient> {
        let patient = found(store.patient(id)?)?;
        self.person.audit(store, &format!("saw {what}"), Some(id))?;
        Ok(patient)
    }

    /// Logs a change, and brings the patient's alerts up to date with it.
    pub fn changed(&self, store: &Store, patient: i64, what: &str) -> Result<()> {
        self.person.audit(store, what, Some(patient))?;
        store.review(patient, &self.app.zone, self.now)
    }

    pub fn signature(&self) -> Signature {
        Signature { by: self.person.name.clone(), at: self.now }
    }

    /// `title` names no patient, since browsers keep titles in their history.
    pub fn page(&self, title: &str, content: Html) -> Html {
        layout::page(self.app.ward, title, Some(&self.person), html! { main.clinic { (content) } })
    }

    pub fn date(&self, at: Timestamp) -> Date {
        self.app.zone.to_datetime(at).date()
    }

    pub fn today(&self) -> Date {
        self.date(self.now)
    }

    /// The first moment of a day that a form names, which must have begun.
    pub fn start_of(&self, date: Date) -> Result<Timestamp> {
        if date > self.today() {
            refuse!("{} is still to come. Give today or an earlier day.", day(date));
        }
        // A browser's date field takes a year of two digits as it is typed.
        if date.year() < 2000 {
            refuse!("{} is too long ago. Give all four digits of the year.", day(date));
        }
        Ok(self.app.zone.to_timestamp(date.into())?)
    }

    /// The time of a visit that is entered on a later day.
    pub fn noon_of(&self, date: Date) -> Result<Timestamp> {
        Ok(self.start_of(date)? + SignedDuration::from_hours(12))
    }

    /// In full, so that it holds on paper.
    pub fn moment(&self, at: Timestamp) -> Html {
        self.time(at, "%-d %b %Y, %H:%M")
    }

    /// For pages that are about today.
    pub fn recent(&self, at: Timestamp) -> Html {
        let format = match (self.today() - self.date(at)).get_days() {
            0 => "today %H:%M",
            1 => "yesterday %H:%M",
            2..300 => "%a %-d %b",
            _ => "%-d %b %Y",
        };
        self.time(at, format)
    }

    pub fn time(&self, at: Timestamp, format: &str) -> Html {
        html! { time datetime=(at) { (self.app.zone.to_datetime(at).strftime(format)) } }
    }
}

pub fn day(date: Date) -> String {
    date.strftime("%-d %b %Y").to_string()
}

/// A posted form, in which a name may repeat.
pub struct Fields(Vec<(String, String)>);

impl FromRequest<App> for Fields {
    type Rejection = axum::extract::rejection::FormRejection;

    async fn from_request(request: Request, app: &App) -> Result<Self, Self::Rejection> {
        Ok(Self(axum::Form::from_request(request, app).await?.0))
    }
}

impl Fields {
    pub fn all<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a str> {
        self.0.iter().filter(move |field| field.0 == name).map(|field| field.1.trim())
    }

    /// Empty if it is absent.
    pub fn text(&self, name: &str) -> &str {
        self.all(name).next().unwrap_or_default()
    }

    pub fn has(&self, name: &str) -> bool {
        !self.text(name).is_empty()
    }

    pub fn parsed<T: FromStr>(&self, name: &str) -> Result<T> {
        let Ok(value) = self.text(name).parse() else {
            refuse!("The form's “{name}” is empty or cannot be read. Fill it in again.");
        };
        Ok(value)
    }

    pub fn conditions(&self) -> Conditions {
        Conditions::named(ASPECTS.map(|aspect| self.text(aspect.key)))
    }
}
