"""The parts of the action, each by itself."""

from __future__ import annotations

import hashlib
import importlib
import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from typing import Any

import support

sys.path.append(str(support.COLLECTION / "plugins"))
alloy_role, config_files, host_vars, remote, report, source, spellings = (
    importlib.import_module(f"plugin_utils.{name}")
    for name in "alloy_role config_files host_vars remote report source spellings".split()  # noqa: SIM905
)
MACHINE = config_files.ControlMachine(str, str, lambda path: Path(path).read_text() * 2)


def collect(**variables: object) -> Any:
    given = {"alloy_config": "logging { }", **variables}
    host = host_vars.HostVars(given, list, str, (), spellings.Spellings(list))
    return alloy_role.collect(host, MACHINE, enabled=True)


def read(files: dict[str, bytes]) -> Any:
    with tempfile.TemporaryDirectory() as directory:
        for name, content in files.items():
            Path(directory, name).parent.mkdir(exist_ok=True)
            Path(directory, name).write_bytes(content)
        return config_files.read(directory, MACHINE)


class AlloyRole(unittest.TestCase):
    def test_flags_are_passed_on_as_text_and_as_no_variable(self) -> None:
        flags = "--stability.level experimental --disable-reporting --cluster.name 'a b'"
        spec = collect(alloy_env_file_vars={"CUSTOM_ARGS": flags, "RESTART_ON_UPGRADE": True})
        self.assertEqual(spec["custom_args"], flags)
        self.assertNotIn("secret_env", spec)

    def test_the_binary_names_each_variable_as_the_role_does(self) -> None:
        wrong = [[1]]
        spec = collect(**dict.fromkeys(alloy_role.KEYS, wrong), alloy_spec={"read_paths": wrong})
        command = [os.environ["ALLOY_HOST"], "render", "unit", "-f-", "--spelling=alloy"]
        done = subprocess.run(command, input=remote.encode(spec), capture_output=True, check=False)
        for name in [*alloy_role.KEYS, "alloy_spec.read_paths"]:
            self.assertIn(f"`{name}` is", done.stderr.decode())

    def test_a_mirror_is_taken_from_a_download_url(self) -> None:
        url = "https://mirror.test/alloy/v1.19.2/alloy-1.19.2-1.ARCH.deb"
        spec = collect(alloy_download_url_deb=url)
        self.assertEqual(spec["release_base"], "https://mirror.test/alloy")

    def test_each_mistake_is_refused_by_name(self) -> None:
        mistakes: dict[str, object] = {
            "alloy_version": "latest",
            "alloy_expose_port": "perhaps",
            "alloy_env_file_vars": ["A=b"],
            "alloy_config_src": "beside-alloy_config",
            "alloy_download_url_rpm": "https://mirror.test/alloy.rpm",
        }
        for name, value in mistakes.items():
            with self.subTest(name), self.assertRaisesRegex(report.RefusalError, name):
                collect(**{name: value})


class ConfigFiles(unittest.TestCase):
    def test_templates_are_rendered_and_hidden_files_left_out(self) -> None:
        files = {"a.alloy": b"a\r\n", "lib/b.j2": b"b", ".c": b"c", ".git/d": b"d"}
        self.assertEqual(read(files), {"a.alloy": "a\r\n", "lib/b": "bb"})

    def test_the_limit_is_eight_megabytes_once_rendered(self) -> None:
        half = b"x" * (4 << 20)
        self.assertEqual(len(read({"a.j2": half})["a"]), 8 << 20)
        with self.assertRaisesRegex(report.RefusalError, "8 MB"):
            read({"a.j2": half, "b": b"x"})

    def test_what_cant_be_sent_is_refused(self) -> None:
        for cause, files in {"UTF-8": {"a": b"\xff"}, "both": {"a": b"", "a.j2": b""}}.items():
            with self.subTest(cause), self.assertRaisesRegex(report.RefusalError, cause):
                read(files)


class Spellings(unittest.TestCase):
    def test_only_this_name_with_this_value_counts(self) -> None:
        text = "A: 0x1\nBA: +1\n# A: 01\nb: {A: 1.0, 'A': yes, A: 2, A: '+1'}"
        self.assertEqual(spellings.Spellings(lambda: [text]).of("A", 1), {"0x1"})


class Source(unittest.TestCase):
    def test_a_package_must_have_its_architectures_digest(self) -> None:
        content = Path(__file__).read_bytes()
        pins = {"amd64": hashlib.sha256(content).hexdigest(), "arm64": "0" * 64}
        spec = {"install_method": "deb", "deb_path": __file__, "sha256": pins}
        package = source.Source.take_from(spec, "", str)
        self.assertEqual(spec["deb_path"], source.ON_HOST)
        self.assertEqual(package.verified(spec, "amd64"), content)
        with self.assertRaisesRegex(report.RefusalError, "has the sha256"):
            package.verified(spec, "arm64")


class Report(unittest.TestCase):
    def test_a_report_is_found_among_a_login_scripts_noise(self) -> None:
        found = {"code": "needs-root", "level": "error", "message": "not root", "file": "<stdin>"}
        printed = json.dumps({"ok": False, "changed": False, "diagnostics": [found], "changes": []})
        said, text = remote._split(f"Welcome\n@@ place safe\n@@ report\n{printed}\n@@ exit 1\nBye")
        result = remote._report({"stderr": "", "rc": 0}, said, text).result(with_diff=True)
        self.assertTrue(result["failed"])
        expected = "error[needs-root]: not root\n  help: set `become: true` on the play"
        self.assertEqual(result["msg"], expected)

    def test_no_report_is_a_failure_with_the_hosts_error(self) -> None:
        with self.assertRaisesRegex(report.RefusalError, "No space left"):
            remote._report({"stderr": "No space left\n", "rc": 1}, {}, "")
