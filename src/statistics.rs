//! Summaries of a list of numbers. Each is `None` for an empty one.

pub fn mean(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    weighted_mean(values.into_iter().map(|value| (value, 1.0)))
}

/// Of pairs of value and weight.
pub fn weighted_mean(values: impl IntoIterator<Item = (f64, f64)>) -> Option<f64> {
    let (sum, total) = values
        .into_iter()
        .fold((0.0, 0.0), |(sum, total), (value, weight)| (sum + weight * value, total + weight));
    (total > 0.0).then(|| sum / total)
}

/// The value that `share` of the others lie below.
pub fn quantile(values: impl IntoIterator<Item = f64>, share: f64) -> Option<f64> {
    let mut sorted: Vec<f64> = values.into_iter().collect();
    sorted.sort_by(f64::total_cmp);
    let place = share * sorted.len().checked_sub(1)? as f64;
    let (below, above) = (sorted[place.floor() as usize], sorted[place.ceil() as usize]);
    Some(below + place.fract() * (above - below))
}

pub fn median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    quantile(values, 0.5)
}

/// Of two in the middle, the higher: it is always one of the values, which it reorders.
pub fn upper_median<T: Copy + Into<f64>>(values: &mut [T]) -> Option<T> {
    let order = |a: &T, b: &T| f64::total_cmp(&(*a).into(), &(*b).into());
    (!values.is_empty()).then(|| *values.select_nth_unstable_by(values.len() / 2, order).1)
}

/// The highest value less the lowest.
pub fn spread(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let bounds =
        values.into_iter().map(|value| (value, value)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
    bounds.map(|(low, high)| high - low)
}
