# Add these to Prometheus's own file. The token is from `gaitd hub token prometheus --role technician`.
rule_files: [alerts.yml]
scrape_configs:
  - job_name: gaitd
    scrape_interval: 30s
    authorization: {credentials_file: gaitd.token}
    # For a hub with HTTPS, add `scheme: https`.
    static_configs:
      - targets: ["localhost:8080"]
