"""Wraps a binary in a wheel, beside it: `wheel_of.py BINARY`. LICENSES must lie there too."""

import base64
import hashlib
import re
import sys
import tomllib
import zipfile
from pathlib import Path

CARGO = tomllib.loads((Path(__file__).resolve().parents[1] / "Cargo.toml").read_text())
PLATFORMS = {
    "alloy-host-amd64": "manylinux_{glibc}_x86_64",
    "alloy-host-arm64": "manylinux_{glibc}_aarch64",
    "alloy-host-macos-amd64": "macosx_13_0_x86_64",
    "alloy-host-macos-arm64": "macosx_13_0_arm64",
    "alloy-host-windows-amd64.exe": "win_amd64",
}


def record(name: str, content: bytes) -> str:
    """Return a file's line in RECORD."""
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(content)}\n"


def main() -> None:
    """Write the wheel."""
    binary = Path(sys.argv[1])
    program, package = binary.read_bytes(), CARGO["workspace"]["package"]
    glibc = max(map(int, re.findall(rb"GLIBC_2\.(\d+)", program)), default=0)
    tag = "py3-none-" + PLATFORMS[binary.name].format(glibc=f"2_{glibc}")
    stem = f"alloy_host-{package['version']}"
    metadata = (
        f"Metadata-Version: 2.4\nName: alloy-host\nVersion: {package['version']}\n"
        f"Summary: {CARGO['package']['description']}\n"
        f"License-Expression: {package['license']}\nLicense-File: LICENSES\n"
    )
    about = f"Wheel-Version: 1.0\nGenerator: alloy-host\nRoot-Is-Purelib: false\nTag: {tag}\n"
    files = {
        f"{stem}.data/scripts/alloy-host{binary.suffix}": program,
        f"{stem}.dist-info/licenses/LICENSES": binary.with_name("LICENSES").read_bytes(),
        f"{stem}.dist-info/METADATA": metadata.encode(),
        f"{stem}.dist-info/WHEEL": about.encode(),
    }
    index = f"{stem}.dist-info/RECORD"
    files[index] = ("".join(map(record, files, files.values())) + f"{index},,\n").encode()
    with zipfile.ZipFile(binary.with_name(f"{stem}-{tag}.whl"), "w") as wheel:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (0o100755 if content is program else 0o100644) << 16
            wheel.writestr(entry, content, zipfile.ZIP_DEFLATED)


if __name__ == "__main__":
    main()
