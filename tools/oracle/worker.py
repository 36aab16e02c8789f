"""Runs in the sandbox. Reads a method and a config from each line, and prints Alloy's verdict."""

import contextlib
import http.client
import json
import os
import re
import select
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from . import excluded, sandbox
from .linter import FLAGS

Answer = tuple[str, str]
PORT = 12399
CONFIG = Path("/config.alloy")
# Alloy says only in words that a file, a server or a port is at fault.
MACHINE = re.compile(
    "no such file|permission denied|is a directory|not a directory|directory must exist"
    "|connection refused|network is unreachable|no such host|lookup [^ ]* on |cannot assign"
    "|available brokers|deadline exceeded|HTTP response to HTTPS|unexpected status code"
    "|repository not found|only available on Windows|on this platform|invalid revision"
    "|server response missing"
    "|cannot unmarshal object|looking for beginning of value|_EXPORTER_DATA_SOURCE_NAME"
)
# The API does not show the health of an import.
FAILED = re.compile(
    'level=error msg="failed to (?:parse file on update|process imported|evaluate nested import).*'
)
# A component of an earlier config may never stop, and then no other starts.
STUCK = ("machine", "no start in time")
STALE = "already in use|already registered|duplicate metrics|no start in time|closed channel"


class Alloy:
    """One `alloy run`."""

    def __init__(self, environment: dict[str, str], config: str) -> None:
        sandbox.clean()
        CONFIG.write_text(config)
        self.log = tempfile.TemporaryFile(dir="/")  # noqa: SIM115
        self.log_start = 0
        self.process = subprocess.Popen(
            [
                *("/alloy", "run", str(CONFIG), *FLAGS, "--disable-reporting"),
                *(f"--server.http.listen-addr=127.0.0.1:{PORT}", "--storage.path=/tmp/data"),
            ],
            env=environment,
            user=sandbox.NOBODY,
            group=sandbox.NOBODY,
            extra_groups=[],
            stdin=subprocess.DEVNULL,
            stdout=self.log,
            stderr=self.log,
        )

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()
        self.log.close()

    def started(self) -> Answer:
        """Alloy listens only once its config has loaded."""
        idle = 0
        while self.process.poll() is None and idle < 40:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", PORT)) == 0:
                    return self.outcome(settled_for=0.25)
            idle += not self.is_busy()
            time.sleep(0.1)
        return self.ending()

    def reloaded(self, config: str) -> Answer:
        CONFIG.write_text(config)
        self.log_start = self.log.tell()
        try:
            status, text = self.get("/-/reload")
        except (OSError, http.client.HTTPException):
            # The HTTP server recovers from a panic that would have ended a start.
            self.settle(0.02)
            return self.ending()
        return self.outcome(settled_for=0.004) if status == 200 else _refusal(text)

    def unload(self) -> bool:
        """Whether it is fit for another config."""
        CONFIG.write_text("")
        try:
            is_empty = self.get("/-/reload", timeout=2)[0] == 200
        except (OSError, http.client.HTTPException):
            return False
        is_idle = self.settle(0)
        for path in Path("/tmp").iterdir():
            if path.is_file():
                path.unlink()
        return is_empty and is_idle and self.process.poll() is None

    def get(self, path: str, timeout: float = 3) -> tuple[int, str]:
        """Only the seconds that Alloy spends asleep count against `timeout`."""
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", PORT, 60)) as client:
            client.request("GET", path)
            while not select.select([client.sock], [], [], 0.1)[0]:
                timeout -= 0.005 if self.is_busy() else 0.1
                if timeout < 0:
                    raise TimeoutError
            response = client.getresponse()
            return response.status, response.read().decode(errors="replace")

    def outcome(self, settled_for: float) -> Answer:
        """A load returns before its components are started."""
        for pause in (settled_for, 0.02, 0.1, 0.5, 1):
            self.settle(pause)
            healths = self.healths()
            if all(health["message"] != "component created" for health in healths):
                break
        else:
            return STUCK
        if self.process.poll() is not None or not (healths or self.is_alive()):
            return self.ending()
        for health in healths:
            if health["state"] in ("unhealthy", "exited"):
                return "unhealthy", health["message"][:400]
        failed = FAILED.search(self.new_log())
        return ("unhealthy", failed[0][:400]) if failed else ("runs", "")

    def healths(self) -> list[dict[str, str]]:
        # An `http` block may have put the API behind TLS or a password.
        with contextlib.suppress(OSError, http.client.HTTPException, ValueError):
            return [it["health"] for it in json.loads(self.get("/api/v0/web/components")[1])]
        return []

    def new_log(self) -> str:
        """What it has logged since it was given this config."""
        return os.pread(self.log.fileno(), 1 << 20, self.log_start).decode(errors="replace")

    def is_alive(self) -> bool:
        self.settle(0.01)
        return self.process.poll() is None

    def ending(self) -> Answer:
        log = self.new_log()
        if panic := re.search(r"(^panic: |^fatal error: |panic serving ).*", log, re.MULTILINE):
            return ("machine" if MACHINE.search(panic[0]) else "panics"), panic[0][:400]
        if self.process.poll() is None:
            return "machine", "no answer in time"
        said = re.findall(r"^Error: .*", log, re.MULTILINE)
        return _refusal("\n".join(said) or log[-400:])

    def is_busy(self) -> bool:
        tasks = f"/proc/{self.process.pid}/task"
        with contextlib.suppress(OSError):
            for task in os.listdir(tasks):  # noqa: PTH208
                stat = os.open(f"{tasks}/{task}/stat", os.O_RDONLY)
                try:
                    if os.read(stat, 64).partition(b") ")[2][:1] in (b"R", b"D"):
                        return True
                finally:
                    os.close(stat)
        return False

    def settle(self, seconds: float) -> bool:
        """Wait until no thread wants to run: a fixed time is too short on a loaded machine."""
        time.sleep(seconds)
        if self.process.poll() is not None:
            return True
        pause, limit = 0.002, self.cpu_seconds() + 0.2
        while self.is_busy():
            if self.cpu_seconds() > limit:
                return False
            time.sleep(pause := min(pause * 2, 0.2))
        return True

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().split()
        return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


