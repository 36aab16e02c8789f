"""How a value was typed, of which Ansible has since made a number, a boolean or a date.

`0x1F` and `31` are one number by the time that a plugin sees them, so only the files can tell.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from functools import cached_property

import yaml


class Spellings:
    """The texts of the files that a host's variables may have come from."""

    def __init__(self, read_all: Callable[[], Iterable[str]]) -> None:
        """Take the means to read them. That is done only once a value asks for it."""
        self._read_all = read_all

    @cached_property
    def _texts(self) -> list[str]:
        return list(self._read_all())

    def of(self, name: str, value: object) -> set[str]:
        """Return each way in which `name` is given this value, in YAML, JSON or INI."""
        assignment = re.compile(
            rf"(?<![\w.-]){re.escape(name)}[\"']?[ \t]*(?::\s*|=[ \t]*)(?:&\S+\s+)?"
            r"(?:([\w+.:-]+)|(?<==)[\"']([\w+.:-]+)[\"'])"
        )
        lines = (_without_comments(text) for text in self._texts if name in text)
        words = {match[1] or match[2] for text in lines for match in assignment.finditer(text)}
        return {word for word in words if _means(word, value)}


def _without_comments(text: str) -> str:
    return re.sub(r"(?m)^[ \t]*[#;].*", "", text)


def _means(word: str, value: object) -> bool:
    try:
        read = yaml.safe_load(word)
    except (yaml.YAMLError, ValueError):
        return False
    # To Python, True equals 1 and 1.0.
    is_same_kind = all(isinstance(read, kind) == isinstance(value, kind) for kind in (bool, float))
    return is_same_kind and bool(read == value)
