# Prometheus alert rules for a gaitd hub that is scraped as the job `gaitd`.
groups:
  - name: gaitd
    rules:
      - alert: GaitdHubDown
        expr: up{job="gaitd"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The hub does not answer, or refuses Prometheus's token. Units keep their walks.
      - alert: GaitdHubHasNoBroker
        expr: gaitd_hub_broker_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The hub cannot reach its broker. Its fleet page says why.
      - alert: GaitdHubCannotStore
        expr: gaitd_hub_store_up == 0
        labels: {severity: critical}
        annotations:
          summary: The hub cannot write its database. Check its disk.
      - alert: GaitdHubDiskLow
        expr: gaitd_hub_disk_free_bytes < 1e9
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The hub's disk has {{ $value | humanize }}B free.
      - alert: GaitdPayloadsSetAside
        expr: gaitd_set_aside_payloads unless gaitd_set_aside_payloads <= gaitd_set_aside_payloads offset 1h
        labels: {severity: warning}
        annotations:
          summary: The hub has set aside messages from {{ $labels.sender }} ({{ $labels.cause }}).
      # Without a broker every unit is quiet, and one alert says it all.
      - alert: GaitdUnitDown
        expr: gaitd_unit_up == 0 and on (instance) gaitd_hub_broker_up == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.site }}/{{ $labels.device }} is not reporting."
      - alert: GaitdCameraFault
        expr: gaitd_unit_camera_fault == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The camera of {{ $labels.site }}/{{ $labels.device }} gives no usable picture.
      - alert: GaitdCameraMoved
        expr: gaitd_unit_camera_moved == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The camera of {{ $labels.site }}/{{ $labels.device }} has moved, so speeds are withheld.
      - alert: GaitdUnitHot
        expr: gaitd_unit_temperature_celsius > 80 or gaitd_unit_throttled == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.site }}/{{ $labels.device }} is hot or slowing itself."
      - alert: GaitdOutboxFilling
        expr: gaitd_unit_outbox_used_ratio > 0.5
        labels: {severity: warning}
        annotations:
          summary: The outbox of {{ $labels.site }}/{{ $labels.device }} is over half full.
      - alert: GaitdRecordsLost
        expr: gaitd_unit_lost_records_total > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.site }}/{{ $labels.device }} has lost walks since it started. Check its disk."
      - alert: GaitdCertificateExpiring
        expr: gaitd_unit_certificate_expiry_timestamp_seconds - time() < 30 * 86400
        labels: {severity: warning}
        annotations:
          summary: Renew the certificate of {{ $labels.site }}/{{ $labels.device }}.
