//! Serves the calibration page to one installer. Its requests are handled one at a time.

use std::net::TcpListener;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::Result;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::middleware::map_response;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::{Value, json};

use super::check_walk::CheckWalk;
use super::fit::{Fit, bed_floor_m};
use super::still::Still;
use crate::calibration::CameraFile;
use crate::config::Config;
use crate::db;
use crate::model::Options;

/// For the last answer to leave, whatever other connections the browser holds open.
const CLOSING_TIME: Duration = Duration::from_secs(2);

pub struct Session {
    config: Config,
    models: Options,
    target: PathBuf,
    earlier: Option<CameraFile>,
    still: Still,
    check: Option<CheckWalk>,
    /// What to tell the installer, once the file is saved.
    summary: Option<String>,
}

type Shared = State<Arc<Mutex<Session>>>;

impl Session {
    pub fn new(
        config: Config,
        models: Options,
        target: PathBuf,
        earlier: Option<CameraFile>,
        still: Still,
    ) -> Self {
        Self { config, models, target, earlier, still, check: None, summary: None }
    }

    fn with_scene(&self, file: CameraFile) -> CameraFile {
        CameraFile { scene: Some(self.still.scene.clone()), ..file }
    }

    fn save(&mut self, file: CameraFile) -> Result<String> {
        let (fit, file) = (Fit::of(&file)?, self.with_scene(file));
        db::replace_file(&self.target, file.to_text()?.as_bytes())?;
        let check = self.check.take().filter(|check| check.file == file);
        let checked = match check.as_ref().and_then(CheckWalk::agreeing_leg) {
            Some(leg) => format!(
                "The check walk measured {:.2} m, {:.1}% from the tape.",
                leg.measured_m,
                leg.error_pct.abs()
            ),
            None => "No check walk has confirmed it.".into(),
        };
        let summary = format!(
            "Saved {}: {} marks fit to {:.1} px, with the camera {:.2} m above the floor. {checked}",
            self.target.display(),
            file.floor_points.len(),
            fit.error_px,
            fit.height_m,
        );
        Ok(self.summary.insert(summary).clone())
    }
}

/// Until the file is saved, which gives its summary, or `stop` is set.
pub fn serve(
    listener: TcpListener,
    key: &str,
    session: Session,
    stop: Arc<AtomicBool>,
) -> Result<Option<String>> {
    let session = Arc::new(Mutex::new(session));
    let app = routes(key).with_state(session.clone());
    let ended = || {
        let (session, stop) = (session.clone(), stop.clone());
        async move {
            while !stop.load(Ordering::Relaxed) && session.lock().unwrap().summary.is_none() {
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        }
    };
    listener.set_nonblocking(true)?;
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let server = axum::serve(tokio::net::TcpListener::from_std(listener)?, app);
        let server = tokio::spawn(server.with_graceful_shutdown(ended()).into_future());
        ended().await;
        let _ = tokio::time::timeout(CLOSING_TIME, server).await;
        anyhow::Ok(())
    })?;
    let mut session = session.lock().unwrap();
    session.check = None;
    Ok(session.summary.take())
}

fn routes(key: &str) -> Router<Arc<Mutex<Session>>> {
    let asset =
        |kind, text: &'static str| get(async move || ([(header::CONTENT_TYPE, kind)], text));
    let routes = [
        ("", asset("text/html; charset=utf-8", include_str!("page.html"))),
        ("page.css", asset("text/css", include_str!("page.css"))),
        ("page.js", asset("text/javascript", include_str!("page.js"))),
        ("icon.svg", asset("image/svg+xml", include_str!("../../hub/web/icon.svg"))),
        ("still.jpg", get(picture)),
        ("file", get(first_draft)),
        ("retake", post(retake)),
        ("fit", post(async |Json(file): Json<CameraFile>| answer(Fit::of(&file)))),
        ("floor", post(floor)),
        ("check", get(progress).post(start_check).delete(stop_check)),
        ("save", post(save)),
    ];
    let wrong_link =
        "Open the whole link that `gaitd calibrate` printed; each run has a new one.\n";
    let headers = [
        (header::CONTENT_SECURITY_POLICY, "default-src 'self'; frame-ancestors 'none'"),
        // Keeps the picture off the disk of the installer's computer.
        (header::CACHE_CONTROL, "no-store"),
    ];
    routes
        .into_iter()
        .fold(Router::new(), |app, (path, route)| app.route(&format!("/{key}/{path}"), route))
        .fallback((StatusCode::NOT_FOUND, wrong_link))
        .layer(map_response(move |response: Response| {
            std::future::ready((headers.clone(), response))
        }))
}

/// A problem is for the installer to read and mend, so it is an answer like any other.
fn answer(outcome: Result<impl serde::Serialize>) -> Json<Value> {
    Json(match outcome {
        Ok(value) => json!({"value": value}),
        Err(problem) => json!({"problem": format!("{problem:#}")}),
    })
}

async fn picture(session: Shared) -> impl IntoResponse {
    ([(header::CONTENT_TYPE, "image/jpeg")], session.lock().unwrap().still.jpeg.clone())
}

/// After a knock, the earlier marks need only be dragged back into place.
async fn first_draft(session: Shared) -> Json<Value> {
    let Session { earlier, still, .. } = &*session.lock().unwrap();
    let earlier = earlier.clone().filter(|file| file.image_size == still.size);
    let file = earlier.unwrap_or_else(|| CameraFile::new(still.size, Vec::new()));
    answer(Ok(CameraFile { scene: None, ..file }))
}

async fn retake(session: Shared) -> Json<Value> {
    let session = &mut *session.lock().unwrap();
    session.check = None;
    answer(Still::take(&session.config, session.still.number + 1).and_then(|still| {
        anyhow::ensure!(
            still.size == session.still.size,
            "The picture's size has changed. Run `gaitd calibrate` again."
        );
        session.still = still;
        Ok(session.still.number)
    }))
}

#[derive(Deserialize)]
struct Drawn {
    file: CameraFile,
    pixels: Vec<[f64; 2]>,
}

async fn floor(Json(Drawn { file, pixels }): Json<Drawn>) -> Json<Value> {
    answer(bed_floor_m(&file, &pixels))
}

#[derive(Deserialize)]
struct Check {
    file: CameraFile,
    taped_m: f64,
}

async fn start_check(session: Shared, Json(check): Json<Check>) -> Json<Value> {
    let session = &mut *session.lock().unwrap();
    session.check = None;
    let file = session.with_scene(check.file);
    let started = CheckWalk::start(&session.config, &session.models, file, check.taped_m);
    answer(started.map(|check| session.check.insert(check).progress()))
}

async fn progress(session: Shared) -> Json<Value> {
    answer(Ok(session.lock().unwrap().check.as_ref().map(CheckWalk::progress)))
}

async fn stop_check(session: Shared) -> Json<Value> {
    session.lock().unwrap().check = None;
    answer(Ok(()))
}

async fn save(session: Shared, Json(file): Json<CameraFile>) -> Json<Value> {
    answer(session.lock().unwrap().save(file))
}
