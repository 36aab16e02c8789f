---
# A host of the real grafana.grafana.alloy changes its role. A second Alloy on it is its Loki.
platforms:
  - name: theirs
provisioner:
  inventory:
    group_vars:
      all:
        write_secret: "true"  # These hosts have no secret file of their own.
        # As an inventory has them for grafana.grafana.alloy.
        alloy_version: "{{ grafana_alloy_version }}"
        alloy_download_url_deb: https://releases.test/v{{ alloy_version }}/alloy-{{ alloy_version }}-1.{{ __alloy_arch }}.deb
        alloy_user_groups: [systemd-journal]
        alloy_env_file_vars:
          CUSTOM_ARGS: --disable-reporting
          LOKI_PORT: 3100
        alloy_config: "{{ lookup('file', 'files/agent.alloy') }}"

        # The tests' package is not Grafana's, so no built-in pin fits it.
        alloy_sha256: "{{ grafana_alloy_sha256 }}"
        alloy_spec:
          settle_time: 200ms
scenario:
  test_sequence: [destroy, create, converge, destroy]
