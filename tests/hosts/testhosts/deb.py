"""A package of Alloy in the cache: `alloy.deb`, its files in `root/`, and their digests."""

import hashlib
import os
import re
from pathlib import Path

from .cache import TESTS, output

_DEFAULTS = (TESTS.parent / "ansible/roles/grafana_alloy/defaults/main.yml").read_text()


def role_default(name: str) -> str:
    """Return the first text that the role's defaults give for this variable or key."""
    return str(re.findall(rf'{name}: "(.*)"', _DEFAULTS)[0])


PINNED_VERSION = role_default("grafana_alloy_version")
ARCHITECTURE = {"x86_64": "amd64", "aarch64": "arm64"}[os.uname().machine]


def pack(directory: Path, version: str, description: str, compression: str) -> None:
    """Make the package of the files in `root/`, which has its maintainer scripts in `DEBIAN/`."""
    root = directory / "root"
    (root / "DEBIAN/conffiles").write_text("/etc/alloy/config.alloy\n/etc/default/alloy\n")
    (root / "DEBIAN/control").write_text(
        f"Package: alloy\nVersion: {version}-1\nArchitecture: {ARCHITECTURE}\n"
        f"Maintainer: alloy-host's tests\nDescription: {description}\n"
    )
    for path in (root, *root.rglob("*")):
        is_program = path.name in ("postinst", "prerm") or path.parent.name == "bin"
        path.chmod(0o755 if path.is_dir() or is_program else 0o644)
    deb = directory / "alloy.deb"
    output("dpkg-deb", "--root-owner-group", f"-Z{compression}", "--build", root, deb)
    record_digests(directory)


def sha256(path: Path) -> str:
    """Return the digest of a file."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def record_digests(directory: Path) -> None:
    """Hash the package and its binary once, for `describe`."""
    for name, path in (("deb", "alloy.deb"), ("binary", "root/usr/bin/alloy")):
        (directory / f"{name}.sha256").write_text(sha256(directory / path))


def describe(directory: Path) -> dict[str, str]:
    """Return the paths of the package and of the binary in it, and the digests of both."""
    return {
        "deb": str(directory / "alloy.deb"),
        "sha256": (directory / "deb.sha256").read_text(),
        "binary": str(directory / "root/usr/bin/alloy"),
        "binary_sha256": (directory / "binary.sha256").read_text(),
    }
