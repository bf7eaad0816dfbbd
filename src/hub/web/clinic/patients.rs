//! Finding, adding, changing, discharging and erasing patients.

use anyhow::Result;
use axum::body::Bytes;
use axum::extract::{Path, Query};
use axum::response::Redirect;
use maud::{Html, html};
use serde::Deserialize;

use super::desk::{Desk, Fields, day, found};
use super::parts;
use crate::hub::access::Role;
use crate::hub::care::roster::{self, DateOrder, Entry};
use crate::hub::care::{refuse, videos};
use crate::hub::store::{Details, Patient, Store};
use crate::hub::web::{self, Route, Who};

const MOST_FOUND: u32 = 50;
const LARGEST_CSV_BYTES: usize = 1 << 20;

pub fn routes() -> Vec<Route> {
    vec![
        Route::get("/patients", Who::Clinician, list),
        Route::get("/patients/new", Who::Clinician, new),
        Route::post("/patients/new", Who::Clinician, |desk, form| save(desk, None, form)),
        Route::post("/patients/import", Who::Clinician, import).with_body_bytes(LARGEST_CSV_BYTES),
        Route::get("/patients/{id}/edit", Who::Clinician, edit),
        Route::post("/patients/{id}/edit", Who::Clinician, |desk, Path(id), form| {
            save(desk, Some(id), form)
        }),
        Route::post("/patients/{id}/discharge", Who::Clinician, discharge),
        Route::post("/admin/patients/{id}/erase", Who::Administrator, erase),
    ]
}

#[derive(Deserialize)]
struct Search {
    #[serde(default)]
    find: String,
    /// How many an import has just added, and how many it knew.
    added: Option<usize>,
    known: Option<usize>,
}

async fn list(desk: Desk, Query(search): Query<Search>) -> web::Result<Html> {
    desk.work(move |desk, store| {
        desk.person.audit(store, "saw the list of patients", None)?;
        let patients = store.find_patients(search.find.trim(), MOST_FOUND)?;
        let content = html! {
            div.heading.row.spread { h1 { "Patients" } a.button.primary href="/patients/new" { "Add a patient" } }
            @if let Some((added, known)) = search.added.zip(search.known) {
                p.notice.good role="status" { "Imported: " (added) " added, " (known) " brought up to date." }
            }
            section.card {
                form.row role="search" {
                    input.grow type="search" name="find" value=(search.find) aria-label="Name or hospital number" placeholder="Name or hospital number";
                    button { "Find" }
                }
                @if patients.is_empty() { p.hint { "Nobody was found." } } @else {
                    table.list {
                        thead { tr { @for title in ["Name", "Hospital number", "Born", "Where"] { th scope="col" { (title) } } } }
                        tbody { @for patient in &patients { tr {
                            th scope="row" { a.name href={ "/patients/" (patient.id) } { (patient.details.name) } }
                            td { (patient.details.number) }
                            td { (patient.details.born.map(day).unwrap_or_default()) }
                            td { @if patient.discharged_at.is_some() { span.soft { "Discharged" } } @else { (parts::place(patient)) } }
                        } } }
                    }
                }
                @if patients.len() == MOST_FOUND as usize { p.hint { "These are the first " (MOST_FOUND) ". Search to find others." } }
            }
            section.card.off-paper {
                h2 { "Import from a spreadsheet" }
                p.hint {
                    "Save it as CSV UTF-8. It needs the columns " b { "Hospital number" } " and " b { "Name" }
                    ", and may have Date of birth, Height, Ward, Unit and Bed. If a line is at fault, nothing is imported."
                }
                form.row #import method="post" action="/patients/import" data-upload {
                    label.grow { "File" input type="file" accept=".csv,.tsv,.txt" required; }
                    label { "03/04/1950 is"
                        select name="dates" {
                            option value="" { "Tell from the file" }
                            option value="day_first" { "3 April" }
                            option value="month_first" { "March 4" }
                        }
                    }
                    button { "Import" }
                }
            }
        };
        Ok(desk.page("Patients", content))
    })
    .await
}

#[derive(Deserialize)]
struct ImportOptions {
    #[serde(default)]
    dates: DateOrder,
}

async fn import(
    desk: Desk,
    Query(options): Query<ImportOptions>,
    file: Bytes,
) -> web::Result<Redirect> {
    desk.change(move |desk, store| {
        let lines = roster::read(&file, options.dates, desk.today())?;
        let admitted = roster::admit(store, lines, desk.now)?;
        for &(id, _) in &admitted {
            desk.person.audit(store, "imported the patient", Some(id))?;
        }
        let added = admitted.iter().filter(|(_, is_new)| *is_new).count();
        Ok(format!("/patients?added={added}&known={}", admitted.len() - added))
    })
    .await
}

async fn new(desk: Desk) -> web::Result<Html> {
    desk.work(|desk, store| {
        Ok(desk.page("Add a patient", html! { h1 { "Add a patient" } (form(desk, store, None)?) }))
    })
    .await
}

