//! What every page shares. Maud escapes all that is spliced in.

use maud::{DOCTYPE, Html, html};

use super::Person;
use crate::hub::Ward;
use crate::hub::access::Role;

const SECTIONS: [(&str, &str, Role); 7] = [
    ("Ward", "/", Role::Clinician),
    ("Confirm", "/review", Role::Clinician),
    ("Visit", "/visits/new", Role::Clinician),
    ("Patients", "/patients", Role::Clinician),
    ("Walks", "/walks", Role::Clinician),
    ("Fleet", "/fleet", Role::Technician),
    ("Admin", "/admin", Role::Administrator),
];

pub fn page(ward: Ward, title: &str, person: Option<&Person>, main: Html) -> Html {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · gaitd" }
                link rel="icon" href="/icon.svg";
                link rel="stylesheet" href="/hub.css";
                link rel="stylesheet" href="/report.css";
                script src="/hub.js" defer {}
                script src="/idle.js" defer {}
            }
            body {
                @if ward == Ward::Simulated { p.simulated { "Simulated ward: nobody here is real" } }
                header.bar {
                    a.brand href="/" { img src="/icon.svg" alt="" width="28" height="28"; "gaitd" }
                    @if let Some(Person { name, role, .. }) = person {
                        nav aria-label="Sections" {
                            @for (label, path, _) in SECTIONS.iter().filter(|it| role.includes(it.2)) { a href=(path) { (label) } }
                        }
                        form.person method="post" action="/logout" { span { (name) } button { "Sign out" } }
                    }
                }
                p.notice #stale role="alert" hidden { "The hub is not answering, so this page may be out of date." }
                (main)
            }
        }
    }
}

/// A small card in the middle of an empty page.
pub fn dialog(ward: Ward, title: &str, problem: Option<&str>, content: Html) -> Html {
    let main = html! {
        main.dialog.card {
            h1 { (title) }
            @if let Some(problem) = problem { p.notice role="alert" { (problem) } }
            (content)
        }
    };
    page(ward, title, None, main)
}

/// Links to the pages before and after, of which `link` gives the address.
pub fn pager(page: usize, pages: usize, link: impl Fn(usize) -> String) -> Html {
    html! {
        @if pages > 1 {
            nav.pager aria-label="Pages" {
                @if page > 0 { a.button href=(link(page - 1)) { "Previous" } }
                span { "Page " (page + 1) " of " (pages) }
                @if page + 1 < pages { a.button href=(link(page + 1)) { "Next" } }
            }
        }
    }
}

/// For a value in a link's query.
pub fn encoded(text: &str) -> String {
    url::form_urlencoded::byte_serialize(text.as_bytes()).collect()
}
