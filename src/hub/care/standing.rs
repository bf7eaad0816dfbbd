//! How a patient stands today: what the ward's page shows of them, and which alerts hold.

use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::Conditions;
use super::change::{ASYMMETRIES, Change, Level, RECENT_DAYS, SLOWING};
use super::figures::{Diary, Walked};
use crate::assessment::{Measure, rounded};

/// Someone has stopped who walked on this many days of a week, and then not for this long.
const HABIT_DAYS: usize = 3;
const STOPPED_AFTER: SignedDuration = SignedDuration::from_hours(48);
/// A unit that is blind for longer than a night may have missed a day's walks.
const LONGEST_BLINK: SignedDuration = SignedDuration::from_hours(16);
pub const GLANCE_DAYS: i32 = 21;

/// The most urgent first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum AlertKind {
    Stopped,
    Slower,
    Asymmetry,
    /// Suggested walks would raise one of the others, were they confirmed.
    Review,
}

impl AlertKind {
    pub fn label(self) -> &'static str {
        match self {
            Self::Stopped => "Stopped walking",
            Self::Slower => "Slower",
            Self::Asymmetry => "New asymmetry",
            Self::Review => "Review walks",
        }
    }
}

/// What is to become of one kind of alert.
#[derive(Clone, Debug, PartialEq)]
pub enum Call {
    End,
    Leave,
    /// With what was found, and for a change its [`Change::depth`].
    Raise(String, Option<f64>),
}

/// A patient's line on the ward's page.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Glance {
    /// Of the latest walking days, under `conditions`.
    pub speeds_m_s: Vec<(Date, f64)>,
    pub conditions: String,
    /// The baseline, and the latest three walking days.
    pub change_m_s: Option<[f64; 2]>,
    pub last_walk_at: Option<Timestamp>,
    pub suggested: usize,
    pub outage: Outage,
}

/// What reviews have seen of the times when the bed's unit could not see.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Outage {
    blind_since: Option<Timestamp>,
    long_one_ended_at: Option<Timestamp>,
}

/// Whether a walk from the patient's bed would have been seen.
#[derive(Clone, Copy)]
pub enum Watch {
    NoBed,
    /// With the reason.
    Blind(&'static str),
    Since(Timestamp),
}

pub struct Standing<'a> {
    /// Both oldest first.
    pub confirmed: &'a [Walked],
    pub suggested: &'a [Walked],
    pub baseline_from: Timestamp,
    pub watch: Watch,
    /// As the last review left it.
    pub outage: Outage,
    pub zone: &'a TimeZone,
    pub now: Timestamp,
}

