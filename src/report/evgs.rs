//! The Edinburgh Visual Gait Score as a filled-in form, each item with its evidence.

use maud::{Html, html};
use strum::IntoEnumIterator;

use super::capitalised;
use super::svg::{drawing, points};
use crate::assessment::evgs::{Figure, Form, Item, Rating};
use crate::assessment::{Side, rounded};
use crate::clinical::evgs::{Evidence, Plane};
use crate::pose::Joint;

const SIZE: [f64; 2] = [64.0, 84.0];
/// Of a figure: a height, and where its hips are.
const FIGURE_HEIGHT: f64 = 78.0;
const HIPS: [f64; 2] = [32.0, 41.0];

pub fn form(form: &Form) -> Html {
    html! {
        table.evgs {
            thead { tr {
                th { "Item" }
                @for side in Side::BOTH { th.(side) colspan="2" { (capitalised(&side.to_string())) } }
            } }
            tbody {
                @for item in Item::iter() {
                    @let rule = item.rule();
                    tr {
                        th scope="row" {
                            b { (item as u8) ". " (rule.label) }
                            span.note { (capitalised(rule.quantity)) ". " (rule.describe_bands()) }
                        }
                        @for side in Side::BOTH { (cells(side, item, form.get(side, item))) }
                    }
                }
                tr.total { th scope="row" { "Total" } @for side in Side::BOTH { td colspan="2" { (form.total(side)) } } }
                tr { th scope="row" { "With the proposals" } @for side in Side::BOTH { td colspan="2" { (form.total_with_proposals(side)) } } }
            }
        }
        p.note {
            "0 is typical, 1 a moderate and 2 a marked deviation. Moments are percents of the gait cycle. A proposal counts once a clinician has accepted it. "
            "Compare totals only over the same items. Lengths are scaled to a walker 1.7 m tall."
        }
    }
}

fn cells(side: Side, item: Item, rating: Option<&Rating>) -> Html {
    let rule = item.rule();
    let Some(rating) = rating else {
        let need = match (rule.evidence, rule.plane) {
            (Evidence::Nothing, _) => "score it by eye",
            (_, Plane::Sagittal) => "needs a clear view from the side",
            (_, Plane::Coronal) => "needs a clear view from the front",
        };
        return html! { td.note colspan="2" { "Not scored: " (need) } };
    };
    let reading = rating.reading();
    html! {
        td.figure { @if let Some(figure) = reading.and_then(|it| it.figure.as_ref()) { (pose(figure, side)) } }
        td {
            b.score.outside[rating.score > 0] { (rating.score) }
            @if let Some(reading) = reading {
                " " (rule.describe(reading.value)) " "
                span.note { "Measured at " (reading.cycle_pct) "%, in " (reading.strides) " " @if reading.strides == 1 { "stride" } @else { "strides" } }
            }
            @for remark in remarks(item, rating) { span.note { (remark) } }
        }
    }
}

fn remarks(item: Item, rating: &Rating) -> Vec<String> {
    let Some(reading) = rating.reading() else {
        let degree = (rating.score > 0).then_some("Atypical: it may be a 1 or a 2");
        return degree
            .into_iter()
            .chain(["Proposal, from the network"])
            .map(String::from)
            .collect();
    };
    let other_opinion = if rating.score > 0 { "typical" } else { "atypical" };
    let remarks = [
        reading.far_leg.then(|| "Proposal: the far leg".into()),
        (item.rule().evidence == Evidence::Proxy && !reading.far_leg)
            .then(|| "Proposal: a proxy".into()),
        rating.is_near_edge(item).then(|| "Within error of another score".into()),
        rating.is_disputed().then(|| format!("The network calls it {other_opinion}")),
    ];
    remarks.into_iter().flatten().collect()
}

/// The side that is scored is drawn in its colour, over the other.
fn pose(figure: &Figure, scored: Side) -> Html {
    use Joint::*;
    let place = |joint: Joint, side: Side| -> [f64; 2] {
        let index = Figure::JOINTS.iter().position(|it| *it == joint).expect("it is a figure's");
        let heights = figure.0[side as usize][index];
        [0, 1].map(|axis| rounded(HIPS[axis] + FIGURE_HEIGHT * f64::from(heights[axis]), 1))
    };
    let limbs = |side| {
        let chain = [Wrist, Elbow, Shoulder, Hip, Knee, Ankle, Heel, Toe, Ankle];
        points(chain.into_iter().map(|joint| place(joint, side)))
    };
    let pair = |joint| Side::BOTH.map(|side| place(joint, side));
    let head =
        [0, 1].map(|axis| rounded(pair(Ear).iter().map(|it| it[axis]).sum::<f64>() / 2.0, 1));
    let content = html! {
        circle.other cx=(head[0]) cy=(head[1]) r="4.5" {}
        @for joint in [Shoulder, Hip] { polyline.other points=(points(pair(joint).into_iter())) {} }
        polyline.other points=(limbs(scored.other())) {}
        polyline.ring.(scored) points=(limbs(scored)) {}
    };
    drawing(SIZE, "The pose at that moment", content)
}
