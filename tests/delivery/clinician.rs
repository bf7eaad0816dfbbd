//! The clinicians' pages, in Chromium, with a real hub and broker.

use std::ops::RangeInclusive;

use gaitd::assessment::evgs::Item;
use gaitd::assessment::{Measure, Side, TimedTest, WalkId};
use gaitd::clock::{Clock, System};
use gaitd::hub::access::Role;
use gaitd::hub::store::{FormOf, State};
use gaitd::wire::{Record, Stamp, Subject};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::clips::ONE_WALK;
use crate::patients::{admit, count, on, put_to_bed, walk_from_bed};
use crate::rig::{Hub, Spy};
use crate::samples::{record, timed_test, walk};
use crate::support::browser::Browser;
use crate::support::mosquitto::Mosquitto;
use crate::support::process::dated;
use crate::support::{wait_for, wait_until};

/// A hub with one unit, and a clinician signed in to it.
struct Clinic {
    hub: Hub,
    spy: Spy,
    browser: Browser,
    _broker: Mosquitto,
}

impl Clinic {
    fn open() -> Self {
        let broker = Mosquitto::running();
        let (hub, spy, browser) = (Hub::start(&broker), Spy::start(&broker), Browser::start());
        spy.publish(
            "health",
            json!({"boot": WalkId::nil(), "uptime_ms": 1, "camera": "live"}).to_string(),
        );
        wait_until("the unit", || !hub.store().unit_names().unwrap().is_empty());
        let cookie = hub.cookie("physio", Role::Clinician);
        let (name, value) = cookie.split_once('=').unwrap();
        browser.open(&hub.origin);
        browser.call("cookie", json!({"cookie": {"name": name, "value": value}}));
        Self { hub, spy, browser, _broker: broker }
    }

    #[track_caller]
    fn go_to(&self, path: &str, expected: &str) {
        self.browser.open(&format!("{}{path}", self.hub.origin));
        self.browser.wait_for_text(expected);
    }

    /// By script, since a part of the page may be redrawn between finding a button and pressing it.
    #[track_caller]
    fn press(&self, label: &str, expected: &str) {
        let script = format!(
            "(it => (it?.click(), !!it))([...document.querySelectorAll('main :is(button, a, summary)')]
                .find(it => it.checkVisibility() && it.innerText.startsWith({label:?})))"
        );
        wait_until(label, || {
            self.browser.evaluate("document.readyState") == "complete"
                && self.browser.evaluate(&script) == true
        });
        self.browser.wait_for_text(expected);
    }

    fn choose(&self, field: &str, value: &str) {
        self.browser.click(&format!("[name={field}] option[value='{value}']"));
    }

    /// WebDriver would scroll it only as far as under the bar at the foot of the form.
    fn score(&self, field: &str, score: u8) {
        let selector = format!("[name={field}][value='{score}']");
        self.browser.evaluate(&format!(
            "document.querySelector({selector:?}).scrollIntoView({{block: 'center'}})"
        ));
        self.browser.click(&selector);
    }

    fn attach(&self, form: &str, bytes: &[u8]) -> tempfile::NamedTempFile {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, bytes).unwrap();
        let field = self.browser.element(&format!("{form} [type=file]"));
        self.browser.call(&format!("element/{field}/value"), json!({"text": file.path()}));
        file
    }

    fn text_on_paper(&self) -> String {
        let show_as = |media| {
            let command = json!({"cmd": "Emulation.setEmulatedMedia", "params": {"media": media}});
            self.browser.call("goog/cdp/execute", command);
        };
        show_as("print");
        let text = self.browser.text();
        show_as("");
        text
    }

    fn send(&self, subject: Subject, at: Timestamp) {
        let record = Record { subject, stamp: Stamp { at, ..record(0).stamp }, ..record(0) };
        self.spy.publish("assessment", record.encode());
    }

    /// Three a day, from bed 4.
    fn send_walks(&self, days_ago: RangeInclusive<i32>, speed_m_s: f64) {
        for (day, hour) in days_ago.flat_map(|day| [9, 12, 15].map(|hour| (day, hour))) {
            self.send(walk_from_bed(speed_m_s + 0.01 * f64::from(hour - 12)), on(day, hour));
        }
    }
}

