---
- name: Install with a token from the inventory
  hosts: all
  become: true
  vars:
    grafana_alloy_api_token: "{{ lookup('env', 'TEST_TOKEN') }}"
    grafana_alloy_prom_url: https://prometheus.test:9443/api/prom/push
    grafana_alloy_prom_username: 111111
    grafana_alloy_otlp_endpoint: https://otlp.test:9444/otlp
    grafana_alloy_logs_enabled: false
    grafana_alloy_overwrite_host_file: true
    grafana_alloy_extra_config: !unsafe |
      loki.process "own" {
        forward_to = []

        stage.template {
          source   = "app"
          template = "{{ .Value }}"
        }
      }
  roles:
    - decdn.alloy_host.grafana_alloy
