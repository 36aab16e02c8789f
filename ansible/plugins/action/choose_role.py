"""Names the role that a host's variables are for."""

from __future__ import annotations

from ..plugin_utils import decdn_role, project, roles
from ..plugin_utils.action import Action
from ..plugin_utils.report import Json, RefusalError, Report


class ActionModule(Action):
    """The action `decdn.alloy_host.choose_role`."""

    def run(self, tmp: str | None = None, task_vars: Json | None = None) -> Json:
        """Refuse a host that has no role: a role that ran on its defaults would remove Alloy."""
        result = super().run(tmp, task_vars)
        variables = task_vars or {}
        try:
            project.refuse_unloaded_variables(self._loader, variables)
            role = roles.of(self._host_vars(variables))
        except RefusalError as refusal:
            return self._finish(Report.of(refusal), variables["inventory_hostname"])
        if role is None:
            message = "the inventory gives this host the variables of neither role"
            fix = (
                f"set `{decdn_role.FLAG}`, `alloy_config` or `alloy_config_src` in the inventory "
                "or with `-e @FILE`, or leave the host out of `target`"
            )
            report = Report.of(RefusalError("missing-key", message, fix))
            return self._finish(report, variables["inventory_hostname"])
        return {**result, "role": role}

    def _is_result_read(self) -> bool:
        # The playbook registers it, but reads only a success.
        return False
