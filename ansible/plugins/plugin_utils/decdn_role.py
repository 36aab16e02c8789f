"""The variables of the role `grafana_alloy`, as the spec that alloy-host reads."""

from __future__ import annotations

from ansible.errors import AnsibleUndefinedVariable

from .host_vars import HostVars
from .report import Json, RefusalError
from .variables import PASSED_ON

PREFIX = "grafana_alloy_"
FLAG = "decdn_grafana_cloud_enabled"
ROLE_ONLY = ("grafana_alloy_preflight_online", "grafana_alloy_plan_data")


def collect(host: HostVars, *, enabled: bool) -> Json:
    """Return every variable that is ours or bears on us; the binary judges them."""
    spec: Json = {FLAG: enabled}
    own = [name for name in host.raw if name.startswith(PREFIX) and name not in ROLE_ONLY]
    for name in own + [name for name in PASSED_ON if name in host.raw]:
        if name in host.secret and not enabled:
            continue
        try:
            value = host.get_for_key(name, name)
        except RefusalError as refusal:
            # A rollback waits on no variable, and another role's may be undefined on this host.
            is_undefined = isinstance(refusal.__cause__, AnsibleUndefinedVariable)
            if enabled and not (name in PASSED_ON and is_undefined):
                raise
        else:
            if value is not None or host.raw[name] is None:
                spec[name] = value
    return spec
