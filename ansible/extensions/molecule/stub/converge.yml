---
- name: Converge
  hosts: all
  become: true
  roles:
    - decdn.alloy_host.grafana_alloy
