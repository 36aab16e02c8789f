---
# How the binaries and the variables get to a host: a hardened one, with no Python, no room to run
# a program in /var/tmp or /tmp, and a sudo that wants a password.
platforms:
  - name: guarded
provisioner:
  inventory:
    group_vars:
      all:
        decdn_grafana_cloud_enabled: true
        ansible_user: guarded
        ansible_become_password: sudo-password
scenario:
  test_sequence: [destroy, create, converge, verify, destroy]
