"""scripts/move-alloy, on a copy of the files that it changes, with a local checksum file.

A compile would take a minute, so `cargo` is played by a script that reads the pin from the
source, and `go` only logs its call. The role's generator is the real one.
"""

import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
AMD64, ARM64, OTHER = "a" * 64, "b" * 64, "c" * 64
CHECKSUMS = f"""\
{OTHER}  alloy-7.8.90-1.amd64.deb
{OTHER}  alloy-7.8.9-1.amd64.rpm
{OTHER}  alloy-7.8.9-1.arm64.rpm
{AMD64}  alloy-7.8.9-1.amd64.deb
{OTHER}  alloy-7.8.9-1.amd64.deb.sig
{ARM64}  alloy-7.8.9-1.arm64.deb
{OTHER}  alloy-boringcrypto-linux-arm64.zip
"""
CARGO = r"""#!/usr/bin/env python3
import json, os, re, sys
print("cargo", sys.argv[1], os.environ.get("UPDATE"), file=open("calls", "a"))
keys, schema = open("crates/preset/src/spec/keys.rs").read(), json.load(open("spec.schema.json"))
schema["properties"]["version"]["default"] = re.search('Version = "(.*)"', keys)[1]
schema["properties"]["sha256"]["default"] = json.loads(re.search("Digests = ({[^}]*})", keys)[1])
print(json.dumps(schema))
"""
GO = """#!/bin/sh
echo "go $* in ${PWD##*/}" >>../../calls
exit "${GO_EXIT:-0}"
"""


class MoveAlloy(unittest.TestCase):
    def setUp(self):
        self.root = Path(self.enterContext(tempfile.TemporaryDirectory())).resolve()
        for tree in ("scripts", "crates/preset/src/spec", "ansible", "tools/catalogue"):
            shutil.copytree(ROOT / tree, self.root / tree)
        shutil.copy(ROOT / "docs/reference/spec.schema.json", self.root)
        for name, text in {"cargo": CARGO, "go": GO}.items():
            self.write(f"bin/{name}", text).chmod(0o755)
        self.write("alloy/.release-please-manifest.json", '{".": "7.8.9"}')

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(text.encode())
        return path

    def read(self, name):
        return (self.root / name).read_text()

    def move(self, checksums, version="v7.8.9", **environment):
        self.write("SUMS", checksums)
        command = ["scripts/move-alloy", version, "--checksums=SUMS", "--checkout=alloy"]
        path = f"{self.root}/bin:{os.environ['PATH']}"
        env = {**os.environ, "PATH": path, **environment}
        return subprocess.run(
            command, cwd=self.root, env=env, capture_output=True, text=True, check=False
        )

    def test_the_pin_moves_however_the_checksums_were_saved(self):
        before = self.read("crates/preset/src/spec/keys.rs")
        for saved in [
            CHECKSUMS,
            "\ufeff" + "\r\n".join(CHECKSUMS.splitlines()[1:]),
            CHECKSUMS.replace("  ", " *").replace(AMD64, AMD64.upper()),
        ]:
            self.write("crates/preset/src/spec/keys.rs", before)
            self.write("calls", "")

            moved = self.move(saved)

            self.assertEqual(moved.returncode, 0, moved.stderr)
            new = set(self.read("crates/preset/src/spec/keys.rs").splitlines()) - set(
                before.splitlines()
            )
            self.assertEqual(
                sorted(line.strip() for line in new),
                [
                    f'"amd64": "{AMD64}",',
                    f'"arm64": "{ARM64}"',
                    'version: Version = "7.8.9", Host;',
                ],
            )
            pins = self.read("crates/preset/src/spec/pins.txt")
            self.assertEqual(pins.count("alloy-7.8.9-1."), 4)
            self.assertIn(f"{OTHER}  alloy-7.8.9-1.arm64.rpm\n", pins)
            self.assertTrue(pins.startswith((ROOT / "crates/preset/src/spec/pins.txt").read_text()))
            defaults = self.read("ansible/roles/grafana_alloy/defaults/main.yml")
            for line in ['_version: "7.8.9"', f'amd64: "{AMD64}"', f'arm64: "{ARM64}"']:
                self.assertIn(line, defaults)
            self.assertEqual(
                self.read("calls").splitlines(),
                [f"go run . {self.root}/alloy in catalogue", "cargo run None", "cargo test 1"],
            )

    def assert_refused(self, moved, cause):
        self.assertNotEqual(moved.returncode, 0)
        self.assertIn(cause, moved.stderr)
        self.assertEqual(
            self.read("crates/preset/src/spec/keys.rs"),
            (ROOT / "crates/preset/src/spec/keys.rs").read_text(),
        )

    def test_bad_input_changes_nothing(self):
        for checksums, version, cause in [
            (CHECKSUMS.replace("1.arm64", "1.s390x"), "7.8.9", "0 digests for alloy-7.8.9-1.arm64"),
            (CHECKSUMS.replace(AMD64, AMD64[1:]), "7.8.9", "0 digests for alloy-7.8.9-1.amd64"),
            (CHECKSUMS.replace(".rpm", ".deb"), "7.8.9", "2 digests"),
            ("<html>Not Found</html>", "7.8.9", "0 digests"),
            (CHECKSUMS, "7.8", "not three numbers"),
            (CHECKSUMS.replace("7.8.9", "7.9.0"), "7.9.0", "is Alloy 7.8.9"),
        ]:
            self.assert_refused(self.move(checksums, version), cause)
        self.assertFalse((self.root / "calls").exists())

    def test_a_catalogue_that_cannot_be_made_leaves_the_pin(self):
        self.assert_refused(self.move(CHECKSUMS, GO_EXIT="1"), "go run")
