---
# From a bare host to a bare host; beside another's Alloy; and after the old role.
platforms:
  - name: cycle
  - name: foreign
  - name: old-on
    groups: [old]
  - name: old-off
    groups: [old]
  - name: old-removed
provisioner:
  inventory:
    group_vars:
      all:
        decdn_grafana_cloud_enabled: true
scenario:
  test_sequence: [destroy, create, converge, destroy]
