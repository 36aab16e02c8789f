"""Hands a host's variables to alloy-host, and its report back to Ansible."""

from __future__ import annotations

from typing import Any

from ansible.module_utils.parsing.convert_bool import boolean
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ..plugin_utils import spec as variables
from ..plugin_utils.remote import Remote
from ..plugin_utils.report import Json, RefusalError, Report
from ..plugin_utils.source import Source


class ActionModule(ActionBase):
    """The action `decdn.alloy_host.converge`."""

    _VALID_ARGS = frozenset(("preflight", "online"))

    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> Json:
        """Converge the host, or with `preflight` only check it."""
        result = super().run(tmp, task_vars)
        host = task_vars or {}
        try:
            report = self._converge(host)
        except RefusalError as refusal:
            report = Report(ok=False, diagnostics=[refusal.diagnostic])
        for warning in report.described("warning"):
            Display().warning(f"{host['inventory_hostname']}: {warning}")
        return {**result, **report.result(with_diff=bool(self._task.diff))}

    def _converge(self, host: Json) -> Report:
        command = self._command()
        template = self._templar.template
        enabled = command[0] == "preflight" or variables.is_enabled(host, template)
        spec = variables.collect(host, template, enabled=enabled)
        source = Source.take_from(spec, self._find_file) if enabled else None
        remote = Remote(self._execute, command)

        report = remote.run(spec, enabled=enabled)
        if source and report.take("source-missing"):
            try:
                content = source.verified(spec, remote.architecture)
            except RefusalError as refusal:
                report.refuse(refusal)
                return report
            if command[0] == "apply" and not report.described("error"):
                return remote.run(spec, enabled=enabled, source=content)
        return report

    def _command(self) -> list[str]:
        def is_set(option: str) -> bool:
            return bool(boolean(self._task.args.get(option, False)))

        if is_set("preflight"):
            return ["preflight", "--online"] if is_set("online") else ["preflight"]
        return ["plan"] if self._task.check_mode else ["apply"]

    def _execute(self, command: str, stdin: bytes) -> Json:
        # The task's `environment`, which is where a proxy for the download is set.
        command = f"{self._compute_environment_string()} {command}"
        reply: Json = self._low_level_execute_command(command, in_data=stdin, sudoable=True)
        return reply

    def _find_file(self, name: str) -> str:
        return str(self._loader.get_real_file(self._find_needle("files", name)))
