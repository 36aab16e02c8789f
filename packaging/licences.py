"""Prints our notice and licences, and the licence of each crate that a release is built from."""

import json
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
TARGETS = [
    "x86_64-unknown-linux-gnu",
    "aarch64-unknown-linux-gnu",
    "x86_64-apple-darwin",
    "aarch64-apple-darwin",
    "x86_64-pc-windows-gnu",
]
LICENCE_FILE = re.compile(r"licen[cs]e|copying|copyright|notice", re.IGNORECASE)


def cargo(*words: str) -> str:
    """Return what a command of cargo's prints."""
    return subprocess.check_output(["cargo", *words, "--locked"], cwd=CHECKOUT, text=True)


def crates() -> dict[str, Path]:
    """Return the directory of each crate that is linked in, by `name vVERSION`."""
    tree = ["tree", "--edges=normal,no-proc-macro", "--prefix=none", "--no-dedupe"]
    linked = set(cargo(*tree, *(f"--target={target}" for target in TARGETS)).splitlines())
    platforms = (f"--filter-platform={target}" for target in TARGETS)
    packages = json.loads(cargo("metadata", "--format-version=1", *platforms))["packages"]
    known = {f"{it['name']} v{it['version']}": Path(it["manifest_path"]).parent for it in packages}
    return {name: directory for name, directory in known.items() if name in linked}


def main() -> None:
    """Print each text once, under the names of all that it belongs to."""
    holders = defaultdict(list)
    for name, directory in {"alloy-host": CHECKOUT, **crates()}.items():
        files = [it for it in directory.iterdir() if LICENCE_FILE.match(it.name) and it.is_file()]
        if not files:
            sys.exit(f"licences.py: {name} has no licence file in {directory}")
        for file in sorted(files, key=lambda it: (it.name != "NOTICE", it.name)):
            holders[file.read_text(errors="replace").strip("\n")].append(f"{name}: {file.name}")
    for text, names in holders.items():
        print("=" * 79, *names, "=" * 79, text, "", sep="\n")


if __name__ == "__main__":
    main()
