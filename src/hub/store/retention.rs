//! Deletes the records that no clinician has claimed in time. Most are of staff and visitors.
//!
//! A record's time runs from its arrival, or from the moment that its assignment was undone.

use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::Timestamp;

use super::Store;
use crate::db::Millis;

const SETTING: &str = "keep_unassigned";
/// To a transaction, which holds up ingest.
const AT_ONCE: u32 = 200;
const PAUSE: Duration = Duration::from_millis(5);
/// Of one call, so that other chores get their turn.
const LONGEST_WORK: Duration = Duration::from_secs(5);

/// Each gives a place in its order, a time, and the record if it is nobody's. The first of each pair
/// names the setting that holds how far it has been gone through.
const QUEUES: [(&str, &str); 2] = [
    (
        "arrivals_gone_through",
        "SELECT seq, received_at, iif(EXISTS (SELECT 1 FROM decisions WHERE record = records.seq), NULL, seq)
         FROM records WHERE seq > ? ORDER BY seq LIMIT ?",
    ),
    (
        "decisions_gone_through",
        "SELECT seq, at, iif(EXISTS (SELECT 1 FROM assignments
             WHERE record = decisions.record AND state != 'suggested'), NULL, record)
         FROM decisions WHERE seq > ? ORDER BY seq LIMIT ?",
    ),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Retention {
    Days(u16),
    Forever,
}

impl std::str::FromStr for Retention {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match (text, text.parse()) {
            ("forever", _) => Ok(Self::Forever),
            (_, Ok(days @ 1..=3650)) => Ok(Self::Days(days)),
            _ => Err("give a number of days from 1 to 3650, or `forever`"),
        }
    }
}

impl std::fmt::Display for Retention {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Days(days) => days.fmt(f),
            Self::Forever => f.write_str("forever"),
        }
    }
}

impl Retention {
    /// To follow "are kept".
    pub fn in_words(self) -> String {
        match self {
            Self::Days(1) => "for 1 day".into(),
            Self::Days(days) => format!("for {days} days"),
            Self::Forever => "for ever".into(),
        }
    }
}

impl Store {
    /// `None` until someone has chosen. Nothing is deleted before then.
    pub fn retention(&self) -> Result<Option<Retention>> {
        self.setting(SETTING)?.map(|text| text.parse().map_err(anyhow::Error::msg)).transpose()
    }

    /// Returns what the audit log should say.
    pub fn set_retention(&self, retention: Retention) -> Result<String> {
        self.set(SETTING, &retention.to_string())?;
        Ok(format!("chose to keep unassigned walks {}", retention.in_words()))
    }

    pub fn delete_unclaimed(&self, now: Timestamp) -> Result<()> {
        let Some(Retention::Days(days)) = self.retention()? else { return Ok(()) };
        let (limit, began) = (now - Duration::from_hours(24) * days.into(), Instant::now());
        for queue in QUEUES {
            while self.atomically(|| self.go_through(queue, limit, now))?
                && began.elapsed() < LONGEST_WORK
            {
                std::thread::sleep(PAUSE);
            }
        }
        self.write("DELETE FROM set_aside WHERE received_at < ?", [Millis(limit)]).map(drop)
    }

    /// Returns whether more may be due.
    fn go_through(
        &self,
        (setting, sql): (&str, &str),
        limit: Timestamp,
        now: Timestamp,
    ) -> Result<bool> {
        let place: i64 = self.setting(setting)?.map_or(Ok(0), |text| text.parse())?;
        let mut due: Vec<(i64, Millis, Option<i64>)> =
            self.rows(sql, (place, AT_ONCE), |row| Ok(row.try_into()?))?;
        // One that a wrong clock has put in the future must not hold up those behind it.
        let waiting = due
            .iter()
            .position(|(_, at, _)| (limit..=now + Duration::from_hours(24)).contains(&at.0));
        due.truncate(waiting.unwrap_or(due.len()));
        let Some((last, ..)) = due.last() else { return Ok(false) };
        let unclaimed: Vec<_> =
            due.iter().filter(|it| it.1.0 < limit).filter_map(|it| it.2).collect();
        if !unclaimed.is_empty() {
            self.erase_records(&unclaimed)?;
        }
        self.set(setting, &last.to_string())?;
        Ok(waiting.is_none())
    }
}
