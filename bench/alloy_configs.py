"""What the linter's benchmarks share: configs of any size, a release build and an editor."""

import json
import subprocess
from pathlib import Path
from typing import Any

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


class Server:
    def __init__(self, binary: str) -> None:
        pipe = subprocess.PIPE
        self.process = subprocess.Popen([binary, "lsp"], stdin=pipe, stdout=pipe)

    def send(self, method: str, params: object, **more: int) -> None:
        assert self.process.stdin
        body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more}).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()

    def receive(self) -> dict[str, Any]:
        assert self.process.stdout
        length = int(self.process.stdout.readline().split(b":")[1])
        message: dict[str, Any] = json.loads(self.process.stdout.read(length + 2))
        return message
