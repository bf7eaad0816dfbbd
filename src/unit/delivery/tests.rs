use std::sync::Mutex;

use uuid::Uuid;

use super::*;
use crate::clock::BootId;
use crate::wire::Moment;
use crate::wire::samples::record;

const NOON: Timestamp = Timestamp::constant(1_900_000_000, 0);

/// A board without a clock battery, and the true time beside it.
struct Board {
    boot: BootId,
    uptime: Uptime,
    wall: Timestamp,
    is_synchronised: bool,
    truth: Timestamp,
}

impl Clock for Mutex<Board> {
    fn boot(&self) -> BootId {
        self.lock().unwrap().boot
    }
    fn uptime(&self) -> Uptime {
        self.lock().unwrap().uptime
    }
    fn wall(&self) -> Timestamp {
        self.lock().unwrap().wall
    }
    fn is_synchronised(&self) -> bool {
        self.lock().unwrap().is_synchronised
    }
}

struct Rig {
    board: Arc<Mutex<Board>>,
    delivery: Delivery,
    dir: tempfile::TempDir,
}

impl Rig {
    fn new() -> Self {
        Self::boot(tempfile::tempdir().unwrap(), NOON)
    }

    fn boot(dir: tempfile::TempDir, truth: Timestamp) -> Self {
        let (boot, uptime, wall) = (Uuid::new_v4(), Uptime(20_000), Timestamp::UNIX_EPOCH);
        let board =
            Arc::new(Mutex::new(Board { boot, uptime, wall, is_synchronised: false, truth }));
        let settings = config::Unit { state: dir.path().into(), ..Default::default() };
        Self { delivery: Delivery::open(&settings, board.clone()).unwrap(), board, dir }
    }

    fn power_cut(self) -> Self {
        let truth = self.truth();
        drop(self.delivery);
        Self::boot(self.dir, truth + Duration::from_hours(1))
    }

    fn truth(&self) -> Timestamp {
        self.board.lock().unwrap().truth
    }

    fn wait(&self, time: Duration) {
        let board = &mut *self.board.lock().unwrap();
        (board.uptime, board.wall, board.truth) =
            (board.uptime + time, board.wall + time, board.truth + time);
    }

    /// Returns its true date.
    fn walk(&mut self, seed: u64) -> Timestamp {
        self.delivery.submit(record(seed).subject, self.board.uptime());
        self.truth()
    }

    fn hub_tells_time(&mut self, there: Duration, back: Duration) {
        let answers = Some(self.delivery.calendar.moment());
        self.wait(there);
        let time = Some(self.truth());
        self.wait(back);
        self.delivery.take_receipt(&Receipt { time, answers, ..Receipt::default() });
    }

    fn sent(&mut self) -> Vec<Record> {
        self.delivery.due().iter().map(|payload| Record::decode(payload).unwrap()).collect()
    }

    /// `None` for each that is marked uncertain.
    fn sent_dates(&mut self) -> Vec<Option<Timestamp>> {
        self.sent().iter().map(|r| (!r.stamp.at_uncertain).then_some(r.stamp.at)).collect()
    }

    fn receipt(&mut self, records: &[Record]) {
        let ids = records.iter().map(|record| record.subject.id()).collect();
        self.delivery.take_receipt(&Receipt {
            ids,
            time: Some(self.truth()),
            ..Receipt::default()
        });
    }
}

const SECOND: Duration = Duration::from_secs(1);

#[test]
fn a_week_without_the_hub_and_with_power_cuts_loses_and_doubles_nothing() {
    let mut rig = Rig::new();
    for minute in 0..7 * 24 * 60 {
        rig.wait(60 * SECOND);
        if minute % 30 == 0 {
            rig.walk(minute / 30);
        }
        if minute % 2000 == 1999 {
            rig = rig.power_cut();
        }
        if minute % 10 == 0 {
            rig.delivery.tidy();
            assert!((1..=reach::MOST).contains(&rig.delivery.due().len()));
            assert!(rig.delivery.due().is_empty());
        }
    }

    rig.delivery.take_receipt(&Receipt { greeting: true, ..Receipt::default() });
    rig.hub_tells_time(SECOND, SECOND);
    let mut delivered = Vec::new();
    while !rig.delivery.is_done() {
        let sent = rig.sent();
        rig.receipt(&sent);
        delivered.extend(sent.into_iter().map(|record| record.subject));
    }

    assert_eq!(delivered, (0..7 * 48).map(|seed| record(seed).subject).collect::<Vec<_>>());
    assert!(rig.power_cut().delivery.is_done());
}

#[test]
fn more_is_sent_at_once_while_receipts_are_prompt_and_less_when_they_are_late() {
    let mut rig = Rig::new();
    (0..400).for_each(|seed| _ = rig.walk(seed));
    let mut round = |wait: Duration| {
        let sent = rig.sent();
        rig.wait(wait);
        rig.receipt(&sent);
        sent.len()
    };
    assert_eq!([SECOND / 10; 6].map(&mut round), [6, 12, 24, 48, 64, 64]);
    assert_eq!([SECOND * 3 / 2; 2].map(&mut round), [64, 32]);

    assert_eq!(rig.sent().len(), 16);
    rig.wait(5 * SECOND);
    assert_eq!(rig.sent().len(), 6);
}

