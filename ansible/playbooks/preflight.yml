---
- name: Check every host before Grafana Alloy is turned on
  hosts: "{{ target | default('all') }}"
  gather_facts: false
  become: true
  tasks:
    - name: Run every gate
      ansible.builtin.import_role:
        name: decdn.alloy_host.grafana_alloy
        tasks_from: preflight
