"""Accepts whatever is sent to the endpoints of secret.env, so that Alloy builds up no backlog."""

import time
from http.server import BaseHTTPRequestHandler
from pathlib import Path

from . import tls

PORTS = (9443, 9444, 9445)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    delay = 0.0

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        time.sleep(self.delay)
        self.send_response(204)
        self.end_headers()

    def log_message(self, format: str, *args: object) -> None:
        """A line for each request would bury a benchmark's results."""


def start(keys: Path, delay: float = 0) -> None:
    """Serve in the background until this process ends. Each answer takes `delay` seconds."""
    _Handler.delay = delay
    for port in PORTS:
        tls.serve(("127.0.0.1", port), keys, _Handler)
