//! Where and when each foot came down.

use maud::{Html, html};

use super::measures::initial;
use super::svg::{Scale, drawing};
use super::{number, stances_s};
use crate::assessment::{Assessment, Side};

const WIDTH: f64 = 700.0;
const ACROSS: [f64; 2] = [20.0, WIDTH - 14.0];
/// A label needs this much room in its lane.
const LABEL_WIDTH: f64 = 26.0;
/// A shoe pointing right from its heel at the origin, one unit long.
const PRINT: &str = "M0 0Q0-.14.16-.14L.62-.2Q1-.2 1 0Q1 .2.62.2L.16.14Q0 .14 0 0Z";
/// The prints are signs, of no measured size.
const PRINT_LENGTH: f64 = 26.0;

pub fn section(walk: &Assessment) -> Html {
    html! {
        @if !walk.steps.is_empty() {
            section {
                h2 { "Footfalls" }
                div.wide { (prints(walk).unwrap_or_default()) (contacts(walk)) }
            }
        }
    }
}

fn lane(side: Side) -> f64 {
    20.0 + 16.0 * side as usize as f64
}

/// Left labels go above the lanes and right ones below.
fn label(side: Side, x: f64, value: f64) -> Html {
    html! { text class={ "middle " (side) } x=(x) y=([10, 53][side as usize]) { (number(value, 2)) } }
}

/// Only when every step has a length, and follows on from the one before.
fn prints(walk: &Assessment) -> Option<Html> {
    let mut heels = vec![(walk.steps[0].side.other(), 0.0, None)];
    for step in &walk.steps {
        let &(last_side, last_m, _) = heels.last()?;
        let length_m = step.length_m.filter(|_| step.side != last_side)?;
        heels.push((step.side, last_m + length_m, Some(length_m)));
    }
    let x = Scale::covering(heels.iter().map(|heel| heel.1), [ACROSS[0], ACROSS[1] - PRINT_LENGTH]);
    let stride = 2.0 * (x.places[1] - x.places[0]) / walk.steps.len() as f64;
    let length = PRINT_LENGTH.min(0.7 * stride);
    let content = html! {
        @for &(side, heel_m, length_m) in &heels {
            path class={ "shape " (side) } d=(PRINT)
                transform=(format!("translate({} {}) scale({length:.1})", x.at(heel_m), lane(side))) {}
            @if let Some(length_m) = length_m.filter(|_| stride > LABEL_WIDTH) {
                (label(side, x.at(heel_m) + length / 2.0, length_m))
            }
        }
    };
    Some(strip("Footprints along the walk, with each step’s length in metres", content))
}

fn contacts(walk: &Assessment) -> Html {
    let times = Side::BOTH.into_iter().flat_map(|side| stances_s(walk, side)).flatten();
    let x = Scale::covering(times.chain([walk.start_s]), ACROSS);
    let content = html! {
        @for side in Side::BOTH {
            @for [from_s, to_s] in stances_s(walk, side) {
                rect class={ "shape " (side) } x=(x.at(from_s)) width=(x.between(from_s, to_s))
                    y=(lane(side) - 5.0) height="10" rx="2" {}
            }
        }
        @for step in &walk.steps {
            @if 2.0 * x.between(step.end_s - step.time_s, step.end_s) > LABEL_WIDTH {
                (label(step.side, x.at(step.end_s), step.time_s))
            }
        }
    };
    strip("When each foot was on the floor, with each step’s time in seconds", content)
}

fn strip(caption: &str, content: Html) -> Html {
    let content = html! {
        @for side in Side::BOTH {
            text class=(side) x="0" y=(lane(side) + 3.5) { (initial(side)) }
            line.grid x1=(ACROSS[0]) x2=(ACROSS[1]) y1=(lane(side)) y2=(lane(side)) {}
        }
        (content)
    };
    html! { figure { figcaption { (caption) } (drawing([WIDTH, 56.0], caption, content)) } }
}
