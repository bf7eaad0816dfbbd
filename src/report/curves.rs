//! Mean joint curves over the bands of healthy people.

use maud::{Html, html};

use super::svg::{Scale, drawing, points};
use super::{capitalised, number};
use crate::assessment::{Assessment, LegJoint, Side};
use crate::clinical::{self, ADULT_YEARS, BAND_POINTS};

const SIZE: [f64; 2] = [230.0, 150.0];
const ACROSS: Scale = Scale { values: [0.0, 100.0], places: [26.0, 215.0] };
/// With the least range of each chart, so that walks can be compared by eye.
const JOINTS: [(&str, [f64; 2]); 3] = [
    ("Hip flexion", [-25.0, 55.0]),
    ("Knee flexion", [-15.0, 75.0]),
    ("Ankle dorsiflexion", [-40.0, 30.0]),
];

/// One walk's curve on each chart.
struct Line<'a> {
    walk: Option<&'a Assessment>,
    side: Side,
    class: String,
    name: Html,
}

pub fn section(walk: &Assessment, age_years: Option<u8>) -> Html {
    let line = |side: Side| Line {
        walk: Some(walk),
        side,
        class: side.to_string(),
        name: html! { (side) },
    };
    let key = html! { i.left { "━━ left" } i.right { "╍╍ right" } };
    html! { @if !walk.curves_deg.is_empty() { (charts("Joint angles", key, &Side::BOTH.map(line), age_years)) } }
}

/// One leg in two walks, on the same axes.
pub fn compared(
    side: Side,
    [before, after]: [Option<&Assessment>; 2],
    [first, second]: [Html; 2],
    age_years: Option<u8>,
) -> Html {
    let key = html! { i.before { "╍╍ " (first) } i.(side) { "━━ " (second) } };
    let lines = [
        Line { walk: before, side, class: "before".into(), name: first },
        Line { walk: after, side, class: format!("after {side}"), name: second },
    ];
    charts(&capitalised(&format!("{side} leg")), key, &lines, age_years)
}

fn charts(title: &str, key: Html, lines: &[Line; 2], age_years: Option<u8>) -> Html {
    let group = if age_years.is_some_and(|age| age < ADULT_YEARS) { "children" } else { "adults" };
    html! {
        section {
            h2 { (title) span.key { (key) } }
            div.charts { @for index in 0..JOINTS.len() { (chart(lines, index, age_years)) } }
            p.note {
                "Degrees over the gait cycle, from one contact of a foot to its next. Bands: healthy " (group)
                " at their own pace, one and two standard deviations. The hip assumes a normal pelvic tilt."
            }
        }
    }
}

fn chart(lines: &[Line; 2], index: usize, age_years: Option<u8>) -> Html {
    let (title, least_range) = JOINTS[index];
    let curves = lines.each_ref().map(|line| {
        (line, line.walk.and_then(|it| it.curves_deg.get(&LegJoint::of(line.side)[index])))
    });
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
        @for (line, curve) in curves {
            @if let Some(curve) = curve {
                polyline class={ "curve " (line.class) }
                    points=(points(curve.iter().enumerate().map(|(at, &degrees)| place(at, curve.len(), degrees)))) {}
            }
        }
    };
    let missing: Vec<_> = curves.iter().filter(|it| it.1.is_none()).map(|it| &it.0.name).collect();
    html! {
        figure {
            figcaption { (title) @match missing[..] {
                [] => {}
                [name] => small { " (" (name) " withheld)" },
                _ => small { " (withheld)" },
            } }
            (drawing(SIZE, &format!("{title} over the gait cycle"), content))
        }
    }
}
