"""Runs a config unchanged, and compares what its receivers get with what `try` gives.

It must have network, mount and process namespaces of its own. The source reads a real file, port or
journal, or a stand-in for Docker's API.
Prometheus receives remote write, and a second Alloy receives Loki's protocol and OTLP.
"""

import http.client
import json
import os
import re
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import samples

BINARY, ALLOY, CONFIG, SOURCE, READS = sys.argv[1:6]
SAMPLE = samples.BY_NAME[sys.argv[6] if sys.argv[6:] else "lines"]
TEXT = Path(CONFIG).read_text()
WORK = Path("/run/work")
LOKI, OTLP, RELAY, PROMETHEUS, WRITE_2, FRONT = 13100, 14318, 15318, 19090, 19091, 9009
ENV = {"OTLP_ENDPOINT": f"http://mimir:{FRONT}", "SSL_CERT_FILE": f"{WORK}/cert.pem"}
# A scrape adds these of its own, and `try` has only the sample's.
OF_THE_SCRAPE = re.compile("up|scrape_.*")

RECEIVER = """
logging { format = "json" }
loki.source.api "in" {
    http { listen_port = 13100 }
    use_incoming_timestamp = true
    forward_to = [loki.echo.out.receiver]
}
loki.echo "out" { }
otelcol.receiver.otlp "in" {
    http { endpoint = "127.0.0.1:14318" }
    grpc {
        endpoint = sys.env("GRPC")
        tls {
            cert_file = "cert.pem"
            key_file = "key.pem"
        }
    }
    output {
        logs = [otelcol.exporter.otlphttp.out.input]
        metrics = [otelcol.exporter.otlphttp.out.input]
        traces = [otelcol.exporter.otlphttp.out.input]
    }
}
otelcol.exporter.otlphttp "out" {
    encoding = "json"
    client {
        endpoint = "http://127.0.0.1:9009/record"
        compression = "none"
    }
}
prometheus.receive_http "second_version" {
    http { listen_port = 19091 }
    accepted_remote_write_protobuf_messages = ["io.prometheus.write.v2.Request"]
    forward_to = [prometheus.remote_write.first_version.receiver]
}
prometheus.remote_write "first_version" {
    endpoint { url = "http://127.0.0.1:19090/api/v1/write" }
}
otelcol.receiver.otlp "relay" {
    http { endpoint = "127.0.0.1:15318" }
    output { metrics = [otelcol.exporter.otlp.relay.input] }
}
otelcol.exporter.otlp "relay" {
    client {
        endpoint = "127.0.0.1:4317"
        tls { insecure = true }
    }
}
"""

recorded: list[dict[str, Any]] = []


def ask(
    port: int, path: str, body: bytes | None = None, headers: dict[str, str] | None = None
) -> tuple[http.client.HTTPResponse, bytes]:
    connection = http.client.HTTPConnection("127.0.0.1", port)
    headers = headers or {"Content-Type": "application/json"}
    connection.request("GET" if body is None else "POST", path, body, headers)
    answer = connection.getresponse()
    return answer, answer.read()


class Front(BaseHTTPRequestHandler):
    """Serves the sample to a scrape or as Docker's log, and hands each push on as it is."""

    def do_HEAD(self) -> None:
        self.answer(200, [("Api-Version", "1.47")], b"")

    def do_GET(self) -> None:
        if "/containers/" in self.path:
            state = {"Running": False, "FinishedAt": "2000-01-01T00:00:00Z"}
            container = json.dumps({"State": state, "Config": {"Tty": False}}).encode()
            self.answer(200, [], samples.docker_log() if "/logs" in self.path else container)
            return
        self.answer(200, [("Content-Type", "text/plain; version=0.0.4")], samples.METRICS.encode())

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        signal = re.search("/v1/(logs|metrics|traces)$", self.path)
        if self.path.startswith("/record"):
            recorded.append(json.loads(body))
            return self.answer(200, [], b"")
        port, path = (OTLP, signal[0]) if signal else (PROMETHEUS, "/api/v1/write")
        if self.path.startswith("/loki"):
            port, path = LOKI, self.path
        if "write.v2" in self.headers["Content-Type"]:
            port, path = WRITE_2, "/api/v1/metrics/write"
        answer, text = ask(port, path, body, dict(self.headers))
        return self.answer(answer.status, answer.getheaders(), text)

    def answer(self, status: int, headers: list[tuple[str, str]], body: bytes) -> None:
        self.send_response_only(status)
        for name, value in headers:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)


def wait(holds: Callable[[], bool]) -> bool:
    deadline = time.monotonic() + 120
    while not holds() and time.monotonic() < deadline:
        time.sleep(0.25)
    return holds()


def is_ready(port: int, path: str = "/-/ready") -> bool:
    try:
        return ask(port, path)[0].status != 503
    except OSError:
        return False


def listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def start(name: str, command: list[str], env: dict[str, str]) -> "subprocess.Popen[bytes]":
    with Path(f"{name}.log").open("w") as log:
        return subprocess.Popen(command, env=os.environ | env, stdout=log, stderr=log)


def start_alloy(
    name: str, config: str, port: int, env: dict[str, str]
) -> "subprocess.Popen[bytes]":
    flags = ["--disable-reporting", "--stability.level=experimental", f"--storage.path={name}"]
    return start(name, [ALLOY, "run", *flags, f"--server.http.listen-addr=:{port}", config], env)


def make_host() -> None:
    """All that is written goes to memory, and every name leads to loopback."""
    script = f"""
        for directory in /run /srv /var/lib /var/log; do mount -t tmpfs none $directory; done
        mkdir -p {WORK}/upper {WORK}/overlay && cd {WORK}
        mount -t overlay none -o lowerdir=/etc,upperdir=upper,workdir=overlay /etc
        echo 127.0.0.1 localhost loki mimir prom-gen remote-write-url1 remote-write-url2 >/etc/hosts
        echo 127.0.0.2 database >>/etc/hosts
        echo 0123456789abcdef0123456789abcdef >/etc/machine-id
        openssl req -x509 -newkey ed25519 -nodes -subj /CN=database -keyout key.pem -out cert.pem \
            -addext subjectAltName=DNS:database 2>/dev/null
    """
    subprocess.run(["sh", "-ec", script], check=True)
    os.chdir(WORK)


def start_receivers() -> None:
    for port in (80, 2375, 3100, 9001, 9090, FRONT):
        server = ThreadingHTTPServer(("127.0.0.1", port), Front)
        threading.Thread(target=server.serve_forever, daemon=True).start()
    Path("receiver.alloy").write_text(RECEIVER)
    address = "127.0.0.2:4317" if "database:4317" in TEXT else "127.0.0.1:14317"
    start_alloy("receiver", "receiver.alloy", 12346, {"GRPC": address})
    if "prometheus.remote_write" in TEXT:
        flags = ["--web.enable-remote-write-receiver", f"--web.listen-address=:{PROMETHEUS}"]
        flags.append("--storage.tsdb.path=prometheus")
        start("prometheus", ["prometheus", "--config.file=/dev/null", *flags], {})
        assert wait(lambda: is_ready(PROMETHEUS))
    assert wait(lambda: is_ready(12346) and listens(OTLP) and listens(RELAY))


def write_journal() -> str:
    Path("/etc/systemd/journald.conf").write_text("[Journal]\nReadKMsg=no\nAudit=\n")
    start("journald", ["/lib/systemd/systemd-journald"], {})
    assert wait(Path("/run/systemd/journal/io.systemd.journal").exists)
    subprocess.run(["systemd-cat", "-t", "app"], input=samples.LINES, text=True, check=True)
    show = ["journalctl", "--all", "-o", "json"]
    assert wait(lambda: "last words" in subprocess.check_output(show, text=True))
    return subprocess.check_output(show, text=True)


def send_to_socket() -> None:
    protocol, port = READS.split(":")
    table, bound = Path(f"/proc/net/{protocol}"), f"0100007F:{int(port):04X}"
    assert wait(lambda: bound in table.read_text())
    if protocol == "tcp":
        with socket.create_connection(("127.0.0.1", int(port))) as stream:
            stream.sendall(SAMPLE)
        return
    with socket.socket(type=socket.SOCK_DGRAM) as sender:
        for line in SAMPLE.splitlines():
            sender.sendto(line, ("127.0.0.1", int(port)))


def write_remotely() -> None:
    assert wait(lambda: listens(int(READS)))
    body = samples.remote_write({"__name__": "orders", "shop": "a"}, 7)
    ask(int(READS), "/api/v1/metrics/write", body, {"Content-Type": "application/x-protobuf"})


def prepare() -> tuple[bytes, list[str], Callable[[], None]]:
    """The sample, more options for `try`, and what sends it once Alloy runs."""

    def push(port: int, requests: Iterable[tuple[str, Any]]) -> None:
        assert wait(lambda: listens(int(READS)))
        for path, body in requests:
            ask(port, path, json.dumps(body).encode())

    if READS == "journal":
        return write_journal().encode(), [], lambda: None
    if READS.startswith("/"):
        Path(READS).parent.mkdir(parents=True, exist_ok=True)
        Path(READS).write_bytes(SAMPLE)
        return SAMPLE, ["--label", f"filename={READS}"] if "*" in TEXT else [], lambda: None
    if ":" in READS or READS == "docker":
        return SAMPLE, [], send_to_socket if ":" in READS else lambda: None
    if SOURCE.startswith("loki"):
        values = [[str(time.time_ns()), line] for line in samples.LINES.splitlines()]
        stream = {"streams": [{"stream": {"app": "cart"}, "values": values}]}
        requests: list[tuple[str, Any]] = [("/loki/api/v1/push", stream)]
        return SAMPLE, ["--label", "app=cart"], lambda: push(int(READS), requests)
    if SOURCE.startswith("prometheus"):
        if "receive_http" in SOURCE:
            return b'orders{shop="a"} 7', [], write_remotely
        return samples.METRICS.encode(), [], lambda: None
    text = "".join(json.dumps(body) + "\n" for _, body in samples.otlp())
    # Made anew as it is sent: remote write passes over samples from before its start.
    return text.encode(), [], lambda: push(RELAY if READS == "4317" else int(READS), samples.otlp())