#[test]
fn only_what_was_not_receipted_is_sent_again() {
    let mut rig = Rig::new();
    (0..3).for_each(|seed| _ = rig.walk(seed));
    let sent = rig.sent();
    rig.receipt(&[sent[1].clone(), record(77)]);
    assert_eq!(rig.sent(), []);

    rig.wait(5 * SECOND);

    assert_eq!(rig.sent(), [sent[0].clone(), sent[2].clone()]);
}

#[test]
fn walks_are_dated_by_the_hub_whatever_the_wall_clock_does() {
    let mut rig = Rig::new();
    let first = rig.walk(1);
    rig.wait(100 * SECOND);
    rig.board.lock().unwrap().wall = NOON + Duration::from_hours(9000);
    let second = rig.walk(2);
    assert_eq!(rig.sent_dates(), [None, None]);

    rig.hub_tells_time(SECOND, SECOND);
    rig.board.lock().unwrap().wall = NOON - Duration::from_hours(5);
    rig.wait(60 * SECOND);
    let third = rig.walk(3);

    assert_eq!(rig.sent_dates(), [Some(first), Some(second), Some(third)]);
}

#[test]
fn a_boot_that_learnt_the_time_keeps_its_dates_and_lends_them_to_no_other() {
    let mut rig = Rig::new();
    let dated = rig.walk(1);
    rig.wait(100 * SECOND);
    let truth = rig.truth();
    let mut board = rig.board.lock().unwrap();
    (board.wall, board.is_synchronised) = (truth, true);
    drop(board);
    rig.delivery.tidy();

    let mut rig = rig.power_cut();
    rig.walk(2);
    let mut rig = rig.power_cut();
    rig.hub_tells_time(SECOND, SECOND);

    assert_eq!(rig.sent_dates(), [Some(dated), None]);
}

#[test]
fn a_late_answer_or_one_meant_for_a_clone_sets_no_clock() {
    let mut rig = Rig::new();
    rig.hub_tells_time(SECOND, 3600 * SECOND);
    let clone = Moment { boot: Uuid::new_v4(), ..rig.delivery.calendar.moment() };
    rig.delivery.calendar.hear_hub(NOON, clone);
    assert_eq!(rig.delivery.calendar.trusted_now(), None);

    rig.hub_tells_time(SECOND / 100, SECOND / 100);
    rig.hub_tells_time(SECOND / 100, 4 * SECOND);
    assert_eq!(rig.delivery.calendar.trusted_now(), Some(rig.truth()));

    rig.board.lock().unwrap().truth += 600 * SECOND;
    rig.hub_tells_time(SECOND, SECOND);
    assert_eq!(rig.delivery.calendar.trusted_now(), Some(rig.truth()));
}

#[test]
fn delivered_walks_are_kept_for_a_week() {
    let mut rig = Rig::new();
    rig.hub_tells_time(SECOND, SECOND);
    for seed in 0..10 {
        rig.walk(seed);
        let sent = rig.sent();
        rig.receipt(&sent);
        rig.wait(Duration::from_hours(25));
        rig.delivery.tidy();
    }
    assert_eq!(rig.delivery.resend_kept(), Some(6));
    assert_eq!(rig.sent()[0].subject, record(4).subject);
}

#[test]
fn a_signature_is_sent_for_a_day_at_most_and_never_touches_the_disk() {
    let signature = crate::wire::samples::signature(1);
    let submit = |rig: &mut Rig, seed| {
        let Subject::Walk(mut walk) = record(seed).subject else { panic!("it is a walk") };
        walk.signature = Some(signature.clone());
        rig.delivery.submit(Subject::Walk(walk), rig.board.uptime());
    };
    let signed_after = |rig: &mut Rig, hours| -> Vec<bool> {
        rig.wait(Duration::from_hours(hours));
        rig.delivery.tidy();
        let is_signed =
            |it: &Vec<u8>| payload::without_signature(it).1.as_ref() == Some(&signature);
        rig.delivery.due().iter().map(is_signed).collect()
    };
    let mut rig = Rig::new();
    submit(&mut rig, 1);
    assert_eq!(signed_after(&mut rig, 23), [true]);
    submit(&mut rig, 2);
    assert_eq!(signed_after(&mut rig, 1), [false, true]);

    let values = &signature.to_bytes()[9..40];
    for file in rig.dir.path().read_dir().unwrap() {
        let bytes = std::fs::read(file.unwrap().path()).unwrap();
        assert!(bytes.windows(values.len()).all(|it| it != values));
    }
    rig.receipt(&[record(1), record(2)]);
    rig.delivery.resend_kept();
    assert_eq!(signed_after(&mut rig, 1), [false, false]);
}
