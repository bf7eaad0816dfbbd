//! Who may use each route, and how people and programs say who they are.

use gaitd::hub::access::Role::{self, Administrator, Clinician, Technician};
use rusqlite::Connection;

use crate::rig::{Answer, Hub, ask};
use crate::support::http;
use crate::support::mosquitto::Mosquitto;

const ROLES: [Role; 3] = [Clinician, Technician, Administrator];
const PASSWORD: &str = "a long enough password";

/// The roles that may use a path, or `None` if anyone may. It is written apart from the routes, and
/// takes a path that it does not know for one with patients' data.
fn policy(path: &str) -> Option<&'static [Role]> {
    let is_under = |top: &str| {
        path.strip_prefix(top).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    };
    let is_asset =
        [".css", ".js", ".svg"].iter().any(|end| path.ends_with(end)) && path.rfind('/') == Some(0);
    match path {
        "/login" | "/login/proxy" | "/logout" | "/invitation/{key}" | "/open/{key}" => None,
        _ if is_asset => None,
        "/awake" => Some(&ROLES),
        "/metrics" | "/api/v1/units" => Some(&[Technician, Administrator]),
        _ if is_under("/fleet") => Some(&[Technician, Administrator]),
        _ if is_under("/admin") => Some(&[Administrator]),
        _ => Some(&[Clinician, Administrator]),
    }
}

fn is_for_programs(path: &str) -> bool {
    ["/api/", "/fhir/", "/metrics"].iter().any(|start| path.starts_with(start))
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Treatment {
    AskedWho,
    Refused,
    Admitted,
}

fn treatment(path: &str, answer: &Answer) -> Treatment {
    match (answer.status, answer.header("location")) {
        (401, _) => Treatment::AskedWho,
        (303, Some(to)) if to.starts_with("/login") => Treatment::AskedWho,
        (403, _) => Treatment::Refused,
        (303, Some("/fleet")) if path == "/" => Treatment::Refused,
        _ => Treatment::Admitted,
    }
}

fn hub_without_broker(settings: &str) -> Hub {
    let config = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&config, format!("[hub]\n{settings}")).unwrap();
    Hub::without_waiting(&Mosquitto::stopped().url(), config.path().to_str().unwrap())
}

#[test]
fn every_route_admits_its_own_roles_and_nobody_else() {
    use Treatment::*;
    let hub = hub_without_broker("");
    let cookies = ROLES.map(|role| hub.cookie(&role.to_string(), role));
    let tokens = ROLES
        .map(|role| format!("Bearer {}", hub.ask(&format!("token {role}-program --role {role}"))));
    let invitation = hub.ask("invite newcomer --role administrator");
    let unused_key = invitation.rsplit('/').next().unwrap();
    let routes = gaitd::hub::addresses();
    assert!(routes.len() > 25);

    for (method, pattern) in routes {
        let parts = pattern.split('/').map(|part| if part.starts_with('{') { "1" } else { part });
        let url = format!("{}{}", hub.origin, parts.collect::<Vec<_>>().join("/"));
        let expect = |headers: &[(&str, &str)], expected: Treatment| {
            let answer = ask(&method, &url, headers, "");
            assert_eq!(
                treatment(pattern, &answer),
                expected,
                "{method} {pattern} with {headers:?}: {answer:?}"
            );
            assert!(answer.status < 500, "{method} {pattern}: {answer:?}");
            assert_eq!(answer.header("cache-control"), Some("no-store"));
        };
        if method != "GET" {
            let administrator = ("cookie", cookies[2].as_str());
            expect(&[administrator, ("sec-fetch-site", "same-site")], Refused);
            expect(&[administrator, ("origin", "http://elsewhere.example")], Refused);
        }
        let Some(allowed) = policy(pattern) else { continue };
        expect(&[], AskedWho);
        expect(&[("cookie", &format!("gaitd={unused_key}"))], AskedWho);
        expect(&[("authorization", &format!("Bearer {unused_key}"))], AskedWho);
        for ((role, cookie), token) in ROLES.iter().zip(&cookies).zip(&tokens) {
            let due = if allowed.contains(role) { Admitted } else { Refused };
            expect(&[("cookie", cookie)], due);
            expect(
                &[("authorization", token)],
                if is_for_programs(pattern) { due } else { AskedWho },
            );
            expect(&[("cookie", &token.replace("Bearer ", "gaitd="))], AskedWho);
        }
    }

    let log = hub.ask("audit");
    for entry in [
        "technician,was refused /fhir/Observation",
        "clinician-program,saw /api/v1/assessments",
        "clinician,was refused /admin",
    ] {
        assert!(log.contains(entry), "no {entry} in {log}");
    }
}

