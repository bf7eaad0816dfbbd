//! What holds for every request: forms from other sites are refused, pages stay out of frames and
//! caches, and a person gets a page where a program gets a line of text.

use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use maud::html;

use super::{App, layout};

const LONGEST_REFUSAL_BYTES: usize = 4096;

pub async fn every_request(State(app): State<App>, request: Request, next: Next) -> Response {
    let wants_page = wants_page(request.headers());
    let mut response = if !request.method().is_safe() && is_from_another_site(request.headers()) {
        (StatusCode::FORBIDDEN, "This form came from another site.").into_response()
    } else {
        next.run(request).await
    };
    if wants_page && is_plain_refusal(&response) {
        response = as_page(&app, response).await;
    }
    for (name, value) in [
        (
            header::CONTENT_SECURITY_POLICY,
            "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
        ),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "same-origin"),
        (header::CACHE_CONTROL, "no-store"),
    ] {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

pub fn text_of<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}

/// True of links and forms, and not of scripts.
pub fn wants_page(headers: &HeaderMap) -> bool {
    text_of(headers, "accept").is_some_and(|accept| accept.contains("text/html"))
}

/// Browsers send the first header over HTTPS and loopback, and the second with any form.
fn is_from_another_site(headers: &HeaderMap) -> bool {
    let header = |name| text_of(headers, name);
    match (header("sec-fetch-site"), header("origin")) {
        (Some(site), _) => site != "same-origin",
        (None, Some(origin)) => origin.split_once("://").map(|(_, host)| host) != header("host"),
        (None, None) => false,
    }
}

fn is_plain_refusal(response: &Response) -> bool {
    let kind = text_of(response.headers(), "content-type").unwrap_or_default();
    response.status() >= StatusCode::BAD_REQUEST && kind.starts_with("text/plain")
}

async fn as_page(app: &App, response: Response) -> Response {
    let status = response.status();
    let title = match status {
        StatusCode::NOT_FOUND => "Not found",
        StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => "Not allowed",
        _ => "That did not work",
    };
    let reason = axum::body::to_bytes(response.into_body(), LONGEST_REFUSAL_BYTES).await;
    let content = html! {
        p { (String::from_utf8_lossy(&reason.unwrap_or_default())) }
        p { "Go back, or to the " a href="/" { "first page" } "." }
    };
    (status, layout::dialog(app.ward, title, None, content)).into_response()
}
