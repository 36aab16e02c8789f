"""Runs alloy-host on a host, by way of remote.sh, and delivers it where the host lacks it."""

from __future__ import annotations

import json
import shlex
from collections.abc import Callable
from pathlib import Path

from .report import Json, RefusalError, Report

BINARY_ON_HOST = "/usr/local/bin/alloy-host"
BINARIES = Path(__file__).parents[2] / "files"
ARCHITECTURES = ("amd64", "arm64")
MARK = "@@ "


class Remote:
    """One host, for the length of one task."""

    def __init__(self, execute: Callable[[str, bytes], Json], command: list[str]) -> None:
        """Take the means to run a shell command with input, and alloy-host's arguments."""
        self._execute = execute
        self.command = command
        self._binary = b""
        self.architecture = ""
        self.has_alloy = False

    def run(self, spec: Json, *, enabled: bool, source: bytes = b"") -> Report:
        """Run the command on `spec`: one execution, if the host has the right binary."""
        flag = "on" if enabled else "off"
        words = [*_digests(), str(len(self._binary)), str(len(source)), flag, *self.command]
        command = shlex.join(["/bin/sh", "-c", _script("remote.sh"), "alloy-host", *words])
        stdin = b"".join([self._binary, source, encode(spec)])
        reply = self._execute(command, stdin)
        said, printed = _split(reply["stdout"])
        self.architecture = said.get("architecture", "")
        self.has_alloy = "alloy" in said
        if "untouched" in said:
            return Report()
        if "needs" in said and not self._binary:
            self._binary = _binary(self.architecture)
            return self.run(spec, enabled=enabled, source=source)
        return _report(reply, said, printed)


def status(execute: Callable[[str, bytes], Json], spelling: str) -> tuple[Json, int]:
    """Return what `alloy-host status` reports, and the host's time in seconds since 1970."""
    reply = execute(shlex.join(["/bin/sh", "-c", _script("status.sh"), "status", spelling]), b"")
    said, printed = _split(reply["stdout"])
    if said.get("absent") == "binary":
        message = "Alloy is installed, but no copy of alloy-host that only root can change is here"
        fix = "make /usr/local/bin root's, with mode 0755, and run the role"
        raise RefusalError("remote-failure", message, fix)
    nothing = {"ok": True, "diagnostics": [], "changes": [], "installed": False}
    fields = nothing if "absent" in said else _fields(reply, said, printed)
    return fields, int(said["time"])


def encode(spec: Json) -> bytes:
    """Return a spec as the binary reads it."""
    # A vault's value becomes text only when it is asked to.
    return json.dumps(spec, default=str).encode()


def _script(name: str) -> str:
    lines = (line.strip() for line in Path(__file__).with_name(name).read_text().splitlines())
    return "\n".join(line for line in lines if line and not line.startswith("#"))


def _digests() -> list[str]:
    try:
        lines = (BINARIES / "SHA256SUMS").read_text().splitlines()
    except FileNotFoundError:
        message = "this copy of the collection has no binaries, as one from git never does"
        fix = "install a release's tarball, or the one that `ansible/build` writes"
        raise RefusalError("collection-incomplete", message, fix) from None
    digests = {name: digest for digest, name in map(str.split, lines)}
    return [digests[f"alloy-host-{architecture}"] for architecture in ARCHITECTURES]


def _binary(architecture: str) -> bytes:
    if architecture not in ARCHITECTURES:
        message = f"this host is {architecture}, and Alloy is installed on amd64 and arm64 only"
        fix = "leave this host out, or turn Alloy off for it"
        raise RefusalError("unsupported-arch", message, fix)
    return (BINARIES / f"alloy-host-{architecture}").read_bytes()


def _split(stdout: str) -> tuple[dict[str, str], str]:
    """Return what the script said, and what alloy-host printed. A login script may add noise."""
    said: dict[str, str] = {}
    printed = []
    for line in stdout.split("\n"):
        if line.startswith(MARK):
            key, _, value = line[len(MARK) :].strip().partition(" ")
            said[key] = value
        elif "report" in said and "exit" not in said:
            printed.append(line)
    return said, "\n".join(printed)


def _trouble(reply: Json, said: dict[str, str]) -> str:
    return str(reply["stderr"].strip() or f"exit {said.get('exit', reply['rc'])}")


def _fields(reply: Json, said: dict[str, str], printed: str) -> Json:
    try:
        return dict(json.loads(printed))
    except ValueError:
        message = f"alloy-host gave no report: {_trouble(reply, said)}"
        fix = "it needs root, room in /var/tmp, and a 64-bit system with glibc 2.28 or later"
        raise RefusalError("remote-failure", message, fix) from None


def _report(reply: Json, said: dict[str, str], printed: str) -> Report:
    fields = _fields(reply, said, printed)
    report = Report(fields["ok"], fields["changed"], fields["diagnostics"], fields["changes"])
    report.data = {name: fields[name] for name in ("data", "data_details") if name in fields}
    for found in report.diagnostics:
        if found["code"] == "needs-root":
            found["help"] = "set `become: true` on the play"
    if "binary" in said:
        report.changed = True
        report.changes.append({"action": said["binary"], "target": BINARY_ON_HOST})
    if reply["rc"] != 0:
        trouble = _trouble(reply, said)
        message = f"Alloy is as asked, but {BINARY_ON_HOST} could not be changed: {trouble}"
        failure = RefusalError("remote-failure", message, "fix that, and run again")
        report.ok = False
        report.diagnostics.append(failure.diagnostic)
    if said["place"] != "safe":
        message = f"others than root can replace {BINARY_ON_HOST}, so it is neither kept nor run"
        fix = "make /usr/local and /usr/local/bin root's, with mode 0755"
        warning = {"code": "unsafe-directory", "level": "warning", "message": message, "help": fix}
        report.diagnostics.append(warning)
    return report