#[test]
fn a_password_is_chosen_once_and_cannot_be_guessed_for_long() {
    let mut hub = hub_without_broker("");
    let invitation = hub.ask("invite physio --role clinician");
    let key = invitation.rsplit('/').next().unwrap();
    assert_eq!(ask("GET", &format!("{}/open/{key}", hub.origin), &[], "").status, 404);

    let choose = |password| {
        http().post(&invitation).send_form([("password", password), ("again", password)])
    };
    assert_eq!(["short", PASSWORD, PASSWORD].map(|p| choose(p).unwrap().status()), [400, 303, 404]);
    let sign_in = |to: &str, name: &str, password: &str| {
        let form = format!("name={name}&password={password}").replace(' ', "+");
        ask("POST", &format!("{}/login?to={to}", hub.origin), &[], &form)
    };
    assert_eq!(sign_in("", "admin", "admin").status, 401);
    assert_eq!(sign_in("", "hunter2", "").status, 401);
    let login = |page: &str| {
        let answer = ask("GET", &format!("{}{page}", hub.origin), &[("accept", "text/html")], "");
        answer.header("location").unwrap().replace("/login?to=", "")
    };
    assert_eq!(login("/patients?find=Ada"), "%2Fpatients");
    let page = "/compare?a=1&b=2";
    assert_eq!(sign_in(&login(page), " Physio", PASSWORD).header("location"), Some(page));
    assert_eq!(sign_in("//elsewhere.example", "physio", PASSWORD).header("location"), Some("/"));
    assert_eq!([(); 10].map(|()| sign_in("", "physio", "wrong").status), [401; 10]);
    assert_eq!(sign_in("", "physio", PASSWORD).status, 429);

    assert!(hub.process.terminate().success());
    let told = hub.process.log() + &hub.process.output() + &hub.ask("audit");
    assert!(
        ["gave a wrong password", "signed in", "was locked out"]
            .iter()
            .all(|what| told.contains(&format!("physio,{what}")))
    );
    assert!(
        [PASSWORD, "hunter2", "/invitation/"].iter().all(|secret| !told.contains(secret)),
        "{told}"
    );
}

#[test]
fn a_page_that_only_refreshes_itself_does_not_keep_anyone_signed_in() {
    let hub = hub_without_broker("idle_minutes = 10");
    let cookie = hub.cookie("tech", Technician);
    let database = Connection::open(hub.state.path().join("hub.db")).unwrap();
    let after_six_minutes = |accept: &str| {
        database.execute("UPDATE keys SET used_at = used_at - 360000", []).unwrap();
        ask("GET", &format!("{}/fleet", hub.origin), &[("cookie", &cookie), ("accept", accept)], "")
            .status
    };
    let (link, script) = ("text/html", "*/*");
    assert_eq!(
        [link, link, script, script, link].map(after_six_minutes),
        [200, 200, 200, 303, 303]
    );
}

#[test]
fn a_proxy_signs_people_in_only_with_its_secret() {
    const SECRET: &str = "0123456789abcdef0123456789abcdef";
    let hub = hub_without_broker(&format!(
        "proxy_user_header = 'Remote-User'\nproxy_secret = '{SECRET}'"
    ));
    hub.store().set_role("j.okafor@hospital.example", Technician).unwrap();
    let url = |path: &str| format!("{}{path}", hub.origin);
    let (proxy, person) =
        (("gaitd-proxy-secret", SECRET), ("remote-user", "J.Okafor@hospital.example"));
    let stranger = ("remote-user", "stranger");
    let sign_in = |headers: &[(&str, &str)]| ask("POST", &url("/login/proxy"), headers, "");

    assert_eq!(sign_in(&[person]).status, 404);
    assert_eq!(sign_in(&[("gaitd-proxy-secret", "guess"), person]).status, 404);
    assert_eq!(sign_in(&[proxy, person, stranger]).status, 404);
    assert_eq!(sign_in(&[proxy, stranger]).status, 403);
    assert!(ask("GET", &url("/login"), &[proxy, person], "").body.contains("Continue as j.okafor"));
    let answer = sign_in(&[proxy, person]);
    let cookie = ("cookie", answer.header("set-cookie").unwrap().split(';').next().unwrap());

    assert_eq!(ask("GET", &url("/fleet"), &[proxy, person, cookie], "").status, 200);
    assert_eq!(ask("GET", &url("/fleet"), &[proxy, stranger, cookie], "").status, 303);
}

#[test]
fn with_a_certificate_it_speaks_only_https() {
    use ureq::tls::{Certificate, RootCerts, TlsConfig};
    let dir = tempfile::tempdir().unwrap();
    let own = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
    let [cert_file, key_file] = ["https.pem", "https.key"].map(|name| dir.path().join(name));
    std::fs::write(&cert_file, own.cert.pem()).unwrap();
    std::fs::write(&key_file, own.signing_key.serialize_pem()).unwrap();
    let hub = hub_without_broker(&format!("cert_file = {cert_file:?}\nkey_file = {key_file:?}"));
    let address = hub.origin.strip_prefix("https://").unwrap();
    let _stalled = std::net::TcpStream::connect(address).unwrap();

    let tls = TlsConfig::builder()
        .root_certs(RootCerts::new_with_certs(&[Certificate::from_der(own.cert.der()).to_owned()]))
        .unversioned_rustls_crypto_provider(gaitd::wire::pem::cryptography());
    let agent: ureq::Agent = ureq::Agent::config_builder()
        .proxy(None)
        .max_redirects(0)
        .tls_config(tls.build())
        .build()
        .into();
    let form = [("password", PASSWORD), ("again", PASSWORD)];
    let answer = agent.post(hub.ask("invite physio --role clinician")).send_form(form).unwrap();

    assert!(answer.headers()["set-cookie"].to_str().unwrap().contains("Secure"));
    assert!(http().get(format!("http://{address}/login")).call().is_err());
}
