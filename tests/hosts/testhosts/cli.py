"""The command line of `testhost`."""

import argparse
import json
import os
import re
import sys
from pathlib import Path

from . import rpm
from .cache import HostError, on_host
from .deb import PINNED_VERSION
from .host import HOSTS, Host
from .image import DEFAULT_SYSTEM, SYSTEMS, image
from .stand_in import stand_in


def main() -> int:
    """Run one command, and return the exit code."""
    arguments = _parser().parse_args()
    os.umask(0o022)
    try:
        if os.geteuid() != 0:
            raise HostError("test hosts need root: run this with sudo")
        arguments.run(arguments)
    except (HostError, OSError) as error:
        print(f"testhost: {error}", file=sys.stderr)
        return 1
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description="Throwaway Debian hosts with real systemd.")
    commands = parser.add_subparsers(required=True)
    parsers = {}
    for run in (_image, _package, _list, _up, _down, _exec, _serve, _power_cut):
        name = run.__name__.strip("_").replace("_", "-")
        parsers[name] = commands.add_parser(name, help=run.__doc__, description=run.__doc__)
        parsers[name].set_defaults(run=run)
        if name not in ("image", "package", "list"):
            parsers[name].add_argument("host", type=_host)
    up = parsers["up"]
    up.add_argument("--binary", type=Path, help="put this on its PATH, as alloy-host")
    up.add_argument("--owner", type=int, metavar="PID", help="end when this process does")
    up.add_argument("--minutes", type=float, default=60, help="end after this long (60)")
    up.add_argument("--x86", action="store_true", help="say i686 to units and over SSH")
    up.add_argument("--sink", action="store_true", help="accept all that Alloy sends")
    for name in ("image", "up"):
        parsers[name].add_argument("--system", choices=SYSTEMS, default=DEFAULT_SYSTEM)
    parsers["exec"].add_argument("command", nargs=argparse.REMAINDER)
    for name in ("package", "serve"):
        parsers[name].add_argument(
            "--whole", action="store_true", help="with Alloy's binary in it, not a link to that"
        )
        parsers[name].add_argument(
            "--previous", action="store_true", help="the real Alloy of tools/alloy/previous.sum"
        )
        parsers[name].add_argument("--format", choices=("deb", "rpm"), default="deb")
        group = parsers[name].add_argument_group("any of these asks for the stand-in, not Alloy")
        group.add_argument("--version")
        group.add_argument("--fault", help="`none`, or one that tests/support/package.rs names")
        group.add_argument("--padding-mb", type=int)
    return parser


def _host(name: str) -> Host:
    if not re.fullmatch(r"[a-z0-9][a-z0-9-]{0,50}", name):
        raise argparse.ArgumentTypeError("use lower-case letters, digits and hyphens")
    return Host(name)


def _image(arguments: argparse.Namespace) -> None:
    """Build the image unless it is cached, and print its directory."""
    print(image(arguments.system))


def _package(arguments: argparse.Namespace) -> None:
    """Build a package of Alloy unless it is cached, and print its paths and digests."""
    print(json.dumps(_chosen_package(arguments)))


def _chosen_package(arguments: argparse.Namespace) -> dict[str, str]:
    version = arguments.version or PINNED_VERSION
    if arguments.previous:
        from . import deb, go_module

        version = go_module.version(go_module.PREVIOUS_SUMS)
        built = deb.describe(go_module.build_previous())
    elif (arguments.version, arguments.fault, arguments.padding_mb) == (None, None, None):
        from .alloy import alloy, linked  # Slow to load, and no other command needs it

        built, _ = alloy()
        built = built if arguments.whole else linked(built)
    else:
        built = stand_in(version, arguments.fault or "none", arguments.padding_mb or 0)
    if arguments.format == "rpm":
        built |= rpm.of(built, version)
    for name in {"deb", "binary", arguments.format}:
        built[f"{name}_on_host"] = on_host(built[name])
    return {"version": version, **built}


def _list(_: argparse.Namespace) -> None:
    """Print the names of the hosts that are up."""
    for directory in sorted(HOSTS.glob("[!.]*")):
        if Host(directory.name).is_up():
            print(directory.name)


def _up(arguments: argparse.Namespace) -> None:
    """Boot a host, and print where its parts are."""
    from . import supervisor  # Slow to load, and no other command needs it

    binary = arguments.binary and arguments.binary.resolve(strict=True)
    options = supervisor.Options(
        binary, arguments.owner, arguments.minutes, arguments.x86, arguments.sink, arguments.system
    )
    supervisor.up(arguments.host, options)
    directory = arguments.host.directory
    print(json.dumps({"directory": str(directory), "image": str(image(arguments.system))}))


def _down(arguments: argparse.Namespace) -> None:
    """Throw a host away."""
    arguments.host.down()


def _exec(arguments: argparse.Namespace) -> None:
    """Run a command on a host, as root; by default a shell."""
    os.execvp("nsenter", arguments.host.command(*(arguments.command or ["bash"])))


def _serve(arguments: argparse.Namespace) -> None:
    """Publish a package at a host's https://releases.test, and print what `package` prints."""
    arguments.host.pid("leader")
    package = _chosen_package(arguments)
    version = package["version"]
    release = arguments.host.directory / "releases" / f"v{version}"
    release.mkdir(exist_ok=True)
    for architecture in ("amd64", "arm64"):
        asset = release / f"alloy-{version}-1.{architecture}.{arguments.format}"
        asset.unlink(missing_ok=True)
        asset.symlink_to(package[arguments.format])
    print(json.dumps(package))


def _power_cut(arguments: argparse.Namespace) -> None:
    """Kill every process of a host at once, and boot it again from the same disk."""
    arguments.host.cut_power()
