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
# Each of these is another system, with the packages of `add-services`.
WITH_SERVICES = {"services": DEFAULT_SYSTEM, "rpm-services": "rpm"}
SYSTEMS = [*SUITES, *WITH_SERVICES]


def image(system: str = DEFAULT_SYSTEM) -> Path:
    """Return a directory with `root/`, `ssh-key`, `ca.pem`, `server.pem` and `server.key`."""
    script = TESTS / "hosts/customise-image"
    services = [TESTS / "hosts/add-services"] if system in WITH_SERVICES else []
    system = WITH_SERVICES.get(system, system)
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

    def debian() -> Path:
        return cached("debian", recipe, bootstrap)

    def add_services(target: Path) -> None:
        run("cp", "-a", debian() / "root", target)
        run("unshare", "--mount", *services, target / "root")

    def customise(target: Path) -> None:
        base = cached("services", [*recipe, *services], add_services) if services else debian()
        run("cp", "-a", base / "root", target)
        run(script, target, system)

    files = [script, TESTS / "hosts/packages", *services]
    return cached("image", [*recipe, system, *files], customise)
