"""Prints the status of each host of the play, and writes it as JSON."""

from __future__ import annotations

import json
from pathlib import Path

from ansible.errors import AnsibleActionFail
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ..plugin_utils import status, status_table
from ..plugin_utils.report import Json


class ActionModule(ActionBase):
    """The action `decdn.alloy_host.status_table`. It runs on the control machine alone."""

    _VALID_ARGS = frozenset(("registered", "file"))

    def run(self, tmp: str | None = None, task_vars: Json | None = None) -> Json:
        """Return the names of the red hosts."""
        result = super().run(tmp, task_vars)
        variables = task_vars or {}
        registered = self._task.args.get("registered")
        hosts = {
            str(name): status.of_task(variables["hostvars"][name].get(registered) or {})
            for name in variables["ansible_play_hosts_all"]
        }
        red = [name for name, found in hosts.items() if found["state"] == "red"]
        Display().display(status_table.text(hosts))
        if file := self._task.args.get("file"):
            text = json.dumps({"ok": not red, "hosts": hosts}, indent=2)
            try:
                Path(file).expanduser().write_text(text + "\n")
            except OSError as error:
                message = f"can't write the status to {file}: {error.strerror}"
                raise AnsibleActionFail(message) from None
        return {**result, "red": red}
