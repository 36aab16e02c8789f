"""A host's variables, evaluated one at a time so that an error names its variable."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any

from ansible.errors import AnsibleError
from ansible.module_utils.parsing.convert_bool import boolean

from .report import RefusalError


@dataclass
class HostVars:
    """The variables of one task, and the means to evaluate them."""

    raw: Mapping[str, Any]
    template: Callable[[Any], Any]
    secret: Collection[str]

    def get(self, name: str) -> Any:  # noqa: ANN401
        """Return a variable's value, or None if it is unset or `omit`."""
        try:
            # In a list, `omit` leaves the value out; before Ansible 2.19 it is a placeholder.
            for value in self.template([self.raw.get(name)]):
                if not (isinstance(value, str) and value.startswith("__omit_place_holder__")):
                    return value
        except AnsibleError as error:
            # Ansible's own report would quote the variable, and the lines around it.
            cause = "" if name in self.secret else f": {error.message}"
            fix = "check its Jinja expression, or the vault password"
            message = f"`{name}` can't be evaluated{cause}"
            raise RefusalError("invalid-value", message, fix) from error
        return None

    def is_true(self, name: str) -> bool:
        """Read a switch, which is off where unset. Only a clear yes or no passes."""
        try:
            return name in self.raw and bool(boolean(self.get(name)))
        except TypeError:
            message = f"`{name}` is neither true nor false"
            raise RefusalError("invalid-value", message, "set it to true or false") from None
