"""https://releases.test, on a host's own loopback: serves `releases/` of the host's directory.

The file `release-mode` there makes it misbehave, and `requests` logs each path asked for.
"""

import shutil
from http.server import BaseHTTPRequestHandler
from pathlib import Path

from . import tls

ADDRESS = ("127.0.0.80", 443)


def start(directory: Path, keys: Path) -> None:
    """Serve in the background until this process ends."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            _answer(self, directory)

    tls.serve(ADDRESS, keys, Handler)


def _answer(request: BaseHTTPRequestHandler, directory: Path) -> None:
    with (directory / "requests").open("a") as log:
        log.write(request.path + "\n")
    mode, _, count = (directory / "release-mode").read_text().partition(" ")
    file = directory / "releases" / request.path.removeprefix("/moved").lstrip("/")
    if mode == "unavailable" and int(count) > 0:
        (directory / "release-mode").write_text(f"unavailable {int(count) - 1}")
        request.send_error(503)
    elif ".." in file.parts or not file.is_file():
        request.send_error(404)
    elif mode == "redirect" and not request.path.startswith("/moved"):
        request.send_response(302)
        request.send_header("Location", f"https://releases.test/moved{request.path}")
        request.send_header("Content-Length", "0")
        request.end_headers()
    else:
        _send(request, file, mode)


def _send(request: BaseHTTPRequestHandler, file: Path, mode: str) -> None:
    size = file.stat().st_size
    request.send_response(200)
    if mode != "endless":
        request.send_header("Content-Length", str(size))
    request.end_headers()
    while mode == "endless":
        request.wfile.write(bytes(1 << 16))
    with file.open("rb") as content:
        if mode not in ("cut", "stall"):
            shutil.copyfileobj(content, request.wfile)
            return
        request.wfile.write(content.read(size // 2))
    if mode == "stall":
        request.rfile.read()  # Returns when the client gives up.
