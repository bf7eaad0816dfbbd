//! The few figures of a walk that trends need, and what they come to by the day.

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;

use super::Conditions;
use crate::assessment::{Assessment, Measure};

/// Each with how far a walk may lie from its day's median. One further off is likelier to be
/// somebody else's than the patient's, and is left out of that day's mean.
pub const TRENDED: [(Measure, f64); 5] = [
    (Measure::Speed, 0.35),
    (Measure::StepLength, 0.2),
    (Measure::Cadence, 35.0),
    (Measure::StepTimeSymmetry, 30.0),
    (Measure::StepLengthSymmetry, 30.0),
];

/// Variability is reliable from about this many strides (König 2014).
pub const POOLED_STRIDES: u32 = 50;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Figures {
    /// In the order of [`TRENDED`].
    pub values: [Option<f64>; TRENDED.len()],
    /// Leaving out the first and the last step. None unless there are two.
    pub strides: u32,
    /// The sum of the squares of their times' departures from their mean, as shares of it.
    pub stride_squares: f64,
}

impl Figures {
    pub fn of(walk: &Assessment) -> Self {
        let values = TRENDED.map(|(measure, _)| walk.measures.get(&measure).copied());
        let inner = walk.steps.get(1..walk.steps.len().saturating_sub(1)).unwrap_or_default();
        let times_s: Vec<f64> =
            inner.as_chunks().0.iter().map(|[one, other]| one.time_s + other.time_s).collect();
        let mean_s = times_s.iter().sum::<f64>() / times_s.len() as f64;
        if times_s.len() < 2 || mean_s <= 0.0 || !walk.measures.contains_key(&Measure::StrideTime) {
            return Self { values, ..Self::default() };
        }
        let stride_squares = times_s.iter().map(|time_s| (time_s / mean_s - 1.0).powi(2)).sum();
        Self { values, strides: times_s.len() as u32, stride_squares }
    }

    pub fn get(&self, measure: Measure) -> Option<f64> {
        self.values[TRENDED.iter().position(|trended| trended.0 == measure)?]
    }
}

/// One walk of a patient's.
#[derive(Clone, Copy, Debug)]
pub struct Walked {
    pub at: Timestamp,
    pub conditions: Conditions,
    pub figures: Figures,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Day {
    pub date: Date,
    pub mean: f64,
    /// How many walks, or for variability strides, it rests on.
    pub count: u32,
}

/// Walks under one set of conditions, by the clinic's days, oldest first.
pub struct Diary(Vec<(Date, Vec<Figures>)>);

impl Diary {
    /// `walks` are oldest first.
    pub fn of(walks: &[Walked], conditions: Conditions, zone: &TimeZone) -> Self {
        let mut days: Vec<(Date, Vec<Figures>)> = Vec::new();
        for walk in walks.iter().filter(|walk| walk.conditions == conditions) {
            let date = zone.to_datetime(walk.at).date();
            match days.last_mut().filter(|day| day.0 == date) {
                Some((_, figures)) => figures.push(walk.figures),
                None => days.push((date, vec![walk.figures])),
            }
        }
        Self(days)
    }

    /// The days on which one of [`TRENDED`] was measured.
    pub fn means(&self, measure: Measure) -> Vec<Day> {
        let reach = TRENDED.iter().find(|trended| trended.0 == measure).map_or(0.0, |it| it.1);
        let mean = |(date, walks): &(Date, Vec<Figures>)| {
            let mut values: Vec<f64> = walks.iter().filter_map(|it| it.get(measure)).collect();
            values.sort_by(f64::total_cmp);
            let median = *values.get(values.len() / 2)?;
            if values.len() > 2 {
                values.retain(|value| (value - median).abs() <= reach);
            }
            let mean = values.iter().sum::<f64>() / values.len() as f64;
            Some(Day { date: *date, mean, count: values.len() as u32 })
        };
        self.0.iter().filter_map(mean).collect()
    }

    /// The coefficient of variation of stride time within walks, in percent. Days are pooled, from
    /// the latest back, until they hold enough strides; each pool has its latest day's date.
    pub fn variability(&self) -> Vec<Day> {
        let (mut pools, mut latest) = (Vec::new(), None);
        let (mut count, mut freedom, mut squares) = (0, 0, 0.0);
        for (date, walks) in self.0.iter().rev() {
            for walk in walks.iter().filter(|walk| walk.strides > 0) {
                latest.get_or_insert(*date);
                count += walk.strides;
                freedom += walk.strides - 1;
                squares += walk.stride_squares;
            }
            if let Some(date) = latest.take_if(|_| count >= POOLED_STRIDES) {
                pools.push(Day {
                    date,
                    mean: 100.0 * (squares / f64::from(freedom)).sqrt(),
                    count,
                });
                (count, freedom, squares) = (0, 0, 0.0);
            }
        }
        pools.reverse();
        pools
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wire::samples;

    fn walked(at: &str, figures: Figures) -> Walked {
        Walked { at: at.parse().unwrap(), conditions: Conditions::default(), figures }
    }

    #[test]
    fn a_day_is_the_clinics_and_holds_neither_a_strangers_walk_nor_one_with_another_aid() {
        let at_speed = |at, speed_m_s| {
            walked(at, Figures { values: [Some(speed_m_s); 5], ..Figures::default() })
        };
        let walks = [
            at_speed("2027-01-04T12:59Z", 0.4),
            at_speed("2027-01-04T13:01Z", 0.5),
            at_speed("2027-01-04T20:00Z", 1.3),
            at_speed("2027-01-05T01:00Z", 0.75),
            Walked {
                conditions: Conditions::named(["frame"]),
                ..at_speed("2027-01-05T02:00Z", 0.7)
            },
        ];
        let diary =
            Diary::of(&walks, Conditions::default(), &TimeZone::fixed(jiff::tz::offset(11)));
        let days = diary.means(Measure::Speed);
        let days: Vec<_> = days.iter().map(|day| (day.date.day(), day.mean, day.count)).collect();
        assert_eq!(days, [(4, 0.4, 1), (5, 0.625, 2)]);
    }

    #[test]
    fn variability_waits_for_fifty_strides_and_ignores_changes_of_pace_between_walks() {
        let walks: Vec<Walked> = (1..=13)
            .map(|day| {
                let mut walk = samples::walk(1, 10);
                for (index, step) in walk.steps.iter_mut().enumerate() {
                    let shares = [3.0, 0.97, 0.97, 1.03, 1.03, 0.97, 0.97, 1.03, 1.03, 2.0];
                    step.time_s = (0.5 + 0.02 * f64::from(day)) * shares[index];
                }
                walked(&format!("2027-01-{day:02}T12:00Z"), Figures::of(&walk))
            })
            .collect();
        let pools = |walks| Diary::of(walks, Conditions::default(), &TimeZone::UTC).variability();
        assert_eq!(pools(&walks[1..]), []);
        let [pool] = pools(&walks).try_into().unwrap();
        assert_eq!((pool.date.day(), pool.count), (13, 52));
        assert!((pool.mean - 3.0 * (4.0f64 / 3.0).sqrt()).abs() < 1e-9, "{pool:?}");
    }
}
