//! A whole hub, given absurd but well-formed messages, and its own forms with absurd values.

use std::collections::{BTreeMap, BTreeSet};
use std::net::TcpListener;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use url::form_urlencoded;

use super::access::{KeyKind, Role};
use super::care::Conditions;
use super::store::{Details, Signature, Store};
use super::{Hub, Ward};
use crate::fuzz::{self, Fuzz};
use crate::wire::samples::{record, timed_test};
use crate::wire::{Endpoint, Health, Info, Record, Subject};
use crate::{config, report};

struct Rig {
    hub: Hub,
    store: Store,
    agent: ureq::Agent,
    cookie: String,
    records: u64,
    /// It never answers.
    _broker: TcpListener,
    _state: tempfile::TempDir,
}

impl Rig {
    fn new() -> Self {
        let _ = tracing_subscriber::fmt().with_env_filter("error").with_test_writer().try_init();
        let (state, broker) =
            (tempfile::tempdir().unwrap(), TcpListener::bind("127.0.0.1:0").unwrap());
        let url = format!("mqtt://{}", broker.local_addr().unwrap()).parse().unwrap();
        let endpoint = Endpoint::new(&config::Broker { url, ..Default::default() }).unwrap();
        let (listen, signatures) = (([127, 0, 0, 1], 0).into(), true);
        let settings =
            config::Hub { state: state.path().into(), listen, signatures, ..Default::default() };
        let hub = Hub::start(settings, endpoint, Ward::Real).unwrap();
        let agent = ureq::Agent::config_builder().http_status_as_error(false).max_redirects(0);
        let agent = agent.proxy(None).timeout_global(Some(Duration::from_mins(2))).build().into();
        let store = Store::open(state.path()).unwrap();
        store.set_role("somebody-else", Role::Clinician).unwrap();
        store.set_role("tester", Role::Administrator).unwrap();
        let cookie =
            format!("gaitd={}", store.issue(KeyKind::SignIn, "tester", Timestamp::now()).unwrap());
        Self { hub, store, agent, cookie, records: 0, _broker: broker, _state: state }
    }

    /// Whatever is asked, the hub does not fail, and prints no markup that it was given.
    fn ask(&self, address: &str, form: Option<&str>) -> (u16, String) {
        let request = ureq::http::Request::builder()
            .method(if form.is_some() { "POST" } else { "GET" })
            .uri(format!("{}{address}", self.hub.origin()))
            .header("cookie", &self.cookie)
            .header("content-type", "application/x-www-form-urlencoded");
        let answer = self.agent.run(request.body(form.unwrap_or_default()).unwrap());
        let mut answer = answer.unwrap_or_else(|error| panic!("{address} {form:?}: {error}"));
        let (status, text) =
            (answer.status().as_u16(), answer.body_mut().read_to_string().unwrap());
        assert!(![500, 401].contains(&status), "{address} {form:?}: {status}");
        assert!(!text.starts_with("<!DOCTYPE") || !text.contains("<x-fuzz"), "{address} {form:?}");
        (status, text)
    }

    fn page(&self, address: &str) -> String {
        let (status, text) = self.ask(address, None);
        assert_eq!(status, 200, "{address}");
        let at = text.find("NaN").map(|at| text.floor_char_boundary(at.saturating_sub(80)));
        assert_eq!(
            at.map(|at| text[at..].chars().take(100).collect::<String>()),
            None,
            "{address}"
        );
        text
    }

    fn next_record(&mut self, is_test: bool) -> Record {
        self.records += 1;
        let mut record = record(self.records);
        record.stamp.at = Timestamp::now() - SignedDuration::from_hours(self.records as i64 % 100);
        if is_test {
            record.subject = Subject::Test(timed_test(self.records).into());
        }
        record
    }

    /// `None` if it was set aside. An error would hold up every other unit's walks too.
    fn deliver(&self, payload: &[u8]) -> Option<i64> {
        let newest =
            || self.store.records_before(i64::MAX, None, 1).unwrap().pop().map(|it| it.seq);
        let (before, batch) = (newest(), self.store.batch(Timestamp::now()).unwrap());
        batch.assessment(&record(0).unit, payload).unwrap();
        batch.commit().unwrap();
        newest().filter(|&seq| Some(seq) != before)
    }