def _refusal(text: str) -> Answer:
    return ("machine" if MACHINE.search(text) else "refused"), text.strip()[:600]


class Worker:
    def __init__(self, environment: dict[str, str]) -> None:
        self.environment = environment
        self.running: Alloy | None = None

    def discard(self) -> None:
        if self.running:
            self.running.stop()
        self.running = None

    def start(self, config: str) -> Answer:
        self.discard()
        self.running = Alloy(self.environment, config)
        answer = self.running.started()
        self.discard()
        return answer

    def reload(self, config: str) -> Answer:
        is_used = self.running is not None
        if self.running is None:
            self.running = Alloy(self.environment, "")
            if (answer := self.running.started())[0] != "runs":
                raise SystemExit(f"oracle: Alloy does not start: {answer[1]}")
        verdict, said = self.running.reloaded(config)
        is_stale = is_used and (re.search(STALE, said) or (verdict, said) == ("refused", ""))
        # Removing the statsd exporter makes Alloy panic, a little later.
        is_spent = is_stale or verdict == "panics" or "exporter.statsd" in config
        if is_spent or not self.running.unload():
            self.discard()
        return self.reload(config) if is_stale else (verdict, said)

    def validate(self, config: str) -> Answer:
        self.discard()
        CONFIG.write_text(config)
        done = subprocess.run(
            ["/alloy", "validate", str(CONFIG), *FLAGS],
            env=self.environment,
            user=sandbox.NOBODY,
            group=sandbox.NOBODY,
            extra_groups=[],
            capture_output=True,
            check=False,
        )
        return ("refused" if done.returncode else "runs"), ""


def main() -> None:
    os.umask(0o022)
    "localhost".encode("idna")  # Loads the codec while Python's own files are in reach.
    worker = Worker(sandbox.enter(Path(sys.argv[1]), Path(sys.argv[2])))
    methods = {"start": worker.start, "reload": worker.reload, "validate": worker.validate}
    for line in sys.stdin:
        method, config = json.loads(line)
        if reason := excluded.reason(config):
            raise SystemExit(f"oracle: refusing a config that {reason}")
        print(json.dumps(methods[method](config)), flush=True)
    worker.discard()


if __name__ == "__main__":
    main()