impl Standing<'_> {
    pub fn glance(&self) -> Glance {
        let conditions = current_conditions(self.confirmed, self.zone).into_iter().next();
        let conditions = conditions.unwrap_or_default();
        let days = Diary::of(self.confirmed, conditions, self.zone).means(Measure::Speed);
        let latest = &days[days.len().saturating_sub(GLANCE_DAYS as usize)..];
        let judged = Diary::of(self.judged(self.confirmed), conditions, self.zone);
        Glance {
            speeds_m_s: latest.iter().map(|day| (day.date, rounded(day.mean, 3))).collect(),
            conditions: conditions.to_string(),
            change_m_s: (SLOWING.judge(&judged.means(Measure::Speed)))
                .map(|change| [change.baseline, change.recent]),
            last_walk_at: self.confirmed.last().map(|walk| walk.at),
            suggested: self.suggested.len(),
            outage: self.outage_now(),
        }
    }

    fn outage_now(&self) -> Outage {
        let Outage { blind_since, long_one_ended_at } = self.outage;
        if let Watch::Blind(_) = self.watch {
            return Outage { blind_since: blind_since.or(Some(self.now)), long_one_ended_at };
        }
        let was_long = blind_since.is_some_and(|at| self.now.duration_since(at) > LONGEST_BLINK);
        Outage {
            blind_since: None,
            long_one_ended_at: was_long.then_some(self.now).or(long_one_ended_at),
        }
    }

    pub fn calls(&self) -> [(AlertKind, Call); 4] {
        let mut all = [self.confirmed, self.suggested].concat();
        all.sort_by_key(|walk| walk.at);
        let [slower, asymmetry] = self.changes(self.confirmed);
        let if_confirmed = self.changes(&all).into_iter().zip([&slower, &asymmetry]);
        let review =
            if_confirmed.filter(|(_, is)| !matches!(is, Call::Raise(..))).find_map(|calls| {
                let Call::Raise(found, _) = calls.0 else { return None };
                Some(Call::Raise(
                    format!("If the suggested walks are this patient's: {found}"),
                    None,
                ))
            });
        [
            (AlertKind::Stopped, self.stopped(&all)),
            (AlertKind::Slower, slower),
            (AlertKind::Asymmetry, asymmetry),
            (AlertKind::Review, review.unwrap_or(Call::End)),
        ]
    }

    fn judged<'w>(&self, walks: &'w [Walked]) -> &'w [Walked] {
        &walks[walks.partition_point(|walk| walk.at < self.baseline_from)..]
    }

    /// In speed, and in symmetry.
    fn changes(&self, walks: &[Walked]) -> [Call; 2] {
        let walks = self.judged(walks);
        let diaries: Vec<_> = (current_conditions(walks, self.zone).into_iter())
            .map(|conditions| (conditions, Diary::of(walks, conditions, self.zone)))
            .collect();
        [&[SLOWING][..], &ASYMMETRIES].map(|rules| {
            let changes = diaries.iter().flat_map(|(conditions, diary)| {
                rules.iter().filter_map(move |rule| {
                    Some((rule.judge(&diary.means(rule.measure))?, rule.measure, *conditions))
                })
            });
            match changes.max_by_key(|(change, ..)| change.level) {
                Some((change, measure, conditions)) if change.level == Level::Worse => {
                    // Worth saying only where there is a choice.
                    let how = (diaries.len() > 1).then(|| format!(" ({conditions})"));
                    Call::Raise(
                        describe(change, measure) + &how.unwrap_or_default(),
                        Some(change.depth),
                    )
                }
                Some((Change { level: Level::Doubtful, .. }, ..)) => Call::Leave,
                // A new aid must not end an alert just because it has no baseline yet.
                None if walks.windows(2).any(|it| it[0].conditions != it[1].conditions) => {
                    Call::Leave
                }
                _ => Call::End,
            }
        })
    }

    /// A suggested walk may be a nurse's: it keeps the alert from being raised, but does not end it.
    fn stopped(&self, all: &[Walked]) -> Call {
        let is_long_ago = |at: Timestamp| self.now.duration_since(at) >= STOPPED_AFTER;
        let confirmed = self.judged(self.confirmed);
        let Some(last) = confirmed.last().filter(|last| is_long_ago(last.at)) else {
            return Call::End;
        };
        let date = |walk: &Walked| self.zone.to_datetime(walk.at).date();
        let week =
            confirmed.iter().rev().map(date).take_while(|&it| (date(last) - it).get_days() < 7);
        let mut dates: Vec<_> = week.collect();
        dates.dedup();
        match self.watch {
            Watch::NoBed => Call::End,
            Watch::Since(since)
                if dates.len() >= HABIT_DAYS
                    && is_long_ago(since)
                    && self.outage_now().long_one_ended_at.is_none_or(is_long_ago)
                    && all.last().is_some_and(|walk| is_long_ago(walk.at)) =>
            {
                Call::Raise(
                    format!(
                        "no walk seen since {}, after {} walking days in a week",
                        self.zone.to_datetime(last.at).strftime("%a %-d %b, %H:%M"),
                        dates.len(),
                    ),
                    None,
                )
            }
            _ => Call::Leave,
        }
    }
}

/// Those of the latest walking days, the commonest first.
pub fn current_conditions(walks: &[Walked], zone: &TimeZone) -> Vec<Conditions> {
    let (mut dates, mut counts) = (Vec::new(), Vec::<(Conditions, usize)>::new());
    for walk in walks.iter().rev() {
        dates.push(zone.to_datetime(walk.at).date());
        dates.dedup();
        if dates.len() > RECENT_DAYS {
            break;
        }
        match counts.iter_mut().find(|counted| counted.0 == walk.conditions) {
            Some((_, count)) => *count += 1,
            None => counts.push((walk.conditions, 1)),
        }
    }
    counts.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    counts.into_iter().map(|(conditions, _)| conditions).collect()
}

fn describe(Change { baseline, recent, .. }: Change, measure: Measure) -> String {
    if measure == Measure::Speed {
        return format!("{recent:.2} m/s over three days, down from {baseline:.2}");
    }
    let what = if measure == Measure::StepTimeSymmetry { "slower" } else { "longer" };
    let side = if recent > 0.0 { "left" } else { "right" };
    format!(
        "the {side} step is {:.0}% {what} over three days; at baseline the sides differed by {:.0}%",
        recent.abs(),
        baseline.abs(),
    )
}

