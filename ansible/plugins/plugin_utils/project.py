"""The user's own playbooks. Ansible does not look beside them while it runs one of ours."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from ansible import context
from ansible.errors import AnsibleError
from ansible.parsing.dataloader import DataLoader

from . import alloy_role, decdn_role, roles
from .report import Json, RefusalError
from .variables import PASSED_ON

OUR_PLAYBOOKS = Path(__file__).resolve().parents[2] / "playbooks"
READ_BY_A_ROLE = {decdn_role.FLAG, *PASSED_ON, *roles.OWN_CONFIG, *alloy_role.KEYS}


def directories(loader: DataLoader) -> list[Path]:
    """Return where they are likely to be, or nothing while one of them is running."""
    if Path(loader.get_basedir()).resolve() != OUR_PLAYBOOKS:
        return []
    given = (Path(name).absolute() for name in context.CLIARGS.get("args") or ())
    importers = [path.parent for path in given if path.is_file()]
    return [*importers, Path.cwd(), Path.cwd() / "playbooks"]


def find(loader: DataLoader, name: str) -> str | None:
    """Look for a file or a directory, as `copy` would in one of them."""
    places = (place for it in directories(loader) for place in (it / "files" / name, it / name))
    return next((str(place) for place in places if place.exists()), None)


def refuse_unloaded_variables(loader: DataLoader, variables: Json) -> None:
    """Refuse a host that lacks a variable which they give it: its config would change unasked."""
    for file in _variable_files(loader, variables):
        content = None
        with suppress(AnsibleError):
            content = loader.load_from_file(file)
        for name in map(str, content if isinstance(content, Mapping) else ()):
            is_read = name.startswith(decdn_role.PREFIX) or name in READ_BY_A_ROLE
            if is_read and name not in variables:
                message = (
                    f"{file} sets `{name}`, but Ansible does not load that file "
                    "for a playbook of a collection"
                )
                fix = (
                    "move the file beside the inventory, or add `serial` and `any_errors_fatal` "
                    "to your own play; a file for all hosts can be passed with `-e @FILE`"
                )
                raise RefusalError("missing-key", message, fix)


def _variable_files(loader: DataLoader, variables: Json) -> Iterator[str]:
    owners = {
        "group_vars": ["all", *variables.get("group_names", ())],
        "host_vars": [variables["inventory_hostname"]],
    }
    for directory in directories(loader):
        for kind, names in owners.items():
            for name in names:
                yield from map(os.fsdecode, loader.find_vars_files(str(directory / kind), name))
