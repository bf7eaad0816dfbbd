//! One form from several walks of one person.

use super::HEEL_NEVER_DOWN_PCT;
use crate::assessment::evgs::{Form, Rating, Reading, Source};
use crate::assessment::{Assessment, WalkId, rounded};

/// Each item comes from the best evidence there is: the leg on the camera's side, else the far
/// leg, else the network.
pub fn join<'a>(walks: impl IntoIterator<Item = &'a Assessment> + Clone) -> Form {
    let mut form = Form::default();
    for (side, item) in Form::places() {
        let mut ratings: Vec<(WalkId, &Rating)> = (walks.clone().into_iter())
            .filter_map(|walk| Some((walk.id, walk.evgs.get(side, item)?)))
            .collect();
        let is_far = |rating: &Rating| rating.reading().map(|reading| reading.far_leg);
        if ratings.iter().any(|(_, rating)| is_far(rating) == Some(false)) {
            ratings.retain(|(_, rating)| is_far(rating) != Some(true));
        }
        let readings = ratings.iter().filter_map(|(id, rating)| Some((*id, rating.reading()?)));
        if let Some(reading) = pooled(readings.collect()) {
            form.insert(side, item, Rating::measured(item, reading));
        }
        let mut opinions: Vec<u8> = (ratings.iter())
            .filter_map(|(_, rating)| match &rating.source {
                Source::Measured(reading) => reading.network_score,
                Source::Network => Some(rating.score),
            })
            .collect();
        opinions.sort_unstable();
        // Of two in the middle the lower, since a false alarm is the costlier mistake.
        if let Some(&score) = opinions.get(opinions.len().saturating_sub(1) / 2) {
            form.add_network_score(side, item, score);
        }
    }
    form
}

/// The mean over all strides, with the moment and the figure of the walk nearest to it.
fn pooled(mut readings: Vec<(WalkId, &Reading)>) -> Option<Reading> {
    readings.sort_by(|a, b| a.1.value.total_cmp(&b.1.value));
    // "Never down" is no time, and cannot be averaged with times: the middle walk says which it is.
    let never = |reading: &Reading| reading.value == HEEL_NEVER_DOWN_PCT;
    let kind = never(readings.get(readings.len() / 2)?.1);
    readings.retain(|(_, reading)| never(reading) == kind);

    let strides: f64 = readings.iter().map(|(_, it)| f64::from(it.strides)).sum();
    let mean =
        readings.iter().map(|(_, it)| it.value * f64::from(it.strides)).sum::<f64>() / strides;
    let distance = |reading: &Reading| (reading.value - mean).abs();
    let &(id, nearest) = readings.iter().min_by(|a, b| distance(a.1).total_cmp(&distance(b.1)))?;
    Some(Reading {
        value: rounded(mean, 1),
        strides: strides as u8,
        network_score: None,
        walk: Some(id),
        ..nearest.clone()
    })
}
