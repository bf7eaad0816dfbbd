//! The weeks before the demo begins, played into the hub's store day by day.

use anyhow::{Context, Result};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp, ToSpan};
use rand::RngExt;

use super::bays::{self, record};
use super::cast::{CAST, Story, Walkers};
use crate::assessment::{TestKind, Verdict, new_walk_id};
use crate::hub::care::{Conditions, Scores};
use crate::hub::store::{Details, FormOf, Note, Signature, State, Stay, Store};
use crate::wire::{Record, Subject};

const DAYS: i32 = 24;
const THERAPIST: &str = "physio";
/// Hours before this time of day. So there are fresh suggestions, whenever the demo starts.
const WALKING_HOURS: std::ops::Range<f64> = 0.2..9.0;

pub fn write(store: &Store, walkers: &mut Walkers, zone: &TimeZone, now: Timestamp) -> Result<()> {
    let mut history = History { store, walkers, zone };
    let on = |days_ago: i32| now - SignedDuration::from_hours(24) * days_ago;
    for unit in bays::units() {
        store.take_health(&unit, &bays::health(), now)?;
    }
    let ids =
        (0..CAST.len()).map(|who| history.admit(who, on(DAYS + 1))).collect::<Result<Vec<_>>>()?;
    for days_ago in (0..=DAYS).rev() {
        let (at, batch) = (on(days_ago), store.batch(now)?);
        let mut walks: Vec<_> =
            (0..CAST.len()).flat_map(|who| history.walks(who, days_ago, at)).collect();
        walks.sort_by_key(|record| record.stamp.at);
        for record in walks {
            batch.assessment(&record.unit, &record.encode())?;
        }
        for (who, &id) in ids.iter().enumerate() {
            if is_seen_to(who, days_ago) {
                history.confirm(id, at)?;
            }
        }
        batch.commit()?;
        for (who, &id) in ids.iter().enumerate() {
            if days_ago % 7 == 1 && is_seen_to(who, days_ago) {
                history.visit(who, id, days_ago, at - SignedDuration::from_hours(4))?;
            }
        }
        store.atomically(|| ids.iter().try_for_each(|&id| store.review(id, zone, at)))?;
    }
    Ok(())
}

fn is_seen_to(who: usize, days_ago: i32) -> bool {
    days_ago > if CAST[who].story == Story::SlowsUnseen { 3 } else { 0 }
}

struct History<'a> {
    store: &'a Store,
    walkers: &'a mut Walkers,
    zone: &'a TimeZone,
}

pub fn signature(at: Timestamp) -> Signature {
    Signature { by: THERAPIST.into(), at }
}

fn conditions(who: usize) -> Conditions {
    Conditions::named([CAST[who].aid, "independent", "shoes"])
}

impl History<'_> {
    fn admit(&self, who: usize, at: Timestamp) -> Result<i64> {
        let part = &CAST[who];
        let age = part.age_years.years().days(37 * (1 + who as i32));
        let details = Details {
            number: format!("SIM-{:03}", who + 1),
            name: part.name.into(),
            born: Some(self.zone.to_datetime(at).date() - age),
            height_m: Some(part.height_m),
            ward: "Demo ward".into(),
        };
        let id = self.store.save_patient(None, &details)?;
        self.store.set_conditions(id, conditions(who), at)?;
        self.store
            .assign_bed(id, &Stay { unit: bays::unit_of(who), bed: part.bed.into(), since: at })?;
        let text = "A simulated patient. Goal: to the day room and back, three times a day.".into();
        self.store.add_note(id, &Note { at, author: THERAPIST.into(), text })?;
        Ok(id)
    }

    fn walks(&mut self, who: usize, days_ago: i32, until: Timestamp) -> Vec<Record> {
        let Some(usual_m_s) = CAST[who].speed_m_s(days_ago) else { return Vec::new() };
        let speed_m_s = usual_m_s + self.walkers.noise(0.02);
        let count = self.walkers.random.random_range(3..7);
        let mut walks: Vec<_> =
            (0..count).map(|_| self.walkers.walk(who, days_ago, speed_m_s)).collect();
        if days_ago == 0 && who.is_multiple_of(3) {
            walks.push(self.walkers.nurses_walk(who, CAST[who].height_m));
        }
        let mut at = || {
            until
                - SignedDuration::from_secs_f64(
                    3600.0 * self.walkers.random.random_range(WALKING_HOURS),
                )
        };
        walks.into_iter().map(|walk| record(who, Subject::Walk(walk.into()), at())).collect()
    }

    fn confirm(&self, id: i64, at: Timestamp) -> Result<()> {
        let suggested = self.store.assigned(id, (State::Suggested, "walk"), Timestamp::MAX, 100)?;
        suggested.iter().try_for_each(|walk| self.store.confirm(walk.record, id, &signature(at)))
    }

    /// A walk, with its pattern and its form, and two timed tests.
    fn visit(&mut self, who: usize, id: i64, days_ago: i32, at: Timestamp) -> Result<()> {
        let (store, signature) = (self.store, signature(at));
        let Some(speed_m_s) = CAST[who].speed_m_s(days_ago) else { return Ok(()) };
        let visit = store.start_visit(id, conditions(who), &signature)?;
        let visit = store.visit(visit)?.context("the visit was not kept")?;
        let walk = self.walkers.walk(who, days_ago, speed_m_s);
        let scores = Scores::from(&walk.evgs);
        let is_named = matches!(walk.pattern, Some(Verdict::Named(_)));
        let seq = store.enter(Subject::Walk(walk.into()), &visit, false, &signature)?;
        store.sign_form(id, FormOf::Visit(visit.id), &scores, &signature)?;
        store.accept_pattern(seq, is_named.then_some(THERAPIST))?;
        for kind in [TestKind::Tug, TestKind::Sts5] {
            let test = self.walkers.test(new_walk_id(), kind, speed_m_s);
            store.enter(Subject::Test(test.into()), &visit, false, &signature)?;
        }
        Ok(())
    }
}
