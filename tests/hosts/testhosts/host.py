"""A running host, seen from outside: a directory, kept by its supervisor."""

import contextlib
import fcntl
import os
import signal
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from .cache import HostError

HOSTS = Path("/run/alloy-host-tests")
PATH = "/opt/test/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin"
TIMEOUT_SECONDS = 120


@dataclass(frozen=True)
class Host:
    """The host of this name, which may or may not be up."""

    name: str

    @property
    def directory(self) -> Path:
        """Where its process ids, console log and served files are."""
        return HOSTS / self.name

    def is_up(self) -> bool:
        """Whether a supervisor holds its lock: unlike a process id, a lock can't go stale."""
        try:
            with (self.directory / "supervisor").open() as lock:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        except FileNotFoundError:
            pass
        return False

    def pid(self, process: str) -> int:
        """Return the id of its `supervisor`, or of its `leader`, which is its process 1."""
        if not self.is_up():
            raise HostError(f"there is no host {self.name}: start it with `testhost up`")
        return int((self.directory / process).read_text())

    def command(self, *command: str) -> list[str]:
        """Return the command line that runs `command` inside, as root."""
        enter = ["nsenter", "-t", str(self.pid("leader")), "-a"]
        return [*enter, "env", "-i", f"PATH={PATH}", "HOME=/root", *command]

    def wait_until_booted(self, previous_leader: str = "") -> None:
        """Wait for a boot other than that of `previous_leader` to finish."""

        def booted() -> bool:
            if not self.is_up():
                raise HostError(f"{self.name} ended while it was booting")
            leader = (self.directory / "leader").read_text()
            socket = Path(f"/proc/{leader}/root/run/systemd/private")
            return leader not in ("", previous_leader) and socket.exists()

        wait_for(booted, f"{self.name} to boot")
        wait = self.command("systemctl", "is-system-running", "--wait")
        state = subprocess.run(wait, capture_output=True, timeout=TIMEOUT_SECONDS, check=False)
        if state.stdout.strip() not in (b"running", b"degraded"):
            raise HostError(f"{self.name} did not boot: {state.stdout!r} {state.stderr!r}")

    def cut_power(self) -> None:
        """Kill every process at once, and boot again from the same disk."""
        leader = self.pid("leader")
        os.kill(leader, signal.SIGKILL)
        self.wait_until_booted(str(leader))

    def down(self) -> None:
        """Throw it away. One that is not up is no error."""
        with contextlib.suppress(HostError, FileNotFoundError, ProcessLookupError):
            os.kill(self.pid("supervisor"), signal.SIGTERM)
        wait_for(lambda: not self.is_up(), f"{self.name} to end")


def wait_for(condition: Callable[[], bool], what: str) -> None:
    """Poll until `condition` holds, for a bounded time."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise HostError(f"waited {TIMEOUT_SECONDS} s for {what}")
        time.sleep(0.015)
