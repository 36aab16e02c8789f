"""Things that are built once, and shared by every checkout and test on this machine."""

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

CACHE = Path(os.environ.get("ALLOY_HOST_CACHE", "/var/cache/alloy-host-dev"))
TESTS = Path(__file__).resolve().parents[2]


class HostError(Exception):
    """A failure whose message is all that the user needs."""


def location(name: str, inputs: Iterable[str | Path]) -> Path:
    """Return where `cached` keeps what it builds from `inputs`."""
    digest = hashlib.sha256()
    for item in inputs:
        digest.update(item.read_bytes() if isinstance(item, Path) else item.encode())
        digest.update(b"\0")
    return CACHE / "built" / f"{name}-{digest.hexdigest()[:12]}"


def cached(name: str, inputs: Iterable[str | Path], build: Callable[[Path], None]) -> Path:
    """Return the directory that `build` fills, running it only when `inputs` are new."""
    done = location(name, inputs)
    if done.exists():
        return done
    done.parent.mkdir(parents=True, exist_ok=True)
    with Path(f"{done}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not done.exists():
            partial = Path(f"{done}.partial")
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            build(partial)
            partial.rename(done)
    return done


def on_host(path: str | Path) -> str:
    """Return where a test host sees a file that was built."""
    return f"/opt/test/{Path(path).relative_to(CACHE)}"


def run(*command: str | Path) -> None:
    """Run a program, and keep standard output free for our own result."""
    sys.stderr.write(output(*command))


def output(*command: str | Path) -> str:
    """Run a program that must succeed, and return its standard output."""
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True, check=False
        )
    except FileNotFoundError:
        raise HostError(f"{command[0]} is not installed: run scripts/setup") from None
    if done.returncode != 0:
        words = " ".join(map(str, command))
        raise HostError(f"`{words}` exited with {done.returncode}\n{done.stdout}".rstrip())
    return done.stdout
