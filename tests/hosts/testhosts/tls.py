"""HTTPS servers on a host's own loopback, with the certificate that it trusts."""

import contextlib
import socket
import ssl
import threading
from http.server import BaseHTTPRequestHandler
from pathlib import Path


def serve(address: tuple[str, int], keys: Path, handler: type[BaseHTTPRequestHandler]) -> None:
    """Serve in the background until this process ends."""
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(keys / "server.pem", keys / "server.key")
    listener = socket.create_server(address)

    def talk(connection: socket.socket) -> None:
        with contextlib.suppress(OSError), tls.wrap_socket(connection, server_side=True) as peer:
            handler(peer, address, None)  # type: ignore[arg-type]

    def accept() -> None:
        while True:
            threading.Thread(target=talk, args=(listener.accept()[0],), daemon=True).start()

    threading.Thread(target=accept, daemon=True).start()
