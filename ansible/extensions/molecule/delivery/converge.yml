---
- name: Deliver binaries
  hosts: all
  become: true
  vars:
    ours: /usr/local/bin/alloy-host
    # Alloy's own 350 MB would take long over SSH, and show nothing more.
    stand_in: "{{ lookup('pipe', (testhost | quote) ~ ' package --fault=none') | from_json }}"
  tasks:
    - name: Harden the host
      ansible.builtin.raw: >-
        rm /usr/bin/python3* && mount -o remount,noexec /tmp && mount -t tmpfs -o noexec tmpfs /var/tmp
      changed_when: true

    - name: A .deb that is not the pinned one is not uploaded
      ansible.builtin.import_tasks: ../shared/tasks/refused.yml
      vars:
        gate: digest-mismatch
        grafana_alloy_install_method: deb
        grafana_alloy_deb_path: "{{ stand_in.binary }}"

    - name: A binary that is not there is refused
      ansible.builtin.import_tasks: ../shared/tasks/refused.yml
      vars:
        gate: source-missing
        names: control machine
        grafana_alloy_install_method: manual
        grafana_alloy_manual_bin_src: nowhere/alloy

    - name: The download follows the task's proxy, where nothing listens
      decdn.alloy_host.converge:
      environment:
        https_proxy: http://127.0.0.1:1
      vars:
        grafana_alloy_download_timeout: 1s
      register: result
      failed_when: "'download-failed' not in result.diagnostics | map(attribute='code')"

    - name: Upload Alloy
      ansible.builtin.include_tasks: tasks/upload.yml
      loop: [deb, manual]
      vars:
        grafana_alloy_install_method: "{{ item }}"
        grafana_alloy_deb_path: "{{ package.deb }}"
        grafana_alloy_manual_bin_src: "{{ stand_in.binary }}"
        grafana_alloy_release_base: https://releases.test/nothing-here

    - name: Run the role
      ansible.builtin.import_role:
        name: decdn.alloy_host.grafana_alloy

    - name: Damage our binary, and see it replaced
      ansible.builtin.include_tasks: tasks/replace.yml
      loop:
        - echo >>{{ ours }}
        - chmod 775 {{ ours }}
        - chown ops {{ ours }}
        - mv {{ ours }} /opt/test/share && ln -s /opt/test/share/alloy-host {{ ours }}

    - name: Let others write to its directory
      ansible.builtin.raw: chmod 775 /usr/local/bin
      changed_when: true

    - name: It is no longer trusted
      decdn.alloy_host.converge:
      register: result
      failed_when: result is failed or 'unsafe-directory' not in result.diagnostics | map(attribute='code')

    - name: Take that back
      ansible.builtin.raw: chmod 755 /usr/local/bin
      changed_when: true

    - name: Turn it off
      ansible.builtin.import_role:
        name: decdn.alloy_host.grafana_alloy
      vars:
        decdn_grafana_cloud_enabled: false

    - name: Compare the host
      ansible.builtin.import_tasks: ../shared/tasks/unchanged.yml