#[cfg(test)]
mod tests {
    use std::ops::Range;

    use super::*;
    use crate::hub::care::figures::Figures;

    fn noon(day: i64) -> Timestamp {
        Timestamp::constant(1_799_928_000, 0) + SignedDuration::from_hours(24 * day)
    }

    fn walks(days: Range<i64>, speed_m_s: f64, aid: &str) -> Vec<Walked> {
        let values = [Some(speed_m_s), None, None, None, None];
        let figures = Figures { values, ..Figures::default() };
        let walk = |day| Walked { at: noon(day), conditions: Conditions::named([aid]), figures };
        days.flat_map(|day| [walk(day); 5]).collect()
    }

    fn on_day_13<'a>(confirmed: &'a [Walked], suggested: &'a [Walked]) -> Standing<'a> {
        static UTC: TimeZone = TimeZone::UTC;
        let watch = Watch::Since(noon(0));
        Standing {
            confirmed,
            suggested,
            baseline_from: noon(0),
            watch,
            outage: Outage::default(),
            zone: &UTC,
            now: noon(13),
        }
    }

    fn raised(standing: Standing) -> Vec<AlertKind> {
        let calls = standing.calls().into_iter();
        calls.filter(|(_, call)| matches!(call, Call::Raise(..))).map(|(kind, _)| kind).collect()
    }

    #[test]
    fn slow_walks_ask_for_a_review_until_confirmed_and_count_only_against_their_like() {
        let (usual, slow) = (walks(0..10, 0.9, "stick"), walks(10..13, 0.7, "stick"));
        assert_eq!(raised(on_day_13(&usual, &slow)), [AlertKind::Review]);
        let all = [usual.clone(), slow].concat();
        assert_eq!(raised(on_day_13(&all, &[])), [AlertKind::Slower]);
        assert_eq!(raised(Standing { baseline_from: noon(10), ..on_day_13(&all, &[]) }), []);
        assert_eq!(raised(on_day_13(&[usual, walks(10..13, 0.7, "frame")].concat(), &[])), []);
    }

    #[test]
    fn being_given_a_frame_does_not_end_an_alert() {
        let all =
            [walks(0..7, 0.9, "stick"), walks(7..10, 0.7, "stick"), walks(10..13, 0.6, "frame")];
        assert_eq!(on_day_13(&all.concat(), &[]).calls()[1], (AlertKind::Slower, Call::Leave));
    }

    #[test]
    fn only_a_regular_walker_whose_bed_is_watched_can_have_stopped() {
        let regular = walks(0..11, 0.9, "stick");
        let found = "no walk seen since Sun 24 Jan, 12:00, after 7 walking days in a week";
        assert_eq!(on_day_13(&regular, &[]).calls()[0].1, Call::Raise(found.into(), None));
        assert_eq!(raised(on_day_13(&walks(9..11, 0.9, "stick"), &[])), []);
        assert_eq!(raised(on_day_13(&walks(0..13, 0.9, "stick"), &[])), []);
        for watch in [Watch::NoBed, Watch::Blind("offline"), Watch::Since(noon(12))] {
            assert_eq!(raised(Standing { watch, ..on_day_13(&regular, &[]) }), []);
        }
        assert_eq!(on_day_13(&regular, &walks(12..13, 0.9, "stick")).calls()[0].1, Call::Leave);
    }

    #[test]
    fn days_on_which_the_unit_was_blind_are_not_days_without_walking() {
        let regular = walks(0..11, 0.9, "stick");
        let blind_from = |now| {
            let blind =
                Standing { watch: Watch::Blind("offline"), now, ..on_day_13(&regular, &[]) };
            Standing { outage: blind.glance().outage, ..on_day_13(&regular, &[]) }
        };
        assert_eq!(
            raised(blind_from(noon(13) - SignedDuration::from_hours(10))),
            [AlertKind::Stopped]
        );
        assert_eq!(raised(blind_from(noon(11))), []);
        let outage = blind_from(noon(11)).glance().outage;
        assert_eq!(
            raised(Standing { outage, now: noon(15), ..on_day_13(&regular, &[]) }),
            [AlertKind::Stopped]
        );
    }
}
