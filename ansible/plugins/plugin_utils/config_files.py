"""A directory of configs and templates on the control machine, as names and texts."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from ansible.errors import AnsibleError

from .report import RefusalError

MAX_FILES = 1000
MAX_BYTES = 8 << 20


@dataclass
class ControlMachine:
    """What only Ansible can do with a file of the playbook's."""

    find: Callable[[str], str]
    decrypt: Callable[[str], str]
    render: Callable[[str], str]


def read(directory: str, machine: ControlMachine) -> dict[str, str]:
    """Return each file's text by its path within `directory`, with templates rendered."""
    try:
        root = Path(machine.find(directory))
    except AnsibleError:
        root = None
    if root is None or not root.is_dir():
        message = f"`alloy_config_src` is {directory}, which is no directory on the control machine"
        fix = "give an absolute path, or one relative to the playbook or its files/"
        raise RefusalError("source-missing", message, fix)
    files: dict[str, str] = {}
    size = 0
    for path in _walk(root):
        name = path.relative_to(root).as_posix().removesuffix(".j2")
        if name in files:
            raise _invalid(f"{root} has both {name} and {name}.j2", "remove one")
        try:
            # A vault takes four times the room of what it holds.
            if path.stat().st_size > 5 * MAX_BYTES or len(files) == MAX_FILES:
                raise _too_large(root)
            files[name] = _text(path, machine)
        except (AnsibleError, OSError) as error:
            raise _invalid(f"{path} can't be read: {error}", "fix that file") from None
        size += len(files[name].encode(errors="replace"))
        if size > MAX_BYTES:
            raise _too_large(root)
    return files


def _walk(root: Path) -> Iterator[Path]:
    for directory, directories, names in os.walk(root, followlinks=True):
        directories[:] = sorted(name for name in directories if not name.startswith("."))
        yield from (Path(directory, name) for name in sorted(names) if not name.startswith("."))


def _text(path: Path, machine: ControlMachine) -> str:
    if not path.is_file():
        raise _invalid(f"{path} is not a regular file", "move it elsewhere")
    if path.suffix == ".j2":
        return machine.render(str(path))
    try:
        return Path(machine.decrypt(str(path))).read_bytes().decode()
    except UnicodeDecodeError:
        fix = "save it as UTF-8, or put a binary file on the host with `copy`"
        raise _invalid(f"{path} is not UTF-8 text", fix) from None


def _too_large(root: Path) -> RefusalError:
    limit = f"{root} has over {MAX_FILES} files or {MAX_BYTES >> 20} MB"
    return _invalid(limit, "put large data on the host with `copy`")


def _invalid(message: str, fix: str) -> RefusalError:
    return RefusalError("invalid-value", f"`alloy_config_src`: {message}", fix)
