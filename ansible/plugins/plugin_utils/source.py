"""A .deb or a binary of Alloy on the control machine, which a host may need."""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ansible.errors import AnsibleError

from .report import Json, RefusalError
from .spec import PREFIX

ON_HOST = "/var/cache/alloy-host-upload"
VARIABLES = {"deb": f"{PREFIX}deb_path", "manual": f"{PREFIX}manual_bin_src"}
MANUAL_DIGEST = f"{PREFIX}manual_bin_sha256"


@dataclass
class Source:
    """The file that a variable names."""

    variable: str
    name: str
    find: Callable[[str], str]

    @classmethod
    def take_from(cls, spec: Json, find: Callable[[str], str]) -> Source | None:
        """Return the spec's source, if it has one, and point the spec at its place on the host."""
        variable = VARIABLES.get(str(spec.get(f"{PREFIX}install_method")))
        if variable is None or not spec.get(variable):
            return None
        source = cls(variable, str(spec[variable]), find)
        spec[variable] = ON_HOST
        if variable == VARIABLES["manual"] and not spec.get(MANUAL_DIGEST):
            spec[MANUAL_DIGEST] = hashlib.sha256(source.read()).hexdigest()
        return source

    def read(self) -> bytes:
        """Return its content. It is looked for as `copy` would."""
        try:
            return Path(self.find(self.name)).read_bytes()
        except (AnsibleError, OSError):
            message = f"`{self.variable}` is {self.name}, which the control machine can't read"
            fix = "give an absolute path, or one relative to the playbook or its files/"
            raise RefusalError("source-missing", message, fix) from None

    def verified(self, spec: Json, architecture: str) -> bytes:
        """Return its content, if that is the pinned one. Check mode has to know too."""
        content = self.read()
        if self.variable == VARIABLES["manual"]:
            pin, pinned = MANUAL_DIGEST, spec[MANUAL_DIGEST]
        else:
            pin = f"{PREFIX}sha256.{architecture}"
            pinned = (spec.get(f"{PREFIX}sha256") or {}).get(architecture)
        digest = hashlib.sha256(content).hexdigest()
        if pinned and digest != str(pinned).lower():
            message = f"{self.name} has the sha256 {digest}, but `{pin}` is {pinned}"
            raise RefusalError(
                "digest-mismatch", message, "use the pinned file, or correct the pin"
            )
        return content
