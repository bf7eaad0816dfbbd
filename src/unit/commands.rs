//! Checks commands before they are carried out, and answers each.

use std::collections::VecDeque;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::calendar::Calendar;
use crate::assessment::{NotTimed, TestKind, WalkId};
use crate::wire::{Action, Command, Message, Reply};

const MAX_BYTES: usize = 4096;
const MAX_ID_BYTES: usize = 64;
/// Also what stops a unit whose clock is at 1970 from taking every old command for new.
const LONGEST_LIFE: SignedDuration = SignedDuration::from_mins(10);
const REMEMBERED: usize = 256;
/// The error of the unit's clock goes straight into a test's time. This is a stopwatch's.
const LARGEST_GO_ERROR: Duration = Duration::from_millis(200);
const LONGEST_COUNTDOWN: Duration = Duration::from_mins(2);

/// What came of a command that was carried out.
pub struct Done {
    pub message: String,
    pub record: Option<WalkId>,
}

impl<T: Into<String>> From<T> for Done {
    fn from(message: T) -> Self {
        Self { message: message.into(), record: None }
    }
}

#[derive(Default)]
pub struct Commands {
    /// To commands that were carried out, since MQTT may deliver one twice.
    replies: VecDeque<Reply>,
}

impl Commands {
    /// `act` may still refuse, with the reason.
    pub fn answer(
        &mut self,
        message: &Message,
        now: Timestamp,
        act: impl FnOnce(Action) -> Result<Done, String>,
    ) -> Reply {
        let json = parse(&message.payload);
        let id = json.as_ref().ok().and_then(|json| json.get("id")?.as_str());
        let id = id.filter(|id| id.len() <= MAX_ID_BYTES).map(String::from);
        if let Some(reply) = self.replies.iter().find(|reply| reply.id == id) {
            return reply.clone();
        }
        let action = json.and_then(|json| check(json, message.retained, now));
        let is_valid = action.is_ok();
        let reply = match action.and_then(act) {
            Ok(Done { message, record }) => Reply { id, ok: true, message, record },
            Err(message) => Reply { id, ok: false, message, record: None },
        };
        if is_valid {
            self.replies.push_front(reply.clone());
            self.replies.truncate(REMEMBERED);
        }
        reply
    }
}

fn parse(payload: &[u8]) -> Result<Value, String> {
    if payload.len() > MAX_BYTES {
        return Err(format!("a command is at most {MAX_BYTES} bytes"));
    }
    serde_json::from_slice(payload).map_err(|error| format!("not JSON: {error}"))
}

fn check(json: Value, retained: bool, now: Timestamp) -> Result<Action, String> {
    let Command { id, expires_at, action } =
        serde_json::from_value(json).map_err(|error| format!("not a command: {error}"))?;
    if id.len() > MAX_ID_BYTES {
        Err(format!("an id is at most {MAX_ID_BYTES} bytes"))
    } else if retained {
        Err("it was retained, and would be repeated at every connection; clear it".into())
    } else if expires_at <= now {
        Err(format!("it expired at {expires_at}, and the unit's time is {now}"))
    } else if now.duration_until(expires_at) > LONGEST_LIFE {
        Err(format!("it must expire within {LONGEST_LIFE:#} of the unit's time, which is {now}"))
    } else {
        Ok(action)
    }
}

/// Refuses a test that could not be timed, before the patient has done it in vain.
pub fn check_marks(test: TestKind, has_marks: bool) -> Result<(), String> {
    match test {
        TestKind::Walk4 | TestKind::Walk10 if !has_marks => {
            Err(format!("the {} {}", test.label(), NotTimed::NeedsFloorMarks))
        }
        _ => Ok(()),
    }
}

