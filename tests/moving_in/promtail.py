#!/usr/bin/python3
"""Stands in for Promtail: it sends new lines, and saves its positions as it stops."""

import json
import os
import signal
import subprocess
import threading
import time
import urllib.request
from pathlib import Path

POSITIONS = Path("/var/lib/promtail/positions.yaml")
LOG = "/var/log/shop.log"
CURSOR = "cursor-system journal"


def push(labels: dict[str, str], line: str) -> None:
    """Send one line to the tests' backend."""
    stream = {
        "stream": labels | {"host": os.environ["SITE"]},
        "values": [[str(time.time_ns()), line]],
    }
    body = json.dumps({"streams": [stream]}).encode()
    headers = {"Content-Type": "application/json", "X-Scope-OrgID": "shop"}
    url = "http://127.0.0.1:9080/loki/api/v1/push"
    urllib.request.urlopen(urllib.request.Request(url, body, headers)).close()


def send_new_lines(positions: dict[str, str]) -> None:
    """Send what the file and the journal have gained."""
    with Path(LOG).open() as log:
        log.seek(int(positions.get(LOG, "0")))
        for line in iter(log.readline, ""):
            push({"job": "shop", "filename": LOG}, line.rstrip("\n"))
        positions[LOG] = str(log.tell())
    after = [f"--after-cursor={positions[CURSOR]}"] if CURSOR in positions else []
    command = ["journalctl", "--output=json", "--identifier=app", *after]
    for text in subprocess.run(command, capture_output=True, check=False).stdout.splitlines():
        entry = json.loads(text)
        if entry["__CURSOR"] != positions.get(CURSOR):
            push({"job": "journal", "app": "app"}, entry["MESSAGE"])
            positions[CURSOR] = entry["__CURSOR"]


def main() -> None:
    """Run until SIGTERM."""
    os.umask(0o077)
    stopped = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stopped.set())
    saved = POSITIONS.read_text().splitlines()[1:] if POSITIONS.exists() else []
    positions = {key.strip(): json.loads(value) for key, value in (it.split(": ") for it in saved)}
    while not stopped.wait(0.5):
        send_new_lines(positions)
    entries = "".join(f"  {key}: {json.dumps(value)}\n" for key, value in positions.items())
    POSITIONS.write_text(f"positions:\n{entries}")


main()
