"""The real Alloy: the package in ALLOY_DEB, else the pinned release, else a build of our own."""

import os
import shutil
import sys
import urllib.request
from http.client import HTTPException
from pathlib import Path

from . import deb, go_module
from .cache import HostError, cached, location, on_host, output, run
from .deb import ARCHITECTURE, PINNED_VERSION

PINNED_SHA256 = deb.role_default(f"  {ARCHITECTURE}")
TIMEOUT_SECONDS = 10


class _UnreachableError(Exception):
    """The release can't be downloaded, which unlike a wrong digest is no failure."""


def alloy() -> tuple[dict[str, str], str]:
    """Return the package's paths and digests, and a sentence on which Alloy it is."""
    if given := os.environ.get("ALLOY_DEB"):
        package = deb.describe(_given(Path(given).resolve()))
        verdict = "is" if package["sha256"] == PINNED_SHA256 else "is not"
        return package, f"Alloy {PINNED_VERSION} from ALLOY_DEB, which {verdict} the pinned release"
    # Once there is a build, no test waits for the network again.
    if location("alloy-release", [PINNED_SHA256]).exists() or not go_module.is_built():
        try:
            release = cached("alloy-release", [PINNED_SHA256], _download)
            return deb.describe(release), f"Alloy {PINNED_VERSION}, Grafana's own release"
        except _UnreachableError as error:
            print(error, file=sys.stderr)
    return deb.describe(go_module.build()), go_module.ORIGIN


def linked(package: dict[str, str]) -> dict[str, str]:
    """Return the same package with a link to the cached binary, which spares unpacking 350 MB."""
    whole = Path(package["deb"])

    def build(target: Path) -> None:
        root = target / "root"
        run("dpkg-deb", "--raw-extract", whole, root)
        (root / "DEBIAN/md5sums").unlink(missing_ok=True)
        (root / "usr/bin/alloy").unlink()
        (root / "usr/bin/alloy").symlink_to(on_host(package["binary"]))
        output("dpkg-deb", "--root-owner-group", "--build", root, target / "alloy.deb")

    file = cached("alloy-linked", [str(whole), package["sha256"]], build) / "alloy.deb"
    return {**package, "deb": str(file), "sha256": deb.sha256(file)}


def _given(file: Path) -> Path:
    if not file.is_file():
        raise HostError(f"ALLOY_DEB is {file}, which is no file: correct it, or unset it")

    def copy(target: Path) -> None:
        found = output("dpkg-deb", "--show", "--showformat=${Package} ${Version}", file)
        if found != f"alloy {PINNED_VERSION}-1":
            raise HostError(f"ALLOY_DEB is {found}: give the package of alloy {PINNED_VERSION}-1")
        shutil.copyfile(file, target / "alloy.deb")
        _unpack(target)

    stat = file.stat()
    return cached("alloy-given", [f"{PINNED_VERSION} {file} {stat.st_size} {stat.st_mtime}"], copy)


def _download(target: Path) -> None:
    base = os.environ.get("ALLOY_RELEASE_BASE") or deb.role_default("grafana_alloy_release_base")
    url = f"{base}/v{PINNED_VERSION}/alloy-{PINNED_VERSION}-1.{ARCHITECTURE}.deb"
    with (target / "alloy.deb").open("wb") as file:
        try:
            with urllib.request.urlopen(url, timeout=TIMEOUT_SECONDS) as reply:
                shutil.copyfileobj(reply, file)
        except (OSError, HTTPException) as error:
            raise _UnreachableError(f"can't download {url}: {error}") from None
    if (found := deb.sha256(target / "alloy.deb")) != PINNED_SHA256:
        raise HostError(f"{url} has the digest {found}, not the pinned {PINNED_SHA256}")
    _unpack(target)


def _unpack(target: Path) -> None:
    run("dpkg-deb", "--extract", target / "alloy.deb", target / "root")
    deb.record_digests(target)
