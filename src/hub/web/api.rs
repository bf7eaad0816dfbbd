//! Records for other programs, a page at a time: JSON, CSV and FHIR.
//!
//! An unknown parameter is refused: a filter that was silently ignored would give wrong data.

use axum::extract::rejection::QueryRejection;
use axum::extract::{Path, Query, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::protect::text_of;
use super::{App, Failure, Person, Result, Route, Who};
use crate::hub::export;
use crate::hub::fhir::Fhir;
use crate::hub::store::{Decision, Exported, Matter, Store};

const USUAL_PAGE: u32 = 100;
/// A walk is some 15 kB of FHIR, and a page is held in memory.
const LARGEST_PAGE: u32 = 500;
const FHIR_JSON: &str = "application/fhir+json; charset=utf-8";

pub fn routes() -> Vec<Route> {
    [
        Route::get("/api/v1/assessments", Who::Clinician, assessments),
        Route::get("/api/v1/decisions", Who::Clinician, decisions),
        Route::get("/fhir/metadata", Who::Clinician, capabilities),
        Route::get("/fhir/Observation", Who::Clinician, search),
        Route::get("/fhir/Observation/{id}", Who::Clinician, read),
    ]
    .map(Route::with_tokens)
    .into()
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct Page {
    #[serde(default)]
    after: i64,
    limit: Option<u32>,
    /// The hospital's number.
    patient: Option<String>,
    #[serde(default)]
    format: Format,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Format {
    #[default]
    Json,
    Csv,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Search {
    #[serde(default)]
    after: i64,
    #[serde(rename = "_count")]
    count: Option<u32>,
    /// `NUMBER` or `SYSTEM|NUMBER`.
    #[serde(rename = "patient:identifier", alias = "patient.identifier")]
    patient: Option<String>,
    /// Some clients always send it.
    #[serde(rename = "_format")]
    format: Option<String>,
}

impl Page {
    fn size(&self) -> u32 {
        self.limit.unwrap_or(USUAL_PAGE).min(LARGEST_PAGE)
    }

    /// Nothing, for a number that no patient has.
    fn decisions(&self, store: &Store, person: &Person) -> anyhow::Result<Vec<Decision>> {
        let patient =
            match self.patient.as_ref().map(|it| store.patient_numbered(it)).transpose()? {
                Some(None) => return Ok(Vec::new()),
                found => found.flatten().map(|patient| patient.id),
            };
        let decisions = store.decisions_after(self.after, patient, self.size())?;
        audit_range(store, person, "decisions", decisions.iter().map(|it| it.seq), patient)?;
        Ok(decisions)
    }

    fn answer(
        &self,
        records: Vec<Exported>,
        deleted: Vec<String>,
        after: i64,
    ) -> anyhow::Result<Response> {
        #[derive(Serialize)]
        struct Answer {
            assessments: Vec<Exported>,
            #[serde(skip_serializing_if = "Vec::is_empty")]
            deleted: Vec<String>,
            after: i64,
        }
        Ok(match self.format {
            Format::Json => {
                axum::Json(Answer { assessments: records, deleted, after }).into_response()
            }
            Format::Csv => {
                let headers = [
                    ("content-type", "text/csv; charset=utf-8".into()),
                    ("content-disposition", "attachment; filename=\"gaitd.csv\"".into()),
                    ("gaitd-after", after.to_string()),
                ];
                (headers, export::csv(&records, true)?).into_response()
            }
        })
    }
}

fn audit_range(
    store: &Store,
    person: &Person,
    noun: &str,
    seqs: impl Iterator<Item = i64> + Clone,
    patient: Option<i64>,
) -> anyhow::Result<()> {
    match seqs.clone().next().zip(seqs.last()) {
        Some((first, last)) => {
            person.audit(store, &format!("fetched {noun} {first} to {last}"), patient)
        }
        None => Ok(()),
    }
}

async fn assessments(
    State(app): State<App>,
    person: Person,
    Query(page): Query<Page>,
) -> Result<Response> {
    if page.patient.is_some() {
        return Err(Failure::Refused("For one patient's records, ask /api/v1/decisions.".into()));
    }
    app.with_store(move |store| {
        let records = store.exported_after(page.after, page.size())?;
        audit_range(store, &person, "records", records.iter().map(|it| it.seq), None)?;
        let after = records.last().map_or(page.after, |last| last.seq);
        page.answer(records, Vec::new(), after)
    })
    .await
}

async fn decisions(
    State(app): State<App>,
    person: Person,
    Query(page): Query<Page>,
) -> Result<Response> {
    app.with_store(move |store| {
        let (mut records, mut deleted, mut after) = (Vec::new(), Vec::new(), page.after);
        for Decision { seq, id, matter, .. } in page.decisions(store, &person)? {
            after = seq;
            match matter {
                Matter::Record(exported, _) => records.push(*exported),
                Matter::Deleted => deleted.push(id),
                Matter::VisitForm(..) => {}
            }
        }
        page.answer(records, deleted, after)
    })
    .await
}

/// Its links lead to wherever the request was sent, unless the configuration says where that is.
fn fhir(app: &App, headers: &HeaderMap) -> Fhir {
    let own_scheme = if app.settings.cert_file.is_some() { "https" } else { "http" };
    let scheme = text_of(headers, "x-forwarded-proto").unwrap_or(own_scheme);
    let host = text_of(headers, "x-forwarded-host").or(text_of(headers, "host"));
    let origin =
        host.filter(|_| app.settings.url.is_none()).map(|host| format!("{scheme}://{host}"));
    Fhir {
        origin: origin.unwrap_or(app.origin.clone()),
        patient_system: app.settings.patient_number_system.clone(),
    }
}

fn resource(status: StatusCode, json: impl ToString) -> Response {
    (status, [(header::CONTENT_TYPE, FHIR_JSON)], json.to_string()).into_response()
}

fn outcome(status: StatusCode, code: &str, text: &str) -> Response {
    let issue = json!({"severity": "error", "code": code, "diagnostics": text});
    resource(status, json!({"resourceType": "OperationOutcome", "issue": [issue]}))
}

async fn capabilities(State(app): State<App>, headers: HeaderMap) -> Response {
    resource(StatusCode::OK, fhir(&app, &headers).capabilities())
}

async fn read(
    State(app): State<App>,
    headers: HeaderMap,
    Path(id): Path<String>,
) -> Result<Response> {
    Ok(match app.with_store(move |store| store.decision(&id)).await? {
        Some(decision) => resource(StatusCode::OK, fhir(&app, &headers).observation(&decision)),
        None => {
            outcome(StatusCode::NOT_FOUND, "not-found", "No clinician has confirmed such a record.")
        }
    })
}

async fn search(
    State(app): State<App>,
    person: Person,
    headers: HeaderMap,
    search: std::result::Result<Query<Search>, QueryRejection>,
) -> Result<Response> {
    let refuse = |why: &str| Ok(outcome(StatusCode::BAD_REQUEST, "not-supported", why));
    let Search { after, count, patient, format } = match search {
        Ok(Query(search)) => search,
        Err(rejection) => return refuse(&rejection.body_text()),
    };
    let fhir = fhir(&app, &headers);
    let patient = match patient.as_ref().and_then(|token| token.split_once('|')) {
        None => patient,
        Some((system, number)) if system == fhir.patient_system.as_deref().unwrap_or_default() => {
            Some(number.into())
        }
        Some(_) => return refuse("That is not this hub's `patient_number_system`."),
    };
    if patient.as_ref().is_some_and(|number| number.is_empty() || number.contains(',')) {
        return refuse("Give one hospital number.");
    }
    if count == Some(0) {
        return refuse("This hub gives no totals; ask for one Observation or more.");
    }
    if format.is_some_and(|format| !format.contains("json")) {
        return refuse("This hub speaks only JSON.");
    }
    let page = Page { after, limit: count, patient, format: Format::Json };
    app.with_store(move |store| {
        let decisions = page.decisions(store, &person)?;
        Ok(resource(StatusCode::OK, bundle(&fhir, &page, &decisions)))
    })
    .await
}

/// Every page that holds anything has a `next`, so the last page's own link gives what comes later.
fn bundle(fhir: &Fhir, page: &Page, decisions: &[Decision]) -> String {
    let link = |relation, after: i64| {
        let mut query = url::form_urlencoded::Serializer::new(String::new());
        query.extend_pairs(page.patient.iter().map(|number| ("patient:identifier", number)));
        query.extend_pairs([("_count", page.size().to_string()), ("after", after.to_string())]);
        json!({"relation": relation, "url": format!("{}/fhir/Observation?{}", fhir.origin, query.finish())})
    };
    let next = decisions.last().map(|last| link("next", last.seq));
    let links: Value = [link("self", page.after)].into_iter().chain(next).collect();
    // As text, since a tree of values takes ten times the memory. FHIR forbids an empty list.
    let entries: Vec<_> = decisions.iter().map(|it| fhir.entry(it).to_string()).collect();
    let entries = if entries.is_empty() {
        String::new()
    } else {
        format!(r#","entry":[{}]"#, entries.join(","))
    };
    format!(r#"{{"resourceType":"Bundle","type":"searchset","link":{links}{entries}}}"#)
}
