"""The documentation of the action plugin of this name. No module runs on the host."""

DOCUMENTATION = """
module: converge
short_description: Install, check or remove Grafana Alloy with alloy-host
description:
  - Sends the variables of one of this collection's roles to C(alloy-host) on standard input.
    Delivers that program first where it differs.
  - Needs root on the host, but no Python there and no gathered facts.
author: The alloy-host maintainers
options:
  role:
    description: The role whose variables are read.
    type: str
    choices: [grafana_alloy, alloy]
    default: grafana_alloy
  preflight:
    description: Run every gate as if Alloy were to be installed, and change nothing.
    type: bool
    default: false
  online:
    description: With O(preflight), also try the credentials against each endpoint.
    type: bool
    default: false
attributes:
  check_mode:
    description: Reports what a real run would change, and leaves nothing on the host.
    support: full
  diff_mode:
    description: Shows each change, with a diff of every file but the secret one.
    support: full
"""

EXAMPLES = """
- name: Converge Grafana Alloy
  decdn.alloy_host.converge:
  become: true
"""

RETURN = """
changes:
  description: What was changed, or in check mode would be, each as C(action) and C(target).
  returned: always
  type: list
  elements: dict
diagnostics:
  description: Errors, warnings and notes, each with C(code), C(level), C(message) and C(help).
  returned: on success, and on a failure whose result the play registers or rescues
  type: list
  elements: dict
"""
