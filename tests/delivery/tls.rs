//! Encrypted connections to a Mosquitto that asks who is there.

use std::path::Path;
use std::process::Command;

use gaitd::config::Config;
use gaitd::wire::Endpoint;
use rcgen::{BasicConstraints, CertificateParams, DnType, IsCa, Issuer, KeyPair, date_time_ymd};
use tempfile::TempDir;

use crate::clips::NOBODY;
use crate::rig::{Hub, UNIT, Unit, assert_same_ids};
use crate::support::mosquitto::Mosquitto;
use crate::support::process::{Process, output_of};

const IN_DATE: [i32; 2] = [2020, 2999];

/// Writes `NAME.pem` and `NAME.key`. Without an issuer, it is an authority.
fn certify(
    dir: &Path,
    name: &str,
    years: [i32; 2],
    issuer: Option<&Issuer<KeyPair>>,
) -> Issuer<'static, KeyPair> {
    let mut params = CertificateParams::new(["localhost".into()]).unwrap();
    params.distinguished_name.push(DnType::CommonName, name);
    [params.not_before, params.not_after] = years.map(|year| date_time_ymd(year, 1, 1));
    let key = KeyPair::generate().unwrap();
    let certificate = match issuer {
        Some(issuer) => params.signed_by(&key, issuer),
        None => {
            params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
            params.self_signed(&key)
        }
    };
    std::fs::write(dir.join(format!("{name}.pem")), certificate.unwrap().pem()).unwrap();
    std::fs::write(dir.join(format!("{name}.key")), key.serialize_pem()).unwrap();
    Issuer::new(params, key)
}

struct Site {
    dir: TempDir,
    broker: Mosquitto,
}

impl Site {
    /// In `settings` for Mosquitto and for gaitd, `DIR` stands for the folder of certificates.
    fn start(broker_years: [i32; 2], settings: &str) -> Self {
        let dir = TempDir::new().unwrap();
        let [ca, other] = ["ca", "other"].map(|name| certify(dir.path(), name, IN_DATE, None));
        certify(dir.path(), "broker", broker_years, Some(&ca));
        certify(dir.path(), "stranger", IN_DATE, Some(&other));
        for name in ["hub", "corridor"] {
            certify(dir.path(), name, IN_DATE, Some(&ca));
        }
        let mut add_user = Command::new("mosquitto_passwd");
        output_of(add_user.current_dir(&dir).args(["-b", "-c", "users", "ward", "pass wörd#1"]));

        let settings = format!(
            "cafile DIR/ca.pem\ncertfile DIR/broker.pem\nkeyfile DIR/broker.key\n{settings}"
        );
        let mut broker =
            Mosquitto::configured(&settings.replace("DIR", dir.path().to_str().unwrap()));
        broker.start();
        Self { dir, broker }
    }

    fn url(&self) -> String {
        format!("mqtts://localhost:{}", self.broker.port)
    }

    fn table(&self, settings: &str) -> String {
        format!("[broker]\n{settings}").replace("DIR", self.dir.path().to_str().unwrap())
    }

    fn assert_delivers(&self, hub_settings: &str, unit_settings: &str) -> (Hub, Unit) {
        let config = self.dir.path().join("hub.toml");
        std::fs::write(&config, self.table(hub_settings)).unwrap();
        let (hub, unit) =
            (Hub::without_waiting(&self.url(), config.to_str().unwrap()), Unit::new(&self.url()));
        unit.configure(&self.table(unit_settings));
        let ids = unit.fill(2);
        output_of(&mut unit.play(&NOBODY));
        assert_same_ids(&hub.export(), &ids);
        (hub, unit)
    }

    #[track_caller]
    fn assert_refuses(&self, url: &str, settings: &str, remedy: &str) {
        let config = Config::parse(&self.table(&format!("url = '{url}'\n{settings}"))).unwrap();
        let error = Endpoint::new(&config.broker).and_then(|broker| broker.probe()).unwrap_err();
        assert!(format!("{error:#}").contains(remedy), "{error:#}");
    }
}

fn identity(ca: &str, name: &str) -> String {
    format!("ca_file = 'DIR/{ca}.pem'\ncert_file = 'DIR/{name}.pem'\nkey_file = 'DIR/{name}.key'")
}

fn login(password: &str) -> String {
    format!("ca_file = 'DIR/ca.pem'\nusername = 'ward'\n{password}")
}

#[test]
fn a_hospitals_own_certificates_carry_walks_and_commands() {
    let site = Site::start(IN_DATE, "require_certificate true\nuse_identity_as_username true");
    let (hub, unit) = site.assert_delivers(&identity("ca", "hub"), &identity("ca", "corridor"));
    let mut run = Process::start(&mut unit.run("/dev/gaitd-no-camera"));
    run.wait_for_log("connected to the broker");
    let mut resend = hub.task(&format!("command {UNIT} resend"));
    resend.arg("--config").arg(site.dir.path().join("hub.toml"));
    assert_eq!(output_of(&mut resend).trim_end(), "kept records to send again: 2");

    let (url, right) = (site.url(), identity("ca", "corridor"));
    site.assert_refuses(&url, &identity("ca", "stranger"), "`cert_file`");
    site.assert_refuses(&url, "ca_file = 'DIR/ca.pem'", "`cert_file`");
    site.assert_refuses(&url, &identity("other", "corridor"), "not signed by `ca_file`");
    site.assert_refuses(&url, &right.replace("corridor.key", "hub.key"), "its own key");
    site.assert_refuses(&url.replace("localhost", "127.0.0.1"), &right, "for another name");
    site.assert_refuses(&site.broker.url(), "", "use mqtts://");
}

/// As for a unit whose clock starts at 1970, the broker's certificate lies in the future.
#[test]
fn a_password_carries_walks_even_from_a_unit_whose_clock_is_behind() {
    let site = Site::start([2900, 2999], "password_file DIR/users");
    std::fs::write(site.dir.path().join("secret"), "\u{feff}pass wörd#1\r\n").unwrap();
    let right = login("password = 'pass wörd#1'");
    site.assert_delivers(&right, &login("password_file = 'DIR/secret'"));

    site.assert_refuses(&site.url(), &login("password = 'guess'"), "check `username` and");
    site.assert_refuses(&site.url(), &right.replace("ca.pem", "other.pem"), "not signed by");
    let expired = Site::start([2020, 2021], "password_file DIR/users");
    expired.assert_refuses(&expired.url(), &right, "has expired");
}
