//! Keys from `gaitd hub keys` and `enrol`, against the Mosquitto that they set up.

use gaitd::config::Config;
use gaitd::wire::payload;
use serde_json::Value;

use crate::clips::NOBODY;
use crate::rig::{Spy, UNIT, Unit, assert_same_ids};
use crate::samples::{record, signature};
use crate::site::Site;
use crate::support::process::{Process, gaitd, output_of, refusal_of};

const OTHER: &str = "ward-3/bed-2";

impl Site {
    /// Runs a unit on the very files that `enrol` wrote, until its outbox is empty.
    fn deliver_from_corridor(&self) -> Vec<String> {
        let unit = Unit::new(&self.url());
        let ids = unit.fill(2);
        let mut run = gaitd();
        run.arg("run").arg("--config").arg(self.path("ward-3.corridor/gaitd.toml"));
        output_of(
            run.arg("--state")
                .arg(unit.state())
                .arg("--source")
                .arg(NOBODY.write(unit.dir.path(), 0)),
        );
        ids
    }
}

/// The broker handles one client's messages in order, so all that it sent before has been dealt with.
fn settle(unit: &Spy, name: &str) {
    unit.link.publish(format!("gait/v1/{name}/ping"), "?");
    unit.expect("receipt", |receipt| receipt["ids"] == Value::Array(Vec::new()));
}

#[test]
fn each_client_is_confined_to_its_own_topics_until_it_is_revoked() {
    let mut site = Site::new(&[UNIT, OTHER, "wall --as dashboard", "research --as subscriber"]);
    site.start("");
    let hub = site.hub();
    let (wall, research) = (site.spy("wall", "client"), site.spy("research", "client"));
    let other = site.spy("ward-3.bed-2", "unit");
    let config = Config::load(Some(&site.path("ward-3.corridor/gaitd.toml"))).unwrap();
    assert_eq!(
        (config.unit.state.to_str(), config.hub.keys),
        (Some("/var/lib/gaitd"), site.path("ward-3.corridor/keys"))
    );

    for spy in [&other, &wall, &research] {
        spy.publish("assessment", record(1).encode());
    }
    settle(&other, OTHER);
    let ids = site.deliver_from_corridor();
    assert_same_ids(&hub.export(), &ids);
    for spy in [&wall, &research] {
        spy.wait_for_topic("corridor/status", "offline");
    }
    assert_eq!(wall.topics(), ["corridor/health", "corridor/status"]);
    assert_eq!(
        research.topics(),
        ["corridor/assessment", "corridor/health", "corridor/info", "corridor/status"]
    );
    settle(&other, OTHER);
    assert_eq!(other.topics(), [""; 0]);

    assert!(refusal_of(&mut site.task(&format!("enrol {OTHER} --out again"))).contains("--renew"));
    let steps = output_of(&mut site.task(&format!("enrol {OTHER} --renew --out again")));
    assert!(steps.contains("again/unit.pem again/unit.key") && !steps.contains('*'), "{steps}");
    output_of(site.task(&format!("revoke {UNIT}")).arg("--state").arg(hub.state.path()));
    site.broker.reload();
    let revoked = site.spy("ward-3.corridor", "unit");
    revoked.publish("assessment", record(2).encode());
    other.link.publish(format!("gait/v1/{OTHER}/assessment"), "from the old certificate");
    let mut doctor = gaitd();
    doctor
        .args(["doctor", "--source", "/dev/gaitd-no-camera", "--config"])
        .arg(site.path("ward-3.corridor/gaitd.toml"));
    let mut doctor = Process::start(
        doctor.arg("--state").arg(site.path("state")).arg("--models").arg(site.path("hub.toml")),
    );
    doctor.wait();
    assert!(doctor.output().contains("this certificate is revoked"), "{}", doctor.output());
    settle(&site.spy("again", "unit"), OTHER);

    assert_same_ids(&hub.export(), &ids);
    let store = hub.store();
    assert!(store.set_aside().unwrap().is_empty());
    let listed = store.units(jiff::Timestamp::now()).unwrap();
    assert_eq!(
        Vec::from_iter(listed.iter().map(|it| format!("{} {}", it.name, it.presence))),
        ["ward-3/bed-2 Expected"]
    );
}

#[test]
fn a_subscriber_gets_a_walk_and_only_the_hub_its_signature() {
    let mut site = Site::new(&[UNIT, "research --as subscriber"]);
    site.start("");
    let (research, unit) = (site.spy("research", "client"), site.spy("ward-3.corridor", "unit"));
    let (hub, bare) = (site.spy("keys", "hub"), record(1).encode());
    let signed = payload::with_signature(&bare, &signature(1)).unwrap();

    for (topic, payload) in payload::by_topic(&signed) {
        unit.publish(&topic.to_string(), payload);
    }

    let is = |payload: &[u8], heard: &Value| *heard == *String::from_utf8_lossy(payload);
    hub.expect("signature", |heard| is(&signed, heard));
    research.expect("assessment", |heard| is(&bare, heard));
    assert_eq!(research.topics(), [""; 0]);
}

#[test]
fn a_bridge_carries_its_own_sites_walks_and_no_others() {
    let (mut centre, mut north) =
        (Site::new(&["ward-3 --as bridge"]), Site::new(&[UNIT, "gym/walkway"]));
    centre.start("");
    let hub = centre.hub();
    let bridge = std::fs::read_to_string(centre.path("ward-3/bridge.conf")).unwrap();
    let bridge =
        bridge.replace("/etc/mosquitto/gaitd-bridge", centre.path("ward-3").to_str().unwrap());
    north.start(&(bridge + "topic gait/v1/gym/# out 1"));

    let stranger = north.spy("gym.walkway", "unit");
    stranger.link.publish_retained("gait/v1/gym/walkway/status".into(), "online");
    let ids = north.deliver_from_corridor();

    assert_same_ids(&hub.export(), &ids);
    let listed = hub.store().units(jiff::Timestamp::now()).unwrap();
    assert_eq!(Vec::from_iter(listed.iter().map(|it| it.name.to_string())), [UNIT]);
}