#[test]
fn a_clinicians_morning() {
    let clinic = Clinic::open();
    clinic.go_to("/", "No patients here yet");
    clinic.browser.screenshots("ward-empty");
    adds_patients(&clinic);
    confirms_walks_and_answers_an_alert(&clinic);
    judges_a_walk(&clinic);
    times_tests_and_compares_visits(&clinic);
    resets_a_baseline_and_discharges(&clinic);
    // The refusals above are the only complaints.
    let mut errors = clinic.browser.errors();
    errors.retain(|error| !error.contains("status of 400"));
    assert_eq!(errors, [""; 0]);
}

fn adds_patients(clinic: &Clinic) {
    let browser = &clinic.browser;
    clinic.press("Add patients", "Import from a spreadsheet");
    let list = "MRN;Name;DOB;Height\r\n007;Zoë <b>Sample</b>;03/04/1948;160\r\n";
    let _file = clinic.attach("#import", list.as_bytes());
    clinic.press("Import", "Line 2: The date 03/04/1948 can be read in two ways");
    clinic.choose("dates", "day_first");
    clinic.press("Import", "1 added");
    browser.wait_for_text("Zoë <b>Sample</b>\t007\t3 Apr 1948");
    browser.screenshots("patients");
    put_to_bed(&clinic.hub.store(), 1, "4");

    clinic.press("Add a patient", "How they usually walk");
    for (field, text) in [("name", "Al Example"), ("number", "8"), ("height", "181"), ("bed", "4")]
    {
        browser.fill(&format!("[name={field}]"), text);
    }
    browser.click("[name=unit] option:last-child");
    clinic.press("Save", "Zoë <b>Sample</b> has that bed");
    browser.screenshots("patient-new");
    browser.fill("[name=bed]", "5");
    clinic.press("Save", "No confirmed walks yet");
}

fn confirms_walks_and_answers_an_alert(clinic: &Clinic) {
    let (browser, store) = (&clinic.browser, clinic.hub.store());
    clinic.go_to("/", "0 with walks to confirm");
    clinic.send_walks(4..=15, 0.9);
    clinic.send(walk_from_bed(1.4), on(4, 16));
    clinic.press("37 walks to confirm", "Much faster than usual");
    browser.screenshots("review");
    clinic.press("Confirm the ticked walks", "daily means of 36 confirmed walks");
    clinic.spy.expect("alert", |alert| alert["kind"] == "stopped");
    clinic.press("Acknowledge", "acknowledged by physio");

    clinic.send_walks(1..=3, 0.72);
    clinic.spy.expect("alert", |alert| alert["kind"] == "review");
    wait_until("every walk", || count(&store, 1, State::Suggested) == 9);
    clinic.go_to("/patients/1", "If the suggested walks are this patient's");
    let paper = clinic.text_on_paper();
    assert!(paper.contains("36 confirmed walks") && !paper.contains("suggested"), "{paper}");
    clinic.go_to("/review", "Zoë");
    clinic.press("Confirm the ticked walks", "0.72 m/s over three days, down from 0.90");
    assert!(browser.text().find("Zoë") < browser.text().find("Al Example"));
    assert!(!browser.text().contains("Review walks"));
    browser.screenshots("ward");

    let alert = clinic.spy.expect("alert", |alert| alert["kind"] == "slower");
    let shown = store.shown_alerts(1).unwrap().remove(0);
    let link = format!("{}/alerts/{}", clinic.hub.origin, shown.id);
    assert_eq!(alert, json!({"kind": "slower", "link": link, "at": shown.raised_at}));
    clinic.press("Acknowledge", "0 needing attention");
    browser.open(&link);
    browser.fill("#notes textarea", "<img src=x onerror=alert(1)> is tired");
    clinic.press("Add note", "<img src=x onerror=alert(1)> is tired\nphysio");
}

