//! One leg's stances and swings, and what a quantity does over the typical one.

use crate::gait::walk::Walk;
use crate::pose::Side;
use crate::statistics::{mean, median};

/// A phase is read at this many even steps, both ends included.
const POINTS: usize = 31;
/// The share of a phase in which the quantity must be seen.
const MIN_SEEN: f64 = 0.8;

pub struct Leg<'a> {
    pub walk: &'a Walk<'a>,
    pub side: Side,
    pub stride_s: f64,
}

#[derive(Clone, Copy)]
pub enum Phase {
    Stance,
    /// The other leg's swing.
    SingleSupport,
    Swing,
}

/// A value, and the moment in one stride that shows it best.
#[derive(Clone, Copy)]
pub struct Sample {
    pub value: f64,
    pub time_s: f64,
    pub strides: usize,
}

/// The times and values of each stride, at the same points of a phase.
pub struct Overlay(Vec<Vec<(f64, Option<f64>)>>);

impl<'a> Leg<'a> {
    pub fn of(walk: &'a Walk<'a>, side: Side) -> Option<Self> {
        let strides =
            walk.swings.windows(3).map(|it| it[2].timing.middle_s - it[0].timing.middle_s);
        Some(Self { walk, side, stride_s: median(strides)? })
    }

    pub fn cycle_pct(&self, time_s: f64) -> u8 {
        let own = self.walk.swings.iter().filter(|swing| swing.side == self.side);
        let after_s = own.map(|swing| time_s - swing.timing.contact_s());
        let after_s = after_s.min_by(|a, b| a.abs().total_cmp(&b.abs())).unwrap_or(0.0);
        (100.0 * after_s / self.stride_s).round().rem_euclid(100.0) as u8
    }

    /// Over that many strides, centred on a time at which it was seen.
    pub fn mean_around(
        &self,
        time_s: f64,
        strides: f64,
        quantity: impl Fn(f64) -> Option<f64>,
    ) -> Option<f64> {
        quantity(time_s)?;
        let offsets = (0..8).map(|eighth| (f64::from(eighth) - 3.5) / 8.0);
        mean(offsets.filter_map(|offset| quantity(time_s + offset * strides * self.stride_s)))
    }

    /// Each one's start and end, and whether both were seen rather than guessed.
    fn spans(&self, phase: Phase) -> Vec<([f64; 2], bool)> {
        let (walk, swings) = (self.walk, self.walk.swings);
        let gaps = swings.windows(2).map(|it| it[1].timing.toe_off_s() - it[0].timing.contact_s());
        let both_down_s = mean(gaps).unwrap_or(0.0);
        let swinging = if matches!(phase, Phase::Swing) { self.side } else { self.side.other() };
        let span = |index: usize| {
            let timing = swings[index].timing;
            let (ends_s, beyond_s) = match phase {
                Phase::Stance => {
                    let landed_s = index.checked_sub(1).and_then(|before| walk.contact_s(before));
                    ([landed_s, walk.toe_off_s(index + 1)], both_down_s)
                }
                _ => ([walk.toe_off_s(index), walk.contact_s(index)], 0.0),
            };
            let span_s = [
                ends_s[0].unwrap_or(timing.toe_off_s() - beyond_s),
                ends_s[1].unwrap_or(timing.contact_s() + beyond_s),
            ];
            (span_s, ends_s.iter().all(Option::is_some))
        };
        (0..swings.len()).filter(|&index| swings[index].side == swinging).map(span).collect()
    }

    /// A phase that the walk's start or end cuts into is used only when there is no other.
    pub fn over(&self, phase: Phase, quantity: impl Fn(f64) -> Option<f64>) -> Option<Overlay> {
        let read = |[from_s, to_s]: [f64; 2]| {
            let times = (0..POINTS).map(|it| from_s + (to_s - from_s) * share_at(it));
            let stride: Vec<_> = times.map(|time_s| (time_s, quantity(time_s))).collect();
            let seen = stride.iter().filter(|(_, value)| value.is_some()).count();
            (seen as f64 >= MIN_SEEN * POINTS as f64).then_some(stride)
        };
        let spans = self.spans(phase);
        [true, false].into_iter().find_map(|is_whole| {
            let spans = spans.iter().filter(|span| span.1 == is_whole);
            let strides: Vec<_> = spans.filter_map(|span| read(span.0)).collect();
            (!strides.is_empty()).then_some(Overlay(strides))
        })
    }
}

fn share_at(point: usize) -> f64 {
    point as f64 / (POINTS - 1) as f64
}

impl Overlay {
    /// The median of the strides, at a share of the phase.
    pub fn at(&self, share: f64) -> Option<Sample> {
        let point = (share * (POINTS - 1) as f64).round() as usize;
        let seen = || self.0.iter().filter_map(|stride| Some((stride[point].0, stride[point].1?)));
        let value = median(seen().map(|(_, value)| value))?;
        let (time_s, _) =
            seen().min_by(|a, b| (a.1 - value).abs().total_cmp(&(b.1 - value).abs()))?;
        Some(Sample { value, time_s, strides: self.0.len() })
    }

    /// In order, each with its share of the phase.
    pub fn course(&self) -> impl DoubleEndedIterator<Item = (f64, Sample)> {
        (0..POINTS).map(share_at).filter_map(|share| Some((share, self.at(share)?)))
    }

    /// Strides are laid over each other first, or jitter would count toward the peak.
    pub fn peak(&self, height: impl Fn(f64) -> f64) -> Option<Sample> {
        let samples = self.course().map(|(_, sample)| sample);
        samples.max_by(|a, b| height(a.value).total_cmp(&height(b.value)))
    }

    pub fn highest(&self) -> Option<Sample> {
        self.peak(|value| value)
    }

    pub fn lowest(&self) -> Option<Sample> {
        self.peak(|value| -value)
    }
}