async fn edit(desk: Desk, Path(id): Path<i64>) -> web::Result<Html> {
    desk.work(move |desk, store| {
        let patient = desk.see(store, id, "the patient's details")?;
        let discharge = format!("/patients/{id}/discharge");
        let content = html! {
            (parts::banner(desk, &patient, html! {}))
            (form(desk, store, Some(&patient))?)
            section.card { div.row.spread #discharge {
                @if patient.discharged_at.is_some() {
                    div { h2 { "Readmit" } p.hint { "Puts them on the ward's page again, with a new baseline." } }
                    (parts::post_button(&discharge, "Readmit", ("undo", "yes")))
                } @else {
                    div { h2 { "Discharge" } p.hint { "Frees the bed and ends their alerts. Their walks are kept." } }
                    (parts::post_button(&discharge, "Discharge", ("", "")))
                }
            } }
            @if desk.person.role.includes(Role::Administrator) {
                section.card {
                    div { h2 { "Erase" } p.hint { "Deletes the patient, their walks, visits and notes from the hub. It cannot be undone." } }
                    form.row #erase method="post" action={ "/admin/patients/" (id) "/erase" } {
                        label { "Type their hospital number" input name="number" required autocomplete="off"; }
                        button.danger { "Erase for good" }
                    }
                }
            }
        };
        Ok(desk.page("Patient's details", content))
    })
    .await
}

fn form(desk: &Desk, store: &Store, patient: Option<&Patient>) -> Result<Html> {
    let Details { number, name, born, height_m, ward } =
        patient.map(|it| it.details.clone()).unwrap_or_default();
    let stay = patient.and_then(|patient| patient.stay.as_ref());
    let unit = stay.map(|stay| stay.unit.to_string());
    Ok(html! {
        form.card #details method="post" autocomplete="off" {
            h2 { "Details" }
            div.fields {
                label { "Name" input name="name" value=(name) required; }
                label { "Hospital number" input name="number" value=(number) required; }
                label { "Date of birth" input type="date" name="born" value=[born] max=(desk.today()); }
                label { "Height in cm" input name="height" inputmode="decimal" value=[height_m.map(|it| format!("{:.0}", 100.0 * it))]; }
            }
            h2 { "Bed" }
            div.fields {
                label { "Ward" input name="ward" value=(ward) list="wards"; }
                datalist #wards { @for ward in store.wards()? { option value=(ward); } }
                (parts::unit_field(store, unit.as_deref(), Some("None"))?)
                label { "Bed zone" input name="bed" value=[stay.map(|stay| &stay.bed)]; }
            }
            p.hint { "A walk from that zone that fits their height is suggested as theirs. In a single room, leave the zone empty." }
            h2 #conditions { "How they usually walk" }
            div.fields {
                (parts::condition_fields(patient.map(|it| it.conditions).unwrap_or_default()))
                @if patient.is_some() {
                    label { "A change holds from" input type="date" name="since" value=(desk.today()) max=(desk.today()) required; }
                }
            }
            p.hint { "Trends and alerts compare only walks under the same conditions." }
            div.row { button.primary { "Save" } }
        }
    })
}

async fn save(desk: Desk, id: Option<i64>, form: Fields) -> web::Result<Redirect> {
    desk.change(move |desk, store| {
        let before = id.map(|id| found(store.patient(id)?)).transpose()?;
        let Entry { details, bed } =
            Entry::read(|column| form.text(&column.to_string()), DateOrder::Unknown, desk.today())?;
        let id = store.save_patient(id, &details)?;
        match bed {
            Some((unit, bed)) => {
                store.assign_bed(id, &crate::hub::store::Stay { unit, bed, since: desk.now })?
            }
            None => store.leave_bed(id, desk.now)?,
        }
        match &before {
            Some(before) if before.conditions == form.conditions() => {}
            Some(_) => store.set_conditions(
                id,
                form.conditions(),
                desk.start_of(form.parsed("since")?)?,
            )?,
            None => store.set_conditions(id, form.conditions(), desk.now)?,
        }
        desk.changed(
            store,
            id,
            if before.is_some() { "changed the patient's details" } else { "added the patient" },
        )?;
        Ok(format!("/patients/{id}"))
    })
    .await
}

async fn discharge(desk: Desk, Path(id): Path<i64>, form: Fields) -> web::Result<Redirect> {
    desk.change(move |desk, store| {
        found(store.patient(id)?)?;
        match form.has("undo") {
            true => store.readmit_patient(id, desk.now)?,
            false => store.discharge(id, desk.now)?,
        }
        desk.changed(
            store,
            id,
            if form.has("undo") { "readmitted the patient" } else { "discharged the patient" },
        )?;
        Ok(format!("/patients/{id}"))
    })
    .await
}

async fn erase(desk: Desk, Path(id): Path<i64>, form: Fields) -> web::Result<Redirect> {
    desk.work(move |desk, store| {
        if !found(store.patient(id)?)?.details.number.eq_ignore_ascii_case(form.text("number")) {
            refuse!("That is not this patient's hospital number, so nothing was erased.");
        }
        store.atomically(|| {
            store.erase_patient(id)?;
            desk.person.audit(store, "erased the patient", Some(id))
        })?;
        videos::sweep(store, &desk.app, desk.now)?;
        store.scrub()?;
        Ok(Redirect::to("/patients"))
    })
    .await
}
