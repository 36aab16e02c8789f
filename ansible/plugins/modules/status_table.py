"""The documentation of the action plugin of this name. No module runs on the host."""

DOCUMENTATION = """
module: status_table
short_description: Print the status of each host of the play
description:
  - A part of the playbook C(decdn.alloy_host.status). Run it once.
author: The alloy-host maintainers
options:
  registered:
    description: The variable in which each host has the result of M(decdn.alloy_host.status).
    type: str
    required: true
  file:
    description: A file on the control machine that gets the same as JSON.
    type: path
"""

EXAMPLES = """
- name: Print the table
  decdn.alloy_host.status_table:
    registered: asked
  run_once: true
"""

RETURN = """
red:
  description: The names of the red hosts.
  returned: success
  type: list
  elements: str
"""
