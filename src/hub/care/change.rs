//! Tells a sustained change for the worse from a patient's ups and downs.

use std::ops::Range;

use super::figures::Day;
use crate::assessment::Measure;

/// A change is judged on this many walking days together.
pub const RECENT_DAYS: usize = 3;
/// A baseline counts from its second day, and grows until it has this many.
const BASELINE_DAYS: Range<usize> = 2..14;
/// This many days that are better by this share of the limit start a new baseline.
const RECOVERY_DAYS: usize = 7;
const RECOVERY_SHARE: f64 = 0.7;
/// A change must also be this many standard errors, which is what spares a patient whose days
/// differ much, or who has few walks, from false alerts.
const STANDARD_ERRORS: f64 = 3.25;
/// The patient's own spread is taken from up to this many days, and the usual spread counts as so many.
const SPREAD_DAYS: usize = 28;
const USUAL_SPREAD_DAYS: f64 = 12.0;

pub struct Rule {
    pub measure: Measure,
    /// The usual standard deviations between days, and between the walks of a day, at a baseline.
    usual_sd: fn(f64) -> [f64; 2],
    /// How much worse the second value is than the first.
    worsening: fn(f64, f64) -> f64,
    /// The least worsening from a baseline that matters.
    limit: fn(f64) -> f64,
}

/// By 0.1 m/s, which is a substantial change (Perera 2006), or by a fifth if that is less.
pub const SLOWING: Rule = Rule {
    measure: Measure::Speed,
    usual_sd: |baseline_m_s| [0.04, 0.07].map(|sd| sd * (baseline_m_s / 0.6).clamp(0.2, 1.0)),
    worsening: |before, after| before - after,
    limit: |baseline_m_s| (baseline_m_s / 5.0).min(0.1),
};

/// To an index of 10%, and by 5 points at least.
pub const ASYMMETRIES: [Rule; 2] =
    [asymmetry(Measure::StepTimeSymmetry), asymmetry(Measure::StepLengthSymmetry)];

