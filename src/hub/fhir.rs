//! What clinicians have confirmed, as FHIR R4 Observations.
//!
//! A pattern is stated only once it is accepted, and EVGS scores only from a signed form. Whatever
//! has been taken back is `entered-in-error`, with neither patient nor values.

use serde::Serialize;
use serde_json::{Value, json};

use super::care::{ASPECTS, Conditions};
use super::store::{Confirmed, Decision, Matter, SignedForm};
use crate::assessment::evgs::Form;
use crate::assessment::{Assessment, Measure, Outcome, TestKind, TimedTest, Verdict};
use crate::wire::{Record, Subject};

/// For what has no confirmed code in SNOMED CT or LOINC. Its codes are the keys of our JSON.
const OWN_SYSTEM: &str = "urn:gaitd:measure";

pub struct Fhir {
    pub origin: String,
    /// The system of the hospital's patient numbers.
    pub patient_system: Option<String>,
}

/// Whether it gives a `final` Observation.
pub fn stands(decision: &Decision) -> bool {
    match &decision.matter {
        Matter::Record(exported, _) => exported.confirmed.is_some(),
        Matter::VisitForm(form, _) => !scores(form).is_empty(),
        Matter::Deleted => false,
    }
}

impl Fhir {
    /// An entry of a Bundle.
    pub fn entry(&self, decision: &Decision) -> Value {
        let url = format!("{}/fhir/Observation/{}", self.origin, decision.id);
        merged([json!({"fullUrl": url}), one("resource", self.observation(decision))])
    }

    pub fn observation(&self, decision: &Decision) -> Value {
        let head = json!({
            "resourceType": "Observation",
            "id": decision.id,
            "meta": {"lastUpdated": decision.at},
            "identifier": [{"system": "urn:gaitd:id", "value": decision.id}],
            "status": if stands(decision) { "final" } else { "entered-in-error" },
            "category": [{"coding": [{
                "system": "http://terminology.hl7.org/CodeSystem/observation-category",
                "code": "activity",
            }]}],
            "code": concept("withdrawn", "Withdrawn", None),
        });
        match &decision.matter {
            Matter::Record(exported, form) if let Some(confirmed) = &exported.confirmed => {
                let findings = findings(&exported.record.subject, confirmed, form.as_ref());
                merged([head, self.subject(&confirmed.patient), source(&exported.record), findings])
            }
            Matter::VisitForm(form, patient) if stands(decision) => {
                let code = concept("evgs", "Edinburgh Visual Gait Score", None);
                let findings = json!({"code": code, "effectiveDateTime": form.at});
                let components = scores(form).into_iter().chain(conditions(form.conditions));
                merged([
                    head,
                    self.subject(patient),
                    findings,
                    one("component", components.collect()),
                ])
            }
            _ => head,
        }
    }

    fn subject(&self, number: &str) -> Value {
        let mut identifier = json!({"value": number});
        if let Some(system) = &self.patient_system {
            identifier["system"] = json!(system);
        }
        json!({"subject": {"type": "Patient", "identifier": identifier}})
    }

    pub fn capabilities(&self) -> Value {
        json!({
            "resourceType": "CapabilityStatement",
            "status": "active",
            "date": jiff::Timestamp::now(),
            "kind": "instance",
            "software": {"name": "gaitd", "version": env!("CARGO_PKG_VERSION")},
            "implementation": {"description": "gaitd hub", "url": format!("{}/fhir", self.origin)},
            "fhirVersion": "4.0.1",
            "format": ["json"],
            "rest": [{"mode": "server", "resource": [{
                "type": "Observation",
                "interaction": [{"code": "read"}, {"code": "search-type"}],
                "searchParam": [{
                    "name": "patient",
                    "type": "reference",
                    "documentation": "Only as patient:identifier, with the hospital's number",
                }],
            }]}],
        })
    }
}

/// Unlike `json!`, these two move their parts. A later key replaces an earlier one.
fn merged<const N: usize>(objects: [Value; N]) -> Value {
    let entries = |object| if let Value::Object(entries) = object { Some(entries) } else { None };
    Value::Object(objects.into_iter().filter_map(entries).flatten().collect())
}

fn one(key: &str, value: Value) -> Value {
    Value::Object([(key.to_owned(), value)].into_iter().collect())
}

fn source(Record { unit, stamp, .. }: &Record) -> Value {
    let device = json!({"display": unit.to_string()});
    if stamp.at_uncertain {
        let text = format!("The unit's clock was not set. Its date may be {}.", stamp.at);
        json!({"device": device, "note": [{"text": text}]})
    } else {
        json!({"device": device, "effectiveDateTime": stamp.at})
    }
}

