"""https://releases.test, on a host's own loopback: serves `releases/` of the host's directory.

The file `release-mode` there makes it misbehave, and `requests` logs each path asked for.
"""

import contextlib
import shutil
import socket
import ssl
import threading
from http.server import BaseHTTPRequestHandler
from pathlib import Path

ADDRESS = ("127.0.0.80", 443)


def start(directory: Path, keys: Path) -> None:
    """Serve in the background until this process ends."""
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(keys / "server.pem", keys / "server.key")
    listener = socket.create_server(ADDRESS)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            _answer(self, directory)

    def talk(connection: socket.socket) -> None:
        with contextlib.suppress(OSError), tls.wrap_socket(connection, server_side=True) as peer:
            Handler(peer, ADDRESS, None)  # type: ignore[arg-type]

    def accept() -> None:
        while True:
            threading.Thread(target=talk, args=(listener.accept()[0],), daemon=True).start()

    threading.Thread(target=accept, daemon=True).start()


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
