"""The variables of the role `alloy`, which are those of grafana.grafana.alloy, as a spec.

Other names that start with `alloy_` are the playbook's own, and are not read.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from . import config_files
from .decdn_role import PREFIX
from .host_vars import HostVars
from .report import Json, RefusalError, Report

UNINSTALL = "alloy_uninstall"
ENVIRONMENT = "alloy_env_file_vars"
SECRET = (ENVIRONMENT, "alloy_spec")
# The variables that are a spec key under another name.
KEYS = {
    "alloy_version": "version",
    "alloy_sha256": "sha256",
    "alloy_user_groups": "extra_groups",
    "alloy_allow_listeners": "allow_listeners",
    "alloy_adopt": "adopt",
}
REFUSED_SWITCHES = {
    "alloy_expose_port": "open the port with `ansible.posix.firewalld`, and name its address in "
    "`alloy_allow_listeners`",
    "alloy_readiness_check_use_https": "leave the admin server on plain HTTP and loopback, and put "
    "a TLS proxy in front of it",
}
RELEASE_URL = re.compile(r"(.+)/v([^/]+)/alloy-\2-1\.\w+\.(?:deb|rpm)")


def collect(host: HostVars, machine: config_files.ControlMachine, *, enabled: bool) -> Json:
    """Return the spec. A removal reads no variable but the one that asks for it."""
    if not enabled:
        return {"enabled": False, "preset": "none"}
    _refuse_unsupported(host)
    spec: Json = {"preset": "none"}
    spec |= {
        key: value for name, key in KEYS.items() if (value := host.get_for_key(name, PREFIX + key))
    }
    # Alloy's package puts its account in this group, and configs that read /var/log rely on it.
    if isinstance(groups := spec.get("extra_groups", []), list) and "adm" not in groups:
        spec["extra_groups"] = ["adm", *groups]
    if base := _release_base(host):
        spec["release_base"] = base
    environment = _environment(host)
    if flags := environment.pop("CUSTOM_ARGS", None):
        spec["custom_args"] = flags
    further = _further(host)
    config = _config(host, environment.pop("CONFIG_FILE", None), machine)
    if not config and not further.keys() & {"preset", "config_source"}:
        fix = "set `alloy_config` to the config's text, or `alloy_config_src` to a directory"
        raise RefusalError("missing-key", "there is no config for Alloy", fix)
    if environment:
        spec["secret_env"] = environment
    spec |= config
    # A table of `alloy_spec` adds to what the other variables give.
    for key in further.keys() & spec.keys() & {"secret_env", "config_files"}:
        if isinstance(further[key], Mapping):
            further[key] = {**spec[key], **further[key]}
    return {**spec, **further, "enabled": True}


def warn_of_other_alloy(report: Report) -> None:
    """Say that a removal has left an Alloy, which grafana.grafana.alloy would have removed."""
    message = "an Alloy that this role did not install is still on the host"
    fix = "remove its package with `ansible.builtin.package`"
    left = {"code": "foreign-install", "level": "warning", "message": message, "help": fix}
    report.diagnostics.append(left)


def _unsupported(name: str, problem: str, fix: str) -> Json:
    return RefusalError("role-variable", f"`{name}` {problem}", fix).diagnostic


def _refuse_unsupported(host: HostVars) -> None:
    found = [
        _unsupported(name, "is true, which this role can't honour", fix)
        for name, fix in REFUSED_SWITCHES.items()
        if host.is_true(name)
    ]
    if host.get("alloy_version") == "latest":
        fix = "name a version, or leave it unset for the one that the collection pins"
        found.append(_unsupported("alloy_version", "is `latest`, which no digest can pin", fix))
    if host.get("alloy_systemd_override"):
        fix = (
            "remove it, and run the role: it names the key of `alloy_spec` for whatever the config "
            "needs; for groups use `alloy_user_groups`, and for a limit `alloy_spec.memory_max`"
        )
        found.append(_unsupported("alloy_systemd_override", "would undo the sandbox", fix))
    if found:
        raise RefusalError.of_all(found)


def _table(host: HostVars, name: str) -> dict[str, Any]:
    value = host.get(name) or {}
    if not isinstance(value, Mapping):
        raise RefusalError("invalid-value", f"`{name}` is not a table", "write it as KEY: value")
    return dict(value)


def _environment(host: HostVars) -> dict[str, Any]:
    table = _table(host, ENVIRONMENT)
    # A package's scripts never restart Alloy here: the run does, once the config is validated.
    table.pop("RESTART_ON_UPGRADE", None)
    return host.texts(ENVIRONMENT, host.raw.get(ENVIRONMENT), table)


def _further(host: HostVars) -> Json:
    table = _table(host, "alloy_spec")
    raw = host.raw.get("alloy_spec")
    typed = raw if isinstance(raw, Mapping) else {}
    return {
        key: host.for_key(f"alloy_spec.{key}", f"{PREFIX}{key}", typed.get(key), value)
        for key, value in table.items()
    }


def _release_base(host: HostVars) -> str | None:
    bases = set()
    for name in ("alloy_download_url_deb", "alloy_download_url_rpm"):
        if url := host.get(name):
            match = RELEASE_URL.fullmatch(str(url))
            bases.add(match and match[1])
            if match is None or len(bases) > 1:
                fix = (
                    "use one mirror for both formats, with BASE/vVERSION/alloy-VERSION-1.ARCH.deb; "
                    "or upload the file, with `install_method` and `deb_path` in `alloy_spec`"
                )
                raise RefusalError.of_all([_unsupported(name, "is laid out unlike a release", fix)])
    return bases.pop() if bases else None


def _config(host: HostVars, on_host: object, machine: config_files.ControlMachine) -> Json:
    text, directory = host.get("alloy_config"), host.get("alloy_config_src")
    sources = {"`alloy_config`": text, "`alloy_config_src`": directory, "`CONFIG_FILE`": on_host}
    given = [name for name, value in sources.items() if value]
    if len(given) > 1:
        raise RefusalError("invalid-value", f"{' and '.join(given)} are set", "keep one of them")
    if directory:
        return {"config_files": config_files.read(str(directory), machine)}
    if text:
        return {"config_files": {"config.alloy": text}}
    return {"config_source": on_host} if on_host else {}
