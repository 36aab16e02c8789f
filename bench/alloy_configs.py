"""What bench/syntax and bench/lsp share: a config of any size, and a release build."""

import json
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

PIPELINE = """\
// Metrics and logs of service @.
discovery.relabel "service_@" {
\ttargets = [{"__address__" = "10.0.0.1:9100", "service" = "api-@"}]

\trule {
\t\tsource_labels = ["__address__"]
\t\tregex         = "([^:]+):\\\\d+"
\t\ttarget_label  = "host"
\t}
}

prometheus.scrape "service_@" {
\ttargets         = discovery.relabel.service_@.output
\tscrape_interval = "30s"
\tforward_to      = [prometheus.remote_write.service_@.receiver]
}

prometheus.remote_write "service_@" {
\tendpoint {
\t\turl = "https://metrics-@.example.com/api/v1/push"

\t\tbasic_auth {
\t\t\tusername = "service-@"
\t\t\tpassword = sys.env("METRICS_TOKEN")
\t\t}
\t}
}

loki.source.file "service_@" {
\ttargets    = [{"__path__" = "/var/log/service-@.log"}]
\tforward_to = [loki.process.service_@.receiver]
}

loki.process "service_@" {
\tforward_to = [loki.write.service_@.receiver]

\tstage.regex {
\t\texpression = `^(?P<level>[A-Z]+) `
\t}

\tstage.labels {
\t\tvalues = {level = ""}
\t}
}

loki.write "service_@" {
\tendpoint {
\t\turl = "https://logs-@.example.com/loki/api/v1/push"
\t}
}
"""


def config(pipelines: int) -> str:
    """A formatted config with no findings."""
    return "\n".join(PIPELINE.replace("@", f"{number:05}") for number in range(pipelines))


def build(*targets: str) -> dict[str, str]:
    """Build for release, and return each program's path by its name."""
    command = ["cargo", "build", "--quiet", "--release", "--message-format=json", *targets]
    lines = subprocess.check_output(command, cwd=ROOT, text=True).splitlines()
    built = [message for message in map(json.loads, lines) if message.get("executable")]
    return {message["target"]["name"]: message["executable"] for message in built}


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"
