"""The files on the control machine that a host's variables may have come from."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from ansible import context
from ansible.errors import AnsibleError
from ansible.parsing.dataloader import DataLoader

from .report import Json


def texts(loader: DataLoader, variables: Json, vars_files: list[Any]) -> Iterator[str]:
    """Yield the text of each, decrypted, and of each `-e`. One that can't be read is left out."""
    options = list(context.CLIARGS.get("extra_vars") or ())
    yield from options
    given = [str(Path(option[1:]).absolute()) for option in options if option.startswith("@")]
    host = str(variables.get("inventory_hostname"))
    for path in sorted(_paths(loader, variables, [*vars_files, *given])):
        with suppress(AnsibleError, OSError):
            if not _is_another_hosts(path, host) and path.is_file():
                # The public way would leave a vault's content in a temporary file.
                yield loader._get_file_contents(str(path))[0].decode(errors="replace")


def _paths(loader: DataLoader, variables: Json, named: list[Any]) -> set[Path]:
    # Ansible lists what it has loaded nowhere else. Without this list, more values are refused.
    names = [*getattr(loader, "_FILE_CACHE", ()), *named]
    paths = {Path(loader.path_dwim(name)) for name in names if isinstance(name, str)}
    # A source may be a list of hosts, too long for a path, on which `Path.is_dir` raises.
    for source in map(Path, variables.get("ansible_inventory_sources", ())):
        paths.update(source.iterdir() if os.path.isdir(source) else [source])  # noqa: PTH112
    return paths


def _is_another_hosts(path: Path, host: str) -> bool:
    """Tell those apart, so that a run on many hosts does not read each file for each."""
    if "host_vars" not in path.parts[:-1]:
        return False
    owner = path.parts[path.parts.index("host_vars") + 1]
    return host not in (owner, Path(owner).stem)