def unwrapped(value: dict[str, Any]) -> object:
    if "kvlistValue" in value:
        return {pair["key"]: unwrapped(pair["value"]) for pair in value["kvlistValue"]["values"]}
    return next(iter(value.values()), "")


def plain(value: dict[str, Any]) -> str:
    inner = unwrapped(value)
    return inner if isinstance(inner, str) else json.dumps(inner, separators=(",", ":"))


def attributes(owner: dict[str, Any]) -> dict[str, str]:
    return {pair["key"]: plain(pair["value"]) for pair in owner.get("attributes", [])}


def otlp_items(request: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for kind, key in [("Logs", "logRecords"), ("Metrics", "metrics"), ("Spans", "spans")]:
        for resource in request.get(f"resource{kind}", []):
            for record in (it for scope in resource[f"scope{kind}"] for it in scope.get(key, [])):
                item = {
                    "resource": attributes(resource.get("resource", {})),
                    "name": record.get("name"),
                }
                if kind != "Metrics":
                    line = plain(record["body"]) if kind == "Logs" else None
                    yield item | {"line": line, "labels": attributes(record)}
                    continue
                data = record.get("sum") or record.get("gauge") or record["histogram"]
                # The flag marks the end of a series.
                for point in (it for it in data["dataPoints"] if not it.get("flags")):
                    value = point.get("asDouble", point.get("asInt", point.get("count")))
                    yield item | {"labels": attributes(point), "value": value}


def delivered() -> Iterator[dict[str, Any]]:
    for line in Path("receiver.log").read_text().split("\n")[:-1]:
        if '"received log entry"' in line:
            echo = json.loads(line)
            labels = re.findall(r'(\w+)=("(?:[^"\\]|\\.)*")', echo["labels"])
            yield {
                "line": echo["entry"],
                "labels": {name: json.loads(value) for name, value in labels},
                "metadata": json.loads(echo["structured_metadata"]),
                "timestamp": echo["entry_timestamp"],
            }
    for request in recorded:
        yield from otlp_items(request)
    if "prometheus.remote_write" in TEXT:
        _, text = ask(PROMETHEUS, '/api/v1/query?query={__name__!=""}[1h]')
        for series in json.loads(text)["data"]["result"]:
            name = series["metric"].pop("__name__")
            yield {"name": name, "labels": series["metric"], "value": series["values"][-1][1]}


def rows(items: Iterable[dict[str, Any]]) -> list[str]:
    """A series counts once, however often it is scraped. Times count where the sample has them."""
    entries, series = [], set()
    for item in items:
        when = (
            ""
            if SOURCE.startswith("otelcol") or item.get("resource")
            else item.get("timestamp", "")
        )
        fields = {
            key: item.get(key) or None for key in ("name", "line", "labels", "metadata", "resource")
        }
        fields["timestamp"] = when if READS == "journal" or when.startswith("2020") else ""
        if fields["line"] and READS == "journal" and "format_as_json" in TEXT:
            fields["line"] = json.loads(fields["line"])
        if item.get("value") is None:
            entries.append(json.dumps(fields, sort_keys=True))
        elif not OF_THE_SCRAPE.fullmatch(item["name"]):
            series.add(json.dumps(fields | {"value": float(item["value"])}, sort_keys=True))
    return sorted([*entries, *series])


def main() -> None:
    make_host()
    sample, options, send = prepare()
    command = [BINARY, "try", CONFIG, "--at", SOURCE, "--input", "-", "--alloy", ALLOY, *options]
    tried = subprocess.run(
        [*command, "--format=json"], input=sample, stdout=subprocess.PIPE, check=False
    )
    expected = rows(json.loads(tried.stdout)["outputs"])
    assert expected, tried.stdout

    start_receivers()
    alloy = start_alloy("unchanged", CONFIG, 12345, ENV)
    assert wait(lambda: is_ready(12345) or alloy.poll() is not None)
    assert alloy.poll() is None, Path("unchanged.log").read_text()
    send()
    wait(lambda: len(rows(delivered())) >= len(expected))
    # As it stops, it sends all that it still holds.
    alloy.terminate()
    alloy.wait()
    found = rows(delivered())
    for title, own, other in [("only try", expected, found), ("only delivered", found, expected)]:
        print(*(f"{title}: {row}\n" for row in own if row not in other), sep="", end="")
    print(f"try gives {len(expected)}, and {len(found)} were delivered")
    sys.exit(found != expected)


main()