fn findings(subject: &Subject, confirmed: &Confirmed, form: Option<&SignedForm>) -> Value {
    let (result, mut components) = match subject {
        Subject::Walk(walk) => {
            let mut components = measures(walk);
            components.extend(pattern(walk).filter(|_| confirmed.pattern_accepted));
            components.extend(form.map(scores).unwrap_or_default());
            (json!({"code": concept("walk", "Walk", None)}), components)
        }
        Subject::Test(test) => {
            let arms = json!({"code": concept("used_arms", "Used their arms", None), "valueBoolean": true});
            (timed_test(test), confirmed.used_arms.then_some(arms).into_iter().collect())
        }
    };
    components.extend(conditions(confirmed.conditions));
    merged([result, one("component", components.into())])
}

fn timed_test(TimedTest { test, outcome, .. }: &TimedTest) -> Value {
    let standard = (*test == TestKind::Tug).then_some(("http://loinc.org", "89423-8"));
    let code = concept(&test.to_string(), test.label(), standard);
    match outcome {
        Outcome::Timed(timing) => {
            let (start, stop) = (timing.started_by.label(), timing.stopped_by.label());
            let method = json!({"text": format!("Timed from {start} to {stop}")});
            json!({"code": code, "valueQuantity": quantity(timing.duration_s, "s"), "method": method})
        }
        Outcome::NotTimed { not_timed } => absent(code, not_timed),
    }
}

fn absent(code: Value, reason: impl Serialize) -> Value {
    json!({"code": code, "dataAbsentReason": {"text": reason, "coding": [{
        "system": "http://terminology.hl7.org/CodeSystem/data-absent-reason",
        "code": "unknown",
    }]}})
}

fn measures(walk: &Assessment) -> Vec<Value> {
    let code = |measure: Measure| {
        // Others will trend this code, so starts and stops must stay out of it.
        let standard =
            (measure == Measure::SteadySpeed).then_some(("http://snomed.info/sct", "724237005"));
        concept(measure.name(), measure.label(), standard)
    };
    let measured = walk.measures.iter().map(|(&measure, &value)| {
        merged([one("code", code(measure)), one("valueQuantity", quantity(value, measure.unit()))])
    });
    let withheld = walk.withheld.iter().map(|(&measure, reason)| absent(code(measure), reason));
    measured.chain(withheld).collect()
}

fn pattern(walk: &Assessment) -> Option<Value> {
    let Some(Verdict::Named(pattern)) = &walk.pattern else { return None };
    let value = concept(&format!("pattern_{}", pattern.label), &pattern.to_string(), None);
    Some(json!({"code": concept("pattern", "Gait pattern", None), "valueCodeableConcept": value}))
}

fn scores(form: &SignedForm) -> Vec<Value> {
    let scores = Form::places().filter_map(|(side, item)| {
        let score = form.scores.get(side, item)?;
        let label = format!("EVGS, {side}: {}", item.rule().label);
        let code = concept(&format!("evgs_{side}_{item}"), &label, None);
        Some(json!({"code": code, "valueInteger": score}))
    });
    scores.collect()
}

fn conditions(conditions: Conditions) -> impl Iterator<Item = Value> {
    ASPECTS.iter().zip(conditions.choices()).map(|(aspect, choice)| {
        json!({"code": concept(aspect.key, aspect.label, None), "valueString": choice})
    })
}

fn concept(name: &str, label: &str, standard: Option<(&str, &str)>) -> Value {
    let codes = standard.into_iter().chain([(OWN_SYSTEM, name)]);
    let coding = codes.map(|(system, code)| json!({"system": system, "code": code}));
    merged([one("coding", coding.collect()), json!({"text": label})])
}

fn quantity(value: f64, unit: &str) -> Value {
    json!({"value": value, "unit": unit, "system": "http://unitsofmeasure.org", "code": ucum(unit)})
}

fn ucum(unit: &str) -> &str {
    match unit {
        "steps/min" => "{steps}/min",
        "°" => "deg",
        _ => unit,
    }
}

#[cfg(test)]
mod tests {
    use strum::IntoEnumIterator;

    use super::*;
    use crate::wire::samples::{record, walk};

    #[test]
    fn every_unit_has_a_ucum_code() {
        for measure in Measure::iter() {
            let known = ["m/s", "{steps}/min", "s", "m", "%", "deg"];
            assert!(known.contains(&ucum(measure.unit())), "{measure:?}");
        }
    }

    #[test]
    fn neither_a_withheld_value_nor_a_guessed_date_is_stated() {
        let mut record = record(1);
        record.stamp.at_uncertain = true;
        assert_eq!(source(&record).get("effectiveDateTime"), None);

        let components = measures(&walk(1, 12));

        let coded = components.iter().find(|it| it["code"]["coding"][0]["code"] == "724237005");
        assert!(coded.unwrap().to_string().contains("steady_speed_m_s"));
        let speed = components.last().unwrap();
        assert_eq!(speed["dataAbsentReason"]["text"], "the camera has moved");
        assert_eq!(speed.get("valueQuantity"), None);
    }
}
