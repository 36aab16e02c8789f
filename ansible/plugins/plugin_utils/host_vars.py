"""A host's variables, evaluated one at a time so that an error names its variable."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from datetime import date
from typing import Any

from ansible.errors import AnsibleError
from ansible.module_utils.parsing.convert_bool import boolean

from .report import RefusalError
from .spellings import Spellings
from .variables import NUMBERS, TEXTS

# What YAML makes of some words that have no quotes. A boolean is an `int` too.
CONVERTED = (int, float, date)
REFERENCE = re.compile(r"\{\{\s*(\w+(?:\.\w+)*)\s*\}\}")


@dataclass
class HostVars:
    """The variables of one task, and the means to evaluate them."""

    raw: Mapping[str, Any]
    template: Callable[[Any], Any]
    # The same for one text, without reading the result as a Python literal.
    template_text: Callable[[str], Any]
    secret: Collection[str]
    spellings: Spellings

    def get(self, name: str) -> Any:  # noqa: ANN401
        """Return a variable's value, or None if it is unset or `omit`."""
        # Most are plain defaults, and Ansible's templating is slow even where it has nothing to do.
        if _is_plain(raw := self.raw.get(name)):
            return raw
        try:
            # In a list, `omit` leaves the value out; before Ansible 2.19 it is a placeholder.
            for value in self.template([raw]):
                if not _is_omitted(value):
                    return value
        except AnsibleError as error:
            # Ansible's own report would quote the variable, and the lines around it.
            cause = "" if name in self.secret else f": {error.message}"
            fix = "check its Jinja expression, or the vault password"
            message = f"`{name}` can't be evaluated{cause}"
            raise RefusalError("invalid-value", message, fix) from error
        return None

    def get_for_key(self, name: str, variable: str) -> Any:  # noqa: ANN401
        """As `get`, for what becomes the spec's key that `variable` names."""
        return self.for_key(name, variable, self.raw.get(name), self.get(name))

    def for_key(self, place: str, variable: str, raw: object, value: object) -> object:
        """Return `value` as it was typed, wherever that matters to this key of the spec."""
        if variable in TEXTS and isinstance(value, Mapping):
            return self.texts(place, raw, value)
        if variable in TEXTS:
            return self._scalar(place, raw, value)
        if variable in NUMBERS and isinstance(value, int) and value != NUMBERS[variable]:
            # YAML reads 04317 as 2255. Given its digits, the binary refuses it.
            typed = {word.replace("_", "") for word in self._typed(place, raw, value)}
            return typed.pop() if typed and str(value) not in typed else value
        return value

    def texts(self, place: str, raw: object, value: Mapping[Any, Any]) -> dict[str, Any]:
        """Return a table whose fields are text, each as it was typed. An unset one is empty."""
        if not all(isinstance(name, str) for name in value):
            message = f"`{place}` has a name that YAML reads as a number or a boolean"
            raise RefusalError("invalid-value", message, "put quotes around that name")
        fields = raw if isinstance(raw, Mapping) else {}
        return {
            name: self._field(f"{place}.{name}", fields.get(name), field)
            for name, field in value.items()
            if not _is_omitted(field)
        }

    def _field(self, place: str, raw: object, value: object) -> object:
        if isinstance(raw, str) and isinstance(value, (Mapping, list)):
            # Before 2.19, Ansible makes data of a text that looks like JSON once it is templated.
            return self.template_text(raw)
        return "" if value is None else self._scalar(place, raw, value)

    def _scalar(self, place: str, raw: object, value: object) -> object:
        # Before 2.19, a number becomes text on its way through two references.
        if isinstance(origin := self._origin(place, raw)[1], CONVERTED):
            value = origin
        if not isinstance(value, CONVERTED):
            return value
        typed = self._typed(place, raw, value)
        if len(typed) == 1:
            return typed.pop()
        # What an expression computed was never typed.
        if not typed and isinstance(raw, str) and isinstance(value, int):
            return str(value).lower()
        message = (
            f"`{place}` takes text, but YAML read it as a number, a boolean or a date, "
            "and how it was typed can't be told"
        )
        raise RefusalError("invalid-value", message, "put quotes around it where it is set")

    def _typed(self, place: str, raw: object, value: object) -> set[str]:
        name, origin = self._origin(place, raw)
        return set() if isinstance(origin, str) else self.spellings.of(name, value)

    def _origin(self, place: str, raw: object) -> tuple[str, object]:
        """Follow `{{ name }}` to where it is set. Return that name, and its value or None."""
        followed = set()
        while isinstance(raw, str) and (match := REFERENCE.fullmatch(raw)) and raw not in followed:
            followed.add(raw)
            place, raw = match[1], self.raw
            for name in place.split("."):
                raw = raw.get(name) if isinstance(raw, Mapping) else None
        return place.rpartition(".")[2], raw

    def is_true(self, name: str) -> bool:
        """Read a switch, which is off where unset. Only a clear yes or no passes."""
        try:
            return name in self.raw and bool(boolean(self.get(name)))
        except TypeError:
            message = f"`{name}` is neither true nor false"
            raise RefusalError("invalid-value", message, "set it to true or false") from None


def _is_plain(value: object) -> bool:
    """Tell whether it surely holds no Jinja. A vault value is no `str`, so it is not plain."""
    if isinstance(value, str):
        return "{" not in value and not value.startswith("#jinja2:") and not _is_omitted(value)
    return value is None or isinstance(value, (int, float))


def _is_omitted(value: object) -> bool:
    return isinstance(value, str) and value.startswith("__omit_place_holder__")
