"""Makes a valid example of each component and block, from the catalogue and examples.toml."""

import functools
import json
import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .linter import Parameter, Schema
from .tree import Argument, Block, parse, quote

HINTS = tomllib.loads(Path(__file__).with_name("examples.toml").read_text())
_PATTERNS = {
    table: [(re.compile(f"(?:.*/)?(?:{key})"), hint) for key, hint in HINTS[table].items()]
    for table in ("bodies", "values")
}


@dataclass(frozen=True)
class Site:
    """A block in a config: what a mutation changes."""

    config: Block
    place: tuple[int, ...]
    # As in `loki.write/endpoint`.
    path: str
    schema: Schema


def examples(catalogue: Schema) -> Iterator[Site]:
    for name, schema in catalogue.blocks.items():
        for names, inner in _paths((name,), schema, (schema,)):
            block = _block(name, schema, names[1:])
            around = parse(HINTS["around"].get(name, "HERE { }"))
            config, place = _put(around, block)
            for step in names[1:]:
                place += (config.within(place).find(step) or 0,)
            yield Site(with_providers(config), place, "/".join(names), inner)


def _paths(
    names: tuple[str, ...], schema: Schema, outer: tuple[Schema, ...]
) -> Iterator[tuple[tuple[str, ...], Schema]]:
    yield names, schema
    for name, inner in schema.blocks.items():
        if inner not in outer:
            yield from _paths((*names, name), inner, (*outer, inner))


def _put(around: Block, block: Block) -> tuple[Block, tuple[int, ...]]:
    if (at := around.find("HERE")) is not None:
        return around.spliced(at, block), (at,)
    inner, place = _put(around.child(0), block)
    return around.spliced(0, inner), (0, *place)


def with_providers(config: Block) -> Block:
    """Adds the components that the sample values refer to."""
    for component in _providers():
        reference = f"{component.name}.{component.label[1:-1]}."
        if component not in config.body and _mentions(config, reference):
            config = config.holding(*config.body, component)
    return config


@functools.cache
def _providers() -> list[Block]:
    return [part for part in parse(HINTS["providers"]).body if isinstance(part, Block)]


def _mentions(block: Block, text: str) -> bool:
    return any(
        _mentions(part, text) if isinstance(part, Block) else text in part.value
        for part in block.body
    )


def _hint(table: str, path: str) -> str | list[str] | None:
    return next((hint for key, hint in _PATTERNS[table] if key.fullmatch(path)), None)


def _block(
    path: str, schema: Schema, inward: tuple[str, ...] = (), given: Block | None = None
) -> Block:
    """The least that a block needs, and the blocks that lead `inward`."""
    child = inward[0] if inward else ""
    keys = ("+".join((path, *inward[:depth])) for depth in range(len(inward), -1, -1))
    text = next((str(hint) for key in keys if (hint := _hint("bodies", key)) is not None), "")
    body = given.body if given and given.body else parse(text.replace("CHILD", child)).body
    block = Block(path.rpartition("/")[2], '"a"' if schema.labelled else "", body)
    for parameter in schema.parameters.values():
        if parameter.required and block.find(parameter.name) is None:
            block = block.setting(Argument(parameter.name, samples(path, parameter)[0]))
    written = {part.name: part for part in body if isinstance(part, Block)}
    for name in dict.fromkeys([*written, *schema.required_blocks, *inward[:1]]):
        further = inward[1:] if name == child else ()
        block = block.setting(
            _block(f"{path}/{name}", schema.blocks[name], further, written.get(name))
        )
    return block


def nested(path: str, schema: Schema) -> Block:
    return _block(path, schema)


def samples(path: str, parameter: Parameter) -> list[str]:
    """Values that an argument is likely to take."""
    kind = parameter.type
    is_text = kind in ("string", "secret", "string or secret", "regex")
    is_list = kind in ("list(string)", "list(secret)")
    hint = _hint("values", f"{path}/{parameter.name}") if is_text or is_list else None
    default = parameter.default if isinstance(parameter.default, list) else [parameter.default]
    texts = parameter.choices or ([hint] if isinstance(hint, str) else hint)
    if is_text or is_list:
        texts = texts or [text for text in default if text] or ["sample"]
        values = [text if "sys.env(" in text else quote(text) for text in texts]
        return [f"[{value}]" for value in values] if is_list else values
    if kind == "bool":
        return [json.dumps(not parameter.default)]
    return [HINTS["types"].get(kind, "[]" if kind.startswith("list") else "{}")]
