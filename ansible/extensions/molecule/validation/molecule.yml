---
# Each mistake is stopped by its own gate, and the host stays as it was.
platforms:
  - name: amd64
  - name: i686
provisioner:
  inventory:
    group_vars:
      all:
        decdn_grafana_cloud_enabled: true
    host_vars:
      i686:
        testhost_options: [--x86]
scenario:
  test_sequence: [destroy, create, converge, destroy]
