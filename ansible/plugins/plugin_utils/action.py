"""What the collection's actions share: a host's variables, its shell, and the task's result."""

from __future__ import annotations

from ansible import constants
from ansible.errors import AnsibleActionFail
from ansible.plugins.action import ActionBase
from ansible.release import __version__ as ansible_version
from ansible.utils.display import Display

from . import alloy_role, variable_files
from .host_vars import HostVars
from .report import Json, Report
from .spellings import Spellings
from .variables import SECRET

IS_BEFORE_2_19 = [int(part) for part in ansible_version.split(".")[:2]] < [2, 19]
# Before 2.19, a result that looks like JSON becomes data, unless this is passed. Later, it warns.
AS_TEXT: Json = {"convert_data": False} if IS_BEFORE_2_19 else {}


class _Failure(AnsibleActionFail):
    """Since 2.19, Ansible prints a failure's text and then its result. This `msg` is a summary."""

    @property
    def result_contribution(self) -> Json:
        return self._result


class Action(ActionBase):
    """The base of each action."""

    def _host_vars(self, variables: Json) -> HostVars:
        vars_files = self._task.get_play().get_vars_files()
        return HostVars(
            variables,
            self._templar.template,
            lambda text: self._templar.template(text, **AS_TEXT),
            (*SECRET, *alloy_role.SECRET),
            Spellings(lambda: variable_files.texts(self._loader, variables, vars_files)),
        )

    def _execute(self, command: str, stdin: bytes) -> Json:
        # The task's `environment`, which is where a proxy for the download is set.
        command = f"{self._compute_environment_string()} {command}"
        reply: Json = self._low_level_execute_command(command, in_data=stdin, sudoable=True)
        return reply

    def _finish(self, report: Report, host: str) -> Json:
        """Return the task's result, or raise it. Each diagnostic is printed once."""
        for text in report.warnings():
            Display().warning(f"{host}: {text}")
        if data := report.data_in_words():
            Display().display(f"{host}: {data}")
        result = report.result(with_diff=bool(self._task.diff))
        if report.ok or self._is_result_read():
            return result
        del result["diagnostics"]
        # Ansible does not retry a task that raises.
        if IS_BEFORE_2_19 or self._task.retries:
            return result
        raise _Failure(result["msg"], result={**result, "msg": report.summary()})

    def _is_result_read(self) -> bool:
        """Tell whether the play or a program may look into the result, which must then be whole."""
        task = self._task
        if task.register or task.failed_when or task.until:
            return True
        parent = task._parent
        while parent is not None:
            if getattr(parent, "rescue", None):
                return True
            parent = parent._parent
        return "json" in constants.config.get_config_value("DEFAULT_STDOUT_CALLBACK")
