"""Alloy's verdicts on our own examples, as crates/lint/tests/lint/oracle.rs reads them.

A line is `[path, verdict, config]` for an example. The lines after it are its mutations, each
`[verdict, first line, lines removed, text inserted]`.
"""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

FILE = Path(__file__).parents[2] / "crates/lint/tests/lint/verdicts.jsonl"


class Record(NamedTuple):
    path: str
    example: str
    config: str
    verdict: str


def write(records: Iterable[Record]) -> None:
    with FILE.open("w") as file:
        for path, example, config, verdict in records:
            row = (
                [path, verdict, config] if config == example else [verdict, *_edit(example, config)]
            )
            print(json.dumps(row, separators=(",", ":")), file=file)


def read() -> Iterator[Record]:
    path = example = ""
    for row in map(json.loads, FILE.read_text().splitlines()):
        if len(row) == 3:
            path, verdict, example = row
            yield Record(path, example, example, verdict)
        else:
            verdict, first, removed, inserted = row
            lines = example.splitlines(keepends=True)
            lines[first : first + removed] = [inserted]
            yield Record(path, example, "".join(lines), verdict)


def _edit(example: str, config: str) -> tuple[int, int, str]:
    old, new = example.splitlines(keepends=True), config.splitlines(keepends=True)
    first = 0
    while old and new and old[0] == new[0]:
        old, new, first = old[1:], new[1:], first + 1
    while old and new and old[-1] == new[-1]:
        old, new = old[:-1], new[:-1]
    return first, len(old), "".join(new)
