---
- name: Check that Grafana Alloy can be turned on
  decdn.alloy_host.converge:
    preflight: true
    online: "{{ grafana_alloy_preflight_online }}"
