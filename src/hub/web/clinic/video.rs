//! A phone video in a visit: taking it in, picking the walker, and showing its frames.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::FileExt;
use std::pin::Pin;

use anyhow::Result;
use axum::body::{Body, HttpBody};
use axum::extract::Path;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Redirect, Response};
use maud::{Html, html};
use uuid::Uuid;

use super::desk::{Desk, Fields, day, failure, found};
use super::parts;
use crate::assessment::evgs::Item;
use crate::assessment::{Side, WalkId};
use crate::hub::care::refuse;
use crate::hub::care::videos::{self, Progress, Upload, Video};
use crate::hub::store::{Assignment, Patient, Visit};
use crate::hub::web::protect::text_of;
use crate::hub::web::{self, Route, Who};
use crate::wire::{Record, Subject};

/// A video is served in pieces of this size, so that memory stays level.
const PIECE_BYTES: u64 = 1 << 21;

pub fn routes() -> Vec<Route> {
    vec![
        Route::post("/visits/{id}/videos", Who::Clinician, upload),
        Route::post("/visits/{id}/videos/{video}", Who::Clinician, decide),
        Route::get("/visits/{id}/videos/{video}/{file}", Who::Clinician, file),
    ]
}

/// The address of a walk's picture, while its video is kept.
pub fn still(
    visit: i64,
    videos: &[Video],
    walk: WalkId,
    of: Option<(Side, Item)>,
) -> Option<String> {
    let video = videos.iter().find(|video| video.walks().iter().any(|it| it.id() == walk))?;
    Some(format!("/visits/{visit}/videos/{}/{}", video.id, videos::still_name(walk, of)))
}

pub fn card(
    desk: &Desk,
    &Visit { id: visit, at, .. }: &Visit,
    patient: &Patient,
    videos: &[Video],
    results: &[(Assignment, Record)],
) -> Html {
    html! {
        section.card.off-paper #videos {
            h2 { "Phone video" }
            p.hint {
                "Film from the side, in both directions, and from the front. Keep the phone still, with the whole body in view. "
                "The hub deletes a video when the form is signed, or after a day."
            }
            @let edit = html! { a href={ "/patients/" (patient.id) "/edit" } { "Edit" } };
            @match patient.details.height_m {
                Some(height_m) => p.hint {
                    "Speed and lengths will rest on a height of " (format!("{:.0}", 100.0 * height_m)) " cm. If it was another on that day, change it first, under " (edit) "."
                },
                None => p.notice { "Without their height there is no speed or step length. Add it first, under " (edit) "." },
            }
            form.row method="post" action={ "/visits/" (visit) "/videos" } data-upload {
                input.grow type="file" accept="video/*" multiple required aria-label="Videos";
                button { "Upload" }
            }
            @for video in videos {
                @let action = format!("/visits/{visit}/videos/{}", video.id);
                div.video data-live {
                    @match &video.progress {
                        Progress::Analysing => p.waiting role="status" { "Analysing the video…" },
                        Progress::Failed(why) => p.notice { (why) },
                        Progress::Done { walks, filmed } => {
                            @if let Some(filmed) = filmed.map(|it| desk.date(it)).filter(|&it| it != desk.date(at)) {
                                p.notice {
                                    strong { "This file is dated " (day(filmed)) "," } " and its walks would count for " (day(desk.date(at)))
                                    ". If it was filmed then, upload it to a visit of that day."
                                }
                            }
                            video src={ (action) "/" (videos::FILM) } controls muted playsinline preload="metadata" {}
                            @let is_taken = |walk: &&Subject| results.iter().any(|(_, it)| it.subject.id() == walk.id());
                            @let open: Vec<_> = walks.iter().filter(|walk| !is_taken(walk)).collect();
                            @if walks.is_empty() {
                                p.notice { "No walk was found. It takes three foot contacts in one direction, with the whole body in view." }
                            } @else if !open.is_empty() {
                                form.stack method="post" action=(action) {
                                    fieldset.picks {
                                        legend { "Tick the walks in which the skeleton is on " (patient.details.name) }
                                        @for walk in open { (choice(walk, still(visit, videos, walk.id(), None))) }
                                    }
                                    div { button.primary { "Use the ticked walks" } }
                                }
                            }
                        }
                    }
                    (parts::post_button(&action, "Delete this video", ("delete", "yes")))
                }
            }
        }
    }
}

