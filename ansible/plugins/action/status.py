"""Asks one host for `alloy-host status`."""

from __future__ import annotations

from ..plugin_utils import remote, roles, status
from ..plugin_utils.action import Action
from ..plugin_utils.report import Json, RefusalError


class ActionModule(Action):
    """The action `decdn.alloy_host.status`."""

    def run(self, tmp: str | None = None, task_vars: Json | None = None) -> Json:
        """Return the host's status. A red host is a result, and no failure of this task."""
        result = super().run(tmp, task_vars)
        host = self._host_vars(task_vars or {})
        try:
            role = roles.of(host)
            report, now = remote.status(self._execute, role or "toml")
            found = status.judge(report, now, is_expected=roles.installs(role, host))
        except RefusalError as refusal:
            found = status.unknown(refusal.diagnostic)
        return {**result, "status": found}
