//! A patient's consent to be recognised by their gait, and their enrolment.

use anyhow::Result;
use axum::extract::Path;
use axum::response::Redirect;
use maud::{Html, html};

use super::desk::{Desk, Fields, found};
use crate::hub::care::refuse;
use crate::hub::store::{Consent, ENROLLED_WALKS, Store};
use crate::hub::web::{self, Route, Who};

const LONGEST_EVIDENCE: usize = 200;

pub fn routes() -> Vec<Route> {
    vec![
        Route::post("/patients/{id}/consent", Who::Clinician, consent),
        Route::post("/patients/{id}/enrol", Who::Clinician, enrol),
        Route::post("/patients/{id}/withdraw", Who::Clinician, withdraw),
    ]
}

/// Where signatures are off, only a consent that can still be withdrawn.
pub fn section(desk: &Desk, store: &Store, id: i64) -> Result<Html> {
    let (is_on, consent) = (desk.app.settings.signatures, store.consent(id)?);
    if !is_on && consent.is_none() {
        return Ok(html! {});
    }
    let enrolment = if is_on { store.enrolment(id)? } else { None };
    let action = |verb| format!("/patients/{id}/{verb}");
    Ok(html! {
        section.card.off-paper #signature {
            h2 { "Recognition by gait" }
            @if let Some(consent) = &consent {
                @match &enrolment {
                    Some(it) if it.is_outdated => p.notice {
                        "The cameras of " (it.site) " have a new model, which cannot read the old enrolment. Confirm "
                        (ENROLLED_WALKS) " new walks, and enrol again."
                    },
                    Some(it) => p { "Enrolled. Walks like theirs at " (it.site) " are suggested, and count once confirmed." },
                    None if !is_on => p { "It is turned off on this hub, and no signature is kept." },
                    None => p { "Not enrolled. That takes " (ENROLLED_WALKS) " confirmed walks from the last day." },
                }
                p.written {
                    "Consent: " (consent.evidence)
                    small { "Recorded by " (consent.recorded.by) ", " (desk.moment(consent.recorded.at)) }
                }
                div.row {
                    @if is_on { form method="post" action=(action("enrol")) {
                        button { @if enrolment.is_some() { "Enrol again, from the latest walks" } @else { "Enrol" } }
                    } }
                    form method="post" action=(action("withdraw")) { button { "Withdraw consent and erase" } }
                }
            } @else {
                p.hint {
                    "With consent, the hub keeps a description of their build and gait, never a picture, and suggests "
                    "the ward's walks that are like it. It is erased when they withdraw, move or are discharged."
                }
                form.row method="post" action=(action("consent")) {
                    label.grow {
                        "Who gave consent, and where it is written down"
                        input name="evidence" required maxlength=(LONGEST_EVIDENCE);
                    }
                    button { "Record consent" }
                }
            }
        }
    })
}

/// Does `work` for a patient, and logs it as `what`.
async fn change(
    desk: &Desk,
    id: i64,
    what: &'static str,
    work: impl FnOnce(&Desk, &Store) -> Result<()> + Send + 'static,
) -> web::Result<Redirect> {
    desk.change(move |desk, store| {
        found(store.patient(id)?)?;
        work(desk, store)?;
        desk.changed(store, id, what)?;
        Ok(format!("/patients/{id}#signature"))
    })
    .await
}

fn check_is_on(desk: &Desk) -> Result<()> {
    found(desk.app.settings.signatures.then_some(()))
}

async fn consent(desk: Desk, Path(id): Path<i64>, form: Fields) -> web::Result<Redirect> {
    change(&desk, id, "recorded consent to recognition by gait", move |desk, store| {
        check_is_on(desk)?;
        let evidence = form.text("evidence").to_owned();
        if evidence.chars().count() > LONGEST_EVIDENCE {
            refuse!("Describe the consent in at most {LONGEST_EVIDENCE} characters.");
        }
        store.record_consent(id, &Consent { evidence, recorded: desk.signature() })
    })
    .await
}

async fn enrol(desk: Desk, Path(id): Path<i64>) -> web::Result<Redirect> {
    let what = "enrolled the patient for recognition by gait";
    change(&desk, id, what, move |desk, store| {
        check_is_on(desk).and_then(|()| store.enrol(id, desk.now))
    })
    .await
}

async fn withdraw(desk: Desk, Path(id): Path<i64>) -> web::Result<Redirect> {
    let what = "withdrew consent to recognition by gait";
    let next = change(&desk, id, what, move |_, store| store.withdraw_consent(id)).await?;
    desk.work(|_, store| store.scrub()).await?;
    Ok(next)
}
