"""alloy-host's report, and its form as the result of an Ansible task."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]


class RefusalError(Exception):
    """A failure that the plugin finds itself. It is shown as the binary's are."""

    def __init__(self, code: str, message: str, fix: str) -> None:
        """Take the cause and the fix apart, as a diagnostic has them."""
        super().__init__(message)
        self.diagnostic = {"code": code, "level": "error", "message": message, "help": fix}
        self.further: list[Json] = []

    @classmethod
    def of_all(cls, diagnostics: list[Json]) -> RefusalError:
        """Return one refusal that reports each of these errors."""
        first, *further = diagnostics
        refusal = cls(first["code"], first["message"], first["help"])
        refusal.further = further
        return refusal


@dataclass
class Report:
    """What one run found and changed."""

    ok: bool = True
    changed: bool = False
    diagnostics: list[Json] = field(default_factory=list)
    changes: list[Json] = field(default_factory=list)
    # The fields that `plan --data` adds.
    data: Json = field(default_factory=dict)

    @classmethod
    def of(cls, refusal: RefusalError) -> Report:
        """Return the report of a run that was refused before it reached the host."""
        report = cls()
        report.refuse(refusal)
        return report

    def take(self, code: str) -> bool:
        """Remove the diagnostics of this code, and return whether there was one."""
        others = [found for found in self.diagnostics if found["code"] != code]
        was_there = len(others) < len(self.diagnostics)
        self.diagnostics = others
        return was_there

    def refuse(self, refusal: RefusalError) -> None:
        """Add an error. Nothing is changed after one."""
        self.ok, self.changed, self.changes = False, False, []
        self.diagnostics += [refusal.diagnostic, *refusal.further]

    def described(self, *levels: str) -> list[str]:
        """Return the diagnostics of these levels, as text."""
        return [describe(found) for found in self.diagnostics if found["level"] in levels]

    def warnings(self) -> list[str]:
        """Return what must show without `-v`. The notes of a failure are in its message."""
        asks = [it for it in self.diagnostics if it["level"] == "note" and it.get("help")]
        return self.described("warning") + ([describe(it) for it in asks] if self.ok else [])

    def data_in_words(self) -> str | None:
        """Return one line on what the planned change does to the data, if that is known."""
        if not self.data.get("data"):
            return None
        counts = self.data["data"].items()
        parts = [f"{name}: {it['added']} added, {it['removed']} removed" for name, it in counts]
        dropped = self.data["data_details"]["lines_newly_dropped"]
        return "; ".join([*parts, f"lines of the sample that are newly dropped: {dropped}"])

    def summary(self) -> str:
        """Return one line on a failure whose whole text is printed above it."""
        codes = dict.fromkeys(it["code"] for it in self.diagnostics if it["level"] == "error")
        return f"Failed with {', '.join(codes)}. The error is printed above."

    def result(self, *, with_diff: bool) -> Json:
        """Return it as the result of a task."""
        result: Json = {
            "changed": self.changed,
            "failed": not self.ok,
            "msg": "\n".join(self.described("error") + self.described("note")),
            "diagnostics": self.diagnostics,
            "changes": [{key: one[key] for key in ("action", "target")} for one in self.changes],
            **self.data,
        }
        if with_diff and self.changes:
            result["diff"] = {"prepared": "".join(map(_show, self.changes))}
        return result


def describe(found: Json) -> str:
    """Return a diagnostic as text."""
    text = f"{found['level']}[{found['code']}]: {found['message']}"
    # A place in standard input is in no file of the user's.
    if found.get("file") not in (None, "<stdin>"):
        place = (found["file"], found.get("line"))
        text += "\n  --> " + ":".join(str(part) for part in place if part)
    return f"{text}\n  help: {found['help']}" if found.get("help") else text


def _show(change: Json) -> str:
    return f"{change['action']} {change['target']}\n{change.get('diff') or ''}"
