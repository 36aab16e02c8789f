---
- name: Check that Grafana Alloy can be installed
  decdn.alloy_host.converge:
    role: alloy
    preflight: true
