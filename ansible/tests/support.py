"""Runs the action in this Python's Ansible, as far as the spec that it would send to a host."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

COLLECTION = Path(__file__).resolve().parents[1]
# The real action, but for the last step: no host is asked, and the spec is written down.
RECORDER = """
import json
from pathlib import Path

from ansible_collections.decdn.alloy_host.plugins.action import converge
from ansible_collections.decdn.alloy_host.plugins.plugin_utils import remote, report


class ActionModule(converge.ActionModule):
    def run(self, tmp=None, task_vars=None):
        self.spec = b"null"
        result = super().run(tmp, task_vars)
        seen = {"spec": json.loads(self.spec), "message": result["msg"]}
        Path("seen", task_vars["inventory_hostname"]).write_text(json.dumps(seen))
        return {}

    def _converge(self, _remote, spec, _prefix, *, enabled):
        self.spec = remote.encode(spec)
        return report.Report()
"""
PLAY = """
- hosts: all
  gather_facts: false
  connection: local
  vars_files: [vars.yml]
  vars:
    in_play: 0x20
  tasks:
    - record:
        role: "{{ role | default('alloy') }}"
      register: whole
"""


def play(files: dict[str, str], *options: str, vaulted: str = "") -> dict[str, Any]:
    """Return the `spec` and the `message` of each host of the file `hosts`."""
    with tempfile.TemporaryDirectory() as directory:
        root = Path(directory)
        _lay_out(root, {**files, "action_plugins/record.py": RECORDER})
        (root / "seen").mkdir()
        if vaulted:
            _run(root, "vault", "encrypt", vaulted)
        _run(root, "playbook", "--inventory=hosts", *options, "site.yml")
        return {path.name: json.loads(path.read_text()) for path in (root / "seen").iterdir()}


def failure(files: dict[str, str], *arguments: str) -> str:
    """Return what ansible-playbook printed. It must fail before it connects to a host."""
    with tempfile.TemporaryDirectory() as directory:
        root = Path(directory)
        _lay_out(root, files)
        options = ["--inventory=hosts", "--extra-vars=ansible_ssh_executable=/bin/false"]
        return _run(root, "playbook", *options, *arguments, status=2)


def _lay_out(root: Path, files: dict[str, str]) -> None:
    given = {"site.yml": PLAY, "vars.yml": "", "password": "vault-password", **files}
    for name, text in given.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    installed = root / "collections/ansible_collections/decdn/alloy_host"
    for part in ("playbooks", "plugins", "roles"):
        shutil.copytree(COLLECTION / part, installed / part)


def _run(root: Path, program: str, *arguments: str, status: int = 0) -> str:
    environment = {
        "PATH": os.environ["PATH"],
        "LC_ALL": "C.UTF-8",
        "HOME": str(root),
        "ANSIBLE_COLLECTIONS_PATH": str(root / "collections"),
        "ANSIBLE_VAULT_PASSWORD_FILE": str(root / "password"),
    }
    command = [sys.executable, "-m", "ansible", program, *arguments]
    done = subprocess.run(
        command, cwd=root, env=environment, input="", capture_output=True, text=True, check=False
    )
    if done.returncode != status or "DEPRECATION" in done.stderr:
        raise AssertionError(done.stdout + done.stderr)
    return done.stdout + done.stderr
