"""What the roles make of an inventory, through ansible-playbook. Each case is a host of one run."""

from __future__ import annotations

import json
import os
import subprocess
import unittest
from typing import Any, ClassVar

import support

TYPED = ["0x1F", "1.10", "+4912345", "0755", "12:30", "1_000", "3100", "no", "True", "2027-01-01"]
TARGETS = '[{"targets": ["{{ inventory_hostname }}:80"], "labels": {"on": true, "a": null}}]\n'
DECDN = "role: grafana_alloy\ndecdn_grafana_cloud_enabled: true\n"
HOSTS = {
    "typed": "alloy_env_file_vars:\n" + "".join(f"  A{n}: {it}\n" for n, it in enumerate(TYPED)),
    "empty": "alloy_env_file_vars:\n  A:\n  B: ''\n  C: '{{ omit }}'\n",
    "referred": "app: {version: 1.10}\nmiddle: '{{ in_vault }}'\n"
    "alloy_env_file_vars: {A: '{{ app.version }}', B: '{{ middle }}', C: '{{ 1 + 2 }}',"
    " D: '{{ in_vars_file }}', E: '{{ in_option }}', F: '{{ in_play }}'}",
    "unclear": "other: {PIN: 0x1F}\nalloy_env_file_vars: {PIN: 31}",
    "aliased": "other: &pin 0x1F\nalloy_env_file_vars: {PIN: *pin}",
    "named": "alloy_env_file_vars: {NO: x}",
    "further": "alloy_env_file_vars: {A: a}\nalloy_version: 1.20\n"
    "alloy_spec: {team: 010, start: no, queue_size: 5_001, secret_env: {B: 1.0},"
    f" config_files: {{t.json: {json.dumps(TARGETS)}}}}}",
    "templates": "alloy_config: ''\nalloy_config_src: configs\nnothing:",
    "large": "alloy_config: ''\nalloy_config_src: large",
    "node": DECDN + "decdn_region: NO\ngrafana_alloy_prom_username: 111111\n"
    "grafana_alloy_otlp_http_port: 04317\ngrafana_alloy_secret_env: {A: 0x1F, B: }",
    "off": "role: grafana_alloy\nother: &team 1\ngrafana_alloy_team: *team",
    "ini": DECDN,
}
FILES = {
    "hosts": "\n".join(HOSTS) + " grafana_alloy_cost_centre=1.10\n",
    "group_vars/all/plain.yml": "alloy_config: logging { }",
    "group_vars/all/vault.yml": "in_vault: +49",
    "vars.yml": "in_vars_file: 007",
    "configs/targets.json.j2": TARGETS,
    "configs/empty.txt.j2": "{{ nothing }}",
    "large/a.alloy": "logging { }",
    "large/b.txt": '"é"\n' * ((8 << 20) // 5 - 10),
    **{f"host_vars/{name}.yml": text for name, text in HOSTS.items()},
}


class Values(unittest.TestCase):
    seen: ClassVar[dict[str, Any]]

    @classmethod
    def setUpClass(cls) -> None:
        option = "--extra-vars={in_option: 0x10}"
        cls.seen = support.play(FILES, option, vaulted="group_vars/all/vault.yml")

    def spec(self, host: str) -> Any:
        self.assertEqual(self.seen[host]["message"], "")
        return self.seen[host]["spec"]

    def test_what_has_no_quotes_arrives_as_it_was_typed(self) -> None:
        self.assertEqual(list(self.spec("typed")["secret_env"].values()), TYPED)
        self.assertEqual(self.spec("ini")["grafana_alloy_cost_centre"], "1.10")

    def test_an_unset_value_is_empty_and_an_omitted_one_is_absent(self) -> None:
        self.assertEqual(self.spec("empty")["secret_env"], {"A": "", "B": ""})

    def test_a_reference_is_followed_to_where_its_value_was_typed(self) -> None:
        expected = {"A": "1.10", "B": "+49", "C": "3", "D": "007", "E": "0x10", "F": "0x20"}
        self.assertEqual(self.spec("referred")["secret_env"], expected)

    def test_a_spelling_that_cant_be_told_is_refused_and_not_shown(self) -> None:
        for host in ("unclear", "aliased"):
            self.assertIsNone(self.seen[host]["spec"])
            self.assertRegex(self.seen[host]["message"], "(?s)`alloy_env_file_vars.PIN`.*quotes")
            self.assertNotRegex(self.seen[host]["message"], "31|0x1F")
        self.assertIn("has a name that YAML reads", self.seen["named"]["message"])

    def test_alloy_spec_is_read_by_each_keys_type_and_adds_to_tables(self) -> None:
        spec = self.spec("further")
        found = [spec[key] for key in ("version", "team", "start", "queue_size", "secret_env")]
        self.assertEqual(found, ["1.20", "010", False, 5001, {"A": "a", "B": "1.0"}])
        targets = TARGETS.replace("{{ inventory_hostname }}", "further")
        self.assertEqual(spec["config_files"], {"config.alloy": "logging { }", "t.json": targets})

    def test_a_template_of_json_stays_json(self) -> None:
        targets = TARGETS.replace("{{ inventory_hostname }}", "templates")
        expected = {"empty.txt": "", "targets.json": targets}
        self.assertEqual(self.spec("templates")["config_files"], expected)

    def test_the_nodes_role_keeps_spellings_too(self) -> None:
        spec = self.spec("node")
        self.assertEqual(spec["decdn_region"], "NO")
        self.assertEqual(spec["grafana_alloy_prom_username"], "111111")
        self.assertEqual(spec["grafana_alloy_otlp_http_port"], "04317")
        self.assertEqual(spec["grafana_alloy_secret_env"], {"A": "0x1F", "B": ""})

    def test_a_directory_of_inventories_and_the_roles_defaults_are_read(self) -> None:
        defaults = support.COLLECTION / "roles/grafana_alloy/defaults/main.yml"
        own = "{role: grafana_alloy, decdn_grafana_cloud_enabled: true, grafana_alloy_team: 0x1F}"
        files = {
            "hosts/nodes.yml": f"all: {{hosts: {{a: {own}}}}}",
            "hosts/group_vars/all.yml": defaults.read_text(),
            "hosts/host_vars/a.yml": "grafana_alloy_prom_username: 111111",
        }
        seen = support.play(files)["a"]
        self.assertEqual(seen["message"], "")
        keys = ("team", "prom_username", "queue_size")
        found = [seen["spec"][f"grafana_alloy_{key}"] for key in keys]
        self.assertEqual(found, ["0x1F", "111111", 5000])

    def test_a_rollback_waits_on_no_spelling(self) -> None:
        self.assertIs(self.spec("off")["decdn_grafana_cloud_enabled"], False)

    def test_the_binary_takes_the_eight_megabytes_that_the_role_does(self) -> None:
        spec = {**self.spec("large"), "extra_groups": []}
        self.assertEqual(spec["config_files"]["b.txt"], FILES["large/b.txt"])
        command = [os.environ["ALLOY_HOST"], "render", "unit", "-f", "-"]
        done = subprocess.run(
            command, input=json.dumps(spec), capture_output=True, text=True, check=False
        )
        self.assertEqual(done.returncode, 0, done.stderr)
