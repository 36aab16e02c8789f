---
- name: Converge Grafana Alloy
  decdn.alloy_host.converge:
    role: alloy
