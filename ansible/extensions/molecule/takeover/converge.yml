---
- name: Their role
  hosts: all
  become: true
  gather_facts: true
  gather_subset: [min]
  pre_tasks:
    - name: Start the backend
      ansible.builtin.raw: >-
        echo {{ lookup('file', 'loki.alloy') | quote }} >/opt/test/share/loki.alloy &&
        systemd-run --unit loki {{ package.binary_on_host }} run --disable-reporting
        --server.http.listen-addr=127.0.0.1:12399 --storage.path=/opt/test/share/loki /opt/test/share/loki.alloy
      changed_when: true
  roles:
    - grafana.grafana.alloy

- name: Our role
  hosts: all
  become: true
  vars:
    arrived: journalctl --unit loki --output cat | grep -o 'line-[a-z]*'
    segment: stat -c '%i %w' /var/lib/alloy/data/prometheus.remote_write.default/wal/00000000
  tasks:
    - name: Log a line, and wait until it has arrived and its position is saved
      ansible.builtin.raw: >-
        echo line-before | systemd-cat --identifier app &&
        timeout 120 sh -c {{ ('until ' ~ arrived ~ ' && grep -q cursor /var/lib/alloy/data/*/positions.yml; do sleep 0.5; done') | quote }}
        >/dev/null && {{ segment }}
      register: wal_before
      changed_when: true

    - name: Without leave to adopt, the host is refused
      ansible.builtin.import_tasks: ../shared/tasks/refused.yml
      vars:
        role: alloy
        gate: foreign-install
        also: [port-in-use]
        names: alloy_adopt

    - name: Take it over
      ansible.builtin.import_role:
        name: decdn.alloy_host.alloy
      vars:
        alloy_adopt: true

    - name: Log another line, and wait for it
      ansible.builtin.raw: >-
        echo line-after | systemd-cat --identifier app &&
        timeout 120 sh -c {{ ('until ' ~ arrived ~ ' | grep -q after; do sleep 0.5; done') | quote }} &&
        alloy-host status >/dev/null && {{ segment }} && {{ arrived }}
      register: after
      changed_when: true

    - name: The WAL is the same, and no line came twice
      ansible.builtin.assert:
        that: after.stdout_lines == wal_before.stdout_lines + ['line-before', 'line-after']

    - name: Run again
      decdn.alloy_host.converge:
        role: alloy
      register: again
      failed_when: again is failed or again is changed

    - name: Uninstall, which gives the host back
      ansible.builtin.import_role:
        name: decdn.alloy_host.alloy
      vars:
        alloy_uninstall: true

    - name: Only its process is another
      ansible.builtin.raw: "{{ fingerprint }} same | grep '^[<>]' | cut -d= -f1"
      register: differences
      changed_when: false
      failed_when: differences.stdout_lines != ['< MainPID', '> MainPID']
