//! A patient's consent to be recognised by their gait, and their enrolment.

use anyhow::Result;
use axum::extract::Path;
use axum::response::Redirect;
use maud::{Markup, html};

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

/// Nothing, where signatures are off.
pub fn section(desk: &Desk, store: &Store, id: i64) -> Result<Markup> {
    if !desk.app.settings.signatures {
        return Ok(html! {});
    }
    let (consent, enrolment) = (store.consent(id)?, store.enrolment(id)?);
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
                    None => p { "Not enrolled. That takes " (ENROLLED_WALKS) " confirmed walks from the last day." },
                }
                p.written {
                    "Consent: " (consent.evidence)
                    small { "Recorded by " (consent.recorded.by) ", " (desk.moment(consent.recorded.at)) }
                }
                div.row {
                    form method="post" action=(action("enrol")) {
                        button { @if enrolment.is_some() { "Enrol again, from the latest walks" } @else { "Enrol" } }
                    }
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
        found(store.patient(id)?.filter(|_| desk.app.settings.signatures))?;
        work(desk, store)?;
        desk.changed(store, id, what)?;
        Ok(format!("/patients/{id}#signature"))
    })
    .await
}

async fn consent(desk: Desk, Path(id): Path<i64>, form: Fields) -> web::Result<Redirect> {
    change(&desk, id, "recorded consent to recognition by gait", move |desk, store| {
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
    change(&desk, id, what, move |desk, store| store.enrol(id, desk.now)).await
}

async fn withdraw(desk: Desk, Path(id): Path<i64>) -> web::Result<Redirect> {
    let what = "withdrew consent to recognition by gait";
    let next = change(&desk, id, what, move |_, store| store.withdraw_consent(id)).await?;
    desk.work(|_, store| store.scrub()).await?;
    Ok(next)
}
