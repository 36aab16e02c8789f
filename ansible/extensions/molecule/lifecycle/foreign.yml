---
- name: A foreign Alloy
  hosts: foreign
  become: true
  tasks:
    - name: With the flag on, it is refused
      ansible.builtin.import_tasks: ../shared/tasks/refused.yml
      vars:
        gate: foreign-install
        also: [port-in-use]
        prepare: >-
          dpkg --install {{ package.deb_on_host }} &&
          echo CUSTOM_ARGS=--disable-reporting >>/etc/default/alloy && systemctl enable --now alloy &&
          curl --retry 30 --retry-delay 1 --retry-connrefused http://127.0.0.1:12345/-/ready

    - name: With the flag off, it is left alone
      ansible.builtin.import_role:
        name: decdn.alloy_host.grafana_alloy
      vars:
        decdn_grafana_cloud_enabled: false

    - name: Compare the host
      ansible.builtin.import_tasks: ../shared/tasks/unchanged.yml

    - name: Take it over
      ansible.builtin.import_role:
        name: decdn.alloy_host.grafana_alloy
      vars:
        grafana_alloy_adopt: true

    - name: It runs our config
      ansible.builtin.raw: curl -s http://127.0.0.1:12345/api/v0/web/components | grep -q remote_write.cloud
      changed_when: false

    - name: Give it back
      ansible.builtin.import_role:
        name: decdn.alloy_host.grafana_alloy
      vars:
        decdn_grafana_cloud_enabled: false

    - name: Only its process is another
      ansible.builtin.raw: "{{ fingerprint }} same | grep '^[<>]' | cut -d= -f1"
      register: differences
      changed_when: false
      failed_when: differences.stdout_lines != ['< MainPID', '> MainPID']
