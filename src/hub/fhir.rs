//! Records as FHIR R4 Observations.
//!
//! They are `preliminary` and have no `subject`: nobody has confirmed whose walk it was.

use serde::Serialize;
use serde_json::{Value, json};

use crate::assessment::{Assessment, Measure, Outcome, TestKind, TimedTest};
use crate::wire::{Record, Subject};

/// For what has no confirmed code in SNOMED CT or LOINC. Its codes are the keys of our JSON.
const OWN_SYSTEM: &str = "urn:gaitd:measure";

/// An entry of a Bundle.
pub fn entry(record: &Record) -> Value {
    json!({"fullUrl": record.subject.id().urn(), "resource": observation(record)})
}

fn observation(Record { subject, unit, stamp }: &Record) -> Value {
    let mut observation = json!({
        "resourceType": "Observation",
        "id": subject.id(),
        "status": "preliminary",
        "category": [{"coding": [{
            "system": "http://terminology.hl7.org/CodeSystem/observation-category",
            "code": "activity",
        }]}],
        "device": {"display": unit.to_string()},
    });
    if stamp.at_uncertain {
        let text = format!("The unit's clock was not set. Its date may be {}.", stamp.at);
        observation["note"] = json!([{"text": text}]);
    } else {
        observation["effectiveDateTime"] = json!(stamp.at);
    }
    let findings = match subject {
        Subject::Walk(walk) => {
            json!({"code": concept("walk", "Walk", None), "component": measures(walk)})
        }
        Subject::Test(test) => timed_test(test),
    };
    for (key, value) in findings.as_object().into_iter().flatten() {
        observation[key] = value.clone();
    }
    observation
}

fn timed_test(TimedTest { test, outcome, .. }: &TimedTest) -> Value {
    let standard = (*test == TestKind::Tug).then_some(("http://loinc.org", "89423-8"));
    let code = concept(&test.to_string(), test.label(), standard);
    match outcome {
        Outcome::Timed(timing) => {
            let (start, stop) = (timing.started_by.label(), timing.stopped_by.label());
            let method = json!({"text": format!("Timed by camera, from {start} to {stop}")});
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
        json!({"code": code(measure), "valueQuantity": quantity(value, measure.unit())})
    });
    let withheld = walk.withheld.iter().map(|(&measure, reason)| absent(code(measure), reason));
    measured.chain(withheld).collect()
}

fn concept(name: &str, label: &str, standard: Option<(&str, &str)>) -> Value {
    let codes = standard.into_iter().chain([(OWN_SYSTEM, name)]);
    let coding: Vec<_> =
        codes.map(|(system, code)| json!({"system": system, "code": code})).collect();
    json!({"coding": coding, "text": label})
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
    use crate::wire::samples::record;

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

        let observation = observation(&record);

        let components = observation["component"].as_array().unwrap();
        let coded = components.iter().find(|it| it["code"]["coding"][0]["code"] == "724237005");
        assert!(coded.unwrap().to_string().contains("steady_speed_m_s"));
        let speed = components.last().unwrap();
        assert_eq!(speed["dataAbsentReason"]["text"], "the camera has moved");
        assert_eq!(
            (speed.get("valueQuantity"), observation.get("effectiveDateTime")),
            (None, None)
        );
    }
}
