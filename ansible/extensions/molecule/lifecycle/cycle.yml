---
- name: Check mode, on, rotation, upgrade, off
  hosts: cycle
  become: true
  vars:
    running_token: grep -z ^GC_API_TOKEN= /proc/$(systemctl show -P MainPID alloy-host-spool)/environ
    grafana_alloy_node_config: /etc/decdn/node.toml
  tasks:
    - name: Give the host a node that no role manages
      ansible.builtin.raw: >-
        mkdir /etc/decdn &&
        printf '# Edited by hand.\n[observability]\nmetrics_port = 9090  # stays\n' >/etc/decdn/node.toml &&
        {{ fingerprint }} save
      changed_when: true

    - name: Plan the install
      decdn.alloy_host.converge:
      check_mode: true
      diff: true
      register: planned

    - name: Compare the host
      ansible.builtin.import_tasks: ../shared/tasks/unchanged.yml

    - name: Install
      decdn.alloy_host.converge:
      diff: true
      register: installed

    - name: Check mode was exact
      ansible.builtin.assert:
        that:
          - planned is changed and installed is changed
          - planned.changes == installed.changes
          - planned.diff == installed.diff
          - "'+prometheus.remote_write \"cloud\" {' in planned.diff.prepared"
          - "{'action': 'write', 'target': '/usr/local/bin/alloy-host'} in planned.changes"

    - name: Rotate the token on the host, whose node now exports to Alloy
      ansible.builtin.raw: >-
        grep '^otlp_endpoint = "http://127.0.0.1:4317"' /etc/decdn/node.toml &&
        sed -i s/planted/rotated/ /etc/grafana-alloy.env
      changed_when: true

    - name: Run the role after the rotation
      ansible.builtin.import_role:
        name: decdn.alloy_host.grafana_alloy

    - name: The spool runs with the new token
      ansible.builtin.raw: "{{ running_token }} | grep -q rotated"
      changed_when: false

    - name: Publish the next release
      ansible.builtin.command:
        argv: ["{{ testhost }}", serve, "{{ ansible_host }}", --version=1.19.98]
      changed_when: true
      connection: local
      become: false

    - name: Upgrade
      ansible.builtin.import_role:
        name: decdn.alloy_host.grafana_alloy
      vars:
        grafana_alloy_version: 1.19.98
        package: "{{ lookup('pipe', (testhost | quote) ~ ' package --version=1.19.98') | from_json }}"

    - name: The new version runs, and the first token goes back for the last comparison
      ansible.builtin.raw: >-
        curl -s http://127.0.0.1:12345/metrics | grep 'alloy_build_info.*v1.19.98' && {{ write_secret }}
      changed_when: true

    - name: Roll back
      vars:
        decdn_grafana_cloud_enabled: false
      block:
        - name: Plan the rollback
          decdn.alloy_host.converge:
          check_mode: true
          register: planned

        - name: Turn it off
          decdn.alloy_host.converge:
          register: removed
          failed_when: removed is failed or removed is not changed or removed.changes != planned.changes

        - name: Turn it off again
          decdn.alloy_host.converge:
          register: again
          failed_when: again is failed or again is changed

    - name: Compare the host
      ansible.builtin.import_tasks: ../shared/tasks/unchanged.yml
