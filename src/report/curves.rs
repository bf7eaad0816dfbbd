//! Mean joint curves over the bands of healthy people.

use maud::{Markup, html};

use super::number;
use super::svg::{Scale, drawing, points};
use crate::assessment::{Assessment, LegJoint, Side};
use crate::clinical::{self, ADULT_YEARS, BAND_POINTS};

const SIZE: [f64; 2] = [230.0, 150.0];
const ACROSS: Scale = Scale { values: [0.0, 100.0], places: [26.0, 218.0] };
/// With the least range of each chart, so that walks can be compared by eye.
const JOINTS: [(&str, [f64; 2]); 3] = [
    ("Hip flexion", [-25.0, 55.0]),
    ("Knee flexion", [-15.0, 75.0]),
    ("Ankle dorsiflexion", [-40.0, 30.0]),
];

pub fn section(walk: &Assessment, age_years: Option<u8>) -> Markup {
    let group = if age_years.is_some_and(|age| age < ADULT_YEARS) { "children" } else { "adults" };
    html! {
        @if !walk.curves_deg.is_empty() {
            section {
                h2 { "Joint angles" span.key { i.left { "━━ left" } i.right { "╍╍ right" } } }
                div.charts { @for index in 0..JOINTS.len() { (chart(walk, index, age_years)) } }
                p.note {
                    "Degrees over the gait cycle, from one contact of a foot to its next. Bands: healthy " (group)
                    " at their own pace, one and two standard deviations. The hip assumes a normal pelvic tilt."
                }
            }
        }
    }
}

fn chart(walk: &Assessment, index: usize, age_years: Option<u8>) -> Markup {
    let (title, least_range) = JOINTS[index];
    let curves = Side::BOTH.map(|side| (side, walk.curves_deg.get(&LegJoint::of(side)[index])));
    let band = clinical::joint_band(LegJoint::of(Side::Left)[index], age_years);
    let measured = curves.iter().flat_map(|(_, curve)| curve.iter().copied().flatten().copied());
    let y = Scale::covering(measured.chain(least_range), [SIZE[1] - 18.0, 6.0]);
    let place = |point: usize, count: usize, degrees| {
        [ACROSS.at(100.0 * point as f64 / (count - 1).max(1) as f64), y.at(degrees)]
    };
    let outline = |deviations| {
        let edge = |limit: usize| {
            (0..BAND_POINTS)
                .map(move |at| place(at, BAND_POINTS, band[at].within(deviations)[limit]))
        };
        points(edge(0).chain(edge(1).rev()))
    };
    let content = html! {
        polygon.band.wide points=(outline(2.0)) {}
        polygon.band points=(outline(1.0)) {}
        @for degrees in y.ticks(6.0) {
            line.grid.axis[degrees == 0.0] x1=(ACROSS.places[0]) x2=(ACROSS.places[1]) y1=(y.at(degrees)) y2=(y.at(degrees)) {}
            text.end x="22" y=(y.at(degrees)) dy="3" { (number(degrees, 0)) }
        }
        @for percent in ACROSS.ticks(5.0) {
            text.middle x=(ACROSS.at(percent)) y=(SIZE[1] - 4.0) { (percent) @if percent == 100.0 { "%" } }
        }
        @for (side, curve) in curves {
            @if let Some(curve) = curve {
                polyline class={ "curve " (side) }
                    points=(points(curve.iter().enumerate().map(|(at, &degrees)| place(at, curve.len(), degrees)))) {}
            }
        }
    };
    let missing =
        curves.iter().filter(|(_, curve)| curve.is_none()).map(|(side, _)| side.to_string());
    let missing = missing.collect::<Vec<_>>().join(" and ");
    html! {
        figure {
            figcaption { (title) @if !missing.is_empty() { small { " (" (missing) " withheld)" } } }
            (drawing(SIZE, &format!("{title} over the gait cycle"), content))
        }
    }
}
