"""Builds Alloy and its .deb from the Go modules that the files in tools/alloy pin."""

import json
import os
import shutil
import sys
from functools import partial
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
PINNED_SUMS = OURS / "modules.sum"
PREVIOUS_SUMS = OURS / "previous.sum"
TRIM = OURS / "trim-previous"
# Where the package has each file of the module's `packaging/`.
LAYOUT = {
    "etc/alloy/config.alloy": "config.alloy",
    "etc/default/alloy": "environment-file",
    "usr/lib/systemd/system/alloy.service": "deb/alloy.service",
    "DEBIAN/postinst": "deb/control/postinst",
    "DEBIAN/prerm": "deb/control/prerm",
}


def is_built() -> bool:
    """Whether `build` would return at once."""
    return location("alloy-module", _inputs(PINNED_SUMS)).exists()


def build() -> Path:
    """Return the directory of the package."""
    if version(PINNED_SUMS) != PINNED_VERSION:
        raise HostError(f"{PINNED_SUMS} does not pin Alloy {PINNED_VERSION}: see docs/releasing.md")
    return cached("alloy-module", _inputs(PINNED_SUMS), partial(_build, PINNED_SUMS))


def build_previous() -> Path:
    """Return the directory of an earlier version's package, with the presets' components alone."""
    return cached("alloy-previous", [*_inputs(PREVIOUS_SUMS), TRIM], partial(_build, PREVIOUS_SUMS))


def version(sums: Path) -> str:
    """Return the version of Alloy that the first line of this file pins."""
    return sums.read_text().split()[1].removeprefix("v")


def _flags(sums: Path) -> list[str]:
    # With inlining and DWARF off it compiles sooner. Nothing times the earlier version, so that
    # is not optimised either.
    optimisation = "-l" if sums == PINNED_SUMS else "-N -l"
    return [
        *("-trimpath", "-buildvcs=false", "-tags", "gore2regex promtail_journal_enabled"),
        *(f"-gcflags=all={optimisation} -dwarf=false", "-ldflags"),
        f"-s -w -X {MODULE}/internal/build.Version=v{version(sums)}"
        f" -X {MODULE}/syntax/internal/stdlib.Version=v{version(sums)}",
    ]


def _inputs(sums: Path) -> list[str | Path]:
    return [*_flags(sums), *LAYOUT, OURS / "main.go.in", sums, OURS / "pattern.go.in"]


def _build(sums: Path, target: Path) -> None:
    print(f"building Alloy {version(sums)}: up to 15 minutes on 2 cores", file=sys.stderr)
    run(TESTS.parent / "scripts/setup", "alloy")
    source, root = target / "source", target / "root"
    _fetch_modules(sums, source)
    (source / "cmd").mkdir(exist_ok=True)
    shutil.copyfile(OURS / "main.go.in", source / "cmd/main.go")
    _leave_out_loki(source / "internal/component")
    if sums == PREVIOUS_SUMS:
        run("env", f"--chdir={source}", TRIM)
    run(*_go(source), "build", *_flags(sums), "-o", root / "usr/bin/alloy", "./cmd")
    for path, origin in LAYOUT.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source / "packaging" / origin, root / path)
    shutil.rmtree(source)
    deb.pack(target, version(sums), "Grafana Alloy, built for test hosts only", "zstd")


def _go(directory: Path) -> list[str]:
    path = f"PATH={os.environ['PATH']}:{CACHE}/bin"
    return ["env", f"--chdir={directory}", path, "CGO_ENABLED=1", "CC=gcc", "go"]


def _fetch_modules(sums: Path, source: Path) -> None:
    """Make a writable copy: Alloy's go.mod has `replace` lines, so it must be the main module."""
    for module, tag, pinned in map(str.split, sums.read_text().splitlines()):
        got = json.loads(output(*_go(source.parent), "mod", "download", "-json", f"{module}@{tag}"))
        if got["Sum"] != pinned:
            raise HostError(f"{module} {tag} has the checksum {got['Sum']}, not {pinned}")
        run("cp", "-r", "--no-preserve=mode", got["Dir"], source / Path(module).relative_to(MODULE))


def _leave_out_loki(components: Path) -> None:
    """Drop the two importers of github.com/grafana/loki/v3, which is AGPL."""
    shutil.copyfile(OURS / "pattern.go.in", components / "loki/process/stages/pattern.go")
    run("sed", "-i", r'\|component/loki/rules/kubernetes"|d', components / "all/all.go")