fn choice(subject: &Subject, still: Option<String>) -> Html {
    html! {
        @if let Subject::Walk(walk) = subject {
            label.pick {
                input type="checkbox" name="walk" value=(walk.id);
                img src=[still] alt="The walker, halfway through";
                span { (parts::result(subject)) small { (format!("{:.1} to {:.1} s, {} view", walk.start_s, walk.end_s, walk.view)) } }
            }
        }
    }
}

async fn upload(
    desk: Desk,
    Path(id): Path<i64>,
    headers: HeaderMap,
    body: Body,
) -> web::Result<Redirect> {
    let stated_bytes = text_of(&headers, "content-length").and_then(|it| it.parse().ok());
    let (mut upload, height_m) = desk
        .work(move |desk, store| {
            let patient = found(store.patient(found(store.visit(id)?)?.patient)?)?;
            let upload = Upload::begin(&desk.app, id, stated_bytes)?;
            desk.person.audit(
                store,
                &format!("uploaded a video to visit {id}"),
                Some(patient.id),
            )?;
            Ok((upload, patient.details.height_m))
        })
        .await?;
    receive(body, &mut upload.film).await.map_err(failure)?;
    upload.analyse(height_m);
    Ok(Redirect::to(&format!("/visits/{id}")))
}

/// The server reads no more than the request has stated.
async fn receive(mut body: Body, film: &mut File) -> Result<()> {
    while let Some(frame) = std::future::poll_fn(|task| Pin::new(&mut body).poll_frame(task)).await
    {
        let Ok(frame) = frame else { refuse!("The upload broke off. Try again.") };
        if let Some(bytes) = frame.data_ref() {
            tokio::task::block_in_place(|| film.write_all(bytes))?;
        }
    }
    Ok(())
}

async fn decide(
    desk: Desk,
    Path((id, video)): Path<(i64, Uuid)>,
    form: Fields,
) -> web::Result<Redirect> {
    desk.work(move |desk, store| {
        let visit = found(store.visit(id)?)?;
        if form.has("delete") {
            videos::delete(&desk.app, id, Some(video))?;
            desk.person.audit(
                store,
                &format!("deleted a video of visit {id}"),
                Some(visit.patient),
            )?;
        } else {
            let video =
                found(videos::of_visit(&desk.app, id)?.into_iter().find(|it| it.id == video))?;
            let is_ticked =
                |walk: &&Subject| form.all("walk").any(|id| id == walk.id().to_string());
            let ticked: Vec<_> = video.walks().iter().filter(is_ticked).collect();
            if ticked.is_empty() {
                refuse!("Tick at least one walk.");
            }
            for walk in ticked {
                store.enter(walk.clone(), &visit, false, &desk.signature())?;
            }
            desk.changed(
                store,
                visit.patient,
                &format!("picked the walker in a video of visit {id}"),
            )?;
        }
        Ok(Redirect::to(&format!("/visits/{id}")))
    })
    .await
}

async fn file(
    desk: Desk,
    Path((id, video, name)): Path<(i64, Uuid, String)>,
    headers: HeaderMap,
) -> web::Result<Response> {
    let range = text_of(&headers, "range").and_then(|range| {
        let (first, last) = range.strip_prefix("bytes=")?.split_once('-')?;
        Some([first.parse().ok()?, last.parse().unwrap_or(u64::MAX)])
    });
    desk.work(move |desk, store| {
        let patient = found(store.visit(id)?)?.patient;
        let path = found(videos::shown_file(&desk.app, id, video, &name))?;
        desk.person.audit(store, &format!("saw a video of visit {id}"), Some(patient))?;
        match name == videos::FILM {
            true => piece(&File::open(path)?, range.unwrap_or([0, u64::MAX])),
            false => {
                Ok(([(header::CONTENT_TYPE, "image/jpeg")], std::fs::read(path)?).into_response())
            }
        }
    })
    .await
}

fn piece(film: &File, [first, last]: [u64; 2]) -> Result<Response> {
    let size = film.metadata()?.len();
    if first >= size || last < first {
        return Ok(StatusCode::RANGE_NOT_SATISFIABLE.into_response());
    }
    let last = last.min(size - 1).min(first + PIECE_BYTES - 1);
    let mut bytes = vec![0; (last - first + 1) as usize];
    film.read_exact_at(&mut bytes, first)?;
    let headers = [
        (header::CONTENT_TYPE, "video/mp4".into()),
        (header::ACCEPT_RANGES, "bytes".into()),
        (header::CONTENT_RANGE, format!("bytes {first}-{last}/{size}")),
    ];
    Ok((StatusCode::PARTIAL_CONTENT, headers, bytes).into_response())
}
