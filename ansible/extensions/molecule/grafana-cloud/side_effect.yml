---
- name: Run site.yml with the flag off
  ansible.builtin.import_playbook: ../../../examples/site.yml
  vars:
    decdn_grafana_cloud_enabled: false

- name: Verify the rollback
  hosts: all
  become: true
  tasks:
    - name: Read node.toml
      ansible.builtin.raw: test ! -e /usr/bin/alloy && cat /etc/decdn/node.toml
      register: node_toml
      changed_when: false

    - name: It is what it would be without Alloy
      ansible.builtin.assert:
        that: node_toml.stdout == expected
      vars:
        expected: |
          [observability]
          log_format = "json"
          metrics_bind = "127.0.0.1"
          metrics_port = 9099