const fn asymmetry(measure: Measure) -> Rule {
    Rule {
        measure,
        usual_sd: |_| [2.0, 5.0],
        worsening: |before, after| after.abs() - before.abs(),
        limit: |baseline_pct| (10.0 - baseline_pct.abs()).max(5.0),
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Steady,
    /// Too little to raise an alert, and too much to end one.
    Doubtful,
    Worse,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Change {
    pub baseline: f64,
    pub recent: f64,
    pub level: Level,
    /// The worsening, in multiples of the least that matters.
    pub depth: f64,
}

impl Rule {
    /// The latest days against the baseline, which follows a recovery but never a decline. `None`
    /// until there are days enough for both.
    pub fn judge(&self, days: &[Day]) -> Option<Change> {
        let (mut baseline, mut latest, mut is_worse) = (0..0, None, false);
        for first_recent in BASELINE_DAYS.start..=days.len().checked_sub(RECENT_DAYS)? {
            let week = first_recent.saturating_sub(RECOVERY_DAYS)..first_recent;
            if !is_worse && baseline.len() < BASELINE_DAYS.end {
                baseline.end = (baseline.end + 1).max(BASELINE_DAYS.start);
            } else if self.has_recovered(&days[baseline.clone()], &days[week.clone()]) {
                baseline = week;
            }
            let change = self.compare(&days[baseline.clone()], days.split_at(first_recent));
            is_worse = change.level == Level::Worse || is_worse && change.level > Level::Steady;
            latest = Some(change);
        }
        latest
    }

    fn has_recovered(&self, baseline: &[Day], week: &[Day]) -> bool {
        let [before, after] = [baseline, week].map(|days| self.pooled(days, baseline[0].mean).0);
        (self.worsening)(after, before) >= RECOVERY_SHARE * (self.limit)(after)
    }

    fn compare(&self, baseline: &[Day], (before, after): (&[Day], &[Day])) -> Change {
        let level_of_noise =
            baseline.iter().map(|day| day.mean).sum::<f64>() / baseline.len() as f64;
        let days = &after[..RECENT_DAYS];
        let [(baseline, baseline_variance), (recent, recent_variance)] =
            [baseline, days].map(|days| self.pooled(days, level_of_noise));
        let variance = self.spread(before, level_of_noise) * (baseline_variance + recent_variance);
        let (worsening, limit) = ((self.worsening)(baseline, recent), (self.limit)(baseline));
        let bad_days = days.iter().filter(|it| (self.worsening)(baseline, it.mean) >= limit / 2.0);
        let is_sustained = bad_days.count() >= 2;
        let level = if is_sustained && worsening >= limit.max(STANDARD_ERRORS * variance.sqrt()) {
            Level::Worse
        } else if worsening >= limit / 2.0 {
            Level::Doubtful
        } else {
            Level::Steady
        };
        Change { baseline, recent, level, depth: worsening / limit }
    }

    /// Of a day's mean, in a usual patient.
    fn variance(&self, day: &Day, baseline: f64) -> f64 {
        let [between_days, between_walks] = (self.usual_sd)(baseline);
        between_days.powi(2) + between_walks.powi(2) / f64::from(day.count)
    }

    /// The mean, in which a day of more walks weighs more, and its variance.
    fn pooled(&self, days: &[Day], baseline: f64) -> (f64, f64) {
        let weight = |day| self.variance(day, baseline).recip();
        let total: f64 = days.iter().map(weight).sum();
        (days.iter().map(|day| day.mean * weight(day)).sum::<f64>() / total, total.recip())
    }

    /// How many times the usual variance this patient has. It is taken from each day to the next,
    /// so that a steady recovery does not count.
    fn spread(&self, days: &[Day], baseline: f64) -> f64 {
        let pairs = days.array_windows().rev().take(SPREAD_DAYS);
        let count = pairs.len() as f64;
        let ratios = pairs.map(|[one, next]| {
            (next.mean - one.mean).powi(2)
                / (self.variance(one, baseline) + self.variance(next, baseline))
        });
        (USUAL_SPREAD_DAYS + ratios.sum::<f64>()) / (USUAL_SPREAD_DAYS + count)
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::Xoshiro256PlusPlus;
    use rand::{RngExt, SeedableRng};
    use rand_distr::StandardNormal;

    use super::*;

    fn day(mean: f64, count: u32) -> Day {
        Day { date: jiff::civil::Date::ZERO, mean, count }
    }

    /// Runs of days, each at one value.
    fn level(rule: &Rule, runs: &[(usize, f64)]) -> Level {
        let days: Vec<_> = runs.iter().flat_map(|&(days, mean)| vec![day(mean, 6); days]).collect();
        rule.judge(&days).unwrap().level
    }

    #[test]
    fn a_tenth_of_a_metre_a_second_or_a_fifth_is_worse_once_it_lasts() {
        assert_eq!(level(&SLOWING, &[(14, 1.0), (3, 0.89)]), Level::Worse);
        assert_eq!(level(&SLOWING, &[(14, 1.0), (3, 0.91)]), Level::Doubtful);
        assert_eq!(level(&SLOWING, &[(14, 0.3), (3, 0.235)]), Level::Worse);
        assert_eq!(level(&SLOWING, &[(14, 1.0), (1, 0.5), (2, 1.0)]), Level::Doubtful);
        assert_eq!(level(&SLOWING, &[(14, 1.0), (2, 0.7)]), Level::Worse);
        assert_eq!(SLOWING.judge(&[day(1.0, 6); 4]), None);
    }

    #[test]
    fn the_baseline_follows_a_recovery_and_never_a_decline() {
        assert_eq!(level(&SLOWING, &[(14, 0.5), (14, 0.8), (3, 0.65)]), Level::Worse);
        assert_eq!(level(&SLOWING, &[(5, 1.0), (60, 0.8)]), Level::Worse);
        let creeping: Vec<_> = (0..40).map(|day| (1, 1.0 - 0.004 * f64::from(day))).collect();
        assert_eq!(level(&SLOWING, &creeping), Level::Worse);
    }

    #[test]
    fn asymmetry_is_new_on_either_side_but_not_when_it_was_always_there() {
        let rule = &ASYMMETRIES[0];
        assert_eq!(level(rule, &[(10, 1.0), (3, -12.0)]), Level::Worse);
        assert_eq!(level(rule, &[(10, 20.0), (3, 21.0)]), Level::Steady);
        assert_eq!(level(rule, &[(10, 20.0), (3, 28.0)]), Level::Worse);
        assert_eq!(level(rule, &[(10, 20.0), (3, 2.0)]), Level::Steady);
    }

    /// Walks 3 to 10 times a day, 0.07 m/s apart, and is judged after every walk. Gives the days
    /// on which alerts were raised.
    fn alerts(seed: u64, day_sd_m_s: f64, days: usize, slower_from: usize) -> Vec<usize> {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
        let usual_m_s = random.random_range(0.5..1.2);
        let (mut history, mut raised, mut is_raised) = (Vec::new(), Vec::new(), false);
        for today in 0..days {
            let walks = random.random_range(3..=10);
            let mut noise = |sd: f64| sd * random.sample::<f64, _>(StandardNormal);
            let fall_m_s = if today >= slower_from { 0.15 } else { 0.0 };
            let (today_m_s, mut sum) = (usual_m_s - fall_m_s + noise(day_sd_m_s), 0.0);
            for count in 1..=walks {
                sum += today_m_s + noise(0.07);
                history.truncate(today);
                history.push(day(sum / f64::from(count), count));
                let level = SLOWING.judge(&history).map_or(Level::Steady, |change| change.level);
                raised.extend((level == Level::Worse && !is_raised).then_some(today));
                is_raised = level == Level::Worse || is_raised && level > Level::Steady;
            }
        }
        raised
    }

    /// `PATIENTS` and `DAY_SD` give the other rows of the manual's table.
    #[test]
    fn nine_declines_in_ten_are_caught_in_three_days_with_few_false_alerts() {
        const WEEKS: usize = 6;
        let setting = |name| std::env::var(name).ok().map(|text| text.parse::<f64>().unwrap());
        let patients = setting("PATIENTS").unwrap_or(2000.0) as u64;
        let day_sd_m_s = setting("DAY_SD").unwrap_or(0.04);
        let false_alerts: usize =
            (0..patients).map(|seed| alerts(seed, day_sd_m_s, 7 * WEEKS, usize::MAX).len()).sum();
        let is_caught = |seed: &u64| {
            let onset = 7 + (seed % 28) as usize;
            alerts(*seed, day_sd_m_s, onset + 3, onset).iter().any(|&day| day >= onset)
        };
        let caught = (patients..2 * patients).filter(is_caught).count();

        let caught_pct = 100.0 * caught as f64 / patients as f64;
        let per_hundred_weeks = 100.0 * false_alerts as f64 / (patients as usize * WEEKS) as f64;
        println!("caught {caught_pct:.1}%, {per_hundred_weeks:.2} false a hundred patient-weeks");
        assert!(caught_pct >= 90.0 && per_hundred_weeks < 1.0);
    }
}
