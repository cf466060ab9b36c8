# For docker-compose.yml, in which the name "app" has an address for each instance.
global:
  scrape_interval: 5s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: weir
    dns_sd_configs:
      - {names: [app], type: A, port: 8080, refresh_interval: 5s}
