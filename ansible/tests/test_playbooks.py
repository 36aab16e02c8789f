"""What the playbooks print and refuse, through ansible-playbook. No case reaches a host."""

from __future__ import annotations

import importlib
import sys
import unittest
from typing import Any

import support

sys.path.append(str(support.COLLECTION / "plugins"))
report, status, status_table = (
    importlib.import_module(f"plugin_utils.{name}") for name in ("report", "status", "status_table")
)
# The role refuses this before it asks a host.
LATEST = "alloy_config: logging { }\nalloy_version: latest\n"
CAUSE = "which no digest can pin"


def rollout(files: dict[str, str], *options: str) -> str:
    return support.failure({"hosts": "a\nb\nc", **files}, *options, "decdn.alloy_host.rollout")


class Rollout(unittest.TestCase):
    def test_a_failure_is_printed_once_and_ends_the_rollout(self) -> None:
        printed = rollout({"group_vars/all.yml": LATEST})
        self.assertEqual(printed.count(CAUSE), 1, printed)
        self.assertNotRegex(printed, r"\[[bc]\]")

    def test_a_host_needs_the_variables_of_just_one_role(self) -> None:
        self.assertEqual(rollout({}).count("the variables of neither role"), 1)
        both = {"group_vars/all.yml": LATEST + "decdn_grafana_cloud_enabled: true"}
        self.assertIn("a host takes one role", rollout(both))

    def test_variables_beside_the_users_playbooks_are_not_passed_over(self) -> None:
        file = "playbooks/group_vars/all.yml"
        files = {"group_vars/all.yml": LATEST, file: "other: 1\nalloy_user_groups: [docker]"}
        self.assertIn(f"{file} sets `alloy_user_groups`", rollout(files))
        self.assertIn(CAUSE, rollout(files, f"--extra-vars=@{file}"))

    def test_a_relative_path_is_found_beside_the_users_playbooks(self) -> None:
        files = {
            "group_vars/all.yml": "alloy_config_src: own",
            "files/own/a": "",
            "files/own/a.j2": "",
        }
        self.assertIn("files/own has both a and a.j2", rollout(files))


class Results(unittest.TestCase):
    def test_a_rescue_gets_the_whole_result(self) -> None:
        play = """
- hosts: all
  gather_facts: false
  tasks:
    - block: [include_role: {name: decdn.alloy_host.alloy}]
      rescue: [fail: {msg: "rescued {{ ansible_failed_result.diagnostics[0].code }}"}]
"""
        files = {"hosts": "a", "group_vars/all.yml": LATEST, "rescue.yml": play}
        self.assertIn("rescued role-variable", support.failure(files, "rescue.yml"))

    def test_a_note_shows_without_verbosity_if_it_asks_for_an_action(self) -> None:
        notes = [
            {"code": "secret-kept", "level": "note", "message": "it stays", "help": "delete it"},
            {"code": "not-checked", "level": "note", "message": "it was not checked", "help": None},
        ]
        shown = report.Report(diagnostics=notes).warnings()
        self.assertEqual(shown, ["note[secret-kept]: it stays\n  help: delete it"])


def endpoint(signal: str, state: str, time: str | None, backlog: int | None = 0) -> dict[str, Any]:
    last = time and f"1970-01-01T{time}Z"
    return {"signal": signal, "state": state, "last_delivery": last, "backlog_bytes": backlog}


class Status(unittest.TestCase):
    def test_each_host_has_a_row_and_each_cause_is_given_once(self) -> None:
        empty: dict[str, Any] = {"ok": True, "diagnostics": [], "changes": []}
        sound = {**empty, "installed": True, "healthy": True, "version": "1.19.2"}
        new = {**sound, "alloy_host_version": "0.1.0"}
        sending = [
            endpoint("metrics", "delivering", "00:59:57.123456789"),
            endpoint("traces", "idle", None, None),
        ]
        rejected = [
            endpoint("logs", "delivering", "00:59:59"),
            endpoint("logs", "rejected", "00:30:00", 3 << 20),
        ]
        error = {"code": "drift", "level": "error", "message": "it \x1bdiffers"}
        red = {**new, "ok": False, "diagnostics": [error], "changes": [{}], "delivery": rejected}
        hosts = {
            "sound": status.judge({**new, "delivery": sending}, 3600, is_expected=True),
            "older": status.judge(sound, 3600, is_expected=True),
            "red": status.judge(red, 3600, is_expected=True),
            "bare": status.judge(empty, 3600, is_expected=False),
            "lacks": status.judge(empty, 3600, is_expected=True),
            "down1": status.of_task({"unreachable": True, "msg": "no route"}),
            "down2": status.of_task({"unreachable": True, "msg": "no route"}),
        }
        self.assertEqual(
            status_table.text(hosts),
            """\
HOST   STATE  ALLOY-HOST  ALLOY   DRIFT  HEALTH   METRICS  LOGS                  TRACES       BACKLOG
sound  ok     0.1.0       1.19.2  none   healthy  3 s ago  -                     idle, never  0 B
older  ok     -           1.19.2  none   healthy  -        -                     -            -
red    red    0.1.0       1.19.2  1      healthy  -        rejected, 30 min ago  -            3.0 MiB
bare   off    -           -       -      -        -        -                     -            -
lacks  red    -           -       -      -        -        -                     -            -
down1  red    -           -       -      -        -        -                     -            -
down2  red    -           -       -      -        -        -                     -            -

red: error[drift]: it  differs

lacks: error[not-installed]: the inventory asks for Alloy, but alloy-host has not installed it here
  help: run the role

down1, down2: error[unreachable]: no route
  help: check the connection""",  # noqa: E501
        )
