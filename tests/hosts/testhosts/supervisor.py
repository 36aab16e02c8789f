"""The process that keeps one host running, and clears it away when its owner ends.

It has mount and network namespaces of its own. So the host's disk, which is in memory, goes with
it however it ends, and the host can reach nothing but its own loopback.
"""

import contextlib
import ctypes
import fcntl
import os
import select
import shutil
import signal
import subprocess
import sys
import time
import traceback
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from . import releases, sink
from .cache import CACHE, TESTS, HostError, run
from .host import HOSTS, Host, wait_for
from .image import DEFAULT_SYSTEM, image

CLONE_NEWNS = 0x20000
CLONE_NEWNET = 0x40000000
SSH_CONFIG = """\
User ops
IdentityFile {key}
IdentitiesOnly yes
StrictHostKeyChecking no
UserKnownHostsFile /dev/null
LogLevel ERROR
ProxyCommand nsenter -t {supervisor} -n socat - TCP:127.0.0.1:22,nodelay
"""


@dataclass(frozen=True)
class Options:
    """How a host differs from the others."""

    binary: Path | None = None
    owner: int | None = None
    minutes: float = 60
    x86: bool = False
    sink: bool = False
    system: str = DEFAULT_SYSTEM


def up(host: Host, options: Options) -> None:
    """Boot `host`, and return once it is ready."""
    base = image(options.system)
    with _registry_lock():
        if host.is_up():
            raise HostError(f"{host.name} is up already: end it with `testhost down {host.name}`")
        for directory in HOSTS.iterdir():
            if directory.is_dir() and not Host(directory.name).is_up():
                _clear(Host(directory.name))
        for name in ("disk", "share", "releases"):
            (host.directory / name).mkdir(parents=True)
        for name in ("leader", "requests", "release-mode"):
            (host.directory / name).touch()
        lock = os.open(host.directory / "supervisor", os.O_WRONLY | os.O_CREAT, 0o644)
        fcntl.flock(lock, fcntl.LOCK_EX)
    with (host.directory / "console").open("a+") as console:
        supervisor = os.fork()
        if supervisor == 0:
            _supervise(host, options, base, console.fileno())
        os.write(lock, str(supervisor).encode())
        os.close(lock)
        ssh_config = SSH_CONFIG.format(key=base / "ssh-key", supervisor=supervisor)
        (host.directory / "ssh_config").write_text(ssh_config)
        try:
            host.wait_until_booted()
        except (HostError, OSError, subprocess.TimeoutExpired) as error:
            host.down()
            console.seek(0)
            raise HostError(f"{error}\n{console.read()}") from None


@contextlib.contextmanager
def _registry_lock() -> Iterator[None]:
    HOSTS.mkdir(exist_ok=True)
    with (HOSTS / ".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _supervise(host: Host, options: Options, base: Path, console: int) -> NoReturn:
    try:
        os.setsid()
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(console, 1)
        os.dup2(console, 2)
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())
        _isolate(host.directory / "disk", base / "root")
        releases.start(host.directory, base)
        if options.sink:
            sink.start(base)
        owner = [os.pidfd_open(options.owner)] if options.owner else []
        deadline = time.monotonic() + options.minutes * 60
        while _boot(host, options, owner, deadline):
            pass
    except (HostError, OSError):
        traceback.print_exc()
    finally:
        try:
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            run("umount", "--lazy", host.directory / "disk")
            with _registry_lock():
                _clear(host)
        finally:
            os._exit(0)


def _isolate(disk: Path, lower: Path) -> None:
    libc = ctypes.CDLL(None, use_errno=True)
    if libc.unshare(CLONE_NEWNS | CLONE_NEWNET) != 0:
        raise HostError(f"can't make namespaces: {os.strerror(ctypes.get_errno())}")
    run("mount", "--make-rprivate", "/")
    run("ip", "link", "set", "lo", "up")
    run("mount", "-t", "tmpfs", "-o", "size=6g,mode=755", "tmpfs", disk)
    for name in ("upper", "work", "root"):
        (disk / name).mkdir()
    layers = f"lowerdir={lower},upperdir={disk}/upper,workdir={disk}/work"
    run("mount", "-t", "overlay", "-o", layers, "overlay", disk / "root")


