---
# What every scenario shares. Run them with scripts/molecule, which installs the built collection.
prerun: false
driver:
  name: default
ansible:
  cfg:
    defaults:
      callback_result_format: yaml
      gathering: explicit
    ssh_connection:
      pipelining: true
  playbooks:
    create: ../shared/create.yml
    destroy: ../shared/destroy.yml
provisioner:
  name: ansible
  inventory:
    group_vars:
      all:
        # Real SSH, as a user who has to use sudo.
        ansible_host: "m{{ (lookup('env', 'MOLECULE_SCENARIO_DIRECTORY') | md5)[:8] }}-{{ inventory_hostname }}"
        ansible_ssh_common_args: -F /run/alloy-host-tests/{{ ansible_host }}/ssh_config
        ansible_ssh_use_tty: false
        ansible_python_interpreter: /usr/bin/python3

        testhost: ${MOLECULE_PROJECT_DIRECTORY}/../tests/hosts/testhost
        pinned_in: ${MOLECULE_PROJECT_DIRECTORY}/roles/grafana_alloy/defaults/main.yml
        fingerprint: /opt/test/hosts/fingerprint
        write_secret: install -m 600 /opt/test/hosts/secret.env /etc/grafana-alloy.env
        package: "{{ lookup('pipe', (testhost | quote) ~ ' package') | from_json }}"

        decdn_region: US
        grafana_alloy_version: "{{ (lookup('file', pinned_in) | from_yaml).grafana_alloy_version }}"
        grafana_alloy_release_base: https://releases.test
        grafana_alloy_sha256:
          amd64: "{{ package.sha256 }}"
        grafana_alloy_settle_time: 200ms
scenario:
  test_sequence: [destroy, create, converge, verify, destroy]
