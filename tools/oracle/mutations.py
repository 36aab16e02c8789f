"""Small changes to one block of a config."""

import json
import random
import re
from collections.abc import Iterator
from dataclasses import dataclass

from .examples import Site, nested, samples, with_providers
from .linter import Parameter, Schema
from .tree import STRING, Argument, Block, quote, render

QUANTITIES = {
    "number": ("0", ["-1", "-2", "-30"], ["1", "2", "7", "50", "101", "1000"]),
    "duration": ('"0s"', ['"-1s"', '"-5m"'], ['"50ms"', '"1s"', '"7s"', '"90s"', '"1h"', '"48h"']),
    "size": ('"0B"', ['"-1B"', '"-1MiB"'], ['"1B"', '"100B"', '"2KiB"', '"3MiB"', '"200MiB"']),
}
WORDS = ("nonsense", "other", "x", "two words", "Some-Name", "a.b", "42")
SIGNS = ("(", ")", "[", "{", "{{", '"', "\\", "%", " ", ":", "/", "*", "=", "$", ",", "\n")


@dataclass(frozen=True)
class Mutation:
    site: Site
    kind: str
    # The argument or the block that it is about.
    name: str
    changed: Block

    def applied(self) -> Site:
        site = self.site
        config = with_providers(site.config.replacing(site.place, self.changed))
        return Site(config, site.place, site.path, site.schema)

    def text(self) -> str:
        return render(self.applied().config)


def sites(config: Block, catalogue: Schema) -> Iterator[Site]:
    """Every block that the catalogue knows, but in modules that Alloy never evaluates."""
    used = set(re.findall(r"(?m)^ *(\w+) \"", render(config)))

    def visit(block: Block, place: tuple[int, ...], path: str, schema: Schema) -> Iterator[Site]:
        for at, part in enumerate(block.body):
            if isinstance(part, Argument):
                continue
            if part.name == "template" or (part.name == "declare" and part.label[1:-1] in used):
                yield from visit(part, (*place, at), "", catalogue)
            elif inner := schema.blocks.get(part.name):
                inner_path = f"{path}/{part.name}".lstrip("/")
                yield Site(config, (*place, at), inner_path, inner)
                yield from visit(part, (*place, at), inner_path, inner)

    return visit(config, (), "", catalogue)


def mutations(site: Site, dice: random.Random, *, adding: bool = True) -> Iterator[Mutation]:
    """With `adding`, arguments and blocks that are not written are tried too."""
    block = site.config.within(site.place)
    for at, part in enumerate(block.body):
        yield Mutation(site, "left out", part.name, block.spliced(at))
        yield Mutation(site, "doubled", part.name, block.spliced(at, part, part))
        if isinstance(part, Block) and part.body:
            yield Mutation(site, "empty", part.name, block.spliced(at, part.holding()))
    for name, parameter in site.schema.parameters.items():
        written = next(
            (p.value for p in block.body if isinstance(p, Argument) and p.name == name), None
        )
        if written or adding:
            for kind, value in _values(site.path, parameter, written, dice):
                if value != written:
                    yield Mutation(site, kind, name, block.setting(Argument(name, value)))
    for name, schema in site.schema.blocks.items():
        if adding and block.find(name) is None:
            added = nested(f"{site.path}/{name}", schema)
            yield Mutation(site, "added", name, block.setting(added))
            yield Mutation(site, "doubled", name, block.holding(*block.body, added, added))
            if added.body:
                yield Mutation(site, "empty", name, block.setting(added.holding()))


def _values(
    path: str, parameter: Parameter, written: str | None, dice: random.Random
) -> Iterator[tuple[str, str]]:
    kind = parameter.type
    if kind in QUANTITIES:
        zero, negative, others = QUANTITIES[kind]
        yield "zero", zero
        yield "negative", dice.choice(negative)
        yield "another choice", dice.choice(others)
        if parameter.name.endswith("port"):
            yield "another choice", str(dice.randrange(65536, 99999))
        if written and kind != "number":
            yield "broken string", _broken(written, dice)
        return
    if kind == "bool":
        yield (
            "another choice",
            {"true": "false", "false": "true"}.get(written or "") or samples(path, parameter)[0],
        )
        return
    likely = samples(path, parameter)
    for value in dice.sample(likely, min(len(likely), 12)):
        yield "another choice", value
    if kind.startswith(("list", "map")):
        yield "empty", "[]" if kind.startswith("list") else "{}"
    if kind in ("list(number)", "list(duration)"):
        zero, negative, others = QUANTITIES[kind[5:-1]]
        yield "zero", f"[{zero}]"
        yield "negative", f"[{dice.choice(negative)}]"
        yield "another choice", f"[{', '.join(dice.choices(others, k=3))}]"
    value = written if written and re.search(STRING, written) else likely[0]
    # What a function makes of a changed name depends on the machine.
    value = (
        '"sample"'
        if re.search(r"\w\(", re.sub(STRING, "", value)) and "list" not in kind
        else value
    )
    if strings := list(re.finditer(STRING, value)):
        found = dice.choice(strings)
        for change, text in (
            ("empty", '""'),
            ("another choice", quote(dice.choice(WORDS))),
            ("broken string", _broken(found[0], dice)),
        ):
            yield change, value[: found.start()] + text + value[found.end() :]
    if kind.startswith("list") and (item := re.fullmatch(r"\[\s*(.+?),?\s*\]", value, re.DOTALL)):
        yield "doubled", f"[{item[1]}, {item[1]}]"


def _broken(literal: str, dice: random.Random) -> str:
    try:
        text = json.loads(literal) if literal[0] == '"' else literal[1:-1]
    except ValueError:
        text = literal[1:-1]
    at = dice.randrange(len(text) + 1)
    sign = dice.choice(SIGNS)
    cut, dropped = text[: max(at, 1)], text[:at] + text[at + 1 :]
    spoilt = [text[:at] + sign + text[at:], text + sign, sign + text, cut, dropped, text.swapcase()]
    return quote(dice.choice([other for other in spoilt if other != text]))
