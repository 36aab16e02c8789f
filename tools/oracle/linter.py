"""What alloy-host knows of Alloy, and what it says of configs."""

import json
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

FLAGS = ("--stability.level=experimental", "--feature.community-components.enabled")


@dataclass(frozen=True)
class Parameter:
    name: str
    type: str
    required: bool
    default: Any
    choices: list[str]


@dataclass(eq=False)
class Schema:
    go_type: str = ""
    labelled: bool = False
    parameters: dict[str, Parameter] = field(default_factory=dict)
    blocks: dict[str, "Schema"] = field(default_factory=dict)
    required_blocks: list[str] = field(default_factory=list)


class Linter:
    def __init__(self, binary: Path) -> None:
        self.binary = binary

    def _json(self, *arguments: str, cwd: str | None = None) -> Any:  # noqa: ANN401
        command = [str(self.binary), *arguments, "--format=json"]
        return json.loads(
            subprocess.run(command, stdout=subprocess.PIPE, check=False, cwd=cwd).stdout
        )

    def catalogue(self) -> Schema:
        """A config's top level: each component and config block is one of its blocks."""
        top = Schema()
        for name in self._json("explain")["components"]:
            entry = self._json("explain", name)["component"]
            if entry["kind"] in ("component", "config block"):
                top.blocks[name] = _schema(entry, "LABEL" in entry["usage"], "", {})
        return top

    def errors(self, configs: list[str]) -> list[list[str]]:
        """The errors of each config."""
        found: list[list[str]] = [[] for _ in configs]
        for start in range(0, len(configs), 2000):
            with tempfile.TemporaryDirectory() as folder:
                names = []
                for index, config in enumerate(configs[start : start + 2000], start):
                    names.append(f"{index}.alloy")
                    Path(folder, names[-1]).write_text(config)
                for said in self._json("lint", *FLAGS, *names, cwd=folder)["diagnostics"]:
                    if said["level"] == "error":
                        found[int(Path(said["file"]).stem)].append(said["message"])
        return found


def _schema(body: dict[str, Any], labelled: bool, path: str, known: dict[str, Schema]) -> Schema:
    schema = known.setdefault(path, Schema())
    schema.go_type, schema.labelled = body["go_type"], labelled
    for raw in body["arguments"]:
        keys = ("name", "type", "required", "default", "choices")
        schema.parameters[raw["name"]] = Parameter(*(raw[key] for key in keys))
    for raw in body["blocks"]:
        inner = f"{path} > {raw['name']}" if path else raw["name"]
        schema.blocks[raw["name"]] = (
            known.setdefault(raw["same_as"], Schema())
            if raw["same_as"]
            else _schema(raw, raw["labelled"], inner, known)
        )
        if raw["required"]:
            schema.required_blocks.append(raw["name"])
    return schema
