//! Home Assistant's MQTT discovery: the unit as a device whose sensors read its `health` topic.

use serde_json::{Map, Value, json};

use crate::wire::{Info, Topic, UnitName, home_assistant_id};

pub fn discovery(unit: &UnitName, info: &Info) -> Value {
    let id = home_assistant_id(unit);
    let number = |name, unit| json!({"platform": "sensor", "name": name, "unit_of_measurement": unit, "state_class": "measurement"});
    let problem =
        |name| json!({"platform": "binary_sensor", "name": name, "device_class": "problem"});
    let mut temperature = number("Temperature", "°C");
    temperature["device_class"] = "temperature".into();
    let sensors = [
        ("camera", json!({"platform": "sensor", "name": "Camera"})),
        ("frames_per_s", number("Frame rate", "fps")),
        ("outbox_depth", number("Waiting to be sent", "walks")),
        ("temperature_c", temperature),
        ("throttled", problem("Throttled")),
        ("camera_moved", problem("Camera moved")),
        ("warnings", problem("Needs attention")),
    ];
    let components = sensors.into_iter().map(|(key, mut sensor)| {
        sensor["unique_id"] = format!("{id}-{key}").into();
        sensor["value_template"] = match sensor["platform"] == "sensor" {
            true => format!("{{{{ value_json.{key} }}}}"),
            false => format!("{{{{ 'ON' if value_json.{key} else 'OFF' }}}}"),
        }
        .into();
        (key.to_owned(), sensor)
    });
    json!({
        "device": {
            "identifiers": [id],
            "name": format!("gaitd {unit}"),
            "model": info.board,
            "sw_version": info.version,
        },
        "origin": {"name": "gaitd", "sw_version": info.version},
        "state_topic": Topic::Health.of(unit),
        "availability_topic": Topic::Status.of(unit),
        "components": components.collect::<Map<_, _>>(),
    })
}
