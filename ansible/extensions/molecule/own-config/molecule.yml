---
# The role `alloy`, with a directory of configs and templates: on Debian 13, and with RPM.
platforms:
  - name: debian-13
  - name: rpm
provisioner:
  inventory:
    group_vars:
      all:
        write_secret: "true"  # These hosts have no secret file of their own.
        testhost_options: [--system, "{{ inventory_hostname }}"]
        alloy_config_src: configs
        alloy_download_url_deb: https://releases.test/v{{ grafana_alloy_version }}/alloy-{{ grafana_alloy_version }}-1.amd64.deb
        alloy_env_file_vars:
          CUSTOM_ARGS: --server.http.listen-addr 127.0.0.1:12346 --disable-reporting
          PUSH_TOKEN: planted "token" for $$tests
        alloy_sha256:
          amd64.deb: "{{ (lookup('pipe', (testhost | quote) ~ ' package') | from_json).sha256 }}"
          amd64.rpm: "{{ (lookup('pipe', (testhost | quote) ~ ' package --format=rpm') | from_json).sha256 }}"
        alloy_spec:
          settle_time: 200ms
    host_vars:
      rpm:
        package_format: rpm
scenario:
  test_sequence: [destroy, create, converge, destroy]