fn judges_a_walk(clinic: &Clinic) {
    let (browser, store) = (&clinic.browser, clinic.hub.store());
    clinic.press("Walks", "Confirmed walks");
    browser.screenshots("patient-walks");
    browser.click("tbody th a");
    browser.wait_for_text("Accept the pattern");
    let path = browser.evaluate("location.pathname").as_str().unwrap().to_owned();
    let seq: i64 = path.rsplit('/').next().unwrap().parse().unwrap();
    let original = store.record(seq).unwrap();
    assert!(!clinic.text_on_paper().contains("Neuropathic"));
    clinic.press("Accept the pattern", "Pattern accepted by physio");
    assert!(clinic.text_on_paper().contains("Neuropathic"));

    let measured = walk(1, 12).evgs.get(Side::Left, Item::KneeFlexionSwing).unwrap().score;
    clinic.press("Correct the scores", "Sign as physio");
    clinic.score("left_knee_flexion_swing", (measured + 1) % 3);
    browser.screenshots("walk");
    clinic.press("Sign as", &format!("{} corrected from {measured}", (measured + 1) % 3));
    clinic.go_to("/patients/1", "Neuropathic, severe, right side");
    browser.wait_for_text("on 17 items");

    clinic.go_to(&path, "Confirmed by physio");
    clinic.press("Exclude it", "Why it should not count");
    browser.fill("[name=reason]", "pushed a drip stand");
    browser.click("[value=exclude]");
    browser.wait_for_text("Count it again");
    clinic.go_to("/patients/1", "44 confirmed walks");
    assert!(!browser.text().contains("Neuropathic") && !browser.text().contains("on 17 items"));

    clinic.go_to(&path, "pushed a drip stand");
    clinic.press("Not this patient's", "Unassigned");
    clinic.choose("patient", "2");
    clinic.press("Assign", "Accept the pattern");
    assert_eq!([1, 2].map(|id| count(&store, id, State::Confirmed)), [44, 1]);
    assert!(store.signed_form(FormOf::Walk(seq)).unwrap().is_none());
    assert_eq!(store.record(seq).unwrap(), original);
    clinic.go_to("/walks", "Al Example");
    browser.screenshots("walks");
}

fn times_tests_and_compares_visits(clinic: &Clinic) {
    let (browser, spy) = (&clinic.browser, &clinic.spy);
    let press_go = |task: &str, record: Option<WalkId>| -> Value {
        clinic.choose("task", task);
        browser.click("#go button");
        let command = spy.expect("command", |_| true);
        spy.publish(
            "reply",
            json!({"id": command["id"], "ok": true, "message": "", "record": record}).to_string(),
        );
        browser.wait_for_text("is measuring");
        command
    };
    clinic.go_to("/visits/new", "Start a visit");
    clinic.choose("patient", "1");
    browser.screenshots("visit-patient");
    clinic.press("Next", "How will they walk?");
    clinic.choose("aid", "stick");
    browser.screenshots("visit-new");
    clinic.press("Start the visit", "Measure with a unit");

    let test = TimedTest { id: WalkId::new_v4(), ..timed_test(1) };
    let command = press_go("tug", Some(test.id));
    assert_eq!((&command["command"], &command["test"]), (&json!("timed_test"), &json!("tug")));
    clinic.send(Subject::Test(test.into()), System.wall());
    clinic.press("Accept", "Confirmed");

    let go_at = System.wall() + SignedDuration::from_secs(30);
    assert_eq!(press_go("", None)["command"], "measure");
    clinic.send(walk_from_bed(1.35), go_at);
    clinic.press("Discard", "Discarded: Walk");
    assert!(
        clinic.hub.store().results(1).unwrap().len() == 1
            && count(&clinic.hub.store(), 1, State::Suggested) == 0
    );
    clinic.send(walk_from_bed(0.61), go_at);
    browser.wait_for_text("0.61");
    browser.screenshots("visit");
    clinic.press("Accept", "Review each item");
    clinic.choose("test", "sts5");
    browser.click("[name=unable]");
    browser.click("#stopwatch button");
    browser.wait_for_text("unable to do the test");

    clinic.go_to("/visits/new?patient=1", "How will they walk?");
    clinic.press("Start the visit", "Enter by hand");
    browser.fill("[name=seconds]", "1:05");
    clinic.press("Add", "Give either a time");
    browser.fill("[name=seconds]", "14,7");
    clinic.press("Add", "14.7 s");
    clinic.choose("test", "sts5");
    browser.fill("[name=seconds]", "21");
    browser.click("#stopwatch [name=used_arms]");
    clinic.press("Add", "21.0 s · used arms");

    // The walk with a stick has a trend of its own.
    clinic.go_to("/patients/1", "Timed tests");
    clinic.press("Stick, usual pace", "daily means of 1 confirmed walk");
    browser.screenshots("patient");
    clinic.press("Compare two visits", "Timed Up and Go\u{a0}s\t11.2\t14.7\t+3.5");
    for row in [
        "Five times sit-to-stand\u{a0}s\tunable\t–",
        "with arms\u{a0}s\t–\t21.0",
        "Speed\u{a0}m/s\t0.61\t–",
    ] {
        assert!(browser.text().contains(row), "{}", browser.text());
    }
    assert_eq!(browser.evaluate("document.querySelectorAll('.curve.before').length"), 6);
    browser.screenshots("compare");
}

