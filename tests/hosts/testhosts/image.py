"""The root file system that a host starts from, and the keys that it trusts."""

from pathlib import Path

from .cache import TESTS, cached, run

PACKAGES = (
    "systemd,systemd-sysv,libnss-systemd,libpam-systemd,dbus,python3,python3-apt,"
    "openssh-server,sudo,ca-certificates,iproute2,procps,curl,xz-utils,rpm"
)
DEFAULT_SYSTEM = "debian-12"
# `rpm` is Debian 12 with dpkg taken away, so that its real rpm is the package manager.
SUITES = {DEFAULT_SYSTEM: "bookworm", "debian-13": "trixie", "rpm": "bookworm"}


def image(system: str = DEFAULT_SYSTEM) -> Path:
    """Return a directory with `root/`, `ssh-key`, `ca.pem`, `server.pem` and `server.key`."""
    script = TESTS / "hosts/customise-image"
    recipe = [PACKAGES, SUITES[system]]

    def bootstrap(target: Path) -> None:
        # A mount namespace of its own, so that an interrupted build leaves nothing mounted.
        run(
            *("unshare", "--mount", "mmdebstrap", "--quiet", "--variant=apt"),
            "--dpkgopt=path-exclude=/usr/share/doc/*",
            "--dpkgopt=path-exclude=/usr/share/locale/*",
            "--dpkgopt=path-exclude=/usr/share/man/*",
            *(f"--include={PACKAGES}", SUITES[system], target / "root"),
        )

    def customise(target: Path) -> None:
        run("cp", "-a", cached("debian", recipe, bootstrap) / "root", target)
        run(script, target, system)

    return cached("image", [*recipe, system, script, TESTS / "hosts/packages"], customise)