/// How long it is until a test's "go", which is given on the hub's clock.
pub fn until_go(go_at: Option<Timestamp>, calendar: &Calendar) -> Result<Duration, String> {
    let Some(go_at) = go_at else { return Ok(Duration::ZERO) };
    let is_exact = calendar.error().is_some_and(|error| error <= LARGEST_GO_ERROR);
    let now = calendar.trusted_now().filter(|_| is_exact).ok_or(
        "the unit does not know the hub's time well enough for `go_at`; check that the hub is \
         running, and try again",
    )?;
    let wait = Duration::try_from(now.duration_until(go_at)).ok();
    wait.filter(|&wait| wait <= LONGEST_COUNTDOWN).ok_or_else(|| {
        format!("`go_at` must be within {LONGEST_COUNTDOWN:?} after the unit's time, {now}")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOW: Timestamp = Timestamp::constant(1_800_000_000, 0);
    const RESTART: &str =
        r#"{"id": "a", "expires_at": "2027-01-15T08:00:30Z", "command": "restart"}"#;

    fn message(text: &str, retained: bool) -> Message {
        Message { topic: String::new(), payload: text.into(), retained }
    }

    #[test]
    fn a_command_that_arrives_twice_is_carried_out_once_and_answered_twice() {
        let (mut commands, mut actions) = (Commands::default(), Vec::new());
        for _ in 0..2 {
            let reply = commands.answer(&message(RESTART, false), NOW, |action| {
                actions.push(action);
                Ok("done".into())
            });
            assert_eq!((reply.id.as_deref(), reply.ok, &*reply.message), (Some("a"), true, "done"));
        }
        assert_eq!(actions, [Action::Restart {}]);
    }

    #[test]
    fn a_bad_command_is_answered_with_the_reason_and_not_carried_out() {
        let changed = |from, to| message(&RESTART.replace(from, to), false);
        for (message, now, reason) in [
            (changed("08:00:30", "07:59:59"), NOW, "it expired at"),
            (message(RESTART, false), Timestamp::UNIX_EPOCH, "must expire within 10m"),
            (message(RESTART, true), NOW, "retained"),
            (changed("expires_at", "expiry"), NOW, "missing field `expires_at`"),
            (changed("restart", "reboot"), NOW, "unknown variant `reboot`"),
            (changed("}", r#", "force": true}"#), NOW, "unknown field `force`"),
            (changed(r#""restart""#, r#""set", "mode": "off""#), NOW, "unknown variant `off`"),
            (changed("}", ""), NOW, "not JSON"),
            (message(&"[".repeat(5000), false), NOW, "at most 4096 bytes"),
        ] {
            let reply = Commands::default().answer(&message, now, |_| panic!("carried out"));
            assert!(!reply.ok && reply.message.contains(reason), "{reply:?}");
        }
    }

    #[test]
    fn fuzzed_commands_and_receipts_are_answered_or_passed_over() {
        use crate::clock::{Clock, System};
        use crate::wire::Receipt;
        let time = NOW + SignedDuration::from_secs(30);
        let actions = [
            Action::Measure { duration_s: 60 },
            Action::TimedTest { test: TestKind::Tug, go_at: Some(time) },
        ];
        crate::fuzz::run(500, |fuzz| {
            let mut calendar = Calendar::new(std::sync::Arc::new(System), None);
            let receipt =
                Receipt { time: Some(NOW), answers: Some(calendar.moment()), ..Receipt::default() };
            let heard = serde_json::from_slice(&fuzz.json(&receipt)).unwrap_or(receipt);
            heard.time.zip(heard.answers).inspect(|&(time, asked)| calendar.hear_hub(time, asked));
            assert_eq!(
                calendar.stamp(System.uptime()).at_uncertain,
                calendar.trusted_now().is_none()
            );

            let command = Command { id: "a".into(), expires_at: time, action: fuzz.pick(&actions) };
            let payload =
                if fuzz.one_in(4) { fuzz.bytes(RESTART.as_bytes()) } else { fuzz.json(&command) };
            let message = Message { payload, ..message("", false) };
            let reply = Commands::default().answer(&message, NOW, |action| match action {
                Action::TimedTest { go_at, .. } => {
                    until_go(go_at, &calendar).map(|_| "armed".into())
                }
                _ => Ok("done".into()),
            });
            assert!(reply.id.is_some() || !reply.ok);
            reply.ok
        });
    }
}