fn resets_a_baseline_and_discharges(clinic: &Clinic) {
    let store = clinic.hub.store();
    clinic.go_to("/patients/1", "acknowledged by physio");
    assert_eq!(store.shown_alerts(1).unwrap().len(), 1);
    clinic.press("Reset baseline", "the first fourteen since");
    assert!(store.shown_alerts(1).unwrap().is_empty());

    clinic.press("Edit", "Frees the bed");
    clinic.browser.screenshots("patient-edit");
    clinic.press("Discharge", "Discharged");
    clinic.go_to("/", "1 in all");
    clinic.send(walk_from_bed(0.555), System.wall() + SignedDuration::from_secs(1));
    clinic.browser.wait_for_text("0.56");
    assert_eq!(count(&store, 1, State::Suggested), 0);
}

#[test]
fn a_phone_video_is_analysed_reviewed_signed_and_deleted() {
    let clinic = Clinic::open();
    let (browser, store) = (&clinic.browser, clinic.hub.store());
    let person = ONE_WALK.scene.actors[0].motion.person();
    admit(&store, "Sam Sample", person.body.height_m);
    clinic.go_to("/visits/new?patient=1", "How will they walk?");
    clinic.press("Start the visit", "Phone video");

    let _text = clinic.attach("#videos", b"a letter, not a film");
    let dir = tempfile::tempdir().unwrap();
    let film = dated(&ONE_WALK.write(dir.path(), 0), "2020-06-15T12:00:00Z");
    let _film = clinic.attach("#videos", &std::fs::read(film).unwrap());
    clinic.press("Upload", "Tick the walks in which the skeleton is on Sam Sample");
    browser.wait_for_text("it is not a video");
    browser.wait_for_text(" Jun 2020, and its walks would count for");
    assert_eq!(count(&store, 1, State::Confirmed), 0);
    browser.click("[name=walk]");
    browser.screenshots("video-pick");
    clinic.press("Use the ticked walks", "and deletes the video");
    let [walked] = store.walks(1, State::Confirmed, 9).unwrap().try_into().unwrap();
    let speed_m_s = walked.figures.get(Measure::Speed).unwrap();
    assert!((speed_m_s - person.gait.speed_m_s).abs() < 0.12, "{speed_m_s}");

    let loaded = "(all => all.every(it => (it.loading = 'eager', it.naturalWidth > 50)) && all.length)\
        ([...document.querySelectorAll('.sheet img')])";
    let frames = wait_for("the frames", || browser.evaluate(loaded).as_u64());
    assert!(frames >= 10, "{frames} frames");
    wait_until("the film", || {
        browser.evaluate("document.querySelector('video').duration > 3") == true
    });
    clinic.score("left_hindfoot_valgus", 2);
    browser.screenshots("video-form");
    clinic.press("Sign as", "Signed by physio");

    let signed = store.signed_form(FormOf::Visit(1)).unwrap().unwrap();
    assert_eq!(signed.scores.get(Side::Left, Item::HindfootValgus), Some(2));
    assert_eq!(clinic.hub.state.path().join("videos").read_dir().unwrap().count(), 0);
    assert_eq!(browser.errors(), [""; 0]);
}
