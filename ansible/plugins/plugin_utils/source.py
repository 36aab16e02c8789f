"""A package or a binary of Alloy on the control machine, which a host may need."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from ansible.errors import AnsibleError

from .report import Json, RefusalError
from .variables import PINS, VERSION

ON_HOST = "/var/cache/alloy-host-upload"
KEYS = {"deb": "deb_path", "rpm": "rpm_path", "manual": "manual_bin_src"}


@dataclass
class Source:
    """The file that a key names. `prefix` starts each key of the spec."""

    method: str
    name: str
    prefix: str
    find: Callable[[str], str]

    @classmethod
    def take_from(cls, spec: Json, prefix: str, find: Callable[[str], str]) -> Source | None:
        """Return the spec's source, if it has one, and point the spec at its place on the host."""
        method = str(spec.get(f"{prefix}install_method"))
        if method not in KEYS or not spec.get(prefix + KEYS[method]):
            return None
        source = cls(method, str(spec[prefix + KEYS[method]]), prefix, find)
        spec[prefix + KEYS[method]] = ON_HOST
        if method == "manual" and not spec.get(f"{prefix}manual_bin_sha256"):
            spec[f"{prefix}manual_bin_sha256"] = hashlib.sha256(source.read()).hexdigest()
        return source

    def read(self) -> bytes:
        """Return its content. It is looked for as `copy` would."""
        try:
            return Path(self.find(self.name)).read_bytes()
        except (AnsibleError, OSError):
            key = self.prefix + KEYS[self.method]
            message = f"`{key}` is {self.name}, which the control machine can't read"
            fix = "give an absolute path, or one relative to the playbook or its files/"
            raise RefusalError("source-missing", message, fix) from None

    def verified(self, spec: Json, architecture: str) -> bytes:
        """Return its content, if that is the pinned one. Check mode has to know too."""
        content = self.read()
        digest, pinned = hashlib.sha256(content).hexdigest(), self._pin(spec, architecture)
        if pinned and digest != str(pinned).lower():
            key = self.prefix + ("manual_bin_sha256" if self.method == "manual" else "sha256")
            message = f"{self.name} has the sha256 {digest}, but `{key}` is {pinned}"
            raise RefusalError(
                "digest-mismatch", message, "use the pinned file, or correct the pin"
            )
        return content

    def _pin(self, spec: Json, architecture: str) -> object:
        if self.method == "manual":
            return spec[f"{self.prefix}manual_bin_sha256"]
        given, ending = spec.get(f"{self.prefix}sha256"), f"{architecture}.{self.method}"
        if isinstance(given, Mapping):
            given = given.get(ending) or given.get(architecture)
        # As on the host: the default, or another file's built-in pin, says nothing of this file.
        if given and given not in PINS.values():
            return given
        return PINS.get(f"alloy-{spec.get(f'{self.prefix}version', VERSION)}-1.{ending}")
