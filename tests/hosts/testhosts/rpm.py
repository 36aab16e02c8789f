"""The files of a package of Alloy, as an .rpm."""

import shutil
from pathlib import Path

from . import deb
from .cache import TESTS, cached, output

SPEC = TESTS / "stand-in/alloy.spec"


def of(package: dict[str, str], version: str) -> dict[str, str]:
    """Return the path and the digest of the .rpm that has the files of this .deb."""

    def build(target: Path) -> None:
        tree = Path(package["deb"]).with_name("root")
        macros = {"_topdir": target / "work", "tree": tree, "alloy_version": version}
        output("rpmbuild", "-bb", "--quiet", *(f"-D{k} {v}" for k, v in macros.items()), SPEC)
        next(target.glob("work/RPMS/*/*.rpm")).rename(target / "alloy.rpm")
        shutil.rmtree(target / "work")
        (target / "sha256").write_text(deb.sha256(target / "alloy.rpm"))

    directory = cached("rpm", [package["sha256"], SPEC], build)
    return {"rpm": str(directory / "alloy.rpm"), "sha256": (directory / "sha256").read_text()}
