"""Each variant of the config and the unit is loaded by Alloy, as the service."""

import itertools
import json
import tomllib
from collections.abc import Iterator

from . import servers
from .host import ADMIN, GIVEN, PATIENCE_SECONDS, Json, apply, lasting, run, unwell


def _mixes(choices: dict[str, tuple[Json, Json]]) -> Iterator[tuple[list[str], Json]]:
    """Yield every mix of choices that are off or on: the names that are on, and the keys."""
    for states in itertools.product((0, 1), repeat=len(choices)):
        chosen = dict(zip(choices, states, strict=True))
        keys = {k: v for name, state in chosen.items() for k, v in choices[name][state].items()}
        yield [name for name, state in chosen.items() if state], keys


def variants(every: bool) -> dict[str, Json]:
    """Return specs by name. Unless `every`, the daemons besides the node go on and off together."""
    listed = tomllib.loads((GIVEN / "real/variants.toml").read_text())
    keys = json.loads(run("alloy-host", "schema").stdout)["properties"]
    switches = {name: key["default"] for name, key in keys.items() if name.endswith("_enabled")}
    daemons = [] if every else [name for name, default in switches.items() if not default]

    groups = {name.removesuffix("_enabled"): [name] for name in switches if name not in daemons}
    groups |= {"daemons": daemons} if daemons else {}
    choices: dict[str, tuple[Json, Json]] = {
        name: (dict.fromkeys(group, False), dict.fromkeys(group, True))
        for name, group in groups.items()
    }
    choices |= {name: ({}, on) for name, on in listed["mixed"].items()}

    mixes = {"+".join(on) or "nothing": spec for on, spec in _mixes(choices)}
    return {**listed["single"], **{name: {name: True} for name in daemons}, **mixes}


def failure(keys: Json, seconds: float = PATIENCE_SECONDS) -> str | None:
    """Return why Alloy won't run this spec: after the one before, or from a fresh start."""
    if refusal := apply(keys):
        return refusal
    # A reload keeps components that a start has to build.
    restart = run("systemctl", "restart", "alloy.service")
    return restart.stderr.decode() or lasting(lambda: unwell(ADMIN), seconds)


def check(every: bool) -> Iterator[tuple[str, str | None]]:
    """Yield each variant's name, and what is wrong with it."""
    with servers.running():
        for name, keys in variants(every).items():
            yield name, failure(keys)
        run("systemctl", "stop", "alloy.service")  # While there is somewhere to flush to.
