//! The measures of a walk, against the usual range where there is one.

use maud::{Html, html};

use super::svg::{Scale, drawing};
use super::{capitalised, number};
use crate::assessment::{Assessment, Measure, Side, rounded};
use crate::clinical::{self, Norm};

/// A measure, or the left and the right of a pair.
struct Row {
    label: String,
    measure: Measure,
    values: Vec<(Option<Side>, f64)>,
}

pub fn headlines(walk: &Assessment) -> Html {
    use Measure::*;
    html! {
        dl.headlines {
            @for measure in [SteadySpeed, Speed, Cadence, StepLength] {
                div {
                    dt { (if measure == Speed { "Speed, whole walk" } else { measure.label() }) }
                    @if let Some(&value) = walk.measures.get(&measure) {
                        dd {
                            b { (number(value, decimals(measure))) }
                            @if let (Speed, Some(&doubt)) = (measure, walk.measures.get(&SpeedUncertainty)) {
                                " ± " (number(doubt.max(0.01), 2))
                            }
                            " " (measure.unit())
                        }
                    } @else {
                        dd.absent { "withheld" }
                    }
                }
            }
        }
    }
}

/// Without an age there are no ranges.
pub fn tables(walk: &Assessment, age_years: Option<u8>) -> Html {
    let (pace, posture): (Vec<_>, Vec<_>) =
        rows(walk).into_iter().partition(|row| row.measure < Measure::StepTimeSymmetry);
    let groups = [("Pace and rhythm", pace), ("Symmetry and posture", posture)];
    html! {
        div.columns {
            @for (title, rows) in groups.iter().filter(|(_, rows)| !rows.is_empty()) {
                section {
                    h2 { (title) }
                    table { @for row in rows { (table_row(row, age_years.and_then(|age| clinical::norm(row.measure, age)))) } }
                    @if rows.iter().any(|row| row.measure.name().contains("symmetry")) {
                        p.note { "Symmetry is 0 when even, and positive when the left is longer." }
                    }
                }
            }
        }
    }
}

fn rows(walk: &Assessment) -> Vec<Row> {
    let mut rows: Vec<Row> = Vec::new();
    for (&measure, &value) in &walk.measures {
        if matches!(measure, Measure::Speed | Measure::SpeedUncertainty) {
            continue;
        }
        let sided = Side::BOTH.into_iter().find_map(|side| {
            let rest = measure.label().strip_prefix(&capitalised(&format!("{side} ")))?;
            Some((Some(side), rest))
        });
        let (side, label) = sided.unwrap_or((None, measure.label()));
        let label = capitalised(label);
        match rows.iter_mut().find(|row| row.label == label) {
            Some(row) => row.values.push((side, value)),
            None => rows.push(Row { label, measure, values: vec![(side, value)] }),
        }
    }
    rows
}

fn table_row(row: &Row, norm: Option<Norm>) -> Html {
    let decimals = decimals(row.measure);
    // Judged as printed, so that no value is marked for lying outside a range that shows it inside.
    let usual = norm.map(|norm| norm.usual().map(|limit| rounded(limit, decimals)));
    let outside = |value: f64| {
        let ([low, high], value) = (usual?, rounded(value, decimals));
        (value < low).then_some(("▼", "below")).or((value > high).then_some(("▲", "above")))
    };
    html! {
        tr {
            th scope="row" { (row.label) }
            td.value {
                @for &(side, value) in &row.values {
                    span.outside[outside(value).is_some()] {
                        @if let Some(side) = side { i class=(side) { (initial(side)) } " " }
                        @if let Some((arrow, word)) = outside(value) {
                            small role="img" aria-label={ (word) " the usual range" } { (arrow) }
                        }
                        (number(value, decimals))
                    }
                }
            }
            td.unit { (row.measure.unit().replace("steps", "")) }
            @if let Some((norm, usual)) = norm.zip(usual) {
                td.range { (range_bar(row, norm, usual.map(|limit| number(limit, decimals)))) }
            } @else { td {} }
        }
    }
}

fn range_bar(row: &Row, norm: Norm, limits: [String; 2]) -> Html {
    // A value beyond these ends is drawn at the end.
    let [least, most] = norm.within(4.5);
    let (x, [low, high]) = (Scale { values: [least, most], places: [4.0, 106.0] }, norm.usual());
    let content = html! {
        line.axis x1="4" x2="106" y1="5" y2="5" {}
        rect.band x=(x.at(low)) width=(x.between(low, high)) y="1" height="8" rx="2" {}
        @for (limit, text) in [low, high].into_iter().zip(&limits) {
            text.middle x=(x.at(limit)) y="19" { (text) }
        }
        @for &(side, value) in &row.values {
            @let at = x.at(value.clamp(least, most));
            @match side {
                Some(Side::Right) => circle.ring.right cx=(at) cy="5" r="3.5" {},
                _ => circle.dot.left[side.is_some()] cx=(at) cy="5" r="3.2" {},
            }
        }
    };
    drawing([110.0, 21.0], &format!("usual range {} to {}", limits[0], limits[1]), content)
}

pub fn initial(side: Side) -> &'static str {
    ["L", "R"][side as usize]
}

/// Fewer than are stored, since video supports no more.
pub fn decimals(measure: Measure) -> u8 {
    measure.decimals().saturating_sub(1)
}
