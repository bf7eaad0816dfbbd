"""Pulls a hub's Observations, and has two independent FHIR libraries check each.

pip install fhirclient fhir.resources
GAITD_TOKEN=… python pull_fhir.py https://gait.example/fhir
"""

import os
import sys
from collections import Counter

from fhir.resources.R4B import get_fhir_model_class
from fhirclient.models.bundle import Bundle
from fhirclient.models.capabilitystatement import CapabilityStatement
from fhirclient.server import FHIRServer


def main(base: str) -> None:
    server = FHIRServer(None, base_uri=f"{base}/")
    server.session.headers["Authorization"] = f"Bearer {os.environ['GAITD_TOKEN']}"

    def fetch(address: str) -> object:
        resource = server.request_json(address)
        get_fhir_model_class(resource["resourceType"]).model_validate(resource)
        return resource

    print("FHIR", CapabilityStatement(fetch("metadata"), strict=True).fhirVersion)
    address, counts = "Observation", Counter[tuple[str, str]]()
    while (bundle := Bundle(fetch(address), strict=True)).entry:
        counts.update((it.resource.status, it.resource.code.text) for it in bundle.entry)
        fetch(bundle.entry[0].fullUrl)
        address = next(link.url for link in bundle.link if link.relation == "next")
    for (status, kind), count in sorted(counts.items()):
        print(f"{count:6} {status}: {kind}")
    print(f"{counts.total()} Observations are valid. Whatever changes next will be at {address}")


if __name__ == "__main__":
    main(*sys.argv[1:])
