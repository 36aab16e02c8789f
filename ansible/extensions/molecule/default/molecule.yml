---
# The flag is off, as it is by default: the role runs, and leaves no trace.
platforms:
  - name: bare
  - name: i686
provisioner:
  inventory:
    host_vars:
      i686:
        testhost_options: [--x86]
scenario:
  test_sequence: [destroy, create, converge, idempotence, verify, destroy]
