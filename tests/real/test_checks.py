"""Each check can pass and can fail. `scripts/check-real-alloy self-test` runs this."""

import contextlib
import io
import unittest
from pathlib import Path

from . import compare, metrics, servers, variants
from .__main__ import report
from .host import ADMIN, apply, lasting, package, run

STAND_IN = package()["binary_on_host"]
GOOD = b'logging {level="info"}\n'


def program(name, script):
    path = Path("/usr/local/bin", name)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return str(path)


def failed(outcomes):
    return [name for name, problem in outcomes if problem]


class Variants(unittest.TestCase):
    def test_every_switch_is_mixed_with_proxy_fleet_and_profile(self):
        usual, every = variants.variants(every=False), variants.variants(every=True)
        fullest = list(every.values())[-1]
        switches = [key for key in fullest if key.endswith("_enabled")]
        self.assertLessEqual({"proxy_url", "fleet_url", "profile", "logs_enabled"}, set(fullest))
        self.assertEqual(list(usual.values())[-1], fullest)
        self.assertGreater(len(every), 2 ** (len(switches) + 3))

    def test_the_fullest_loads_and_one_that_fails_only_when_loaded_is_caught(self):
        with servers.running():
            self.assertIsNone(variants.failure(list(variants.variants(every=False).values())[-1]))
            absent = {"extra_config": 'local.file "a" { filename = "/absent" }'}
            self.assertIn("/absent", variants.failure(absent))

    def test_one_that_survives_a_reload_and_not_a_start_is_caught(self):
        drop_in = Path("/run/systemd/system/alloy.service.d/test.conf")
        with servers.running():
            self.assertIsNone(variants.failure({}))
            drop_in.parent.mkdir()
            drop_in.write_text("[Service]\nExecStartPost=sh -c 'kill -STOP $MAINPID'\n")
            run("systemctl", "daemon-reload")
            try:
                self.assertIn("does not answer", variants.failure({}, seconds=1))
            finally:
                drop_in.unlink()
                run("systemctl", "daemon-reload")
                run("systemctl", "restart", "alloy.service")

    def test_a_component_that_has_exited_is_caught(self):
        with servers.running():
            self.assertIsNone(apply({}))
            run("sed", "-i", "s/127.0.0.1:4318/127.0.0.1:9090/", "/etc/alloy/config.alloy")
            run("systemctl", "restart", "alloy.service")
            lasting(lambda: run("curl", "-f", f"{ADMIN}/-/ready").returncode)
            self.assertIn("otelcol.receiver.otlp.local", variants.unwell(ADMIN))


class Metrics(unittest.TestCase):
    def sender(self, token):
        """A second Prometheus, which sends what Alloy should."""
        labels = {"instance": "node-1", "region": "eu-west", "deployment_environment": "production"}
        host = {"job": "integrations/node_exporter"}
        unit = {"name": "alloy.service", "state": "active", **host}
        targets = [
            {"job": "decdn-node"},
            {"job": "integrations/alloy", "up_as": "alloy_build_info"},
            {"up_as": "node_memory_MemTotal_bytes", **host},
            {"up_as": "node_systemd_unit_state", **unit},
        ]
        statics = [{"targets": ["127.0.0.1:9090"], "labels": labels | it} for it in targets]
        rename = {"source_labels": ["__name__", "up_as"], "regex": "up;(.+)"}
        write = {
            "url": f"{servers.PROMETHEUS}/api/v1/write",
            "basic_auth": {"username": servers.USER, "password": token},
            "write_relabel_configs": [{**rename, "target_label": "__name__"}],
            "queue_config": {"batch_send_deadline": "200ms"},
        }
        scrape = {"job_name": "a", "scrape_interval": "1s", "static_configs": statics}
        config = {"scrape_configs": [scrape], "remote_write": [write]}
        flags = ["--enable-feature=agent", "--web.listen-address=127.0.0.1:9099"]
        return servers.prometheus(config, {}, *flags)

    def test_the_stand_in_sends_nothing_and_fails(self):
        self.assertEqual(failed(metrics.check(seconds=1)), list(metrics.EXPECTED))

    def test_a_sender_with_the_token_passes(self):
        with self.sender(servers.TOKEN):
            self.assertEqual(failed(metrics.check()), [])

    def test_a_sender_with_another_token_fails(self):
        with self.sender("glc_another"):
            self.assertEqual(failed(metrics.check(seconds=5)), list(metrics.EXPECTED))


class Compare(unittest.TestCase):
    def test_lint_agrees_where_both_pass_both_refuse_or_a_load_fails(self):
        scrape = 'prometheus.scrape "a" {\ntargets = []\nforward_to = []\nscrape_interval = "5s"\n}'
        for text in [GOOD, b"loging { }", b'logging { level = env("A") }', scrape.encode()]:
            self.assertIsNone(compare.lint_disagreement(STAND_IN, text), text)

    def test_a_mistake_that_we_miss_is_caught(self):
        for script in ["echo 'Error: a.alloy:1:1: no' >&2; exit 1", "exit 2"]:
            self.assertIn("we don't", compare.lint_disagreement(program("strict", script), GOOD))

    def test_a_false_alarm_is_caught(self):
        # The stand-in checks no arguments, so it runs this.
        self.assertIn("Alloy runs it", compare.lint_disagreement(STAND_IN, b"logging { levl = 1 }"))

    def test_fmt_agrees_with_its_like_and_with_no_other(self):
        twin = program("twin", "exec alloy-host fmt -")
        for text in [GOOD, b"logging {"]:
            self.assertIsNone(compare.fmt_disagreement(twin, text))
        self.assertIn("differ", compare.fmt_disagreement(program("idle", "cat"), GOOD))
        self.assertIn("only its", compare.fmt_disagreement(program("refusing", "exit 1"), GOOD))
        self.assertIn("only our", compare.fmt_disagreement(program("idle", "cat"), b"logging {"))

    def test_files_examples_and_variants_are_all_compared(self):
        kinds = [".alloy", ", example 1", "the variant defaults"]
        names = (name for name, _ in compare.configs())
        for kind in kinds:
            self.assertTrue(any(name.endswith(kind) for name in names), kind)


class Report(unittest.TestCase):
    def test_only_some_passes_and_no_failure_is_success(self):
        with contextlib.redirect_stdout(io.StringIO()):
            codes = [report("a", it) for it in ([("a", None)], [("a", None), ("b", "wrong")], [])]
        self.assertEqual(codes, [0, 1, 1])
