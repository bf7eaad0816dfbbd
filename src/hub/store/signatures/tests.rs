use std::time::Duration;

use super::*;
use crate::hub::store::{Details, State};
use crate::wire::payload::with_signature;
use crate::wire::samples::{record, signature};

const NOW: Timestamp = Timestamp::constant(1_900_000_000, 0);
const HOUR: Duration = Duration::from_hours(1);

struct Hub {
    store: Store,
    dir: tempfile::TempDir,
    now: Timestamp,
    walks: u64,
}

/// Another walk by the same person is near, and never equal.
fn gait(person: u64, walk: u64) -> GaitSignature {
    GaitSignature::mean(&[signature(person), signature(person), signature(1000 + walk)]).unwrap()
}

impl Hub {
    fn new(signatures: bool) -> Self {
        let dir = tempfile::tempdir().unwrap();
        let settings = config::Hub { state: dir.path().into(), signatures, ..Default::default() };
        let store = Store::create(dir.path()).unwrap().with_signatures(&settings).unwrap();
        Self { store, dir, now: NOW, walks: 0 }
    }

    fn admit(&self, number: u64) -> i64 {
        let details =
            Details { number: number.to_string(), ward: "3".into(), ..Details::default() };
        self.store.save_patient(None, &details).unwrap()
    }

    fn nurse(&self) -> Signature {
        Signature { by: "nurse".into(), at: self.now }
    }

    fn consent(&self, patient: i64) {
        let consent = Consent { evidence: "form 12".into(), recorded: self.nurse() };
        self.store.record_consent(patient, &consent).unwrap();
    }

    fn payload(&mut self, unit: &str, signature: &GaitSignature) -> Vec<u8> {
        self.walks += 1;
        let mut record = Record { unit: unit.parse().unwrap(), ..record(self.walks) };
        record.stamp.at = self.now;
        with_signature(&record.encode(), signature).unwrap()
    }

    fn deliver(&self, unit: &str, payload: &[u8]) {
        let batch = self.store.batch(self.now).unwrap();
        batch.assessment(&unit.parse().unwrap(), payload).unwrap();
        batch.commit().unwrap();
    }

    fn see_at(&mut self, unit: &str, signature: &GaitSignature) -> i64 {
        let payload = self.payload(unit, signature);
        self.deliver(unit, &payload);
        self.store.records_after(0, 1000).unwrap().pop().unwrap().seq
    }

    fn see(&mut self, person: u64) -> (i64, GaitSignature) {
        let signature = gait(person, self.walks);
        (self.see_at("ward-3/corridor", &signature), signature)
    }

    fn confirmed_walks(&mut self, patient: i64, person: u64) -> [(i64, GaitSignature); 3] {
        let walks = [(); 3].map(|()| self.see(person));
        walks.iter().for_each(|it| self.store.confirm(it.0, patient, &self.nurse()).unwrap());
        walks
    }

    fn enrolled(&mut self, person: u64) -> (i64, [(i64, GaitSignature); 3]) {
        let patient = self.admit(person + 100 * self.walks);
        let walks = self.confirmed_walks(patient, person);
        self.consent(patient);
        self.store.enrol(patient, self.now).unwrap();
        (patient, walks)
    }

    fn suggested(&self, walk: i64) -> Option<i64> {
        let assignment = self.store.assignment(walk).unwrap()?;
        assert_eq!(assignment.state, State::Suggested);
        Some(assignment.patient)
    }

    fn suggests(&mut self, person: u64) -> Option<i64> {
        let (walk, _) = self.see(person);
        self.suggested(walk)
    }

    fn wait(&mut self, time: Duration) {
        self.now += time;
        self.store.expire_signatures(self.now).unwrap();
        self.store.scrub().unwrap();
    }

    fn files_with(&self, signature: &GaitSignature) -> Vec<String> {
        let values = &signature.to_bytes()[40..64];
        let files = self.dir.path().read_dir().unwrap().map(Result::unwrap);
        let holds = |bytes: Vec<u8>| bytes.windows(values.len()).any(|it| it == values);
        let holding = files.filter(|file| holds(std::fs::read(file.path()).unwrap()));
        holding.map(|file| file.file_name().into_string().unwrap()).collect()
    }

    fn holds(&self, signature: &GaitSignature) -> bool {
        !self.files_with(signature).is_empty()
    }

    fn refusal(&self, patient: i64) -> String {
        self.store.enrol(patient, self.now).unwrap_err().to_string()
    }
}

#[test]
fn enrolment_needs_consent_and_three_confirmed_walks() {
    let mut hub = Hub::new(true);
    let patient = hub.admit(1);
    let walks = hub.confirmed_walks(patient, 1);
    assert!(hub.refusal(patient).contains("consent"));
    let blank = Consent { evidence: " ".into(), recorded: hub.nurse() };
    assert!(hub.store.record_consent(patient, &blank).is_err());

    hub.consent(patient);
    hub.store.exclude(walks[0].0, "carried a tray", &hub.nurse()).unwrap();
    assert!(hub.refusal(patient).contains("there are 2"));
    assert_eq!(hub.suggests(1), None);

    hub.store.confirm(walks[0].0, patient, &hub.nurse()).unwrap();
    hub.store.enrol(patient, hub.now).unwrap();
    assert_eq!(hub.suggests(1), Some(patient));
}

