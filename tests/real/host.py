"""The test host that this runs on: its Alloy, its alloy-host, and what was copied in."""

import json
import subprocess
import time
import urllib.request
from collections.abc import Callable
from pathlib import Path
from typing import Any

Json = dict[str, Any]

# Filled by scripts/check-real-alloy.
GIVEN = Path(__file__).resolve().parents[1]
ADMIN = "http://127.0.0.1:12345"
PATIENCE_SECONDS = 60


def run(*command: str | Path, given: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    """Run a program, whatever it exits with."""
    return subprocess.run(command, input=given, capture_output=True, timeout=900, check=False)


def package() -> Json:
    """Return the version, paths and digests of the Alloy under test."""
    described: Json = json.loads((GIVEN / "package.json").read_text())
    return described


def apply(keys: Json) -> str | None:
    """Install Alloy with these keys of the spec, and return what went wrong."""
    alloy = package()
    spec = {
        "enabled": True,
        "region": "eu-west",
        "instance_id": "node-1",
        "install_method": "deb",
        "deb_path": alloy["deb_on_host"],
        "version": alloy["version"],
        "sha256": {"amd64": alloy["sha256"]},
        "settle_time": "0s",
        **keys,
    }
    applied = run("alloy-host", "apply", "-f", "-", given=json.dumps(spec).encode())
    return (applied.stdout + applied.stderr).decode() if applied.returncode else None


def unwell(admin: str) -> str | None:
    """Return why the Alloy at `admin` is not up with every component healthy."""
    try:
        with urllib.request.urlopen(f"{admin}/api/v0/web/components", timeout=10) as reply:
            components = json.load(reply) or []
    except OSError as error:
        return f"Alloy does not answer: {error}"
    sick = [it for it in components if it["health"]["state"] != "healthy"]
    return "; ".join(f"{it['localID']}: {it['health']['message']}" for it in sick) or None


def lasting(problem: Callable[[], str | None], seconds: float = PATIENCE_SECONDS) -> str | None:
    """Poll until there is no problem, and return the one that is left when time is up."""
    deadline = time.monotonic() + seconds
    while (found := problem()) and time.monotonic() < deadline:
        time.sleep(0.1)
    return found
