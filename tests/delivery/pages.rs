use gaitd::assessment::{Measure, NotTimed, Outcome, TestKind, TimedTest};
use gaitd::wire::{Record, Stamp, Subject};
use serde_json::json;

use crate::hub::test_record;
use crate::rig::{Hub, Spy};
use crate::samples::{record, timed_test, walk};
use crate::support::browser::Browser;
use crate::support::mosquitto::Mosquitto;

const PASSWORD: &str = "four unrelated words here";

fn walk_at(seed: u64, speed_m_s: f64) -> Record {
    let mut walk = walk(seed, 8);
    walk.withheld.clear();
    walk.measures.insert(Measure::Speed, speed_m_s);
    Record { subject: Subject::Walk(walk.into()), ..record(seed) }
}

#[test]
fn a_newcomer_chooses_a_password_watches_walks_arrive_and_signs_out() {
    let mut broker = Mosquitto::running();
    let (mut hub, spy, browser) = (Hub::start(&broker), Spy::start(&broker), Browser::start());
    browser.open(&hub.origin);
    browser.wait_for_text("Nobody has an account yet");

    browser.open(&hub.ask("invite physio"));
    browser.screenshot("invitation");
    browser.fill("[name=password]", PASSWORD);
    browser.fill("[name=again]", PASSWORD);
    browser.click("button.primary");
    browser.wait_for_text("No unit has reported yet");
    browser.screenshot("empty");

    let warning = "<img src=x onerror=alert(1)> is text";
    spy.publish(
        "health",
        json!({"boot": record(0).stamp.boot, "uptime_ms": 1, "camera": "live", "frames_per_s": 29.8, "warnings": [warning]}).to_string(),
    );
    spy.link.publish("gait/v1/ward-3/bed-4/status".into(), "offline");
    let outcome = Outcome::NotTimed { not_timed: NotTimed::TooFewRises };
    let failed = TimedTest { test: TestKind::Sts5, outcome, ..timed_test(5) };
    for record in [
        walk_at(1, 0.934),
        Record { stamp: Stamp { at_uncertain: true, ..record(2).stamp }, ..record(2) },
        test_record(4),
        Record { subject: Subject::Test(failed.into()), ..record(5) },
        walk_at(3, 1.216),
    ] {
        spy.publish("assessment", record.encode());
    }
    browser.wait_for_text("1 of 2 units online · 5 assessments stored");
    let speeds = browser.evaluate(
        "[...document.querySelectorAll('.walks td:first-of-type')].map(td => td.title || td.innerText).sort()",
    );
    assert_eq!(speeds, json!(["0.93", "1.22", "Withheld: the camera has moved"]));
    for text in
        [warning, "camera live · 30 frames/s", "Offline", "date uncertain", "11.2 s", "Not timed"]
    {
        assert!(browser.text().contains(text), "no {text:?} in {}", browser.text());
    }
    assert_eq!(browser.errors(), [""; 0]);
    browser.screenshot("units");

    broker.kill();
    browser.wait_for_text("No walks are arriving");
    browser.resize(768, 1024);
    assert_eq!(browser.evaluate("document.documentElement.scrollWidth <= innerWidth"), true);
    browser.screenshot("units-tablet");
    hub.process.kill();
    browser.wait_for_text("The hub is not answering");
    hub.restart();
    hub.process.wait_for_log("serving");

    browser.click(".person button");
    browser.wait_for_text("Sign in");
    browser.open(&hub.origin);
    for (password, outcome) in [("not it", "do not match"), (PASSWORD, "latest walks")] {
        browser.screenshot("sign-in");
        browser.fill("[name=name]", "physio");
        browser.fill("[name=password]", password);
        browser.click("button.primary");
        browser.wait_for_text(outcome);
    }
    hub.ask("revoke physio");
    browser.wait_for_text("Sign in");
}
