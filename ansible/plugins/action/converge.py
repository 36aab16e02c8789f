"""Hands a host's variables to alloy-host, and its report back to Ansible."""

from __future__ import annotations

from pathlib import Path

from ansible.errors import AnsibleError
from ansible.module_utils.parsing.convert_bool import boolean

from ..plugin_utils import alloy_role, decdn_role, project
from ..plugin_utils.action import AS_TEXT, Action
from ..plugin_utils.config_files import ControlMachine
from ..plugin_utils.host_vars import REFERENCE
from ..plugin_utils.remote import Remote
from ..plugin_utils.report import Json, RefusalError, Report
from ..plugin_utils.source import Source


class ActionModule(Action):
    """The action `decdn.alloy_host.converge`."""

    _VALID_ARGS = frozenset(("preflight", "online", "role"))

    def run(self, tmp: str | None = None, task_vars: Json | None = None) -> Json:
        """Converge the host, or with `preflight` only check it."""
        result = super().run(tmp, task_vars)
        host = task_vars or {}
        try:
            report = self._run_role(host)
        except RefusalError as refusal:
            report = Report.of(refusal)
        return {**result, **self._finish(report, host["inventory_hostname"])}

    def _run_role(self, variables: Json) -> Report:
        role = self._task.args.get("role", "grafana_alloy")
        host = self._host_vars(variables)
        command = self._command()
        if command == ["plan"] and host.is_true(f"{role}_plan_data"):
            command.append("--data")
        remote = Remote(self._execute, [*command, f"--spelling={role}"])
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

    def _find(self, name: str) -> str:
        try:
            return str(self._find_needle("files", name))
        except AnsibleError:
            if found := project.find(self._loader, name):
                return found
            raise

    def _find_file(self, name: str) -> str:
        return str(self._loader.get_real_file(self._find(name)))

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

        return ControlMachine(self._find, self._loader.get_real_file, render)
