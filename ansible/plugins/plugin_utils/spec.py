"""A host's variables, as the spec that alloy-host reads."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from ansible.errors import AnsibleError, AnsibleUndefinedVariable
from ansible.module_utils.parsing.convert_bool import boolean

from .report import Json, RefusalError
from .variables import PASSED_ON, SECRET

PREFIX = "grafana_alloy_"
FLAG = "decdn_grafana_cloud_enabled"
ROLE_ONLY = ("grafana_alloy_preflight_online",)

Template = Callable[[Any], Any]


def is_enabled(variables: Mapping[str, Any], template: Template) -> bool:
    """Read the flag. Anything but a clear no must not tear a host down."""
    try:
        return bool(boolean(template(variables.get(FLAG, False))))
    except AnsibleError as error:
        raise _unreadable(FLAG, error) from None
    except TypeError:
        message = f"`{FLAG}` is neither true nor false"
        raise RefusalError("invalid-value", message, "set it to true or false") from None


def collect(variables: Mapping[str, Any], template: Template, *, enabled: bool) -> Json:
    """Return every variable that is ours or bears on us; the binary judges them."""
    spec: Json = {FLAG: enabled}
    own = [name for name in variables if name.startswith(PREFIX) and name not in ROLE_ONLY]
    for name in own + [name for name in PASSED_ON if name in variables]:
        if name in SECRET and not enabled:
            continue
        try:
            # In a list, `omit` leaves the value out; before Ansible 2.19 it is a placeholder.
            for value in template([variables[name]]):
                if not (isinstance(value, str) and value.startswith("__omit_place_holder__")):
                    spec[name] = value
        except AnsibleError as error:
            # A rollback waits on no variable, and another role's may be undefined on this host.
            is_optional = name in PASSED_ON and isinstance(error, AnsibleUndefinedVariable)
            if enabled and not is_optional:
                raise _unreadable(name, error) from None
    return spec


def _unreadable(name: str, error: AnsibleError) -> RefusalError:
    # Ansible's own report would quote the variable, and the lines around it.
    cause = "" if name in SECRET else f": {error.message}"
    fix = "check its Jinja expression, or the vault password"
    return RefusalError("invalid-value", f"`{name}` can't be evaluated{cause}", fix)
