//! `gaitd models score-children` and `rate`: how the Edinburgh Visual Gait Score comes out.

use std::io::{Write, stdout};
use std::path::Path;

use anyhow::{Context, Result};
use strum::IntoEnumIterator;

use super::ModelArgs;
use crate::assessment::evgs::{Form, Item};
use crate::cli::dataset::Children;
use crate::clinical::evgs::join;
use crate::nets::dataset::Reader;
use crate::nets::evgs::{Clip, EvgsNetwork};

/// One item of one leg: whether it is atypical, and whether each source says so.
struct Case {
    item: Item,
    truth: bool,
    measured: Option<bool>,
    network: Option<bool>,
}

#[derive(Debug, PartialEq)]
struct Figures {
    answered: f64,
    accuracy: f64,
    /// Of the atypical class.
    f1: f64,
}

type Source = fn(&Case) -> Option<bool>;
/// As on the form, the network answers only what was not measured.
const FORM: Source = |case| case.measured.or(case.network);

pub fn score_children(
    network: &EvgsNetwork,
    children: &Children,
    models: &ModelArgs,
) -> Result<()> {
    let mut cases = Vec::new();
    children.film(models, |_, child, mut walks| {
        walks.iter_mut().for_each(|(walk, poses)| network.read(walk, poses));
        let (form, truth) = (join(walks.iter().map(|(walk, _)| walk)), child.form());
        for (side, item) in Form::places() {
            let (measured, network) =
                form.get(side, item).map_or((None, None), |rating| match rating.reading() {
                    Some(reading) => (Some(rating.score), reading.network_score),
                    None => (None, Some(rating.score)),
                });
            let [measured, network] = [measured, network].map(|score| score.map(|it| it > 0));
            cases.push(Case { item, truth: truth.get(side, item).score > 0, measured, network });
        }
        Ok(())
    })?;

    let columns = |item| {
        let cases: Vec<_> = cases.iter().filter(|case| case.item == item).collect();
        let sources: [Source; 4] = [FORM, |_| None, |case| case.measured, |case| case.network];
        let [form, none, measured, network] = sources.map(|source| figures(&cases, source));
        [form.answered, form.accuracy, form.f1, none.accuracy, measured.accuracy, network.accuracy]
    };
    let rows: Vec<_> = Item::iter().map(|item| (item.to_string(), columns(item))).collect();
    let means =
        std::array::from_fn(|at| rows.iter().map(|row| row.1[at]).sum::<f64>() / rows.len() as f64);
    let mut out = stdout().lock();
    writeln!(
        out,
        "| item | scored | right | F1 | commoner answer | measured alone | network alone |"
    )?;
    writeln!(out, "|---|---|---|---|---|---|---|")?;
    for (name, columns) in rows.into_iter().chain([("all".into(), means)]) {
        let [scored, right, f1, commoner, measured, network] = columns.map(|share| 100.0 * share);
        writeln!(
            out,
            "| {name} | {scored:.0}% | {right:.1}% | {:.2} | {commoner:.1}% | {measured:.1}% | {network:.1}% |",
            f1 / 100.0
        )?;
    }
    Ok(())
}

/// Of one item's cases. One that the source leaves unscored counts as the commoner answer.
fn figures(cases: &[&Case], source: Source) -> Figures {
    let share = |holds: &dyn Fn(&Case) -> bool| {
        cases.iter().filter(|case| holds(case)).count() as f64 / cases.len() as f64
    };
    let atypical = share(&|case| case.truth);
    let answer = |case: &Case| source(case).unwrap_or(atypical > 0.5);
    Figures {
        answered: share(&|case| source(case).is_some()),
        accuracy: share(&|case| answer(case) == case.truth),
        f1: 2.0 * share(&|case| answer(case) && case.truth)
            / (share(&answer) + atypical).max(f64::MIN_POSITIVE),
    }
}

pub fn rate(network: &EvgsNetwork, folder: &Path) -> Result<()> {
    let mut dataset = Reader::open(folder, network.format, &network.format.inputs())?;
    while let Some((mut labels, clips)) = dataset.next_walk()? {
        let log_odds = |inputs: Vec<Vec<u8>>| {
            let [patches, foreground] = inputs.try_into().ok().context("a clip has two inputs")?;
            network.log_odds(&Clip { patches, foreground })
        };
        labels["log_odds"] = clips.into_iter().map(log_odds).collect::<Result<Vec<_>>>()?.into();
        writeln!(stdout(), "{labels}")?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_measurement_goes_before_the_network_and_an_unscored_item_counts_as_the_commoner_answer() {
        let cases = [
            (true, Some(false), Some(true)),
            (true, None, Some(true)),
            (true, None, None),
            (false, None, None),
        ]
        .map(|(truth, measured, network)| Case {
            item: Item::HeelLift,
            truth,
            measured,
            network,
        });
        let found = figures(&cases.each_ref(), FORM);
        assert_eq!(found, Figures { answered: 0.5, accuracy: 0.5, f1: 2.0 / 3.0 });
    }
}
