//! A technician's morning, and the administrator who lets them in, in Chromium.

use std::time::Duration;

use gaitd::wire::{Health, Sight};
use jiff::Timestamp;
use serde_json::json;

use crate::patients::admit;
use crate::rig::{Hub, Spy, UNIT, Unit};
use crate::samples::record;
use crate::support::browser::Browser;
use crate::support::mosquitto::Mosquitto;
use crate::support::process::Process;

const PASSWORD: &str = "four unrelated words here";
const WARNING: &str = "<img src=x onerror=alert(1)> is text";

fn choose_password(browser: &Browser, link: &str) {
    browser.open(link);
    browser.screenshots("invitation");
    browser.fill("[name=password]", PASSWORD);
    browser.fill("[name=again]", PASSWORD);
    browser.click("button.primary");
}

/// By script, since a page that keeps itself up to date may replace the element at any moment.
fn press(browser: &Browser, selector: &str) {
    browser.element(selector);
    browser.evaluate(&format!("document.querySelector({selector:?}).click()"));
}

/// A day in which bed 2 grew hot and slow, and was away for two hours.
fn make_history(hub: &Hub) {
    let (store, unit) = (hub.store(), "ward-3/bed-2".parse().unwrap());
    let report = |period: u32| {
        let is_hot = period < 20;
        let frames_per_s = if is_hot { 14.0 } else { 29.8 };
        let health = Health {
            sight: Sight { camera: "live".into(), frames_per_s, ..Sight::default() },
            temperature_c: Some(82.0 - 30.0 * f64::from(period.min(40)) / 40.0),
            throttled: Some(is_hot),
            outbox_depth: if period == 59 { 23 } else { 0 },
            warnings: vec![WARNING.into()],
            ..Health::default()
        };
        store.take_health(&unit, &health, Timestamp::now() - Duration::from_mins(10) * period)
    };
    let mut periods = (0..140).rev().filter(|period| !(60..72).contains(period));
    store.atomically(|| periods.try_for_each(report)).unwrap();
}

