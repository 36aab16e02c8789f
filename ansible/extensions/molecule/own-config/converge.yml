---
- name: Install a directory of configs
  hosts: all
  become: true
  vars:
    role: alloy
  tasks:
    - name: What can't be honoured is refused by name, all at once
      decdn.alloy_host.converge:
        role: alloy
      vars:
        alloy_version: latest
        alloy_expose_port: true
        alloy_systemd_override: "[Service]"
      register: refused
      failed_when: >-
        refused.msg is not search('(?s)`alloy_expose_port`.*`alloy_version`.*`alloy_systemd_override`')

    - name: A version that has no pin needs its digest
      ansible.builtin.import_tasks: ../shared/tasks/refused.yml
      vars:
        gate: missing-key
        names: v1.19.77/SHA256SUMS
        alloy_version: 1.19.77
        alloy_sha256: {}

    - name: Plan the install
      decdn.alloy_host.converge:
        role: alloy
      check_mode: true
      diff: true
      register: planned

    - name: Install
      decdn.alloy_host.converge:
        role: alloy
      diff: true
      register: installed
      failed_when: installed is failed or installed.changes != planned.changes or 'planted' in installed | string

    - name: Plan again, with the data
      decdn.alloy_host.converge:
        role: alloy
      check_mode: true
      vars:
        alloy_plan_data: true
      register: sampled
      failed_when: "sampled is failed or sampled.data.series != {'added': 0, 'removed': 0} or 'planted' in sampled | string"

    - name: Ask the host
      ansible.builtin.raw: >-
        head -n 1 /etc/alloy/main.alloy && grep -o '"host" = [^}]*' /etc/alloy/sink.alloy &&
        tr '\0' '\n' </proc/$(systemctl show -P MainPID alloy)/environ | grep ^PUSH_TOKEN &&
        curl -s http://127.0.0.1:12346/-/healthy
      register: answers
      changed_when: false

    - name: Files, templates, variables and flags all took effect
      ansible.builtin.assert:
        that: answers.stdout_lines == expected
      vars:
        expected:
          - !unsafe // A file that is no template keeps its {{ braces }}.
          - '"host" = "{{ inventory_hostname }}"'
          - PUSH_TOKEN=planted "token" for $tests
          - All Alloy components are healthy.

    - name: A bad config is refused, and the process is untouched
      ansible.builtin.import_tasks: ../shared/tasks/refused.yml
      vars:
        prepare: cp /opt/test/share/fingerprint /opt/test/share/bare
        gate: unknown-component
        names: config.alloy:2
        alloy_config_src: ""
        alloy_config: |
          logging { }
          prometheus.exporter.unxi "host" { }

    - name: Run again, at -vvv
      ansible.builtin.command: >-
        ansible-playbook -vvv -i {{ lookup('env', 'MOLECULE_INVENTORY_FILE') | quote }} -l {{ inventory_hostname }} site.yml
      when: inventory_hostname == 'rpm'
      register: again
      changed_when: false
      failed_when: >-
        again.rc != 0 or 'changed=0' not in again.stdout or 'planted' in again.stdout ~ again.stderr
        or (again.stdout ~ again.stderr).count('SSH: EXEC') != 1
      connection: local
      become: false

    - name: The playbooks find this role's variables and files, and have nothing to change or to report
      ansible.builtin.command: >-
        ansible-playbook -i {{ lookup('env', 'MOLECULE_INVENTORY_FILE') | quote }} -e target={{ inventory_hostname }}
        decdn.alloy_host.rollout decdn.alloy_host.status
      when: inventory_hostname == 'debian-13'
      register: both
      changed_when: false
      failed_when: both.rc != 0 or 'changed=1' in both.stdout or 'debian-13  ok ' not in both.stdout
      connection: local
      become: false

    - name: Uninstall
      ansible.builtin.import_role:
        name: decdn.alloy_host.alloy
      vars:
        alloy_uninstall: true

    - name: The host is as it was at first
      ansible.builtin.raw: mv /opt/test/share/bare /opt/test/share/fingerprint && {{ fingerprint }} same
      changed_when: false
