"""Which of the two roles a host's inventory is written for."""

from __future__ import annotations

from . import alloy_role, decdn_role
from .host_vars import HostVars
from .report import RefusalError

# The role `alloy` can't run without one of these.
OWN_CONFIG = (
    "alloy_config",
    "alloy_config_src",
    alloy_role.ENVIRONMENT,
    "alloy_spec",
    alloy_role.UNINSTALL,
)


def of(host: HostVars) -> str | None:
    """Return the role's name, or None if the host has the variables of neither.

    No role's defaults may be loaded, since they would pass for the host's own variables.
    """
    own = [name for name in OWN_CONFIG if name in host.raw]
    if own and host.is_true(decdn_role.FLAG):
        message = f"`{decdn_role.FLAG}` is true and `{own[0]}` is set, but a host takes one role"
        raise RefusalError("invalid-value", message, "keep the variables of one role for this host")
    if own:
        return "alloy"
    return "grafana_alloy" if decdn_role.FLAG in host.raw else None


def installs(role: str | None, host: HostVars) -> bool:
    """Tell whether that role would leave Alloy on the host."""
    if role == "alloy":
        return not host.is_true(alloy_role.UNINSTALL)
    return host.is_true(decdn_role.FLAG)