def _boot(host: Host, options: Options, owner: list[int], deadline: float) -> bool:
    """Run the host until it ends or has to, and return whether to boot it again."""
    # With a shared cgroup, units of one name on two hosts would see each other's processes.
    cgroup = _cgroups(host)[0]
    cgroup.mkdir()
    join = ["sh", "-c", 'echo $$ >"$0/cgroup.procs" && exec "$@"', str(cgroup)]
    environment = {"PATH": os.environ["PATH"], "SYSTEMD_NSPAWN_UNIFIED_HIERARCHY": "1"}
    environment["SYSTEMD_NSPAWN_LOCK"] = "0"  # It would leave a file behind for each host.
    nspawn = subprocess.Popen([*join, *_nspawn(host, options)], env=environment)
    ended = os.pidfd_open(nspawn.pid)
    try:
        wait_for(lambda: nspawn.poll() is not None or bool(_leader(nspawn.pid)), "systemd")
        leader = _leader(nspawn.pid)
        if not leader:
            raise HostError(f"systemd-nspawn exited with {nspawn.wait()}")
        (host.directory / "leader.new").write_text(leader)
        (host.directory / "leader.new").replace(host.directory / "leader")
        ready, _, _ = select.select([ended, *owner], [], [], max(0, deadline - time.monotonic()))
        return ready == [ended]
    finally:
        os.close(ended)
        nspawn.kill()
        nspawn.wait()
        _remove_cgroups(host)


def _nspawn(host: Host, options: Options) -> list[str]:
    return [
        *("setpriv", "--pdeathsig=TERM", "systemd-nspawn", "--quiet", "--boot"),
        *("--register=no", "--keep-unit", "--console=passive", "--link-journal=no"),
        *("--resolv-conf=off", "--timezone=off", f"--machine={host.name}"),
        f"--directory={host.directory}/disk/root",
        f"--network-namespace-path=/proc/{os.getpid()}/ns/net",
        # Without these calls, systemd ignores ProtectClock and IPAddressDeny.
        "--system-call-filter=adjtimex clock_adjtime bpf",
        f"--bind={host.directory}/share:/opt/test/share",
        f"--bind-ro={TESTS}/hosts:/opt/test/hosts",
        f"--bind-ro={CACHE}/built:/opt/test/built",
        *([f"--bind-ro={options.binary}:/opt/test/bin/alloy-host"] if options.binary else []),
        *(["--personality=x86"] if options.x86 else []),
    ]


def _leader(nspawn: int) -> str:
    with contextlib.suppress(OSError):
        for child in Path(f"/proc/{nspawn}/task/{nspawn}/children").read_text().split():
            if Path(f"/proc/{child}/comm").read_text() == "systemd\n":
                return child
    return ""


def _cgroups(host: Host) -> list[Path]:
    root = Path("/sys/fs/cgroup")
    hybrid = (root / "unified").is_dir()
    hierarchies = [root / "unified", root / "systemd"] if hybrid else [root]
    return [hierarchy / f"alloy-host-test-{host.name}" for hierarchy in hierarchies]


def _remove_cgroups(host: Host) -> None:
    """Kill what is left in the cgroups that were made for this host, and remove them."""

    def removed() -> bool:
        for top in _cgroups(host):
            for directory, _, _ in os.walk(top, topdown=False):
                with contextlib.suppress(OSError):  # Busy until its processes have died.
                    for pid in Path(directory, "cgroup.procs").read_text().split():
                        if pid != "0":  # One of another PID namespace; to kill, 0 means our group.
                            os.kill(int(pid), signal.SIGKILL)
                    Path(directory).rmdir()
        return not any(top.exists() for top in _cgroups(host))

    wait_for(removed, f"the processes of {host.name} to end")


def _clear(host: Host) -> None:
    _remove_cgroups(host)
    shutil.rmtree(host.directory, ignore_errors=True)
    shutil.rmtree(f"/run/systemd/nspawn/propagate/{host.name}", ignore_errors=True)
