"""Stand-ins for Alloy's .deb: its layout and scripts, around the program in tests/stand-in."""

import hashlib
import json
import os
import random
import re
import shutil
import subprocess
from pathlib import Path

from .cache import TESTS, HostError, cached, run

ROLE_DEFAULTS = TESTS.parent / "ansible/roles/grafana_alloy/defaults/main.yml"
PINNED_VERSION = re.findall(r'grafana_alloy_version: "(.*)"', ROLE_DEFAULTS.read_text())[0]
SOURCE = TESTS / "stand-in"
TRAILER_BYTES = 128


def package(version: str, fault: str = "none", padding_mb: int = 0) -> dict[str, str]:
    """Return the paths of a package and of the binary in it, and the digests of both."""
    real = os.environ.get("ALLOY_DEB")
    if real and (version, fault, padding_mb) == (PINNED_VERSION, "none", 0):
        return _describe(_real(Path(real)))

    def build(target: Path) -> None:
        root = target / "root"
        _lay_out(root, version, fault)
        with (root / "usr/bin/alloy").open("wb") as binary:
            binary.write(_program().read_bytes())
            for block in range(padding_mb):
                binary.write(random.Random(block).randbytes(1 << 20))
            binary.write(f"\n{version} {fault}".ljust(TRAILER_BYTES).encode())
            os.fchmod(binary.fileno(), 0o755)
        deb = target / "alloy.deb"
        run("sh", "-c", 'dpkg-deb --root-owner-group -Znone -b "$0" "$1" >/dev/null', root, deb)
        _record_digests(target)

    sources = [path for path in sorted(SOURCE.rglob("*")) if path.is_file()]
    return _describe(cached("package", [version, fault, str(padding_mb), *sources], build))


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

    sources = [path for path in sorted(SOURCE.iterdir()) if path.is_file()]
    return cached("stand-in", sources, build) / "alloy"


def _lay_out(root: Path, version: str, fault: str) -> None:
    shutil.copytree(SOURCE / "package", root)
    (root / "usr/bin").mkdir()
    for path in (root, *root.rglob("*")):
        path.chmod(0o755 if path.is_dir() or path.name in ("postinst", "prerm") else 0o644)
    control = root / "DEBIAN/control"
    architecture = {"x86_64": "amd64", "aarch64": "arm64"}[os.uname().machine]
    control.write_text(control.read_text().format(version=version, architecture=architecture))
    if fault == "postinst-fails":
        with (root / "DEBIAN/postinst").open("a") as script:
            script.write("echo 'postinst: this package cannot be configured' >&2\nexit 1\n")


def _real(deb: Path) -> Path:
    def build(target: Path) -> None:
        shutil.copyfile(deb, target / "alloy.deb")
        run("dpkg-deb", "--extract", deb, target / "root")
        _record_digests(target)

    stat = deb.stat()
    return cached("real-package", [f"{deb.resolve()} {stat.st_size} {stat.st_mtime_ns}"], build)


def _record_digests(target: Path) -> None:
    for name, path in (("deb", "alloy.deb"), ("binary", "root/usr/bin/alloy")):
        with (target / path).open("rb") as file:
            (target / f"{name}.sha256").write_text(hashlib.file_digest(file, "sha256").hexdigest())


def _describe(built: Path) -> dict[str, str]:
    return {
        "deb": str(built / "alloy.deb"),
        "sha256": (built / "deb.sha256").read_text(),
        "binary": str(built / "root/usr/bin/alloy"),
        "binary_sha256": (built / "binary.sha256").read_text(),
    }
