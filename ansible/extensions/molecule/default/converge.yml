---
- name: Converge
  hosts: all
  become: true
  vars:
    # Off waits on no variable.
    grafana_alloy_region: "{{ defined_nowhere }}"
  roles:
    - decdn.alloy_host.grafana_alloy
