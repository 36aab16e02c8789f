---
# What docs/ansible.md recommends for a user's own scenarios: no download, no backend and no secret.
platforms:
  - name: stub
provisioner:
  inventory:
    group_vars:
      all:
        write_secret: "true"
        decdn_grafana_cloud_enabled: true
        grafana_alloy_release_base: https://releases.test/nothing-here
        grafana_alloy_install_method: manual
        grafana_alloy_manual_bin_src: alloy-stub
        grafana_alloy_start: false
scenario:
  test_sequence: [destroy, create, converge, idempotence, verify, destroy]
