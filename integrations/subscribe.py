"""Prints each walk's speed and cadence as it passes the broker, by docs/assessment.cddl alone.

pip install paho-mqtt cbor2
python subscribe.py HOST PORT FOLDER    # from `gaitd hub enrol NAME --as subscriber`
"""

import sys
import uuid
from datetime import UTC, datetime

import cbor2
from paho.mqtt import subscribe

# A measure's code: its name, and what it was multiplied by.
MEASURES = {0: ("speed_m_s", 1000), 3: ("cadence_per_min", 10)}


def describe(payload: bytes) -> str | None:
    record = cbor2.loads(payload)
    if record["v"] != 1 or "walk" not in record:
        return None
    at = datetime.fromtimestamp(record["at"] / 1000, UTC) if record["dated"] else "undated"
    measures = record["walk"]["measures"]
    values = [
        f"{name}={measures[code] / factor if code in measures else 'withheld'}"
        for code, (name, factor) in MEASURES.items()
    ]
    unit = f"{record['site']}/{record['device']}"
    return f"{uuid.UUID(bytes=record['id'])} {unit} {at} {' '.join(values)}"


def main(host: str, port: str, folder: str) -> None:
    def on_message(_client: object, _data: object, message: subscribe.paho.MQTTMessage) -> None:
        if line := describe(message.payload):
            print(line, flush=True)

    files = {"ca_certs": "ca.pem", "certfile": "client.pem", "keyfile": "client.key"}
    tls = {key: f"{folder}/{name}" for key, name in files.items()}
    topic = "gait/v1/+/+/assessment"
    subscribe.callback(on_message, topic, qos=1, hostname=host, port=int(port), tls=tls)


if __name__ == "__main__":
    main(*sys.argv[1:])
