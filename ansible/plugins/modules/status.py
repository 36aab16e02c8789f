"""The documentation of the action plugin of this name. No module runs on the host."""

DOCUMENTATION = """
module: status
short_description: Ask a host how its Grafana Alloy is
description:
  - Runs C(alloy-host status) with the binary that is on the host, in one remote command.
  - Changes nothing. A red host does not fail the task.
author: The alloy-host maintainers
options: {}
"""

EXAMPLES = """
- name: Ask the host
  decdn.alloy_host.status:
  become: true
  register: asked
"""

RETURN = """
status:
  description: The report of C(alloy-host status), with C(state), which is ok, red or off.
  returned: success
  type: dict
"""
