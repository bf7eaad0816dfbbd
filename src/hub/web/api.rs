//! Records for other programs, a page at a time in the order of arrival.
//!
//! An unknown parameter is refused: a filter that was silently ignored would give wrong data.

use axum::Json;
use axum::extract::{Query, State};
use axum::http::{HeaderMap, header};
use axum::response::IntoResponse;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{App, Result, Route, Who};
use crate::hub::fhir;
use crate::hub::store::Stored;

const USUAL_PAGE: u32 = 100;
const LARGEST_PAGE: u32 = 1000;

pub fn routes() -> Vec<Route> {
    vec![
        Route::get("/api/v1/assessments", Who::Clinician, assessments).with_tokens(),
        Route::get("/fhir/Observation", Who::Clinician, observations).with_tokens(),
    ]
}

#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Page {
    #[serde(default)]
    after: i64,
    #[serde(alias = "_count")]
    limit: Option<u32>,
}

impl Page {
    fn size(self) -> u32 {
        self.limit.unwrap_or(USUAL_PAGE).min(LARGEST_PAGE)
    }

    async fn read(self, app: &App) -> Result<Vec<Stored>> {
        app.with_store(move |store| store.records_after(self.after, self.size())).await
    }
}

pub async fn assessments(State(app): State<App>, Query(page): Query<Page>) -> Result<Json<Value>> {
    let stored = page.read(&app).await?;
    let records: Vec<_> = stored.iter().map(|stored| &stored.record).collect();
    let after = stored.last().map_or(page.after, |last| last.seq);
    Ok(Json(json!({"assessments": records, "after": after})))
}

pub async fn observations(
    State(app): State<App>,
    headers: HeaderMap,
    Query(page): Query<Page>,
) -> Result<impl IntoResponse> {
    let stored = page.read(&app).await?;
    let header = |name| headers.get(name).and_then(|value| value.to_str().ok());
    let link = |relation, after| {
        let scheme = header("x-forwarded-proto").unwrap_or("http");
        let host = header("x-forwarded-host").or(header("host")).unwrap_or("localhost");
        let url =
            format!("{scheme}://{host}/fhir/Observation?_count={}&after={after}", page.size());
        json!({"relation": relation, "url": url})
    };
    let last_of_full_page = stored.last().filter(|_| stored.len() == page.size() as usize);
    let next = last_of_full_page.map(|last| link("next", last.seq));
    let links: Vec<_> = [link("self", page.after)].into_iter().chain(next).collect();
    let mut bundle = json!({"resourceType": "Bundle", "type": "searchset", "link": links});
    if !stored.is_empty() {
        bundle["entry"] = stored.iter().map(|stored| fhir::entry(&stored.record)).collect();
    }
    Ok(([(header::CONTENT_TYPE, "application/fhir+json")], Json(bundle)))
}