    /// A new patient has it accepted in one visit, and a sound record in another. Gives the pages
    /// on which it then shows.
    fn show(&mut self, seq: i64, is_test: bool) -> Vec<String> {
        let sound = self.next_record(is_test);
        let (store, now) = (&self.store, Timestamp::now());
        let number = format!("H{}", self.records);
        let born = Some(jiff::civil::date(1950, 4, 23));
        let details =
            Details { number: number.clone(), name: "Ada".into(), born, ..Default::default() };
        let patient = store.save_patient(None, &details).unwrap();
        let by = Signature { by: "tester".into(), at: now };
        let [a, b] = [seq, self.deliver(&sound.encode()).unwrap()].map(|seq| {
            let visit = store.start_visit(patient, Conditions::default(), &by).unwrap();
            store.accept(seq, &store.visit(visit).unwrap().unwrap(), false, &by).unwrap();
            visit
        });
        store.review(patient, &jiff::tz::TimeZone::UTC, now).unwrap();
        vec![
            "/".into(),
            format!("/walks/{seq}"),
            format!("/patients/{patient}"),
            format!("/patients/{patient}/walks"),
            format!("/patients/{patient}/edit"),
            format!("/visits/{a}"),
            format!("/compare?a={a}&b={b}"),
            format!("/api/v1/decisions?patient={number}&format=csv&limit=5&after=0"),
            format!("/fhir/Observation?patient:identifier={number}&_count=5&after=0"),
        ]
    }

    fn discharge_all(&self) {
        for (patient, ..) in self.store.current_patients().unwrap() {
            self.store.discharge(patient, Timestamp::now()).unwrap();
        }
    }
}

const FLEET_PAGES: [&str; 4] = ["/fleet", "/fleet/ward-3/corridor", "/metrics", "/api/v1/units"];

#[test]
fn fuzzed_records_are_set_aside_or_shown_on_every_page() {
    let mut rig = Rig::new();
    fuzz::run(12, |fuzz| {
        rig.discharge_all();
        let is_test = fuzz.one_in(2);
        let mut record = rig.next_record(is_test);
        if fuzz.one_in(4) {
            record.stamp.at = Timestamp::from_millisecond(fuzz.integer()).unwrap_or(Timestamp::MAX);
        }
        let payload = fuzz.cbor(&record.encode());
        let Some(seq) = rig.deliver(&payload) else { return false };
        rig.show(seq, is_test).iter().for_each(|address| drop(rig.page(address)));
        true
    });
}

/// Far quicker than a whole hub, so it reaches more of what a walk can hold.
#[test]
fn fuzzed_walks_draw_without_a_number_that_is_none() {
    let clean = record(1).encode();
    fuzz::run(100, |fuzz| {
        let Ok(Record { subject: Subject::Walk(walk), .. }) = Record::decode(&fuzz.cbor(&clean))
        else {
            return false;
        };
        let page = report::walk(&walk, Some(fuzz.below(126) as u8)).into_string()
            + &report::evgs::form(&walk.evgs).into_string();
        assert!(page.len() < 1 << 20 && !page.contains("NaN") && !page.contains("inf\""));
        true
    });
}

#[test]
fn a_year_of_two_digits_resets_no_baseline() {
    let mut rig = Rig::new();
    let record = rig.next_record(false);
    rig.show(rig.deliver(&record.encode()).unwrap(), false);
    for from in ["0026-12-01", "-009999-01-01"] {
        let (status, text) = rig.ask("/patients/1/baseline", Some(&format!("from={from}")));
        assert!(status == 400 && text.contains("all four digits"), "{text}");
    }
}

#[test]
fn fuzzed_health_and_info_are_ignored_or_shown() {
    let (rig, unit) = (Rig::new(), record(0).unit);
    let health = Health {
        boot_started_at: Some(record(0).stamp.at),
        temperature_c: Some(55.5),
        warnings: vec!["the card is nearly full".into()],
        ..Health::default()
    };
    let calibration = Some(crate::wire::Calibration { image_size: [1280, 720], floor_marks: 4 });
    let info = Info {
        models: [("pose".into(), "e9a5c5cb17f7".into())].into(),
        calibration,
        ..Info::default()
    };
    let mut undated = record(0);
    undated.stamp =
        crate::wire::Stamp { boot: health.sent.boot, at_uncertain: true, ..undated.stamp };
    rig.deliver(&undated.encode());
    let mut now = Timestamp::now() - SignedDuration::from_hours(20);
    fuzz::run(20, |fuzz| {
        now = Timestamp::now().min(now + SignedDuration::from_mins(3));
        let taken = match fuzz.one_in(3) {
            true => serde_json::from_slice(&fuzz.json(&info))
                .map(|it| rig.store.take_info(&unit, &it, now)),
            false => serde_json::from_slice(&fuzz.json(&health))
                .map(|it| rig.store.take_health(&unit, &it, now)),
        };
        let Ok(outcome) = taken else { return false };
        outcome.unwrap();
        FLEET_PAGES.iter().for_each(|address| drop(rig.page(address)));
        true
    });
}

