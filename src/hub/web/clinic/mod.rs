//! The clinicians' pages.

mod chart;
mod compare;
mod desk;
mod evgs;
mod parts;
mod patient;
mod patients;
mod review;
mod signature;
mod trends;
mod video;
mod visit;
mod walk;
mod walks;
mod ward;

use super::route::Route;

pub fn routes() -> Vec<Route> {
    let by_subject = [
        ward::routes(),
        review::routes(),
        patients::routes(),
        patient::routes(),
        signature::routes(),
        walks::routes(),
        walk::routes(),
        visit::routes(),
        video::routes(),
        compare::routes(),
    ];
    by_subject.into_iter().flatten().collect()
}
