//! `gaitd demo --signatures`: two patients are enrolled, and then share the corridor with strangers.
//!
//! Every walk is filmed, with its own pace and perhaps other clothes. Who walked is used to play
//! the clinician who confirms the first walks, and otherwise for printing alone.

use anyhow::Result;
use jiff::Timestamp;

use super::history::signature;
use super::{CORRIDOR, SEED, SITE};
use crate::assessment::{Assessment, Finding};
use crate::clock::{Clock, System};
use crate::hub::store::{Consent, Details, ENROLLED_WALKS, Store};
use crate::model::Options;
use crate::model::pose::PoseNetwork;
use crate::nets::signature::FILE;
use crate::pipeline::{Pipeline, Settings};
use crate::sim::{Passes, Person, Regular};
use crate::wire::{Record, Stamp, Subject, payload};

const PATIENTS: [&str; 2] = ["Corridor patient A", "Corridor patient B"];

/// Every other pass is a stranger's.
fn patient_in(pass: u64) -> Option<usize> {
    pass.is_multiple_of(2).then_some(pass as usize / 2 % PATIENTS.len())
}

pub fn passes() -> Passes {
    Passes::of(SEED, |_, pass| {
        let person = patient_in(pass).map_or(100 + pass, |patient| patient as u64);
        Regular::ordinary(person).on_day(100 + pass)
    })
}

pub fn enrol_patients(store: &Store, options: &Options) -> Result<()> {
    let settings = Settings { camera: Some(Passes::camera_file()), ..Settings::default() };
    let mut pipeline = Pipeline::new(PoseNetwork::load(options)?, settings)?
        .with_signatures(Some(FILE.load(options)?));
    for (patient, name) in PATIENTS.into_iter().enumerate() {
        let number = format!("SIM-C{}", patient + 1);
        let details =
            Details { number, name: name.into(), ward: "Demo ward".into(), ..Details::default() };
        let (id, now) = (store.save_patient(None, &details)?, Timestamp::now());
        let cast: fn(u64, u64) -> Person = |person, day| Regular::ordinary(person).on_day(day);
        let (mut film, mut confirmed) = (Passes::of(patient as u64, cast), 0);
        while confirmed < ENROLLED_WALKS {
            for finding in pipeline.push(&film.next().expect("the film is endless"))? {
                if let Finding::Walk(walk) = finding {
                    store.confirm(deliver(store, walk)?, id, &signature(now))?;
                    confirmed += 1;
                }
            }
        }
        pipeline.finish();
        let evidence = "Simulated, like the patient".into();
        store.record_consent(id, &Consent { evidence, recorded: signature(now) })?;
        store.enrol(id, now)?;
    }
    Ok(())
}

/// As the corridor's unit would have. Gives the record's `seq`.
fn deliver(store: &Store, mut walk: Box<Assessment>) -> Result<i64> {
    let (signature, at) = (walk.signature.take(), System.wall());
    let stamp = Stamp { boot: System.boot(), uptime: System.uptime(), at, at_uncertain: false };
    let unit = format!("{SITE}/{CORRIDOR}").parse().expect("a valid name");
    let record = Record { subject: Subject::Walk(walk), unit, stamp };
    let signed = signature.and_then(|it| payload::with_signature(&record.encode(), &it));
    let batch = store.batch(at)?;
    batch.assessment(&record.unit, &signed.unwrap_or_else(|| record.encode()))?;
    batch.commit()?;
    Ok(store.records_before(i64::MAX, None, 1)?[0].seq)
}

pub fn outcome(store: &Store, seq: i64, walk: &Assessment) -> Result<String> {
    let walker =
        patient_in(Passes::number_at(walk.start_s)).map_or("a stranger", |it| PATIENTS[it]);
    let suggested = store.assignment(seq)?.map(|it| store.patient(it.patient)).transpose()?;
    let suggested = suggested.flatten().map_or("nobody".into(), |it| it.details.name);
    Ok(format!("the hub suggests {suggested} ({walker})"))
}
