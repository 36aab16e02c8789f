"""What Alloy talks to, on the host's loopback: a real Prometheus, and stand-ins for the rest."""

import contextlib
import json
import select
import socket
import ssl
import subprocess
import threading
import urllib.parse
import urllib.request
from base64 import b64encode
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory

from .host import GIVEN, Json, lasting

PROMETHEUS = "https://prometheus.test:9443"
NODE_SERIES = "decdn_node_test_sample"
# The user and the token of tests/hosts/secret.env, and the token's bcrypt hash.
USER, TOKEN = "111111", "glc_planted0token0for0tests"
TOKEN_HASH = "$2b$04$opPRg93hNvdGQ28BpqLqbuK6zevU3vxgrcQZmF7FT0NFN20M82cGu"


class Handler(BaseHTTPRequestHandler):
    """Plays the node's metrics, the proxy, Loki, the OTLP gateway and a Fleet with no pipelines."""

    def do_GET(self) -> None:
        """Answer a scrape."""
        self._reply(200, "text/plain; version=0.0.4", f"{NODE_SERIES} 42\n".encode())

    def do_POST(self) -> None:
        """Accept anything. An empty message is a valid reply in both encodings."""
        self.rfile.read(int(self.headers["Content-Length"] or 0))
        kind = self.headers["Content-Type"] or ""
        if self.path.startswith("/loki/"):
            self._reply(204, kind, b"")
        else:
            self._reply(200, kind, b"{}" if "json" in kind else b"")

    def do_CONNECT(self) -> None:
        """Relay to that port of the loopback."""
        port = int(self.path.rpartition(":")[2])
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)) as far:
            self.send_response(200)
            self.end_headers()
            other = {far: self.connection, self.connection: far}
            while True:
                ready = select.select(list(other), [], [])[0][0]
                if not (data := ready.recv(1 << 16)):
                    return
                other[ready].sendall(data)

    def log_message(self, *_: object) -> None:
        """Keep quiet."""

    def _reply(self, status: int, kind: str, body: bytes) -> None:
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


class Server(ThreadingHTTPServer):
    """A server to which a client that hangs up is no news."""

    def handle_error(self, *_: object) -> None:
        """Keep quiet."""


@contextlib.contextmanager
def prometheus(config: Json, web: Json, *flags: str) -> Iterator[None]:
    """Run a Prometheus with empty storage."""
    with TemporaryDirectory() as directory, Path(directory, "log").open("w") as log:
        Path(directory, "prometheus.yml").write_text(json.dumps(config))
        Path(directory, "web.yml").write_text(json.dumps(web))
        files = ["--config.file=prometheus.yml", "--web.config.file=web.yml"]
        storage = "agent" if "--enable-feature=agent" in flags else "tsdb"
        command = [str(GIVEN / "prometheus"), *files, f"--storage.{storage}.path=data", *flags]
        with subprocess.Popen(command, cwd=directory, stderr=log) as process:
            try:
                yield
            finally:
                process.kill()


def query(expression: str) -> list[Json]:
    """Return the series that Prometheus has for a PromQL expression."""
    url = f"{PROMETHEUS}/api/v1/query?{urllib.parse.urlencode({'query': expression})}"
    login = {"Authorization": "Basic " + b64encode(f"{USER}:{TOKEN}".encode()).decode()}
    with urllib.request.urlopen(urllib.request.Request(url, headers=login), timeout=10) as reply:
        series: list[Json] = json.load(reply)["data"]["result"]
    return series


def _prometheus_is_down() -> str | None:
    try:
        query("up")
    except OSError as error:
        return f"Prometheus did not start: {error}"
    return None


@contextlib.contextmanager
def running() -> Iterator[None]:
    """Run them all."""
    certificate, key = str(GIVEN / "server.pem"), str(GIVEN / "server.key")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with contextlib.ExitStack() as stack:
        for port, has_tls in {3128: False, 9090: False, 9444: True, 9445: True, 9446: True}.items():
            server = stack.enter_context(Server(("127.0.0.1", port), Handler))
            if has_tls:
                server.socket = tls.wrap_socket(
                    server.socket, server_side=True, do_handshake_on_connect=False
                )
            threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
            stack.callback(server.shutdown)
        web = {
            "tls_server_config": {"cert_file": certificate, "key_file": key},
            "basic_auth_users": {USER: TOKEN_HASH},
        }
        flags = ["--web.listen-address=127.0.0.1:9443", "--web.enable-remote-write-receiver"]
        stack.enter_context(prometheus({}, web, *flags))
        if problem := lasting(_prometheus_is_down):
            raise RuntimeError(problem)
        yield