#[test]
fn only_one_patient_of_the_same_site_and_model_is_ever_suggested() {
    let mut hub = Hub::new(true);
    let ((first, _), (second, _)) = (hub.enrolled(1), hub.enrolled(2));
    assert_eq!([1, 2, 3].map(|person| hub.suggests(person)), [Some(first), Some(second), None]);

    let elsewhere = hub.see_at("ward-4/corridor", &gait(1, 50));
    assert_eq!(hub.suggested(elsewhere), None);

    assert!(!hub.store.enrolment(first).unwrap().unwrap().is_outdated);
    let mut retrained = gait(1, 51);
    retrained.model.tag[0] ^= 1;
    hub.wait(HOUR);
    let walk = hub.see_at("ward-3/corridor", &retrained);
    assert_eq!(hub.suggested(walk), None);
    assert!(hub.store.enrolment(first).unwrap().unwrap().is_outdated);

    hub.enrolled(2);
    assert_eq!(hub.suggests(2), None, "twins cannot be told apart");
}

#[test]
fn a_full_ward_enrols_nobody_more() {
    let mut hub = Hub::new(true);
    let patients: Vec<_> = (0..MOST_ENROLLED as u64).map(|person| hub.enrolled(person).0).collect();
    let late = hub.admit(99);
    hub.confirmed_walks(late, 99);
    hub.consent(late);

    assert!(hub.refusal(late).contains("30 patients enrolled"));
    hub.store.enrol(patients[0], hub.now).unwrap();
}

#[test]
fn after_a_day_only_the_enrolled_signatures_are_left() {
    let mut hub = Hub::new(true);
    let (patient, enrolled) = hub.enrolled(1);
    let [(_, matched), (_, stranger)] = [1, 2].map(|person| hub.see(person));

    hub.wait(23 * HOUR);
    assert!(hub.holds(&matched) && hub.holds(&stranger));
    let (late, payload) = (gait(3, 0), hub.payload("ward-3/corridor", &gait(3, 0)));
    hub.wait(HOUR);
    assert!(!hub.holds(&matched) && !hub.holds(&stranger));

    // The day counts from the walk, however late it arrives.
    hub.deliver("ward-3/corridor", &payload);
    hub.wait(23 * HOUR);
    assert!(!hub.holds(&late));
    assert!(enrolled.iter().all(|(_, it)| hub.holds(it)));
    assert_eq!(hub.suggests(1), Some(patient));
}

#[test]
fn withdrawing_consent_erases_their_signatures_from_every_file_and_keeps_their_walks() {
    let mut hub = Hub::new(true);
    let ((patient, enrolled), (other, _)) = (hub.enrolled(1), hub.enrolled(2));
    let (suggested, signature) = hub.see(1);

    hub.store.withdraw_consent(patient).unwrap();
    hub.store.scrub().unwrap();

    assert!(!hub.holds(&signature) && enrolled.iter().all(|(_, it)| !hub.holds(it)));
    assert!(hub.store.consent(patient).unwrap().is_none());
    assert_eq!(hub.suggested(suggested), None);
    assert_eq!(hub.store.walks(patient, State::Confirmed, 9).unwrap().len(), 3);
    hub.consent(patient);
    assert!(hub.refusal(patient).contains("there are 0"));
    assert_eq!([1, 2].map(|person| hub.suggests(person)), [None, Some(other)]);
}

#[test]
fn an_enrolment_ends_with_the_stay_the_patient_or_one_of_its_walks() {
    let moved = Details { number: "moved".into(), ward: "4".into(), ..Details::default() };
    type Ending<'a> = &'a dyn Fn(&Store, i64, i64) -> Result<()>;
    let endings: [Ending; 4] = [
        &|store, patient, _| store.discharge(patient, NOW),
        &|store, patient, _| store.save_patient(Some(patient), &moved).map(drop),
        &|store, patient, _| store.erase_patient(patient),
        &|store, _, walk| store.unassign(walk),
    ];
    for end in endings {
        let mut hub = Hub::new(true);
        let (patient, walks) = hub.enrolled(1);
        end(&hub.store, patient, walks[0].0).unwrap();

        assert_eq!(hub.suggests(1), None);
        hub.wait(Duration::ZERO);
        assert!(walks.iter().all(|(_, it)| !hub.holds(it)));
    }
}

#[test]
fn no_signature_is_in_the_database_a_backup_or_a_payload_set_aside() {
    let mut hub = Hub::new(true);
    let (_, [(_, enrolled), ..]) = hub.enrolled(1);
    let misnamed = hub.payload("ward-3/corridor", &gait(2, 0));
    hub.deliver("ward-3/clone", &misnamed);
    hub.deliver("ward-3/corridor", &misnamed[..misnamed.len() - 5]);

    hub.store.back_up(&hub.dir.path().join("backup.db")).unwrap();
    hub.store.scrub().unwrap();

    assert!(
        hub.holds(&enrolled) && hub.files_with(&enrolled).iter().all(|it| it.starts_with(FILE))
    );
    assert!(hub.store.set_aside().unwrap().len() == 2 && !hub.holds(&gait(2, 0)));
    let records = hub.store.records_after(0, 9).unwrap();
    assert!(!serde_json::to_string(&records[0].record).unwrap().contains("signature"));
}

#[test]
fn a_restored_backup_does_not_bring_consent_back() {
    let mut hub = Hub::new(true);
    let (patient, _) = hub.enrolled(1);
    let backup = hub.dir.path().join("backup.db");
    hub.store.back_up(&backup).unwrap();
    hub.store.withdraw_consent(patient).unwrap();
    drop(hub.store);

    Store::restore(&backup, hub.dir.path(), NOW).unwrap();

    assert!(Store::open(hub.dir.path()).unwrap().consent(patient).unwrap().is_none());
}

#[test]
fn with_signatures_off_none_is_kept() {
    let mut off = Hub::new(false);
    let (_, signature) = off.see(1);
    assert!(!off.holds(&signature) && !off.dir.path().join(FILE).exists());

    let mut on = Hub::new(true);
    let (_, signature) = on.see(1);
    Store::erase_signatures(on.dir.path()).unwrap();
    assert!(!on.holds(&signature));
}
