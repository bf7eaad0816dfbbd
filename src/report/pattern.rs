//! The gait pattern, the measured signs for and against it, and where the network looked.

use maud::{Html, html};

use super::svg::{Scale, drawing};
use super::{capitalised, number};
use crate::assessment::{Assessment, Pattern, Verdict};
use crate::clinical;

const SIZE: [f64; 2] = [330.0, 84.0];
const ACROSS: Scale = Scale { values: [0.0, 100.0], places: [8.0, 316.0] };

pub fn section(walk: &Assessment) -> Html {
    html! {
        @if let Some(verdict) = &walk.pattern {
            section.pattern {
                h2 { "Gait pattern" }
                @match verdict {
                    Verdict::Named(pattern) => (named(walk, pattern)),
                    Verdict::Withheld(doubt) => p { "Withheld: " (doubt) "." },
                }
            }
        }
    }
}

fn named(walk: &Assessment, pattern: &Pattern) -> Html {
    let signs = clinical::signs(walk, pattern);
    let (agreeing, others): (Vec<_>, Vec<_>) = signs.iter().partition(|sign| sign.agrees());
    let list = |heading: &str, signs: &[&clinical::Sign]| {
        html! {
            @if !signs.is_empty() {
                dt { (heading) }
                dd {
                    @for (index, sign) in signs.iter().enumerate() {
                        @let unit = if sign.unit == "cm" { "\u{a0}cm" } else { sign.unit };
                        @if index > 0 { " · " }
                        (sign.name) " " b { (number(sign.value, 0)) (unit) }
                        " (expected " (if sign.expects_above { "over" } else { "under" }) " " (number(sign.limit, 0)) ")"
                    }
                }
            }
        }
    };
    html! {
        p {
            b { (capitalised(&pattern.to_string())) }
            " " span.note { "Probability " (number(pattern.probability, 2)) ", from a network. A sign, not a diagnosis." }
        }
        @if signs.is_empty() {
            p.note { "None of this pattern's signs could be measured in this walk." }
        } @else {
            dl.withheld { (list("Agrees", &agreeing)) (list("Disagrees", &others)) }
        }
        @if !pattern.attention.is_empty() { div.columns { (attention(&pattern.attention)) div {} } }
    }
}

fn attention(weights: &[f64]) -> Html {
    let (even, width_pct) = (1.0 / weights.len() as f64, 100.0 / weights.len() as f64);
    let y =
        Scale::covering(weights.iter().copied().chain([0.0, 2.0 * even]), [SIZE[1] - 16.0, 4.0]);
    let content = html! {
        @for (frame, &weight) in weights.iter().enumerate() {
            rect.phase x=(ACROSS.at(frame as f64 * width_pct)) width=(ACROSS.between(0.0, width_pct))
                y=(y.at(weight)) height=(y.between(0.0, weight)) {}
        }
        line.axis x1=(ACROSS.places[0]) x2=(ACROSS.places[1]) y1=(y.at(even)) y2=(y.at(even)) {}
        @for percent in ACROSS.ticks(5.0) {
            text.middle x=(ACROSS.at(percent)) y=(SIZE[1] - 4.0) { (percent) @if percent == 100.0 { "%" } }
        }
    };
    html! {
        figure {
            (drawing(SIZE, "The network's attention over the gait cycle", content))
            figcaption { "The network's attention from one contact of the left foot to its next. The line is an even spread." }
        }
    }
}
