"""Hands a host's variables to alloy-host, and its report back to Ansible."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from ansible.module_utils.parsing.convert_bool import boolean
from ansible.plugins.action import ActionBase
from ansible.release import __version__ as ansible_version
from ansible.utils.display import Display

from ..plugin_utils import alloy_role, decdn_role, variable_files
from ..plugin_utils.config_files import ControlMachine
from ..plugin_utils.host_vars import REFERENCE, HostVars
from ..plugin_utils.remote import Remote
from ..plugin_utils.report import Json, RefusalError, Report
from ..plugin_utils.source import Source
from ..plugin_utils.spellings import Spellings
from ..plugin_utils.variables import SECRET

# Before 2.19, a result that looks like JSON becomes data, unless this is passed. Later, it warns.
IS_BEFORE_2_19 = [int(part) for part in ansible_version.split(".")[:2]] < [2, 19]
AS_TEXT: Json = {"convert_data": False} if IS_BEFORE_2_19 else {}


class ActionModule(ActionBase):
    """The action `decdn.alloy_host.converge`."""

    _VALID_ARGS = frozenset(("preflight", "online", "role"))

    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> Json:
        """Converge the host, or with `preflight` only check it."""
        result = super().run(tmp, task_vars)
        host = task_vars or {}
        try:
            report = self._run_role(host)
        except RefusalError as refusal:
            report = Report()
            report.refuse(refusal)
        for warning in report.described("warning"):
            Display().warning(f"{host['inventory_hostname']}: {warning}")
        return {**result, **report.result(with_diff=bool(self._task.diff))}

    def _run_role(self, variables: Json) -> Report:
        role = self._task.args.get("role", "grafana_alloy")
        remote = Remote(self._execute, [*self._command(), f"--spelling={role}"])
        host = self._host_vars(variables)
        is_preflight = remote.command[0] == "preflight"
        if role == "grafana_alloy":
            enabled = is_preflight or host.is_true(decdn_role.FLAG)
            spec = decdn_role.collect(host, enabled=enabled)
            return self._converge(remote, spec, decdn_role.PREFIX, enabled=enabled)
        if role != "alloy":
            raise RefusalError("invalid-value", f"`role` is {role}", "use alloy or grafana_alloy")
        enabled = is_preflight or not host.is_true(alloy_role.UNINSTALL)
        spec = alloy_role.collect(host, self._control_machine(variables), enabled=enabled)
        report = self._converge(remote, spec, "", enabled=enabled)
        is_removed = not enabled and not self._task.check_mode
        if is_removed and report.ok and remote.has_alloy:
            alloy_role.warn_of_other_alloy(report)
        return report

    def _host_vars(self, variables: Json) -> HostVars:
        vars_files = self._task.get_play().get_vars_files()
        return HostVars(
            variables,
            self._templar.template,
            lambda text: self._templar.template(text, **AS_TEXT),
            (*SECRET, *alloy_role.SECRET),
            Spellings(lambda: variable_files.texts(self._loader, variables, vars_files)),
        )

    def _converge(self, remote: Remote, spec: Json, prefix: str, *, enabled: bool) -> Report:
        source = Source.take_from(spec, prefix, self._find_file) if enabled else None
        report = remote.run(spec, enabled=enabled)
        if source and report.take("source-missing"):
            try:
                content = source.verified(spec, remote.architecture)
            except RefusalError as refusal:
                report.refuse(refusal)
                return report
            if remote.command[0] == "apply" and not report.described("error"):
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

    def _control_machine(self, variables: Json) -> ControlMachine:
        def render(path: str) -> str:
            lookup = self._shared_loader_obj.lookup_loader.get(
                "ansible.builtin.template", loader=self._loader, templar=self._templar
            )
            text = lookup.run([path], variables=variables, **AS_TEXT)[0]
            # Before 2.19, a template that is only `{{ name }}` gives `None` for an empty variable.
            if text == "None" and (only := REFERENCE.fullmatch(Path(path).read_text().strip())):
                text = None if variables.get(only[1], text) is None else text
            return "" if text is None else str(text)

        return ControlMachine(
            lambda name: self._find_needle("files", name), self._loader.get_real_file, render
        )
