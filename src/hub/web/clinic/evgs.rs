//! The EVGS form that a clinician corrects and signs, and signed forms over time.

use anyhow::Result;
use maud::{Html, html};
use strum::IntoEnumIterator;

use super::desk::{Desk, Fields, day};
use crate::assessment::Side;
use crate::assessment::evgs::{Form, Item, Rating, WORST_SCORE};
use crate::hub::care::{Scores, refuse};
use crate::hub::store::{FormOf, SignedForm};
use crate::report::{capitalised, counted};

fn field(side: Side, item: Item) -> String {
    format!("{side}_{item}")
}

pub fn read(form: &Fields) -> Result<Scores> {
    let cells = Item::iter().flat_map(|item| Side::BOTH.map(|side| (side, item)));
    let scored = cells.filter(|&(side, item)| form.has(&field(side, item))).map(|(side, item)| {
        match form.parsed(&field(side, item))? {
            score @ 0..=WORST_SCORE => Ok((side, item, score)),
            _ => refuse!("A score is 0, 1 or 2."),
        }
    });
    scored.collect()
}

/// Each item with what gaitd found, the picture that `still` has of it, and the choice of a score.
pub fn editor(
    found: &Form,
    signed: Option<&SignedForm>,
    still: impl Fn(Side, Item) -> Option<String>,
) -> Html {
    let chosen = signed.map_or_else(|| Scores::from(found), |signed| signed.scores.clone());
    html! {
        div.sheet { @for item in Item::iter() {
            div.item {
                h3 { (item as u8) ". " (item.rule().label) small { (capitalised(item.rule().quantity)) ". " (item.rule().describe_bands()) } }
                @for side in Side::BOTH {
                    div.leg {
                        @if let Some(still) = still(side, item) {
                            a href=(still) target="_blank" { img src=(still) loading="lazy" alt={ "The " (side) " leg at that moment" }; }
                        }
                        fieldset aria-label={ (item.rule().label) ", " (side) } {
                            p { b { (capitalised(&side.to_string())) } " " (evidence(item, found.get(side, item))) }
                            div.scores { @for score in [Some(0), Some(1), Some(2), None] {
                                label {
                                    input type="radio" name=(field(side, item)) value=(score.map(|it| it.to_string()).unwrap_or_default())
                                        checked[chosen.get(side, item) == score] aria-label=[score.is_none().then_some("unscored")];
                                    span { @match score { Some(score) => (score), None => "–" } }
                                }
                            } }
                        }
                    }
                }
            }
        } }
    }
}

fn evidence(item: Item, rating: Option<&Rating>) -> Html {
    let Some(rating) = rating else { return html! { span.soft { "not seen" } } };
    let doubts = [
        (rating.is_proposal(item), "proposal"),
        (rating.is_near_edge(item), "near a band's edge"),
        (rating.is_disputed(), "the network disagrees"),
    ];
    let doubts: Vec<_> = doubts.iter().filter(|doubt| doubt.0).map(|doubt| doubt.1).collect();
    html! {
        span.soft {
            @match rating.reading() {
                Some(reading) => { (item.rule().describe(reading.value)) ", which scores " },
                None => "the network says ",
            }
            (rating.score)
            @if rating.reading().is_none() && rating.score == 1 { " or 2" }
        }
        @if !doubts.is_empty() { small.down { (capitalised(&doubts.join(" · "))) } }
    }
}

pub fn total(scores: &Scores, side: Side, others: &[&Scores]) -> Html {
    let total = scores.total_shared_with(side, others);
    html! { @if total.items == 0 { "–" } @else { b { (total.score) } span.soft { " on " (counted(total.items.into(), "item")) } } }
}

/// What was signed, beside what gaitd had found wherever that differs.
pub fn signed(desk: &Desk, form: &SignedForm) -> Html {
    let show = |score: Option<u8>| score.map_or("–".into(), |score| score.to_string());
    html! {
        p.notice.good { "Signed by " (form.signature.by) ", " (desk.moment(form.signature.at)) "." }
        table.list.tight {
            thead { tr { @for title in ["Item", "Left", "Right"] { th scope="col" { (title) } } } }
            tbody {
                @for item in Item::iter() { tr {
                    th scope="row" { (item as u8) ". " (item.rule().label) }
                    @for side in Side::BOTH { td {
                        @let [is, was] = [&form.scores, &form.found].map(|scores| scores.get(side, item));
                        b { (show(is)) }
                        @if is != was { span.soft { @if was.is_some() { " corrected from " (show(was)) } @else { " by eye" } } }
                    } }
                } }
                tr { th scope="row" { b { "Total" } } @for side in Side::BOTH { td { (total(&form.scores, side, &[])) } } }
            }
        }
    }
}

/// `forms` are newest first. Totals are over the items that all forms under the same conditions have.
pub fn over_time(desk: &Desk, forms: &[SignedForm]) -> Html {
    html! {
        section.card #evgs {
            h2 { "Edinburgh Visual Gait Score" }
            @if forms.is_empty() { p.hint { "No signed form yet. Sign one on a walk's page or in a visit." } } @else {
                table.list {
                    thead { tr { @for title in ["Signed form", "Left", "Right"] { th scope="col" { (title) } } } }
                    tbody { @for form in forms {
                        @let like: Vec<_> = forms.iter().filter(|it| it.conditions == form.conditions).map(|it| &it.scores).collect();
                        @let link = match form.of { FormOf::Walk(id) => format!("/walks/{id}"), FormOf::Visit(id) => format!("/visits/{id}") };
                        tr {
                            th.wraps scope="row" { a href=(link) { (day(desk.date(form.at))) } small { (form.conditions) } }
                            @for side in Side::BOTH { td.whole { (total(&form.scores, side, &like)) } }
                        }
                    } }
                }
                p.hint { "Lower is better. Forms under the same conditions are totalled over the items that they share." }
            }
        }
    }
}
