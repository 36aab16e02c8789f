"""The documentation of the action plugin of this name. No module runs on the host."""

DOCUMENTATION = """
module: choose_role
short_description: Name the role that a host's variables are for
description:
  - A part of the playbook C(decdn.alloy_host.rollout). It asks no host.
  - Fails if the host has the variables of neither role, or of both.
author: The alloy-host maintainers
options: {}
"""

EXAMPLES = """
- name: Choose the role
  decdn.alloy_host.choose_role:
  register: chosen
"""

RETURN = """
role:
  description: C(grafana_alloy) or C(alloy).
  returned: success
  type: str
"""
