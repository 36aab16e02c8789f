"""Packages of the program in tests/stand-in, for faults, other versions and quick installs."""

import json
import os
import random
import shutil
import subprocess
from pathlib import Path

from . import deb
from .cache import TESTS, HostError, cached, run

SOURCE = TESTS / "stand-in"
TRAILER_BYTES = 128


def stand_in(version: str, fault: str, padding_mb: int) -> dict[str, str]:
    """Return the paths of a package and of the binary in it, and the digests of both."""

    def build(target: Path) -> None:
        root = target / "root"
        shutil.copytree(SOURCE / "package", root)
        (root / "usr/bin").mkdir()
        with (root / "usr/bin/alloy").open("wb") as binary:
            binary.write(_program().read_bytes())
            for block in range(padding_mb):
                binary.write(random.Random(block).randbytes(1 << 20))
            binary.write(f"\n{version} {fault}".ljust(TRAILER_BYTES).encode())
        if fault == "postinst-fails":
            with (root / "DEBIAN/postinst").open("a") as script:
                script.write("echo 'postinst: this package cannot be configured' >&2\nexit 1\n")
        deb.pack(target, version, "A stand-in for Grafana Alloy, for test hosts only", "none")

    sources = [path for path in sorted(SOURCE.rglob("*")) if path.is_file()]
    return deb.describe(cached("package", [version, fault, str(padding_mb), *sources], build))


def _program() -> Path:
    def build(target: Path) -> None:
        cargo = ["cargo", "build", "--quiet", "--example=alloy-stand-in"]
        cargo.append("--message-format=json-render-diagnostics")
        # Build scripts watch what `cargo test` sets for a test, and would all run again.
        of_a_test = ("CARGO_MANIFEST_", "CARGO_PKG_")
        env = {name: value for name, value in os.environ.items() if not name.startswith(of_a_test)}
        built = subprocess.run(cargo, cwd=TESTS, env=env, stdout=subprocess.PIPE, check=False)
        if built.returncode != 0:
            raise HostError("the stand-in does not compile")
        programs = [json.loads(line).get("executable") for line in built.stdout.splitlines()]
        run("strip", "-o", target / "alloy", next(filter(None, programs)))

    return cached("stand-in", [SOURCE / "alloy.rs"], build) / "alloy"