/// A form or a link, with the values that its page offers for each field.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Request {
    address: String,
    is_post: bool,
    fields: BTreeMap<String, Vec<String>>,
}

fn attribute(tag: &str, name: &str) -> Option<String> {
    let value = tag.split('>').next()?.split_once(&format!(" {name}=\""))?.1.split('"').next()?;
    Some(value.replace("&amp;", "&"))
}

impl Request {
    fn link(address: &str) -> Self {
        let address = address.split('#').next().unwrap_or_default();
        let (path, query) = address.split_once('?').unwrap_or((address, ""));
        let fields = form_urlencoded::parse(query.as_bytes()).into_owned();
        let fields = fields.map(|(name, value)| (name, vec![value])).collect();
        Self { address: path.into(), is_post: false, fields }
    }

    fn form(page: &str, html: &str) -> Self {
        let (mut fields, mut name) = (BTreeMap::<_, Vec<_>>::new(), String::new());
        for tag in html.split('<').take_while(|tag| !tag.starts_with("/form")) {
            let named = attribute(tag, "name");
            if named.is_some() || tag.starts_with("option") {
                name = named.unwrap_or(name);
                fields
                    .entry(name.clone())
                    .or_default()
                    .push(attribute(tag, "value").unwrap_or("12".into()));
            }
        }
        let address = Self::link(&attribute(html, "action").unwrap_or(page.into())).address;
        Self { address, is_post: attribute(html, "method").is_some_and(|it| it == "post"), fields }
    }

    /// Found on the pages, so that a new form is tested without being listed here.
    fn all_on(page: &str, html: &str) -> Vec<Self> {
        let links = html.split("<a").filter_map(|tag| attribute(tag, "href"));
        let links =
            links.map(|it| if it.starts_with('?') { Self::link(page).address + &it } else { it });
        let forms = html.split("<form").skip(1).map(|form| Self::form(page, form));
        let mut all: Vec<_> = forms.chain(links.map(|it| Self::link(&it))).collect();
        all.push(Self::link(page));
        // A video would start this program again, and the others would sign the tester out.
        let is_left_out =
            |it: &Self| ["video", "logout", "tester"].iter().any(|word| it.address.contains(word));
        all.retain(|it| {
            it.address.starts_with('/') && !is_left_out(it) && (it.is_post || !it.fields.is_empty())
        });
        all
    }

    fn send(&self, rig: &Rig, fuzz: &mut Fuzz) -> u16 {
        let mut fields = form_urlencoded::Serializer::new(String::new());
        for (name, values) in &self.fields {
            let value = fuzz.pick(values);
            match fuzz.below(2 * self.fields.len() + 1) {
                0 => fields.append_pair(name, &fuzz.word()),
                1 => fields.append_pair(name, &fuzz.text(&value)),
                2 => fields.append_pair(name, &fuzz.integer().to_string()),
                _ => fields.append_pair(name, &value),
            };
        }
        let part = |part: &str| match part.parse::<i64>().is_ok() && fuzz.one_in(8) {
            true => fuzz.integer().to_string(),
            false => part.into(),
        };
        let path = self.address.split('/').map(part).collect::<Vec<_>>().join("/");
        match self.is_post {
            true => rig.ask(&path, Some(&fields.finish())).0,
            false => rig.ask(&format!("{path}?{}", fields.finish()), None).0,
        }
    }
}

#[test]
fn fuzzed_forms_and_queries_are_carried_out_or_refused_and_break_no_page() {
    const REQUESTS: usize = 60;
    let mut rig = Rig::new();
    fuzz::each(2, |fuzz| {
        rig.discharge_all();
        rig.store.take_health(&record(0).unit, &Health::default(), Timestamp::now()).unwrap();
        let is_test = fuzz.one_in(4);
        let record = rig.next_record(is_test);
        let mut pages = rig.show(rig.deliver(&record.encode()).unwrap(), is_test);
        let others = [
            "/patients",
            "/patients/new",
            "/visits/new",
            "/walks",
            "/review",
            "/admin",
            "/admin/audit",
        ];
        pages.extend(others.into_iter().chain(FLEET_PAGES).map(String::from));
        let found = pages.iter().flat_map(|page| Request::all_on(page, &rig.ask(page, None).1));
        let requests = Vec::from_iter(found.collect::<BTreeSet<_>>());
        assert!(requests.len() > 20);
        let statuses: Vec<_> =
            (0..REQUESTS).map(|_| fuzz.pick(&requests).send(&rig, fuzz)).collect();
        pages.iter().for_each(|page| drop(rig.ask(page, None)));
        assert!(statuses.contains(&303) && statuses.iter().any(|&status| status >= 400));
    });
}