#[test]
fn a_technician_is_let_in_finds_what_is_wrong_and_mends_it_from_the_page() {
    let mut broker = Mosquitto::running();
    let (mut hub, spy, browser) = (Hub::start(&broker), Spy::start(&broker), Browser::start());
    browser.open(&hub.origin);
    browser.wait_for_text("Nobody has an account yet");

    choose_password(&browser, &hub.ask("invite admin --role administrator"));
    browser.wait_for_text("Choose how long they are kept");
    browser.screenshots("admin-new");
    browser.click("[name=keep] [value='30']");
    browser.click("[action='/admin/retention'] button");
    browser.wait_for_text("They are kept for 30 days");
    browser.fill("[name=name]", "T.Varga");
    browser.click("[name=role] :nth-child(2)");
    browser.click("button.primary");
    browser.wait_for_text("Link for t.varga");
    browser.screenshots("admin-link");
    let link = browser.evaluate("document.querySelector('.secret').innerText");
    browser.click("[action='/logout'] button");
    browser.wait_for_text("Sign in");

    choose_password(&browser, link.as_str().unwrap());
    browser.wait_for_text("No unit has reported yet");
    browser.screenshots("fleet-empty");
    let unit = Unit::new(&broker.url());
    unit.fill(3);
    let _run = Process::start(&mut unit.run("/dev/gaitd-no-camera"));
    make_history(&hub);
    let in_ten_years = Timestamp::now() + Duration::from_hours(87_600);
    hub.store()
        .expect(&"ward-3/bed-4".parse().unwrap(), "new", in_ten_years, Timestamp::now())
        .unwrap();
    let well = json!({"boot": record(0).stamp.boot, "uptime_ms": 1, "camera": "live", "frames_per_s": 29.9, "temperature_c": 51.0});
    spy.link.publish("gait/v1/gym/walkway/health".into(), well.to_string());
    spy.link.publish("gait/v1/gym/walkway/assessment".into(), "rubbish");
    for text in [
        "3 of 4 units online · 3 need attention",
        "has never connected",
        "unplugged",
        WARNING,
        "1 message from gym/walkway",
    ] {
        browser.wait_for_text(text);
    }
    let order =
        browser.evaluate("[...document.querySelectorAll('.units th a')].map(a => a.innerText)");
    assert_eq!(order, json!(["bed-4", "bed-2", "corridor", "walkway"]));
    browser.screenshots("fleet");

    press(&browser, "[href='/fleet/ward-3/bed-2']");
    browser.wait_for_text("The board is slowing itself");
    assert_eq!(browser.evaluate("document.querySelectorAll('.charts polyline').length"), 6);
    browser.screenshots("unit-hot");

    browser.open(&format!("{}/fleet/{UNIT}", hub.origin));
    browser.wait_for_text("Camera unplugged");
    press(&browser, "[value=on_request]");
    browser.wait_for_text("The unit agreed to measure only on request");
    browser.wait_for_text("Now measures on request");
    spy.expect("corridor/status", |status| status == "online");
    press(&browser, "[value=restart]");
    browser.wait_for_text("Told by t.varga to restart");
    spy.expect("corridor/status", |status| status == "offline");
    spy.expect("corridor/status", |status| status == "online");
    browser.wait_for_text("Measure continuously");
    browser.fill("[name=keep_days]", "2");
    browser.click("[name=home_assistant] [value=true]");
    press(&browser, "#settings button");
    spy.expect("corridor/info", |info| info["settings"]["keep_days"] == 2);
    spy.expect("/config", |announcement| announcement["device"].is_object());
    browser.wait_for_text("keep_days = 2");
    browser.wait_for_text("Other settings");
    assert_eq!(browser.evaluate("document.querySelector('[name=keep_days]').defaultValue"), "2");
    browser.screenshots("unit");

    browser.open(&format!("{}/fleet/ward-3/bed-4", hub.origin));
    browser.screenshots("unit-expected");
    press(&browser, "[action$=retire] button");
    browser.wait_for_text(" of 3 units online");
    assert_eq!(browser.errors(), [""; 0]);
    browser.open(&format!("{}/admin", hub.origin));
    browser.wait_for_text("This is not open to a technician");
    browser.screenshots("refused");

    browser.open(&hub.origin);
    broker.kill();
    browser.wait_for_text("No walks are arriving");
    browser.screenshots("fleet-no-broker");
    hub.process.kill();
    browser.wait_for_text("The hub is not answering");
    hub.restart();
    hub.process.wait_for_log("serving");
    hub.ask("revoke t.varga");
    browser.wait_for_text("Sign in");

    browser.open(&format!("{}/admin/audit", hub.origin));
    for (password, outcome) in [("not it", "do not match"), (PASSWORD, "newest first")] {
        browser.screenshots("sign-in");
        browser.fill("[name=name]", "admin");
        browser.fill("[name=password]", password);
        browser.click("button.primary");
        browser.wait_for_text(outcome);
    }
    for entry in [
        "told ward-3/corridor to restart",
        "was refused /admin",
        "invited t.varga as technician",
        "revoked t.varga",
    ] {
        browser.wait_for_text(entry);
    }
    browser.screenshots("audit");
    admit(&hub.store(), "Ada Sample", 1.6);
    browser.open(&format!("{}/patients/1/edit", hub.origin));
    browser.screenshots("patient-erase");
    browser.fill("[action$=erase] [name=number]", "ADA SAMPLE");
    browser.click("[action$=erase] button");
    browser.wait_for_text("Import from a spreadsheet");
    assert!(hub.store().patient(1).unwrap().is_none());
    browser.open(&format!("{}/admin/accounts/admin", hub.origin));
    browser.screenshots("account");
    browser.click("[name=role] :first-child");
    browser.click("[value=set_role]");
    browser.wait_for_text("Only another administrator");

    // As when a tablet wakes after its sign-in has ended.
    browser.open(&format!("{}/admin", hub.origin));
    hub.ask("revoke admin");
    browser.evaluate("document.dispatchEvent(new Event('visibilitychange'))");
    browser.wait_for_text("Nobody has an account yet");
}
