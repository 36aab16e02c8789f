"""One host's status: the report of `alloy-host status`, with a `state` and the host's `time`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .report import Json, RefusalError


def judge(report: Json, now: int, *, is_expected: bool) -> Json:
    """Add the state: `ok`, `red`, or `off` for a host that has no Alloy and should have none."""
    found = {**report, "time": now}
    if report["ok"] and not report.get("installed") and is_expected:
        message = "the inventory asks for Alloy, but alloy-host has not installed it here"
        missing = RefusalError("not-installed", message, "run the role")
        found |= {"ok": False, "diagnostics": [*report["diagnostics"], missing.diagnostic]}
    if not found["ok"]:
        return {"state": "red", **found}
    return {"state": "ok" if report.get("installed") else "off", **found}


def unknown(diagnostic: Json) -> Json:
    """Return the status of a host that could not be asked."""
    return {"state": "red", "ok": False, "diagnostics": [diagnostic], "changes": []}


def of_task(result: Mapping[str, Any]) -> Json:
    """Return the status in a registered result, of a task that may have failed."""
    if "status" in result:
        return dict(result["status"])
    cause = " ".join(str(result.get("msg", "it was not asked")).split())
    if result.get("unreachable"):
        return unknown(RefusalError("unreachable", cause, "check the connection").diagnostic)
    return unknown(RefusalError("remote-failure", cause, "check `become`").diagnostic)
