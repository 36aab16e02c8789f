"""Builds Alloy and its .deb from the Go modules that tools/alloy/modules.sum pins."""

import json
import os
import shutil
import sys
from pathlib import Path

from . import deb
from .cache import CACHE, TESTS, HostError, cached, location, output, run
from .deb import PINNED_VERSION

ORIGIN = (
    f"Alloy {PINNED_VERSION}, built here from its Go module. Unlike Grafana's release, it lacks "
    "stage.pattern, loki.rules.kubernetes, `alloy otel` and the web UI, and inlining is off, "
    "which makes it slower."
)
MODULE = "github.com/grafana/alloy"
OURS = TESTS.parent / "tools/alloy"
# With inlining and DWARF off, it compiles sooner.
FLAGS = (
    *("-trimpath", "-buildvcs=false", "-tags", "gore2regex promtail_journal_enabled"),
    *("-gcflags=all=-l -dwarf=false", "-ldflags"),
    f"-s -w -X {MODULE}/internal/build.Version=v{PINNED_VERSION}"
    f" -X {MODULE}/syntax/internal/stdlib.Version=v{PINNED_VERSION}",
)
# Where the package has each file of the module's `packaging/`.
LAYOUT = {
    "etc/alloy/config.alloy": "config.alloy",
    "etc/default/alloy": "environment-file",
    "usr/lib/systemd/system/alloy.service": "deb/alloy.service",
    "DEBIAN/postinst": "deb/control/postinst",
    "DEBIAN/prerm": "deb/control/prerm",
}
INPUTS: list[str | Path] = [*FLAGS, *LAYOUT, *sorted(OURS.iterdir())]


def is_built() -> bool:
    """Whether `build` would return at once."""
    return location("alloy-module", INPUTS).exists()


def build() -> Path:
    """Return the directory of the package."""
    return cached("alloy-module", INPUTS, _build)


def _build(target: Path) -> None:
    print("building Alloy from its Go module: about 15 minutes on 2 cores", file=sys.stderr)
    run(TESTS.parent / "scripts/setup", "alloy")
    source, root = target / "source", target / "root"
    _fetch_modules(source)
    (source / "cmd").mkdir(exist_ok=True)
    shutil.copyfile(OURS / "main.go.in", source / "cmd/main.go")
    _leave_out_loki(source / "internal/component")
    run(*_go(source), "build", *FLAGS, "-o", root / "usr/bin/alloy", "./cmd")
    for path, origin in LAYOUT.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source / "packaging" / origin, root / path)
    shutil.rmtree(source)
    deb.pack(target, PINNED_VERSION, "Grafana Alloy, built for test hosts only", "zstd")


def _go(directory: Path) -> list[str]:
    path = f"PATH={os.environ['PATH']}:{CACHE}/bin"
    return ["env", f"--chdir={directory}", path, "CGO_ENABLED=1", "CC=gcc", "go"]


def _fetch_modules(source: Path) -> None:
    """Make a writable copy: Alloy's go.mod has `replace` lines, so it must be the main module."""
    sums = OURS / "modules.sum"
    pins = [line.split() for line in sums.read_text().splitlines()]
    if pins[0][:2] != [MODULE, f"v{PINNED_VERSION}"]:
        raise HostError(f"{sums} does not pin Alloy {PINNED_VERSION}: see docs/releasing.md")
    for module, version, pinned in pins:
        got = json.loads(
            output(*_go(source.parent), "mod", "download", "-json", f"{module}@{version}")
        )
        if got["Sum"] != pinned:
            raise HostError(f"{module} {version} has the checksum {got['Sum']}, not {pinned}")
        run("cp", "-r", "--no-preserve=mode", got["Dir"], source / Path(module).relative_to(MODULE))


def _leave_out_loki(components: Path) -> None:
    """Drop the two importers of github.com/grafana/loki/v3, which is AGPL."""
    shutil.copyfile(OURS / "pattern.go.in", components / "loki/process/stages/pattern.go")
    run("sed", "-i", r'\|component/loki/rules/kubernetes"|d', components / "all/all.go")
