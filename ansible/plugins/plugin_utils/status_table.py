"""The status of many hosts as text: a row for each, and then what is wrong."""

from __future__ import annotations

import re
from collections.abc import Mapping
from datetime import datetime

from .report import Json, describe

SIGNALS = ("metrics", "logs", "traces")
# A signal with several endpoints shows the first of these states that one of them has.
WORST_FIRST = ("losing", "rejected", "waiting", "delivering", "idle")
NOTHING = "-"


def text(hosts: Mapping[str, Json]) -> str:
    """Return the table, with each error and warning below it."""
    sent = {entry["signal"] for found in hosts.values() for entry in found.get("delivery", [])}
    signals = [*SIGNALS, *sorted(sent.difference(SIGNALS))]
    rows = [["host", "state", "alloy-host", "alloy", "drift", "health", *signals, "backlog"]]
    rows[0] = [heading.upper() for heading in rows[0]]
    rows += [[name, *_cells(found, signals)] for name, found in hosts.items()]
    widths = [max(map(len, column)) for column in zip(*rows)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]

    # One cause often hits many hosts, and is then shown once.
    problems: dict[str, list[str]] = {}
    for name, found in hosts.items():
        for diagnostic in found["diagnostics"]:
            if diagnostic["level"] != "note":
                problems.setdefault(describe(diagnostic), []).append(name)
    lines += [f"\n{', '.join(names)}: {problem}" for problem, names in problems.items()]
    # Text from a host must not drive the terminal.
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", "\n".join(lines))


def _cells(found: Json, signals: list[str]) -> list[str]:
    versions = [found.get("alloy_host_version") or NOTHING, found.get("version") or NOTHING]
    if not found.get("installed"):
        return [found["state"], *versions, *[NOTHING] * (len(signals) + 3)]
    delivery = found.get("delivery", [])
    return [
        found["state"],
        *versions,
        str(len(found["changes"]) or "none"),
        "healthy" if found["healthy"] else "unhealthy",
        *(_signal([it for it in delivery if it["signal"] == s], found["time"]) for s in signals),
        _backlog(delivery),
    ]


def _signal(endpoints: list[Json], now: int) -> str:
    if not endpoints:
        return NOTHING
    states = [entry["state"] for entry in endpoints]
    state = next((state for state in WORST_FIRST if state in states), states[0])
    times = [entry["last_delivery"] for entry in endpoints]
    # The endpoint that has waited longest speaks for the signal.
    last = _age(now - min(map(_seconds, times))) if all(times) else "never"
    return last if state == "delivering" and all(times) else f"{state}, {last}"


def _seconds(time: str) -> int:
    # Before 3.11, Python reads neither nanoseconds nor `Z`.
    return int(
        datetime.fromisoformat(re.sub(r"\.\d+", "", time).replace("Z", "+00:00")).timestamp()
    )


def _age(seconds: int) -> str:
    for unit, length in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds // length} {unit} ago"
    return f"{max(seconds, 0)} s ago"


def _backlog(delivery: list[Json]) -> str:
    sizes = [entry["backlog_bytes"] for entry in delivery if entry["backlog_bytes"] is not None]
    if not sizes:
        return NOTHING
    for unit, size in (("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10)):
        if sum(sizes) >= size:
            return f"{sum(sizes) / size:.1f} {unit}"
    return f"{sum(sizes)} B"
