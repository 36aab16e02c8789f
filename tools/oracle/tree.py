"""Configs as statements, with each value left as its text."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

STRING = r'"(?:[^"\\\n]|\\.)*"|`[^`]*`'
_TOKEN = re.compile(rf"{STRING}|//[^\n]*|/\*.*?\*/|[\w.]+|[ \t\r]+|.", re.DOTALL)


@dataclass(frozen=True)
class Argument:
    name: str
    value: str


@dataclass(frozen=True)
class Block:
    name: str
    label: str = ""
    body: tuple["Argument | Block", ...] = ()

    def find(self, name: str) -> int | None:
        return next((at for at, part in enumerate(self.body) if part.name == name), None)

    def holding(self, *body: "Argument | Block") -> "Block":
        return replace(self, body=body)

    def spliced(self, at: int, *parts: "Argument | Block") -> "Block":
        """This block, with `parts` in the place of one statement."""
        return self.holding(*self.body[:at], *parts, *self.body[at + 1 :])

    def setting(self, part: "Argument | Block") -> "Block":
        at = self.find(part.name)
        return self.spliced(len(self.body) if at is None else at, part)

    def child(self, at: int) -> "Block":
        part = self.body[at]
        assert isinstance(part, Block)
        return part

    def within(self, place: tuple[int, ...]) -> "Block":
        return self.child(place[0]).within(place[1:]) if place else self

    def replacing(self, place: tuple[int, ...], block: "Block") -> "Block":
        if not place:
            return block
        return self.spliced(place[0], self.child(place[0]).replacing(place[1:], block))


def quote(text: str) -> str:
    return json.dumps(text)


def parse(text: str) -> Block:
    """The statements of a valid config, as the body of a block without a name."""
    tokens = _TOKEN.findall(text.removeprefix("\ufeff") + "\n")
    return Block("", body=_body([t for t in reversed(tokens) if not t.startswith(("//", "/*"))]))


def _body(stack: list[str]) -> tuple[Argument | Block, ...]:
    def take() -> str:
        while stack and stack[-1].isspace():
            stack.pop()
        return stack.pop() if stack else "}"

    parts: list[Argument | Block] = []
    while (name := take()) != "}":
        if (token := take()) == "=":
            parts.append(Argument(name, _value(stack)))
            continue
        label = "" if token == "{" else token
        if label:
            take()
        parts.append(Block(name, label, _body(stack)))
    return tuple(parts)


def _value(stack: list[str]) -> str:
    text, depth = "", 0
    while depth or stack[-1] not in ("\n", "}") or text.rstrip()[-1:] in ("", "+", "|", "&"):
        token = stack.pop()
        depth += (token in ("(", "[", "{")) - (token in (")", "]", "}"))
        text += token
    return text.strip()


def render(config: Block) -> str:
    return "".join(_lines(config, ""))


def _lines(block: Block, indent: str) -> Iterator[str]:
    for part in block.body:
        if isinstance(part, Argument):
            yield f"{indent}{part.name} = {part.value}\n"
        else:
            yield f"{indent}{part.name} {part.label}".rstrip() + " {\n"
            yield from _lines(part, indent + " ")
            yield indent + "}\n"
